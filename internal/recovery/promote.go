package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
)

// Promoter makes replicas primaries.
type Promoter struct {
	Site
	Options
	Sync replica.SyncFunc
	// BehindSince gives, by source name, the oldest commit that a running replicator knows a replica to lack.
	BehindSince map[string]time.Time
	// Planned refuses a table unless the source shows that nothing is lost.
	Planned bool
	// DespiteGuard syncs first even from a source whose guard has fired, or would fire.
	DespiteGuard bool
	// Agreed is the plan that the operator was shown. What it called lossless is promoted as if Planned.
	Agreed []*Result
	// Quiet is how long a source that answers must have stood still.
	Quiet time.Duration
}

// promotion is one run of a Promoter.
type promotion struct {
	Promoter
	selected replica.Selection
	dryRun   bool
	lossless map[string]bool
}

// Promote promotes the selected tables. A table's failure is in its result.
func (p Promoter) Promote(ctx context.Context, selected replica.Selection, dryRun bool) []*Result {
	run := promotion{Promoter: p, selected: selected, dryRun: dryRun, lossless: map[string]bool{}}
	for _, agreed := range p.Agreed {
		run.lossless[agreed.Table] = agreed.Lossless()
	}
	tables := tablesOf(selected)
	byPriority(tables, selected.Display.Count("checking the states", len(tables)), func(t *table) error { return run.screen(ctx, t) })
	for _, t := range tables {
		neverCopied := t.replica.State == replica.NoReplica || t.replica.State == replica.Seeding
		if neverCopied && selected.ListingErr != nil {
			t.Error += " when the source is back; without that, the table is lost"
		}
	}
	units := unitsOf(tables, selected, p.SplitGroups, "icemirror promote --dry-run")
	run.lookAtSource(ctx, tables)
	if selected.ListingErr != nil && slices.ContainsFunc(tables, (*table).reachable) {
		p.Log.Warn("cannot tell whether the source has tables without a replica", "error", selected.ListingErr)
	}
	quiet := time.Now().Add(p.Quiet)
	step := "promoting"
	if dryRun {
		step = "planning the promotion"
	}
	eachUnit(units, selected.Display.Count(step, len(tables)), func(unit []*table) {
		run.catchUp(ctx, unit, quiet)
		run.promoteUnit(ctx, unit)
		run.maintain(ctx, unit)
		replica.Each(unit, func(t *table) {
			for _, fault := range p.Destination.ViewFaults(ctx, t.replica.Document, t.source.Document) {
				t.Warn("%s", fault.Problem)
			}
		})
	})
	return resultsOf(tables)
}

// screen ends the work on a table that is a primary already, and refuses one that must not become one.
func (p promotion) screen(ctx context.Context, t *table) error {
	r := t.replica
	if r.Summary().Promoted != nil {
		p.Destination.Recall(ctx, r)
		defer r.Forget()
	}
	if r.State.IsFullyPromoted() {
		t.Status, t.MetadataLocation = replica.Unchanged, r.Pointer.Location
		t.point, _, _ = r.Ledger.Point(r.Summary().Promoted.Metadata)
		return cmp.Or(p.checkNothingLost(ctx, t), p.giveUpUndo(ctx, t), p.checkSourceStopped(ctx, t))
	}
	if r.IsOutdatedPrimary() && !p.AllowDamage {
		return r.Refusal()
	}
	if err := t.promotable(); err != nil {
		return err
	}
	if r.State == replica.Held && (r.Settings.Group == "" || p.SplitGroups) {
		// The pass that comes first would publish nothing, and yet record the earlier version as the last.
		if err := p.checkLastPublished(ctx, t); err != nil {
			return err
		}
	}
	return p.checkNothingLost(ctx, t)
}

// giveUpUndo keeps a table a primary whose undo was killed, so that it can be failed back.
func (p promotion) giveUpUndo(ctx context.Context, t *table) error {
	if !t.replica.IsBeingUndone() {
		return nil
	}
	t.Warn("an undo of its promotion had begun, and is given up")
	t.Changes = true
	if p.dryRun {
		return nil
	}
	return t.replica.GiveUpUndo(ctx)
}

func (t *table) promotable() error {
	err := t.replica.Allows(replica.Promote)
	if t.replica.State == replica.Replaced {
		return fmt.Errorf("%w; to take the newer one, promote again", err)
	}
	return err
}

// promoteUnit checks every member before it fences any, and fences all before it moves a pointer.
func (p promotion) promoteUnit(ctx context.Context, unit []*table) {
	p.recall(ctx, unit)
	var cutID string
	if needsCut(unit) && !unit[0].wouldSync {
		cutID = p.followCut(ctx, unit)
	}
	Together(unit, func(t *table) error { return p.prepare(ctx, t) })
	if !p.dryRun {
		Together(unit, func(t *table) error { return t.pinPassedOver(ctx) })
		Together(unit, func(t *table) error { return t.replica.Fence(ctx, t.point, cutID) })
		replica.Step(unit, func(t *table) error {
			if err := p.finish(ctx, t, cutID); errors.Is(err, catalog.ErrUnsupported) && t.group != "" {
				return fmt.Errorf("replication is stopped, but it is not a primary; to promote it as it is, run "+
					"`icemirror promote %s --split-group`: %w", t.argument(), err)
			} else if err != nil {
				return fmt.Errorf("replication is stopped, but the promotion is not finished; run it again: %w", err)
			}
			// A writer that was not stopped after all may have got a commit in.
			p.lookAgain(ctx, t)
			return nil
		})
	}
	replica.Step(unit, func(t *table) error { return p.conclude(ctx, t) })
}

