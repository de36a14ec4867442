package failback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
)

// unknownTable is a table or a view of the destination's that is not known to be a replica under its own name.
type unknownTable struct {
	// Found has only what tells whose table it is, since a catalog may hold thousands.
	replica.Found
	err error
}

// findUnknown reads the destination's catalog.
func (c *changes) findUnknown(ctx context.Context) {
	names, err := c.listDestination(ctx)
	known := map[string]bool{}
	for _, r := range slices.Concat(c.selected.All(), c.selected.OtherMembers, c.selected.Others) {
		known[r.Name.String()] = known[r.Name.String()] || r.HasEntry() || r.State == replica.Unknown
	}
	// A table that is lost may have any name now.
	searching := slices.ContainsFunc(c.tables, func(t *table) bool { return t.replica.State == replica.PromotedLost })
	registered := c.selected.RegisteredNames()
	names = slices.DeleteFunc(names, func(name catalog.Name) bool {
		wanted := searching || c.isAsked(name) || c.op.Finish && !registered[name.String()]
		return known[name.String()] || !wanted || pattern.IsRehearsal(name)
	})
	c.unknown = replica.Map(names, func(name catalog.Name) unknownTable {
		found, err := c.op.Destination.AsSource().Find(ctx, name)
		if err == nil {
			found.Pointer.Metadata = nil
			found.Document = outline(found.Document)
		}
		return unknownTable{found, err}
	})
	c.unknown = slices.DeleteFunc(c.unknown, func(s unknownTable) bool { return errors.Is(s.err, catalog.ErrNotFound) })
	if err == nil {
		return
	}
	t := c.addResult(catalog.Name{Table: replica.Unnamed})
	if errors.Is(err, catalog.ErrDenied) {
		t.leaveBehind("a table that was created at the destination may be left behind: %v", err)
	} else {
		t.Fail(fmt.Errorf("a table that was created at the destination may be left behind, so run this again: %w", err))
	}
}

// listDestination goes on past a namespace that cannot be listed. Being denied one that the config does not reach is no failure.
func (c *changes) listDestination(ctx context.Context) (names []catalog.Name, failure error) {
	tables := c.op.Destination.Catalog
	namespaces, err := tables.Namespaces(ctx)
	if err != nil {
		failure = fmt.Errorf("list the destination's namespaces: %w", err)
		for _, r := range c.selected.All() {
			if !slices.ContainsFunc(namespaces, func(other []string) bool { return slices.Equal(other, r.Name.Namespace) }) {
				namespaces = append(namespaces, r.Name.Namespace)
			}
		}
	}
	for _, namespace := range namespaces {
		all := catalog.Name{Namespace: namespace, Table: "*"}
		entries, err := tables.List(ctx, namespace)
		notOurs := errors.Is(err, catalog.ErrDenied) && len(c.selected.SourcesOf(all)) == 0
		if err != nil && !errors.Is(err, catalog.ErrNotFound) && !notOurs {
			failure = cmp.Or(failure, fmt.Errorf("list the destination's %s: %w", all, err))
		}
		for _, entry := range entries {
			if entry.Foreign == "" {
				names = append(names, entry.Name)
			} else if len(c.selected.SourcesOf(entry.Name)) > 0 && c.isAsked(entry.Name) {
				c.leaveBehind(entry.Name, "it is %s, which icemirror cannot take to the source", entry.Foreign)
			}
		}
	}
	slices.SortFunc(names, func(a, b catalog.Name) int { return cmp.Compare(a.String(), b.String()) })
	return names, failure
}

// outline keeps only a document's identity, location and icemirror's properties.
func outline(document replica.Document) replica.Document {
	table := &metadata.Table{
		TableUUID: document.TableUUID, ViewUUID: document.ViewUUID, Location: document.Location, Properties: map[string]string{},
	}
	for key := range document.WithoutOurs() {
		table.Properties[key] = document.Properties[key]
	}
	return replica.Document{Table: table, Stored: document.Stored}
}

// reportVanished is for a catalog in which a drop deletes the table's folder, and with it the receipts that told of the promotion.
func (c *changes) reportVanished() {
	for _, r := range c.selected.Tables {
		if r.State != replica.Seeding || r.Summary().Origin != nil || c.op.Destination.FolderOf(r.Name) == "" {
			continue
		}
		isIt := func(table selection.Table) bool { return table.Source.String() == r.Source.String() }
		if slices.ContainsFunc(c.selected.Listing.Tables, isIt) {
			c.add(r).Warn("the destination has neither this table nor its receipts, so the source keeps its own, " +
				"and the next sync copies that afresh; if it was dropped on purpose, drop it at the source with your engine")
		}
	}
}

// reportUnaccounted lists the tables that only the warehouse has. A drop cannot be told from a loss, so they stop nothing.
func (c *changes) reportUnaccounted(ctx context.Context) {
	warnings, err := c.op.Destination.Unaccounted(ctx, c.selected.All())
	// Vended credentials may never list the warehouse, so a failure is no sign of a table, and is only a warning.
	i := slices.IndexFunc(c.tables, func(t *table) bool { return t.replica.State.IsPromoted() })
	if err != nil && i >= 0 {
		c.tables[i].Warn("%v", err)
	}
	if len(warnings) > 0 {
		t := c.addResult(catalog.Name{Table: replica.Unnamed})
		t.Status, t.Warnings = LeftBehind, warnings
	}
}
