package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// AsPrimary is a replica's metadata as a promotion leaves it.
func (d Document) AsPrimary() ([]byte, error) {
	properties := map[string]string{metadata.Role: metadata.RolePrimary, metadata.GCEnabled: d.Properties[metadata.SourceGC]}
	return metadata.Edit{Properties: properties}.Apply(d.JSON)
}

// Fence stops every pass and prune, and records the version that is promoted. Subject is kept with it.
func (r *Replica) Fence(ctx context.Context, point state.Point, subject string) error {
	if err := r.ConfirmBase(ctx); err != nil {
		return err
	}
	if fence := r.Summary().Promoted; fence != nil && fence.Metadata == point.Metadata {
		return nil
	}
	receipt := state.Receipt{Kind: state.Promote, Point: &point, Subject: subject}
	return r.Append(ctx, receipt, func(ledger.Summary) error { return Retained(r.Ledger, point.Metadata) })
}

// SameFence is a check for Append that gives ErrChanged once the promotion has ended, or another has begun.
func SameFence(fence *ledger.Mark) func(ledger.Summary) error {
	return func(now ledger.Summary) error {
		if now.Promoted == nil || !now.Promoted.Time.Equal(fence.Time) || now.Promoted.Metadata != fence.Metadata {
			return ErrChanged
		}
		return nil
	}
}

// Unfence ends a promotion, and any hold with it, so that passes run again.
func (r *Replica) Unfence(ctx context.Context, fence *ledger.Mark, reason string) error {
	if r.Summary().Hold != nil {
		if err := r.Append(ctx, state.Receipt{Kind: state.Release, Reason: reason}, SameFence(fence)); err != nil {
			return err
		}
	}
	return r.Append(ctx, state.Receipt{Kind: state.Demote, Reason: reason}, SameFence(fence))
}

// IsWayBack reports whether a folder of receipts is a failback's.
func IsWayBack(receipts string) bool {
	return strings.Contains(receipts, "/"+ledger.FolderName+"/failback/")
}

// Undoing is the subject of the fence that an undo puts on the way back.
const Undoing = "undo"

// IsBeingUndone reports whether an undo has barred the way back. It may be at work, or have been killed.
func (r *Replica) IsBeingUndone() bool {
	if r.Back == nil {
		return false
	}
	fence := r.Back.Summary().Promoted
	return fence != nil && fence.Subject == Undoing
}

// GiveUpUndo lets a failback run after an undo that did not get through.
func (r *Replica) GiveUpUndo(ctx context.Context) error {
	if !r.IsBeingUndone() {
		return nil
	}
	return r.Back.Append(ctx, state.Receipt{Kind: state.Demote}, nil)
}

// HasCommits reports whether a version of a promoted table is more than the recovery point that it was made from.
func (d Destination) HasCommits(ctx context.Context, version Document) (bool, error) {
	base, err := ReadFile(ctx, d.Store, version.Properties[metadata.Point])
	if IsLost(err) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	return !version.addsNothingTo(base), nil
}

// FindRenamed returns the promoted table under the name that someone has given it, or nil.
// Tables that may not be read are passed over.
func (d Destination) FindRenamed(ctx context.Context, r *Replica) (*Found, error) {
	// A replica that was renamed before the promotion may still be there too, and must not hide the primary.
	var found *Found
	_, err := d.AsSource().Search(ctx, func(table Found) bool {
		if IsNew(r.Summary()) {
			table.Document = r.Recognise(table.Document)
		}
		if table.Properties[metadata.Receipts] != r.Folder() {
			return false
		}
		found = &table
		return table.Properties[metadata.Role] == metadata.RolePrimary
	})
	return found, UnlessDenied(err)
}

// CheckFolderFree refuses if a lost table lives on without our properties, as after a further replica's failback created it anew.
func (d Destination) CheckFolderFree(ctx context.Context, r *Replica) error {
	origin := r.Summary().Origin
	twin, err := d.AsSource().Search(ctx, func(table Found) bool {
		return table.Is(origin) && uri.Canonical(table.Location) == uri.Canonical(origin.Folder)
	})
	if twin == nil {
		return UnlessDenied(err)
	}
	return fmt.Errorf("%s has this table's UUID and folder, and either could delete the other's files; "+
		"copy out what you need of it, drop it without purging, and run this again", twin.Name)
}

// UnlessDenied drops the error of a search that met other people's tables in a shared catalog.
func UnlessDenied(err error) error {
	if errors.Is(err, catalog.ErrDenied) || errors.Is(err, store.ErrDenied) || errors.Is(err, errNotMetadata) {
		return nil
	}
	return err
}

// TakesWrites reports whether the replica is a primary that engines can commit to.
func (r *Replica) TakesWrites() bool {
	return r.State.IsFullyPromoted() || r.State == PromotedByHand
}

// SourceWritten returns the time of a commit that the source has taken since the replica became a primary, or else zero.
func (r *Replica) SourceWritten(source Document, at catalog.Pointer) time.Time {
	// The store's clock is a better witness than a writer's.
	written := source.Stored
	if written.IsZero() {
		written = time.UnixMilli(source.LastUpdatedMS)
	}
	if r.Back != nil && source.Properties[metadata.Receipts] == r.Back.Folder() {
		// A failback writes to the source too, and others' commits inherit the name of its last version.
		point, found, _ := r.Back.Point(source.Properties[metadata.Point])
		if !found || point.Pointer == "" || at.At(point.Pointer) || at.At(point.Metadata) {
			return time.Time{}
		}
		return written.UTC()
	}
	if r.IsOutdatedPrimary() {
		return written.UTC()
	}
	promoted := r.known().Stored
	if fence := r.Summary().Promoted; fence != nil {
		promoted = fence.Time
	}
	if written.Nanosecond() == 0 {
		// Some stores give whole seconds.
		promoted = promoted.Truncate(time.Second)
	}
	points, _ := r.Points() // With fewer points, the time alone decides.
	digest := source.SHA256()
	replicated := slices.ContainsFunc(points, func(point state.Point) bool { return point.Source.MetadataSHA256 == digest })
	if replicated || written.Before(promoted) {
		return time.Time{}
	}
	return written.UTC()
}
