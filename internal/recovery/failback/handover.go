package failback

import (
	"context"
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/state"
)

// handOver makes the old primary a primary, and readies the replica to follow it.
func (t *table) handOver(ctx context.Context, returned state.Point) error {
	if err := t.makePrimary(ctx, returned); err != nil {
		return err
	}
	return notReplicatedYet(t.giveUpBrokenPoints(ctx))
}

func (t *table) makePrimary(ctx context.Context, returned state.Point) error {
	const noPrimary = "neither table is a primary now, so run `icemirror failback --finish` again: %w"
	home, err := t.home()
	if err == nil {
		err = t.fenceWayBack(ctx, home, returned)
	}
	if err == nil {
		err = t.findOld(ctx)
	}
	if err != nil {
		return fmt.Errorf(noPrimary, err)
	}
	if err := t.checkHandOver(returned); err != nil {
		return err
	}
	t.MetadataLocation = t.old.Pointer.Location
	if t.oldFollows() {
		if err := t.restorePrimary(ctx, home); err != nil {
			return fmt.Errorf(noPrimary, err)
		}
	}
	return nil
}

// fenceWayBack keeps any other failback from publishing to the old primary from now on.
func (t *table) fenceWayBack(ctx context.Context, home replica.Destination, returned state.Point) error {
	back := t.replica.Back
	if fence := back.Summary().Promoted; fence == nil || fence.Subject == replica.Undoing {
		if err := back.Append(ctx, state.Receipt{Kind: state.Promote, Point: &returned}, nil); err != nil {
			return err
		}
	}
	name, _ := catalog.ParseName(returned.Table)
	return home.AwaitPasses(ctx, back, name, t.op.Log)
}

// checkHandOver refuses an old primary that is not the version which was brought back, or made from it.
func (t *table) checkHandOver(returned state.Point) error {
	if t.old == nil {
		return t.startOver("the source catalog has lost " + returned.Table)
	}
	if t.oldFollows() {
		base, _, err := t.replica.Back.Point(t.old.Properties[metadata.Point])
		if err != nil || base.Source.MetadataSHA256 == returned.Source.MetadataSHA256 {
			return err
		}
	} else if t.old.Properties[metadata.Role] != metadata.RoleReplica && t.old.ComesFrom(returned.SnapshotID, returned.Pointer) {
		return nil
	}
	return t.startOver("the source's table is not the version that was brought back, so its catalog may have been put back from a backup")
}

func (t *table) restorePrimary(ctx context.Context, home replica.Destination) error {
	limits, err := home.Limits(ctx)
	if err != nil {
		return err
	}
	content, err := asPrimary(t.old.Document, limits)
	if err != nil {
		return err
	}
	// Another operator may have promoted the replica again.
	if err := t.replica.Refresh(ctx); err != nil {
		return err
	}
	if err := replica.SameFence(t.fence)(t.replica.Summary()); err != nil {
		return err
	}
	version := catalog.Version{Location: replica.NextPoint(t.replica.Back.Summary(), nil).Metadata, Metadata: content, Live: true}
	at, err := home.Publish(ctx, t.old.Name, &t.old.Pointer, version)
	t.MetadataLocation = at.Location
	return err
}
