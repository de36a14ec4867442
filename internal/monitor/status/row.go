package status

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/watch"
)

// renamedTo begins the Reason of a table that only seems Dropped.
const renamedTo = "the source has renamed it to "

// inspection works tables out from the catalogs and the receipts.
type inspection struct {
	selected replica.Selection
	looks    watch.Looks
	// newNames has the selected tables with no replica, by identity. It is asked only when a name has gone from the source.
	newNames func() map[string]catalog.Name
}

func newInspection(ctx context.Context, selected replica.Selection, looks watch.Looks) inspection {
	return inspection{selected, looks, sync.OnceValue(func() map[string]catalog.Name {
		return selected.Source.Identify(ctx, selected.WithoutReplica())
	})}
}

func (in inspection) rowOf(ctx context.Context, r *replica.Replica) Table {
	row := Table{
		Name: r.Source.String(), Replica: r.Name.String(), State: StateOf(r.State), Lifecycle: r.State, RPOSeconds: r.Settings.RPO.Seconds(),
	}
	summary := r.Summary()
	row.ShowReceipts(summary)
	row.ShowPoint(r.Point)
	row.ReplicatedSince = firstPublish(r)
	if r.IsPartialFromNessie() && row.SnapshotsOmitted == 0 {
		row.Warnings = append(row.Warnings, "history is partial: Nessie gives only the current snapshot on one of its branches")
	}
	row.Pending.Files, row.Pending.Bytes = max(summary.Goal.Files-summary.Files, 0), max(summary.Goal.Bytes-summary.Bytes, 0)
	switch {
	case r.State == replica.Held && row.Hold.Cause == ByRecreation:
		row.Reason = replica.RecreatedText(row.Hold.Reason, row.Replica)
	case r.Occupied:
		row.State, row.Lifecycle = StateOf(replica.NameTaken), replica.NameTaken
		row.Reason = replica.Refuse(replica.NameTaken, row.Name, row.Replica, "").Reason
	case r.State != replica.Following:
		row.Reason = r.Refusal().Error()
	case Working(r.Point) == Seeding:
		row.State = Seeding
	}
	switch {
	case r.TakesWrites():
		row.SourceWritten = in.sourceWritten(ctx, r)
	case row.State == Promoted:
	case r.Err == nil && (r.InCatalog() || r.Point == nil):
		row.measure(ctx, r, in.selected, r.LastLook(in.looks))
	default:
		// No version is known to be readable at the destination.
		row.Unknown = true
	}
	if row.State == Dropped {
		if name, renamed := in.newNames()[row.UUID]; renamed {
			row.Reason = renamedTo + name.String() + ", and the next sync gives the replica that name too"
		}
	}
	return row
}

// sourceWritten is for a promoted table. A rename at the source must not hide its writers.
func (in inspection) sourceWritten(ctx context.Context, r *replica.Replica) time.Time {
	seen := in.selected.Source.Look(ctx, r.Source)
	if origin := r.Summary().Origin; origin != nil && errors.Is(seen.Err, catalog.ErrNotFound) {
		if name, renamed := in.newNames()[origin.UUID]; renamed {
			seen = in.selected.Source.Look(ctx, name)
		}
	}
	if seen.Err != nil {
		return time.Time{}
	}
	return r.SourceWritten(seen.Document, seen.Pointer)
}

// firstPublish is the time of the oldest recovery point.
func firstPublish(r *replica.Replica) (first time.Time) {
	if r.Point == nil {
		return first
	}
	points, _ := r.Points() // Without them, the last publish will do.
	for _, point := range append(points, *r.Point) {
		first = replica.Earliest(first, point.Published)
	}
	return first
}

func (t *Table) measure(ctx context.Context, r *replica.Replica, selected replica.Selection, last watch.Sighting) {
	source := selected.Source
	read := func(ctx context.Context, name catalog.Name, pointer catalog.Pointer) (replica.Document, error) {
		document, err := source.Read(ctx, name, pointer)
		if err != nil || !t.follows() {
			return document, err
		}
		if refusal := document.Replicable(); refusal != nil {
			t.State, t.Reason = Unsupported, refusal.Error()
		}
		return document, nil
	}
	var gap replica.Gap
	pointer, loadErr := source.Load(ctx, r.Source)
	err := loadErr
	if err == nil {
		gap, err = replica.Measure(ctx, read, r.Source, pointer, r.Point)
	}
	if err != nil {
		gap.Since = last.BehindSince
	}
	t.ShowGap(gap, replica.AheadOfCutSince(r.Ledger, r.Settings.Group))
	if err == nil {
		return
	}
	t.Unknown = true
	if r.Point != nil {
		t.UnknownSince = replica.Latest(r.Point.Source.Observed, last.InSync)
	}
	switch listingErr := selected.ListingErr; {
	case !t.follows():
	case loadErr != nil && listingErr != nil && !errors.Is(listingErr, catalog.ErrDenied):
		// A catalog that is not there has no tables either.
		t.State, t.SourceDown, t.Reason = Failed, true, "the source cannot be read: "+explain(listingErr)
	case errors.Is(err, catalog.ErrNotFound) && r.State != replica.NoReplica:
		t.State, t.Reason = Dropped, DroppedReason
	default:
		t.State, t.Reason = Failed, "the source cannot be read: "+explain(err)
	}
}

func (t *Table) follows() bool { return t.State == InSync || t.State == Seeding }

func explain(err error) string {
	if errors.Is(err, replica.ErrSilent) {
		return err.Error() + "; --wait allows longer"
	}
	return err.Error()
}
