package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/repair"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

// repairsNamed bounds a report on a table whose every file was overwritten. The receipts of the repair name them all.
const repairsNamed = 100

// olderVersions is what a repair took from the store's older versions.
type olderVersions struct {
	mended int
	named  []repair.Outcome
	// unmended are the files that have changed, and of which no version is right.
	unmended []string
	err      error
}

func (t *table) repairFromVersions(ctx context.Context) {
	if !t.Repair || t.previews() || t.replica.Folder() == "" || t.ledgerDamaged() {
		return
	}
	// In going back, only the receipts of that time say what is promoted. The catalog's word may be the attacker's.
	if t.promoted() && !t.goesBack() {
		return
	}
	job := repair.Job{Store: t.Destination.Store, Ledger: t.replica.Ledger, Lane: t.lane, DryRun: t.DryRun}
	t.older.err = repair.FromVersions(ctx, job, t.AsOf, func(outcomes []repair.Outcome) {
		for _, outcome := range outcomes {
			if outcome.Err != nil {
				t.older.unmended = append(t.older.unmended, outcome.Path)
				continue
			}
			t.older.mended++
			if len(t.older.named) < repairsNamed {
				t.older.named = append(t.older.named, outcome)
			}
		}
	})
}

func (t *table) tellOlderVersions() {
	switch err := t.older.err; {
	case errors.Is(err, store.ErrNoVersions):
	case errors.Is(err, store.ErrDenied) && !t.goesBack():
		t.skip("The store's older versions of files, which these credentials may not use: %v.", err)
	default:
		t.fail(err)
	}
	t.recordRepairs(t.older.named)
	if t.older.mended == 0 || t.DryRun {
		return
	}
	t.entry.Facts = append(t.entry.Facts, report.Fact{Label: "Files put back from older versions", Value: fmt.Sprint(t.older.mended)})
	for _, outcome := range t.older.named {
		finding := check.Finding{Kind: check.WrongBytes, File: outcome.Path, What: "it had been overwritten or deleted, and is back from " + outcome.From}
		t.addFindings([]check.Finding{finding}, true)
	}
}

// repairFormer mends the replicas whose place another has taken, which may hold the last good version of a table.
func (r *run) repairFormer(ctx context.Context, former []*replica.Replica) error {
	var failures []error
	for _, of := range former {
		t := &table{run: r, replica: of, lane: r.Pool.Lane(of.Settings.Priority)}
		t.repairFromVersions(ctx)
		if r.goesBack() {
			failures = append(failures, t.older.err)
		}
		if t.older.mended+len(t.older.unmended) > 0 {
			r.report.Findings = append(r.report.Findings, report.Finding{
				Severity: report.Notice, Code: "earlier-replica", Path: of.Folder(),
				Message: fmt.Sprintf("Of the changed files of an earlier replica of %s, the store's older versions have %d, and lack %d.",
					of.Source, t.older.mended, len(t.older.unmended)),
			})
		}
	}
	return errors.Join(failures...)
}
