package period

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
)

// record is what the reports and the replicator's own records say of one table.
type record struct {
	sightings []sighting
	// targets begin with the one that held when the period began.
	targets []target
	// absences are the times in which it was selected, and seen to have no replica.
	absences []report.Span
	// caughtUp are the runs of promote that found the replica to lack nothing.
	caughtUp []report.Span
	// damage is what stood when the period began.
	damage                         []report.Damage
	verifications, drills, changes report.Tally
	events                         []report.Event
}

// readReports fills in the period's own part of the report, and each subject's record.
func (b *builder) readReports(ctx context.Context) error {
	standings := report.Standings{}
	var before report.Stored
	begun := false
	for stored, err := range report.ChainOf(b.Destination).All(ctx) {
		if err != nil {
			return fmt.Errorf("read the reports: %w", err)
		}
		r := stored.Report
		switch {
		case r == nil:
			b.brokenChain(stored, stored.Err.Error())
		case stored.Number != before.Number+1 || r.Seal.Previous != before.SHA256:
			b.brokenChain(stored, "the report before this one is missing, or one of the two was changed")
		}
		before = stored
		b.extent.Head, b.extent.Digest = stored.Number, stored.SHA256
		if r == nil {
			continue
		}
		early := r.Ended.Before(b.Span.From)
		if early {
			standings.Add(r)
		}
		// A report that is missing or unreadable may have been the period's first, so only an earlier one moves the start.
		begun = begun || !early
		if !begun {
			b.extent.First = stored.Number + 1
		}
		if r.Kind != report.Period {
			b.addReport(stored)
		}
	}
	for _, s := range b.subjects.all {
		open := standings.Of(s.identity, s.Source.String(), s.Name.String()).Damage
		s.damage = slices.DeleteFunc(slices.Clone(open), report.Damage.OnlyEarlier)
	}
	return nil
}

func (b *builder) brokenChain(stored report.Stored, why string) {
	b.report.Findings = append(b.report.Findings, report.Finding{
		Severity: report.Problem, Code: damaged, Path: stored.Path,
		Message: "The chain of reports is broken: " + why + ". Run icemirror report check.",
	})
}

// addReport counts what a report says of the selected tables, and nothing of others.
func (b *builder) addReport(stored report.Stored) {
	r := stored.Report
	inPeriod := within(b.Span, r.Ended)
	var ours []report.Table
	for i := range r.Tables {
		entry := &r.Tables[i]
		s := b.subjects.find(r, entry)
		if s == nil {
			continue
		}
		s.noteTarget(r, entry, b.Span.From)
		if !r.Ended.Before(b.Span.From) && entry.Identity.Key() == s.identity.Key() {
			s.addSighting(r, entry)
			loss := entry.Loss
			if r.Kind == report.Promote && loss != nil && len(loss.Missing) == 0 && loss.UnknownSince.IsZero() {
				s.caughtUp = append(s.caughtUp, report.Span{From: r.Started, To: r.Ended})
			}
		}
		if inPeriod {
			s.count(r, entry)
			ours = append(ours, *entry)
		}
	}
	// A run that reached no table is this config's, unless the warehouse has another.
	general := len(r.Tables)+len(b.Selected.Args) == 0 && (len(b.Selected.Others) == 0 || r.ConfigDigest == b.ConfigDigest)
	if len(ours) > 0 || inPeriod && general {
		b.cite(stored, ours)
	}
}

