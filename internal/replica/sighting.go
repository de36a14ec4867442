package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica/watch"
	"github.com/icemirror/icemirror/state"
)

// Watch is what replicators have recorded of their sources.
func (d Destination) Watch() watch.Records {
	return watch.Records{Store: d.Store, Warehouse: d.Warehouse}
}

// LastLook returns what a replicator last saw of the replica's source. It is zero if none can be shown to have seen it.
func (r *Replica) LastLook(looks watch.Looks) watch.Sighting {
	// A look goes by names, which cannot tell two replicas of one name apart.
	if len(looks) == 0 || r.Point == nil || len(r.rivals) > 0 {
		return watch.Sighting{}
	}
	named := r.Point.Source.Observed
	points, _ := r.Points() // With fewer points, fewer looks count.
	for _, point := range points {
		if point.Source.Table == r.Source.String() {
			named = Earliest(named, point.Source.Observed)
		}
	}
	seen := looks.Of(r.Source, r.Name, named)
	// A version that was made later has the commit which was missing.
	if !seen.InSync.Before(r.Point.Source.Observed) {
		return seen
	}
	return watch.Sighting{}
}

// ErrSourceDown is a source whose catalog does not answer, or has lost everything.
var ErrSourceDown = errors.New("the source is down")

// CheckSourceUp tells a catalog that lacks a table from one that is itself gone, which may answer in the same words.
func CheckSourceUp(ctx context.Context, source catalog.Reader) error {
	switch namespaces, err := source.Namespaces(ctx); {
	case errors.Is(err, catalog.ErrDenied):
		// The right to list is not needed to replicate tables that are named outright.
		return nil
	case err != nil:
		return fmt.Errorf("%w: %w", ErrSourceDown, err)
	case len(namespaces) == 0:
		return fmt.Errorf("%w: its catalog answers, but is empty", ErrSourceDown)
	}
	return nil
}

// TakesWrites reports whether the replica is a primary that engines can commit to.
func (r *Replica) TakesWrites() bool {
	return r.State == Promoted || r.State == FailingBack || r.State == PromotedByHand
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
