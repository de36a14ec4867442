package retention

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/evidence"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// errEnough ends a listing early.
var errEnough = errors.New("enough")

// fold deletes the receipts and checkpoints that a later checkpoint makes needless.
func (p *prune) fold(ctx context.Context) error {
	summary := p.replica.Summary()
	if summary.Promoted != nil {
		return nil
	}
	if summary.CheckpointDue() {
		if err := p.replica.Checkpoint(ctx); err != nil {
			return err
		}
	}
	checkpoint, err := p.settledCheckpoint(ctx)
	if checkpoint != nil {
		err = errors.Join(p.foldReceipts(ctx, checkpoint), p.dropCheckpoints(ctx, checkpoint.Through))
	}
	if err != nil {
		return fmt.Errorf("fold old receipts: %w", explainDenial(err))
	}
	return nil
}

// settledCheckpoint is the newest that is so old that no rebuild can have begun from an earlier one.
func (p *prune) settledCheckpoint(ctx context.Context) (*state.Receipt, error) {
	for number := p.replica.Summary().LastCheckpoint; number > 0; {
		checkpoint, err := p.replica.Receipt(ctx, number)
		if err != nil {
			return nil, unlessFolded(err)
		}
		if !p.lastsUntil(checkpoint.Time.Add(ledger.DeletableAfter)) {
			return checkpoint, nil
		}
		before, err := p.replica.Receipt(ctx, number-1)
		if err != nil {
			return nil, unlessFolded(err)
		}
		number = min(before.LastCheckpoint, number-1)
	}
	return nil, nil
}

func unlessFolded(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (p *prune) foldReceipts(ctx context.Context, checkpoint *state.Receipt) error {
	keep := max(ledger.DeletableAfter, p.replica.Settings.Retain)
	var old []int64
	err := p.store.List(ctx, uri.Dir(p.replica.ReceiptPath(1)), "", func(object store.Object) error {
		switch number, isReceipt := p.replica.NumberOf(object.Path); {
		case !isReceipt:
		case number >= checkpoint.Through:
			return errEnough
		case p.began.Sub(object.Modified) < keep:
			// By then all of them are old enough.
			p.dueAt(replica.Latest(object.Modified, checkpoint.Time).Add(keep))
			return errEnough
		default:
			old = append(old, number)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if len(old) == 0 {
		return nil
	}
	if err := evidence.Archive(ctx, p.replica.Ledger, p.store, old[len(old)-1]); err != nil {
		return err
	}
	// One at a time, oldest first: to an index that stands before it, a gap is damage.
	for _, number := range old {
		if err := p.store.Delete(ctx, p.replica.ReceiptPath(number)); err != nil {
			return err
		}
		p.result.ReceiptsFolded++
	}
	return nil
}

// dropCheckpoints deletes those before the given one, finished or not.
func (p *prune) dropCheckpoints(ctx context.Context, through int64) error {
	kept := p.replica.CheckpointFolder(through)
	var parts []string
	err := p.store.List(ctx, uri.Dir(kept), "", func(object store.Object) error {
		folder := uri.Dir(object.Path)
		if number, _ := strconv.ParseInt(uri.Base(folder), 10, 64); number < through && folder == p.replica.CheckpointFolder(number) {
			parts = append(parts, object.Path)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return deleteAll(ctx, p.store, parts)
}
