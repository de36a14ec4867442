package period

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica/evidence"
	"github.com/icemirror/icemirror/internal/replica/watch"
	"github.com/icemirror/icemirror/state"
)

// The tests' period is minutes 0 to 600, and their target 10 minutes.
const rpo = 10

var origin = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func at(minute int) time.Time { return origin.Add(time.Duration(minute) * time.Minute) }

func happened(kind state.Kind, minute int) evidence.Event {
	return evidence.Event{Kind: kind, Time: at(minute)}
}

// published delivers one commit.
func published(committed, minute int) evidence.Event {
	return evidence.Event{Kind: state.Publish, Time: at(minute), BehindSince: at(committed), Committed: at(committed), Observed: at(minute)}
}

func held(minute, minutes int) watch.Target {
	return watch.Target{From: at(minute), RPO: time.Duration(minutes) * time.Minute}
}

func seen(minute, lag int) sighting { return sighting{at(minute), at(minute - lag), math.MaxInt64} }

func run(events []evidence.Event, known record, retired bool, targets ...watch.Target) report.Table {
	known.settleTargets(targets, rpo*time.Minute, report.Span{From: at(0), To: at(600)})
	r := report.Report{Tables: make([]report.Table, 1)}
	fillTable(&r.Tables[0], report.Span{From: at(0), To: at(600)}, retired, func(yield func(evidence.Event, error) bool) {
		for i, event := range events {
			if event.Receipt = int64(i + 1); !yield(event, nil) {
				return
			}
		}
	}, known)
	r.Conclude()
	return r.Tables[0]
}

func sketch(table report.Table) string {
	words := []string{string(table.Verdict)}
	put := func(name string, spans ...report.Span) {
		for _, s := range spans {
			words = append(words, fmt.Sprintf("%s %g-%g", name, s.From.Sub(origin).Minutes(), s.To.Sub(origin).Minutes()))
		}
	}
	put("breach", table.History.Breaches.Spans...)
	put("gap", table.History.Gaps.Spans...)
	for _, phase := range table.History.Apart {
		put(phase.Name, phase.Span)
	}
	for _, event := range table.History.Events {
		words = append(words, event.What)
	}
	return strings.Join(words, ", ")
}

