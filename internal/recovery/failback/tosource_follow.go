package failback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// To a guard, going back looks like a loss. So the replica is held while the source
// changes, and is given the restored version here. Ordinary passes judge all later ones.

const releaseTimeout = 30 * time.Second

// follows reports whether the replica is at a version of the source, and its receipts say so.
func follows(r *replica.Replica, source replica.Document) bool {
	return r.AtPoint && !r.Point.Published.IsZero() && r.Point.Source.MetadataSHA256 == source.SHA256()
}

func (s *sourceRestore) holdReplica(ctx context.Context) error {
	r := s.choice.Replica
	if !s.Changes {
		return nil
	}
	if err := r.Refresh(ctx); err != nil {
		return err
	}
	if r.Summary().Hold == nil {
		s.ownHold = true
		if err := r.Append(ctx, state.Receipt{Kind: state.Hold, Reason: s.holdReason()}, replica.Writable); err != nil {
			return err
		}
	}
	s.hold = r.Summary().Hold
	return cmp.Or(replica.NotPromoted(r.Summary()), s.op.Destination.AwaitPasses(ctx, r.Ledger, r.Name, s.op.Log))
}

// holdReason names what this run has kept. If the run dies, the hold is the only record of that.
func (s *sourceRestore) holdReason() string {
	reason := "`restore --to-source` of the point " + s.choice.Point + " was begun, and is not known to have finished; " +
		"running it again finishes it"
	if s.kept != nil {
		reason += ", and the version before is the point " + s.kept.Point
	}
	for _, kept := range s.Stranded {
		reason += ", and the version before is the source's " + kept.Table
	}
	return reason
}

// follow gives the replica the restored version.
func (s *sourceRestore) follow(ctx context.Context) error {
	if !s.Changes {
		return nil
	}
	out := &table{op: s.op, replica: s.choice.Replica}
	out.Table = s.Table
	err := out.repeat(ctx, func(ctx context.Context) error { return s.publishRestored(ctx, out) })
	for _, warning := range out.Warnings {
		s.Warn("%s", warning)
	}
	if err != nil {
		return fmt.Errorf("the source is restored, and the replica has not followed it; `icemirror status %s` says how to go on: %w",
			replica.Argument(s.Table), err)
	}
	return nil
}

func (s *sourceRestore) publishRestored(ctx context.Context, out *table) error {
	r, d := out.replica, s.op.Destination
	d.Inspect(ctx, r)
	if err := r.Allows(replica.ToSource); err != nil {
		return err
	}
	if err := cmp.Or(r.CheckNameFree(), r.ConfirmBase(ctx)); err != nil {
		return err
	}
	if r.Pointer != nil && !r.AtPoint {
		return errors.New("the replica has a commit that icemirror did not make")
	}
	version, err := s.op.Source.Version(ctx, r.Source, *cmp.Or(s.committed, s.at))
	if err != nil || follows(r, version.Document) {
		return err
	}
	pass, err := out.planReplica(ctx, r.Source, version, r.Settings.History)
	if err != nil {
		return err
	}
	prepared, err := out.copy(ctx, pass, r.Source, r.Name)
	if err != nil {
		return err
	}
	return d.PublishPoint(ctx, r.Ledger, r.Name, r.Pointer, prepared)
}

// endHold lets replication go on. After a failure it ends only a hold of this run's, and never one that someone has set since.
func (s *sourceRestore) endHold(ctx context.Context) {
	if s.hold == nil || !s.Open() && !s.ownHold {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	release := state.Receipt{Kind: state.Release, Reason: "a restore to the source has ended"}
	err := s.choice.Replica.Append(ctx, release, func(now ledger.Summary) error {
		if now.Hold == nil || now.Hold.Receipt != s.hold.Receipt {
			return replica.ErrChanged
		}
		return replica.NotPromoted(now)
	})
	held := s.choice.Replica.Summary().Hold
	if err == nil || held == nil {
		return
	}
	err = fmt.Errorf("replication is held (%s) until `icemirror release %s`: %w", held.Reason, replica.Argument(s.Table), err)
	if s.Open() {
		s.Fail(fmt.Errorf("the source is restored, but %w", err))
	} else {
		s.Warn("%v", err)
	}
}

// cutAfterRestore gives a group its next cut. Without one, a promotion would go back to the versions that were just replaced.
func (o Operator) cutAfterRestore(ctx context.Context, unit []*sourceRestore, selected replica.Selection) {
	group := unit[0].replica.Settings.Group
	if group == "" || !slices.ContainsFunc(unit, (*sourceRestore).Open) {
		return
	}
	if err := o.recordCut(ctx, group, selected.Members(group)); err != nil {
		replica.FailAll(unit, fmt.Errorf("the source is restored, but the group's cut is not recorded; run this again: %w", err))
	}
}
