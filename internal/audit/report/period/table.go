package period

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/evidence"
	"github.com/icemirror/icemirror/state"
)

// The codes of the findings that the summary counts, or that set the exit code.
const (
	breach         = "rpo-breach"
	unprotected    = "unprotected"
	notSeeded      = "not-seeded"
	standingDamage = "standing-damage"
	damaged        = "damaged-evidence"
	longGap        = "gap"
)

// account is one table's part of the report in the making.
type account struct {
	*report.Table
	*replay
	// hold is the one in force, if any.
	hold        *evidence.Event
	lastPublish time.Time
}

// fillTable fills in a table from its history. Superseded says that another table has taken its name.
func fillTable(table *report.Table, period report.Span, superseded bool, events iter.Seq2[evidence.Event, error], reports record) {
	slices.SortStableFunc(reports.sightings, func(a, b sighting) int { return a.at.Compare(b.at) })
	slices.SortStableFunc(reports.absences, func(a, b report.Span) int { return a.From.Compare(b.From) })
	a := account{Table: table, replay: &replay{
		timeline:  newTimeline(period, reports.targets),
		sightings: reports.sightings,
		absences:  reports.absences,
		caughtUp:  reports.caughtUp,
		phase:     notBegun,
	}}
	a.judgeReports(reports)
	for event, err := range events {
		if err != nil {
			a.unreadable(err)
			return
		}
		a.note(event)
		a.event(event)
		if event.Kind == state.Publish && !event.Time.Before(period.To) {
			superseded = false
			break
		}
	}
	if a.hold != nil && a.hold.Time.Before(period.From) {
		a.list(*a.hold, "held since before the period")
	}
	if superseded {
		a.enter(replaced, a.lastPublish)
	}
	h := a.finish()
	h.Verifications, h.Drills = reports.verifications, reports.drills
	h.Events = append(h.Events, reports.events...)
	slices.SortStableFunc(h.Events, func(a, b report.Event) int { return a.Time.Compare(b.Time) })
	table.History = h
	a.judge(h)
}

func (a *account) unreadable(err error) {
	if errors.Is(err, state.ErrDamaged) {
		a.find(report.Problem, damaged, "%v", err)
	} else {
		a.Error = err.Error()
	}
}

func (a *account) find(severity report.Severity, code, message string, args ...any) {
	a.Findings = append(a.Findings, report.Finding{Severity: severity, Code: code, Message: fmt.Sprintf(message, args...)})
}

// note lists the events that an auditor would ask about.
func (a *account) note(e evidence.Event) {
	var what string
	switch e.Kind {
	case evidence.Lost:
		a.find(report.Notice, "lost-receipts",
			"Receipts %d to %d are gone and were never archived, so nothing is known of their time.", e.Receipt, e.Through)
	case state.Publish:
		a.lastPublish = e.Time
	case state.Hold:
		a.hold, what = &e, "held"
		if retires(e) {
			a.hold, what = nil, "removed for good"
		}
	case state.Release:
		if a.hold != nil && a.hold.Time.Before(a.From) && !e.Time.Before(a.From) {
			a.list(*a.hold, "held since before the period")
		}
		a.hold, what = nil, "hold released"
	case state.Promote:
		what = "promoted to primary"
	case state.Demote:
		what = "made a replica again"
	case state.Pin:
		what = describePin(e)
	case state.Unpin:
		if pin := replica.PinNamed(e.Subject); pin.Kind == replica.LegalPin {
			what = "legal hold " + pin.Label + " ended"
		}
	case state.Repair:
		what = english.Plural(e.Files, "file", "") + " repaired"
	case state.Prune:
		if e.Subject != "" {
			what = english.Plural(e.Files, "file", "") + " erased"
		}
	}
	if what != "" && within(a.Span, e.Time) {
		a.list(e, what)
	}
}

// describePin is empty for drills, which have their own reports, and for a group, which pins every cut.
func describePin(e evidence.Event) string {
	switch pin := replica.PinNamed(e.Subject); {
	case pin.Kind == replica.LegalPin && e.Until.IsZero():
		return fmt.Sprintf("version %d put under the legal hold %s", e.Version, pin.Label)
	case pin.Kind == replica.LegalPin:
		return fmt.Sprintf("version %d put under the legal hold %s until %s", e.Version, pin.Label, replica.Stamp(e.Until))
	case e.Until.IsZero() && pin.Kind != replica.GroupPin:
		return fmt.Sprintf("version %d pinned against pruning", e.Version)
	}
	return ""
}

