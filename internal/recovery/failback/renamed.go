package failback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
)

// namesOf returns the names under which the destination has a promoted table that has lost its own.
func (c *changes) namesOf(r *replica.Replica) (names []catalog.Name) {
	for _, s := range c.unknown {
		if s.err != nil {
			continue
		}
		properties := r.Recognise(s.Document).Properties
		if properties[metadata.Receipts] == r.Folder() && properties[metadata.Role] == metadata.RolePrimary {
			names = append(names, s.Name)
		}
	}
	return names
}

// findRenamed gives each promoted table that was renamed its new names, in memory only.
func (c *changes) findRenamed(ctx context.Context) {
	for _, r := range c.ours() {
		if r.State != replica.PromotedLost {
			continue
		}
		names := c.namesOf(r)
		if len(names) == 0 || !c.asked(r.Source) && !c.asked(r.Name) && !c.isAsked(names[0]) {
			continue
		}
		t := c.add(r)
		t.Fail(c.takeName(ctx, t, names))
	}
}

func (c *changes) takeName(ctx context.Context, t *table, names []catalog.Name) error {
	r := t.replica
	if len(names) > 1 {
		return fmt.Errorf("it is called both %s and %s now; drop one of them without purging, and run this again", names[0], names[1])
	}
	home, err := c.sourceNameOf(names[0])
	switch taken := r.CheckNameFree(); {
	case errors.Is(err, errNotSelected) && taken != nil:
		return fmt.Errorf("it was renamed to %s, and %w; add one and run this again. To give it its name back instead: %w",
			names[0], err, taken)
	case errors.Is(err, errNotSelected):
		return fmt.Errorf("it was renamed to %s, and %w; add one and run this again, "+
			"or give it its name back with `icemirror restore %s --register`", names[0], err, t.argument())
	case err != nil:
		return err
	}
	t.Change, t.FormerName = WasRenamed, r.Source.String()
	r.Rename(home)
	c.op.Destination.Inspect(ctx, r)
	return nil
}

// wasRenamed reports whether the promoted table has another name than when the two sides last agreed.
func (t *table) wasRenamed() bool {
	r := t.replica
	if r.Back == nil || !r.IsPrimary() {
		return false
	}
	name := r.Name.String()
	out, back := r.Summary().Published, r.Back.Summary().Published
	return t.Change == WasRenamed || out == nil || out.Table != name || back != nil && back.Source.Table != name
}

// rename gives the old primaries the names that their promoted tables have now.
func (c *changes) rename(ctx context.Context) {
	pending := slices.DeleteFunc(slices.Clone(c.tables), func(t *table) bool { return !t.Open() || !t.wasRenamed() })
	replica.Step(pending, func(t *table) error { return t.checkRename(ctx) })
	for {
		pending = slices.DeleteFunc(pending, func(t *table) bool { return !t.Open() || t.Change != WasRenamed })
		if len(pending) == 0 {
			return
		}
		t, inRing := nextToRename(pending)
		if inRing {
			t.Fail(t.takeSpareName(ctx))
			continue
		}
		t.Fail(t.renameAtSource(ctx))
		pending = slices.DeleteFunc(pending, func(other *table) bool { return other == t })
	}
}

// nextToRename returns a table whose new name no other of them has, or else one of a ring that have swapped names.
func nextToRename(pending []*table) (next *table, inRing bool) {
	seen := map[*table]bool{}
	for next = pending[0]; !seen[next]; {
		seen[next] = true
		holder := slices.IndexFunc(pending, func(other *table) bool {
			return other != next && other.old != nil && other.old.Name.String() == next.replica.Source.String()
		})
		if holder < 0 {
			return next, false
		}
		next = pending[holder]
	}
	return next, true
}

// checkRename makes all the checks that a failback would, so that no name changes for a table that is then refused.
func (t *table) checkRename(ctx context.Context) error {
	r := t.replica
	if promoted, err := t.inspect(ctx, replica.Failback); !promoted || err != nil && !errors.Is(err, errAnotherTable) {
		t.Change, t.FormerName = "", ""
		return err
	}
	if err := t.findHalfRenamed(ctx); err != nil {
		return err
	}
	if t.old != nil && t.old.Name.String() != r.Source.String() {
		t.Change, t.FormerName = WasRenamed, t.old.Name.String()
		if t.sourceSide().FolderOf(t.old.Name) != "" {
			return fmt.Errorf("it was renamed to %s, and the source's catalog cannot rename a table; give it its name back", r.Name)
		}
	}
	if t.Change != WasRenamed {
		return nil
	}
	return cmp.Or(t.checkAgreed(), t.checkOldPrimary(ctx), t.checkNotLive(), t.checkNotUndone())
}

