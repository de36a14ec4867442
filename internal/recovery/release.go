package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

const releaseReason = "released by an operator"

// Releaser ends holds and pins.
type Releaser struct {
	Destination replica.Destination
	// Guard pins end on a table that is not held. DropPins ends them along with a hold, and KeepPins never.
	DropPins, KeepPins bool
	// Pin, if set, is the one pin to end. The hold and all others stay.
	Pin string
	// Paused ends pauses, and nothing else.
	Paused bool
	// Retired, if set, is the id of the one retired replica to release. Others that have or had its name stay as they are.
	Retired string
}

// Release is what was done for one replica, under its name at the source. Its JSON is what the command prints.
type Release struct {
	replica.Outcome
	HoldEnded string `json:"hold_ended,omitempty"`
	// HoldKept is the hold that a pause covered, and that is in force again.
	HoldKept    string      `json:"hold_kept,omitempty"`
	PinsDropped []PinReport `json:"pins_dropped,omitempty"`
	PinsKept    []PinReport `json:"pins_kept,omitempty"`
	// Next says, a sentence each, what follows from the release.
	Next []string `json:"next,omitempty"`

	replica *replica.Replica
}

// PinReport is a pin as a release shows it.
type PinReport struct {
	Name             string    `json:"name"`
	MetadataLocation string    `json:"metadata_location"`
	Reason           string    `json:"reason"`
	Since            time.Time `json:"since"`
}

func reportOf(pin replica.Pin) PinReport {
	return PinReport{pin.Name(), pin.Metadata, pin.Reason, pin.Since}
}

// Release releases the selected replicas, former ones too, for their pins.
func (o Releaser) Release(ctx context.Context, selected replica.Selection, dryRun bool) ([]*Release, error) {
	replicas := o.choose(selected)
	if o.Retired != "" && len(replicas) == 0 {
		return nil, fmt.Errorf("no retired replica of that name has the id %s; `icemirror sync` names the one that holds a table up", o.Retired)
	}
	hasPin := func(r *replica.Replica) bool { return slices.ContainsFunc(replica.Pins(r.Summary()), o.names) }
	if o.Pin != "" && len(replicas) > 0 && !slices.ContainsFunc(replicas, hasPin) {
		return nil, fmt.Errorf("it has no pin %s; `icemirror restore %s` lists them beside their points",
			o.Pin, replica.Argument(replicas[0].Name.String()))
	}
	// To go on replicating is not to give up the old rows.
	held := slices.ContainsFunc(replicas, func(r *replica.Replica) bool { return r.Summary().Hold != nil })
	o.DropPins = o.DropPins || !held && !o.KeepPins && !o.Paused
	done := selected.Display.Count("releasing", len(replicas))
	return replica.Map(replicas, func(r *replica.Replica) *Release {
		defer done(1)
		result := &Release{replica: r}
		result.Table, result.Status = r.Source.String(), replica.Unchanged
		result.Fail(o.release(ctx, result, dryRun))
		return result
	}), nil
}

func (o Releaser) choose(selected replica.Selection) []*replica.Replica {
	replicas := slices.Concat(selected.Tables, selected.Former)
	if o.Retired != "" {
		return slices.DeleteFunc(append(replicas, selected.Retired...), func(r *replica.Replica) bool {
			summary := r.Summary()
			return !replica.IsRetired(summary) || replica.ShortID(summary.Origin.UUID) != o.Retired || !slices.ContainsFunc(selected.Args, r.IsCalled)
		})
	}
	return slices.DeleteFunc(replicas, func(r *replica.Replica) bool {
		if o.Paused {
			return !replica.IsPaused(r.Summary()) && r.State != replica.Unknown
		}
		// No pattern brings a retired replica back.
		return r.State == replica.Retired && !slices.ContainsFunc(selected.Args, r.IsCalled)
	})
}

func (o Releaser) names(pin replica.Pin) bool {
	return o.Pin != "" && (o.Pin == pin.Name() || o.Pin == pin.Called())
}

func (o Releaser) release(ctx context.Context, result *Release, dryRun bool) error {
	r := result.replica
	seen := r.Summary()
	refusal := r.Allows(replica.Release)
	if o.Pin != "" && (r.State == replica.Retiring || r.State == replica.Unreadable) {
		// The pin may be what keeps it from being retired.
		refusal = nil
	}
	if err := cmp.Or(refusal, replica.NotPromoted(seen)); err != nil {
		return err
	}
	record := func(receipt state.Receipt, check func(ledger.Summary) error) error {
		result.End(Released)
		if dryRun {
			return nil
		}
		err := r.Append(ctx, receipt, func(now ledger.Summary) error { return cmp.Or(replica.NotPromoted(now), check(now)) })
		if errors.Is(err, replica.ErrChanged) {
			return errors.New("the hold or the pins changed meanwhile; run release again to see how they stand")
		}
		return err
	}
	var hold *ledger.Mark
	if o.Pin == "" && seen.Hold != nil {
		hold = seen.Hold
		receipt := state.Receipt{Kind: state.Release, Subject: hold.Subject, Reason: releaseReason}
		// A restore's hold ends with the pause above it. That another table has taken the name needs a release of its own.
		if covered, found := replica.Covered(hold); found && (o.Paused || covered.Subject != "") {
			receipt, result.HoldKept = covered, covered.Reason
		}
		if err := record(receipt, sameHold(hold)); err != nil {
			return err
		}
		result.HoldEnded = hold.Reason
	}
	for _, pin := range replica.Pins(seen) {
		isGuard := pin.Kind == replica.GuardPin && o.Pin == ""
		switch {
		case o.names(pin) || isGuard && o.DropPins:
			if err := record(pin.Ending(releaseReason)); err != nil {
				return err
			}
			result.PinsDropped = append(result.PinsDropped, reportOf(pin))
			o.warnOfEnd(ctx, result, pin)
		case isGuard, pin.Kind == replica.LegalPin:
			result.PinsKept = append(result.PinsKept, reportOf(pin))
		}
	}
	result.explain(hold, seen)
	return nil
}

