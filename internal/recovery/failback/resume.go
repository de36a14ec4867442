package failback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/lock"
	"github.com/icemirror/icemirror/internal/replica/retention"
)

// giveUpBrokenPoints brings the receipts back in line with the store. Points that are whole stay, with their pins.
func (t *table) giveUpBrokenPoints(ctx context.Context) error {
	damage, err := retention.FindMissing(ctx, t.op.Destination, t.replica)
	if err != nil {
		return err
	}
	for _, point := range damage.Points {
		if t.dryRun && t.followed {
			t.Warn("unless the source still has them, %s", point)
		} else {
			t.Warn("%s", point)
		}
	}
	if t.dryRun {
		return nil
	}
	return damage.GiveUp(ctx, deletedAsPrimary, replica.SameFence(t.fence))
}

// resume lets passes run again for the tables of a unit that have been handed over. A group first
// gets a cut of what was written meanwhile, or its next promotion would go back to the one before.
func (o Operator) resume(ctx context.Context, unit []*table, selected replica.Selection, dryRun bool) {
	if group := unit[0].replica.Settings.Group; group != "" && !dryRun && slices.ContainsFunc(unit, (*table).Open) {
		replica.FailAll(unit, notReplicatedYet(o.recordCut(ctx, group, selected.Members(group))))
	}
	replica.Step(unit, func(t *table) error {
		if !dryRun {
			if err := t.unfence(ctx, "failback"); err != nil {
				return notReplicatedYet(err)
			}
		}
		t.End(Finished)
		return nil
	})
}

// unfence lets passes run again. It succeeds too if another run has just done that.
func (t *table) unfence(ctx context.Context, reason string) error {
	t.lockAdopted(ctx)
	err := t.replica.Unfence(ctx, t.fence, reason)
	switch {
	case !errors.Is(err, replica.ErrChanged):
		return err
	case t.replica.Summary().Promoted != nil:
		return errors.New("it has been promoted again meanwhile")
	}
	return nil
}

func (o Operator) recordCut(ctx context.Context, group string, members []*replica.Replica) error {
	now := time.Now().UTC()
	cut := replica.Cut{Group: group, Time: now, Captured: now}
	for _, member := range members {
		if err := member.Refresh(ctx); err != nil {
			return err
		}
		if last := member.Summary().Published; last != nil && replica.Retained(member.Ledger, last.Metadata) == nil {
			cut.Add(member.Folder(), last)
		}
	}
	return o.Destination.RecordCut(ctx, cut)
}

func notReplicatedYet(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the old primary is a primary again, but is not replicated until `icemirror failback --finish` "+
		"has run once more: %w", err)
}

// lockAdopted locks the files that engines wrote to the promoted table, on which the replica now rests.
// It comes before the fence is lifted, since from then on status calls the replica safe by its last renewal.
func (t *table) lockAdopted(ctx context.Context) {
	if !t.op.Destination.Lock.IsOn() {
		return
	}
	renewed := &lock.Renewed{Receipts: t.replica.Folder()}
	lock.Keeper{Destination: t.op.Destination}.RenewEach(ctx, []*lock.Renewed{renewed})
	if renewed.Err != nil {
		t.Warn("what was written to the promoted table may have no locks until `icemirror sync %s` sets them: %v",
			replica.Argument(t.replica.Source.String()), renewed.Err)
	}
}