// findHalfRenamed goes back to a former name that is still there. Glue renames by creating one name and then deleting the other.
func (t *table) findHalfRenamed(ctx context.Context) error {
	if t.old == nil {
		return nil
	}
	out, back := t.replica.Summary(), t.replica.Back.Summary()
	formers := []string{t.spareName().String(), out.SourceName()}
	if back.Published != nil {
		formers[1] = back.Published.Table
	}
	for _, text := range formers {
		former, err := catalog.ParseName(text)
		if err != nil || text == t.old.Name.String() {
			continue
		}
		former.View = t.old.Name.View
		at, err := t.sourceSide().Load(ctx, former)
		if err = replica.UnlessDenied(err); err != nil {
			return err
		}
		if at != nil && at.Same(t.old.Pointer) {
			t.old.Name = former
		}
	}
	return nil
}

func (t *table) spareName() catalog.Name {
	name := t.replica.Source
	name.Table += "_renaming_" + replica.ShortID(t.old.Identity())
	return name
}

// takeSpareName frees a name. If the run dies now, the next one finds the table by its UUID.
func (t *table) takeSpareName(ctx context.Context) error {
	name := t.spareName()
	if err := t.moveOld(ctx, name); err != nil {
		return err
	}
	t.old.Name = name
	return nil
}

// renameAtSource registers the new names last. Until then, `restore --register` can still give the table its old one back.
func (t *table) renameAtSource(ctx context.Context) error {
	r := t.replica
	if t.old == nil || t.old.Name.String() != r.Source.String() {
		taken, err := t.op.sourceHas(ctx, r.Source)
		if err != nil {
			return fmt.Errorf("read the source: %w", err)
		}
		if taken && !t.oldIsAt(ctx, r.Source) {
			return fmt.Errorf("it was renamed to %s, and %w", r.Name, nameTaken(r.Source))
		}
		if err := t.moveOld(ctx, r.Source); err != nil {
			return err
		}
	}
	if t.dryRun {
		return nil
	}
	return t.op.Destination.Registry().Add(ctx, r.Registration())
}

func (t *table) moveOld(ctx context.Context, to catalog.Name) error {
	if err := t.sourceSide().Admit(ctx, to); err != nil || t.old == nil {
		return err
	}
	t.Changes = true
	if t.dryRun {
		t.op.vacated[t.old.Name.String()] = true
		return nil
	}
	// No catalog's rename is conditional, so the name is checked just before it, and the table just after.
	if !t.oldIsAt(ctx, t.old.Name) {
		return fmt.Errorf("the source's %s has changed meanwhile, or cannot be read, so it is not renamed; run this again", t.old.Name)
	}
	err := t.op.Source.Catalog.Rename(ctx, t.old.Name, to)
	if err == nil {
		return t.checkRenamedOurs(ctx, to)
	}
	// A lost reply looks like a failure, so the catalog has the last word.
	if left, loadErr := t.sourceSide().Load(ctx, t.old.Name); loadErr == nil && left == nil && t.oldIsAt(ctx, to) {
		return nil
	}
	return fmt.Errorf("rename the source's %s to %s: %w; run this again, with the right to rename it or after your engine has",
		t.old.Name, to, err)
}

// checkRenamedOurs gives a table its name back that had taken the old primary's at the last moment.
func (t *table) checkRenamedOurs(ctx context.Context, to catalog.Name) error {
	moved, err := t.op.Source.Find(ctx, to)
	if err != nil || moved.Identity() == t.old.Identity() {
		// The next step reads it again, and reports a failure.
		return nil
	}
	if err := t.op.Source.Catalog.Rename(ctx, to, t.old.Name); err != nil {
		return fmt.Errorf("another table had just taken the name %s at the source, and is called %s now; rename it back, and run this again: %w",
			t.old.Name, to, err)
	}
	return fmt.Errorf("another table has just taken the name %s at the source, and keeps it; run this again", t.old.Name)
}

func (t *table) oldIsAt(ctx context.Context, name catalog.Name) bool {
	at, _ := t.sourceSide().Load(ctx, name)
	return t.old != nil && at != nil && at.Same(t.old.Pointer)
}
