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
	"github.com/icemirror/icemirror/internal/store"
)

// findCreated adds the tables that were created while others were promoted, and names those that it cannot take.
func (c *changes) findCreated(ctx context.Context) {
	for _, s := range c.unknown {
		if err := c.classify(ctx, s); err != nil {
			c.addResult(s.Name).Fail(err)
		}
	}
	c.findOverlaps()
}

// classify decides whether a table goes to the source, is named as left behind, or is none of this failback's business.
func (c *changes) classify(ctx context.Context, s unknownTable) error {
	selected := len(c.selected.SourcesOf(s.Name)) > 0
	if s.err != nil {
		return c.classifyUnreadable(s, selected)
	}
	if plain, err := c.isUsersOwn(ctx, s, selected); !plain || err != nil {
		return err
	}
	found, err := c.op.Destination.AsSource().Find(ctx, s.Name)
	if err != nil {
		return err
	}
	named := slices.ContainsFunc(c.selected.SourcesOf(s.Name), c.isNamed)
	isNew, err := c.isNew(ctx, found, selected)
	if err != nil && !named && selected {
		return fmt.Errorf("whether it was created while tables were promoted cannot be told; if so, run `icemirror failback %s`: %w",
			replica.Argument(s.Name.String()), err)
	}
	const created = "it was created while tables were promoted"
	byName := fmt.Sprintf("`icemirror failback %s` takes it to the source", replica.Argument(s.Name.String()))
	wanted := selected && c.isAsked(s.Name)
	switch {
	case !isNew && !wanted:
		// It is the destination's own, and nobody asked about it.
	case s.Properties[metadata.Role] == metadata.RoleRestored || c.restsOnReplica(found):
		if isNew || named {
			c.leaveBehind(s.Name, "it was made from a replica, whose files it shares; copy the rows that the source needs into a new table")
		}
	case !selected:
		c.leaveBehind(s.Name, "%s, and %v; once one does, %s", created, errNotSelected, byName)
	case !wanted:
		c.leaveBehind(s.Name, "%s, and the arguments leave it out; %s", created, byName)
	case !named && !isNew:
		c.leaveBehind(s.Name, "it was not created during the last promotion, so it is taken for the destination's own; %s", byName)
	case !named && c.isAnothersNamespace(s.Name):
		c.leaveBehind(s.Name, "its namespace holds only another config's replicas, so it is left to that one; %s", byName)
	default:
		return c.addCreated(found)
	}
	return nil
}

// classifyUnreadable passes over other people's tables in a shared catalog.
func (c *changes) classifyUnreadable(s unknownTable, selected bool) error {
	promoted := len(c.promotions.present()) > 0
	switch {
	case !selected || !c.isAsked(s.Name):
	case replica.IsLost(s.err) || !promoted:
		c.leaveBehind(s.Name, "it cannot be read: %v", s.err)
	case errors.Is(s.err, store.ErrDenied) && uri.Parse(s.Pointer.Location).Scheme == uri.File:
		return fmt.Errorf("it may be new, and cannot be read; on local disk, a table must lie in destination.warehouse; "+
			"move it there, or leave it out of tables: %w", s.err)
	default:
		return fmt.Errorf("it may be new, and cannot be read; mend that, or leave it out of tables: %w", s.err)
	}
	return nil
}

// isUsersOwn is false of a table that icemirror made or knows of, whichever config or warehouse that was with.
func (c *changes) isUsersOwn(ctx context.Context, s unknownTable, selected bool) (bool, error) {
	d := c.op.Destination
	role, receipts := s.Properties[metadata.Role], s.Properties[metadata.Receipts]
	known := slices.IndexFunc(c.allReplicas, func(r *replica.Replica) bool { return r.Summary().Origin != nil && s.Is(r.Summary().Origin) })
	switch {
	case role == metadata.RoleDrill || role == metadata.RoleStranded:
		return false, nil
	case known >= 0:
		r := c.allReplicas[known]
		switch {
		case role == metadata.RoleReplica || !r.Owned || !selected || !c.isAsked(s.Name):
		case r.InCatalog() && !r.Pointer.Same(s.Pointer):
			c.leaveBehind(s.Name, "it has the UUID of %s; copy the rows that the source needs into a new table", r.Name)
		case !r.InCatalog() && !r.State.IsPromoted():
			c.leaveBehind(s.Name, "it has the UUID of %s, which is not promoted, so the catalog may have been put back from a backup; "+
				"copy the rows that the source needs into a new table", r.Name)
		}
		return false, nil
	case role == metadata.RoleReplica:
		if replica.IsWayBack(receipts) && selected && c.isAsked(s.Name) {
			c.leaveBehind(s.Name, "it follows a table in the failback of another config; finish that one first, and run this again")
		}
		return false, nil
	case receipts == "":
		return true, nil
	case d.CheckRegistered(receipts) != nil:
		return false, nil
	}
	// A table that was created like a promoted one has its properties, and another UUID.
	l, err := d.OpenLedger(ctx, receipts)
	return err == nil && l.Summary().Origin != nil && !s.Is(l.Summary().Origin), err
}

// isNew reads all the config's receipts only for a table that it selects.
func (c *changes) isNew(ctx context.Context, table replica.Found, selected bool) (bool, error) {
	files := c.op.Destination.Store
	isNew, err := createdIn(ctx, files, table, c.promotions.present())
	if isNew || err != nil || !selected {
		return isNew, err
	}
	last, err := c.promotions.last(ctx)
	if err != nil {
		return false, err
	}
	return createdIn(ctx, files, table, last)
}

// restsOnReplica reports whether a table uses a replica's manifest lists, as a clone does that has lost our properties.
func (c *changes) restsOnReplica(table replica.Found) bool {
	return slices.ContainsFunc(c.allReplicas, func(r *replica.Replica) bool {
		origin := r.Summary().Origin
		return origin != nil && slices.ContainsFunc(table.Snapshots, func(snapshot metadata.Snapshot) bool {
			return uri.Within(snapshot.ManifestList, origin.Folder) && !uri.Within(snapshot.ManifestList, table.Location)
		})
	})
}

func (c *changes) isAnothersNamespace(name catalog.Name) (anothers bool) {
	for _, r := range c.allReplicas {
		if slices.Equal(r.Name.Namespace, name.Namespace) {
			if r.Owned {
				return false
			}
			anothers = anothers || r.InCatalog()
		}
	}
	return anothers
}

func (c *changes) addCreated(found replica.Found) error {
	home, err := c.sourceNameOf(found.Name)
	if err != nil {
		return err
	}
	// The selection may have this name as a table with no replica. The new table's result takes the place of that one.
	c.tables = slices.DeleteFunc(c.tables, func(t *table) bool {
		return t.Open() && t.replica.State == replica.NoReplica && t.replica.Source.String() == home.Source.String()
	})
	none := c.op.Destination.Ledger("")
	t := c.add(&replica.Replica{
		Ledger: none, Back: none, Source: home.Source, Name: found.Name, Owned: true, Settings: home.Settings, State: replica.Promoted,
	})
	t.Change = WasCreated
	t.newTable = &newTable{id: found.Identity(), location: trimmed(found.Location), neighbours: c.ours()}
	return nil
}
