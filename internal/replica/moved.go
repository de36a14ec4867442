package replica

import (
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

var errWrittenTo = errors.New("the replica has been written to")

// CheckNotInUse is for a replica that the catalog seems to have lost. It refuses if someone has renamed it and
// written to it, as after a promotion by hand: once it follows its source again, a prune would delete that table's files.
func (d Destination) CheckNotInUse(ctx context.Context, l *ledger.Ledger) error {
	// A search reads the whole catalog, which is too much for each table of one that was lost.
	if written, err := d.wasWrittenTo(ctx, l); !written {
		return err
	}
	moved, err := d.AsSource().Search(ctx, func(table Found) bool {
		if table.Properties[metadata.Receipts] != l.Folder() && table.Properties[Upstream+metadata.Receipts] != l.Folder() {
			return false
		}
		_, ours, _ := d.PointAt(ctx, l, table.Pointer, table.Document)
		return !ours
	})
	if errors.Is(err, catalog.ErrNoCatalog) {
		// The first table that is registered makes it.
		return nil
	}
	if moved == nil {
		return UnlessDenied(err)
	}
	what := "commits that icemirror did not make"
	if moved.IsAheadOf(l) {
		what = laterVersion
	}
	return fmt.Errorf("%s has this table's UUID and folder, and %s; rename it back to %s, "+
		"or copy out what you need of it and drop it without purging, and run this again", moved.Name, what, l.Summary().Published.Table)
}

// wasWrittenTo reports whether a replica's folder has a metadata file of someone else's that is no older than its last version.
func (d Destination) wasWrittenTo(ctx context.Context, l *ledger.Ledger) (bool, error) {
	summary := l.Summary()
	if summary.Published == nil || !OwnsFolder(l) || d.Managed() {
		return false, nil
	}
	since := summary.Published.Published.Add(-ledger.ClockSkew)
	err := d.Store.List(ctx, summary.Origin.Folder, "", func(object store.Object) error {
		if !isMetadataFile(object.Path) || object.Modified.Before(since) {
			return nil
		}
		if _, listed, err := l.File(summary.Relative(object.Path)); listed || err != nil {
			return err
		}
		document, err := ReadFile(ctx, d.Store, object.Path)
		if IsLost(err) {
			return nil
		} else if err != nil {
			return err
		}
		// Some catalogs write a file of their own for each version.
		if _, ours, err := d.PointAt(ctx, l, catalog.Pointer{Location: object.Path}, document); ours || err != nil {
			return err
		}
		return errWrittenTo
	})
	if errors.Is(err, errWrittenTo) {
		return true, nil
	}
	return false, err
}
