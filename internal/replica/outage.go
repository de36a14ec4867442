package replica

import (
	"context"
	"maps"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// While tables are promoted, their users create, rename and drop them. This is how receipts tell of that.

// droppedSubject marks the hold on a replica whose drop has gone to the source, and is a stored format.
// Like any hold with a subject, it is ended by a pass that finds the table at the source again.
const droppedSubject = "(dropped)"

const droppedReason = "it was dropped while it was promoted"

// Dropping is the receipt which records that a promoted table is gone from both sides on purpose.
func Dropping() state.Receipt {
	return state.Receipt{Kind: state.Hold, Subject: droppedSubject, Reason: droppedReason}
}

// IsDropped reports whether the receipts have that record.
func IsDropped(summary ledger.Summary) bool {
	return summary.Hold != nil && summary.Hold.Subject == droppedSubject
}

// IsNew reports whether the receipts are of a table that was created at the destination, and has not been a replica yet.
func IsNew(summary ledger.Summary) bool { return summary.Promoted != nil && summary.Published == nil }

// Recognise corrects our properties in a copy of a document, so that they say whether it is this promoted table.
// Its UUID decides that, because the properties can mislead: a new table has none of ours, anyone may remove
// them, and a table that is created like another inherits them.
func (r *Replica) Recognise(document Document) Document {
	summary := r.Summary()
	if document.Table == nil || summary.Promoted == nil && !IsDropped(summary) {
		return document
	}
	properties := map[string]string{}
	maps.Copy(properties, document.Properties)
	receipts, same := properties[metadata.Receipts], document.Is(summary.Origin)
	stripped := receipts == "" && uri.Canonical(document.Location) == uri.Canonical(summary.Origin.Folder)
	isNew := IsNew(summary) && properties[metadata.Role] != metadata.RoleReplica && properties[Upstream+metadata.Receipts] == ""
	switch {
	case !same && receipts == r.Folder():
		maps.DeleteFunc(properties, func(key, _ string) bool { return key == metadata.Receipts || key == metadata.Point })
	case same && summary.Promoted != nil && receipts != r.Folder() && (stripped || isNew):
		properties[metadata.Receipts] = r.Folder()
		properties[metadata.Role] = metadata.RolePrimary
		properties[metadata.Point] = summary.Promoted.Metadata
	default:
		return document
	}
	table := *document.Table
	table.Properties = properties
	document.Table = &table
	return document
}

// FindNew returns the folder of receipts that a failback has begun for a table with none of our properties, or nothing.
func (d Destination) FindNew(ctx context.Context, table Document) (string, error) {
	entries, err := d.Registry().Find(ctx, table.Identity())
	for _, entry := range entries {
		if d.CheckRegistered(entry.Receipts) != nil {
			continue
		}
		l, err := d.OpenLedger(ctx, entry.Receipts)
		if err != nil || IsNew(l.Summary()) {
			return entry.Receipts, err
		}
	}
	return "", err
}
