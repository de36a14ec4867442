package report

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/ui/chart"
)

// spansOnPage is how many of the longest breaches and gaps are listed.
const spansOnPage = 5

// Replicated is how much of a period the table spent as a replica with a published version.
func (h *History) Replicated(period Span) Duration {
	length := period.Length()
	for _, phase := range h.Apart {
		length -= phase.Length()
	}
	return length
}

// TimeCovered says, as a clause, for how much of a period its tables were replicated, and whether that is all of it.
func (r *Report) TimeCovered() (words string, whole bool) {
	// A table that was replaced has a replica for each part of the period.
	byName := map[string]Duration{}
	for i := range r.Tables {
		if h := r.Tables[i].History; h != nil {
			byName[r.Tables[i].Name] += h.Replicated(r.Period.Span)
		}
	}
	length := r.Period.Length()
	var most Duration
	least := length
	partial := 0
	for _, covered := range byName {
		most = max(most, covered)
		least = min(least, covered)
		if covered < length {
			partial++
		}
	}
	switch {
	case most == 0:
		return "no table is known to have been replicated", false
	case partial == 0:
		return fmt.Sprintf("replicated for all %s", length), true
	case partial == len(byName):
		return "replicated for " + partOf(most, length), false
	}
	return fmt.Sprintf("%d of %d tables not replicated for the whole period, the shortest for %s",
		partial, len(byName), partOf(least, length)), false
}

func partOf(part, whole Duration) string {
	switch {
	case part == 0:
		return fmt.Sprintf("none of %s", whole)
	case part > whole/2:
		return fmt.Sprintf("all but %s of %s", whole-part, whole)
	}
	return fmt.Sprintf("only %s of %s", part, whole)
}

// PeriodLagWords sums up the tables' histories.
func (v view) PeriodLagWords() string {
	var worst *section
	var breached int
	var unobserved Duration
	for _, s := range v.All() {
		h := s.History
		if h == nil {
			continue
		}
		if h.Breaches.Count > 0 {
			breached++
		}
		unobserved = max(unobserved, h.Gaps.Total)
		if h.WorstLag != nil && (worst == nil || *h.WorstLag > *worst.History.WorstLag) {
			worst = &s
		}
	}
	if worst == nil {
		return "Unknown"
	}
	words := fmt.Sprintf("At most %s; none over target", worst.History.WorstLag)
	if breached > 0 {
		words = fmt.Sprintf("%s over target; greatest lag %s (%s)",
			english.Plural(breached, "table", ""), worst.History.WorstLag, worst.Name)
	}
	if unobserved > 0 {
		words += fmt.Sprintf("; unobserved for up to %s", unobserved)
	}
	return words
}

// Covered is the table's time as a replica, for a narrow column.
func (s section) Covered() string {
	switch covered := s.History.Replicated(s.Period.Span); covered {
	case s.Period.Length():
		return "throughout"
	case 0:
		return "never"
	default:
		return covered.String()
	}
}

// Targets lists the table's targets in the order in which they held.
func (s section) Targets() string {
	var words []string
	for _, target := range s.History.targets(s.Period.From) {
		words = append(words, target.RPO.String())
	}
	return strings.Join(words, ", then ")
}

func (h *History) targets(from time.Time) []Target {
	if len(h.Targets) == 0 {
		return []Target{{from, h.RPO}}
	}
	return h.Targets
}

// PassedDrills are listed by date alone, since a period may have one for each day.
func (w *Window) PassedDrills() []Entry {
	return slices.DeleteFunc(slices.Clone(w.Reports), func(e Entry) bool { return !e.isRoutine() })
}

// Notable are the other reports that the period cites.
func (w *Window) Notable() []Entry {
	return slices.DeleteFunc(slices.Clone(w.Reports), Entry.isRoutine)
}

func (e Entry) isRoutine() bool { return e.Kind == Drill && e.Verdict == Pass }

// sharedEvent is what happened to several tables within an hour.
type sharedEvent struct {
	Event
	Tables string
}

// PlainEvents are the events of the tables that have no section, less those which a listed report tells of.
func (v view) PlainEvents() (list []sharedEvent) {
	type key struct {
		what string
		hour time.Time
	}
	first, names := map[key]Event{}, map[key][]string{}
	for _, s := range v.Plain {
		for _, event := range cmp.Or(s.History, &History{}).Events {
			if strings.HasPrefix(event.Evidence, "report ") {
				continue
			}
			k := key{event.What, event.Time.Truncate(time.Hour)}
			first[k] = cmp.Or(first[k], event)
			names[k] = append(names[k], s.Name)
		}
	}
	for k, event := range first {
		list = append(list, sharedEvent{event, v.which(slices.Compact(names[k]))})
	}
	slices.SortFunc(list, func(a, b sharedEvent) int { return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.What, b.What)) })
	return list
}

// Chart draws the table's lag over the period.
func (s section) Chart() (template.HTML, error) {
	h, targets := s.History, s.History.targets(s.Period.From)
	c := chart.Lag{
		Title: "Lag of " + s.Name + " against its target", Span: chart.Span(s.Period.Span), Target: time.Duration(targets[0].RPO),
	}
	for _, target := range targets[1:] {
		c.Changes = append(c.Changes, chart.Change{At: target.From, Target: time.Duration(target.RPO)})
	}
	for i, peak := range h.Peaks {
		part := c.To.Sub(c.From) / time.Duration(len(h.Peaks))
		from := c.From.Add(part * time.Duration(i))
		c.Bars = append(c.Bars, chart.Bar{Span: chart.Span{From: from, To: from.Add(part)}, Lag: time.Duration(peak)})
	}
	for _, breach := range h.Breaches.Spans {
		c.Breaches = append(c.Breaches, chart.Span(breach))
	}
	for _, gap := range h.Gaps.Spans {
		c.Gaps = append(c.Gaps, chart.Span(gap))
	}
	for _, phase := range h.Apart {
		c.Apart = append(c.Apart, chart.Span(phase.Span))
	}
	return c.SVG()
}

func longest(spans []Span) []Span {
	spans = slices.Clone(spans)
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Compare(b.Length(), a.Length()) })
	return spans[:min(len(spans), spansOnPage)]
}
