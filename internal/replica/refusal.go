package replica

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// exception takes the place of a state's words where its usual way on would lead astray.
type exception struct {
	stage
	states  []State
	applies func(*Replica) bool
}

var exceptions = []exception{
	{
		states: []State{Diverged, Unreadable}, applies: (*Replica).hasNoPoints,
		stage: stage{
			is: "the catalog has a version that was erased or given up, as after it is put back from a backup, " +
				"and no recovery point is left",
			wayOn: "copy out what you need of it, drop the replica from its catalog without purging, and run `icemirror sync SOURCE`",
		},
	},
	{
		states: []State{Unreadable}, applies: (*Replica).isAtNoPoint,
		stage: stage{
			is: "the catalog points at a metadata file that is gone, and is no recovery point, " +
				"as after it is put back from a backup that is older than the last prune",
			wayOn: "bring the last version back with `icemirror restore TABLE --at 0s`, and then run `icemirror release TABLE`",
		},
	},
	{
		states: []State{Unregistered}, applies: (*Replica).hasNoPoints,
		stage: stage{
			is:    "nothing is left of its replica",
			wayOn: "copy it afresh with `icemirror sync SOURCE`",
		},
	},
	{
		states: []State{PromotedByHand}, applies: (*Replica).IsOutdatedPrimary,
		stage: stage{
			is: "the table says that it is a primary, and later versions have been replicated, " +
				"as after the catalog is put back from a backup that was made during a promotion",
			wayOn: "follow the source again with `icemirror promote TABLE --undo`; " +
				"if the source is gone, `icemirror promote TABLE --allow-damage` keeps this version a primary, " +
				"and `icemirror restore TABLE` lists the later ones",
		},
	},
}

// isAtNoPoint reports whether the catalog's metadata file is none that a repair could make again.
func (r *Replica) isAtNoPoint() bool {
	points, err := r.Points()
	return err == nil && !slices.ContainsFunc(points, func(point state.Point) bool {
		return r.Pointer.At(point.Metadata) || r.Pointer.At(point.Pointer)
	})
}

// IsOutdatedPrimary reports whether a table that no receipt calls promoted is a primary, and was made from an earlier version than the last.
func (r *Replica) IsOutdatedPrimary() bool {
	last := r.Summary().Published
	if r.State != PromotedByHand || last == nil {
		return false
	}
	point := r.known().Properties[metadata.Point]
	return point != "" && fileNumber(point) < last.Version
}

// Refusal is a state that does not allow what was asked. Its text ends with the way on.
type Refusal struct {
	State  State
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Refuse words a state for the replica with these names. Detail may be empty.
func Refuse(state State, source, table, detail string) *Refusal {
	row := lifecycle[state]
	is := strings.ReplaceAll(row.is, "TABLE", table)
	if detail != "" {
		is += ": " + detail
	}
	return &Refusal{State: state, Reason: is + "; " + withNames(row.wayOn, source, table)}
}

func withNames(commands, source, table string) string {
	return strings.NewReplacer("SOURCE", Argument(source), "TABLE", Argument(table)).Replace(commands)
}

// Next is the first command that the state's way on names. Reason is what was said of the replica, and may be empty.
func (s State) Next(reason, source, table string) string {
	wayOn := lifecycle[s].wayOn
	for _, e := range exceptions {
		if slices.Contains(e.states, s) && strings.Contains(reason, e.is) {
			wayOn = e.wayOn
		}
	}
	for i, text := range strings.Split(wayOn, "`") {
		// A way on may quote a config key too.
		if quoted := i%2 == 1; quoted && strings.HasPrefix(text, "icemirror ") {
			return withNames(text, source, table)
		}
	}
	return ""
}

// Allows returns nil if the replica's state allows the action, and otherwise its Refusal.
func (r *Replica) Allows(action Action) error {
	row := lifecycle[r.State]
	if _, moves := row.moves[action]; moves || slices.Contains(row.stays, action) {
		return nil
	}
	return r.Refusal()
}

// Refusal says how the replica stands, and what leads on from there.
func (r *Replica) Refusal() error {
	if r.State == Retiring || r.State == Retired {
		return r.Err
	}
	if r.State == Replaced && IsDropped(r.Summary()) && r.Pointer == nil {
		return &Refusal{State: Replaced, Reason: fmt.Sprintf("%s; `icemirror restore %s --at TIME --as NAME` brings back what was replicated of it",
			droppedReason, Argument(r.Name.String()))}
	}
	if errors.Is(r.Err, ErrReceiptsGone) {
		// It names its own way on.
		return fmt.Errorf("%w%.0w", &Refusal{State: r.State, Reason: r.Err.Error()}, r.Err)
	}
	if r.State == Diverged && r.known().IsAheadOf(r.Ledger) {
		return refuseAhead(r.Name)
	}
	for _, e := range exceptions {
		if slices.Contains(e.states, r.State) && e.applies(r) {
			return &Refusal{State: r.State, Reason: e.is + "; " + withNames(e.wayOn, r.Source.String(), r.Name.String())}
		}
	}
	if r.Err != nil {
		row := Refuse(r.State, r.Source.String(), r.Name.String(), r.Err.Error())
		return fmt.Errorf("%w%.0w", row, r.Err)
	}
	var detail string
	switch current := r.currentSnapshot(); {
	case r.State == Held:
		detail = r.Summary().Hold.Reason
	case r.State == Diverged && current != nil && (r.Point == nil || r.Point.SnapshotID == nil || *r.Point.SnapshotID != *current):
		detail = fmt.Sprintf("snapshot %d", *current)
	}
	return Refuse(r.State, r.Source.String(), r.Name.String(), detail)
}

// NotPromoted refuses a replica whose receipts record a promotion. As the check of an Append, it orders the two.
func NotPromoted(summary ledger.Summary) error {
	if summary.Promoted == nil {
		return nil
	}
	source, table := namesIn(summary)
	return Refuse(Promoted, source, table, "")
}

// Writable is NotPromoted, and refuses a held replica too.
func Writable(summary ledger.Summary) error {
	if summary.Hold == nil || summary.Promoted != nil {
		return NotPromoted(summary)
	}
	source, table := namesIn(summary)
	if IsRetired(summary) {
		// To a pass it is one more hold.
		refusal := &Refusal{State: Held, Reason: Refuse(Retired, source, table, retiredOn(summary)).Reason}
		return fmt.Errorf("%w%.0w", refusal, ErrRetired)
	}
	return Refuse(Held, source, table, summary.Hold.Reason)
}

func namesIn(summary ledger.Summary) (source, table string) {
	if summary.Published == nil {
		return summary.Origin.Source, summary.Origin.Source
	}
	return summary.Published.Source.Table, summary.Published.Table
}

// Argument quotes a name so that a command which holds it can be pasted into a shell.
func Argument(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/=@"
	if strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
