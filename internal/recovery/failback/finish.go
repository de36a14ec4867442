package failback

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/state"
)

const deletedAsPrimary = "the table deleted files of earlier recovery points while it was a primary"

// finish gives the roles back, once the old primary is at the returned version.
func (t *table) finish(ctx context.Context, returned state.Point) error {
	if err := t.keepLostCommits(ctx, returned.Source.MetadataSHA256, t.replica.Document); err != nil {
		return err
	}
	if err := t.keepRefs(ctx); err != nil {
		return err
	}
	if t.dryRun {
		return t.giveUpBrokenPoints(ctx)
	}
	if err := t.separateStranded(ctx); err != nil {
		return err
	}
	if err := t.demote(ctx, returned); err != nil {
		return err
	}
	return t.handOver(ctx, returned)
}

// finishAgain carries on with a finish that stopped after the promoted table became a replica again.
func (t *table) finishAgain(ctx context.Context) error {
	r := t.replica
	returned, _, err := r.Returned()
	if err != nil {
		return err
	}
	if t.oldFollows() && !r.AtPoint {
		return t.startOver("someone has committed to the replica since the finish stopped")
	}
	whole, err := t.oldIsWhole(ctx)
	if err != nil {
		return err
	}
	if !whole {
		return t.startOver("the old primary has lost files since it was brought back, or they were changed")
	}
	if !r.AtPoint {
		t.Warn("someone has committed to the replica since the finish stopped, and the source lacks that; " +
			"`icemirror status` says what to do")
	}
	if t.dryRun {
		if err := t.checkHandOver(returned); err != nil {
			return err
		}
		return t.giveUpBrokenPoints(ctx)
	}
	if err := r.ConfirmBase(ctx); err != nil {
		return err
	}
	return t.handOver(ctx, returned)
}

// checkLost lets a finish go on only if the promoted table is gone, and the old primary has something to hand over.
func (t *table) checkLost(ctx context.Context) error {
	r := t.replica
	renamed, err := t.op.Destination.FindRenamed(ctx, r)
	switch {
	case err != nil:
		return err
	case renamed != nil:
		return cmp.Or(r.CheckNameFree(), r.Refusal())
	case !t.oldFollows():
		return t.ifDropped(cmp.Or(r.CheckNameFree(), r.Refusal()))
	case r.CheckNameFree() != nil:
		return t.ifDropped(r.CheckNameFree())
	}
	return nil
}

// finishLost gives the roles back to an old primary that has what was last brought back.
func (t *table) finishLost(ctx context.Context) error {
	r := t.replica
	returned, err := t.followedVersion(ctx)
	if err != nil {
		return err
	}
	if whole, err := t.oldIsWhole(ctx); err != nil || !whole {
		return errors.Join(err,
			fmt.Errorf("the old primary has lost files too, or they were changed; put them back, or else: %w", r.Refusal()))
	}
	t.Warn("the destination has lost the promoted table, so the source keeps the version that was last brought back")
	if t.dryRun {
		t.Warn("if it was dropped on purpose, add --drop %s", t.argument())
	}
	if err := t.keepLostCommits(ctx, returned.Source.MetadataSHA256, t.old.Document); err != nil || t.dryRun {
		return err
	}
	if err := t.makePrimary(ctx, returned); err != nil {
		return err
	}
	if err := t.findOld(ctx); err != nil {
		return err
	}
	return t.followAgain(ctx, func(context.Context) error { return nil })
}

// followedVersion is the old primary's version. If the failback of an earlier promotion brought it, only its name is known.
func (t *table) followedVersion(ctx context.Context) (state.Point, error) {
	origin, err := t.homeOrigin()
	if err == nil && !t.dryRun {
		err = start(ctx, t.replica.Back, origin)
	}
	if err != nil {
		return state.Point{}, err
	}
	point, _, err := t.replica.Back.Point(t.old.Properties[metadata.Point])
	point.Metadata = t.old.Properties[metadata.Point]
	point.Table = t.old.Name.String()
	return point, err
}

// oldIsWhole checks an old primary that follows, when there is no promoted table to mend it from.
func (t *table) oldIsWhole(ctx context.Context) (bool, error) {
	if !t.oldFollows() {
		return true, nil
	}
	home, err := t.home()
	if err != nil {
		return false, err
	}
	origin, err := t.homeOrigin()
	if err != nil {
		return false, err
	}
	found, err := t.survey(ctx, home, origin, true)
	return found.none(), err
}

func (t *table) startOver(why string) error {
	name := t.argument()
	return fmt.Errorf("%s; make the replica the primary again with `icemirror promote %s --without-source`, "+
		"and then run `icemirror failback %s --repair`", why, name, name)
}

// demote makes the promoted table a replica again, by an ordinary publish from
// the old primary. It swaps from the very version that was brought back, so a
// commit made since then stops it and is not lost.
func (t *table) demote(ctx context.Context, returned state.Point) error {
	r := t.replica
	name, err := catalog.ParseName(returned.Table)
	if err != nil {
		return err
	}
	name.View = r.Source.View
	version, err := t.op.Source.Version(ctx, name, replica.PointerOf(returned))
	if err != nil {
		return err
	}
	pass, err := t.planReplica(ctx, name, version, 0)
	if err != nil {
		return err
	}
	err = t.publishReplica(ctx, pass)
	if errors.Is(err, replica.ErrChanged) {
		now, _ := t.op.Destination.AsSource().Find(ctx, r.Name)
		if now.Table != nil && !now.Pointer.Same(*r.Pointer) && now.Properties[metadata.Role] == metadata.RolePrimary {
			return errors.New("the promoted table is still being written to, so it stays the primary; " +
				"stop its writers, then run `icemirror failback --finish` again")
		}
	}
	return err
}
