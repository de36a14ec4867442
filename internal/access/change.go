package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/store"
)

// settleTimeout is for writing down what an interrupted run did.
const settleTimeout = 30 * time.Second

var errChanged = errors.New("nothing was granted or revoked, because the table or its grants changed meanwhile; " +
	"run `icemirror access apply` again")

// change makes those of the plan's changes that the granter's Reach allows.
func (t *table) change(ctx context.Context) error {
	if t.Reach == CompareOnly || t.Service == nil {
		return nil
	}
	plan := t.plan()
	grant, revoke := plan.changes()
	if t.Reach == RevokeOnly {
		grant = nil
	}
	// Forget a recorded grant that is neither there nor about to be made, or the same grant by someone else would pass for ours.
	gone := without(plan.made, union(plan.ours(), grant))
	if t.DryRun {
		t.noteChanges(grant, revoke)
		return nil
	}
	if len(grant)+len(revoke)+len(gone)+len(t.formers) == 0 {
		return nil
	}
	if err := t.announce(ctx, grant, gone); err != nil {
		return err
	}
	refused, err := t.carryOut(ctx, grant, revoke)
	detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	return errors.Join(err, t.files.changeMade(detached, func(latest *record) {
		// A grant whose reply was lost may have been made, and so counts as ours.
		latest.Made = union(without(latest.Made, union(t.Revoked, refused)), without(grant, refused))
		latest.Refused = union(refused)
	}))
}

// announce checks that the replica has not changed, and records the grants before they are made,
// so that a crash leaves none that is not known as ours.
func (t *table) announce(ctx context.Context, grant, gone []Grant) error {
	state, name := t.replica.State, t.replica.Name.String()
	t.Destination.Inspect(ctx, t.replica)
	if t.replica.Err != nil {
		return t.replica.Refusal()
	}
	if t.replica.State != state || t.replica.Name.String() != name || !t.agreedTo(grant) {
		return errChanged
	}
	next := t.record
	// A grant that was refused before is most likely refused again, and recording it would cost two files in every round.
	next.Made = without(union(next.Made, t.inherited, without(grant, next.Refused)), gone)
	if !slices.EqualFunc(next.Made, t.record.Made, Grant.equal) {
		stored, err := t.files.append(ctx, next)
		if errors.Is(err, store.ErrExists) {
			return errChanged
		} else if err != nil {
			return fmt.Errorf("nothing was granted or revoked, because it could not be written down first: %w", err)
		}
		t.record = stored
	}
	for _, former := range t.formers {
		if err := former.changeMade(ctx, func(latest *record) { latest.Made = nil }); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) agreedTo(grants []Grant) bool {
	if t.Agreed == nil || len(grants) == 0 {
		return true
	}
	i := slices.IndexFunc(t.Agreed, func(planned *Result) bool { return planned.Table == t.Table })
	return i >= 0 && len(without(grants, t.Agreed[i].Granted)) == 0
}

// carryOut revokes first, so that nobody has both an old grant and its narrower successor.
// It returns the grants that are known not to have been made.
func (t *table) carryOut(ctx context.Context, grants, revocations []Grant) (refused []Grant, err error) {
	var granted, revoked, failed []Grant
	for _, grant := range revocations {
		if cause := t.Service.Revoke(ctx, t.replica.Name, grant); cause != nil {
			failed = append(failed, grant)
			err = errors.Join(err, fmt.Errorf("revoke %s from %s: %w", grant, grant.Principal, cause))
			continue
		}
		revoked = append(revoked, grant)
	}
	for _, grant := range grants {
		// The service would merge this grant with one whose change just failed, or grant that one with it.
		if slices.ContainsFunc(failed, func(other Grant) bool { return sameTarget(grant, other) }) {
			refused = append(refused, grant)
			continue
		}
		cause := t.Service.Grant(ctx, t.replica.Name, grant)
		if cause == nil {
			granted = append(granted, grant)
			continue
		}
		failed = append(failed, grant)
		err = errors.Join(err, fmt.Errorf("grant %s to %s: %w", grant, grant.Principal, cause))
		if errors.Is(cause, ErrRefused) {
			refused = append(refused, grant)
		}
	}
	t.noteChanges(granted, revoked)
	return refused, err
}

// noteChanges updates the result and the rights with changes that were made, or in a dry run would be.
func (t *table) noteChanges(granted, revoked []Grant) {
	t.Granted, t.Revoked = granted, revoked
	t.Changes = len(granted)+len(revoked) > 0
	t.rights.Table = union(without(t.rights.Table, revoked), granted)
	t.record.Made = union(t.record.Made, granted)
}