func TestWhatTheEvidenceShows(t *testing.T) {
	seeded := func(more ...evidence.Event) []evidence.Event {
		return append([]evidence.Event{happened(state.Start, -60), published(-900, -50)}, more...)
	}
	after := published(700, 701)
	for name, c := range map[string]struct {
		events    []evidence.Event
		sightings []sighting
		absences  []report.Span
		// targets are on record, and verified are those that verifications went by.
		targets  []watch.Target
		verified []target
		retired  bool
		want     string
	}{
		"an idle table proves nothing":       {events: seeded(), want: "incomplete, gap 0-600"},
		"until a later publish":              {events: seeded(after), want: "pass"},
		"or a verification":                  {events: seeded(), sightings: []sighting{seen(400, 0)}, want: "incomplete, gap 400-600"},
		"but not one of an older version":    {events: seeded(published(99, 100)), sightings: []sighting{{at(101), at(-20), 2}}, want: "incomplete, gap 100-600"},
		"a short gap can hide no breach":     {events: seeded(published(594, 595)), want: "pass, gap 595-600"},
		"a lag equal to the target is fine":  {events: seeded(published(100, 110), after), want: "pass"},
		"an outage":                          {events: seeded(published(100, 160), after), want: "fail, breach 110-160"},
		"one breach over two publishes":      {events: seeded(published(100, 160), published(120, 170), after), want: "fail, breach 110-170"},
		"breaches across the ends":           {events: seeded(published(-40, 20), published(580, 900)), want: "fail, breach 0-20, breach 590-600"},
		"a lag that was seen and never ends": {events: seeded(), sightings: []sighting{seen(300, 5)}, want: "fail, breach 305-600"},
		"older history being filled in":      {events: seeded(published(-900, 200), after), want: "pass"},
		"a source that went back":            {events: seeded(published(99, 100), published(-900, 200), after), want: "incomplete, gap 100-200"},
		"a first seed is no breach":          {events: []evidence.Event{happened(state.Start, 30), published(-900, 200), after}, want: "pass, not yet replicated 0-30, first seed 30-200"},
		"a seed that outlasts the period":    {events: []evidence.Event{happened(state.Start, -5), after}, want: "incomplete, first seed 0-600"},
		"lost receipts":                      {events: seeded(published(99, 100), evidence.Event{Kind: evidence.Lost}, published(299, 300), after), want: "incomplete, gap 100-300"},
		"a replaced table":                   {events: seeded(published(99, 100)), retired: true, want: "pass, replaced 100-600"},
		"an old hold":                        {events: seeded(happened(state.Hold, -9), happened(state.Release, 50), after), want: "pass, held since before the period, hold released"},
		"a target raised after a breach": {
			events: seeded(published(100, 160), after), targets: []watch.Target{held(-60, 10), held(200, 120)},
			want: "fail, breach 110-160, target for lag changed from 10 min to 2 h",
		},
		"a target raised during a breach": {
			events: seeded(published(100, 160), after), targets: []watch.Target{held(-60, 10), held(130, 50)},
			want: "fail, breach 110-130, breach 150-160, target for lag changed from 10 min to 50 min",
		},
		"a target lowered after an outage": {
			events: seeded(published(100, 160), after), targets: []watch.Target{held(-60, 120), held(200, 10)},
			want: "pass, target for lag changed from 2 h to 10 min",
		},
		"targets from before and after the period": {
			events: seeded(published(100, 160), after), targets: []watch.Target{held(-60, 5), held(-30, 30), held(600, 120)},
			want: "fail, breach 130-160",
		},
		"a verification's target, until the record begins": {
			events: seeded(published(100, 160), published(400, 460), after), targets: []watch.Target{held(300, 120)},
			verified: []target{{from: at(170), rpo: 20 * time.Minute}, {from: at(350), rpo: time.Minute}},
			want:     "fail, breach 120-160, target for lag changed from 20 min to 2 h",
		},
		"a gap that only the earlier target makes long": {
			events: seeded(published(499, 500)), targets: []watch.Target{held(-60, 10), held(550, 120)},
			want: "incomplete, gap 500-600, target for lag changed from 10 min to 2 h",
		},
		"a table that never got a replica": {
			absences: []report.Span{{From: at(30), To: at(900)}}, want: "fail, not yet replicated 0-30, no replica 30-600",
		},
		"one that got it late": {
			events:   []evidence.Event{happened(state.Start, 5), published(-900, 9), after},
			absences: []report.Span{{From: at(-30), To: at(900)}},
			want:     "fail, no replica 0-5, first seed 5-9",
		},
		"one that got it within its target": {
			events:   []evidence.Event{happened(state.Start, 5), published(-900, 9), after},
			absences: []report.Span{{From: at(2), To: at(900)}},
			want:     "pass, not yet replicated 0-2, no replica 2-5, first seed 5-9",
		},
		"one whose first copy kept failing": {
			events:   []evidence.Event{happened(state.Start, 5), published(-900, 300), after},
			absences: []report.Span{{From: at(6), To: at(900)}},
			want:     "incomplete, not yet replicated 0-5, first seed 5-300",
		},
		"a failover and back": {
			events: seeded(published(99, 100), happened(state.Promote, 150), happened(state.Demote, 400), published(401, 402), after),
			want:   "incomplete, gap 100-150, promoted 150-400, promoted to primary, made a replica again",
		},
	} {
		known := record{sightings: c.sightings, absences: c.absences, targets: c.verified}
		if got := sketch(run(c.events, known, c.retired, c.targets...)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// The simulation knows every commit, and counts minute by minute.
func TestFiguresAgreeWithASimulation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := []evidence.Event{happened(state.Start, -60), published(-900, -50)}
		var pending []int
		var over, worst int
		peaks := make([]int, parts)
		for minute := -40; minute < 600; minute++ {
			if rapid.IntRange(0, 9).Draw(t, "commit") == 5 {
				pending = append(pending, minute)
			}
			if len(pending) > 0 && rapid.IntRange(0, 19).Draw(t, "publish") == 9 {
				taken := rapid.IntRange(1, len(pending)).Draw(t, "taken")
				event := published(pending[0], minute)
				event.Committed, pending = at(pending[taken-1]), pending[taken:]
				events = append(events, event)
			}
			if len(pending) > 0 && minute >= 0 {
				lag := minute + 1 - pending[0]
				if worst, peaks[minute/5] = max(worst, lag), max(peaks[minute/5], lag); lag > rpo {
					over++
				}
			}
		}
		h := run(append(events, published(append(pending, 700)[0], 701)), record{}, false).History
		minutes := func(d report.Duration) int { return int(time.Duration(d).Minutes()) }
		if minutes(h.Breaches.Total) != over || minutes(*h.WorstLag) != worst || h.Gaps.Count != 0 {
			t.Fatalf("want %d minutes over and at worst %d; got %+v", over, worst, h)
		}
		for i, peak := range h.Peaks {
			if minutes(peak) != peaks[i] {
				t.Fatalf("part %d: %s, want %d minutes", i, peak, peaks[i])
			}
		}
	})
}

func TestParse(t *testing.T) {
	now := at(100 * 24 * 60)
	for ends, want := range map[string]string{
		"2026-01-01 2026-03-31":                          "2026-01-01T00 2026-04-01T00",
		"2026-01-01 2026-01-01":                          "2026-01-01T00 2026-01-02T00",
		"2026-01-01T12:00:00+02:00 2026-01-02T00:00:00Z": "2026-01-01T10 2026-01-02T00",
		"2026-04-01 2026-06-30":                          "2026-04-01T00 2026-04-11T00",
		"2026-02-02 2026-02-01":                          "is not after",
		"2027-01-01 2027-02-01":                          "in the future",
		"0001-01-01 2026-02-01":                          "100 years",
		"2026-01-01 2026-02-30":                          "--to takes a date",
	} {
		from, to, _ := strings.Cut(ends, " ")
		span, err := Parse(from, to, now)
		got := span.From.Format("2006-01-02T15 ") + span.To.Format("2006-01-02T15")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", ends, got, want)
		}
	}
}
