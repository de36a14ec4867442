package replica

import (
	"context"

	"github.com/icemirror/icemirror/internal/catalog"
)

// AdjustMaintenance makes the service's own jobs suit the role that a table has now. It returns a warning if they may not.
func (d Destination) AdjustMaintenance(ctx context.Context, name catalog.Name) (warning string) {
	maintainer, ok := d.Catalog.(catalog.Maintainer)
	if !ok {
		return ""
	}
	// If the table cannot be read, the calling command reports that itself.
	at, _ := d.Load(ctx, name)
	if at == nil {
		return ""
	}
	document, err := d.Read(ctx, name, *at)
	if err != nil {
		return ""
	}
	if err := maintainer.Maintain(ctx, name, *at, document.Properties); err != nil {
		return name.String() + ": " + err.Error()
	}
	return ""
}

// AutomaticRemoval says when the service deletes files that a table's current version does not reach. It is empty if it does not.
func (d Destination) AutomaticRemoval(ctx context.Context) string {
	if remover, ok := d.Catalog.(catalog.Remover); ok {
		return remover.Removal(ctx)
	}
	return ""
}

func (d Destination) placements() catalog.Placement {
	if placer, ok := d.Catalog.(catalog.Placer); ok {
		return placer.Placements()
	}
	return catalog.Placement{}
}

// Managed reports whether the catalog owns its tables' folders, and maintains the tables.
func (d Destination) Managed() bool { return d.placements().Managed }

// Place asks the catalog where a table's files go. Most leave that to us, and give no folder.
func (d Destination) Place(ctx context.Context, name catalog.Name, uuid string) (catalog.Placement, error) {
	placer, ok := d.Catalog.(catalog.Placer)
	if !ok {
		return catalog.Placement{}, nil
	}
	placement, err := placer.Place(ctx, name, Segment(uuid))
	return placement, d.catalogError(err)
}
