package follow

import (
	"context"
	"maps"
	"slices"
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
	now, sightings, listed, current := r.gather()
	if !current {
		return
	}
	r.warn(watch.NotRecorded, r.record(ctx, now))
	if !r.indexed && len(now.Replicated) > 0 {
		r.indexed = true
		r.indexing.Go(func() { r.g.Engine.IndexNames(ctx) })
	}
	r.warn("cannot save the last look at the source, so a promotion without it will know only of the last publish",
		r.save(ctx, sightings, listed))
	r.warn("cannot record an outage of the source, so a period's report will not show it", r.noteOutage(ctx))
}

func (r *recorder) noteOutage(ctx context.Context) error {
	// A report on all tables is dear, and seldom needed.
	if r.outage.IsZero() && !slices.ContainsFunc(r.allTables(), (*table).isSourceDown) {
		return nil
	}
	all := r.Report()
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

func (t *table) isSourceDown() (down bool) {
	t.edit(func() { down = t.row.SourceDown })
	return down
}

// gather returns no sightings while the first polls are under way.
func (r *recorder) gather() (now watch.Selection, sightings map[string]watch.Sighting, listed time.Time, current bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now = watch.Selection{Rules: r.g.Config.Tables, Whole: r.listingError == "" && len(r.problems) == 0 && !r.listedAt.IsZero()}
	sightings = make(map[string]watch.Sighting, len(r.tables))
	now.Replicated = make([]selection.Table, 0, len(r.tables))
	starting := false
	for name, t := range r.tables {
		t.edit(func() {
			sightings[name] = watch.Sighting{InSync: replica.Latest(t.inSync, t.settled.inSync()), BehindSince: t.gap.Since}
			switch {
			case t.row.State == status.Starting:
				starting, now.Whole = true, false
			case t.published != nil || t.row.State == status.Promoted:
				now.Replicated = append(now.Replicated, t.selected)
			default:
				now.Unreplicated = append(now.Unreplicated, t.selected)
			}
		})
	}
	if starting && time.Since(r.started) < firstPollsWait {
		sightings = nil
	}
	return now, sightings, r.listedAt, r.current == r.g
}

func (r *recorder) record(ctx context.Context, now watch.Selection) error {
	if r.history == nil {
		history, err := r.records.History(ctx)
		if err != nil {
			return err
		}
		r.history = &history
	}
	// A table that has no replica is recorded at once. Anything else can wait while the estate is large.
	if len(now.Unreplicated) == 0 && time.Since(r.compared) < r.pacedSlowly(0) {
		return nil
	}
	err := r.records.Record(ctx, r.history, now)
	r.compared = time.Time{}
	if err == nil && len(now.Unreplicated) == 0 && now.Whole {
		r.compared = time.Now()
	}
	return err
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
