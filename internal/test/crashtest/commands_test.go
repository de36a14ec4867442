package crashtest_test

import (
	"context"
	"errors"
	"time"

	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
)

// command is one run of icemirror, by the process that the engine stands for.
type command func(*world, *replication.Engine) error

func errorOf(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}

func syncTable(w *world, e *replication.Engine) error {
	return e.Sync(w.tb.Context(), w.Request(w.name)).Err
}

func prune(w *world, e *replication.Engine) error {
	return pruneWith(w, e, func() time.Time { return time.Now().Add(w.ahead) })
}

func pruneWith(w *world, e *replication.Engine, now func() time.Time) error {
	selected, err := w.Replicas(e).Select(w.tb.Context(), nil)
	if err != nil {
		return err
	}
	return failures(retention.Pruner{Destination: e.Destination, Now: now}.PruneAll(w.tb.Context(), selected, retention.Options{}))
}

// onTable selects the world's table, as the engine's process would, and works on it.
func onTable[R replica.Result](w *world, selector replica.Selector, work func(context.Context, replica.Selection) ([]R, error)) error {
	selected, err := selector.Select(w.tb.Context(), []string{w.name})
	if err != nil {
		return err
	}
	for _, leftOut := range selected.LeftOut {
		return errorOf(leftOut.Error)
	}
	return failures(work(w.tb.Context(), selected))
}

func failures[R replica.Result](results []R, err error) error {
	for _, result := range results {
		err = errors.Join(err, errorOf(result.Common().Error))
	}
	return err
}

func siteOf(e *replication.Engine) recovery.Site {
	return recovery.Site{Destination: e.Destination, Pool: e.Pool, Log: e.Log}
}

func release(w *world, e *replication.Engine) error {
	return onTable(w, w.Replicas(e), func(ctx context.Context, selected replica.Selection) ([]*recovery.Release, error) {
		return recovery.Releaser{}.Release(ctx, selected, false)
	})
}

func promoteWith(w *world, e *replication.Engine, sourceProblem error) error {
	selector := w.Replicas(e)
	selector.Source.Absent = sourceProblem
	return onTable(w, selector, func(ctx context.Context, selected replica.Selection) ([]*recovery.Result, error) {
		return recovery.Promoter{Site: siteOf(e), Sync: e.SyncTables}.Promote(ctx, selected, false), nil
	})
}

func promote(w *world, e *replication.Engine) error {
	return promoteWith(w, e, errors.New("the region is down"))
}

func switchOver(w *world, e *replication.Engine) error { return promoteWith(w, e, nil) }

// restoreAs goes back to the table's first snapshot; with no name, in place.
func restoreAs(name string) command {
	return func(w *world, e *replication.Engine) error {
		restorer := recovery.Restorer{Site: siteOf(e), Snapshot: &w.table.Snapshots()[0], As: name}
		return onTable(w, w.Replicas(e), func(ctx context.Context, selected replica.Selection) ([]*recovery.Result, error) {
			return restorer.Restore(ctx, selected, false)
		})
	}
}

func register(w *world, e *replication.Engine) error {
	return onTable(w, w.Replicas(e), func(ctx context.Context, selected replica.Selection) ([]*recovery.Result, error) {
		return recovery.Restorer{Site: siteOf(e)}.Register(ctx, selected, "", false), nil
	})
}

func operatorOf(e *replication.Engine, options failback.Options) failback.Operator {
	return failback.Operator{
		Site: siteOf(e), Source: e.Source, Sync: e.SyncTables, Options: options,
		WriteSource: func(...string) (store.Store, error) { return e.Source.Store, nil },
	}
}

func withDocuments(selector replica.Selector) replica.Selector {
	selector.KeepDocuments = true
	return selector
}

func undo(w *world, e *replication.Engine) error {
	return onTable(w, withDocuments(w.Replicas(e)), func(ctx context.Context, selected replica.Selection) ([]*recovery.Result, error) {
		return operatorOf(e, failback.Options{}).Undo(ctx, selected, false), nil
	})
}

func failBack(options failback.Options) command {
	return func(w *world, e *replication.Engine) error {
		return onTable(w, withDocuments(w.Replicas(e)), func(ctx context.Context, selected replica.Selection) ([]*failback.Result, error) {
			return operatorOf(e, options).Failback(ctx, selected, false), nil
		})
	}
}

var finishFailback = failBack(failback.Options{Finish: true})
