package follow

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/watch"
)

const (
	// The last look is saved once in an interval, within these bounds.
	minLookEvery, maxLookEvery = 5 * time.Second, time.Minute
	lastWriteTimeout           = 5 * time.Second
	// firstPollsWait is how long a table that has not been polled keeps an earlier run's look from being replaced.
	firstPollsWait = time.Minute
)

// recorder keeps records at the destination of what the loop sees of the source, for the day on which neither is there.
type recorder struct {
	*Loop
	g       *generation
	records watch.Records
	history *watch.History
	// compared is when the history was last found to cover the tables, all of which had a replica.
	compared time.Time
	saved    *watch.Look
	warned   map[string]bool
	// indexed says that the warehouse's index of names has been seen to.
	indexed  bool
	indexing sync.WaitGroup
	// outage is the start of one that has put a table in breach, until its end has been recorded.
	outage time.Time
}

func (l *Loop) keepRecords(ctx context.Context, g *generation) {
	r := recorder{Loop: l, g: g, records: g.Engine.Destination.Watch(), warned: map[string]bool{}}
	every := min(max(g.Config.Interval, minLookEvery), maxLookEvery)
	for pause := time.Second; sleep(ctx, l.paced(pause), l.lookNow); pause = min(2*pause, every) {
		r.write(ctx)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWriteTimeout)
	defer cancel()
	r.write(last)
	r.indexing.Wait()
}

func (r *recorder) write(ctx context.Context) {
	seen := r.gather()
	if !r.isCurrent() {
		return
	}
	r.warn(watch.NotRecorded, r.record(ctx, seen))
	if !r.indexed && len(seen.replicated) > 0 {
		r.indexed = true
		r.indexing.Go(func() { r.g.Engine.IndexNames(ctx) })
	}
	r.warn("cannot save the last look at the source, so a promotion without it will know only of the last publish",
		r.save(ctx, seen.sightings, seen.listed))
	r.warn("cannot record an outage of the source, so a period's report will not show it", r.noteOutage(ctx, seen.sourceDown))
}

func (r *recorder) noteOutage(ctx context.Context, sourceDown bool) error {
	// A report on all tables is dear, and seldom needed.
	if r.outage.IsZero() && !sourceDown {
		return nil
	}
	all := r.Excerpt(func(*status.Table) bool { return false })
	for i := range all.Tables {
		if t := &all.Tables[i]; t.SourceDown && t.Breach && t.MetadataLocation != "" {
			r.outage = replica.Earliest(r.outage, t.UnknownSince)
		}
	}
	if r.outage.IsZero() || all.SourceIsDown() {
		return nil
	}
	if err := r.records.RecordOutage(ctx, r.g.Config.Tables, r.outage, all.Time); err != nil {
		return err
	}
	r.outage = time.Time{}
	return nil
}

// gathered is what the loop knows of all its tables at one moment.
type gathered struct {
	replicated, unreplicated []*table
	// whole says that the source has no other selected table, as of the time listed.
	whole  bool
	listed time.Time
	// sightings is nil while the first polls are under way.
	sightings  map[string]watch.Sighting
	sourceDown bool
}

func (r *recorder) gather() (seen gathered) {
	r.mu.Lock()
	tables := r.sorted
	seen.whole, seen.listed = r.listingError == "" && len(r.problems) == 0 && !r.listedAt.IsZero(), r.listedAt
	r.mu.Unlock()

	seen.replicated, seen.sightings = make([]*table, 0, len(tables)), make(map[string]watch.Sighting, len(tables))
	starting := false
	for _, t := range tables {
		t.edit(func() {
			seen.sightings[t.name] = watch.Sighting{InSync: replica.Latest(t.inSync, t.settled.inSync()), BehindSince: t.gap.Since}
			seen.sourceDown = seen.sourceDown || t.row.SourceDown
			switch {
			case t.row.State == status.Starting:
				starting, seen.whole = true, false
			case t.published != nil || t.row.State == status.Promoted:
				seen.replicated = append(seen.replicated, t)
			default:
				seen.unreplicated = append(seen.unreplicated, t)
			}
		})
	}
	if starting && time.Since(r.started) < firstPollsWait {
		seen.sightings = nil
	}
	return seen
}

func selections(tables []*table) []selection.Table {
	selected := make([]selection.Table, len(tables))
	for i, t := range tables {
		selected[i] = t.selection()
	}
	return selected
}

func (r *recorder) record(ctx context.Context, seen gathered) error {
	if r.history == nil {
		history, err := r.records.History(ctx)
		if err != nil {
			return err
		}
		r.history = &history
	}
	// A table that has no replica is recorded at once. Anything else can wait while the estate is large.
	if len(seen.unreplicated) == 0 && time.Since(r.compared) < r.pacedSlowly(0) {
		return nil
	}
	now := watch.Selection{
		Rules: r.g.Config.Tables, Replicated: selections(seen.replicated), Unreplicated: selections(seen.unreplicated), Whole: seen.whole,
	}
	if !r.isCurrent() {
		// The tables may have the settings of the next config by now.
		return nil
	}
	err := r.records.Record(ctx, r.history, now)
	r.compared = time.Time{}
	if err == nil && len(now.Unreplicated) == 0 && now.Whole {
		r.compared = time.Now()
	}
	return err
}

func (r *recorder) isCurrent() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current == r.g
}

func (r *recorder) save(ctx context.Context, sightings map[string]watch.Sighting, listed time.Time) error {
	// A table that is polled at the config's interval is never more than one behind another, and a slow poll gets a second.
	look, err := watch.NewLook(r.g.Config.Tables, listed, sightings, 2*r.g.Config.Interval)
	if err != nil || look.InSync.IsZero() || r.saved != nil && look.InSync.Equal(r.saved.InSync) && maps.Equal(look.Others, r.saved.Others) {
		return err
	}
	if err := r.records.Save(ctx, look); err != nil {
		return err
	}
	r.saved = look
	return nil
}

// warn says a thing once, until it has worked again.
func (r *recorder) warn(message string, err error) {
	if err != nil && !r.warned[message] {
		r.g.Engine.Log.Warn(message, "error", err)
	}
	r.warned[message] = err != nil
}
