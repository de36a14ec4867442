package status

import (
	"cmp"
	"slices"

	"github.com/icemirror/icemirror/internal/replica"
)

// Protection is the answer to "is this table protected?".
type Protection string

// The answers. Their spellings are promised to scripts.
const (
	// Protected: it has a replica within its rpo, and nothing is known to be wrong.
	Protected Protection = "protected"
	// AtRisk: it has a replica, and a problem that is not critical.
	AtRisk Protection = "at-risk"
	// Unprotected: it has a critical problem, or no replica.
	Unprotected Protection = "unprotected"
	// Primary: its replica was promoted, so it has none.
	Primary Protection = "promoted"
)

// Kind is a kind of problem.
type Kind string

// The kinds. Their spellings are promised to scripts and alert rules.
const (
	PossibleAttack Kind = "possible-attack"
	BothWritten    Kind = "both-written"
	Damaged        Kind = "damaged"
	NoPrimary      Kind = "no-primary"
	ReplicaLost    Kind = "replica-lost"
	StaleCatalog   Kind = "stale-catalog"
	IsDiverged     Kind = "diverged"
	IsHeld         Kind = "held"
	IsPaused       Kind = "paused"
	SourceDown     Kind = "source-down"
	IsUnsupported  Kind = "unsupported"
	Failing        Kind = "failing"
	NoReplica      Kind = "no-replica"
	Breach         Kind = "breach"
	DrillFailed    Kind = "drill-failed"
	Unlocked       Kind = "unlocked"
	IsDropped      Kind = "dropped"
	Guard          Kind = "guard"
	PointDamaged   Kind = "point-damaged"
	Unchecked      Kind = "unchecked"
	DrillOverdue   Kind = "drill-overdue"
	LockOverdue    Kind = "lock-overdue"
	LockUnknown    Kind = "lock-unknown"
	LagUnknown     Kind = "lag-unknown"
	IsPromoted     Kind = "promoted"
)

// Problem is something that keeps a table from being protected.
type Problem struct {
	Kind Kind `json:"kind"`
	// Critical problems fail `status --check`.
	Critical bool   `json:"critical,omitempty"`
	Text     string `json:"text"`
	// Next is the command to run, ready for a shell.
	Next string `json:"next,omitempty"`
}

// rule finds one kind of problem. Find returns no text if the table does not have it.
type rule struct {
	kind     Kind
	critical bool
	title    string
	find     func(*Table, *Report) (text, next string)
}

// rules are in the order in which to deal with problems, so a cause comes before the breach that follows from it.
var rules = []rule{
	{PossibleAttack, true, "Many tables tripped together", (*Table).possibleAttack},
	{BothWritten, true, "Both sides take writes", (*Table).bothWritten},
	{Damaged, true, "Damaged", (*Table).damaged},
	{NoPrimary, true, "No primary", inLifecycle(replica.Promoting, replica.PromotedLost, replica.Finishing)},
	{ReplicaLost, true, "The replica cannot be queried", inLifecycle(replica.Unregistered, replica.Unreadable)},
	{StaleCatalog, false, "The catalog has gone back", (*Table).staleCatalog},
	{IsDiverged, true, "Changed by someone else", inState(Diverged)},
	{IsHeld, true, "Held", (*Table).held},
	{IsPaused, false, "Paused", (*Table).paused},
	{SourceDown, false, "The source is down", (*Table).sourceDown},
	{IsUnsupported, false, "Cannot be replicated", (*Table).unsupported},
	{Failing, false, "Replication fails", (*Table).failing},
	{NoReplica, false, "No replica yet", (*Table).noReplica},
	{Breach, true, "In breach of the rpo", (*Table).breach},
	{DrillFailed, true, "The last drill failed", (*Table).drillFailed},
	{Unlocked, true, "Not locked, or not for long", (*Table).unlocked},
	{IsDropped, false, "Dropped at the source", (*Table).dropped},
	{Guard, false, "A guard has fired", (*Table).guard},
	{PointDamaged, false, "An earlier recovery point is damaged", (*Table).pointDamaged},
	{Unchecked, false, "Could not be verified", (*Table).unchecked},
	{DrillOverdue, false, "A drill is overdue", (*Table).drillOverdue},
	{LockOverdue, false, "Locks are overdue", (*Table).lockOverdue},
	{LockUnknown, false, "Its locks are unknown", (*Table).lockUnknown},
	{LagUnknown, false, "The lag is unknown", (*Table).lagUnknown},
	{IsPromoted, false, "Promoted", (*Table).promoted},
}

func (k Kind) rank() int { return slices.IndexFunc(rules, func(r rule) bool { return r.kind == k }) }

// Title names the kind for a person.
func (k Kind) Title() string {
	if i := k.rank(); i >= 0 {
		return rules[i].title
	}
	return string(k)
}

// assess goes by what the JSON holds, so that it can be done again on a replicator's report.
func (t *Table) assess(r *Report) {
	t.Problems, t.Next = nil, ""
	for _, rule := range rules {
		if text, next := rule.find(t, r); text != "" {
			t.Problems = append(t.Problems, Problem{Kind: rule.kind, Critical: rule.critical, Text: text, Next: next})
			t.Next = cmp.Or(t.Next, next)
		}
	}
	switch {
	case t.Alarming():
		t.Protection = Unprotected
	case t.State == Promoted:
		t.Protection = Primary
	case t.lacksReplica():
		t.Protection = Unprotected
	case len(t.Problems) > 0:
		t.Protection = AtRisk
	default:
		t.Protection = Protected
	}
}

// Alarming reports whether the table has a critical problem.
func (t *Table) Alarming() bool {
	return slices.ContainsFunc(t.Problems, func(p Problem) bool { return p.Critical })
}

// Problem returns the table's problem of a kind, if it has one.
func (t *Table) Problem(kind Kind) (Problem, bool) {
	if i := slices.IndexFunc(t.Problems, func(p Problem) bool { return p.Kind == kind }); i >= 0 {
		return t.Problems[i], true
	}
	return Problem{}, false
}

func (t *Table) has(kind Kind) bool {
	_, found := t.Problem(kind)
	return found
}

func (t *Table) lacksReplica() bool {
	return t.MetadataLocation == "" && t.State != Starting && t.State != Promoted
}
