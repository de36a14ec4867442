package follow

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/watch"
)

const (
	// The last look is saved once in an interval, within these bounds.
	minLookEvery, maxLookEvery = 5 * time.Second, time.Minute
	wordTimeout                = 5 * time.Second
	// firstPollsWait is how long a table that has not been polled keeps an earlier run's look from being replaced.
	firstPollsWait = time.Minute
)

// witness leaves word at the destination of what the loop sees of the source, for the day on which neither is there.
type witness struct {
	*Loop
	g       *generation
	records watch.Records
	history *watch.History
	saved   *watch.Look
	warned  map[string]bool
	// indexed says that the warehouse's index of names has been seen to.
	indexed  bool
	indexing sync.WaitGroup
	// outage is the start of one that has put a table in breach, until its end has been recorded.
	outage time.Time
}

func (l *Loop) leaveWord(ctx context.Context, g *generation) {
	w := witness{Loop: l, g: g, records: g.Engine.Destination.Watch(), warned: map[string]bool{}}
	every := min(max(g.Config.Interval, minLookEvery), maxLookEvery)
	for pause := time.Second; sleep(ctx, pause, l.lookNow); pause = min(2*pause, every) {
		w.write(ctx)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), wordTimeout)
	defer cancel()
	w.write(last)
	w.indexing.Wait()
}

func (w *witness) write(ctx context.Context) {
	now, sightings, listed, current := w.gather()
	if !current {
		return
	}
	w.warn(watch.NotRecorded, w.record(ctx, now))
	if !w.indexed && len(now.Replicated) > 0 {
		w.indexed = true
		w.indexing.Go(func() { w.g.Engine.IndexNames(ctx) })
	}
	w.warn("cannot save the last look at the source, so a promotion without it will know only of the last publish",
		w.save(ctx, sightings, listed))
	w.warn("cannot record an outage of the source, so a period's report will not show it", w.noteOutage(ctx))
}

func (w *witness) noteOutage(ctx context.Context) error {
	all := w.Report()
	for i := range all.Tables {
		if t := &all.Tables[i]; t.SourceDown && t.Breach && t.MetadataLocation != "" {
			w.outage = replica.Earliest(w.outage, t.UnknownSince)
		}
	}
	if w.outage.IsZero() || all.SourceIsDown() {
		return nil
	}
	if err := w.records.RecordOutage(ctx, w.g.Config.Tables, w.outage, all.Time); err != nil {
		return err
	}
	w.outage = time.Time{}
	return nil
}

// gather returns no sightings while the first polls are under way.
func (w *witness) gather() (now watch.Selection, sightings map[string]watch.Sighting, listed time.Time, current bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now = watch.Selection{Rules: w.g.Config.Tables, Whole: w.listingError == "" && len(w.problems) == 0 && !w.listedAt.IsZero()}
	sightings = make(map[string]watch.Sighting, len(w.tables))
	starting := false
	for name, t := range w.tables {
		t.edit(func() {
			sightings[name] = watch.Sighting{InSync: t.inSync, BehindSince: t.gap.Since}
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
	if starting && time.Since(w.started) < firstPollsWait {
		sightings = nil
	}
	return now, sightings, w.listedAt, w.current == w.g
}

func (w *witness) record(ctx context.Context, now watch.Selection) error {
	if w.history == nil {
		history, err := w.records.History(ctx)
		if err != nil {
			return err
		}
		w.history = &history
	}
	return w.records.Record(ctx, w.history, now)
}

func (w *witness) save(ctx context.Context, sightings map[string]watch.Sighting, listed time.Time) error {
	// A table that is polled at the config's interval is never more than one behind another, and a slow poll gets a second.
	look, err := watch.NewLook(w.g.Config.Tables, listed, sightings, 2*w.g.Config.Interval)
	if err != nil || look.InSync.IsZero() || w.saved != nil && look.InSync.Equal(w.saved.InSync) && maps.Equal(look.Others, w.saved.Others) {
		return err
	}
	if err := w.records.Save(ctx, look); err != nil {
		return err
	}
	w.saved = look
	return nil
}

// warn says a thing once, until it has worked again.
func (w *witness) warn(message string, err error) {
	if err != nil && !w.warned[message] {
		w.g.Engine.Log.Warn(message, "error", err)
	}
	w.warned[message] = err != nil
}
