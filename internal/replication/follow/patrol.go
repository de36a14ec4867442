package follow

import (
	"context"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica"
)

const (
	patrolTogether = 8
	// rewindsEvery is how often the loop asks whether the receipts have been taken back under it.
	rewindsEvery = 5 * time.Minute
)

// fault is a published version that cannot be read at the destination, which an idle pass would never notice.
type fault struct {
	version   string
	lifecycle replica.State
	reason    string
	since     time.Time
}

// patrol makes sure that replicas are still there: each as soon as it is known, and then one table in each round,
// however many there are. A new fault has all looked at, since its cause may be the whole warehouse.
func (l *Loop) patrol(ctx context.Context, g *generation) {
	// Open are those of all that have not been found sound, so that a round need not go through the others.
	var all, open, turns []*table
	var rewinds rewindWatch
	for sleep(ctx, roundLength(g), nil) {
		l.noticeRewind(ctx, g, &rewinds)
		if now := l.allTables(); !slices.Equal(now, all) {
			all, open = now, slices.Clone(now)
		}
		if len(turns) == 0 {
			turns = all
		}
		open = slices.DeleteFunc(open, (*table).wasFoundSound)
		due := slices.DeleteFunc(slices.Clone(open), func(t *table) bool { return !t.awaitsPatrol() })
		if len(turns) > 0 && slices.Contains(all, turns[0]) && !slices.Contains(due, turns[0]) {
			due = append(due, turns[0])
		}
		turns = turns[min(1, len(turns)):]
		if lookAt(ctx, g, due) {
			lookAt(ctx, g, all)
			open = slices.Clone(all)
		}
	}
}

// rewindWatch is the destination's rewind mark, and when it was read.
type rewindWatch struct {
	mark string
	read time.Time
}

// noticeRewind gives every table a pass if the receipts have been taken back, which moves no pointer.
// If the store does not answer, the look at a table says so, and the next round asks again.
func (l *Loop) noticeRewind(ctx context.Context, g *generation, last *rewindWatch) {
	if time.Since(last.read) < rewindsEvery {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	mark, err := g.Engine.Destination.RewindMark(ctx)
	if err != nil {
		return
	}
	if last.read.IsZero() || mark != last.mark {
		if g.Engine.NoticeRewind(ctx) != nil {
			return
		}
		l.mu.Lock()
		l.passAll()
		l.mu.Unlock()
	}
	*last = rewindWatch{mark: mark, read: time.Now()}
}

// roundLength is the pace of what the loop asks of the warehouse as a whole.
func roundLength(g *generation) time.Duration {
	return min(reportsEvery, max(g.Config.Interval, time.Second))
}

func (t *table) wasFoundSound() (sound bool) {
	t.edit(func() { sound = !t.patrolled.IsZero() && t.fault == nil })
	return sound
}

func (t *table) awaitsPatrol() (due bool) {
	t.edit(func() {
		again := t.fault != nil && time.Since(t.patrolled) >= t.selected.Settings.Interval
		due = t.published != nil && (t.patrolled.IsZero() || again)
	})
	return due
}

// lookAt reports whether it found a fault that was not known.
func lookAt(ctx context.Context, g *generation, tables []*table) (news bool) {
	found, _ := parallel.Map(ctx, patrolTogether, tables, func(ctx context.Context, t *table) (bool, error) {
		return t.lookForFault(ctx, g), nil
	})
	return slices.Contains(found, true)
}

func (t *table) lookForFault(ctx context.Context, g *generation) (news bool) {
	var r replica.Replica
	var version string
	t.edit(func() {
		t.patrolled = time.Now()
		if t.published != nil && t.row.State != status.Promoted {
			version = t.published.Metadata
			r = replica.Replica{Ledger: g.Engine.Destination.Ledger(t.receipts), Source: t.selected.Source, Name: t.selected.Destination}
		}
	})
	if version == "" {
		return false
	}
	limited, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	// The file may also be gone because a pass and a prune have come between, which only a closer look can tell.
	if _, err := g.Engine.Destination.Store.Stat(limited, version); err != nil {
		g.Engine.Destination.Inspect(limited, &r)
	}
	if ctx.Err() != nil {
		return false
	}
	t.edit(func() {
		known := t.fault
		if r.Err == nil {
			t.fault = nil
			return
		}
		t.fault = &fault{version: version, lifecycle: r.State, reason: g.redactor.Redact(r.Refusal().Error()), since: time.Now().UTC()}
		news = known == nil
		if !news {
			t.fault.since = known.since
		}
	})
	return news
}

// showIn keeps a table whose passes find nothing to do from being called in sync.
func (f *fault) showIn(row *status.Table) {
	if row.State == status.InSync || row.State == status.Behind || row.State == status.Dropped {
		row.State, row.Lifecycle, row.Reason = status.Failed, f.lifecycle, f.reason
		row.Unknown, row.UnknownSince = true, f.since
	}
}
