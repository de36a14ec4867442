package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

const (
	receiptsFolder = "receipts"
	receiptSuffix  = ".jsonl"
	// Receipts are fetched together up to these limits.
	batchReceipts = 64
	batchBytes    = 2 << 20
	// transactionFiles limits the receipts that are indexed together. In a large index, each file holds two pages in memory.
	transactionFiles = 4000
	// trailerBytes covers the last line of a receipt, which holds its digest.
	trailerBytes = 80
)

// Stored is a receipt's file.
type Stored struct {
	store.Object
	Number int64
}

func receiptName(number int64) string { return fmt.Sprintf("%012d%s", number, receiptSuffix) }

// Refresh brings the index up to the destination's receipts. A copy that is
// stale, or of another history, is found out and built again.
func (l *Ledger) Refresh(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.refresh(ctx)
}

func (l *Ledger) refresh(ctx context.Context) error {
	began := time.Now()
	current, err := l.catchUp(ctx)
	if errors.Is(err, ErrIndexLost) || err == nil && !current {
		err = l.rebuild(ctx)
	}
	if err != nil {
		return fmt.Errorf("read the replica's receipts: %w", err)
	}
	l.refreshed = began
	l.partial.Store(false)
	return nil
}

// Indexed is the replica's state as this or an earlier process left it in the index. It makes no request, and may be out of date.
func (l *Ledger) Indexed() (indexed Summary, err error) {
	err = l.index.view(func(tx *bolt.Tx) error {
		indexed, _, err = get[Summary](tx.Bucket(l.bucket()), summaryKey)
		return err
	})
	return indexed, err
}

// catchUp reads what follows the indexed receipts, if the destination still has the last of them.
func (l *Ledger) catchUp(ctx context.Context) (current bool, err error) {
	indexed, err := l.Indexed()
	if err != nil || indexed.Head == 0 {
		return false, err
	}
	stored, err := l.List(ctx, indexed.Head)
	if err != nil || len(stored) == 0 || stored[0].Number != indexed.Head {
		return false, err
	}
	if same, err := l.endsWith(ctx, stored[0], indexed.Digest); !same {
		return false, err
	}
	l.summary.Store(indexed.compact(l.folder))
	return true, l.Read(ctx, stored[1:], l.absorb)
}

func (l *Ledger) endsWith(ctx context.Context, receipt Stored, digest string) (bool, error) {
	body, _, err := l.store.Open(ctx, receipt.Path, max(receipt.Size-trailerBytes, 0), store.ToEnd)
	if err != nil {
		return false, err
	}
	defer body.Close()
	tail, err := io.ReadAll(body)
	return err == nil && strings.Contains(string(tail), digest), err
}

// rebuild starts from the last checkpoint, so it costs the live files and not the replica's age.
func (l *Ledger) rebuild(ctx context.Context) error {
	l.generation.Add(1)
	defer l.generation.Add(1)
	hint, err := l.newestCheckpointFolder(ctx)
	if err != nil {
		return err
	}
	stored, err := l.List(ctx, hint)
	if err == nil && len(stored) == 0 && hint > 0 {
		err = l.missing(hint)
	}
	if err != nil {
		return err
	}
	l.partial.Store(len(stored) > 0)
	if err := l.clear(); err != nil {
		return err
	}
	// Other goroutines keep the last summary until there is a whole new one.
	fresh := &Ledger{newShared(l.index, l.folder), l.store}
	err = fresh.replay(ctx, stored)
	l.summary.Store(fresh.summary.Load())
	return err
}

func (l *Ledger) replay(ctx context.Context, stored []Stored) (err error) {
	if len(stored) == 0 {
		return nil
	}
	if err := l.loadCheckpoint(ctx, stored[len(stored)-1].Number); err != nil {
		return err
	}
	// A checkpoint that was begun but never finished leaves a hint that is too high.
	if next := l.Summary().Head + 1; next != stored[0].Number {
		if stored, err = l.List(ctx, next); err != nil {
			return err
		}
	}
	return l.absorbAll(ctx, stored)
}

// List returns the stored receipts from a number on, in order.
func (l *Ledger) List(ctx context.Context, from int64) (stored []Stored, err error) {
	after := ""
	if from > 1 {
		after = receiptName(from - 1)
	}
	err = l.store.List(ctx, uri.Join(l.folder, receiptsFolder), after, func(object store.Object) error {
		if number, isReceipt := l.NumberOf(object.Path); isReceipt {
			stored = append(stored, Stored{object, number})
		}
		return nil
	})
	return stored, err
}

// NumberOf undoes ReceiptPath, if the path is a receipt's.
func (l *Ledger) NumberOf(path string) (int64, bool) {
	number, err := strconv.ParseInt(strings.TrimSuffix(uri.Base(path), receiptSuffix), 10, 64)
	return number, err == nil && path == l.ReceiptPath(number)
}

// Receipt reads one receipt from the destination.
func (l *Ledger) Receipt(ctx context.Context, number int64) (*state.Receipt, error) {
	data, err := store.ReadAll(ctx, l.store, l.ReceiptPath(number))
	if err != nil {
		return nil, err
	}
	receipt, err := state.Decode(data)
	if err == nil && receipt.Number != number {
		err = fmt.Errorf("%w: it holds receipt %d", state.ErrDamaged, receipt.Number)
	}
	if err != nil {
		return nil, &FileError{l.ReceiptPath(number), err}
	}
	return receipt, nil
}

// Read fetches receipts in parallel and hands them to visit in order, a batch at a time.
func (l *Ledger) Read(ctx context.Context, stored []Stored, visit func([]*state.Receipt) error) error {
	for len(stored) > 0 {
		count := 0
		for size := int64(0); count < min(len(stored), batchReceipts) && size < batchBytes; count++ {
			size += stored[count].Size
		}
		batch, err := parallel.Map(ctx, count, stored[:count], func(ctx context.Context, file Stored) (*state.Receipt, error) {
			return l.Receipt(ctx, file.Number)
		})
		if err != nil {
			return err
		}
		if err := visit(batch); err != nil {
			return err
		}
		stored = stored[count:]
	}
	return nil
}

// absorb adds receipts to the index.
func (l *Ledger) absorb(receipts []*state.Receipt) error {
	for len(receipts) > 0 {
		count := 0
		for files := 0; count < len(receipts) && files < transactionFiles; count++ {
			files += len(receipts[count].Files)
		}
		if err := l.absorbTogether(receipts[:count]); err != nil {
			return err
		}
		receipts = receipts[count:]
	}
	return nil
}

func (l *Ledger) absorbTogether(receipts []*state.Receipt) error {
	summary, err := l.edit(l.Summary().Digest, func(t *tables) error {
		for _, receipt := range receipts {
			if receipt.Number > t.summary.Head+1 {
				return l.missing(t.summary.Head + 1)
			}
			if err := t.apply(receipt); errors.Is(err, state.ErrDamaged) {
				err = fmt.Errorf("%w (the one before is %s)", err, l.ReceiptPath(receipt.Number-1))
				return &FileError{l.ReceiptPath(receipt.Number), err}
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		l.summary.Store(summary.compact(l.folder))
	}
	return err
}

func (l *Ledger) missing(number int64) error {
	return &FileError{l.ReceiptPath(number), fmt.Errorf("%w: it is missing", state.ErrDamaged)}
}

// FileError is a receipt or checkpoint file that cannot be used.
type FileError struct {
	Path string
	Err  error
}

func (e *FileError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }
