package replication

import (
	"context"
	"slices"

	"github.com/icemirror/icemirror/internal/config/selection"
)

// When one table is renamed and another takes its name, both passes meet at one replica, and one or both are held.
// Once the replica has followed its own table to the new name, neither needs to be.

// retryRenamed syncs such tables again, for as long as that frees any.
func (e *Engine) retryRenamed(ctx context.Context, units [][]selection.Table, outcomes [][]Result, dryRun bool) {
	for freed := true; freed; {
		freed = false
		met := meetings(slices.Concat(outcomes...))
		for i, unit := range units {
			if !slices.ContainsFunc(outcomes[i], met.heldUp) {
				continue
			}
			var requests []Request
			for j, table := range unit {
				requests = append(requests, Request{Table: table, DryRun: dryRun, vacated: dryRun && met.vacated(outcomes[i][j])})
			}
			for j, again := range e.SyncTogether(ctx, requests) {
				if met.heldUp(outcomes[i][j]) {
					freed = freed || again.Status != Held
					outcomes[i][j] = again
				} else if again.Status != Unchanged && !dryRun {
					outcomes[i][j] = again
				}
			}
		}
	}
}

// passesAt has the statuses of the passes that came to each folder of receipts.
type passesAt map[string][]Status

func meetings(results []Result) passesAt {
	met := passesAt{}
	for _, result := range results {
		if result.Receipts != "" {
			met[result.Receipts] = append(met[result.Receipts], result.Status)
		}
	}
	return met
}

func (p passesAt) heldUp(result Result) bool {
	return result.Status == Held && len(p[result.Receipts]) > 1
}

func (p passesAt) vacated(result Result) bool {
	return result.Status == Held && slices.Contains(p[result.Receipts], Synced)
}
