// Package ledger reads and extends the receipts of replicas, and keeps the
// bbolt index that answers questions about them without a request.
//
// Receipts are numbered and written create-only, so Append is a compare-and-swap
// on a replica's whole state. That one mechanism orders passes, prunes, pins and
// promotions among any number of processes.
package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/version"
	"github.com/icemirror/icemirror/state"
)

// FolderName is the folder, in a replica and in a warehouse, that holds icemirror's own records.
const FolderName = "_icemirror"

const (
	// staleAfter is how long Append trusts that it knows the last receipt.
	staleAfter = time.Minute
	// DeletableAfter is how old a folded receipt must be before it is deleted.
	// Any sooner, and a writer that had not seen it could use its number again.
	DeletableAfter = 10 * staleAfter
	// ClockSkew is how far apart the clocks of two processes may be.
	ClockSkew = 5 * time.Minute
)

var writer = "icemirror " + version.String() + " " + rand.Text()[:10]

// Ledger is the receipts of one replica. It is safe for concurrent use.
type Ledger struct {
	*shared
	store store.Store
}

// shared is common to all of a process's Ledger values for one replica.
type shared struct {
	index  *Index
	folder string

	summary    atomic.Pointer[Summary]
	generation atomic.Int64
	// partial is set from the start of a rebuild until a refresh succeeds.
	partial atomic.Bool

	mu        sync.Mutex // one Refresh or Append at a time
	refreshed time.Time
}

func newShared(index *Index, folder string) *shared {
	l := &shared{index: index, folder: folder}
	l.summary.Store(&Summary{})
	return l
}

func (l *shared) bucket() []byte { return []byte("replica:" + l.folder) }

// Folder is where the receipts are.
func (l *Ledger) Folder() string { return l.folder }

// Summary is the replica's state as of the last Refresh or Append.
func (l *Ledger) Summary() Summary { return *l.summary.Load() }

// Head is Summary().Head, for a caller that asks it of many replicas.
func (l *Ledger) Head() int64 { return l.summary.Load().Head }

// Generation changes when a rebuild of the index begins and when it ends. A scan
// that spans a change may have missed entries.
func (l *Ledger) Generation() int64 { return l.generation.Load() }

// ReceiptPath is the file of a numbered receipt.
func (l *Ledger) ReceiptPath(number int64) string {
	return uri.Join(l.folder, receiptsFolder, receiptName(number))
}

// Append writes the next receipt, filling in its number, time and chain.
//
// If check is not nil it is asked, under the state that the receipt would
// directly follow, and its error stops the append. It may query the ledger, but
// not Refresh or Append. After any other error the receipt may exist all the same.
func (l *Ledger) Append(ctx context.Context, receipt state.Receipt, check func(Summary) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Round drops the monotonic clock, which stands still while a machine sleeps.
	for stale := time.Since(l.refreshed.Round(0)) > staleAfter; ; stale = true {
		if stale || l.partial.Load() {
			if err := l.refresh(ctx); err != nil {
				return err
			}
		}
		if check != nil {
			if err := check(l.Summary()); err != nil {
				return err
			}
		}
		// A pass checks for itself. What a released version replicated to such a store can still be restored and promoted.
		if receipt.Kind == state.Start || receipt.Kind == state.Prune {
			if err := l.CheckStore(ctx); err != nil {
				return err
			}
		}
		if won, err := l.write(ctx, receipt); won || err != nil {
			return err
		}
	}
}

// write tries for the next number. If another writer has it, it reads that receipt instead.
func (l *Ledger) write(ctx context.Context, receipt state.Receipt) (won bool, err error) {
	summary, now := l.Summary(), time.Now()
	receipt.Number, receipt.Previous, receipt.Writer = summary.Head+1, summary.Digest, writer
	receipt.LastCheckpoint = summary.LastCheckpoint
	if receipt.Kind == state.Checkpoint {
		receipt.LastCheckpoint = receipt.Number
	}
	if receipt.Time.IsZero() {
		receipt.Time = now.UTC()
	}
	data, err := receipt.Encode()
	if err != nil {
		return false, err
	}
	// A receipt that readers refuse would stop the replica for good.
	if err := summary.advance(&receipt); err != nil {
		return false, err
	}
	stored := &receipt
	err = l.store.Put(ctx, l.ReceiptPath(receipt.Number), data, store.CreateOnly)
	if errors.Is(err, store.ErrExists) {
		stored, err = l.Receipt(ctx, receipt.Number)
	}
	if err != nil {
		return false, fmt.Errorf("write a receipt: %w", err)
	}
	l.refreshed = now
	// The same digest is our own attempt, whose reply was lost.
	return stored.Digest == receipt.Digest, l.absorb([]*state.Receipt{stored})
}

// keepUnused outlasts the time between two polls, which read a summary that nobody holds meanwhile.
const keepUnused = 24 * time.Hour

// cache gives all users of a replica one *shared, and forgets the replicas that
// nobody holds or asks for: a process may see tables come and go for months.
type cache struct {
	mu      sync.Mutex
	entries map[string]cached
	swept   time.Time
}

type cached struct {
	shared weak.Pointer[shared]
	// kept holds shared in memory until keepUnused after it was last asked for.
	kept  *shared
	asked time.Time
}

func (c *cache) get(index *Index, folder string) *shared {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if now.Sub(c.swept) >= keepUnused {
		c.sweep(now)
	}
	entry := c.entries[folder]
	l := entry.shared.Value()
	if l == nil {
		l = newShared(index, folder)
		entry.shared = weak.Make(l)
	}
	// With the caller's string as its key, the map would hold a second copy.
	c.entries[l.folder] = cached{entry.shared, l, now}
	return l
}

func (c *cache) sweep(now time.Time) {
	alive := map[string]cached{}
	for folder, entry := range c.entries {
		if now.Sub(entry.asked) >= keepUnused {
			entry.kept = nil
		}
		if entry.shared.Value() != nil {
			alive[folder] = entry
		}
	}
	c.entries, c.swept = alive, now
}