// prepare chooses the version to promote, and checks it.
func (p promotion) prepare(ctx context.Context, t *table) (err error) {
	r := t.replica
	if err := t.promotable(); err != nil {
		return err
	}
	if t.point, err = r.Version(); err != nil {
		return err
	}
	t.document = r.Document
	inCatalog := t.point.Metadata
	switch {
	case t.inCut != "" && t.inCut != inCatalog:
		err = p.goBackToCut(ctx, t)
	case t.inCut != "" || t.wouldSync:
	case t.isBehindFence() && !p.AllowDamage:
		err = p.goOnToFence(ctx, t)
	default:
		err = p.checkLastPublished(ctx, t)
	}
	if err != nil {
		return err
	}
	version := *r.Pointer
	if t.point.Metadata != inCatalog {
		version = catalog.Pointer{Location: t.point.Metadata}
	}
	if err := t.examine(ctx, p.Site, version, p.AllowDamage); err != nil {
		return err
	}
	if (p.Planned || p.lossless[t.Table]) && !t.wouldSync && (t.source.Err != nil || !t.source.Has(t.point)) {
		wayOn := "without --planned it is promoted as it is"
		switch {
		case r.State == replica.Held || r.State == replica.Diverged:
			wayOn = fmt.Sprintf("it cannot be synced first (%v), and %s", r.Refusal(), wayOn)
		case t.isGuarded():
			wayOn = "a guard keeps it from being synced first, which --despite-guard does all the same, and " + wayOn
		}
		return fmt.Errorf("it cannot be shown to lose nothing, as a planned switchover must; %s. %s",
			wayOn, t.loss(ctx, time.Time{}).Statement)
	}
	return nil
}

// finish moves the pointer. If a pass that was under way moves it first, its version is promoted instead.
func (p promotion) finish(ctx context.Context, t *table, cutID string) error {
	r := t.replica
	for attempt := 1; ; attempt++ {
		if err := p.Destination.AwaitPasses(ctx, r.Ledger, r.Name, p.Log); err != nil {
			return err
		}
		p.Destination.InspectAgain(ctx, r)
		if r.Err == nil && (r.Summary().Promoted == nil || r.State == replica.Finishing) {
			return errors.New("someone else has ended the promotion meanwhile")
		}
		if r.IsPrimary() {
			// It may be another operator's promotion, of another version.
			if base, found := r.Base(); found {
				t.point = base
			}
			t.MetadataLocation = r.Pointer.Location
			return r.Fence(ctx, t.point, cutID)
		}
		if err := p.prepare(ctx, t); err != nil {
			return err
		}
		if err := r.Fence(ctx, t.point, cutID); err != nil {
			return err
		}
		if err := p.swap(ctx, t); !errors.Is(err, replica.ErrChanged) || attempt == swapAttempts {
			return err
		}
	}
}

func (p promotion) swap(ctx context.Context, t *table) error {
	r := t.replica
	content, err := t.document.AsPrimary()
	if err != nil {
		return err
	}
	version := catalog.Version{Location: replica.NextPoint(r.Summary(), r.Point).Metadata, Metadata: content}
	at, err := p.Destination.Publish(ctx, r.Name, r.Pointer, version)
	if err == nil {
		t.MetadataLocation = at.Location
	}
	return err
}

func (p promotion) conclude(ctx context.Context, t *table) error {
	r := t.replica
	t.End(Promoted)
	if t.source.Err != nil {
		t.lastLook = p.lastLook(ctx, r)
	}
	t.Loss = t.loss(ctx, p.BehindSince[r.Source.String()])
	if t.wouldSync && len(t.Loss.Missing) > 0 {
		t.Loss.Missing = nil
		t.Loss.Statement = "The source answers, and its later commits will be synced first, so nothing is lost."
	}
	t.warnOfGuards()
	if !r.AtPoint && !r.IsPrimary() {
		t.Warn("it includes %s, in %s", r.Divergence(), r.Pointer.Location)
	}
	if source := t.source.Document; t.source.Err == nil && source.Properties[metadata.Role] == metadata.RoleReplica &&
		!uri.Within(source.Properties[metadata.Receipts], r.Folder()) {
		t.Warn("its source is itself a replica, and may lack commits of the table that it follows")
	}
	if hold := r.Summary().Hold; hold != nil {
		t.Warn("it was held: %s", hold.Reason)
	}
	if p.Destination.Managed() {
		// Turning it on unasked would expire the snapshots that earlier points and restored tables rest on.
		t.Warn("its compaction and snapshot management stay off; turn them on with `aws s3tables put-table-maintenance-configuration`")
	}
	if !strings.EqualFold(t.document.Properties[metadata.SourceGC], "false") {
		for _, pin := range replica.Pins(r.Summary(), replica.RestorePin, replica.DrillPin) {
			t.Warn("the table %s shares its files, which expiring snapshots or removing orphan files may now delete; "+
				"copy out what you need of it first", pin.Reason)
		}
		t.warnOfLegalHolds()
	}
	return nil
}
