package follow

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// shortPass is how long a pass may work before it counts as a long one.
const shortPass = 15 * time.Second

// gates bound the metadata that is held in memory; the pool bounds the
// transfers. Seeds and updates have places of their own, and in each kind so do
// short and long passes, so that no number of long ones keeps a short one out.
// A poll that finds nothing to do needs no place.
type gates struct {
	seeds, updates *gate
	// measurements are of the lag of tables whose passes cannot.
	measurements *gate
}

func newGates() gates {
	return gates{
		seeds:        &gate{free: 8, holdFor: shortPass, next: &gate{free: 8}},
		updates:      &gate{free: 16, holdFor: shortPass, next: &gate{free: 8}},
		measurements: &gate{free: 8},
	}
}

// gate has a number of places.
type gate struct {
	// After holdFor, unless that is zero, a holder must move to next, or if that is nil goes on with no place.
	holdFor time.Duration
	next    *gate

	mu      sync.Mutex
	free    int
	waiting []*waiter
}

type waiter struct {
	since    time.Time
	priority int
	admitted chan struct{}
}

func (g *gate) tryEnter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.free == 0 {
		return false
	}
	g.free--
	return true
}

// enter waits for a place, and reports whether it got one before ctx ended.
func (g *gate) enter(ctx context.Context, priority int) bool {
	w := &waiter{time.Now(), priority, make(chan struct{})}
	g.mu.Lock()
	g.waiting = append(g.waiting, w)
	g.admit()
	g.mu.Unlock()
	select {
	case <-w.admitted:
		return true
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.forget(w) {
		g.free++
		g.admit()
	}
	return false
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.free++
	g.admit()
}

// admit weighs the time waited by priority, so that the least table's turn comes too.
func (g *gate) admit() {
	if g.free == 0 || len(g.waiting) == 0 {
		return
	}
	now := time.Now()
	claim := func(w *waiter) float64 { return float64(now.Sub(w.since)+1) * float64(w.priority) }
	first := slices.MaxFunc(g.waiting, func(a, b *waiter) int { return cmp.Compare(claim(a), claim(b)) })
	g.forget(first)
	g.free--
	close(first.admitted)
}

func (g *gate) forget(w *waiter) (found bool) {
	i := slices.Index(g.waiting, w)
	if i >= 0 {
		g.waiting = slices.Delete(g.waiting, i, i+1)
	}
	return i >= 0
}
