package replica

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

const (
	// PublishLease is how long after its Prepare receipt a version may still reach
	// the catalog. Where a swap is unconditional, promotion waits that out.
	PublishLease = time.Minute
	leaseMargin  = 15 * time.Second
)

// ErrChanged means that what an attempt began from has changed. Another attempt may succeed.
var ErrChanged = errors.New("the table keeps changing")

var errConfirmed = errors.New("another process has confirmed this version")

// Publish writes a metadata file, and points a name at it. From is nil for a new name.
// No file name is given to two contents, so a file that is there already is an earlier attempt's.
func (d Destination) Publish(ctx context.Context, name catalog.Name, from *catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	if err := store.Ensure(ctx, d.Store, to.Location, to.Metadata); err != nil {
		return catalog.Pointer{}, err
	}
	return d.Point(ctx, name, from, to)
}

// Point points a name at a metadata file that is already stored. It is the only way in which a pointer moves.
// It fails with ErrChanged if someone else moved it first.
func (d Destination) Point(ctx context.Context, name catalog.Name, from *catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	return d.point(ctx, name, from, to, time.Now())
}

func (d Destination) point(
	ctx context.Context, name catalog.Name, from *catalog.Pointer, to catalog.Version, since time.Time,
) (catalog.Pointer, error) {
	leased, cancel := context.WithDeadline(ctx, since.Add(PublishLease-leaseMargin))
	defer cancel()
	var at catalog.Pointer
	var err error
	if from == nil {
		at, err = d.Catalog.Create(leased, name, to)
	} else {
		at, err = d.Catalog.Swap(leased, name, d.withMetadata(leased, *from), to)
	}
	if err != nil {
		return d.settle(ctx, name, from, to, d.catalogError(err))
	}
	if at.Metadata != nil {
		err = d.checkServed(ctx, to, at.Metadata)
	}
	return at, err
}

// checkServed refuses a catalog that shows engines another table than the one that it was given.
func (d Destination) checkServed(ctx context.Context, given catalog.Version, served []byte) error {
	limits, err := d.Limits(ctx)
	if err != nil {
		return err
	}
	serves := metadata.Serves
	if limits.CurrentOnly {
		serves = metadata.ServesCurrent
	}
	if err := serves(given.Metadata, served); err != nil {
		return fmt.Errorf("the catalog took %s, and serves something else: %w", given.Location, err)
	}
	return nil
}

// settle finds out whether a move that gave an error took effect all the same.
func (d Destination) settle(
	ctx context.Context, name catalog.Name, from *catalog.Pointer, to catalog.Version, cause error,
) (catalog.Pointer, error) {
	if errors.Is(cause, catalog.ErrUnsupported) {
		return catalog.Pointer{}, cause
	}
	changed := fmt.Errorf("%w: %w", ErrChanged, cause)
	at, err := d.Catalog.Load(ctx, name)
	unmoved := err == nil && from != nil && at.Same(*from)
	switch {
	case err == nil && at.At(to.Location):
		return at, nil
	case unmoved && errors.Is(cause, catalog.ErrConflict):
		// Some catalogs see a conflict in a change that left the pointer alone.
		return at, changed
	case from != nil && errors.Is(err, catalog.ErrNotFound) && errors.Is(cause, catalog.ErrConflict):
		// Someone has dropped or renamed it.
		return at, changed
	case unmoved || err != nil:
		return at, cause
	}
	there, err := d.Read(ctx, name, at)
	if err != nil {
		return at, errors.Join(cause, err)
	}
	if metadata.Equivalent(to.Metadata, there.JSON) == nil {
		return at, nil
	}
	if there.Properties[metadata.Point] == to.Location && !errors.Is(cause, catalog.ErrConflict) {
		// The catalog took the change and made something else of it; cause says what.
		return at, cause
	}
	return at, changed
}

// Prepared is a recovery point that is whole and announced, and that the catalog does not have yet.
type Prepared struct {
	Point   state.Point
	Content []byte
	// Live is as in catalog.Version.
	Live bool
}

// Announce returns the receipt that prepares a point, from which its lease runs.
func (p *Prepared) Announce() state.Receipt {
	p.Point.MetadataSHA256 = store.SHA256(p.Content)
	p.Point.Prepared = time.Now().UTC()
	return state.Receipt{Kind: state.Prepare, Point: &p.Point, Until: p.Point.Prepared.Add(PublishLease)}
}

