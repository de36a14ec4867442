// Package period sums up what the receipts and reports at a destination show of a stretch of time.
package period

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/evidence"
	"github.com/icemirror/icemirror/internal/replica/watch"
)

const tablesAtOnce = 4

var method = []string{
	"The figures come from the receipts beside each replica, from the replicator's records and from earlier reports. " +
		"The source was asked only how the tables stand today.",
	"Each published version records the oldest commit that the version before it lacked. " +
		"That shows, after the fact, what the lag was at every moment between the two. " +
		"A verification that measured the lag, or the replicator's last look, shows the same for the time since the last version.",
	"An idle table writes nothing, so receipts alone cannot tell a table that was idle and watched from one that nobody was looking at. " +
		"Time that no later version, verification or look covers is a gap in observation.",
	"A breach is time in which the lag was over the target then in force. A table's first seed is shown apart, and is no breach.",
}

var notChecked = []string{
	"Source tables that the config does not select, or that no replicator and no verification ever saw.",
	"The signatures of the reports that are counted here: icemirror report check tests those. Receipts are chained but not signed.",
	"The clocks of the source's writers, and commits that the source forgot before they were seen. Either can make a lag look shorter.",
}

const assumedTargets = "Targets and unreplicated tables before the replicator recorded them: " +
	"they are those of that time's verifications, or else the first known or today's."

// Job is a period, and the tables that it is asked for.
type Job struct {
	Destination replica.Destination
	// Tables and ConfigDigest are the config's.
	Tables       *selection.Selector
	ConfigDigest string
	Selected     replica.Selection
	Span         report.Span
}

type builder struct {
	Job
	report   *report.Report
	extent   report.Extent
	subjects *subjects
	history  watch.History
	looks    watch.Looks
	// runsInParts are the starts of the runs that were counted, among those with several reports.
	runsInParts []time.Time
}

// Build makes the report of a period for the selected tables, former replicas too, and says which
// part of the chain the period takes up. What goes wrong is in the report.
func Build(ctx context.Context, job Job) (*report.Report, report.Extent) {
	r := &report.Report{Kind: report.Period, Started: time.Now(), Period: &report.Window{Span: job.Span}}
	r.Scope = report.Scope{Requested: job.Selected.Args, Method: method}
	r.NotChecked = slices.Clone(notChecked)
	b := &builder{Job: job, report: r, extent: report.Extent{First: 1}, subjects: newSubjects(job)}
	if err := errors.Join(b.subjects.learnFormerNames(ctx), b.readWatch(ctx), b.readOutages(ctx), b.readReports(ctx)); err != nil {
		r.Error = err.Error()
	}
	b.addTables(ctx)
	b.accountForOthers()
	if r.Period.Verifications.Failed+r.Period.Drills.Failed > 0 {
		r.Verdict = report.Fail
	}
	if ctx.Err() != nil {
		r.Verdict = report.Worst(r.Verdict, report.Interrupted)
	}
	r.Summary = summary(r)
	return r, b.extent
}

// readWatch reads what replicators recorded. A denial is no error: older access policies do not cover these records.
func (b *builder) readWatch(ctx context.Context) error {
	var historyErr, looksErr error
	b.history, historyErr = b.Destination.Watch().History(ctx)
	b.looks, looksErr = b.Destination.Watch().Looks(ctx)
	for _, file := range b.history.Damaged {
		b.reportDamage(file.Error())
	}
	for _, absence := range b.history.Absences(b.Tables) {
		if !absence.To.IsZero() && !absence.To.After(b.Span.From) {
			continue
		}
		if s := b.subjects.named(absence.Table); s != nil {
			s.absent(absence.From, absence.To)
		}
	}
	if err := errors.Join(replica.UnlessDenied(historyErr), replica.UnlessDenied(looksErr)); err != nil {
		return fmt.Errorf("read the replicator's records: %w", err)
	}
	return nil
}

// readOutages adds a notice for each time that the source was down for longer than a table's target.
func (b *builder) readOutages(ctx context.Context) error {
	outages, err := b.Destination.Watch().Outages(ctx)
	for _, outage := range outages {
		ours := slices.ContainsFunc(b.subjects.all, func(s *subject) bool { return outage.Breaches(s.Source, s.Name) })
		if ours && outage.To.After(b.Span.From) && outage.From.Before(b.Span.To) {
			length := report.Span{From: outage.From, To: outage.To}.Length()
			message := fmt.Sprintf("The source was down for %s from %s, so the lag was unknown for longer than its target. "+
				"The figures give the lag as it showed once the source was back.", length, replica.Stamp(outage.From))
			b.report.Findings = append(b.report.Findings, report.Finding{Severity: report.Notice, Code: "source-down", Message: message})
		}
	}
	return replica.UnlessDenied(err)
}

