package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// Paused is the status of a table that a pause has stopped.
const Paused replica.Status = "paused"

// Pause is what was done for one replica, under its name at the source. Its JSON is what the command prints.
type Pause struct {
	replica.Outcome
	// Hold is the reason that the receipts give, and Point the id of the last version that was published.
	Hold  string `json:"hold,omitempty"`
	Point string `json:"point,omitempty"`

	replica *replica.Replica
}

// PauseAll stops passes and prunes for the selected tables. It waits for nothing, and needs only their receipts.
func PauseAll(ctx context.Context, selected replica.Selection, reason string, dryRun bool) []*Pause {
	done := selected.Display.Count("pausing", len(selected.Tables))
	return replica.Map(selected.Tables, func(r *replica.Replica) *Pause {
		defer done(1)
		result := &Pause{replica: r}
		result.Table, result.Status = r.Source.String(), replica.Unchanged
		if err := result.pause(ctx, reason, dryRun); err != nil {
			result.Fail(fmt.Errorf("it is not paused: %w", err))
		}
		if group := r.Settings.Group; result.Hold != "" && slices.ContainsFunc(selected.OtherMembers, func(member *replica.Replica) bool {
			return member.Settings.Group == group && member.Summary().Hold == nil
		}) {
			result.Warn("the other members of the group %s go on, and the group gets no new cut", group)
		}
		return result
	})
}

func (p *Pause) pause(ctx context.Context, reason string, dryRun bool) error {
	r := p.replica
	if r.State.IsPromoted() || r.State == replica.Replaced || replica.IsRetired(r.Summary()) {
		p.Warn("it follows no source, so there is nothing to pause: %v", r.Refusal())
		return nil
	}
	if r.Summary().Origin == nil {
		return cmp.Or(r.Err, errors.New("it has no replica to hold, and the next sync will copy it; to prevent that, leave it out of tables"))
	}
	if err := r.Allows(replica.Pause); err != nil {
		return err
	}
	// A pass may set or end a hold at the same moment.
	if err := retryIfChanged(func() error { return p.hold(ctx, reason, dryRun) }); err != nil {
		return err
	}
	summary := r.Summary()
	if summary.Published != nil {
		p.Point = replica.PointID(*summary.Published)
	}
	for _, until := range summary.Publishing {
		if time.Now().Before(until) {
			p.Warn("a sync had already copied one more version, and may publish it until %s; the versions before it stay", replica.Stamp(until))
		}
	}
	return nil
}

func (p *Pause) hold(ctx context.Context, reason string, dryRun bool) error {
	seen := p.replica.Summary()
	if replica.IsPaused(seen) || replica.IsRetired(seen) {
		p.Hold = seen.Hold.Reason
		return nil
	}
	receipt := replica.Pausing(seen.Hold, reason)
	if !dryRun {
		err := p.replica.Append(ctx, receipt, func(now ledger.Summary) error { return cmp.Or(replica.NotPromoted(now), sameHold(seen.Hold)(now)) })
		if err != nil {
			return err
		}
	}
	p.Hold = receipt.Reason
	p.End(Paused)
	return nil
}

// Entry is the pause's part of a report.
func (p *Pause) Entry() report.Table {
	return entryOf(p.replica, p.Outcome, report.Fact{Label: "Hold", Value: p.Hold}, report.Fact{Label: "Recovery point", Value: p.Point})
}

// entryOf leaves out the facts that are empty. The replica is nil for an argument that found none.
func entryOf(r *replica.Replica, outcome replica.Outcome, facts ...report.Fact) report.Table {
	entry := report.Table{Source: outcome.Table}
	if r != nil {
		entry.Name, entry.Identity = r.Name.String(), report.Identify(r.Summary(), r.Point)
	}
	facts = append([]report.Fact{{Label: "Outcome", Value: string(outcome.Status)}}, facts...)
	entry.Facts = slices.DeleteFunc(facts, func(fact report.Fact) bool { return fact.Value == "" })
	return Entry(entry, outcome, nil)
}
