package status

import (
	"errors"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// DroppedReason is the Reason of a table that is Dropped.
const DroppedReason = "the source no longer has this table, and its replica is kept; if that was an accident, " +
	"promote the replica, and if it was meant, leave the table out of tables"

// StateAfter is the state of a table whose pass ended with err.
func StateAfter(err error) State {
	if refusal, ok := errors.AsType[*replica.Refusal](err); ok {
		return StateOf(refusal.State)
	}
	if _, ok := errors.AsType[*replica.UnsupportedError](err); ok {
		return Unsupported
	}
	if err != nil {
		return Failed
	}
	return InSync
}

// StateOf is what replication is doing for a replica in a state of its lifecycle.
func StateOf(lifecycle replica.State) State {
	if lifecycle.IsPromoted() {
		return Promoted
	}
	switch lifecycle {
	case replica.Following:
		return InSync
	case replica.NoReplica, replica.Seeding:
		return Seeding
	case replica.Held, replica.Retiring, replica.Retired:
		return Held
	case replica.Diverged, replica.NameTaken, replica.Replaced:
		return Diverged
	default:
		return Failed
	}
}

// LifecycleAfter is what a pass shows of a replica's lifecycle.
func LifecycleAfter(err error, published *state.Point) replica.State {
	switch refusal, refused := errors.AsType[*replica.Refusal](err); {
	case refused:
		return refusal.State
	case published == nil:
		return replica.Unknown
	}
	return replica.Following
}

// ShowGap fills in what the replica lacks. In a group that counts from the last complete cut, which is what a promotion gets.
func (t *Table) ShowGap(gap replica.Gap, aheadOfCut time.Time) {
	t.BehindSince, t.Pending.Commits = replica.Earliest(gap.Since, aheadOfCut), gap.Commits
	if gap.Clock != "" {
		t.Warnings = append(t.Warnings, gap.Clock)
	}
	if !aheadOfCut.IsZero() && t.State == InSync {
		t.Warnings = append(t.Warnings, "its lag counts from its group's last complete cut; "+
			"`icemirror sync` shows which member holds up the next")
	}
}

// Working is the state of a table that has work pending, given its published version.
func Working(published *state.Point) State {
	if published == nil || published.History.Filling {
		return Seeding
	}
	return Behind
}

// ShowPoint fills in what the replica's published version tells. It may be nil.
func (t *Table) ShowPoint(published *state.Point) {
	if published == nil {
		published = &state.Point{}
	}
	t.LastPublish, t.MetadataLocation, t.SnapshotsOmitted = published.Published, published.Pointer, published.History.Omitted
}

// ShowReceipts fills in what the replica's receipts tell, if they have been read.
func (t *Table) ShowReceipts(summary ledger.Summary) {
	if summary.Origin == nil {
		return
	}
	t.UUID, t.Folder, t.Pins = summary.Origin.UUID, summary.Origin.Folder, nil
	t.Hold = holdOf(summary)
	for _, pin := range replica.Pins(summary) {
		t.Pins = append(t.Pins, Pin{
			Name: pin.Name(), Reason: pin.Reason, Time: pin.Since, Until: pin.Until, Guard: pin.Kind == replica.GuardPin,
		})
	}
}
