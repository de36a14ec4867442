package replica

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// In a chain, one config replicates site A to B, and another B to C. B is the middle, and C the end.

// Upstream is the prefix under which the middle keeps the first config's properties while it follows the end in a failback.
const Upstream = metadata.Prefix + "upstream."

// ErrInOtherFailback is the middle of a chain, while the end of the chain is brought back to it.
var ErrInOtherFailback = errors.New("it follows its own replica in the failback of another config; finish that one first " +
	"(if it has ended, this catalog was put back from a backup: with that config, promote the table again and fail it back)")

// Inspect reads a replica's pointer and receipts, and works out its state. It changes nothing.
func (d Destination) Inspect(ctx context.Context, r *Replica) {
	if r.Folder() == "" {
		return
	}
	r.AtPoint, r.Back = false, nil
	r.Err = d.readReplica(ctx, r)
	fileLost := r.Pointer != nil && IsLost(r.Err)
	unreadable := fileLost && r.Point != nil
	switch {
	case IsRetired(r.Summary()) && r.Summary().Promoted == nil && !r.IsPrimary() && (r.Err == nil || fileLost):
		r.showRetirement()
	case unreadable && r.Summary().Promoted != nil:
		r.State = PromotedLost
	case unreadable && uri.Within(r.Pointer.Location, r.Summary().Origin.Folder):
		r.State = Unreadable
	case r.Err != nil:
		r.State = Unknown
	case r.Point != nil && r.hasSuccessor() && (r.Summary().Promoted == nil || r.Summary().Accepted == r.Document.Identity()):
		r.State = Replaced
	case r.Summary().Promoted == nil && IsDropped(r.Summary()) && !r.InCatalog():
		r.State = Replaced
	case r.Summary().Promoted == nil:
		r.State, r.Err = d.stateOfReplica(ctx, r)
	case r.Back == nil:
		// Ledgers share their summary, and another has just read of a promotion.
		d.Inspect(ctx, r)
	default:
		r.State, r.Err = r.stateOfPromotion()
	}
}

func (d Destination) readReplica(ctx context.Context, r *Replica) error {
	if err := d.CheckRegistered(r.Folder()); err != nil {
		return err
	}
	// The pointer is read before the receipts, which then know of any version that it names.
	name := r.Name.String()
	pointerErr := d.loadPointer(ctx, r)
	r.Point = nil
	if err := d.refresh(ctx, r.Ledger); err != nil {
		return err
	}
	summary := r.Summary()
	if r.Point = summary.Published; r.Point != nil {
		if err := r.setNames(r.Point.Source.Table, r.Point.Table, r.Point.View); err != nil {
			return err
		}
	}
	if r.Name.String() != name {
		return d.readReplica(ctx, r)
	}
	if fence := summary.Promoted; fence != nil {
		// Each promotion has a way back of its own.
		r.Back = d.Ledger(uri.Join(r.Folder(), "failback", strconv.FormatInt(fence.Time.UnixNano(), 10)))
		if err := r.Back.Refresh(ctx); err != nil {
			r.Point = nil
			return err
		}
	}
	if errors.Is(pointerErr, limit.ErrExceeded) && r.pointsAtSmallFile() {
		pointerErr = fmt.Errorf("%s is not the file that its receipt records%.0w", r.Pointer.Location, errNotMetadata)
	}
	r.Document = r.Recognise(r.Document)
	if pointerErr == nil && !r.InCatalog() {
		pointerErr = d.findUnrecordedName(ctx, r)
	}
	if pointerErr != nil || !r.InCatalog() || r.IsPrimary() {
		return pointerErr
	}
	if r.Summary().Origin == nil {
		gone := fmt.Errorf("%w: %w; %s", state.ErrDamaged, ErrReceiptsGone, d.WithoutReceipts(r.Name))
		return &ledger.FileError{Path: r.ReceiptPath(1), Err: gone}
	}
	point, ours, err := d.PointAt(ctx, r.Ledger, *r.Pointer, r.Document)
	if ours {
		r.AtPoint, r.Point = true, &point
	}
	return err
}

// pointsAtSmallFile reports whether receipts list the catalog's metadata file, with a size that is within the limit.
func (r *Replica) pointsAtSmallFile() bool {
	if r.Pointer == nil || r.Summary().Origin == nil {
		return false
	}
	record, listed, _ := r.File(r.Summary().Relative(r.Pointer.Location))
	return listed && limit.Metadata.Check(record.Size) == nil
}

func (d Destination) loadPointer(ctx context.Context, r *Replica) (err error) {
	r.Document, r.outline = Document{}, Document{}
	if r.Pointer, err = d.Load(ctx, r.Name); r.Pointer == nil {
		return err
	}
	if r.Document, err = d.Read(ctx, r.Name, *r.Pointer); err != nil {
		return fmt.Errorf("read the replica's metadata: %w", err)
	}
	r.metadataSize = int64(len(r.Document.JSON))
	r.recogniseTakenBack()
	return nil
}

// recogniseTakenBack handles the middle of a chain that someone made a primary by hand while it followed the end.
// That failback may never be finished, so the properties that a finish would put back are put back in memory.
func (r *Replica) recogniseTakenBack() {
	if !r.wasInOtherFailback() || r.Document.Properties[metadata.Role] != metadata.RolePrimary {
		return
	}
	properties := maps.Clone(r.Document.Properties)
	for _, key := range []string{metadata.Receipts, metadata.Point} {
		properties[key] = properties[Upstream+key]
	}
	delete(properties, Upstream+metadata.Receipts)
	r.Document.Properties = properties
}

