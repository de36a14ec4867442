package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
)

func (t *Table) command(words string) string {
	return "icemirror " + words + " " + replica.Argument(t.Name)
}

// replicaCommand is command with the name at the destination.
func (t *Table) replicaCommand(words string) string {
	return "icemirror " + words + " " + replica.Argument(t.replicaName())
}

func (t *Table) replicaName() string { return cmp.Or(t.Replica, t.Name) }

func (t *Table) wayOn() string {
	if t.Lifecycle == "" {
		return ""
	}
	return t.Lifecycle.Next(t.Reason, t.Name, t.replicaName())
}

func inLifecycle(states ...replica.State) func(*Table, *Report) (string, string) {
	return func(t *Table, _ *Report) (text, next string) {
		if !slices.Contains(states, t.Lifecycle) {
			return "", ""
		}
		return cmp.Or(t.Reason, string(t.Lifecycle)), t.wayOn()
	}
}

func inState(state State) func(*Table, *Report) (string, string) {
	return func(t *Table, _ *Report) (text, next string) {
		if t.State != state {
			return "", ""
		}
		return cmp.Or(t.Reason, string(state)), t.wayOn()
	}
}

func (t *Table) bothWritten(*Report) (text, next string) {
	if t.State != Promoted || t.SourceWritten.IsZero() {
		return "", ""
	}
	if t.Lifecycle == replica.PromotedByHand {
		return "the source is a primary too, and took a commit at " + replica.Stamp(t.SourceWritten) + " that this table lacks; " + t.Reason, t.wayOn()
	}
	return "the source took a commit at " + replica.Stamp(t.SourceWritten) + ", after the replica was promoted; " +
		"stop one side's writers. A failback sets the source's new commits aside in a table of their own, " +
		"and `promote --undo` does so with the destination's", t.command("failback") + " --dry-run"
}

func (t *Table) damaged(*Report) (text, next string) {
	if damage := t.Damage; damage.Count > 0 {
		first := damage.Findings[0]
		what := first.Code + ": " + strings.TrimPrefix(first.Path, t.Folder+"/")
		if damage.Count > 1 {
			what += ", and " + Count(damage.Count-1, "more finding")
		}
		text = fmt.Sprintf("report %d found damage (%s), and no check since has found it gone", damage.Report, what)
		if t.Lifecycle == replica.Unreadable {
			// A repair cannot make a file that no receipt knows.
			return text, t.wayOn()
		}
		return text, damage.Remedy
	}
	// A verification also fails a replica that is diverged or has lost its name, which is a problem of its own while it lasts.
	stopped := t.State == Diverged || t.StaleCatalog != "" ||
		slices.Contains([]replica.State{replica.Unregistered, replica.PromotedLost}, t.Lifecycle)
	if last := t.Verification; last.Verdict == report.Fail && !stopped {
		return fmt.Sprintf("the last verification (%s) failed, and none has passed since: %s", last.Level, last.Why), t.command("verify")
	}
	return "", ""
}

func (t *Table) staleCatalog(*Report) (text, next string) {
	if t.StaleCatalog == "" || t.State != Behind {
		return t.StaleCatalog, ""
	}
	return t.StaleCatalog, t.command("sync")
}

func (t *Table) sourceDown(*Report) (text, next string) {
	if !t.SourceDown {
		return "", ""
	}
	return strings.TrimPrefix(t.Reason, replica.ErrSourceDown.Error()+": ") +
		"; replicas keep their last version, and if the source is lost, `icemirror promote --dry-run` shows " +
		"what a failover would lack", "icemirror doctor"
}

func (t *Table) unsupported(*Report) (text, next string) {
	switch {
	case t.State != Unsupported:
		return "", ""
	case t.Lifecycle == "":
		// The row is that of something other than Iceberg, and says how to leave it out.
		return t.Reason, ""
	}
	return t.Reason + "; change that at the source, or protect the table in another way and leave it out of tables", "icemirror doctor"
}

