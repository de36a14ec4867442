package follow

import (
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replica/retention"
)

const (
	prunesAtOnce = 2
	// cleanSeed counts the receipts of a first pass that left nothing over: start, prepare and publish.
	cleanSeed = 3
	// versionsEvery is how often a prune lists every object version of a locked replica.
	versionsEvery = 24 * time.Hour
)

// lastPrune is kept in the index, so that a restart neither postpones a prune nor repeats it.
type lastPrune struct {
	Time time.Time
	// Head is the last receipt before it, and Next as in retention.Result.
	Head   int64
	Next   time.Time
	Retain time.Duration
	Keep   config.Keep
	// Versions is when a prune last went through the older object versions.
	Versions time.Time
}

// notedPrune is a copy of the index's note on the replica in a folder, which is dear to decode for each table at each tick.
type notedPrune struct {
	lastPrune
	folder string
}

// scheduleTick is how often schedules are looked at, which costs no request.
func (l *Loop) scheduleTick() time.Duration {
	g, release := l.acquireSetup()
	defer release()
	tick := min(g.Config.Interval, time.Minute)
	if every := g.Config.Prune.Every; every > 0 {
		tick = min(tick, every)
	}
	return l.pacedSlowly(tick)
}

func (l *Loop) pruneOnSchedule(ctx context.Context) {
	for sleep(ctx, l.scheduleTick(), nil) {
		g, release := l.acquireSetup()
		var due []*table
		for _, t := range l.allTables() {
			if t.duePrune(g) != nil {
				due = append(due, t)
			}
		}
		release()
		parallel.Each(prunesAtOnce, due, func(t *table) { l.pruneIfDue(ctx, t) })
	}
}

// duePrune is a replica to prune, with the note on its last prune and the one that this prune begins.
type duePrune struct {
	replica   replica.Replica
	last, now lastPrune
}

func pruneNotes(g *generation) ledger.Notes[lastPrune] {
	return ledger.NotesOn[lastPrune](g.Engine.Destination.Index, "prunes")
}

// prunableFolder returns the folder of the table's receipts, if it may be pruned.
func (t *table) prunableFolder() (folder string) {
	t.edit(func() {
		// While a table fails, as when its source is gone, its recovery points may be all there is.
		if slices.Contains([]status.State{status.InSync, status.Behind, status.Held, status.Dropped}, t.row.State) {
			folder = t.receipts
		}
	})
	return folder
}

// duePrune returns nil if none is due.
func (t *table) duePrune(g *generation) *duePrune {
	folder := t.prunableFolder()
	selected, configured := g.Selector.Match(t.selection().Source)
	if g.Config.Prune.Every == 0 || folder == "" || !configured {
		return nil
	}
	receipts := g.Engine.Destination.Ledger(folder)
	now := lastPrune{Time: time.Now(), Head: receipts.Summary().Head, Retain: selected.Settings.Retain, Keep: selected.Settings.Keep}
	locked := g.Config.Destination.Lock
	if now.Head <= cleanSeed && !locked.IsOn() {
		return nil
	}
	if t.pruned == nil || t.pruned.folder != folder {
		noted, _ := pruneNotes(g).Get(folder) // Without a note, it is due.
		t.pruned = &notedPrune{noted, folder}
	}
	last := t.pruned.lastPrune
	changed := now.Head != last.Head || now.Retain != last.Retain || now.Keep != last.Keep
	// Each renewal leaves a record, even on an idle table.
	hasOldRecords := locked.IsOn() && now.Time.Sub(last.Versions).Abs() >= locked.Period
	hasWork := changed || hasOldRecords || !last.Next.IsZero() && !now.Time.Before(last.Next)
	if !hasWork || now.Time.Sub(last.Time).Abs() < g.Config.Prune.Every {
		return nil
	}
	r := replica.Replica{Ledger: receipts, Source: selected.Source, Name: selected.Destination, Owned: true, Settings: selected.Settings}
	return &duePrune{replica: r, last: last, now: now}
}

// pruneIfDue looks again, since the table or the config may have changed while other tables were pruned.
func (l *Loop) pruneIfDue(ctx context.Context, t *table) {
	g, release := l.acquireSetup()
	defer release()
	due := t.duePrune(g)
	if due == nil || ctx.Err() != nil {
		return
	}
	last, now, locked := due.last, due.now, g.Config.Destination.Lock
	versionsDue := last.Versions.Add(min(versionsEvery, locked.Period))
	options := retention.Options{SkipVersions: locked.IsOn() && now.Time.Before(versionsDue)}
	result := retention.Pruner{Destination: g.Engine.Destination}.Prune(ctx, due.replica, options)
	if ctx.Err() != nil {
		return
	}
	now.Next, now.Versions = result.Next, now.Time
	if options.SkipVersions {
		now.Next, now.Versions = replica.Earliest(result.Next, versionsDue), last.Versions
	}
	if result.Err != nil {
		now.Next = now.Time
	}
	t.pruned.lastPrune = now
	if err := pruneNotes(g).Put(due.replica.Folder(), now); err != nil {
		g.Engine.Log.Warn("cannot note the prune in the state file", "table", t.name, "error", err)
	}
	l.logPrune(g, t.name, result)
}

func (l *Loop) logPrune(g *generation, name string, result retention.Result) {
	for _, warning := range result.Warnings {
		g.Engine.Log.Warn(warning, "table", name)
	}
	if result.Err != nil {
		g.Engine.Log.Warn("the prune failed, and replication goes on; to run with no right to delete, set prune: off",
			"table", name, "error", result.Err)
	} else if result.Files > 0 {
		g.Engine.Log.Info("pruned", "table", name, "points", result.PointsRemoved,
			"files", result.Files, "size", humanize.IBytes(uint64(result.Bytes)))
	}
	if l.Pruned != nil {
		l.Pruned(result.Files, result.Bytes, result.Err)
	}
}
