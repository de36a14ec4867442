package evidence

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/inflate"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// Events yields a replica's whole history in order, from its archives and then
// its receipts, in bounded memory. A prune may run meanwhile.
func Events(ctx context.Context, l *ledger.Ledger, s store.Store) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		r := reader{history: history{l, s}, yield: yield}
		if err := r.read(ctx); err != nil && !errors.Is(err, errEnough) {
			yield(Event{}, err)
		}
	}
}

type reader struct {
	history
	at    cursor
	yield func(Event, error) bool
}

func (r *reader) read(ctx context.Context) error {
	for {
		// Receipts are listed first: whatever was deleted by then is in an archive.
		run, err := r.run(ctx, r.at.number+1, runLength)
		if err != nil {
			return err
		}
		spans, err := r.archives(ctx, r.at.number+1)
		switch {
		case err != nil || len(spans) == 0 && len(run) == 0:
			return err
		case len(spans) > 0:
			err = r.readArchives(ctx, spans)
		default:
			err = r.readReceipts(ctx, run)
		}
		if err != nil {
			return err
		}
	}
}

func (r *reader) readReceipts(ctx context.Context, run []ledger.Stored) error {
	if err := r.skipTo(run[0].Number); err != nil {
		return err
	}
	err := r.readRun(ctx, run, &r.at, func(batch []*state.Receipt) error { return r.emit(eventsOf(batch)...) })
	if r.overtaken(ctx, err, r.at.number) {
		return nil
	}
	return err
}

func (r *reader) readArchives(ctx context.Context, spans []span) error {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	for _, s := range spans {
		if s.last <= r.at.number {
			continue
		}
		if err := r.skipTo(s.first); err != nil {
			return err
		}
		data, err := store.ReadAll(ctx, r.store, r.path(s))
		if err != nil {
			return err
		}
		head, events, err := decode(data, s)
		if err != nil {
			return &ledger.FileError{Path: r.path(s), Err: err}
		}
		events = slices.DeleteFunc(events, func(e Event) bool { return e.Receipt <= r.at.number })
		if err := r.at.advance(r.path(s), s, head.Previous, head.LastDigest); err != nil {
			return err
		}
		if err := r.emit(events...); err != nil {
			return err
		}
	}
	return nil
}

// decode gives no event until gzip's checksum has vouched for them all.
func decode(data []byte, s span) (head header, events []Event, err error) {
	unpacked, err := inflate.Within(limit.File, inflate.Gzip, nil, data)
	if errors.Is(err, limit.ErrExceeded) {
		return head, nil, err
	} else if err != nil {
		return head, nil, fmt.Errorf("%w: %w", state.ErrDamaged, err)
	}
	lines := json.NewDecoder(bytes.NewReader(unpacked))
	err = lines.Decode(&head)
	if head.Format > format {
		return head, nil, fmt.Errorf("archive format %d is newer than this icemirror reads (%d); upgrade it", head.Format, format)
	}
	if err != nil || (span{head.First, head.Last}) != s {
		return head, nil, fmt.Errorf("%w: its first line does not match its name", state.ErrDamaged)
	}
	for {
		var event Event
		if err := lines.Decode(&event); errors.Is(err, io.EOF) {
			return head, events, nil
		} else if err != nil {
			return head, nil, fmt.Errorf("%w: %w", state.ErrDamaged, err)
		}
		events = append(events, event)
	}
}

func (r *reader) skipTo(number int64) error {
	if number <= r.at.number+1 {
		return nil
	}
	lost := Event{Kind: Lost, Receipt: r.at.number + 1, Through: number - 1}
	r.at = cursor{number: number - 1}
	return r.emit(lost)
}

func (r *reader) emit(events ...Event) error {
	for _, event := range events {
		if !r.yield(event, nil) {
			return errEnough
		}
	}
	return nil
}

// Since returns the events of the receipts from a number on that have not been archived, and the number of the last.
func Since(ctx context.Context, l *ledger.Ledger, from int64) (events []Event, last int64, _ error) {
	stored, err := l.List(ctx, from)
	if err != nil || len(stored) == 0 {
		return nil, from - 1, err
	}
	err = l.Read(ctx, stored, func(receipts []*state.Receipt) error {
		events = append(events, eventsOf(receipts)...)
		return nil
	})
	return events, stored[len(stored)-1].Number, err
}
