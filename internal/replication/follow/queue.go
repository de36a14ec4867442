package follow

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/icemirror/icemirror/internal/config"
)

// queues hold the units whose polls are due. Each has places of its own, so that a long queue delays no other.
type queues struct {
	// changed are known, from a listing or a report, to have work to do. poll-rate does not hold them back.
	changed *queue
	// onTime have come to their moment in the interval.
	onTime *queue
	// early are the first polls, and those that something asked for. Each may have to read a table's metadata.
	early *queue
	limit *rate.Limiter
}

func newQueues(cfg *config.Config) queues {
	limit := rate.NewLimiter(rate.Inf, 1)
	all := queues{changed: newQueue(64, nil), onTime: newQueue(256, limit), early: newQueue(16, limit), limit: limit}
	all.setRate(cfg)
	return all
}

func (q queues) setRate(cfg *config.Config) {
	if cfg.PollRate == 0 {
		q.limit.SetLimit(rate.Inf)
		return
	}
	q.limit.SetLimit(rate.Limit(cfg.PollRate))
	// A tenth of a second's worth makes up for timers that fire late.
	q.limit.SetBurst(max(cfg.PollRate/10, 1))
}

// queue gives the next turn to the unit that has waited for the greatest part of its rpo.
// So a short rpo goes first, and a long one's turn still comes.
type queue struct {
	// gate bounds the polls that are under way. One that hangs or copies gives its place up after a second.
	gate *gate
	// limit is nil if poll-rate does not apply.
	limit   *rate.Limiter
	arrived signal
	// lines has a line for each rpo, longest wait first. It is guarded by the loop's lock.
	lines map[time.Duration][]queued
}

// queued is a place in a line. It is void once its unit has another ticket.
type queued struct {
	unit   *unit
	ticket int
	since  time.Time
}

func newQueue(places int, limit *rate.Limiter) *queue {
	return &queue{
		gate: &gate{free: places, holdFor: time.Second}, limit: limit, arrived: newSignal(), lines: map[time.Duration][]queued{},
	}
}

// add takes the unit out of any other queue, and ends its timer.
func (q *queue) add(u *unit) {
	if u.queue == q {
		return
	}
	u.cancelTurn()
	u.queue = q
	q.lines[u.rpo] = append(q.lines[u.rpo], queued{unit: u, ticket: u.ticket, since: time.Now()})
	q.arrived.raise()
}

// next returns nil if the queue is empty.
func (q *queue) next() *unit {
	now := time.Now()
	for len(q.lines) > 0 {
		var chosen time.Duration
		greatest := 0.0
		for rpo, line := range q.lines {
			// The added nanosecond orders those that have only just come.
			if waited := float64(now.Sub(line[0].since)+1) / float64(rpo); waited > greatest {
				chosen, greatest = rpo, waited
			}
		}
		first := q.lines[chosen][0]
		q.lines[chosen] = q.lines[chosen][1:]
		if len(q.lines[chosen]) == 0 {
			delete(q.lines, chosen)
		}
		if first.ticket == first.unit.ticket {
			first.unit.cancelTurn()
			return first.unit
		}
	}
	return nil
}

// dispatch starts the polls of one queue until ctx ends.
func (l *Loop) dispatch(ctx context.Context, q *queue) {
	for q.gate.enter(ctx, 1) {
		calls := l.startNext(q)
		for calls == 0 {
			select {
			case <-q.arrived:
				calls = l.startNext(q)
			case <-ctx.Done():
				return
			}
		}
		for ; q.limit != nil && calls > 0; calls-- {
			_ = q.limit.Wait(ctx) // It fails only as ctx ends.
		}
	}
}

// startNext hands the caller's place at the gate to a poll, and returns how many calls that makes to a catalog at least.
// It returns zero if no poll is due.
func (l *Loop) startNext(q *queue) (calls int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.ctx.Err() == nil {
		u := q.next()
		if u == nil {
			break
		}
		if u.needsNoPoll() {
			l.park(u)
			continue
		}
		return l.startPoll(u, q.gate)
	}
	return 0
}
