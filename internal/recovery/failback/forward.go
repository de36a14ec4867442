package failback

import (
	"cmp"
	"context"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
)

// planReplica plans to put a version of the source in the promoted table's place.
// A fence or a hold stays up, and stops every pass but this one.
func (t *table) planReplica(
	ctx context.Context, name catalog.Name, version replica.Version, history time.Duration,
) (*replication.Pass, error) {
	r, d := t.replica, t.op.Destination
	limits, err := limitsFor(ctx, d, version.Document)
	if err != nil {
		return nil, err
	}
	job := replication.NewJob(t.op.Source.AccessTo(name), version, d, r.Ledger, nil)
	job.Allowed = replica.NotPromoted
	if t.fence != nil {
		job.Allowed = replica.SameFence(t.fence)
	}
	if r.Back != nil && r.Back.Summary().Origin != nil {
		job.Twin = twinsIn(r.Back)
	}
	// As a primary, the table may have deleted any of its files.
	paths := replication.Recheck(&job)
	if last := job.Base.Published; last != nil {
		job.TrustUntil = last.Published
	}
	if job.Kept, err = t.keptAtDestination(ctx, replica.Found{Name: name, Document: version.Document}, paths); err != nil {
		return nil, err
	}
	pass := t.newPass(job, version, replica.Shape{History: history, Limits: limits})
	err = cmp.Or(t.mapViewOut(pass, version, limits), pass.SkipBroken(pass.Plan(ctx), r.Settings))
	if err != nil || r.Pointer == nil {
		return pass, err
	}
	return pass, t.checkSwap(ctx, d, pass, r.Source, r.Name)
}

// publishReplica puts a planned version in the promoted table's place.
func (t *table) publishReplica(ctx context.Context, pass *replication.Pass) error {
	r := t.replica
	alert, err := pass.Guard(ctx, r.Settings)
	if err != nil {
		return err
	}
	if alert != "" {
		t.Warn("%s", alert)
	}
	prepared, err := t.copy(ctx, pass, r.Source, r.Name)
	if err != nil {
		return err
	}
	return t.op.Destination.PublishPoint(ctx, r.Ledger, r.Name, r.Pointer, prepared)
}

// followAgain puts the source's current version in the promoted table's place, and gives up the points that are still broken then.
// It calls keep once it knows that it can, and before it changes anything.
func (t *table) followAgain(ctx context.Context, keep func(context.Context) error) error {
	// A catalog that manages storage gives a dropped table a new folder, which is for an ordinary pass to fill.
	follow := t.old != nil && (t.replica.Pointer != nil || !t.op.Destination.Managed())
	var err error
	if follow {
		err = t.publishSource(ctx, keep)
	} else {
		err = keep(ctx)
	}
	if err != nil {
		return err
	}
	t.followed = follow
	return t.giveUpBrokenPoints(ctx)
}

// publishSource is stopped by a commit that is made to the promoted table meanwhile.
func (t *table) publishSource(ctx context.Context, keep func(context.Context) error) error {
	r := t.replica
	version, err := t.op.Source.Version(ctx, t.old.Name, t.old.Pointer)
	if err != nil {
		return err
	}
	pass, err := t.planReplica(ctx, t.old.Name, version, r.Settings.History)
	if err == nil {
		err = keep(ctx)
	}
	if err != nil {
		return err
	}
	if hold := r.Summary().Hold; hold != nil {
		t.Warn("its hold ends too, and the source's version takes its place: %s", hold.Reason)
	}
	if t.dryRun {
		if r.Point == nil {
			return nil
		}
		if lost := replication.Losses(r.Point, version.Document, r.Settings); lost != "" {
			t.Warn("the source has lost %s, and the replica will follow that", lost)
		}
		return nil
	}
	return t.publishReplica(ctx, pass)
}