func (r *Replica) wasInOtherFailback() bool {
	return r.Document.Table != nil && r.Document.Properties[Upstream+metadata.Receipts] == r.Folder()
}

// findUnrecordedName follows a pass that ended after it renamed the replica, and before it published under that name,
// and a failback that has taken a rename to the source. A table that is lost since then keeps the names which that gave it.
func (d Destination) findUnrecordedName(ctx context.Context, r *Replica) (lostErr error) {
	if err := d.findRegistrations(ctx, r); err != nil {
		return err
	}
	lost := *r
	for _, entry := range r.registrations {
		if entry.Table == r.Name.String() {
			continue
		}
		renamed := *r
		if err := renamed.setNames(entry.Source, entry.Table, entry.View); err != nil {
			return err
		}
		// A name that is someone else's by now may lead to a file that cannot be read.
		err := d.loadPointer(ctx, &renamed)
		if err != nil && !IsLost(err) && !errors.Is(err, store.ErrDenied) {
			return err
		}
		renamed.Document = r.Recognise(renamed.Document)
		if renamed.InCatalog() {
			*r = renamed
			return r.Refresh(ctx)
		}
		if entry.Table == r.nameBroughtBack() {
			lost, lostErr = renamed, err
		}
	}
	*r = lost
	return lostErr
}

// findRegistrations is for a promoted table that no Selector has found, so that every command gives it the same name.
func (d Destination) findRegistrations(ctx context.Context, r *Replica) error {
	if len(r.registrations) > 0 || r.nameBroughtBack() == "" {
		return nil
	}
	entries, err := d.Registry().Find(ctx, r.Summary().Origin.UUID)
	r.registrations = slices.DeleteFunc(entries, func(entry ledger.Registration) bool { return entry.Receipts != r.Folder() })
	return err
}

// nameBroughtBack is the promoted table's when a failback last copied it, if one has.
func (r *Replica) nameBroughtBack() string {
	if r.Back == nil || r.Back.Summary().Published == nil {
		return ""
	}
	return r.Back.Summary().Published.Source.Table
}

func (d Destination) stateOfReplica(ctx context.Context, r *Replica) (State, error) {
	switch {
	case !r.InCatalog():
		return d.stateWithoutName(ctx, r)
	case r.IsPrimary():
		return PromotedByHand, nil
	case !r.AtPoint:
		return Diverged, nil
	case r.Summary().Hold != nil:
		return Held, nil
	}
	return Following, nil
}

func (r *Replica) stateOfPromotion() (State, error) {
	switch {
	case r.wasInOtherFailback():
		return Unknown, ErrInOtherFailback
	case !r.InCatalog():
		return PromotedLost, nil
	case r.IsPrimary() && r.Back.Summary().Published != nil:
		return FailingBack, nil
	case r.IsPrimary():
		return Promoted, nil
	}
	switch _, returned, err := r.Returned(); {
	case err != nil:
		return Unknown, err
	case returned:
		return Finishing, nil
	}
	return Promoting, nil
}

// Returned gives the version of the old primary from which a finish has made the table a replica again, if it has.
func (r *Replica) Returned() (state.Point, bool, error) {
	base, found := r.Base()
	if !found || r.Back == nil || r.IsPrimary() {
		return state.Point{}, false, nil
	}
	points, err := r.Back.Points()
	i := slices.IndexFunc(points, func(point state.Point) bool { return point.Pointer != "" && PointerOf(point).Same(SourcePointer(base)) })
	if i < 0 {
		return state.Point{}, false, err
	}
	return points[i], true, nil
}

func (d Destination) stateWithoutName(ctx context.Context, r *Replica) (State, error) {
	if r.Point == nil {
		return Seeding, nil
	}
	switch replaced, err := d.hadSuccessor(ctx, r); {
	case err != nil:
		return Unknown, err
	case replaced:
		return Replaced, nil
	case r.Pointer != nil:
		return NameTaken, nil
	}
	return Unregistered, nil
}

// hasSuccessor reports whether the catalog has another replica under the name.
func (r *Replica) hasSuccessor() bool {
	return r.Pointer != nil && !r.InCatalog() && uri.Base(r.known().Properties[metadata.Receipts]) == ledger.FolderName
}

// hadSuccessor reports whether another replica took over the name, and has since been renamed or lost.
func (d Destination) hadSuccessor(ctx context.Context, r *Replica) (bool, error) {
	return d.rivalPublished(ctx, r, func(entry ledger.Registration, point state.Point) bool {
		// Once the points under that name have been pruned, the acceptance still tells.
		accepted := r.Summary().Accepted == entry.UUID
		return (accepted || point.Table == entry.Table) && point.Published.After(r.Point.Published)
	})
}

// rivalPublished reports whether another replica that was registered under the name has a point that matches.
func (d Destination) rivalPublished(ctx context.Context, r *Replica, matches func(ledger.Registration, state.Point) bool) (bool, error) {
	for _, entry := range r.rivals {
		if entry.Table != r.Name.String() || d.CheckRegistered(entry.Receipts) != nil {
			continue
		}
		rival := d.Ledger(entry.Receipts)
		if err := rival.Refresh(ctx); err != nil {
			return false, err
		}
		points, err := rival.Points()
		if err != nil {
			return false, err
		}
		if last := rival.Summary().Published; last != nil {
			// It may have been retired, and have no point left.
			points = append(points, *last)
		}
		if slices.ContainsFunc(points, func(point state.Point) bool { return matches(entry, point) }) {
			return true, nil
		}
	}
	return false, nil
}
