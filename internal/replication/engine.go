// Package replication makes one table's replica equal to its source, once: read both
// pointers, plan, copy what is lacking, and move the replica's pointer last.
package replication

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/view"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/retry"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/internal/ui/progress"
)

// maxRestarts bounds the restarts in a row that copy nothing.
const maxRestarts = 8

// Engine is what all tables' passes share. It is safe for concurrent use, on different tables.
type Engine struct {
	Source      replica.Source
	Destination replica.Destination
	// Tables tell this config's replicas from those of another that shares the warehouse.
	Tables *selection.Selector
	Pool   *transfer.Pool
	Log    *slog.Logger

	// Apart says that the two sides use different endpoints, so that equal paths are different files.
	Apart bool
	// Adopt and ServerSide are as in filecopy.Job.
	Adopt, ServerSide bool
	// FirstPublishAfter is how long a seed may take before its current snapshot
	// is published ahead of its history. Zero means 30 seconds.
	FirstPublishAfter time.Duration
	// Workers, if set, make the passes that have something to do.
	Workers Workers
}

// Request asks for a pass over one table.
type Request struct {
	selection.Table
	// DryRun plans and writes nothing. The result counts what would be done.
	DryRun   bool
	Progress *progress.Tracker
	// Watch, if set, is told how things stand whenever a pass that is not over learns more.
	Watch func(Result)
	// At, if set, is a group's version that another process captured.
	At *Capture
	// captured, if set, is replicated in place of the source's current version.
	captured *reading
	// vacated has a dry run take the name for free, since a real one would have renamed the replica that has it.
	vacated bool
}

// run is one Request under way.
type run struct {
	Request
	engine *Engine
	from   replica.Source
	to     replica.Destination
	lane   *transfer.Lane
	// sourceName and name are what recovery points record. A Copy has none.
	sourceName, name string
	// limits are the destination catalog's.
	limits catalog.Limits
	// viewDefaults are those of the version in hand, if it is a view's.
	viewDefaults view.NewDefaults

	mu     sync.Mutex // guards result.Warnings and result.Advice
	result Result
	// vanished are the files whose absence has caused a restart. None causes a second.
	vanished []string
	// filling says that the last attempt published a version, and left history for the next.
	filling bool
	// workLeft says that the next pass has work to do, even if neither pointer moves.
	workLeft bool
}

func (e *Engine) newRun(request Request) *run {
	return &run{Request: request, engine: e, from: e.Source, to: e.Destination, lane: e.Pool.Lane(request.Settings.Priority)}
}

// begin starts the work on a table that both catalogs name.
func (e *Engine) begin(request Request) *run {
	if at := request.At; at != nil {
		request.captured = &reading{pointer: catalog.Pointer{Location: at.Location, Revision: at.Revision}, at: at.Observed}
	}
	s := e.newRun(request)
	s.sourceName, s.name = request.Source.String(), request.Destination.String()
	s.result.Table = s.sourceName
	return s
}

// repeat makes attempts until one settles the table.
func (s *run) repeat(ctx context.Context, attempt func(context.Context) error) Result {
	for restarts := 0; ; restarts++ {
		copied := s.result.Totals.Copied
		s.filling = false
		err := attempt(ctx)
		if s.filling || s.result.Totals.Copied > copied {
			restarts = 0
		}
		if s.filling && err == nil {
			err = ctx.Err()
		}
		again := s.filling && err == nil || WorthAnotherAttempt(err)
		if !again || restarts == maxRestarts || ctx.Err() != nil {
			s.result.end(err)
			return s.result
		}
		s.engine.Log.Debug("starting the sync again", "table", s.result.Table, "cause", err)
	}
}

// WorthAnotherAttempt reports whether a pass failed only because something changed, or was damaged on its way.
func WorthAnotherAttempt(err error) bool {
	// The retry layer cannot take back bytes that turn out damaged at the end of a read.
	damagedRead := errors.Is(err, store.ErrTransient) && !errors.Is(err, retry.ErrGaveUp)
	return damagedRead || errors.Is(err, replica.ErrChanged) || errors.Is(err, ledger.ErrIndexLost)
}

func (s *run) watch() {
	if s.Watch != nil {
		s.Watch(s.result)
	}
}
