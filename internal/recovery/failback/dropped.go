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
	"github.com/icemirror/icemirror/state"
)

// A catalog that has lost a table looks like one in which it was dropped. So only
// the operator can say which it is, table by table, and no file is deleted either way.

// drop takes the drops that the operator has named to the source.
func (c *changes) drop(ctx context.Context) {
	for _, name := range c.op.Drop {
		called := slices.DeleteFunc(c.ours(), func(r *replica.Replica) bool { return !r.IsCalled(name) })
		lost := slices.DeleteFunc(slices.Clone(called), func(r *replica.Replica) bool { return r.State != replica.PromotedLost })
		done := slices.ContainsFunc(called, func(r *replica.Replica) bool { return replica.IsDropped(r.Summary()) })
		if len(lost) == 0 && !done {
			t := c.addResult(catalog.Name{})
			t.Table = name
			t.Fail(errors.New("--drop takes the whole name of a promoted table that the destination no longer has, and this is none; " +
				"`icemirror failback --dry-run` lists them"))
		}
		for _, r := range lost {
			if t := c.add(r); t.Open() {
				t.Table, t.Change = r.Source.String(), WasDropped
				t.Fail(c.dropOne(ctx, t))
			}
		}
	}
}

func (c *changes) dropOne(ctx context.Context, t *table) error {
	r := t.replica
	if _, err := t.inspect(ctx, replica.Finish); err != nil {
		return err
	}
	if err := cmp.Or(t.checkAgreed(), t.checkGone(ctx), t.checkNotUndone()); err != nil {
		return err
	}
	if t.old != nil {
		if err := cmp.Or(c.checkCatalogKept(), t.checkOldPrimary(ctx), t.checkCanDrop(ctx)); err != nil {
			return err
		}
		if err := t.dropAtSource(ctx); err != nil {
			return err
		}
	}
	if t.op.Destination.Managed() {
		t.Warn("the destination's catalog has deleted its recovery points along with it")
	} else if err := t.giveUpBrokenPoints(ctx); err != nil {
		return err
	}
	if !t.dryRun {
		if err := t.endAsDropped(ctx); err != nil {
			return err
		}
	}
	if c.selected.IsSpelledOut(r.Source) && r.Pointer == nil {
		t.Warn("take it out of tables, or sync and status will go on asking for it")
	}
	t.End(Dropped)
	return nil
}

// checkGone fails unless the destination is known not to have the table under any name.
func (t *table) checkGone(ctx context.Context) error {
	r := t.replica
	if r.State != replica.PromotedLost || r.HasEntry() {
		return fmt.Errorf("the destination's catalog still has it, so it is not dropped at the source: %w", r.Refusal())
	}
	found, searchErr := t.op.Destination.AsSource().Search(ctx, func(table replica.Found) bool {
		properties := r.Recognise(table.Document).Properties
		return properties[metadata.Receipts] == r.Folder() || properties[replica.Upstream+metadata.Receipts] == r.Folder()
	})
	if found != nil {
		return fmt.Errorf("it was not dropped, but is called %s now: %w", found.Name, r.Refusal())
	}
	if searchErr != nil && t.old != nil {
		return fmt.Errorf("it may only have been renamed; if you know better, %s, and run this again: %w", t.dropByHand(), searchErr)
	}
	return replica.UnlessDenied(searchErr)
}

// checkCatalogKept refuses a destination that has none left of several tables.
func (c *changes) checkCatalogKept() error {
	expected := 0
	for _, r := range c.ours() {
		if r.InCatalog() {
			return nil
		}
		if r.State == replica.PromotedLost || r.State == replica.Unregistered {
			expected++
		}
	}
	if expected < 2 || slices.ContainsFunc(c.tables, func(t *table) bool { return t.newTable != nil }) {
		return nil
	}
	return errors.New("the destination's catalog has none of this config's tables, so it may have lost them, or be the wrong one; " +
		"`icemirror restore --register` brings them back. " +
		"If all were dropped on purpose, drop them at the source yourself, and run this again")
}

func (t *table) dropByHand() string {
	return t.sourceSide().HowToDrop("the source's "+t.old.Name.String(), t.old.Name)
}

func (t *table) checkCanDrop(ctx context.Context) error {
	home := t.sourceSide()
	limits, err := home.Limits(ctx)
	if home.Managed() || limits.KeepsViews && t.old.Name.View {
		return fmt.Errorf("the source's catalog drops %s only along with its files, which icemirror never asks for; "+
			"drop it there yourself, and run this again", t.old.Name)
	}
	return err
}

