package replication

import (
	"cmp"
	"context"
	"slices"

	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/ui/progress"
)

// SyncAll gives every chosen table a pass, and returns a result for each thing
// that was asked for, sorted by name. One table's failure stops no other.
func (e *Engine) SyncAll(ctx context.Context, choice selection.Choice, dryRun bool, display *progress.Display) []Result {
	e.checkNotes(ctx)
	tables := slices.Clone(choice.Tables)
	slices.SortStableFunc(tables, func(a, b selection.Table) int { return b.Settings.Priority - a.Settings.Priority })
	units := replica.Units(tables, func(table selection.Table) string { return table.Settings.Group })
	done := display.Count("syncing", len(tables))
	outcomes := replica.Map(units, func(unit []selection.Table) []Result {
		defer done(len(unit))
		var requests []Request
		for _, table := range unit {
			tracker := display.Track(table.Source.String())
			defer tracker.Close()
			requests = append(requests, Request{Table: table, DryRun: dryRun, Progress: tracker})
		}
		return e.SyncTogether(ctx, requests)
	})
	e.retryRenamed(ctx, units, outcomes, dryRun)
	results := append(slices.Concat(outcomes...), Unselectable(choice)...)
	slices.SortStableFunc(results, func(a, b Result) int { return cmp.Compare(a.Table, b.Table) })
	e.warnOfAttack(results)
	return results
}

// SyncTables is a replica.SyncFunc.
func (e *Engine) SyncTables(ctx context.Context, tables []selection.Table, dryRun bool) (synced []replica.Synced) {
	e.checkNotes(ctx)
	var requests []Request
	for _, table := range tables {
		requests = append(requests, Request{Table: table, DryRun: dryRun})
	}
	for _, result := range e.SyncTogether(ctx, requests) {
		synced = append(synced, replica.Synced{Receipts: result.Receipts, Err: result.Err, Alerts: result.Alerts})
	}
	return synced
}

// Unselectable gives a failed result to all that was asked for and gets no pass.
func Unselectable(choice selection.Choice) (results []Result) {
	for _, entry := range choice.Foreign {
		err := selection.NotIceberg(entry)
		results = append(results, Result{Table: entry.Name.String(), Status: Failed, Err: &replica.UnsupportedError{Err: err}})
	}
	for _, problem := range choice.Problems {
		results = append(results, Result{Table: problem.Name, Status: Failed, Err: problem.Err})
	}
	return results
}