func (t *Table) failing(*Report) (text, next string) {
	if t.State != Failed || t.SourceDown || t.has(ReplicaLost) {
		return "", ""
	}
	if t.Lifecycle == "" {
		// The row is that of a pattern, or of a name that selects nothing.
		return cmp.Or(t.Reason, "it failed"), "icemirror doctor"
	}
	return cmp.Or(t.Reason, "the last sync failed"), t.command("sync")
}

func (t *Table) noReplica(r *Report) (text, next string) {
	switch {
	case !t.lacksReplica() || t.Lifecycle == "" && t.State != Seeding:
		return "", ""
	case slices.ContainsFunc([]Kind{IsUnsupported, IsDiverged, IsHeld, ReplicaLost, Failing}, t.has):
		return "", ""
	case t.SourceDown:
		return "it has no replica, so it is lost if the source is", ""
	case r.Live:
		return "its first copy is under way", ""
	}
	return "its first copy has not been published", t.command("sync")
}

func (t *Table) breach(r *Report) (text, next string) {
	if !t.Breach {
		return "", ""
	}
	words := t.Words(r.Time)
	text = fmt.Sprintf("the rpo of %s is breached: the lag is %s", words.RPO, words.Lag)
	if len(t.Problems) > 0 {
		return text, ""
	}
	return text, t.command("sync")
}

func (t *Table) drillFailed(*Report) (text, next string) {
	if last := t.Drill; t.State != Promoted && (last.Verdict == report.Fail || last.Verdict == report.Error) {
		return fmt.Sprintf("the drill of report %d did not pass: %s", last.Report, last.Why), t.command("drill")
	}
	return "", ""
}

func (t *Table) dropped(*Report) (text, next string) {
	if t.State != Dropped {
		return "", ""
	}
	if strings.HasPrefix(t.Reason, renamedTo) {
		return t.Reason, "icemirror sync"
	}
	return cmp.Or(t.Reason, DroppedReason), t.command("promote") + " --dry-run"
}

func (t *Table) pointDamaged(*Report) (text, next string) {
	if t.EarlierDamage == 0 {
		return "", ""
	}
	return "the current version is sound, but earlier recovery points have " + Count(t.EarlierDamage, "damaged file") +
		"; what the source can no longer give goes when they are pruned", t.command("verify") + " --repair"
}

func (t *Table) unchecked(r *Report) (text, next string) {
	switch last := t.Verification; {
	case t.lacksReplica() || t.State == Starting:
	case r.ReportsError != "":
		return "what verifications and drills have found is unknown: " + r.ReportsError, "icemirror doctor"
	case last.Verdict == report.Error && !t.SourceDown:
		return "the last verification could not finish: " + last.Why, t.command("verify")
	}
	return "", ""
}

func (t *Table) drillOverdue(r *Report) (text, next string) {
	if t.DrillDeadline.IsZero() || !r.Time.After(t.DrillDeadline) || t.State == Promoted || t.lacksReplica() {
		return "", ""
	}
	if t.Drill.Time.IsZero() {
		return "it has never been drilled, though drill.every asks for that", t.command("drill")
	}
	return "the last drill was " + Ago(t.Drill.Time, r.Time) + ", which is longer than drill.every allows", t.command("drill")
}

func (t *Table) lagUnknown(*Report) (text, next string) {
	switch {
	case t.State == Starting:
		return "it has not been polled yet", ""
	case t.LagSeconds != nil || t.Breach || t.State != InSync && t.State != Behind:
		return "", ""
	}
	return "a poll has had no answer from the source or the destination", "icemirror doctor"
}

func (t *Table) promoted(*Report) (text, next string) {
	if t.State != Promoted || t.has(NoPrimary) {
		return "", ""
	}
	return cmp.Or(t.Reason, "the replica is a primary now"), t.wayOn()
}
