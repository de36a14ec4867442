package console

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/evidence"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

const (
	pointsShown = 15
	// receiptsRead is how far back events are looked for, and tablesKept for how many tables they are remembered.
	receiptsRead = 200
	tablesKept   = 64
)

// moment is an entry of a table's timeline.
type moment struct {
	Time         time.Time
	What, Detail string
	// Sort is point, event, or a report's verdict.
	Sort   string
	Report int64
}

type timeline struct {
	// Moments are the newest first.
	Moments []moment
	// Points counts the recovery points, and Oldest is when the first was published.
	Points int
	Oldest time.Time
	// Problem says why the timeline may lack something.
	Problem string
}

func (c *Console) timelineOf(ctx context.Context, t *status.Table) (line timeline) {
	for _, last := range t.Standing(c.subject.Standings()).Last {
		known := slices.ContainsFunc(line.Moments, func(m moment) bool { return m.Report == last.Number })
		if !known {
			line.Moments = append(line.Moments, reportMoment(last))
		}
	}
	if t.Receipts != "" {
		destination, redactor := c.subject.Destination()
		if err := c.addReceipts(ctx, &line, destination.Ledger(t.Receipts)); err != nil {
			line.Problem = "The receipts cannot be read just now, so this may not be all: " + err.Error()
		}
		report.Scrub(&line, redactor)
	}
	slices.SortStableFunc(line.Moments, func(a, b moment) int { return b.Time.Compare(a.Time) })
	return line
}

var reportNames = map[report.Kind]string{
	report.Verify: "Verification", report.Drill: "Drill", report.Promote: "Promotion", report.Restore: "Restore",
	report.Release: "Release", report.Failback: "Failback", report.Period: "Period", report.Access: "Access",
}

func reportMoment(last report.Latest) moment {
	what := reportNames[last.Kind]
	if last.Level != "" {
		what += " of " + last.Level
	}
	if last.Sampled {
		what += ", sampled"
	}
	return moment{Time: last.Time, What: what + ": " + string(last.Verdict), Detail: last.Why, Sort: string(last.Verdict), Report: last.Number}
}

// addReceipts shows the points that the index knows, even if the destination does not answer.
func (c *Console) addReceipts(ctx context.Context, line *timeline, receipts *ledger.Ledger) error {
	refreshErr := receipts.Refresh(ctx)
	points, err := receipts.Points()
	if err != nil {
		return err
	}
	points = slices.DeleteFunc(points, func(point state.Point) bool { return point.Published.IsZero() })
	line.Points = len(points)
	if len(points) > 0 {
		line.Oldest = points[0].Published
	}
	for _, point := range points[max(len(points)-pointsShown, 0):] {
		line.Moments = append(line.Moments, pointMoment(point))
	}
	if refreshErr != nil {
		return refreshErr
	}
	events, err := c.timelines.events(ctx, receipts)
	line.Moments = append(line.Moments, events...)
	return err
}

func pointMoment(point state.Point) moment {
	detail := "The source as committed at " + replica.Stamp(replica.Committed(point))
	if point.RestoredFrom != "" {
		detail = "Restored to the source as committed at " + replica.Stamp(replica.Committed(point))
	}
	if point.SnapshotID != nil {
		detail += fmt.Sprintf(", snapshot %d", *point.SnapshotID)
	}
	return moment{Time: point.Published, What: fmt.Sprintf("Recovery point, version %d", point.Version), Detail: detail, Sort: "point"}
}

// timelines remember the events of the tables that were last looked at, so that a page which refreshes reads only new receipts.
type timelines struct {
	mu       sync.Mutex
	byFolder map[string]pastEvents
}

type pastEvents struct {
	moments []moment
	through int64
}

func (t *timelines) events(ctx context.Context, receipts *ledger.Ledger) ([]moment, error) {
	t.mu.Lock()
	past := t.byFolder[receipts.Folder()]
	t.mu.Unlock()
	head := receipts.Summary().Head
	if head <= past.through {
		return past.moments, nil
	}
	events, last, err := evidence.Since(ctx, receipts, max(past.through, head-receiptsRead)+1)
	if err != nil {
		return past.moments, err
	}
	past.moments, past.through = slices.Clone(past.moments), last
	for _, event := range events {
		if what := describe(event); what != "" {
			past.moments = append(past.moments, moment{Time: event.Time, What: what, Detail: event.Reason, Sort: "event"})
		}
	}
	past.moments = past.moments[max(len(past.moments)-receiptsRead, 0):]

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byFolder == nil || len(t.byFolder) >= tablesKept {
		t.byFolder = map[string]pastEvents{}
	}
	t.byFolder[receipts.Folder()] = past
	return past.moments, nil
}

var eventNames = map[state.Kind]string{
	state.Start: "First copy begun", state.Hold: "Held", state.Release: "Hold released",
	state.Promote: "Promoted to primary", state.Demote: "Made a replica again",
}

// describe is empty for the bookkeeping of passes, drills and groups.
func describe(e evidence.Event) string {
	switch kind := replica.PinNamed(e.Subject).Kind; {
	case e.Kind == state.Pin && e.Until.IsZero() && kind != replica.GroupPin:
		return fmt.Sprintf("Version %d pinned as %s", e.Version, e.Subject)
	case e.Kind == state.Unpin && (kind == replica.GuardPin || kind == replica.RestorePin):
		return "Pin " + e.Subject + " ended"
	case e.Kind == state.Repair:
		return status.Count(e.Files, "file") + " repaired"
	case e.Kind == state.Prune && e.Subject != "":
		return status.Count(e.Files, "file") + " erased"
	}
	return eventNames[e.Kind]
}
