package follow

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
)

// phases is how many moments of an interval polls are spread over. With a moment
// for each of many tables, waking up would cost more than polling.
const phases = 50

// unit is what is polled as one: a group, or a table that is in none. It makes one pass at a time, so a
// burst of commits folds into one. Between polls it has a timer or a place in a queue, and no goroutine.
//
// All but its key and phase is guarded by the loop's lock, which the callers of the methods in this file hold.
type unit struct {
	unitKey
	phase float64

	members []*table
	// interval and rpo are the shortest of the members'.
	interval, rpo time.Duration

	timer *time.Timer
	queue *queue
	// ticket changes with each turn, which voids the timer or the place in a queue that it had before.
	ticket int
	// parked says that the listings watch both sides, so that its timer is set only for passDue.
	parked bool
	// interrupt ends the poll under way, and is nil if there is none.
	interrupt context.CancelFunc

	// settled says that all members were, after the last poll.
	settled bool
	// passDue is when it gets a whole pass, whatever the listings show.
	passDue time.Time
	// wanted says that a pass was asked for since the last poll began, and moved that a listing showed a change.
	wanted, moved bool
	// urgent says that the pass which is wanted does not wait for poll-rate.
	urgent bool
}

// unitKey has either a group or a table's name.
type unitKey struct{ group, table string }

func randomPhase() float64 { return float64(rand.N(phases)) / phases }

func (u *unit) cancelTurn() {
	if u.timer != nil {
		u.timer.Stop()
	}
	u.ticket++
	u.timer, u.queue, u.parked = nil, nil, false
}

func (l *Loop) pollAt(u *unit, due time.Time) {
	u.cancelTurn()
	ticket := u.ticket
	u.timer = time.AfterFunc(time.Until(due), func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if u.ticket == ticket {
			l.queues.onTime.add(u)
		}
	})
}

// pollNow gives the unit a pass. With restart, it does not wait for the poll under way.
func (l *Loop) pollNow(u *unit, restart bool) {
	u.wanted = true
	switch {
	case l.units[u.unitKey] != u:
	case u.interrupt == nil && u.queue != l.queues.changed:
		l.queues.early.add(u)
	case u.interrupt != nil && restart:
		u.interrupt()
	}
}

// pollAtOnce gives a pass to a unit that an operator has changed. Until then, its status may name the wrong primary.
func (l *Loop) pollAtOnce(u *unit) {
	u.wanted, u.urgent = true, true
	if u.interrupt == nil && l.units[u.unitKey] == u {
		l.queues.changed.add(u)
	}
}

// pollChanged gives a pass to a unit of which a listing shows a moved pointer. One that is not settled keeps its own pace.
func (l *Loop) pollChanged(u *unit) {
	u.moved = true
	if u.settled && u.interrupt == nil && l.units[u.unitKey] == u {
		l.queues.changed.add(u)
	}
}

// mayStayIdle reports whether it is enough to see that no pointer has moved.
func (u *unit) mayStayIdle() bool {
	return u.settled && !u.wanted && !u.moved && time.Now().Before(u.passDue)
}

// isListed reports whether listings watch one side of all members.
func (u *unit) isListed(s side) bool {
	return !slices.ContainsFunc(u.members, func(t *table) bool { return t.listings[s] == nil || t.listings[s].suspended })
}

func (u *unit) needsNoPoll() bool {
	return u.mayStayIdle() && u.isListed(source) && u.isListed(destination)
}

func (l *Loop) park(u *unit) {
	l.pollAt(u, u.passDue)
	u.parked = true
}

// unpark has the unit polled at its moment in the interval again.
func (l *Loop) unpark(u *unit) {
	if u.parked {
		l.pollAt(u, nextTick(time.Now(), u.interval, u.phase))
	}
}

// passAll makes each unit's next poll a whole pass, for a change that moves no pointer.
func (l *Loop) passAll() {
	for _, u := range l.units {
		u.passDue = time.Time{}
		l.unpark(u)
	}
}

// afterPoll gives the unit its next turn. Due is zero if the poll was interrupted.
func (l *Loop) afterPoll(u *unit, due time.Time) {
	u.interrupt = nil
	u.settled = !slices.ContainsFunc(u.members, func(t *table) bool { return !t.isSettled() })
	switch {
	case l.units[u.unitKey] != u || l.ctx.Err() != nil:
	case u.urgent || u.moved && u.settled:
		l.queues.changed.add(u)
	case u.wanted || due.IsZero():
		l.pollNow(u, false)
	case u.needsNoPoll():
		l.park(u)
	default:
		l.pollAt(u, due)
	}
}

func (l *Loop) stopUnit(u *unit) {
	u.cancelTurn()
	if u.interrupt != nil {
		u.interrupt()
	}
	delete(l.units, u.unitKey)
}

// regroup starts and stops units and listings to match the tables.
func (l *Loop) regroup() {
	l.sorted, l.regroupDue = make([]*table, 0, len(l.tables)), false
	members := make(map[unitKey][]*table, len(l.tables))
	var keys []unitKey
	for _, name := range slices.Sorted(maps.Keys(l.tables)) {
		t := l.tables[name]
		key := unitKey{group: t.selection().Settings.Group}
		// A table that is gone would keep its group from ever completing a cut.
		if key.group == "" || t.status().State == status.Dropped && !l.listedLast[name] {
			key = unitKey{table: name}
		}
		if members[key] == nil {
			keys = append(keys, key)
		}
		l.sorted, members[key] = append(l.sorted, t), append(members[key], t)
	}
	for key, u := range l.units {
		if members[key] == nil {
			l.stopUnit(u)
		}
	}
	renewed := map[int][]*unit{}
	for _, key := range keys {
		u, tables := l.units[key], members[key]
		if u == nil {
			u = &unit{unitKey: key, phase: randomPhase()}
			l.units[key] = u
		}
		if !slices.Equal(u.members, tables) {
			priority := tables[0].selection().Settings.Priority
			renewed[priority] = append(renewed[priority], u)
		}
		u.setMembers(tables)
	}
	// The most important get the first turns.
	for _, priority := range slices.Backward(slices.Sorted(maps.Keys(renewed))) {
		for _, u := range renewed[priority] {
			l.pollNow(u, true)
		}
	}
	l.assignListings()
}

func (u *unit) setMembers(tables []*table) {
	u.members = tables
	for i, t := range tables {
		settings := t.selection().Settings
		if i == 0 {
			u.interval, u.rpo = settings.Interval, settings.RPO
		}
		u.interval, u.rpo = min(u.interval, settings.Interval), min(u.rpo, settings.RPO)
		t.polledBy = u
	}
}
