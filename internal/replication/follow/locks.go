package follow

import (
	"context"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica/lock"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	// confirmEvery is how often the locks of a busy table's new files are confirmed. Those files are written with a lock.
	confirmEvery = time.Hour
	// lockRetry is the pause after a renewal or a reading that failed, or that left a table short.
	lockRetry = 15 * time.Minute
)

// locks is what the loop knows of a table's locks.
type locks struct {
	status.Lock
	// folder holds the receipts of the replica that they are on.
	folder string
	// read is when they were last read, and zero once something may have changed them.
	read time.Time
	// renewed is when a renewal last ended, and head the last receipt before it.
	renewed time.Time
	head    int64
}

// lockedTable is a table that has a replica, with its locks at one moment.
type lockedTable struct {
	*table
	folder string
	was    locks
}

func (l *Loop) lockedTables() (all []lockedTable) {
	for _, t := range l.allTables() {
		t.edit(func() {
			if t.locks.folder != t.receipts {
				t.locks = locks{folder: t.receipts}
			}
			if t.published != nil && t.receipts != "" {
				all = append(all, lockedTable{t, t.receipts, t.locks})
			}
		})
	}
	return all
}

// renewLocks needs no source, so that locks outlast an outage. Replicas that no table leads to any more are renewed too.
func (l *Loop) renewLocks(ctx context.Context, g *generation) {
	keeper := lock.Keeper{Destination: g.Engine.Destination}
	if !keeper.Destination.Lock.IsOn() {
		return
	}
	var reached store.Lock
	var failed time.Time
	for sleep(ctx, l.paced(roundLength(g)), nil) {
		wanted := lock.Wanted(keeper.Destination.Lock, time.Now())
		switch {
		case wanted == reached || time.Since(failed) < lockPause(g, lockRetry):
			l.renewChanged(ctx, g, keeper)
		case l.renewAll(ctx, g, keeper):
			reached = wanted
		default:
			failed = time.Now()
		}
	}
}

// lockPause keeps a pause well within a generation, however short the period.
func lockPause(g *generation, usual time.Duration) time.Duration {
	return min(usual, lock.Generation(g.Config.Destination.Lock)/4)
}

func (l *Loop) renewAll(ctx context.Context, g *generation, keeper lock.Keeper) (succeeded bool) {
	tables := l.lockedTables()
	heads := headsOf(g, tables)
	replicas, err := keeper.RenewAll(ctx, g.Selector, func(catalog.Name) bool { return true })
	if err != nil {
		for _, t := range tables {
			replicas = append(replicas, &lock.Renewed{Receipts: t.folder, Tables: []string{t.name}, Err: err})
		}
	}
	return recordRenewals(ctx, g, tables, heads, replicas) && err == nil
}

func (l *Loop) renewChanged(ctx context.Context, g *generation, keeper lock.Keeper) {
	tables := slices.DeleteFunc(l.lockedTables(), func(t lockedTable) bool {
		since := time.Since(t.was.renewed)
		if t.was.Shortfall(time.Now()) != "" {
			return since < lockPause(g, lockRetry)
		}
		return since < lockPause(g, confirmEvery) || keeper.Destination.Ledger(t.folder).Summary().Head == t.was.head
	})
	if len(tables) == 0 {
		return
	}
	heads := headsOf(g, tables)
	var replicas []*lock.Renewed
	for _, t := range tables {
		replicas = append(replicas, &lock.Renewed{Receipts: t.folder, Tables: []string{t.name}})
	}
	keeper.RenewEach(ctx, replicas)
	recordRenewals(ctx, g, tables, heads, replicas)
}

func headsOf(g *generation, tables []lockedTable) map[string]int64 {
	heads := map[string]int64{}
	for _, t := range tables {
		heads[t.folder] = g.Engine.Destination.Ledger(t.folder).Summary().Head
	}
	return heads
}

func recordRenewals(ctx context.Context, g *generation, tables []lockedTable, heads map[string]int64, replicas []*lock.Renewed) (succeeded bool) {
	if ctx.Err() != nil {
		return false
	}
	failures := map[string]string{}
	var first *lock.Renewed
	for _, renewed := range replicas {
		if renewed.Err == nil {
			continue
		}
		failures[renewed.Receipts] = g.redactor.Redact(renewed.Err.Error())
		if first == nil {
			first = renewed
		}
	}
	if first != nil {
		g.Engine.Log.Warn("locks could not be set or renewed, and replication goes on",
			"tables", len(failures), "first", first.Tables[0], "error", first.Err)
	}
	for _, t := range tables {
		t.edit(func() {
			t.locks.RenewalError, t.locks.renewed, t.locks.read = failures[t.folder], time.Now(), time.Time{}
			if failures[t.folder] == "" {
				t.locks.head = heads[t.folder]
			}
		})
	}
	return first == nil
}

// readLocks runs beside the renewals, since a large replica's takes long, and status must not wait for it.
func (l *Loop) readLocks(ctx context.Context, g *generation) {
	destination := g.Engine.Destination
	for destination.Lock.IsOn() && sleep(ctx, l.paced(roundLength(g)), nil) {
		due := slices.DeleteFunc(l.lockedTables(), func(t lockedTable) bool {
			sound := t.was.Known && t.was.Error == "" && t.was.Shortfall(time.Now()) == ""
			return !t.was.read.IsZero() && (sound || time.Since(t.was.read) < lockPause(g, lockRetry))
		})
		readLock := status.LockReader(ctx, destination)
		parallel.Each(patrolTogether, due, func(t lockedTable) {
			read := readLock(destination.Ledger(t.folder))
			read.Error = g.redactor.Redact(read.Error)
			t.edit(func() {
				// A renewal that ended meanwhile has outdated the reading.
				if ctx.Err() == nil && t.locks.renewed.Equal(t.was.renewed) {
					t.locks.take(read)
				}
			})
		})
	}
}

// take keeps the last known lock through a reading that fails, since time alone can shorten it.
func (k *locks) take(read status.Lock) {
	if k.Known && !read.Known {
		read.Known, read.Mode, read.Until = true, k.Mode, k.Until
	}
	read.RenewalError = k.RenewalError
	k.Lock, k.read = read, time.Now()
}

// shown is a table's Lock under the present config.
func (k *locks) shown(g *generation) status.Lock {
	shown := status.UnreadLock(g.Config.Destination.Lock)
	if shown != (status.Lock{}) {
		shown.Known, shown.Mode, shown.Until, shown.Error, shown.RenewalError = k.Known, k.Mode, k.Until, k.Error, k.RenewalError
	}
	return shown
}
