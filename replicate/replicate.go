// Package replicate keeps queryable replicas of Apache Iceberg tables in
// another region or cloud. It is what the icemirror command runs.
//
// A replica is always a whole table: files are written from the bottom up, and
// the catalog's pointer moves last. The source is only read.
package replicate

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
)

// ErrConfig is in the errors that a config file or an argument causes. Nothing was changed.
var ErrConfig = errors.New("bad configuration")

// Options say where a replicator reports to, and who does the work. The zero value is silent, and works alone.
type Options struct {
	// Log receives log lines, and progress: as bars if it is a terminal.
	Log     io.Writer
	Verbose bool
	// Temporal is the host:port of a Temporal server. If it is set, `icemirror worker` processes make the passes. Copy does not use it.
	Temporal string
}

// Replicator replicates the tables that a config file selects.
type Replicator struct{ link *app.Link }

// Open reads a config file. It calls no catalog and no store yet.
func Open(ctx context.Context, configFile string, options Options) (*Replicator, error) {
	cfg, err := config.Load(configFile)
	if err != nil {
		return nil, configError{err}
	}
	link, err := options.connect(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return &Replicator{link}, nil
}

func (o Options) connect(ctx context.Context, cfg *config.Config) (*app.Link, error) {
	link, err := app.Open(ctx, cfg, app.Options{Log: o.Log, Verbose: o.Verbose, Temporal: o.Temporal, FoldRepeats: true})
	return link, blameConfig(err)
}

// blameConfig makes an ErrConfig of a setting that a back end refuses.
func blameConfig(err error) error {
	if _, refused := errors.AsType[*app.SettingsError](err); refused {
		return configError{err}
	}
	return err
}

// Sync makes one pass over the named tables or patterns, or over all configured
// tables if none is given. It returns a result for each, sorted by name.
//
// A table's failure is in its result and stops no other. The error is for what
// stops them all, such as a source catalog that does not answer, or ctx ending.
func (r *Replicator) Sync(ctx context.Context, tables ...string) ([]Result, error) {
	return r.sync(ctx, tables, false)
}

// Plan returns the results that Sync would, and writes nothing to the destination.
func (r *Replicator) Plan(ctx context.Context, tables ...string) ([]Result, error) {
	return r.sync(ctx, tables, true)
}

func (r *Replicator) sync(ctx context.Context, tables []string, dryRun bool) ([]Result, error) {
	listed := r.link.Display.Begin("listing the source")
	choice, err := r.link.Selector.ChooseGroups(ctx, r.link.Source.Catalog, tables)
	listed()
	if errors.Is(err, selection.ErrBadArgument) {
		return nil, configError{err}
	} else if err != nil {
		// While the source is gone, the replicas are all there is.
		r.renewLocks(ctx, tables, dryRun, nil)
		return nil, r.link.Redactor.Error(err)
	}
	if len(tables) == 0 {
		choice.Problems = r.link.Destination.ExcuseRetired(ctx, choice.Problems)
	}
	results := []Result{}
	passes := r.syncAll(ctx, choice, tables, dryRun)
	for _, pass := range passes {
		result := resultOf(pass, r.link.Redactor)
		result.Pause = r.pauseOf(ctx, pass)
		results = append(results, result)
	}
	defer r.link.Display.Begin("finishing")()
	if !dryRun {
		var indexing sync.WaitGroup
		indexing.Go(func() { r.link.Engine.IndexNames(ctx) })
		r.link.Engine.RecordSelection(ctx, r.link.Config.Tables, choice, passes, len(tables) == 0)
		indexing.Wait()
	}
	r.followGrants(ctx, tables, dryRun, results)
	r.renewLocks(ctx, tables, dryRun, results)
	return results, ctx.Err()
}

// pauseOf reads the receipts only if the index knows of a pause, so that other idle tables cost no storage request.
func (r *Replicator) pauseOf(ctx context.Context, pass replication.Result) string {
	if pass.Status != replication.Unchanged || pass.Receipts == "" {
		return ""
	}
	receipts := r.link.Destination.Ledger(pass.Receipts)
	if indexed, err := receipts.Indexed(); err != nil || !replica.IsPaused(indexed) {
		return ""
	}
	if err := receipts.Refresh(ctx); err != nil || !replica.IsPaused(receipts.Summary()) {
		return ""
	}
	return r.link.Redactor.Redact(receipts.Summary().Hold.Reason)
}

// Close releases the catalogs and the state file.
func (r *Replicator) Close() error { return r.link.Close() }

// configError is ErrConfig with the words of its cause.
type configError struct{ error }

func (e configError) Unwrap() []error { return []error{ErrConfig, e.error} }