func sameHold(hold *ledger.Mark) func(ledger.Summary) error {
	return func(now ledger.Summary) error {
		if (now.Hold == nil) != (hold == nil) || hold != nil && now.Hold.Receipt != hold.Receipt {
			return replica.ErrChanged
		}
		return nil
	}
}

// warnOfEnd says what rests on a pin.
func (o Releaser) warnOfEnd(ctx context.Context, result *Release, pin replica.Pin) {
	if pin.Kind == replica.GroupPin {
		result.Warn("until the group %s has a new cut, a prune may leave it none to be promoted by", pin.Label)
	}
	if !pin.KeepsClone() {
		return
	}
	switch found, err := o.Destination.LocatePinned(ctx, result.replica, pin); {
	case err != nil:
		result.Warn("if the table %s still exists, under any name, the next prune may make it unreadable", pin.Reason)
	case found != nil:
		result.Warn("the table %s still rests on that pin, and the next prune may make it unreadable", found.Name)
	}
}

func (r *Release) explain(hold *ledger.Mark, seen ledger.Summary) {
	say := func(format string, args ...any) { r.Next = append(r.Next, fmt.Sprintf(format, args...)) }
	switch {
	case r.replica.State == replica.Diverged:
		say("Replication stays stopped: %v.", r.replica.Refusal())
	case r.HoldKept != "":
		say("The pause has ended, and the earlier hold stays until `icemirror release %s`: %s.",
			replica.Argument(r.replica.Name.String()), r.HoldKept)
	case hold != nil && replica.IsRetired(seen):
		say("The next sync copies the source's table afresh. Until then it counts as lost by the catalog.")
	case hold != nil && hold.Subject != "":
		say("The next sync gives the name to a replica of the new table (UUID %s). "+
			"The earlier replica's last version stays in %s until it is erased.",
			hold.Subject, r.replica.Summary().Origin.Folder)
	case hold != nil:
		say("The next sync makes the replica equal to the source again.")
	}
	if len(r.PinsDropped) > 0 || hold != nil && replica.IsPaused(seen) {
		say("A prune deletes each unpinned version once it has been superseded for %s, which may be at once.",
			config.FormatDuration(r.replica.Settings.Retain))
	}
	name, guarded := replica.Argument(r.replica.Name.String()), false
	for _, kept := range r.PinsKept {
		if pin := replica.PinNamed(kept.Name); pin.Kind == replica.LegalPin {
			say("The legal hold %s ends only by its date, or by `icemirror release %s --pin %s`.", pin.Label, name, replica.Argument(pin.Label))
		} else {
			guarded = true
		}
	}
	if guarded {
		say("The guard pins stay until `icemirror release %s --drop-pins`.", name)
	}
}

// State is how the replica stood.
func (r *Release) State() replica.State {
	if r.replica == nil {
		return replica.NoReplica
	}
	return r.replica.State
}

// Facts lists the hold and the pins.
func (r *Release) Facts() (facts []report.Fact) {
	if r.HoldEnded != "" {
		facts = append(facts, report.Fact{Label: "Hold ended", Value: r.HoldEnded})
	}
	for _, pin := range r.PinsDropped {
		facts = append(facts, report.Fact{Label: "Pin dropped", Value: pin.MetadataLocation + " (" + pin.Reason + ")"})
	}
	for _, pin := range r.PinsKept {
		facts = append(facts, report.Fact{Label: "Pin kept", Value: pin.MetadataLocation + " (" + pin.Reason + ")"})
	}
	return facts
}

// Entry is the release's part of a report.
func (r *Release) Entry() report.Table {
	entry := report.Table{Source: r.Table, Details: report.Details{Facts: r.Facts()}}
	if r.replica != nil {
		entry.Name, entry.Identity = r.replica.Name.String(), report.Identify(r.replica.Summary(), r.replica.Point)
	}
	for _, sentence := range r.Next {
		entry.Facts = append(entry.Facts, report.Fact{Label: "Next", Value: sentence})
	}
	return Entry(entry, r.Outcome, nil)
}
