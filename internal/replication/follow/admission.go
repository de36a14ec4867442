package follow

import (
	"context"
	"sync"
	"time"
)

// admission is one poll's place among the gates. A pass that finds no place is
// interrupted, and waits outside with nothing in memory; it has lost only unfinished files.
type admission struct {
	mu sync.Mutex
	// held is where the poll has a place, and wanted where it must wait for one.
	held, wanted *gate
	timer        *time.Timer
	claimed      bool
	interrupt    context.CancelFunc
}

// start takes over a place that was entered for the poll.
func (a *admission) start(g *gate) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.occupy(g)
}

// await waits for the place that is wanted, if any, and returns the context for a pass.
func (a *admission) await(ctx context.Context, priority int) (context.Context, context.CancelFunc) {
	ctx, interrupt := context.WithCancel(ctx)
	// Nothing else touches it between passes.
	entered := a.wanted != nil && a.wanted.enter(ctx, priority)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.interrupt = interrupt
	if entered {
		a.occupy(a.wanted)
	}
	a.wanted = nil
	return ctx, interrupt
}

// claim moves to a gate, the first time that a pass finds work to do.
func (a *admission) claim(g *gate) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.claimed {
		a.claimed = true
		a.move(g)
	}
}

// leave gives up the place, and reports whether the pass was interrupted for want of one.
func (a *admission) leave() (refused bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.move(nil)
	return a.wanted != nil
}

func (a *admission) move(to *gate) {
	if a.timer != nil {
		a.timer.Stop()
	}
	if a.held != nil {
		a.held.leave()
		a.held = nil
	}
	switch {
	case to == nil:
	case to.tryEnter():
		a.occupy(to)
	default:
		a.wanted = to
		a.interrupt()
	}
}

func (a *admission) occupy(g *gate) {
	a.held = g
	if g.holdFor > 0 {
		a.timer = time.AfterFunc(g.holdFor, func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			if a.held == g {
				a.move(g.next)
			}
		})
	}
}
