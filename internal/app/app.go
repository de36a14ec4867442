// Package app assembles, from a config, the stores, catalogs and index that
// commands work with, and runs the commands. It is the one place that knows every back end.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/replication/cluster"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/router"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/internal/ui/message"
	"github.com/icemirror/icemirror/internal/ui/progress"
)

// Options say where a link reports to. The zero value is silent.
type Options struct {
	// Log receives log lines and progress.
	Log     io.Writer
	Verbose bool
	// FoldRepeats logs a warning that many tables share for only a few, unless Verbose is set. It is not for a daemon.
	FoldRepeats bool
	// Temporal, if set, is the host:port of the server whose workers make the passes.
	Temporal string
	// Observe, if set, is told of every attempt at a storage request. Side is "source" or "destination".
	Observe func(side string, call observe.Call)
	// Permit, if set, is asked before each storage call, and refuses it with an error.
	Permit func(side string, call observe.Call) error
	// Previous, if set, lends its index, pool and display, so that its work can
	// go on beside the new link's. Close only one of the two, and Retire the other.
	Previous *Link
}

// Link is both sides of a config, ready for use. Opening one makes no request.
// A side whose config has no catalog has a nil Catalog.
type Link struct {
	Source      replica.Source
	Destination replica.Destination
	Pool        *transfer.Pool
	Log         *slog.Logger
	// Engine makes the passes.
	Engine   *replication.Engine
	Config   *config.Config
	Selector *selection.Selector
	Display  *progress.Display
	// Fleet is nil without Options.Temporal.
	Fleet *cluster.Fleet
	// Redactor hides the config's secrets. Logs pass through it; errors must too before they are shown or stored.
	Redactor *config.Redactor

	options  Options
	wrappers Wrappers
	// sourceFolders has the credentials that the source's catalog vends, if it is of a type that can.
	sourceFolders store.Store
}

// SettingsError is a catalog or storage setting that a back end refuses.
type SettingsError struct {
	Section string
	Err     error
}

func (e *SettingsError) Error() string { return fmt.Sprintf("%s: %v", e.Section, e.Err) }
func (e *SettingsError) Unwrap() error { return e.Err }

// Open connects a config. If its State is empty, the index is temporary.
func Open(ctx context.Context, cfg *config.Config, options Options) (*Link, error) {
	link := &Link{Config: cfg, Redactor: cfg.Redactor(), Pool: transfer.NewPool(Limits(cfg)), wrappers: wrappersOf(ctx)}
	link.options = Options{Observe: options.Observe, Permit: options.Permit}
	if from := options.Previous; from != nil {
		link.Destination.Index, link.Pool, link.Display = from.Destination.Index, from.Pool, from.Display
	}
	link.startLog(options)
	if options.Previous == nil {
		link.Pool.OnCopyRefused = func(why error) {
			link.Log.Warn("the store refused a server-side copy, so such files pass through this machine", "cause", why)
		}
	}
	for _, warning := range link.Warnings() {
		link.Log.Warn(warning.Problem + "; " + warning.Fix)
	}
	if err := link.open(ctx, options); err != nil {
		if options.Previous != nil {
			return nil, link.Redactor.Error(errors.Join(err, link.Retire()))
		}
		return nil, link.Redactor.Error(errors.Join(err, link.Close()))
	}
	link.Pool.SetLimits(Limits(cfg))
	return link, nil
}

// Limits are a config's transfer limits.
func Limits(cfg *config.Config) transfer.Limits {
	return transfer.Limits{Memory: int64(cfg.Transfer.Memory), Slots: cfg.Transfer.Concurrency, Bandwidth: int64(cfg.Transfer.Bandwidth)}
}

func (l *Link) open(ctx context.Context, options Options) (err error) {
	if l.Selector, err = selection.New(l.Config.Tables); err != nil {
		return &SettingsError{"tables", err}
	}
	if err := l.openSource(ctx, l.wrapper("source", options)); err != nil {
		return err
	}
	if err := l.openDestination(ctx, l.wrapper("destination", options)); err != nil {
		return err
	}
	if err := l.openIndex(); err != nil {
		return err
	}
	l.Destination.Views = l.views()
	l.Engine = &replication.Engine{
		Source: l.Source, Destination: l.Destination, Tables: l.Selector, Pool: l.Pool, Log: l.Log,
		Apart: l.Config.Apart(), Adopt: l.Config.Transfer.Adopt, ServerSide: l.Config.Transfer.ServerSideCopy && !l.Config.Apart(),
	}
	if options.Temporal == "" {
		return nil
	}
	if l.Fleet, err = cluster.Join(options.Temporal, l.Config.Temporal, l.Engine); err != nil {
		return &SettingsError{"temporal", err}
	}
	l.Engine.Workers = l.Fleet
	return nil
}

func (l *Link) openIndex() (err error) {
	if l.Destination.Index != nil {
		return nil
	}
	if l.Destination.Index, err = ledger.OpenIndex(l.Config.State); err != nil {
		return err
	}
	l.Destination.Index.OnTemporary = func(why error) {
		level := slog.LevelInfo
		if errors.Is(why, ledger.ErrInUse) {
			level = slog.LevelDebug // That is how it is for every command beside `run`.
		}
		l.Log.Log(context.Background(), level, "the state file cannot be used, so a temporary index stands in", "state", l.Config.State, "cause", why)
	}
	if why := l.Destination.Index.WhyTemporary(); why != nil {
		l.Destination.Index.OnTemporary(why)
	}
	return nil
}

// Close releases the catalogs and the index, and takes down the progress display.
func (l *Link) Close() error {
	l.Display.Close()
	err := l.Retire()
	if l.Destination.Index != nil {
		err = errors.Join(err, l.Destination.Index.Close())
	}
	return err
}

// Retire releases the catalogs and the fleet alone.
func (l *Link) Retire() (err error) {
	if l.Fleet != nil {
		l.Fleet.Close()
	}
	if l.Source.Catalog != nil {
		err = l.Source.Catalog.Close()
	}
	if l.Destination.Catalog != nil {
		err = errors.Join(err, l.Destination.Catalog.Close())
	}
	return err
}

func (l *Link) startLog(options Options) {
	if options.Log == nil {
		l.Log = slog.New(slog.DiscardHandler)
		return
	}
	level := slog.LevelInfo
	if options.Verbose {
		level = slog.LevelDebug
	}
	format := &slog.HandlerOptions{Level: level, ReplaceAttr: message.ErrorsOnOneLine(l.Redactor.Redact)}
	var handler slog.Handler = slog.NewTextHandler(l.Redactor.Writer(aboveBars{l}), format)
	if options.FoldRepeats && !options.Verbose {
		handler = message.FoldRepeats(handler)
	}
	l.Log = slog.New(handler)
	if l.Display == nil {
		l.Display = progress.NewDisplay(options.Log, l.Log)
	}
}

// aboveBars lets the logger exist before the display, which needs the logger.
type aboveBars struct{ link *Link }

func (w aboveBars) Write(line []byte) (int, error) { return w.link.Display.Writer().Write(line) }

// Warnings returns the config's likely mistakes, such as storage keys that no back end reads.
func (l *Link) Warnings() []config.Warning { return l.Config.Warnings(router.Keys()) }

// Hasher lets checks use the fleet. It is nil if there is none.
func (l *Link) Hasher() func(*progress.Tracker) check.Hasher {
	if l.Fleet == nil {
		return nil
	}
	return l.Fleet.Hasher
}
