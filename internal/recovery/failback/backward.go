package failback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/state"
)

// bringBack makes the old primary a replica of the promoted table's current version, and returns that version of it.
func (t *table) bringBack(ctx context.Context) (returned state.Point, _ error) {
	r := t.replica
	origin, err := t.homeOrigin()
	if err != nil {
		return returned, err
	}
	home, err := t.home()
	if err != nil {
		return returned, err
	}
	returned, ours, err := t.lastReturned(ctx, home)
	if err != nil {
		return returned, err
	}
	if ours && r.HistorySkips(returned.SnapshotID, returned.Source.Metadata) {
		t.Warn("the promoted table has lost commits that were brought back, so its catalog may have been put back from a backup")
		ours = false
	}
	if err := t.checkNotLive(); err != nil {
		return returned, err
	}
	if err := t.checkReuse(ctx, true); err != nil {
		return returned, err
	}
	if err := t.reopen(ctx); err != nil {
		return returned, err
	}
	t.warnOfLosses()
	way := backPlan{home: home, origin: origin, recheck: !ours || t.op.Finish || t.op.Rehash || t.op.Repair}
	sound := true
	if way.recheck {
		if way.faults, err = t.survey(ctx, home, origin, false); err != nil {
			return returned, err
		}
		if err := t.checkDamage(); err != nil {
			return returned, err
		}
		way.kept, sound, err = t.keptAtSource(ctx, origin)
	} else {
		way.kept, err = keptByReceipts(r.Back)
	}
	if err != nil {
		return returned, err
	}
	current := returned.Source.MetadataSHA256 == r.Document.SHA256() && returned.Source.Table == r.Name.String()
	if ours && current && way.faults.none() && sound {
		t.MetadataLocation = returned.Pointer
		return returned, nil
	}
	return t.copyBack(ctx, way, ours)
}

// backPlan is what one pass to the old primary needs to know.
type backPlan struct {
	home   replica.Destination
	origin *state.Origin
	// recheck says that the receipts of earlier passes back are not trusted. Faults are then what the survey found.
	recheck bool
	faults  faults
	// kept maps the promoted table's manifest lists and manifests to those that the old primary already has for them.
	kept map[string]string
}

// checkNotLive refuses to roll back a source that took over from an earlier failback, and has been written to since.
func (t *table) checkNotLive() error {
	r := t.replica
	returned := r.Back.Summary().Published
	if returned == nil || t.old == nil || t.oldFollows() || !t.old.ComesFrom(returned.SnapshotID, returned.Pointer) ||
		len(t.old.CommitsSince(returned.SnapshotID)) == 0 {
		return nil
	}
	advice := fmt.Sprintf("the source has been a primary since the last failback, and has later commits; "+
		"`icemirror promote %s --undo` follows it", t.argument())
	if current := r.Document.Current(); current != nil && !t.old.ComesFrom(&current.ID, r.Pointer.Location) {
		// Both have commits that the other lacks, so the choice is the operator's.
		t.Warn("%s in place of a failback", advice)
		return nil
	}
	return errors.New(advice)
}

// warnOfLosses is the guards' warning, for a promoted table that a bad job has emptied.
func (t *table) warnOfLosses() {
	r := t.replica
	if promoted, found := r.Base(); found {
		if lost := replication.Losses(&promoted, r.Document, r.Settings); lost != "" {
			t.Warn("the table has lost %s since it was promoted, and a failback takes that to the source", lost)
		}
	}
}

// lastReturned reports whether the old primary is at a version that a failback from this promotion published.
func (t *table) lastReturned(ctx context.Context, home replica.Destination) (point state.Point, ours bool, err error) {
	if t.old == nil {
		if !replica.IsNew(t.replica.Summary()) {
			t.Warn("the source catalog does not have this table, so it is created there; if you expected it to, " +
				"check that the source is fully back")
		}
		return point, false, nil
	}
	back := t.replica.Back
	before := back.Summary()
	point, ours, err = home.PointAt(ctx, back, t.old.Pointer, t.old.Document)
	if !ours || t.dryRun || before.Published != nil && before.Published.Metadata == point.Metadata {
		return point, ours, err
	}
	// A run ended between its swap and the receipt for it, or the source's catalog went back.
	if now, err := home.Load(ctx, t.old.Name); err != nil || now == nil || !now.Same(t.old.Pointer) {
		return point, false, cmp.Or(err, replica.ErrChanged)
	}
	if err := replica.Confirm(ctx, back, point, t.old.Pointer, replica.NoReceiptSince(before)); err != nil {
		return point, false, err
	}
	point, _, err = back.Point(point.Metadata)
	return point, true, err
}

