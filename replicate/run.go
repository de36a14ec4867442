package replicate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor"
	"github.com/icemirror/icemirror/internal/monitor/web"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/replication/follow"
	"github.com/icemirror/icemirror/internal/version"
)

// RunOptions vary Run. The zero value is silent and never reloads.
type RunOptions struct {
	Options
	// Reload makes Run read the config file again for each value that it receives.
	Reload <-chan os.Signal
	// Changed, if set, is given each pass that published a version or ended
	// otherwise than the table's last. Calls do not overlap, and the table waits for it.
	Changed func(Result)
}

// daemon is one Run.
type daemon struct {
	*follow.Loop
	options RunOptions
	file    string
	monitor *monitor.Monitor
	// server is nil if the first config has no listen.
	server *web.Server

	mu   sync.Mutex // guards link, and orders calls to Changed
	link *app.Link
}

// Run follows a config's tables until ctx ends, and then returns nil. It prunes,
// verifies, drills, serves and alerts as the config says.
//
// It fails only if it cannot start or serve. Catalogs and stores that are down
// are tried again for as long as it takes.
func Run(ctx context.Context, configFile string, options RunOptions) error {
	d := &daemon{options: options, file: configFile}
	d.monitor = monitor.New(d)
	link, access, err := d.open(ctx)
	if err != nil {
		return err
	}
	if errors.Is(link.Destination.Index.WhyTemporary(), ledger.ErrInUse) {
		link.Log.Warn("another icemirror has the state file, so a temporary index stands in", "state", link.Config.State)
	}
	d.link, d.Loop = link, follow.New(d.setup(link))
	d.Passed, d.Idle, d.Pruned = d.passed, d.monitor.Idle, d.monitor.Pruned
	d.monitor.SetWebhook(link.Config.Webhook)
	err = d.run(ctx, link.Config, access)
	return d.link.Redactor.Error(errors.Join(err, d.link.Close()))
}

func (d *daemon) run(ctx context.Context, first *config.Config, access *web.Settings) error {
	group, ctx := errgroup.WithContext(ctx)
	if first.Listen != "" {
		listener, err := net.Listen("tcp", first.Listen)
		if err != nil {
			return fmt.Errorf("%w; if another icemirror has this address, give this one another `listen`", err)
		}
		d.Log().Info("serving status and metrics", "address", access.Scheme()+"://"+listener.Addr().String())
		d.server = web.NewServer(first, access, d.Log)
		defer d.server.RemoveToken()
		group.Go(func() error { return d.server.Serve(ctx, listener, d.monitor.Handler()) })
	}
	d.Log().Info("following", "config", d.file, "version", version.String())
	// The loop stops last, so that it retires every setup that it is given.
	loopCtx, stopLoop := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	workers.Go(func() { d.Run(loopCtx) })
	workers.Go(func() { d.monitor.Run(ctx) })
	for ctx.Err() == nil {
		select {
		case <-d.options.Reload:
			d.reload(ctx, first)
		case <-ctx.Done():
		}
	}
	stopLoop()
	workers.Wait()
	d.Log().Info("stopped")
	return group.Wait()
}

// open reads the config, and fails for all that would later stop a schedule for good.
func (d *daemon) open(ctx context.Context) (*app.Link, *web.Settings, error) {
	cfg, err := config.Load(d.file)
	if err != nil {
		return nil, nil, configError{err}
	}
	access, err := web.Load(cfg.WebConfigFile)
	if err != nil {
		return nil, nil, configError{err}
	}
	if len(cfg.Verify) > 0 || cfg.Drill.Every > 0 {
		if _, err := report.NewPublisher(cfg, nil, ""); err != nil {
			return nil, nil, configError{err}
		}
	}
	link, err := app.Open(ctx, cfg, app.Options{
		Log: d.options.Log, Verbose: d.options.Verbose, Temporal: d.options.Temporal, Observe: d.monitor.Stored, Previous: d.link,
	})
	return link, access, blameConfig(err)
}

func (d *daemon) setup(link *app.Link) follow.Setup {
	return follow.Setup{
		Engine: link.Engine, Config: link.Config, Selector: link.Selector, Display: link.Display, CatalogCopier: link.CatalogCopier(),
		Verify: func(ctx context.Context, schedule config.Verification) error { return d.verify(ctx, link, schedule) },
		Drill:  func(ctx context.Context, tables map[string]bool) error { return d.drill(ctx, link, tables) },
		Grants: func(ctx context.Context) []replica.Outcome { return link.FollowGrants(ctx, nil) },
		Retire: func() {
			if err := link.Retire(); err != nil {
				link.Log.Debug("closing the catalogs of an earlier config", "error", err)
			}
		},
	}
}

func (d *daemon) reload(ctx context.Context, first *config.Config) {
	link, access, err := d.open(ctx)
	if err != nil {
		d.Refuse(d.link.Redactor.Redact(err.Error()))
		d.Log().Error("the config was not reloaded, and the earlier one stays in force", "error", err)
		return
	}
	d.mu.Lock()
	d.link = link
	d.mu.Unlock()
	d.Reload(d.setup(link))
	d.monitor.SetWebhook(link.Config.Webhook)
	if d.server != nil {
		d.server.Apply(access)
	}
	if cfg := link.Config; cfg.Listen != first.Listen || cfg.State != first.State {
		link.Log.Warn("a change of listen or state needs a restart", slog.Group("in_force", "listen", first.Listen, "state", first.State))
	}
	link.Log.Info("reloaded the config")
}

func (d *daemon) passed(result replication.Result, took time.Duration, news bool) {
	d.monitor.Passed(string(result.Status), took)
	if news && d.options.Changed != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.options.Changed(resultOf(result, d.link.Redactor))
	}
}
