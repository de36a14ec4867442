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

// reachable reports whether the table is still being worked on, and its source answers.
func (t *table) reachable() bool { return t.Open() && t.source.Err == nil }

// lookAtSource takes the first look at each table's source, against which a later one shows whether it still moves.
func (p promotion) lookAtSource(ctx context.Context, tables []*table) {
	byPriority(tables, p.selected.Display.Count("asking the source", len(tables)), func(t *table) error {
		r := t.replica
		t.source = p.firstLook(ctx, r)
		t.source.Forget()
		if t.source.Err == nil {
			t.firstSeen = new(t.source.Pointer)
		}
		return nil
	})
	p.refuseRenamed(ctx, tables)
}

// refuseRenamed keeps a table from passing for dropped or re-created while the source has it under another name.
func (p promotion) refuseRenamed(ctx context.Context, tables []*table) {
	isGone := func(t *table) bool { return t.Open() && errors.Is(t.source.Err, catalog.ErrNotFound) }
	names := p.selected.WithoutReplica()
	if len(names) == 0 && !slices.ContainsFunc(tables, isGone) {
		return
	}
	var suspects []*table
	for _, t := range tables {
		moved := t.reachable() && t.lacksCommits()
		if moved {
			names = append(names, t.replica.Source)
		}
		if (moved || isGone(t)) && !t.replica.State.IsPromoted() {
			suspects = append(suspects, t)
		}
	}
	if len(suspects) == 0 {
		return
	}
	// Of two names for one table, the later counts. That is the replica's own, if it still has the table.
	found := p.selected.Source.Identify(ctx, names)
	for _, t := range suspects {
		if name, known := found[t.replica.Summary().Origin.UUID]; known && name.String() != t.replica.Source.String() {
			t.Fail(fmt.Errorf("the source has renamed it to %s; run `icemirror sync` and promote again, or give --without-source", name))
		}
	}
}

// checkSourceStopped is for a table that is a primary already, whose source may have gone on without it.
func (p promotion) checkSourceStopped(ctx context.Context, t *table) error {
	if !t.replica.Owned {
		return nil
	}
	seen := p.selected.Source.Look(ctx, t.replica.Source)
	if seen.Err != nil {
		return nil
	}
	written := t.replica.SourceWritten(seen.Document, seen.Pointer)
	if written.IsZero() {
		return nil
	}
	err := fmt.Errorf("it is a primary already, and lacks a commit that the source took at %s; stop the source's writers, "+
		"and `icemirror failback %s --dry-run` shows what would be set aside", replica.Stamp(written), t.argument())
	if p.Planned {
		return err
	}
	t.Warn("%v", err)
	return nil
}

// firstLook reads the metadata only if nothing else shows that the source is the replica's own.
func (p promotion) firstLook(ctx context.Context, r *replica.Replica) replica.Sighting {
	if r.Owned {
		return p.selected.Source.LookAtPointer(ctx, r.Source)
	}
	seen := p.selected.Source.Look(ctx, r.Source)
	if seen.Err == nil && !seen.Document.Is(r.Summary().Origin) {
		return replica.Sighting{Err: errors.New("this config's source is not its own")}
	}
	return seen
}

// catchUp syncs a unit whose source answers, and refuses it if that has moved by the time given.
func (p promotion) catchUp(ctx context.Context, unit []*table, quiet time.Time) {
	if !slices.ContainsFunc(unit, (*table).reachable) {
		return
	}
	lone := unit[0].group == ""
	if lone && !unit[0].lacksCommits() {
		// Whether it needs a pass must not rest on a state from before its turn came.
		p.recall(ctx, unit)
	}
	// A source whose storage is down gets no pass, which would only wait for it.
	replica.Step(unit, func(t *table) error {
		p.lookAgain(ctx, t)
		return nil
	})
	needsPass := !lone || !unit[0].replica.HasAllOf(unit[0].source)
	if needsPass {
		p.sync(ctx, unit)
	}
	err := replica.Sleep(ctx, time.Until(quiet))
	replica.Step(unit, func(t *table) error {
		if t.firstSeen == nil || err != nil {
			return err
		}
		if needsPass || t.source.At.Before(quiet) {
			p.lookAgain(ctx, t)
		}
		switch {
		case !t.source.At.IsZero() && !t.source.Pointer.Same(*t.firstSeen):
			return errors.New("the source is still being written to; stop its writers and run this again, " +
				"or give --without-source to leave their commits behind")
		case t.syncErr != nil && !t.isGuarded() && t.source.Err == nil:
			// If the source has stopped answering meanwhile, this is an outage after all.
			return fmt.Errorf("the source answers, but the last sync failed (--without-source promotes what is there): %w", t.syncErr)
		}
		return nil
	})
}

// lookAgain leaves alone a source that has once failed to answer.
func (p promotion) lookAgain(ctx context.Context, t *table) {
	if t.source.Err == nil {
		t.source = p.selected.Source.LookAgain(ctx, t.replica.Source, t.source)
	}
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