// dropAtSource takes the old primary's name away, and leaves its files.
func (t *table) dropAtSource(ctx context.Context) error {
	r, old := t.replica, t.old
	origin, err := t.homeOrigin()
	if err != nil {
		return err
	}
	if !t.dryRun {
		if err := t.barWayBack(ctx, origin); err != nil {
			return err
		}
	}
	if err := t.keepUnreplicated(ctx, origin); err != nil {
		return err
	}
	t.MetadataLocation = old.Pointer.Location
	if folder := t.sourceSide().FolderOf(old.Name); folder != "" {
		t.MetadataLocation = ""
		t.Warn("its files stay in %s, which an engine deletes when it drops any later table called %s", folder, old.Name)
	} else {
		t.Warn("the source's %s leaves its catalog, and its files stay in %s; registering %s brings it back",
			old.Name, old.Location, old.Pointer.Location)
	}
	if t.dryRun {
		t.op.vacated[old.Name.String()] = true
		return nil
	}
	// No catalog's drop is conditional, so both sides are checked again just before it.
	t.op.Destination.Inspect(ctx, r)
	now, err := t.sourceSide().Load(ctx, old.Name)
	if err != nil {
		return err
	}
	if r.State != replica.PromotedLost || replica.SameFence(t.fence)(r.Summary()) != nil || now != nil && !now.Same(old.Pointer) {
		return errors.New("it has changed on one of the two sides meanwhile, so it is not dropped; run this again to see how it stands")
	}
	dropErr := t.op.Source.Catalog.Drop(ctx, old.Name)
	// A lost reply looks like a failure, so the catalog has the last word.
	if now, err = t.sourceSide().Load(ctx, old.Name); err != nil || now != nil {
		return fmt.Errorf("drop the source's %s: %w; use credentials that may drop it or %s, and run this again",
			old.Name, cmp.Or(dropErr, err, replica.ErrChanged), t.dropByHand())
	}
	return nil
}

// barWayBack keeps a failback that began before the drop from creating the table at the source again.
func (t *table) barWayBack(ctx context.Context, origin *state.Origin) error {
	back := t.replica.Back
	if err := start(ctx, back, origin); err != nil {
		return err
	}
	if back.Summary().Promoted == nil {
		if err := back.Append(ctx, state.Receipt{Kind: state.Promote}, nil); err != nil {
			return err
		}
	}
	// No catalog would refuse a pass that creates the name anew. The empty name waits for all passes.
	return t.op.Destination.AwaitPasses(ctx, back, catalog.Name{}, t.op.Log)
}

// keepUnreplicated keeps an old primary with commits that never reached the destination, where the drop was decided.
// In a catalog that is made of files a drop deletes the metadata, so there it is always kept.
func (t *table) keepUnreplicated(ctx context.Context, origin *state.Origin) error {
	r, home := t.replica, t.sourceSide()
	promoted, known, err := r.Ledger.Point(t.fence.Metadata)
	if err != nil {
		return err
	}
	returned, ours, err := home.PointAt(ctx, r.Back, t.old.Pointer, t.old.Document)
	if err != nil {
		return err
	}
	replicated := ours || known && isVersion(t.old.Document, promoted.Source)
	if replicated && home.FolderOf(t.old.Name) == "" {
		return nil
	}
	if returned.Metadata != "" {
		promoted = returned
	}
	kept := newStranded(*t.old, r.Source, atSource, t.old.Lacks(promoted, replica.Document{Table: &metadata.Table{}}))
	if err := t.placeAtSource(ctx, &kept, origin); err != nil {
		return err
	}
	return t.keepStranded(ctx, &kept, nil)
}

// endAsDropped ends the promotion. The replica keeps its recovery points, as one that was replaced does.
func (t *table) endAsDropped(ctx context.Context) error {
	r := t.replica
	if !replica.IsDropped(r.Summary()) {
		if err := r.Append(ctx, replica.Dropping(), replica.SameFence(t.fence)); err != nil {
			return err
		}
	}
	return r.Append(ctx, state.Receipt{Kind: state.Demote, Reason: "it was dropped"}, replica.SameFence(t.fence))
}

// ifDropped adds a way on to the refusal of a promoted table that the destination has lost.
func (t *table) ifDropped(refusal error) error {
	r := t.replica
	if r.State != replica.PromotedLost || r.HasEntry() {
		return refusal
	}
	t.Change = WasDropped
	command := "icemirror failback " + t.argument()
	if t.op.Finish {
		command += " --finish"
	}
	return fmt.Errorf("%w; if it was dropped on purpose, `%s --drop %s` drops it at the source too, and deletes no file",
		refusal, command, t.argument())
}