// Prepare writes and announces a point on files that the replica has. Check is as for Append.
func (d Destination) Prepare(ctx context.Context, l *ledger.Ledger, p *Prepared, check func(ledger.Summary) error) error {
	return d.record(ctx, l, p.Announce(), p.Content, check)
}

// Keep is Prepare for a point that only stands in for another, and will never go to the catalog.
func (d Destination) Keep(ctx context.Context, l *ledger.Ledger, p Prepared, check func(ledger.Summary) error) error {
	p.Point.MetadataSHA256 = store.SHA256(p.Content)
	return d.record(ctx, l, state.Receipt{Kind: state.Prepare, Point: &p.Point}, p.Content, check)
}

func (d Destination) record(
	ctx context.Context, l *ledger.Ledger, receipt state.Receipt, content []byte, check func(ledger.Summary) error,
) error {
	point := receipt.Point
	if err := store.Ensure(ctx, d.Store, point.Metadata, content); err != nil {
		return err
	}
	receipt.Files = []state.File{{
		Path: l.Summary().Relative(point.Metadata), Kind: state.Metadata, Size: int64(len(content)), SHA256: point.MetadataSHA256,
	}}
	return l.Append(ctx, receipt, check)
}

// PublishPoint points a name at a prepared version, and confirms that in a receipt.
func (d Destination) PublishPoint(ctx context.Context, l *ledger.Ledger, name catalog.Name, from *catalog.Pointer, p Prepared) error {
	version := catalog.Version{Location: p.Point.Metadata, Metadata: p.Content, Live: p.Live}
	at, err := d.point(ctx, name, from, version, p.Point.Prepared)
	if err != nil {
		return err
	}
	if err := ConfirmIfNewest(ctx, l, p.Point, at); err != nil {
		return fmt.Errorf("the new version is published, and the next sync will record that: %w", err)
	}
	return nil
}

// Confirm records that the catalog points at a prepared version.
func Confirm(ctx context.Context, l *ledger.Ledger, point state.Point, at catalog.Pointer, check func(ledger.Summary) error) error {
	point.Published = time.Time{}
	return ConfirmAgain(ctx, l, point, at, check)
}

// ConfirmAgain is Confirm for a version that the catalog had lost. It keeps the time at which that was published.
func ConfirmAgain(ctx context.Context, l *ledger.Ledger, point state.Point, at catalog.Pointer, check func(ledger.Summary) error) error {
	if point.Published.IsZero() {
		point.Published = time.Now().UTC()
	}
	point.Pointer, point.Revision = at.Location, at.Revision
	return l.Append(ctx, state.Receipt{Kind: state.Publish, Point: &point}, check)
}

// ConfirmIfNewest leaves out a receipt that, coming late, would pass an old version off as the newest.
func ConfirmIfNewest(ctx context.Context, l *ledger.Ledger, point state.Point, at catalog.Pointer) error {
	err := Confirm(ctx, l, point, at, func(now ledger.Summary) error {
		if now.Published != nil && now.Published.Version >= point.Version {
			return errConfirmed
		}
		return nil
	})
	if errors.Is(err, errConfirmed) {
		return nil
	}
	return err
}

// ConfirmBase records a publish whose process died just after its swap, where no later pass will.
func (r *Replica) ConfirmBase(ctx context.Context) error {
	base, found := r.Base()
	if !found || !base.Published.IsZero() {
		return nil
	}
	at := catalog.Pointer{Location: base.Metadata}
	if r.AtPoint {
		at = *r.Pointer
	}
	return ConfirmIfNewest(ctx, r.Ledger, base, at)
}

// NoPublishSince is a check for Append that gives ErrChanged if a version has been published since.
func NoPublishSince(before ledger.Summary) func(ledger.Summary) error {
	return func(now ledger.Summary) error {
		if now.PublishedAt != before.PublishedAt {
			return ErrChanged
		}
		return nil
	}
}

// NoReceiptSince is a check for Append that gives ErrChanged if any receipt has come since.
func NoReceiptSince(before ledger.Summary) func(ledger.Summary) error {
	return func(now ledger.Summary) error {
		if now.Head != before.Head {
			return ErrChanged
		}
		return nil
	}
}
