package period

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
)

const (
	// parts is the number of bars in a chart of the lag.
	parts = 120
	// breachesListed bounds memory for a table that misses its target at every commit.
	breachesListed = 20
)

// timeline accounts for each moment of a period, from left to right, as a known
// lag, a gap, or time apart. Each call covers the time from the cursor to its end.
type timeline struct {
	report.Span
	history report.History
	targets []target
	cursor  time.Time
	// breach is the latest one, which may yet grow.
	breach report.Span
}

func newTimeline(period report.Span, targets []target) *timeline {
	t := &timeline{Span: period, targets: targets, cursor: period.From, history: report.History{Peaks: make([]report.Duration, parts)}}
	for _, target := range targets {
		t.history.RPO = report.Duration(target.rpo)
		t.history.Targets = append(t.history.Targets, report.Target{From: target.from, RPO: t.history.RPO})
	}
	return t
}

// byTarget cuts a span where the target changes.
func (t *timeline) byTarget(span report.Span) iter.Seq2[report.Span, time.Duration] {
	return func(yield func(report.Span, time.Duration) bool) {
		for i, target := range t.targets {
			piece := report.Span{From: replica.Latest(span.From, target.from), To: span.To}
			if i+1 < len(t.targets) {
				piece.To = earlier(piece.To, t.targets[i+1].from)
			}
			if piece.To.After(piece.From) && !yield(piece, target.rpo) {
				return
			}
		}
	}
}

// advance returns the part of the period that lies between the cursor and the end.
func (t *timeline) advance(end time.Time) (span report.Span, some bool) {
	span = report.Span{From: t.cursor, To: earlier(end, t.To)}
	t.cursor = replica.Latest(t.cursor, span.To)
	return span, span.To.After(span.From)
}

// known covers time in which the replica lacked nothing older than since.
func (t *timeline) known(end, since time.Time) {
	span, some := t.advance(end)
	if !some {
		return
	}
	lag := report.Duration(max(span.To.Sub(since), 0))
	if worst := t.history.WorstLag; worst == nil || lag > *worst {
		t.history.WorstLag = &lag
	}
	part := max(t.To.Sub(t.From)/parts, 1)
	for i := int(replica.Latest(span.From, since).Sub(t.From) / part); lag > 0 && i < parts; i++ {
		partEnd := t.From.Add(part * time.Duration(i+1))
		t.history.Peaks[i] = max(t.history.Peaks[i], report.Duration(earlier(partEnd, span.To).Sub(since)))
		if !partEnd.Before(span.To) {
			break
		}
	}
	for piece, rpo := range t.byTarget(span) {
		if rpo == 0 || piece.To.Sub(since) <= rpo {
			continue
		}
		if from := replica.Latest(piece.From, since.Add(rpo)); !from.Equal(t.breach.To) {
			t.endBreach()
			t.breach.From = from
		}
		t.breach.To = piece.To
	}
}

func (t *timeline) endBreach() {
	if t.breach.To.IsZero() {
		return
	}
	breaches := &t.history.Breaches
	add(breaches, t.breach)
	if len(breaches.Spans) > breachesListed {
		shortest := slices.MinFunc(breaches.Spans, func(a, b report.Span) int { return cmp.Compare(a.Length(), b.Length()) })
		i := slices.Index(breaches.Spans, shortest)
		breaches.Spans = slices.Delete(breaches.Spans, i, i+1)
	}
}

// gap covers time of which nothing is known. It reports whether a commit just after completeUntil could have been late in it.
func (t *timeline) gap(end, completeUntil time.Time) (mayHideBreach bool) {
	span, some := t.advance(end)
	if !some {
		return false
	}
	for piece, rpo := range t.byTarget(span) {
		mayHideBreach = mayHideBreach || piece.To.Sub(completeUntil) > rpo
	}
	gaps := &t.history.Gaps
	if last := len(gaps.Spans) - 1; last >= 0 && gaps.Spans[last].To.Equal(span.From) {
		// The gap before this one grows, so it is taken out and added again.
		span.From = gaps.Spans[last].From
		gaps.Count--
		gaps.Total -= gaps.Spans[last].Length()
		gaps.Spans = gaps.Spans[:last]
	}
	add(gaps, span)
	return mayHideBreach
}

// apart covers time in which there is no lag to measure.
func (t *timeline) apart(end time.Time, name string) {
	span, some := t.advance(end)
	switch phases := t.history.Apart; {
	case !some:
	case len(phases) > 0 && phases[len(phases)-1].Name == name && phases[len(phases)-1].To.Equal(span.From):
		phases[len(phases)-1].To = span.To
	default:
		t.history.Apart = append(t.history.Apart, report.Phase{Span: span, Name: name})
	}
}

func add(s *report.Stretches, span report.Span) {
	s.Count++
	s.Longest = max(s.Longest, span.Length())
	s.Total += span.Length()
	s.Spans = append(s.Spans, span)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func within(span report.Span, at time.Time) bool { return !at.Before(span.From) && at.Before(span.To) }
