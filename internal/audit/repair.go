package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/repair"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/store"
)

// repair puts files back and checks again, for as long as that helps: a manifest
// that is whole again may name more files that are not. It returns the last check's outcome.
func (t *table) repair(ctx context.Context, pointer catalog.Pointer, result check.Result, err error) (check.Result, error) {
	if obstacle := t.obstacle(result); obstacle != nil {
		t.notice("not-repaired", "", "what is left cannot be repaired: "+obstacle.Error())
		return result, err
	}
	tried := map[string]bool{}
	for {
		var paths []string
		for _, finding := range result.Findings {
			if repair.Mends(finding.Kind) && !tried[finding.File] {
				tried[finding.File] = true
				paths = append(paths, finding.File)
			}
		}
		if len(paths) == 0 {
			return result, err
		}
		outcomes, failure := t.repairFiles(ctx, paths)
		written := t.recordRepairs(outcomes)
		if failure != nil || len(written) == 0 {
			return result, errors.Join(err, failure)
		}
		mended := slices.DeleteFunc(result.Findings, func(f check.Finding) bool { return !written[f.File] })
		t.addFindings(mended, true)
		// A metadata file that is back lets the replica's state be known.
		if t.replica.Err != nil {
			t.Destination.Inspect(ctx, t.replica)
		}
		result, err = t.check(ctx, pointer)
	}
}

func (t *table) repairFiles(ctx context.Context, paths []string) ([]repair.Outcome, error) {
	limits, err := t.Destination.Limits(ctx)
	if err != nil {
		return nil, err
	}
	return repair.Files(ctx, repair.Job{
		Store: t.Destination.Store, Ledger: t.replica.Ledger, Source: t.source.Access, Lane: t.lane, Limits: limits, DryRun: t.DryRun,
		Views: t.Destination.Views, Keys: keyring.New(t.Destination.Keys, t.replica.Document.Table),
	}, paths)
}

// blamesCurrentVersion is false if all that is wrong is an earlier metadata file, which the current one only logs.
func (t *table) blamesCurrentVersion() bool {
	return slices.ContainsFunc(t.entry.Findings, func(f report.Finding) bool {
		if f.Severity != report.Problem || f.Repaired {
			return false
		}
		_, isPoint, _ := t.replica.Ledger.Point(f.Path)
		return !isPoint || !t.replica.AtPoint || f.Path == t.replica.Point.Metadata
	})
}

// repairEarlierPoints mends what only earlier recovery points need, which stops every prune. What the source no longer has is given up.
func (t *table) repairEarlierPoints(ctx context.Context) error {
	before := t.replica.Summary()
	damage, err := retention.FindDamage(ctx, t.Destination, t.replica)
	if errors.Is(err, store.ErrArchived) {
		if mended, err := t.repairArchived(ctx); !mended {
			return err
		}
		damage, err = retention.FindDamage(ctx, t.Destination, t.replica)
	}
	if err != nil || len(damage.Lost) == 0 {
		return err
	}
	// A prune that ran meanwhile makes sound points look damaged.
	if err := t.replica.Refresh(ctx); err != nil || t.replica.Summary().Removals != before.Removals {
		t.skip("Earlier recovery points: a prune was at work on them.")
		return err
	}
	var paths []string
	for _, file := range damage.Lost {
		paths = append(paths, before.Absolute(file.Path))
	}
	outcomes, err := t.repairFiles(ctx, paths)
	t.recordRepairs(outcomes)
	for _, outcome := range outcomes {
		finding := check.Finding{Kind: check.Lost, File: outcome.Path, What: "an earlier recovery point needs it, and it is lost or damaged"}
		t.addFindings([]check.Finding{finding}, outcome.Err == nil && !t.DryRun)
		if outcome.Err != nil && !repair.IsBeyondRepair(outcome.Err) {
			err = errors.Join(err, outcome.Err)
		}
	}
	if err != nil || t.DryRun {
		return err
	}
	return t.giveUpBrokenPoints(ctx)
}

// repairArchived copies earlier points' archived metadata again. It gives no point up, since a restore at the store brings it back.
func (t *table) repairArchived(ctx context.Context) (mended bool, _ error) {
	paths, err := retention.FindArchived(ctx, t.Destination, t.replica)
	if err != nil {
		return false, err
	}
	outcomes, err := t.repairFiles(ctx, paths)
	written := t.recordRepairs(outcomes)
	for _, path := range paths {
		finding := check.Finding{Kind: check.Archived, File: path, What: "an earlier recovery point needs it, and it is in an archive tier"}
		t.addFindings([]check.Finding{finding}, written[path])
	}
	return err == nil && len(written) == len(paths), err
}

func (t *table) giveUpBrokenPoints(ctx context.Context) error {
	damage, err := retention.FindDamage(ctx, t.Destination, t.replica)
	if err != nil {
		return err
	}
	if last := t.replica.Summary().Published; damage.Breaks(last.Metadata) {
		return errors.New("the current version was damaged during the repair; run this again")
	}
	for _, point := range damage.Points {
		t.notice(report.PointGivenUp, point.Metadata, point.String())
	}
	return damage.GiveUp(ctx, "files were lost, and the source no longer has them", replica.NotPromoted)
}

func (t *table) obstacle(result check.Result) error {
	switch {
	case t.promoted():
		return repair.ErrPromoted
	case blamesReceipts(result), slices.ContainsFunc(t.entry.Findings, isBadReceipt):
		return errors.New("the receipts, which say what the right bytes are, are damaged themselves; " +
			"if the bucket keeps versions, add --as-of with a time before the damage")
	case t.source == nil && t.Offline:
		return errors.New("the store has no older version with the right bytes; `icemirror verify --repair` asks the source too")
	case t.source == nil:
		return errors.New("the store has no older version with the right bytes, and the source cannot be read")
	}
	return nil
}

func isBadReceipt(f report.Finding) bool { return f.Code == string(check.BadReceipt) }

func blamesReceipts(result check.Result) bool {
	return slices.ContainsFunc(result.Findings, func(f check.Finding) bool { return f.Kind == check.BadReceipt })
}

func (t *table) recordRepairs(outcomes []repair.Outcome) (written map[string]bool) {
	written = map[string]bool{}
	for _, outcome := range outcomes {
		done := report.Repair{Path: outcome.Path, From: outcome.From, SHA256: outcome.File.SHA256}
		switch {
		case outcome.Err != nil:
			done.Error = outcome.Err.Error()
		case t.DryRun:
			t.notice("repairable", outcome.Path, "a repair would put it back from "+done.From)
			continue
		default:
			written[outcome.Path] = true
		}
		t.entry.Repairs = append(t.entry.Repairs, done)
	}
	return written
}

// repairEarlier puts back what it can. The rest is no fault of the current version, and goes when its point is pruned.
func (t *table) repairEarlier(ctx context.Context, result check.Result) error {
	var paths []string
	for _, f := range result.Earlier {
		paths = append(paths, f.File)
	}
	if len(paths) == 0 {
		return nil
	}
	outcomes, err := t.repairFiles(ctx, paths)
	t.recordRepairs(outcomes)
	return err
}