// cite counts a report by the verdict of our tables in it, and lists it unless it is a verification that passed.
func (b *builder) cite(stored report.Stored, ours []report.Table) {
	r, window := stored.Report, b.report.Period
	part := report.Report{Error: r.Error, Tables: ours, Details: report.Details{Findings: r.Findings}}
	if len(ours) == len(r.Tables) || r.Verdict == report.Interrupted {
		part.Verdict = r.Verdict
	}
	part.Conclude()
	switch {
	case b.countedBefore(r):
	case r.Kind == report.Verify:
		window.Verifications.Add(part.Verdict, r.Ended)
	case r.Kind == report.Drill:
		window.Drills.Add(part.Verdict, r.Ended)
	}
	if r.Kind == report.Verify && part.Verdict == report.Pass {
		return
	}
	entry := report.Entry{Number: stored.Number, SHA256: stored.SHA256, Kind: r.Kind, Time: r.Ended, Verdict: part.Verdict}
	var named []string
	for _, table := range part.Tables {
		if table.Verdict != report.Pass || r.Kind.HasOperator() {
			named = append(named, table.Name+outcomeOf(&table))
		}
		if table.Recovery != nil && (entry.Recovery == nil || isWorse(table.Recovery, entry.Recovery)) {
			entry.Recovery = table.Recovery
		}
	}
	entry.Summary = sentences(part.Summary, report.SomeOf(named), r.Error, operatorOf(r))
	window.Reports = append(window.Reports, entry)
}

// countedBefore lets a run that was reported in parts count once, by the first part that has our tables, which has the worst of them.
func (b *builder) countedBefore(r *report.Report) bool {
	if r.Fact(report.PartLabel) == "" {
		return false
	}
	if slices.ContainsFunc(b.runsInParts, r.Started.Equal) {
		return true
	}
	b.runsInParts = append(b.runsInParts, r.Started)
	return false
}

// isWorse puts a missed target before a longer time.
func isWorse(a, b *report.Recovery) bool {
	if a.Missed() != b.Missed() {
		return a.Missed()
	}
	return a.Took > b.Took
}

func outcomeOf(entry *report.Table) string {
	if outcome := entry.Outcome(); outcome != "" {
		return " (" + outcome + ")"
	}
	return ""
}

func operatorOf(r *report.Report) string {
	var who, why string
	if fact := r.Fact(report.RunByLabel); fact != "" {
		who = "Run by " + fact
	}
	if fact := r.Fact(report.ReasonLabel); fact != "" {
		why = "Reason: " + fact
	}
	return sentences(who, why)
}

// sentences joins those that are not empty, each with its full stop.
func sentences(all ...string) string {
	all = slices.DeleteFunc(all, func(text string) bool { return text == "" })
	for i, text := range all {
		all[i] = strings.TrimSuffix(text, ".") + "."
	}
	return strings.Join(all, " ")
}

// addSighting takes the lag from verifications alone: other runs may give only a bound, or speak of an older version.
func (c *record) addSighting(r *report.Report, entry *report.Table) {
	if lag := entry.Lag; r.Kind == report.Verify && lag != nil && lag.Behind != nil {
		at := cmp.Or(lag.Observed, r.Started)
		c.sightings = append(c.sightings, sighting{at, at.Add(-time.Duration(*lag.Behind)), entry.Identity.ReceiptsHead})
	}
}

func (c *record) count(r *report.Report, entry *report.Table) {
	what := fmt.Sprintf("%s: %s%s", r.Kind, entry.Verdict, outcomeOf(entry))
	switch r.Kind {
	case report.Verify:
		c.verifications.Add(entry.Verdict, r.Ended)
		if lacksReplica(r, entry) {
			c.absent(r.Started, time.Time{})
		}
		if entry.Verdict != report.Fail {
			return
		}
		what = strings.TrimSuffix("verification failed: "+entry.Problems(), ": ")
	case report.Drill:
		c.drills.Add(entry.Verdict, r.Ended)
	default:
		c.changes.Add(entry.Verdict, r.Ended)
	}
	if entry.Recovery != nil {
		what += "; recovery time " + entry.Recovery.String()
	}
	if more := sentences(cmp.Or(entry.Loss, &report.Loss{}).Statement, operatorOf(r)); more != "" {
		what = sentences(what, more)
	}
	c.events = append(c.events, report.Event{Time: r.Ended, What: what, Evidence: fmt.Sprintf("report %d", r.Seal.Number)})
}
