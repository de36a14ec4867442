package console

import (
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
)

func TestHistoryIsBoundedAndKeepsTheWorstOfEachSlot(t *testing.T) {
	s, start := newScene(t), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var h history
	row := table("s.t", status.Behind)
	for second := range 2 * 3600 {
		now := start.Add(time.Duration(second) * time.Second)
		row.BehindSince, row.Unknown = time.Time{}, second >= 7000 && second < 7100
		if second == 100 || second == 6001 {
			row.BehindSince = now.Add(-time.Minute)
		}
		if s.set(row); second == 0 {
			s.set(row, table("s.gone", status.Promoted))
		}
		h.record(s.at(now))
	}
	c := h.chart(&row, start.Add(2*time.Hour))
	if len(h.tracks) != 1 || len(c.Bars) != 1 || c.Bars[0].Lag != time.Minute || c.Bars[0].From.Sub(start) != 6000*time.Second ||
		len(c.Gaps) != 1 || c.Gaps[0].To.Sub(c.Gaps[0].From) != 2*time.Minute {
		t.Errorf("%d tracks; %+v", len(h.tracks), c)
	}
}
