package follow

import (
	"context"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// A catalog that lists slowly is listed for at most a tenth of the time.
const (
	listingPause    = 9
	maxListingPause = 10 * time.Minute
)

// The whole source is listed once in so many listings of the selected tables, and for at most a hundredth of the time.
const (
	surveyFactor = 15
	surveyPause  = 99
)

// discover lists the source again and again, to find new tables.
func (l *Loop) discover(ctx context.Context, g *generation) {
	var prompted bool
	for failures := 0; ; {
		began, recent := time.Now(), l.recentlyListed(g)
		var reader catalog.Reader = recent
		if prompted {
			// A table has gone missing, and its new name may be newer than the last listing.
			reader = g.Engine.Source.Catalog
		}
		choice, err := g.Selector.Choose(ctx, reader, nil)
		if err == nil && len(choice.Tables) == 0 && l.countReplicas() > 0 {
			err = replica.CheckSourceUp(ctx, g.Engine.Source.Catalog)
		}
		choice.Problems = g.Engine.Destination.ExcuseRetired(ctx, choice.Problems)
		if !l.listed(ctx, g, recent.asOf, choice, err) {
			return
		}
		if err != nil {
			failures++
			sleep(ctx, backoff(g.Config.Settings, failures), nil)
			continue
		}
		failures = 0
		cadence := slowInterval(g.Config.Interval)
		rest := max(cadence/slowFactor, min(listingPause*time.Since(began), maxListingPause))
		sleep(ctx, rest, nil)
		due := time.Now().Add(jitter(l.pacedSlowly(cadence)) - rest)
		sleep(ctx, time.Until(due), l.relist)
		prompted = time.Now().Before(due)
	}
}

// listed takes in a listing, unless its setup is no longer the current one.
func (l *Loop) listed(ctx context.Context, g *generation, asOf time.Time, choice selection.Choice, err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() != nil {
		return false
	}
	if err != nil {
		if l.listingError == "" {
			g.Engine.Log.Warn("cannot search for new tables; those that are known are still polled", "error", err)
		}
		l.listingError = g.redactor.Redact(err.Error())
		return true
	}
	if l.listingError != "" {
		g.Engine.Log.Info("the source can be listed again")
	}
	l.listingError, l.listedAt = "", asOf.UTC()
	if l.regroupDue || !l.followsAsListed(choice.Tables) {
		l.listedLast = make(map[string]bool, len(choice.Tables))
		for _, table := range choice.Tables {
			l.listedLast[table.Source.String()] = true
		}
		l.reconcile(choice.Tables, nil)
	}

	since := map[string]time.Time{}
	for _, row := range l.problems {
		since[row.Name] = row.UnknownSince
	}
	l.problems = status.Unselectable(choice, g.Config.RPO)
	for i := range l.problems {
		row := &l.problems[i]
		row.Reason, row.UnknownSince = g.redactor.Redact(row.Reason), since[row.Name]
		if row.UnknownSince.IsZero() {
			row.UnknownSince = time.Now().UTC()
			g.Engine.Log.Warn("selected, and not listed as a table that can be replicated", "table", row.Name, "reason", row.Reason)
		}
	}
	return true
}

// followsAsListed reports whether these are the tables that were found last time, and all are followed. The caller holds l.mu.
func (l *Loop) followsAsListed(tables []selection.Table) bool {
	return len(tables) == len(l.listedLast) && !slices.ContainsFunc(tables, func(table selection.Table) bool {
		t := l.tables[table.Source.String()]
		return t == nil || !l.listedLast[t.name] || t.selection().Source.View != table.Source.View
	})
}

func (l *Loop) countReplicas() (count int) {
	for _, t := range l.allTables() {
		t.edit(func() {
			if t.published != nil {
				count++
			}
		})
	}
	return count
}

// countUnselected lists the whole source now and then, since it may be far larger than what is selected.
func (l *Loop) countUnselected(ctx context.Context, g *generation) {
	for ctx.Err() == nil {
		began := time.Now()
		unselected := status.CountUnselected(ctx, g.Selector, l.recentlyListed(g))
		l.mu.Lock()
		if unselected != nil && ctx.Err() == nil {
			l.unselected = unselected
		}
		l.mu.Unlock()
		sleep(ctx, max(surveyFactor*slowInterval(g.Config.Interval), surveyPause*time.Since(began)), nil)
	}
}

// addReplicated adds the tables that the destination has replicas or records of. Without it, a
// start while the source is down would show no table, and a dropped one would vanish.
func (l *Loop) addReplicated(ctx context.Context, g *generation) {
	for failures := 1; ctx.Err() == nil; failures++ {
		names, err := replicated(ctx, g)
		if err == nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			if ctx.Err() == nil {
				l.reconcile(nil, names)
			}
			return
		}
		if failures == 1 && ctx.Err() == nil {
			g.Engine.Log.Warn("cannot list the replicas at the destination yet", "error", err)
		}
		sleep(ctx, backoff(g.Config.Settings, failures), nil)
	}
}

// replicated returns the source name of each of the config's replicas, and of the tables that were last known to lack one.
func replicated(ctx context.Context, g *generation) (names []catalog.Name, _ error) {
	entries, _, err := g.Engine.Destination.Registry().All(ctx)
	if err != nil {
		return nil, err
	}
	byReplica := map[string]ledger.Registration{}
	for _, entry := range entries {
		if _, renamed := byReplica[entry.Receipts]; renamed {
			receipts := g.Engine.Destination.Ledger(entry.Receipts)
			// If they cannot be read, the table's own pass will say so.
			if receipts.Refresh(ctx) == nil && receipts.Summary().Published != nil {
				last := receipts.Summary().Published
				entry.Source, entry.Table = last.Source.Table, last.Table
			}
		}
		byReplica[entry.Receipts] = entry
	}
	for _, entry := range byReplica {
		from, fromErr := catalog.ParseName(entry.Source)
		to, toErr := catalog.ParseName(entry.Table)
		from.View = entry.View
		if fromErr == nil && toErr == nil && replica.Owns(g.Selector, from, to) {
			names = append(names, from)
		}
	}
	history, _ := g.Engine.Destination.Watch().History(ctx) // The listing finds these too, once the source answers.
	for _, table := range history.Unreplicated(g.Selector) {
		names = append(names, table.Source)
	}
	return names, nil
}
