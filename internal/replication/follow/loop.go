// Package follow keeps replicas up to date for as long as it runs: it finds the
// selected tables, gives each a pass at its interval, and knows how each stands.
package follow

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/watch"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/replication/catalogcopy"
	"github.com/icemirror/icemirror/internal/ui/progress"
)

// Setup is a config and what was opened from it. All setups of one loop share an index and a pool.
type Setup struct {
	Engine   *replication.Engine
	Config   *config.Config
	Selector *selection.Selector
	Display  *progress.Display
	// CatalogCopier, if set, copies what the catalog holds around the tables.
	CatalogCopier catalogcopy.Copier
	// Verify makes one of the config's scheduled verifications.
	Verify func(context.Context, config.Verification) error
	// Drill makes a scheduled drill of the tables with these source names.
	Drill func(ctx context.Context, tables map[string]bool) error
	// Grants follows the source's grants once, and gives the warnings for each table. It is called only if access is on.
	Grants func(context.Context) []replica.Outcome
	// Retire, if set, is called once another setup has taken over and nothing uses this one.
	Retire func()
}

// generation is a setup in use.
type generation struct {
	Setup
	redactor *config.Redactor
	digest   string
	// sides changes when a pass under way may be reading or writing the wrong place.
	sides string
	users sync.WaitGroup
	// looks are those that earlier runs left, read when they are first needed.
	readLooks sync.Once
	looks     watch.Looks
}

func newGeneration(setup Setup) *generation {
	cfg := setup.Config
	both := config.Config{Source: cfg.Source, Destination: cfg.Destination}
	return &generation{Setup: setup, redactor: cfg.Redactor(), digest: cfg.Digest(), sides: both.Digest()}
}

// Loop follows tables. Its methods are safe for concurrent use.
type Loop struct {
	// Passed, if set before Run, is told of each pass. News is whether the pass
	// published a version or ended otherwise than the one before.
	Passed func(result replication.Result, took time.Duration, news bool)
	// Idle, if set before Run, is told how many tables were found unchanged with no pass.
	Idle func(tables int)
	// Pruned, if set before Run, is told of each scheduled prune of a table.
	Pruned func(files, bytes int64, err error)

	started time.Time
	gates   gates
	queues  queues
	running sync.WaitGroup
	// relist asks for an early listing.
	relist signal
	// lookNow asks for the last look to be saved without delay.
	lookNow signal
	source  sourceCheck

	mu      sync.Mutex // taken before any table's
	current *generation
	// ctx is Run's, for the tables that are found later.
	ctx    context.Context
	tables map[string]*table
	// sorted has the tables by name. It is replaced and never changed, so it can be read after the lock is released.
	sorted []*table
	units  map[unitKey]*unit
	// regroupDue says that a table may have to leave or join its group.
	regroupDue bool
	// byReceipts gives the name under which each replica was last in sync, or else first seen.
	byReceipts map[string]*table
	listings   map[listingKey]*listing
	// failingListings holds, for each side, the namespaces whose last listing failed.
	failingListings [len(sides)]map[string]bool
	// listedLast holds the names that the last search for tables found.
	listedLast map[string]bool
	// listedAt is when that began.
	listedAt time.Time
	// problems are the rows of what is selected and gets no pass.
	problems                  []status.Table
	listingError, reloadError string
	unselected                *status.Unselected
	// standings are what the reports say, unless reportsError says why they may say more.
	standings    report.Standings
	reportsError string
	// reportsRead is the number of the last report that they take in.
	reportsRead int64
	stopTasks   context.CancelFunc
}

// New returns a loop that has not started.
func New(setup Setup) *Loop {
	return &Loop{
		started: time.Now().UTC(), gates: newGates(), queues: newQueues(setup.Config), relist: newSignal(), lookNow: newSignal(),
		current: newGeneration(setup), reportsError: reportsUnread, source: sourceCheck{busy: make(chan struct{}, 1)},
		tables: map[string]*table{}, units: map[unitKey]*unit{}, byReceipts: map[string]*table{},
		failingListings: [...]map[string]bool{{}, {}},
	}
}

// Run follows until ctx ends, and returns when every pass has recorded what it finished.
func (l *Loop) Run(ctx context.Context) {
	l.mu.Lock()
	l.ctx = ctx
	l.startTasks()
	l.mu.Unlock()
	for _, q := range []*queue{l.queues.changed, l.queues.onTime, l.queues.early} {
		l.running.Go(func() { l.dispatch(ctx, q) })
	}
	l.running.Go(func() { l.pruneOnSchedule(ctx) })
	l.running.Go(func() { l.verifyOnSchedule(ctx) })
	l.running.Go(func() { l.drillOnSchedule(ctx) })
	<-ctx.Done()
	// Whoever saw ctx alive under the lock has started its goroutines by now.
	l.mu.Lock()
	l.stopTasks()
	for _, u := range l.units {
		l.stopUnit(u)
	}
	l.mu.Unlock()
	l.running.Wait()
}

// startTasks starts all that works for the current setup as a whole.
func (l *Loop) startTasks() {
	g := l.current
	ctx, stop := context.WithCancel(l.ctx)
	l.stopTasks = stop
	tasks := []func(context.Context, *generation){
		l.discover, l.addReplicated, l.followReports, l.countUnselected, l.keepRecords, l.patrol, l.renewLocks, l.readLocks,
		l.followGrants, l.copyCatalog,
	}
	for _, task := range tasks {
		g.users.Add(1)
		l.running.Go(func() {
			defer g.users.Done()
			task(ctx, g)
		})
	}
}

// Reload goes over to another setup. A pass under way carries on with the old
// one, unless its table's settings or the source or destination have changed.
func (l *Loop) Reload(setup Setup) {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.current
	l.current, l.reloadError = newGeneration(setup), ""
	l.queues.setRate(setup.Config)
	if old.Retire != nil {
		defer l.running.Go(func() {
			old.users.Wait()
			old.Retire()
		})
	}
	if l.ctx == nil || l.ctx.Err() != nil {
		return
	}
	l.stopTasks()
	// The new setup may have other catalogs or rights, and may give a table work that no pointer shows.
	l.stopListings(l.listings)
	l.passAll()
	l.reconcile(nil, nil)
	if old.Config.Destination.Warehouse != setup.Config.Destination.Warehouse {
		l.forgetReplicas()
	}
	for _, t := range l.tables {
		// The new config may be what a table was waiting for.
		if restart := old.sides != l.current.sides; restart || t.status().Reason != "" {
			l.pollNow(t.polledBy, restart)
		}
	}
	l.startTasks()
}

// Refuse records why a reload did not happen. The reason must hold no secret.
func (l *Loop) Refuse(reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reloadError = reason
}

// acquireSetup returns the current setup, which stays open until release is called.
func (l *Loop) acquireSetup() (g *generation, release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current.users.Add(1)
	return l.current, l.current.users.Done
}

// Log is the current setup's logger, which knows the current secrets.
func (l *Loop) Log() *slog.Logger {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current.Engine.Log
}

// Destination is the current setup's, for reading receipts and reports, with what hides its secrets.
func (l *Loop) Destination() (replica.Destination, *config.Redactor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current.Engine.Destination, l.current.redactor
}

// Standings are what the reports say of each replica, as last read.
func (l *Loop) Standings() report.Standings {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.standings
}

// allTables returns the tables by name. The caller must not change the slice.
func (l *Loop) allTables() []*table {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sorted
}
