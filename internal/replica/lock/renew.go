package lock

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

const requestsAtOnce = 32

var (
	errManaged     = errors.New("the catalog's service owns the table's folder, which takes no locks")
	errOtherLedger = errors.New("the receipts do not go on from the last renewal's")
)

// IsImpossible reports whether an error means that the replica's files cannot have locks, and so have none.
func IsImpossible(err error) bool {
	return errors.Is(err, errManaged) || errors.Is(err, store.ErrUnsupported)
}

// Keeper renews and reads the locks of a destination whose Lock is on. It needs no source and no catalog.
type Keeper struct {
	Destination replica.Destination
	// Again goes through every file, whatever the last renewal's record says.
	Again bool
}

// renewal is the renewal of one folder.
type renewal struct {
	Keeper
	wanted        store.Lock
	foundUnlocked bool
	// keptGovernance says that the store extended some lock, and would not make it a compliance one.
	keptGovernance atomic.Bool
}

// mayRelyOn goes by the date alone. A record in a milder mode is of a renewal that did all that the store allows.
func (r *renewal) mayRelyOn(earlier record) bool {
	return !r.Again && !earlier.Until.Before(r.wanted.Until)
}

// reached gives a record the mildest mode that the renewal has had to leave.
func (r *renewal) reached(covered record) record {
	if r.keptGovernance.Load() {
		covered.Mode = store.Governance
	}
	return covered
}

func (k Keeper) newRenewal() *renewal {
	return &renewal{Keeper: k, wanted: Wanted(k.Destination.Lock, time.Now())}
}

// Renew brings a replica's locks up to the present generation. Within one, it only confirms those of the new files.
// The ledger must have been refreshed. If it finds a new file with no lock, the warehouse's new records may lack theirs too.
func (k Keeper) Renew(ctx context.Context, l *ledger.Ledger) (foundUnlocked bool, _ error) {
	if l.Summary().Origin == nil {
		return false, nil
	}
	if !replica.OwnsFolder(l) {
		return false, errManaged
	}
	r := k.newRenewal()
	err := r.renewReplica(ctx, l)
	return r.foundUnlocked, explain(err)
}

func (r *renewal) renewReplica(ctx context.Context, l *ledger.Ledger) error {
	last, err := r.lastRecord(ctx, l.Folder())
	if err != nil {
		return err
	}
	if r.mayRelyOn(last) {
		covered, err := r.confirmNew(ctx, l, last)
		if err == nil && covered != last {
			err = r.writeRecord(ctx, l.Folder(), r.reached(covered))
		}
		if !errors.Is(err, errOtherLedger) {
			return err
		}
	}
	summary := l.Summary()
	covered := record{Mode: r.wanted.Mode, Until: r.wanted.Until, Through: summary.Head, Digest: summary.Digest}
	if covered, err = r.sweep(ctx, summary.Origin.Folder, covered, r.neededBy(l)); err != nil {
		return err
	}
	if err := r.lockOutside(ctx, l); err != nil {
		return err
	}
	// A sweep that was taken up again has not seen what was added since it began.
	if covered, err = r.confirmNew(ctx, l, covered); err != nil {
		return err
	}
	return r.writeRecord(ctx, l.Folder(), r.reached(covered))
}

// RenewWarehouse is Renew for what all replicas share: registrations, cuts and reports.
func (k Keeper) RenewWarehouse(ctx context.Context) error {
	r := k.newRenewal()
	last, err := r.lastRecord(ctx, k.sharedFolder())
	if err != nil || r.mayRelyOn(last) {
		return err
	}
	covered, err := r.sweep(ctx, k.sharedFolder(), record{Mode: r.wanted.Mode, Until: r.wanted.Until}, r.versionsOfRecord)
	if err != nil {
		return explain(err)
	}
	return r.writeRecord(ctx, k.sharedFolder(), r.reached(covered))
}

func (k Keeper) sharedFolder() string { return uri.Join(k.Destination.Warehouse, ledger.FolderName) }

