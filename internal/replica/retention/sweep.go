package retention

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

const (
	// Each renewal restarts a running pass, and a crash makes one that needs a listed file wait the lease out.
	leaseLength = 5 * time.Minute
	// A delete is begun only with twice leaseMargin to go, and is given up with one.
	leaseMargin   = 30 * time.Second
	endTimeout    = 10 * time.Second
	deletesAtOnce = 32
	// erasure is the Subject of an erasure's receipts.
	erasure = "erase"
)

var errNotAlone = errors.New("another prune may still be deleting")

// lease is the time in which passes write no file that is listed for deletion, so that a prune may delete them.
type lease struct {
	name string
	// until is zero while none is held.
	until time.Time
	// receipts counts those written, each of which the ledger counts as a removal.
	receipts int64
}

// announce writes a Prune receipt, which takes or renews the lease.
func (p *prune) announce(ctx context.Context, files []state.File, check func(ledger.Summary) error) error {
	receipt := state.Receipt{Kind: state.Prune, Files: files, Lease: p.lease.name, Until: p.now().UTC().Add(leaseLength)}
	if len(files) > 0 && p.Erase != "" {
		receipt.Subject, receipt.Reason = erasure, p.Erase
	}
	var number int64
	err := p.record(ctx, receipt, func(now ledger.Summary) error {
		number = now.Head + 1
		if err := replica.NotPromoted(now); err != nil {
			return err
		}
		return check(now)
	})
	if err != nil {
		return err
	}
	p.lease.until = receipt.Until
	p.lease.receipts++
	if number == p.markedThrough+1 {
		p.markedThrough = number
	}
	if receipt.Subject != "" {
		p.result.Receipts = append(p.result.Receipts, p.replica.ReceiptPath(number))
	}
	return nil
}

// probe finds out that deleting is denied before any recovery point is given up.
func (p *prune) probe(ctx context.Context) error {
	return explainDenial(p.delete(ctx, uri.Join(p.base.Origin.Folder, "metadata", "icemirror-probe-"+p.lease.name)))
}

// delete leaves a file in a managed folder to the service.
func (p *prune) delete(ctx context.Context, path string) error {
	if p.destination.Managed() {
		return nil
	}
	return p.store.Delete(ctx, path)
}

func explainDenial(err error) error {
	if errors.Is(err, store.ErrDenied) {
		return fmt.Errorf("these credentials may not delete; replication is not affected, "+
			"and `icemirror prune` with credentials that may will finish the work: %w", err)
	}
	return err
}

// sweep deletes the files that are listed for deletion, by whichever prune, and confirms.
func (p *prune) sweep(ctx context.Context) error {
	removals := p.replica.Summary().Removals - p.lease.receipts
	found, err := p.deleteListed(ctx)
	if err != nil || !found && p.lease.until.IsZero() {
		return explainDenial(err)
	}
	err = p.record(ctx, state.Receipt{Kind: state.Pruned}, func(now ledger.Summary) error {
		// Once this receipt is written a pass may write the files again, under another prune's hands.
		for name, until := range now.Pruners {
			if over := until.Add(ledger.ClockSkew); name != p.lease.name && p.now().Before(over) {
				p.dueAt(over)
				return errNotAlone
			}
		}
		if now.Removals-p.lease.receipts != removals || p.replica.Generation() != p.generation {
			p.dueAt(p.now())
			return errNotAlone
		}
		return nil
	})
	if errors.Is(err, errNotAlone) {
		return nil
	}
	// Even after an error the receipt may exist, so the lease can no longer be relied on.
	p.lease.until = time.Time{}
	return err
}

func (p *prune) deleteListed(ctx context.Context) (found bool, err error) {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(deletesAtOnce)
	var counting sync.Mutex
	start := func(record ledger.Record) error {
		if p.lease.until.Sub(p.now()) < 2*leaseMargin {
			if err := p.announce(ctx, nil, func(ledger.Summary) error { return nil }); err != nil {
				return err
			}
		}
		// Before the lease was taken, a pass may have written the file again.
		if deleting, err := p.replica.IsBeingDeleted(record.Path); !deleting || !deletable(record.Path) {
			return err
		}
		until := p.lease.until
		if p.replica.Generation() != p.generation {
			return errRebuilt
		}
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, until.Sub(p.now())-leaseMargin)
			defer cancel()
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := p.delete(ctx, p.base.Absolute(record.Path)); err != nil {
				return err
			}
			counting.Lock()
			defer counting.Unlock()
			p.result.Files, p.result.Bytes = p.result.Files+1, p.result.Bytes+record.Size
			return nil
		})
		return nil
	}
	head := p.replica.Summary().Head
	for record, scanErr := range p.replica.FilesToDelete() {
		found, err = true, scanErr
		if err == nil && running.Err() == nil && record.Receipt > p.sweptThrough {
			err = start(record)
		}
		if err != nil || running.Err() != nil {
			break
		}
	}
	if err = errors.Join(err, group.Wait(), ctx.Err()); err == nil {
		p.sweptThrough = head
	}
	return found, err
}

// endLease lets passes and other prunes go on without waiting for an unconfirmed prune's lease.
func (p *prune) endLease(ctx context.Context, cause error) error {
	if p.lease.until.IsZero() {
		return nil
	}
	receipt := state.Receipt{Kind: state.Prune, Lease: p.lease.name}
	if cause != nil && !errors.Is(cause, store.ErrDenied) {
		// A delete that was given up may yet arrive, and others allow for that after Until.
		receipt.Until = p.now().UTC()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	return p.record(ctx, receipt, nil)
}
