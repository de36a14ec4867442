package retention

import (
	"context"
	"errors"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

// separateTables searches the destination's catalog for the tables that were made from the replica, with a pin or without.
func (p *prune) separateTables(ctx context.Context) (tables []replica.Found, _ error) {
	_, err := p.destination.AsSource().Search(ctx, func(table replica.Found) bool {
		itself := table.Name.String() == p.replica.Name.String() && p.replica.HasEntry()
		if !itself && (p.restsOnFolder(table) || p.wasMadeFromIt(table)) {
			tables = append(tables, table)
		}
		return false
	})
	if err != nil && replica.UnlessDenied(err) == nil {
		p.result.Warn("tables that these credentials may not read were not searched for its rows: %v", err)
		return tables, nil
	}
	return tables, err
}

func (p *prune) restsOnFolder(table replica.Found) bool {
	inFolder := func(path string) bool { return path != "" && uri.Within(path, p.base.Origin.Folder) }
	return table.Properties[metadata.Receipts] == p.replica.Folder() || inFolder(table.Location) ||
		slices.ContainsFunc(table.Snapshots, func(s metadata.Snapshot) bool {
			return inFolder(s.ManifestList) || slices.ContainsFunc(s.Manifests, inFolder)
		})
}

// wasMadeFromIt goes by the source's name and place. A replaced replica shares those with its successor, which answers for them.
func (p *prune) wasMadeFromIt(table replica.Found) bool {
	from := table.Properties[metadata.SourceMetadata]
	separate := []string{metadata.RoleRestored, metadata.RoleDrill, metadata.RoleStranded}
	return p.replica.State != replica.Replaced && slices.Contains(separate, table.Properties[metadata.Role]) &&
		p.replica.WasCalled(table.Properties[metadata.Source]) &&
		(from == "" || slices.ContainsFunc(p.base.Homes, func(home string) bool { return uri.Within(from, home) }))
}

// accountForTables names the separate tables that no pin has, on both sides.
func (p *prune) accountForTables(ctx context.Context, clean bool, pinned map[string]bool) {
	tables, err := p.separateTables(ctx)
	if err != nil {
		p.held("restored, stranded or drill tables may hold its rows, since the catalog could not be searched (%v); run %s once it can be",
			err, p.again())
	}
	for _, table := range tables {
		role, from := table.Properties[metadata.Role], table.Properties[metadata.SourceMetadata]
		ofCurrent := clean && role != metadata.RoleStranded && from != "" && from == p.replica.Point.Source.Metadata
		if !ofCurrent && !pinned[table.Name.String()] {
			p.held("the table %s was made from the replica, and may have its rows; drop it without purging, "+
				"delete any files of its own in %s, and run %s", table.Name, table.Location, p.again())
		}
	}
	if err := p.accountForCloneFiles(ctx, tables); err != nil {
		p.held("restored or drill tables that were dropped may have left its rows in their folders, since icemirror could not look (%v); "+
			"run %s once it can", err, p.again())
	}
	if err := p.accountForStrandedFiles(ctx, tables); err != nil {
		p.held("stranded tables may have copies of its files, since their records could not be read: %v", err)
	}
	if err := p.accountForStrandedAtSource(ctx); err != nil {
		p.held("stranded tables at the source may have its rows, since they could not be listed: %v", err)
	}
}

// accountForStrandedFiles finds the copies that a stranded table leaves when it is dropped, or that no catalog could take.
func (p *prune) accountForStrandedFiles(ctx context.Context, tables []replica.Found) error {
	records := uri.Join(p.replica.Folder(), "stranded")
	attempts, err := p.store.Folders(ctx, records)
	if err != nil {
		return err
	}
	for _, attempt := range attempts {
		l := p.destination.Ledger(uri.Join(records, attempt))
		if err := l.Refresh(ctx); err != nil {
			return err
		}
		origin := l.Summary().Origin
		if origin == nil || !replica.Below(origin.Folder, p.destination.Warehouse) ||
			slices.ContainsFunc(tables, func(table replica.Found) bool { return uri.Within(origin.Folder, table.Location) }) {
			continue
		}
		if some, err := p.hasContent(ctx, origin.Folder); err != nil {
			return err
		} else if some {
			p.held("%s has a stranded table's copies of its files, or older versions of them; check and delete them yourself",
				origin.Folder)
		}
	}
	return nil
}

func (p *prune) hasContent(ctx context.Context, folder string) (bool, error) {
	err := p.store.ListVersions(ctx, folder, "", func(history store.History) error {
		if slices.ContainsFunc(history.Versions, func(v store.Version) bool { return !v.Marker }) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, store.ErrNoVersions) || errors.Is(err, store.ErrDenied) {
		err = p.store.List(ctx, folder, "", func(store.Object) error { return errEnough })
	}
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

// hasWrittenToSource reports whether the replica has ever been failed back, or restored to the source.
func (p *prune) hasWrittenToSource(ctx context.Context) (bool, error) {
	records, err := p.store.Folders(ctx, p.replica.Folder())
	return slices.Contains(records, "failback") || slices.Contains(records, "to-source"), err
}

func (p *prune) accountForStrandedAtSource(ctx context.Context) error {
	if written, err := p.hasWrittenToSource(ctx); err != nil || !written {
		return err
	}
	if p.Source == nil {
		return replica.ErrNotAsked
	}
	entries, err := p.Source.List(ctx, []string{pattern.StrandedNamespace})
	if errors.Is(err, catalog.ErrNotFound) {
		return nil
	}
	for _, entry := range entries {
		seen := p.Source.Look(ctx, entry.Name)
		if seen.Err != nil {
			err = seen.Err
		} else if p.replica.WasCalled(seen.Document.Properties[metadata.Source]) {
			p.held("the source's stranded table %s keeps a version from before a failback or a restore; drop it without purging, "+
				"and delete its own files in %s", entry.Name, seen.Document.Location)
		}
	}
	return err
}
