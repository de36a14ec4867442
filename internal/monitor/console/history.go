package console

import (
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/ui/chart"
)

// The page shows the last hour, which takes 1 KiB for each table that has not been in sync throughout.
const (
	slots      = 120
	slotLength = 30 * time.Second
)

// slot is the worst that was seen in a stretch of time.
type slot struct {
	lagSeconds     float32
	unknown, apart bool
}

// track is a ring of one table's slots.
type track struct {
	ring [slots]slot
	// newest is the number of the newest slot, counted from 1970, and marked that of the newest that is not empty.
	newest, marked int64
}

// history is each table's recent lag. Its zero value is empty.
type history struct {
	mu     sync.Mutex
	began  time.Time
	tracks map[string]*track
}

func slotNumber(at time.Time) int64 { return at.Unix() / int64(slotLength/time.Second) }

// record also forgets the tables that the report lacks.
func (h *history) record(report status.Report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tracks == nil {
		h.began = report.Time
	}
	tracks, number := make(map[string]*track, len(h.tracks)), slotNumber(report.Time)
	for i := range report.Tables {
		table := &report.Tables[i]
		t, seen := h.tracks[table.Name], slotOf(table)
		if t == nil || number < t.newest || number-t.marked >= slots {
			if seen == (slot{}) {
				continue
			}
			t = &track{newest: number}
		}
		t.add(number, seen)
		tracks[table.Name] = t
	}
	h.tracks = tracks
}

func (h *history) has(table string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tracks[table] != nil
}

func slotOf(table *status.Table) slot {
	switch {
	case table.State == status.Starting:
		return slot{}
	case table.State == status.Seeding && table.LastPublish.IsZero(), table.State == status.Promoted, table.State == status.Dropped:
		return slot{apart: true}
	case table.LagSeconds == nil:
		return slot{unknown: true}
	}
	return slot{lagSeconds: float32(*table.LagSeconds)}
}

func (t *track) add(number int64, seen slot) {
	for t.newest < number {
		t.newest++
		t.ring[t.newest%slots] = slot{}
	}
	if seen == (slot{}) {
		return
	}
	worst := &t.ring[number%slots]
	worst.lagSeconds = max(worst.lagSeconds, seen.lagSeconds)
	worst.unknown, worst.apart = worst.unknown || seen.unknown, worst.apart || seen.apart
	t.marked = number
}

// chart covers the time since the start, but at least ten minutes and at most the ring.
func (h *history) chart(table *status.Table, now time.Time) chart.Lag {
	h.mu.Lock()
	defer h.mu.Unlock()
	length := min(max(now.Sub(h.began), 10*time.Minute), (slots-1)*slotLength)
	c := chart.Lag{Title: "Recent lag of " + table.Name, Span: chart.Span{From: now.Add(-length), To: now}, Target: status.Seconds(table.RPOSeconds)}
	if h.began.After(c.From) {
		c.Apart = []chart.Span{{From: c.From, To: h.began}}
	}
	t := h.tracks[table.Name]
	if t == nil {
		return c
	}
	for number := t.newest - slots + 1; number <= t.newest; number++ {
		from := time.Unix(number*int64(slotLength/time.Second), 0)
		s, span := t.ring[number%slots], chart.Span{From: from, To: from.Add(slotLength)}
		if s.lagSeconds > 0 {
			c.Bars = append(c.Bars, chart.Bar{Span: span, Lag: status.Seconds(float64(s.lagSeconds))})
		}
		if s.unknown {
			c.Gaps = extend(c.Gaps, span)
		}
		if s.apart {
			c.Apart = extend(c.Apart, span)
		}
	}
	return c
}

func extend(spans []chart.Span, next chart.Span) []chart.Span {
	if last := len(spans) - 1; last >= 0 && spans[last].To.Equal(next.From) {
		spans[last].To = next.To
		return spans
	}
	return append(spans, next)
}
