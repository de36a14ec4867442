package failback

import (
	"context"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/evidence"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// timeline says when a ledger's receipts were written.
type timeline struct {
	// numbers has the last receipt of each event, in order, and times the event's time.
	numbers []int64
	times   []time.Time
	repairs []span
}

// span is a time in which something happened.
type span struct{ from, to time.Time }

func (t *table) timelineOf(ctx context.Context, l *ledger.Ledger) (line timeline, _ error) {
	points, err := l.Points()
	if err != nil {
		return line, err
	}
	// A run that died after its swap is confirmed by the next, long after its files were copied.
	prepared := map[int64]time.Time{}
	for _, point := range points {
		prepared[point.Version] = replica.Earliest(prepared[point.Version], point.Prepared)
	}
	var before time.Time
	for event, err := range evidence.Events(ctx, l, t.op.Destination.Store) {
		if err != nil {
			return line, err
		}
		if event.Kind == state.Publish {
			event.Time = replica.Earliest(event.Time, prepared[event.Version])
		}
		if event.Kind == state.Repair {
			line.repairs = append(line.repairs, span{before, event.Time})
		} else {
			before = event.Time
		}
		line.numbers = append(line.numbers, max(event.Receipt, event.Through))
		line.times = append(line.times, event.Time)
	}
	return line, nil
}

// timeOf is the time of the first event on record from a receipt on. It is zero if there is none.
func (l *timeline) timeOf(receipt int64) time.Time {
	i, _ := slices.BinarySearch(l.numbers, receipt)
	if i == len(l.times) {
		return time.Time{}
	}
	return l.times[i]
}

// wasRepairing reports whether a repair may have written a file that the store dates so.
func (l *timeline) wasRepairing(modified time.Time) bool {
	return slices.ContainsFunc(l.repairs, func(repair span) bool {
		return modified.After(repair.from.Add(-storeClockMargin)) && modified.Before(repair.to.Add(storeClockMargin))
	})
}
