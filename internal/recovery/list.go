package recovery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/state"
)

// documentsAtOnce bounds the metadata files in memory, which may each be tens of megabytes.
const documentsAtOnce = 8

// Listed is a recovery point as `restore` lists it.
type Listed struct {
	Table string `json:"table"`
	UUID  string `json:"uuid"`
	// Point is its id.
	Point string `json:"point"`
	// Committed is by the source's clock, and Published by the replicator's.
	Committed        time.Time `json:"committed"`
	Published        time.Time `json:"published,omitzero"`
	SnapshotID       *int64    `json:"snapshot_id,omitempty,string"`
	Rows             *int64    `json:"rows,omitempty"`
	MetadataLocation string    `json:"metadata_location"`
	// Notes are current, replaced, restored, unpublished, unreadable, partial-history, and the names of pins.
	Notes   []string         `json:"notes,omitempty"`
	Changes Changes          `json:"changes,omitzero"`
	Pins    []ListedPin      `json:"pins,omitempty"`
	Keep    []retention.Kept `json:"keep,omitempty"`
}

// Changes are what the source did since the point before. A point that a restore made has none.
type Changes struct {
	// Rows is the change in their number.
	Rows    int64    `json:"rows,omitempty"`
	Columns []string `json:"columns,omitempty"`
	// Guard is the loss for which a guard pinned the point before.
	Guard string `json:"guard,omitempty"`
	// Recreated says that the point before is another table's.
	Recreated bool `json:"recreated,omitempty"`
}

// ListedPin is a pin on a listed point.
type ListedPin struct {
	Name   string    `json:"name"`
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`
}

// List returns the recovery points of every replica that has or had the selected names, oldest first.
func (s Site) List(ctx context.Context, selected replica.Selection) ([]Listed, error) {
	kept := map[*replica.Replica]map[string][]retention.Kept{}
	for _, r := range selected.All() {
		if r.Summary().Origin == nil && r.Err != nil {
			return nil, fmt.Errorf("%s: %w", r.Name, r.Err)
		}
		kept[r] = s.keptPoints(ctx, r)
	}
	found, err := candidatesIn(selected.All())
	if err == nil {
		found, err = s.listable(ctx, found)
	}
	listed := []Listed{}
	// earlier has the columns of each name's last point so far, so that no more than those stay in memory.
	earlier := map[string]columns{}
	for batch := range slices.Chunk(found, documentsAtOnce) {
		for i, shown := range replica.Map(batch, func(c candidate) columns { return s.listedColumns(ctx, c) }) {
			c := batch[i]
			entry := c.listed(shown, earlier[c.point.Table])
			entry.Keep = kept[c.replica][c.point.Metadata]
			listed = append(listed, entry)
			if shown != nil && c.cameFromSource() {
				earlier[c.point.Table] = shown
			}
		}
	}
	slices.SortStableFunc(listed, func(a, b Listed) int { return cmp.Compare(a.Table, b.Table) })
	return listed, cmp.Or(err, ctx.Err())
}

// keptPoints does not fail: in an outage the list is needed more than the reasons in it.
func (s Site) keptPoints(ctx context.Context, r *replica.Replica) (kept map[string][]retention.Kept) {
	if !r.Owned {
		return nil
	}
	points, err := r.Points()
	if err == nil {
		kept, err = retention.KeptPoints(ctx, s.Destination, r, points, time.Now())
	}
	if err != nil {
		s.Log.Warn("cannot tell all the points that keep holds", "table", r.Name.String(), "error", err)
	}
	return kept
}

func (s Site) columnsAt(ctx context.Context, c candidate) (columns, error) {
	document, err := replica.ReadFile(ctx, s.Destination.Store, c.point.Metadata)
	if err != nil {
		return nil, err
	}
	return columnsOf(document, nil)
}

// listedColumns is nil for a point that cannot be read.
func (s Site) listedColumns(ctx context.Context, c candidate) columns {
	shown, err := s.columnsAt(ctx, c)
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("cannot read a recovery point", "table", c.replica.Name.String(), "point", replica.PointID(c.point), "error", err)
	}
	return shown
}

func (c candidate) listed(shown, earlier columns) Listed {
	entry := Listed{
		Table: c.replica.Name.String(), UUID: c.replica.Summary().Origin.UUID, Point: replica.PointID(c.point),
		Committed: replica.Committed(c.point), Published: c.point.Published,
		SnapshotID: c.point.SnapshotID, Rows: c.point.Source.Rows, MetadataLocation: c.point.Metadata,
	}
	if c.cameFromSource() {
		entry.Changes = Changes{Rows: rowsGained(c.before, c.point), Guard: c.guard, Recreated: c.recreated}
		if shown != nil && earlier != nil && !c.recreated {
			entry.Changes.Columns = shown.changesSince(earlier)
		}
	}
	for note, applies := range map[string]bool{
		"current":         c.replica.AtPoint && c.replica.Point.Metadata == c.point.Metadata,
		"replaced":        c.replica.State == replica.Replaced,
		"restored":        c.point.RestoredFrom != "",
		"unpublished":     c.point.Published.IsZero(),
		"unreadable":      shown == nil,
		"partial-history": c.point.History.Omitted > 0,
	} {
		if applies {
			entry.Notes = append(entry.Notes, note)
		}
	}
	for _, pin := range replica.Pins(c.replica.Summary()) {
		if pin.Metadata == c.point.Metadata {
			entry.Notes = append(entry.Notes, pin.Name())
			entry.Pins = append(entry.Pins, ListedPin{Name: pin.Name(), Reason: pin.Reason, Until: pin.Until})
		}
	}
	slices.Sort(entry.Notes)
	return entry
}

// rowsGained is 0 if either count is unknown.
func rowsGained(before, after state.Point) int64 {
	if before.Source.Rows == nil || after.Source.Rows == nil {
		return 0
	}
	return *after.Source.Rows - *before.Source.Rows
}
