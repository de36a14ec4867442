package replica

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// pointIDBytes makes two equal ids among a table's points too unlikely to matter.
const pointIDBytes = 6

// ErrNoPoint means that a replica has no recovery point with the id that was asked for.
var ErrNoPoint = errors.New("no recovery point has the id")

// PointID is what operators call a recovery point. It needs only Metadata, which no two points share.
func PointID(point state.Point) string {
	sum := sha256.Sum256([]byte(point.Metadata))
	return hex.EncodeToString(sum[:pointIDBytes])
}

// FindPoint returns the replica's recovery point with the given id, or an error that wraps ErrNoPoint.
func FindPoint(r *Replica, id string) (state.Point, error) {
	points, err := r.Points()
	if err != nil {
		return state.Point{}, err
	}
	for _, point := range points {
		if strings.EqualFold(PointID(point), id) {
			return point, nil
		}
	}
	return state.Point{}, fmt.Errorf("%w %q: it is mistyped, another table's, or pruned; `icemirror restore %s` lists the points",
		ErrNoPoint, id, Argument(r.Name.String()))
}

// NextPoint names a replica's next version. Its number is above those of recent ones, even if the catalog has gone
// back to an earlier one, and above that of the current one, which may be nil or not confirmed yet.
func NextPoint(summary ledger.Summary, current *state.Point) state.Point {
	var point state.Point
	for _, before := range []*state.Point{summary.Published, current} {
		if before != nil {
			point.Version = max(point.Version, before.Version+1)
		}
	}
	for _, before := range summary.Recent {
		point.Version = max(point.Version, fileNumber(before.Metadata)+1)
	}
	point.Metadata = MetadataPath(summary.Origin.Folder, point.Version)
	return point
}

// MetadataPath is a new name for a metadata file of the given version.
func MetadataPath(folder string, version int64) string {
	return uri.Join(folder, "metadata", fmt.Sprintf("%05d-%s.metadata.json", version, uuid.NewString()))
}

// PointerOf is what the catalog held once it had taken a version.
func PointerOf(point state.Point) catalog.Pointer {
	return catalog.Pointer{Location: point.Pointer, Revision: point.Revision}
}

// SourcePointer is what the source's catalog held when a version was made from it.
func SourcePointer(point state.Point) catalog.Pointer {
	return catalog.Pointer{Location: point.Source.Metadata, Revision: point.Source.Revision}
}

// PointAt returns the recovery point that a pointer stands for, if icemirror published it.
func (d Destination) PointAt(ctx context.Context, l *ledger.Ledger, at catalog.Pointer, document Document) (state.Point, bool, error) {
	point, found, err := l.Point(document.Properties[metadata.Point])
	switch {
	case !found:
		return point, false, err
	case at.At(point.Metadata) || at.At(point.Pointer):
		return point, true, nil
	case point.Pointer != "":
		// Foreign commits inherit our properties.
		return point, false, nil
	}
	// The catalog made a file of its own, and we never learnt its name.
	written, err := ReadFile(ctx, d.Store, point.Metadata)
	return point, err == nil && metadata.Equivalent(written.JSON, document.JSON) == nil, err
}

// Retained fails if a recovery point has been pruned. As the check of an Append, it orders the two.
func Retained(l *ledger.Ledger, metadata string) error {
	_, found, err := l.Point(metadata)
	if err == nil && !found {
		return fmt.Errorf("the recovery point %s has been pruned", metadata)
	}
	return err
}

// RollBack makes a point and its metadata stand for one of the earlier snapshots that it holds.
func RollBack(point state.Point, document Document, snapshot metadata.Snapshot) (state.Point, Document, error) {
	point.SnapshotID = &snapshot.ID
	point.Source.Committed = time.UnixMilli(snapshot.TimestampMS).UTC()
	// No version of the source's was quite this one.
	point.Source.Metadata, point.Source.Revision, point.Source.MetadataSHA256 = "", "", ""
	point.Source.Rows = nil
	content, err := metadata.RollBack(document.JSON, snapshot.ID, max(time.Now().UnixMilli(), document.LastUpdatedMS))
	if err == nil {
		document, err = Parse(content)
	}
	return point, document, err
}

// Committed is the time of a point's last source commit, by its writer's clock.
// A view records none, so its time is when it was seen.
func Committed(point state.Point) time.Time {
	if point.Source.Committed.UnixMilli() <= 0 {
		return point.Source.Observed
	}
	return point.Source.Committed
}