func (a *account) list(e evidence.Event, what string) {
	a.history.Events = append(a.history.Events, report.Event{
		Time: e.Time, What: strings.TrimSuffix(what+": "+e.Reason, ": "), Evidence: fmt.Sprintf("receipt %d", e.Receipt),
	})
}

// judgeReports needs no receipts, so its findings stand even if those cannot be read.
func (a *account) judgeReports(reports record) {
	if n := len(reports.damage); n > 0 {
		first := reports.damage[0]
		a.Findings = append(a.Findings, report.Finding{
			Severity: report.Problem, Code: standingDamage, Path: first.Path,
			Message: fmt.Sprintf("Damage that report %d found on %s still stood when the period began (%s): %s",
				first.Found.Number, first.Found.Time.UTC().Format("2 Jan 2006"), english.Plural(n, "finding", ""), first.Message),
		})
	}
	if n := reports.verifications.Failed; n > 0 {
		a.find(report.Problem, "failed-verification", "%s failed.", english.Plural(n, "verification", ""))
	}
	if n := reports.drills.Failed; n > 0 {
		a.find(report.Problem, "failed-drill", "%s failed.", english.Plural(n, "drill", ""))
	}
	if n := reports.changes.Failed; n > 0 {
		a.find(report.Problem, "failed-role-change", "%s found damage.", english.Plural(n, "change of role", "changes of role"))
	}
}

func (a *account) judge(h *report.History) {
	a.Verdict = report.Pass
	if without := a.timeUnprotected(h); without > 0 {
		a.find(report.Problem, unprotected,
			"Unprotected: it was selected, and nothing shows a replica of it for %s of the period.", without)
	}
	if n := h.Breaches.Count; n > 0 {
		target := "its target of " + h.RPO.String()
		if len(h.Targets) > 1 {
			target = "the target then in force"
		}
		a.find(report.Problem, breach, "The lag was over %s %s, for %s in all.", target, english.Plural(n, "time", ""), h.Breaches.Total)
	}
	switch last := len(h.Apart) - 1; {
	case a.mayHideBreach:
		a.Verdict = report.Incomplete
		a.find(report.Notice, longGap, "Nothing shows the lag for %s, which is long enough to hide a breach. "+
			"The table may have been idle and watched, or nobody was looking.", h.Gaps.Total)
	case last >= 0 && h.Apart[last].Name == seeding && h.Apart[last].To.Equal(a.To):
		a.Verdict = report.Incomplete
		a.find(report.Notice, notSeeded, "No version had been published by the end of the period, so the table was unprotected.")
	}
	if seed := slices.IndexFunc(h.Apart, a.isLateSeed); seed >= 0 && !has(a.Findings, notSeeded) && !has(a.Findings, unprotected) {
		a.Verdict = report.Incomplete
		a.find(report.Notice, unprotected, "Unprotected for %s of the period, until its first copy was published.", h.Apart[seed].Length())
	}
}

// isLateSeed reports whether a first copy outlasted the target, after the table was seen to lack a replica.
func (a *account) isLateSeed(phase report.Phase) bool {
	return phase.Name == seeding && len(a.absences) > 0 && a.isLate(phase.Span)
}

// isLate reports whether a table had been without a replica for longer than its target, at some time in a span.
func (a *account) isLate(span report.Span) bool {
	for piece, rpo := range a.byTarget(span) {
		if piece.To.Sub(a.absences[0].From) > rpo {
			return true
		}
	}
	return false
}

// timeUnprotected passes over a new table whose copy began within its target, as every table's does.
func (a *account) timeUnprotected(h *report.History) (total report.Duration) {
	for i, phase := range h.Apart {
		if phase.Name != noReplica {
			continue
		}
		copied := i+1 < len(h.Apart) && h.Apart[i+1].Name == seeding
		if !copied || a.isLate(phase.Span) {
			total += phase.Length()
		}
	}
	return total
}
