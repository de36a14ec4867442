package failback

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

// errAnotherTable says that the source has given the table's name to another.
var errAnotherTable = errors.New("another table")

// findOld finds the old primary, under its name or under one that it was given before the outage.
func (t *table) findOld(ctx context.Context) error {
	r, source := t.replica, t.op.Source
	origin := r.Summary().Origin
	t.old = nil
	named, err := source.Find(ctx, r.Source)
	switch {
	case origin == nil:
		return errors.New("the replica's receipts are gone")
	case err == nil && named.Is(origin):
		t.old = &named
		return nil
	case errors.Is(err, store.ErrNotFound):
		return fmt.Errorf("read the source's metadata: %w; if the old primary's files are lost, drop it from its catalog, "+
			"and failback will copy all of the table", err)
	case err != nil && !errors.Is(err, catalog.ErrNotFound):
		return fmt.Errorf("read the source: %w", err)
	}
	renamed, searchErr := t.searchSource(ctx)
	switch {
	case renamed != nil:
		t.old = renamed
		if !t.wasRenamed() {
			t.Warn("the source has renamed it to %s", renamed.Name)
		}
	case replica.UnlessDenied(searchErr) != nil:
		return fmt.Errorf("whether the source still has %s, under that name or another, cannot be told: %w", r.Source, searchErr)
	case err == nil && !t.op.vacated[r.Source.String()]:
		return fmt.Errorf("the source's %s is now %w (UUID %s); rename it, so that the promoted table can have its name back",
			r.Source, errAnotherTable, named.UUID())
	case searchErr != nil:
		t.Warn("make sure that the source has not renamed it, since not all of its tables could be searched: %v", searchErr)
	}
	return nil
}

// searchSource looks for the table under any name. To create it again beside itself would give two tables one UUID and the same files.
func (t *table) searchSource(ctx context.Context) (*replica.Found, error) {
	origin := t.replica.Summary().Origin
	return t.op.Source.Search(ctx, func(found replica.Found) bool {
		return found.Is(origin) && found.Properties[metadata.Receipts] != t.replica.Folder()
	})
}

// oldFollows reports whether a failback has made the old primary a replica of this table.
func (t *table) oldFollows() bool {
	return t.old != nil && t.old.Properties[metadata.Role] == metadata.RoleReplica &&
		uri.Within(t.old.Properties[metadata.Receipts], t.replica.Folder())
}

// sourceAwaits fails for a table whose promotion has vanished with its receipts, while the source still follows it.
func (o Operator) sourceAwaits(ctx context.Context, r *replica.Replica) error {
	if r.State != replica.NoReplica && r.State != replica.Seeding || o.vacated[r.Source.String()] {
		return nil
	}
	old, err := o.Source.Find(ctx, r.Source)
	if err != nil || old.Properties[metadata.Role] != metadata.RoleReplica {
		return nil
	}
	receipts := old.Properties[metadata.Receipts]
	if !uri.Within(receipts, o.Destination.Warehouse) || !replica.IsWayBack(receipts) {
		return nil
	}
	// The table that it follows may only have another name by now.
	if slices.ContainsFunc(o.promoted, func(folder string) bool { return uri.Within(receipts, folder) }) {
		return nil
	}
	back := o.Destination.Ledger(receipts)
	if err := back.Refresh(ctx); err != nil {
		return fmt.Errorf("the source follows a promoted table whose receipts cannot be read: %w", err)
	}
	if back.Summary().Origin != nil && r.State == replica.NoReplica && o.isRegistered(ctx, old, receipts) {
		return errors.New("the source follows a promoted table that has another name now; " +
			"`icemirror failback` with no table named finds it")
	}
	return fmt.Errorf("the source follows a promoted table that the destination has lost, receipts and all; "+
		"if that is for good, remove the source's icemirror.* properties, give it its gc.enabled back, "+
		"and run `icemirror sync %s`", replica.Argument(r.Source.String()))
}

// isRegistered reports whether the receipts of a way back are those of a replica that commands can find.
func (o Operator) isRegistered(ctx context.Context, old replica.Found, receipts string) bool {
	entries, _ := o.Destination.Registry().Find(ctx, old.Identity())
	return slices.ContainsFunc(entries, func(entry ledger.Registration) bool { return uri.Within(receipts, entry.Receipts) })
}

// checkOldPrimary refuses a source that this replica cannot be failed back to.
func (t *table) checkOldPrimary(ctx context.Context) error {
	r := t.replica
	if t.old == nil && !r.Owned {
		return errors.New("this config does not replicate it, and its source has no such table; use the config that made the replica")
	}
	followed := t.upstreamOf(ctx)
	if followed == "" {
		return t.checkSameSite()
	}
	return fmt.Errorf("the source's %s is itself a replica, of %s, and would become a second primary beside that; "+
		"promote it first with the config that replicates to it, or end this promotion with `icemirror promote %s --undo`",
		r.Source, followed, t.argument())
}

// checkSameSite refuses a source that has the table, but is not where the replica came from:
// data files go back to the paths that they left.
func (t *table) checkSameSite() error {
	out := t.replica.Summary()
	if t.old == nil {
		if replica.IsNew(out) {
			t.Warn("its files go to %s", out.Origin.Location)
		} else {
			t.Warn("its files go back to %s; for another site, replicate to that with a config of its own instead", out.Origin.Location)
		}
		return nil
	}
	paths := []string{t.old.Location, t.old.Pointer.Location}
	for _, entry := range t.old.MetadataLog {
		paths = append(paths, entry.File)
	}
	for _, snapshot := range t.old.Snapshots {
		paths = append(paths, snapshot.ManifestList)
	}
	for _, home := range append([]string{out.Origin.Location}, t.replica.Homes()...) {
		if slices.ContainsFunc(paths, func(path string) bool { return uri.Within(path, home) }) {
			return nil
		}
	}
	return fmt.Errorf("it was replicated from %s, where a failback would put its files, and this source's table is in %s; "+
		"use the config that made the replica, or replicate to a new home with a config of its own", out.Origin.Location, t.old.Location)
}

// upstreamOf names the table that another config has the old primary follow, if there is one.
func (t *table) upstreamOf(ctx context.Context) string {
	if t.old != nil {
		if t.old.Properties[metadata.Role] == metadata.RoleReplica && !t.oldFollows() {
			return t.old.Properties[metadata.Source]
		}
		return ""
	}
	// Its catalog has lost it, but a replica's receipts are in its folder.
	out := t.replica.Summary()
	files := t.op.Source.AccessTo(t.replica.Source)
	folder := uri.Join(trimmed(out.Origin.Location), ledger.FolderName)
	if _, _, err := files.Table(t.replica.Homes()...).Locate(folder); err != nil {
		return ""
	}
	receipts := t.op.Destination.Index.Ledger(files.Store, folder)
	if receipts.Refresh(ctx) != nil || receipts.Summary().Origin == nil || receipts.Summary().Promoted != nil {
		return ""
	}
	return receipts.Summary().SourceName()
}
