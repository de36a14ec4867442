package lock

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

// sampleSize is how many files Sample asks the store about.
const sampleSize = 32

// Warehouse returns the lock that all shared records have, by their last renewal.
func (k Keeper) Warehouse(ctx context.Context) (store.Lock, error) {
	last, err := k.lastRecord(ctx, k.sharedFolder())
	return last.lock(), err
}

// Safety returns the weakest lock on what a published replica needs, given the warehouse's. It is zero if something has none.
// It goes by the last renewal, and asks the store about the newest version, which may have come since.
func (k Keeper) Safety(ctx context.Context, l *ledger.Ledger, warehouse store.Lock) (store.Lock, error) {
	// A replicator may ask before it has been able to read the receipts.
	if l.Summary().Origin == nil {
		if err := l.Refresh(ctx); err != nil {
			return store.Lock{}, err
		}
	}
	if l.Summary().Origin == nil {
		return store.Lock{}, replica.ErrReceiptsGone
	}
	if !replica.OwnsFolder(l) {
		return store.Lock{}, errManaged
	}
	last, err := k.lastRecord(ctx, l.Folder())
	if err != nil {
		return store.Lock{}, err
	}
	newest, err := k.Destination.Store.LockOf(ctx, l.ReceiptPath(l.Summary().Head), "")
	if err != nil {
		return store.Lock{}, explain(err)
	}
	if last != (record{}) {
		if warehouse.Until.IsZero() {
			// The first renewal may have come since the caller looked.
			warehouse, err = k.Warehouse(ctx)
		}
		return Weakest(warehouse, last.lock(), newest), err
	}
	// Before its first renewal, a replica has the locks that it was written with. The first receipt's ends soonest.
	first, err := k.Destination.Store.LockOf(ctx, l.ReceiptPath(1), "")
	if errors.Is(err, store.ErrNotFound) {
		return store.Lock{}, nil
	}
	return Weakest(first, newest), explain(err)
}

// Sample returns the weakest lock that the store itself has on a random few of a replica's files.
func (k Keeper) Sample(ctx context.Context, l *ledger.Ledger) (store.Lock, error) {
	summary := l.Summary()
	paths := []string{l.ReceiptPath(summary.Head)}
	for file, err := range l.Files() {
		if err != nil {
			return store.Lock{}, err
		}
		if rand.Int64N(max(summary.Files, 1)) < sampleSize {
			paths = append(paths, summary.Absolute(file.Path))
		}
	}
	locks, err := parallel.Map(ctx, requestsAtOnce, paths, func(ctx context.Context, path string) (store.Lock, error) {
		lock, err := k.Destination.Store.LockOf(ctx, path, "")
		if errors.Is(err, store.ErrNotFound) {
			// A lost file is a finding of its own.
			return Wanted(k.Destination.Lock, time.Now()), nil
		}
		return lock, err
	})
	if err != nil {
		return store.Lock{}, explain(err)
	}
	return Weakest(locks...), nil
}

// Weakest is the earliest end of some locks, with the mildest of their modes. It is zero if one of them is.
func Weakest(locks ...store.Lock) store.Lock {
	weakest := store.Lock{Mode: store.Compliance}
	for _, lock := range locks {
		if lock.Until.IsZero() {
			return store.Lock{}
		}
		weakest.Until = replica.Earliest(weakest.Until, lock.Until.UTC())
		if lock.Mode != store.Compliance {
			weakest.Mode = lock.Mode
		}
	}
	return weakest
}

// Shortfall says how a replica's weakest lock falls short of the settings, or nothing if it does not.
func Shortfall(settings config.Lock, safety store.Lock, now time.Time) string {
	until := safety.Until.UTC().Format(time.RFC3339)
	switch {
	case safety.Until.IsZero():
		return "some of its files are not locked"
	case !safety.Until.After(now):
		return "its locks ran out at " + until
	case safety.Until.Before(now.Add(settings.Period)):
		return fmt.Sprintf("its locks have not been renewed, and run out at %s, which is less than %s away",
			until, config.FormatDuration(settings.Period))
	case IsOnlyMilder(settings, safety, now):
		return fmt.Sprintf("some of its locks are in the mode %s, not %s", safety.Mode, settings.Mode)
	}
	return ""
}

// ChangeOfMode is the way on for a replica whose locks are long enough, and milder than the settings.
const ChangeOfMode = "they are renewed in their own mode, and on S3 and GCS an administrator who may bypass them has to change it, " +
	"as docs/reference/storage.md shows; after that, or at once on Azure, run `icemirror verify --repair`"

// IsOnlyMilder reports whether the mode is all that a replica's weakest lock falls short in.
func IsOnlyMilder(settings config.Lock, safety store.Lock, now time.Time) bool {
	return !safety.Until.Before(now.Add(settings.Period)) && !safety.Covers(store.Lock{Mode: store.LockMode(settings.Mode)})
}

// Describe words a replica's weakest lock for a report.
func Describe(safety store.Lock) string {
	if safety.Until.IsZero() {
		return "not locked"
	}
	return fmt.Sprintf("until %s (%s)", safety.Until.UTC().Format(time.RFC3339), safety.Mode)
}
