package evidence

import (
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

const (
	// FolderName holds the archives, beside the receipts.
	FolderName = "evidence"
	format     = 1
	// An archive's name starts with its last receipt, so a listing can begin where it is needed.
	nameFormat = "%012d-%012d.jsonl.gz"
	// runLength bounds the receipts that are listed at once, and so an archive's size.
	runLength = 20_000
)

var errEnough = errors.New("enough")

// header is an archive's first line. Each further line is an Event.
type header struct {
	Format int   `json:"format"`
	First  int64 `json:"first"`
	Last   int64 `json:"last"`
	// Previous is the digest of the receipt before First.
	Previous    string `json:"previous,omitempty"`
	FirstDigest string `json:"first_digest"`
	LastDigest  string `json:"last_digest"`
}

// history is one replica's archives and receipts.
type history struct {
	ledger *ledger.Ledger
	store  store.Store
}

// span is the receipts that an archive covers. Racing prunes may write spans that overlap.
type span struct{ first, last int64 }

func (h history) path(s span) string {
	return uri.Join(h.ledger.Folder(), FolderName, fmt.Sprintf(nameFormat, s.last, s.first))
}

// archives returns those that cover a receipt from the given one on, by their last.
func (h history) archives(ctx context.Context, from int64) (spans []span, err error) {
	err = h.store.List(ctx, uri.Join(h.ledger.Folder(), FolderName), fmt.Sprintf("%012d", from), func(object store.Object) error {
		var s span
		if _, err := fmt.Sscanf(uri.Base(object.Path), nameFormat, &s.last, &s.first); err == nil && object.Path == h.path(s) {
			spans = append(spans, s)
		}
		return nil
	})
	return spans, err
}

// run returns consecutive receipts, starting with the first that is left from a number on.
func (h history) run(ctx context.Context, from int64, limit int) (run []ledger.Stored, err error) {
	before := h.ledger.ReceiptPath(from - 1)
	err = h.store.List(ctx, uri.Dir(before), uri.Base(before), func(object store.Object) error {
		number, isReceipt := h.ledger.NumberOf(object.Path)
		switch {
		case !isReceipt:
		case len(run) == limit || len(run) > 0 && number != run[len(run)-1].Number+1:
			return errEnough
		default:
			run = append(run, ledger.Stored{Object: object, Number: number})
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return run, err
}

// cursor is the last receipt that has been read.
type cursor struct {
	number int64
	digest string
}

// advance moves over a receipt or an archive, which must name the digest of what it directly follows.
func (c *cursor) advance(path string, s span, previous, digest string) error {
	if s.first == c.number+1 && c.digest != "" && previous != c.digest {
		return &ledger.FileError{Path: path, Err: fmt.Errorf("%w: it does not follow receipt %d", state.ErrDamaged, c.number)}
	}
	*c = cursor{s.last, digest}
	return nil
}

func (h history) readRun(ctx context.Context, run []ledger.Stored, at *cursor, visit func([]*state.Receipt) error) error {
	return h.ledger.Read(ctx, run, func(batch []*state.Receipt) error {
		for _, r := range batch {
			if err := at.advance(h.ledger.ReceiptPath(r.Number), span{r.Number, r.Number}, r.Previous, r.Digest); err != nil {
				return err
			}
		}
		return visit(batch)
	})
}

// overtaken reports whether an error comes of a prune that has just archived and deleted the receipt after a number.
func (h history) overtaken(ctx context.Context, err error, after int64) bool {
	if !errors.Is(err, store.ErrNotFound) {
		return false
	}
	spans, _ := h.archives(ctx, after+1)
	return len(spans) > 0
}
