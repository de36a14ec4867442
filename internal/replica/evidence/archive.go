package evidence

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// Archive keeps the events of the receipts up to a number. Those receipts may be
// deleted once it has returned nil, and not before. It is safe to repeat, to
// kill, and to run in several processes at once.
func Archive(ctx context.Context, l *ledger.Ledger, s store.Store, through int64) error {
	if err := (history{l, s}).archive(ctx, through); err != nil {
		return fmt.Errorf("archive the receipts through number %d: %w", through, err)
	}
	return nil
}

func (h history) archive(ctx context.Context, through int64) error {
	oldest, err := h.run(ctx, 1, 1)
	if err != nil || len(oldest) == 0 {
		return err
	}
	for done := oldest[0].Number - 1; done < through; {
		spans, err := h.archives(ctx, done+1)
		if err != nil {
			return err
		}
		if len(spans) > 0 {
			done = spans[len(spans)-1].last
			continue
		}
		run, err := h.run(ctx, done+1, runLength)
		if err != nil || len(run) == 0 || run[0].Number > through {
			return err
		}
		run = run[:min(int64(len(run)), through-run[0].Number+1)]
		if err := h.write(ctx, run); err == nil {
			done = run[len(run)-1].Number
		} else if !h.overtaken(ctx, err, done) {
			return err
		}
	}
	return nil
}

func (h history) write(ctx context.Context, run []ledger.Stored) error {
	head := header{Format: format, First: run[0].Number, Last: run[len(run)-1].Number}
	var events []Event
	var at cursor
	err := h.readRun(ctx, run, &at, func(batch []*state.Receipt) error {
		if batch[0].Number == head.First {
			head.Previous, head.FirstDigest = batch[0].Previous, batch[0].Digest
		}
		events = append(events, eventsOf(batch)...)
		return nil
	})
	if err != nil {
		return err
	}
	head.LastDigest = at.digest

	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	lines := json.NewEncoder(packed)
	err = lines.Encode(head)
	for i := 0; i < len(events) && err == nil; i++ {
		err = lines.Encode(&events[i])
	}
	if err := errors.Join(err, packed.Close()); err != nil {
		return err
	}
	// Receipts never change, so an archive of the same span has the same events.
	return store.Ensure(ctx, h.store, h.path(span{head.First, head.Last}), out.Bytes())
}

// ArchivedThrough is the number of the last receipt that an archive covers, or 0.
func ArchivedThrough(ctx context.Context, l *ledger.Ledger, s store.Store) (int64, error) {
	spans, err := history{l, s}.archives(ctx, 1)
	if err != nil || len(spans) == 0 {
		return 0, err
	}
	return spans[len(spans)-1].last, nil
}
