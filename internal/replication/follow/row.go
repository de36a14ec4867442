package follow

import (
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// row is the part of a status.Table that the loop keeps between reports, at a third of the size.
type row struct {
	State         status.State
	Lifecycle     replica.State
	Reason        string
	SourceDown    bool
	Unknown       bool
	SourceWritten time.Time

	UUID, Folder string
	Hold         status.Hold
	Pins         []status.Pin

	ReplicatedSince          time.Time
	Pending                  status.Pending
	FilesCopied, BytesCopied int64
}

func (r *row) fill(t *status.Table) {
	t.State, t.Lifecycle, t.Reason = r.State, r.Lifecycle, r.Reason
	t.SourceDown, t.Unknown, t.SourceWritten = r.SourceDown, r.Unknown, r.SourceWritten
	t.UUID, t.Folder, t.Hold, t.Pins = r.UUID, r.Folder, r.Hold, r.Pins
	t.ReplicatedSince, t.Pending = r.ReplicatedSince, r.Pending
	t.FilesCopied, t.BytesCopied = r.FilesCopied, r.BytesCopied
}

func (r *row) showReceipts(summary ledger.Summary) {
	var t status.Table
	r.fill(&t)
	t.ShowReceipts(summary)
	r.UUID, r.Folder, r.Hold, r.Pins = t.UUID, t.Folder, t.Hold, t.Pins
}

// awaitsRelease reports whether the table has a hold or a guard's pin, whose end only the receipts show.
func (r *row) awaitsRelease() bool {
	return r.Hold.Cause != "" || slices.ContainsFunc(r.Pins, func(pin status.Pin) bool { return pin.Guard })
}
