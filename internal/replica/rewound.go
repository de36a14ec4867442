package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

// RewindMarkFile, in the warehouse's own folder, changes whenever receipts are taken back to a time.
// That moves no pointer, so nothing else tells a state file that its notes are void. Its bytes mean nothing.
const RewindMarkFile = "rewound"

const (
	foreignCommit = "a commit that icemirror did not make"
	laterVersion  = "a later version than its receipts record, as after `verify --repair --as-of`"
	laterTime     = "`icemirror verify --repair --as-of TIME` with a time at which the store had its receipts"
)

var (
	// ErrReceiptsGone means that the catalog has a replica of which the store has no receipt.
	ErrReceiptsGone = errors.New("the replica's receipts are gone")
	// ErrUnreadable means that the metadata file at which the catalog points is lost or damaged.
	ErrUnreadable = errors.New("the replica cannot be read")
)

func (d Destination) rewindMarkPath() string {
	return uri.Join(d.Warehouse, ledger.FolderName, RewindMarkFile)
}

// MarkRewind gives the warehouse a new mark.
func (d Destination) MarkRewind(ctx context.Context) error {
	return d.Store.Put(ctx, d.rewindMarkPath(), []byte(rand.Text()), store.Replace)
}

// RewindMark is empty for a warehouse that was never taken back.
func (d Destination) RewindMark(ctx context.Context) (string, error) {
	data, err := store.ReadAll(ctx, d.Store, d.rewindMarkPath())
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return store.SHA256(data), err
}

// WithoutReceipts is the way on for a table in the catalog whose receipts are gone.
func (d Destination) WithoutReceipts(name catalog.Name) string {
	return fmt.Sprintf("%s, and the next `icemirror sync` will check its files and register it again; or, if the bucket keeps versions, run %s",
		d.HowToDrop("the destination's "+name.String(), name), laterTime)
}

// IsAheadOf reports whether a replica's document is of a version that follows all those in its receipts.
func (d Document) IsAheadOf(l *ledger.Ledger) bool {
	last := l.Summary().Published
	if d.Table == nil {
		return false
	}
	point := d.Properties[metadata.Point]
	_, recorded, err := l.Point(point)
	return point != "" && err == nil && !recorded && (last == nil || fileNumber(point) > last.Version)
}

// Divergence says what a diverged replica has that its receipts lack.
func (r *Replica) Divergence() string {
	if r.known().IsAheadOf(r.Ledger) {
		return laterVersion
	}
	return foreignCommit
}

// RefuseAhead is for a table whose document IsAheadOf its receipts, under whatever name the catalog has it.
func (d Destination) RefuseAhead(l *ledger.Ledger, name catalog.Name) *Refusal {
	if last := l.Summary().Published; last != nil && last.Table == name.String() {
		return refuseAhead(name)
	}
	return &Refusal{State: Diverged, Reason: fmt.Sprintf("the replica has %s; to keep that version, run %s; to do without it, %s, "+
		"and run `icemirror sync`", laterVersion, laterTime, d.HowToDrop("the destination's "+name.String(), name))}
}

func refuseAhead(name catalog.Name) *Refusal {
	return &Refusal{State: Diverged, Reason: fmt.Sprintf("the replica has %s; to set that version aside, run `icemirror restore %s --at 0s`, "+
		"and then `icemirror release %[2]s`; to keep it, run %s", laterVersion, Argument(name.String()), laterTime)}
}
