package follow

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
)

// poll is a unit's pass, with any waits for a place.
type poll struct {
	*Loop
	unit      *unit
	parts     []*part
	admission admission
	began     time.Time
	// unlisted, if set, is the only side that has to be looked at, unless it shows a change.
	unlisted *side
	took     time.Duration
	// slow is set once it has taken so long that the source may have moved on.
	slow atomic.Bool
}

// part is one table's part in a poll.
type part struct {
	*poll
	*table
	// working is set once its pass has found something to do.
	working atomic.Bool
	result  replication.Result
	// answers is what the table's changedBy was when the poll began.
	answers int64
}

// startPoll starts a poll that has a place at a gate, and returns how many calls it makes to a catalog at least.
// The caller holds l.mu.
func (l *Loop) startPoll(u *unit, place *gate) (calls int) {
	p := &poll{Loop: l, unit: u, began: time.Now()}
	for _, t := range u.members {
		next := &part{poll: p, table: t, result: replication.Result{Status: replication.Failed}}
		t.edit(func() { next.answers = t.changedBy })
		p.parts = append(p.parts, next)
		calls += t.callsOfPoll()
	}
	switch idle := u.mayStayIdle(); {
	case idle && u.isListed(source):
		p.unlisted = new(destination)
	case idle && u.isListed(destination):
		p.unlisted = new(source)
	default:
		u.passDue = p.began.Add(jitter(passInterval(u.interval)))
	}
	ctx, interrupt := context.WithCancel(l.ctx)
	u.interrupt, u.wanted, u.moved, u.urgent = interrupt, false, false, false
	p.admission.start(place)
	l.running.Go(func() {
		defer interrupt()
		due := p.run(ctx)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.afterPoll(u, due)
	})
	return calls
}

// callsOfPoll allows for the second look at the source by which a stopped table's lag is measured.
func (t *table) callsOfPoll() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.last.state == status.InSync || t.last.state == status.Starting {
		return 1
	}
	return 2
}

// run returns when the next poll is due, which is zero if this one was interrupted.
func (p *poll) run(ctx context.Context) (due time.Time) {
	var watchers sync.WaitGroup
	watching, stopWatching := context.WithCancel(ctx)
	for _, part := range p.parts {
		watchers.Go(func() { part.watchLag(watching) })
	}
	idle := p.unlisted != nil && p.isUnchanged(ctx, *p.unlisted)
	for !idle && p.attempt(ctx) && p.failed() && ctx.Err() == nil {
		p.Log().Debug("waiting for a place", "table", p.parts[0].name)
	}
	stopWatching()
	watchers.Wait()
	if idle {
		return p.concludeIdle()
	}
	if ctx.Err() != nil && p.failed() {
		return time.Time{}
	}

	dues := make([]time.Time, len(p.parts))
	for i, part := range p.parts {
		watchers.Go(func() { dues[i] = part.conclude(ctx).due(part.selection().Settings, p.began, p.unit.phase) })
	}
	watchers.Wait()
	return slices.MinFunc(dues, time.Time.Compare)
}

func (p *poll) concludeIdle() (due time.Time) {
	p.admission.leave()
	p.countIdle(*p.unlisted, len(p.parts))
	for _, part := range p.parts {
		// A slow answer has made the lag unknown.
		part.edit(func() { part.row.Unknown = false })
		due = replica.Earliest(due, nextTick(p.began, part.selection().Settings.Interval, p.unit.phase))
	}
	return due
}

func (p *poll) failed() bool {
	return slices.ContainsFunc(p.parts, func(part *part) bool { return part.result.Status == replication.Failed })
}

// attempt reports whether the pass was interrupted for want of a place.
func (p *poll) attempt(ctx context.Context) (refused bool) {
	priority := 1
	for _, part := range p.parts {
		priority = max(priority, part.selection().Settings.Priority)
	}
	ctx, done := p.admission.await(ctx, priority)
	defer done()
	if ctx.Err() == nil {
		p.pass(ctx)
	}
	return p.admission.leave()
}

func (p *poll) pass(ctx context.Context) {
	g, release := p.acquireSetup()
	defer release()
	requests := make([]replication.Request, len(p.parts))
	for i, part := range p.parts {
		requests[i] = replication.Request{Table: part.selection(), Progress: g.Display.Track(part.name), Watch: part.watch}
		requests[i].Settings.Group = p.unit.group
		part.track(requests[i].Progress)
	}
	began := time.Now()
	for i, result := range g.Engine.SyncTogether(ctx, requests) {
		part := p.parts[i]
		part.track(nil)
		result.Err = g.redactor.Error(result.Err)
		result.Totals.Add(part.result.Totals)
		if result.Status == replication.Unchanged && part.result.Status == replication.Synced {
			result.Status = replication.Synced
		}
		part.result = result
	}
	p.took += time.Since(began)
}

// watch hears from a pass that has work to do.
func (p *part) watch(result replication.Result) {
	p.working.Store(true)
	working := status.Working(result.Point)
	p.edit(func() {
		p.receipts, p.published = result.Receipts, result.Point
		// One more try is no news, until it gets somewhere.
		if p.row.State != status.Failed && p.row.State != status.Unsupported {
			p.row.State, p.row.Reason = working, ""
		}
		if result.BehindSince.IsZero() && result.Status == replication.Synced {
			return
		}
		// A pass may also work on a version that the replica has, to add history or to rename it.
		found := measured{version: versionOf(result.Point)}
		if !result.BehindSince.IsZero() {
			found.Gap = replica.Gap{Since: result.BehindSince, Commits: 1}
		}
		p.compare(found)
	})
	if working == status.Seeding {
		p.admission.claim(p.gates.seeds)
	} else {
		p.admission.claim(p.gates.updates)
	}
}