func (b *builder) reportDamage(why string) {
	b.report.Findings = append(b.report.Findings, report.Finding{
		Severity: report.Problem, Code: damaged, Message: "The evidence is not whole: " + why,
	})
}

func (b *builder) addTables(ctx context.Context) {
	byReplica := map[*replica.Replica]*subject{}
	var replicas []*replica.Replica
	for _, s := range b.subjects.all {
		byReplica[s.Replica] = s
		replicas = append(replicas, s.Replica)
	}
	assumed := false
	done := b.Selected.Display.Count("reading receipts", len(replicas))
	tables := replica.MapAtMost(tablesAtOnce, replicas, func(of *replica.Replica) report.Table {
		defer done(1)
		return b.tableOf(ctx, byReplica[of])
	})
	for i, table := range tables {
		if isOutside(&table, b.Span) {
			continue
		}
		b.report.Tables = append(b.report.Tables, table)
		recorded := b.history.Targets(replicas[i].Source, replicas[i].Name)
		assumed = assumed || table.History != nil && isAssumed(table.History, recorded, b.Span)
	}
	if assumed {
		b.report.NotChecked = append(b.report.NotChecked, assumedTargets)
	}
}

func (b *builder) tableOf(ctx context.Context, s *subject) report.Table {
	table := report.Table{Name: s.Name.String(), Source: s.Source.String(), Identity: s.identity}
	s.settleTargets(b.history.Targets(s.Source, s.Name), s.Settings.RPO, b.Span)
	s.takeLook(s.LastLook(b.looks))
	events := evidence.Events(ctx, s.Ledger, b.Destination.Store)
	if s.hasNoReplica() {
		events = func(func(evidence.Event, error) bool) {}
		// With no record of since when, nothing shows that it was protected at any time.
		if len(s.absences) == 0 && !slices.Contains(b.Selected.Former, s.Replica) {
			s.absent(b.Span.From, b.Span.To)
		}
	}
	fillTable(&table, b.Span, s.State == replica.Replaced, events, s.record)
	if s.Err != nil && table.History != nil && !replica.IsRetired(s.Summary()) {
		table.Findings = append(table.Findings, report.Finding{
			Severity: report.Notice, Code: "standing-unknown", Message: "How the replica stands today is unknown: " + s.Err.Error(),
		})
	}
	return table
}

// takeLook adds the replicator's last look at the source as a sighting.
// A look does not say which version it saw, so only one after the last publish counts.
func (s *subject) takeLook(look watch.Sighting) {
	if s.Point == nil || s.Point.Published.IsZero() || !look.InSync.After(s.Point.Published) {
		return
	}
	seen := sighting{look.InSync, look.InSync, s.identity.ReceiptsHead}
	if !look.BehindSince.IsZero() {
		seen.at = replica.Latest(look.InSync, look.BehindSince).Add(time.Nanosecond)
		seen.since = look.BehindSince
	}
	s.sightings = append(s.sightings, seen)
}

// accountForOthers says what the selection left out.
func (b *builder) accountForOthers() {
	var others []string
	for _, other := range b.Selected.Others {
		others = append(others, other.Name.String())
	}
	if len(others) > 0 {
		b.report.NotChecked = append(b.report.NotChecked,
			"Replicas that this config does not make, and that count only if they are named: "+strings.Join(others, ", ")+".")
	}
	for _, leftOut := range b.Selected.LeftOut {
		b.reportDamage(leftOut.Error)
	}
}

// isOutside reports whether a replica was begun after the period, or replaced or retired before it.
func isOutside(table *report.Table, span report.Span) bool {
	h := table.History
	if h == nil || h.Verifications.Failed+h.Drills.Failed > 0 || len(h.Apart) != 1 || h.Apart[0].Length() != span.Length() {
		return false
	}
	happened := slices.ContainsFunc(h.Events, func(e report.Event) bool { return !strings.HasPrefix(e.What, targetChanged) })
	return !happened && (h.Apart[0].Name == notBegun || h.Apart[0].Name == replaced || h.Apart[0].Name == retired)
}