func (t *table) checkNotUndone() error {
	if !t.replica.IsBeingUndone() {
		return nil
	}
	return fmt.Errorf("its promotion is being undone; if that broke off, run `icemirror promote %s --undo` again, "+
		"or keep it a primary with `icemirror promote %[1]s`", t.argument())
}

// reopen lifts the way back's fence, if a finish set it and the destination's catalog has since lost that finish's demotion.
func (t *table) reopen(ctx context.Context) error {
	r := t.replica
	fence := r.Back.Summary().Promoted
	if err := t.checkNotUndone(); err != nil || fence == nil || t.dryRun {
		return err
	}
	// That fence goes up after the demotion, so a table that is a primary now has been put back.
	if now, err := t.op.Destination.Load(ctx, r.Name); err != nil || now == nil || !now.Same(*r.Pointer) {
		return cmp.Or(err, replica.ErrChanged)
	}
	return r.Back.Append(ctx, state.Receipt{Kind: state.Demote}, replica.SameFence(fence))
}

// planBack plans a pass from the promoted table.
func (t *table) planBack(ctx context.Context, way backPlan) (*replication.Pass, error) {
	r, from := t.replica, t.op.Destination.AsSource()
	version, err := from.Version(ctx, r.Name, *r.Pointer)
	if err != nil {
		return nil, err
	}
	limits, err := limitsFor(ctx, way.home, version.Document)
	if err != nil {
		return nil, err
	}
	job := replication.NewJob(from.Access, version, way.home, r.Back, way.origin)
	job.Paths = newBackPaths(r.Ledger, way.origin)
	job.Kept = way.kept
	job.Twin = twinsIn(r.Ledger)
	job.Overwrite = way.faults.damaged
	if t.dryRun && len(way.faults.missing) > 0 {
		// A plan does not look for files, as a copy does.
		job.Overwrite = maps.Clone(way.faults.missing)
		maps.Copy(job.Overwrite, way.faults.damaged)
	}
	job.Allowed = func(now ledger.Summary) error {
		if now.Promoted != nil {
			// A finish or an undo has fenced the way back.
			return replica.ErrChanged
		}
		return nil
	}
	if way.recheck {
		job.Recheck = job.Base.Head
	}
	pass := t.newPass(job, version, replica.Shape{Limits: limits})
	pass.Properties = t.sourceProperties()
	return pass, cmp.Or(t.mapViewBack(pass, version), pass.SkipBroken(pass.Plan(ctx), r.Settings))
}

// copyBack is one pass from the promoted table. Unless a failback published the old primary's version, that is kept first.
func (t *table) copyBack(ctx context.Context, way backPlan, ours bool) (state.Point, error) {
	r := t.replica
	failed := func(err error) (state.Point, error) {
		return state.Point{}, fmt.Errorf("copy back to the source: %w", t.ifFilesLost(backward.blame(err)))
	}
	pass, err := t.planBack(ctx, way)
	if err != nil {
		return failed(err)
	}
	name := r.Source
	var at *catalog.Pointer
	if t.old != nil {
		name, at = t.old.Name, &t.old.Pointer
		if err := t.checkSwap(ctx, way.home, pass, r.Name, name); err != nil {
			return state.Point{}, fmt.Errorf("both tables stay as they are: %w", err)
		}
	}
	if !t.dryRun {
		if err := start(ctx, r.Back, way.origin); err != nil {
			return state.Point{}, err
		}
	}
	if !ours {
		if err := t.keepOldPrimary(ctx, way.origin); err != nil {
			return state.Point{}, err
		}
	}
	t.FilesAdopted = pass.Planned().Adopted
	if t.dryRun {
		t.count(pass.Planned())
		return state.Point{}, nil
	}
	prepared, err := t.copy(ctx, pass, r.Name, name)
	if err == nil {
		err = way.home.PublishPoint(ctx, r.Back, name, at, prepared)
	}
	if err != nil {
		return failed(err)
	}
	returned, _, err := r.Back.Point(prepared.Point.Metadata)
	if err == nil && returned.Pointer == "" {
		// Another failback has published a later version already.
		err = replica.ErrChanged
	}
	t.MetadataLocation = returned.Pointer
	return returned, err
}
