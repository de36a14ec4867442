package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// AttackWindow is how close in time tables must trip to count as together.
const AttackWindow = time.Hour

// HoldCause says why a replica is held.
type HoldCause string

// The causes. Their spellings are promised to scripts.
const (
	// ByRecreation: the source's name now means another table.
	ByRecreation HoldCause = "re-created"
	// ByPause: an operator paused it.
	ByPause HoldCause = "paused"
	// ByRestore: an operator took it back to an earlier version.
	ByRestore HoldCause = "restored"
)

// Hold is what stops a replica from following its source until it is released.
type Hold struct {
	Cause  HoldCause `json:"cause"`
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

func holdOf(summary ledger.Summary) Hold {
	mark := summary.Hold
	if mark == nil {
		return Hold{}
	}
	hold := Hold{Cause: ByRestore, Reason: mark.Reason, Time: mark.Time}
	if mark.Subject != "" {
		hold.Cause = ByRecreation
	} else if replica.IsPaused(summary) {
		hold.Cause = ByPause
	}
	return hold
}

// GuardText says what one of the table's guard pins means.
func (t *Table) GuardText(pin Pin) string {
	if !pin.Until.IsZero() {
		return replica.NoticeText(pin.Reason, pin.Until, t.Name)
	}
	return fmt.Sprintf("%s; replication goes on, and the version before is pinned: `%s` lists it, and `%s --drop-pins` lets it go",
		pin.Reason, t.command("restore"), t.command("release"))
}

func (t *Table) guard(*Report) (text, next string) {
	guards := t.Guards()
	if len(guards) == 0 {
		return "", ""
	}
	// A rename must not hide a loss that came before it.
	worst := guards[len(guards)-1]
	for _, pin := range guards {
		if pin.Until.IsZero() {
			worst = pin
		}
	}
	return t.GuardText(worst), t.command("restore")
}

func (t *Table) held(r *Report) (text, next string) {
	switch {
	case t.State != Held || t.Hold.Cause == ByPause:
		return "", ""
	case t.Hold.Cause == ByRecreation:
		return replica.RecreatedText(t.Hold.Reason, t.replicaName()), t.replicaCommand("restore")
	}
	return inState(Held)(t, r)
}

func (t *Table) paused(*Report) (text, next string) {
	if t.State != Held || t.Hold.Cause != ByPause {
		return "", ""
	}
	next = t.replicaCommand("release")
	return fmt.Sprintf("replication is %s; to follow the source again, run `%s`", t.Hold.Reason, next), next
}

// Tripped is when a guard last fired for the table or its source was found re-created, if that alert still stands.
func (t *Table) Tripped() (last time.Time) {
	if t.State == Promoted {
		return last
	}
	if t.Hold.Cause == ByRecreation {
		last = t.Hold.Time
	}
	for _, pin := range t.Pins {
		if pin.Guard {
			last = replica.Latest(last, pin.Time)
		}
	}
	return last
}

// trippedTogether returns the names of the tables that tripped close in time to enough others.
func (r *Report) trippedTogether() map[string]bool {
	var tripped []*Table
	for i := range r.Tables {
		if t := &r.Tables[i]; !t.Tripped().IsZero() {
			tripped = append(tripped, t)
		}
	}
	slices.SortFunc(tripped, func(a, b *Table) int { return a.Tripped().Compare(b.Tripped()) })
	together := map[string]bool{}
	for i := 0; i+replica.ManyTripped <= len(tripped); i++ {
		if some := tripped[i : i+replica.ManyTripped]; some[replica.ManyTripped-1].Tripped().Sub(some[0].Tripped()) <= AttackWindow {
			for _, t := range some {
				together[t.Name] = true
			}
		}
	}
	return together
}

func (t *Table) possibleAttack(r *Report) (text, next string) {
	switch {
	case !r.together[t.Name]:
		return "", ""
	case t.State == Held:
		// There is nothing left to pause.
		return replica.AttackText(len(r.together)), t.replicaCommand("restore")
	}
	return replica.AttackText(len(r.together)), "icemirror pause"
}
