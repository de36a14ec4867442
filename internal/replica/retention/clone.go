package retention

import (
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
)

// RemoveClone drops a drill's clone, deletes its folder, and last ends its pin, so that whatever is left can still be found.
// The caller has proof that nobody wants the clone, under this name or another.
func RemoveClone(ctx context.Context, d replica.Destination, r *replica.Replica, clone replica.Clone) error {
	if !d.Managed() {
		if err := dropClone(ctx, d, r, clone); err != nil {
			return fmt.Errorf("remove %s: %w", clone.Name, err)
		}
	}
	return clone.Pin.End(ctx, r.Ledger, "")
}

func dropClone(ctx context.Context, d replica.Destination, r *replica.Replica, clone replica.Clone) error {
	table, err := d.AsSource().Find(ctx, clone.Name)
	if err == nil && table.UUID() == clone.UUID || errors.Is(err, store.ErrNotFound) {
		err = d.Catalog.Drop(ctx, clone.Name)
	}
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	folder, err := d.CloneFolder(ctx, clone)
	if err != nil {
		return err
	}
	if scope.Overlap(folder, r.Summary().Origin.Folder) {
		return fmt.Errorf("its folder %s overlaps the replica's", folder)
	}
	paths, err := store.Paths(ctx, d.Store, folder, "")
	if err != nil {
		return err
	}
	return deleteAll(ctx, d.Store, paths)
}

// markClone marks what a clone can still read, where the point that it was made from has been given up or does not cover it.
func (p *prune) markClone(ctx context.Context, pin replica.Pin) error {
	var tables []replica.Found
	clone, err := p.replica.CloneOf(pin)
	if err == nil {
		tables, err = p.destination.LocateAll(ctx, &p.replica, clone)
	}
	if err != nil {
		return fmt.Errorf("the table of the pin %s may still exist: %w; %s", pin.Name(), err, p.ifItIsGone(pin))
	}
	for _, table := range tables {
		if err := p.markListedFiles(ctx, table); err != nil {
			return err
		}
	}
	return nil
}

func (p *prune) markListedFiles(ctx context.Context, found replica.Found) error {
	if found.Table == nil {
		return nil
	}
	p.marks.keys.Add(found.Table)
	for _, snapshot := range found.Snapshots {
		files, err := replica.FilesOf(ctx, replica.Manifests{Store: p.store, Keys: p.marks.keys}, snapshot)
		if err != nil {
			return err
		}
		for _, file := range files {
			// What has been given up is beyond keeping.
			if record, listed, err := p.replica.File(p.base.Relative(file)); err != nil {
				return err
			} else if listed {
				p.marks.add(record.Kind, link{path: file, size: record.Size})
			}
		}
	}
	return nil
}

func (p *prune) ifItIsGone(pin replica.Pin) string {
	return fmt.Sprintf("if it is gone, run `icemirror release %s --pin %s`", p.argument(), replica.Argument(pin.Name()))
}
