package follow

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

const (
	// maxSeedWait is how long after the start a verification waits for first passes.
	maxSeedWait = time.Hour
	// verifyRetry is the longest wait after a verification that could not be made.
	verifyRetry = 15 * time.Minute
)

// verifyOnSchedule runs each schedule by itself, so that a long one delays no short one.
// One that is under way outlives a reload.
func (l *Loop) verifyOnSchedule(ctx context.Context) {
	var underWay sync.Map
	for sleep(ctx, l.scheduleTick(), nil) {
		g, release := l.acquireSetup()
		for _, schedule := range g.Config.Verify {
			key := fmt.Sprintf("%s %g %s", schedule.Level, schedule.Sample, g.Config.Destination.Warehouse)
			if _, busy := underWay.Load(key); busy || !l.verificationDue(g, schedule, key) {
				continue
			}
			underWay.Store(key, true)
			g.users.Add(1)
			l.running.Go(func() {
				defer g.users.Done()
				defer underWay.Delete(key)
				l.verify(ctx, g, schedule, key)
			})
		}
		release()
	}
}

// verificationTimes hold when each schedule last began a run that came to its end.
func verificationTimes(g *generation) ledger.Notes[time.Time] {
	return ledger.NotesOn[time.Time](g.Engine.Destination.Index, "verifications")
}

func (l *Loop) verificationDue(g *generation, schedule config.Verification, key string) bool {
	last, _ := verificationTimes(g).Get(key) // Without a note, it is due.
	if time.Since(last).Abs() < schedule.Every {
		return false
	}
	// A report that fails every table for not being copied yet helps nobody.
	tables := l.Report().Tables
	early := len(tables) == 0 || slices.ContainsFunc(tables, func(t status.Table) bool {
		return t.State == status.Starting || t.State == status.Seeding
	})
	return !early || time.Since(l.started) >= min(schedule.Every, maxSeedWait)
}

func (l *Loop) verify(ctx context.Context, g *generation, schedule config.Verification, key string) {
	began := time.Now()
	err := g.Verify(ctx, schedule)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		g.Engine.Log.Warn("the scheduled verification could not be made", "check", schedule.Level, "error", err)
		sleep(ctx, min(schedule.Every, verifyRetry), nil)
		return
	}
	if err := verificationTimes(g).Put(key, began); err != nil {
		g.Engine.Log.Warn("cannot note the verification in the state file", "error", err)
		sleep(ctx, schedule.Every, nil)
	}
}
