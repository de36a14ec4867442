package replica

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// anyUUID stands for a clone's, which a restore's pin does not record.
const anyUUID = "ffffffff-ffff-ffff-ffff-ffffffffffff"

// ClonePrefixes say how the paths of a clone's own files begin. Other tables' may begin alike, and all drills of a table do.
func (d Destination) ClonePrefixes(ctx context.Context, c Clone) (prefixes []string, _ error) {
	placement, err := d.Place(ctx, c.Name, anyUUID)
	folder := placement.Folder
	if folder == "" && err == nil {
		folder, err = d.ChooseFolder(ctx, c.Name, anyUUID)
	}
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return nil, err
	}
	for _, folder := range []string{folder, d.FolderFor(c.Name, anyUUID)} {
		if folder == "" {
			continue
		}
		start, _, _ := strings.Cut(uri.Base(folder), ShortID(anyUUID))
		if i := strings.LastIndex(start, drillInfix); i >= 0 && c.Pin.Kind == DrillPin {
			start = start[:i+len(drillInfix)]
		} else if start == uri.Base(folder) {
			start += "/"
		}
		prefixes = append(prefixes, uri.Dir(folder)+"/"+start)
	}
	return slices.Compact(prefixes), nil
}

// DrillSubfolder holds all that a drill writes in its clone's folder. Access policies let a drill delete only below
// a folder of this name, which no replica has. They could not go by the clone's own name, which may be cut short.
const DrillSubfolder = ledger.FolderName + "-drill"

// DrillPrefix begins the name of the folder of each of a table's drill clones.
func DrillPrefix(name catalog.Name) string { return Segment(Segment(name.Table) + drillInfix) }

// CloneFolder is where a clone's own files go: below its namespace, as some catalogs demand.
func (d Destination) CloneFolder(ctx context.Context, c Clone) (folder string, _ error) {
	defer func() { d.Expect(c.Name, folder) }()
	placement, err := d.Place(ctx, c.Name, c.UUID)
	if placement.Folder != "" || err != nil {
		return placement.Folder, err
	}
	return d.ChooseFolder(ctx, c.Name, c.UUID)
}
