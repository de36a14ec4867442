package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
)

func (t *table) reachable() bool { return t.Open() && t.source.Err == nil }

// catchUp syncs the tables whose source answers, and refuses those whose source still moves.
func (p promotion) catchUp(ctx context.Context, tables []*table, units [][]*table) {
	defer p.selected.Display.Begin("catching up with the source")()
	replica.Step(tables, func(t *table) error {
		t.source = p.selected.Source.Look(ctx, t.replica.Source)
		if t.source.Err == nil && !t.replica.Owned && !t.source.Document.Is(t.replica.Summary().Origin) {
			t.source = replica.Sighting{Err: errors.New("this config's source is not its own")}
		}
		if errors.Is(t.source.Err, catalog.ErrNotFound) {
			return p.checkNotRenamed(ctx, t)
		}
		return nil
	})
	if !slices.ContainsFunc(tables, (*table).reachable) {
		return
	}
	quiet := time.Now().Add(p.Quiet)
	done := p.selected.Display.Count("syncing", len(tables))
	replica.Each(units, func(unit []*table) {
		defer done(len(unit))
		p.sync(ctx, unit)
	})
	err := replica.Sleep(ctx, time.Until(quiet))
	replica.Step(tables, func(t *table) error {
		before := t.source
		if before.Err != nil || err != nil {
			return err
		}
		t.source = p.selected.Source.Look(ctx, t.replica.Source)
		switch {
		case !t.source.At.IsZero() && !t.source.Pointer.Same(before.Pointer):
			return errors.New("the source is still being written to; stop its writers and run this again, " +
				"or give --without-source to leave their commits behind")
		case t.syncErr != nil && !t.isGuarded() && t.source.Err == nil:
			// If the source has stopped answering meanwhile, this is an outage after all.
			return fmt.Errorf("the source answers, but the last sync failed (--without-source promotes what is there): %w", t.syncErr)
		}
		return nil
	})
}

// checkNotRenamed refuses to take a table for gone that the source has under a name with no replica yet.
func (p promotion) checkNotRenamed(ctx context.Context, t *table) error {
	for _, other := range p.selected.Tables {
		if other.State != replica.NoReplica || t.replica.State.IsPromoted() {
			continue
		}
		if seen := p.selected.Source.Look(ctx, other.Source); seen.Err == nil && seen.Document.Is(t.replica.Summary().Origin) {
			return fmt.Errorf("the source has renamed it to %s; run `icemirror sync` and promote again, or give --without-source", other.Source)
		}
	}
	return nil
}

// sync gives a unit its last pass. It ends early if the source stops answering.
func (p promotion) sync(ctx context.Context, unit []*table) {
	var tables []selection.Table
	for _, t := range unit {
		// A promoted replica takes no pass, and without all its members a group gets no cut.
		r := t.replica
		if !t.reachable() || r.State.IsPromoted() || !r.Owned {
			return
		}
		settings := r.Settings
		settings.Group = t.group
		tables = append(tables, selection.Table{Source: r.Source, Destination: r.Name, Settings: settings})
	}
	syncing, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		for replica.Sleep(syncing, p.selected.Source.Timeout) == nil {
			// Were this look cut short, it would pass for the source's silence.
			if p.selected.Source.Look(ctx, tables[0].Source).Err != nil {
				return
			}
		}
	}()
	results := p.syncUnlessGuarded(syncing, unit, tables)
	if results == nil {
		return
	}
	// If one member would not be synced, the group would get no new cut.
	allSynced := !slices.ContainsFunc(results, func(result replica.Synced) bool { return result.Err != nil }) &&
		!slices.ContainsFunc(unit, func(t *table) bool { return t.replica.State != replica.Following })
	for i, t := range unit {
		if isFailure(results[i]) {
			t.syncErr = results[i].Err
		}
		if p.dryRun {
			t.wouldSync = allSynced
			for _, alert := range results[i].Alerts {
				t.Warn("the sync will make a guard fire: %s", alert)
			}
			continue
		}
		if results[i].Err == nil && results[i].Receipts != t.replica.Folder() {
			// The source has a new table, which the config follows.
			t.replica.Ledger = p.Destination.Ledger(results[i].Receipts)
		}
		p.Destination.Inspect(ctx, t.replica)
	}
}
