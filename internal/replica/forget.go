package replica

import (
	"context"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// The metadata of a whole estate does not fit in memory, so a replica holds its Document only while it is worked on.

// Forget lets go of Document, and of the metadata that came with Pointer. The replica's state, and all that
// its methods say of it, stay. A view's metadata is small, and stays too.
func (r *Replica) Forget() {
	if r.Document.Table == nil || r.Document.ViewUUID != "" {
		return
	}
	r.outline = r.Document.outline()
	r.Document = Document{}
	if r.Pointer.Location != "" {
		pointer := *r.Pointer
		pointer.Metadata = nil
		r.Pointer = &pointer
	}
}

// Recall inspects a replica afresh if it has forgotten its Document. Its state may have changed since.
func (d Destination) Recall(ctx context.Context, r *Replica) {
	if r.Document.Table == nil && r.outline.Table != nil {
		d.Inspect(ctx, r)
	}
}

// InspectAgain is Inspect for a replica that is being worked on. While the pointer stays, it keeps a Document that the receipts vouch for.
func (d Destination) InspectAgain(ctx context.Context, r *Replica) {
	if r.AtPoint && r.Pointer.At(r.Point.Metadata) && r.Document.Table != nil && r.Document.SHA256() == r.Point.MetadataSHA256 {
		d.inHand = &Found{Name: r.Name, Pointer: *r.Pointer, Document: r.Document}
	}
	d.Inspect(ctx, r)
}

// known is Document or, if that is forgotten, its outline.
func (r *Replica) known() Document {
	if r.Document.Table != nil {
		return r.Document
	}
	return r.outline
}

// outline is what tells whose table a document is, and in what role: our properties, its identity and its current snapshot.
// It lacks the other snapshots, so nothing may judge by it which files are in use.
func (d Document) outline() Document {
	table := &metadata.Table{TableUUID: d.TableUUID, Location: d.Location, Properties: map[string]string{}}
	for key, value := range d.Properties {
		if strings.HasPrefix(key, metadata.Prefix) || strings.HasPrefix(key, metadata.NessiePrefix) {
			table.Properties[key] = value
		}
	}
	if current := d.Current(); current != nil {
		table.CurrentSnapshotID = new(current.ID)
		table.Snapshots = []metadata.Snapshot{{ID: current.ID}}
	}
	return Document{Table: table, Stored: d.Stored}
}