// confirmNew covers the receipts that follow a record, and their files. Those that were adopted,
// or written by a process without the setting or the right, have no lock yet.
func (r *renewal) confirmNew(ctx context.Context, l *ledger.Ledger, covered record) (record, error) {
	summary := l.Summary()
	if summary.Digest == covered.Digest {
		return covered, nil
	}
	stored, err := l.List(ctx, covered.Through+1)
	if err != nil {
		return covered, err
	}
	err = l.Read(ctx, stored, func(receipts []*state.Receipt) error {
		for _, receipt := range receipts {
			if receipt.Number > summary.Head {
				break
			}
			if receipt.Previous != covered.Digest {
				return errOtherLedger
			}
			if err := r.confirmReceipt(ctx, l, receipt); err != nil {
				return err
			}
			covered.Through, covered.Digest = receipt.Number, receipt.Digest
		}
		return nil
	})
	fellShort := err == nil && covered.Through < summary.Head
	sameNumberOtherDigest := len(stored) == 0 && covered.Through == summary.Head
	if fellShort || sameNumberOtherDigest || errors.Is(err, store.ErrNotFound) {
		err = errOtherLedger
	}
	return covered, err
}

func (r *renewal) confirmReceipt(ctx context.Context, l *ledger.Ledger, receipt *state.Receipt) error {
	summary := l.Summary()
	paths := []string{l.ReceiptPath(receipt.Number)}
	for _, digest := range receipt.Parts {
		paths = append(paths, uri.Join(l.CheckpointFolder(receipt.Through), digest+".json"))
	}
	for _, file := range receipt.Files {
		listed, found, err := l.File(file.Path)
		if err != nil {
			return err
		}
		if path := summary.Absolute(file.Path); found && listed.Receipt >= receipt.Number && r.isOurs(summary, path) {
			paths = append(paths, path)
		}
	}
	found, err := parallel.Map(ctx, requestsAtOnce, paths, func(ctx context.Context, path string) (store.Lock, error) {
		return r.confirm(ctx, path, "")
	})
	r.noteUnlocked(found)
	return err
}

func (r *renewal) noteUnlocked(found []store.Lock) {
	for _, lock := range found {
		r.foundUnlocked = r.foundUnlocked || lock.Until.IsZero()
	}
}

// isOurs keeps a forged receipt from having us lock files elsewhere.
func (r *renewal) isOurs(summary ledger.Summary, path string) bool {
	return replica.Below(path, summary.Origin.Folder) || replica.Below(path, r.Destination.Warehouse)
}

// lockOutside covers the files that a promoted table's engines wrote outside its folder.
func (r *renewal) lockOutside(ctx context.Context, l *ledger.Ledger) error {
	summary := l.Summary()
	for file, err := range l.Files() {
		if err == nil && summary.Absolute(file.Path) == file.Path && r.isOurs(summary, file.Path) {
			err = r.extend(ctx, file.Path, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// confirm is extend for a version that is likely to be covered, since a look costs less. It returns the lock that was there.
func (r *renewal) confirm(ctx context.Context, path, id string) (store.Lock, error) {
	lock, err := r.Destination.Store.LockOf(ctx, path, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return r.wanted, nil
	case err != nil || lock.Covers(r.wanted):
		return lock, err
	}
	return lock, r.extend(ctx, path, id)
}

// extend passes over a version that is gone. A prune has taken it, or verify will miss it.
func (r *renewal) extend(ctx context.Context, path, id string) error {
	switch err := r.Destination.Store.Lock(ctx, path, id, r.wanted); {
	case errors.Is(err, store.ErrStillGovernance):
		r.keptGovernance.Store(true)
	case !errors.Is(err, store.ErrNotFound):
		return err
	}
	return nil
}

func explain(err error) error {
	switch {
	case errors.Is(err, store.ErrDenied):
		return fmt.Errorf("these credentials may not list versions, or read or set locks "+
			"(docs/reference/rights.md has the rights): %w", err)
	case errors.Is(err, store.ErrUnsupported):
		return fmt.Errorf("%w; docs/reference/storage.md says how to set a bucket up for destination.lock", err)
	}
	return err
}
