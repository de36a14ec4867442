package replication

import (
	"context"
	"fmt"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// A table that was dropped and created again is held. To follow it unasked
// would put an empty table in the place of the only copy of the old one.

// checkWritable refuses a replica that is promoted or held, and ends a hold whose cause is gone.
func (s *run) checkWritable(ctx context.Context, t *target) error {
	summary := t.Summary()
	if err := s.checkNotStopped(ctx, t, summary); err != nil || summary.Hold == nil {
		return err
	}
	return s.record(ctx, t, summary, state.Receipt{Kind: state.Release, Reason: "the cause is gone"})
}

// checkReplacement holds a replica whose name at the source now means another table, unless that has been accepted.
func (s *run) checkReplacement(ctx context.Context, t *target, version replica.Version) error {
	summary, uuid := t.Summary(), version.Identity()
	if err := s.checkNotStopped(ctx, t, summary); err != nil {
		return err
	}
	switch {
	case summary.Accepted == uuid && summary.Hold == nil:
		return nil
	case summary.Accepted == uuid || s.Settings.FollowReplacements:
		return s.record(ctx, t, summary, state.Receipt{Kind: state.Release, Subject: uuid, Reason: "the table that replaced it is followed"})
	}
	s.result.BehindSince = version.GapTo(nil).Since
	reason := fmt.Sprintf("the source is now another table (UUID %s, not %s), so the replica keeps the earlier one",
		uuid, summary.Origin.UUID)
	text := replica.RecreatedText(reason, s.name)
	if summary.Hold == nil || summary.Hold.Subject != uuid {
		if err := s.record(ctx, t, summary, state.Receipt{Kind: state.Hold, Subject: uuid, Reason: reason}); err != nil {
			return err
		}
		// It is not logged, because the refusal says the same.
		s.result.Alerts = append(s.result.Alerts, text)
	}
	return &replica.Refusal{State: replica.Held, Reason: text}
}

// checkNotStopped refuses what no pass may end: a promotion, and a hold that was not for a replacement.
func (s *run) checkNotStopped(ctx context.Context, t *target, summary ledger.Summary) error {
	if summary.Promoted != nil {
		return s.refusal(ctx, t.Folder(), s.Destination, replica.Promoted)
	}
	if summary.Hold != nil && summary.Hold.Subject == "" {
		return replica.Writable(summary)
	}
	return nil
}

func (s *run) record(ctx context.Context, t *target, seen ledger.Summary, receipt state.Receipt) error {
	if s.DryRun {
		return nil
	}
	return t.Append(ctx, receipt, replica.NoReceiptSince(seen))
}
