package retention

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/parallel"
)

// documentsAtOnce bounds the metadata files in memory, which may each be tens of megabytes.
const documentsAtOnce = 4

// version is what thinning needs of a point's metadata.
type version struct {
	*metadata.Table
	// columns reads the file a second time, which only a spare point and the next one need.
	columns func() (metadata.Columns, error)
}

func (p *prune) readVersion(ctx context.Context, point candidate) (*version, error) {
	document, err := p.marks.readDocument(ctx, point.Metadata)
	if err != nil {
		return nil, err
	}
	return &version{document.Table, sync.OnceValues(func() (metadata.Columns, error) {
		columns, err := metadata.ParseColumns(document.JSON)
		return columns, damaged(point.Metadata, err)
	})}, nil
}

// thin marks the candidates, less the spare ones whose rows their neighbours have.
func (p *prune) thin(ctx context.Context, candidates []candidate) error {
	// past holds the snapshots that were already history in the last point that stays.
	past := map[int64]bool{}
	var point candidate
	var table *version
	decide := func(next *version) error {
		dropHeads(past, table.Table)
		if point.spare && next != nil {
			goes, err := covered(table, next, past)
			if goes {
				goes, err = p.canStandIn(ctx, point, table.Table, next.Table)
			}
			if goes || err != nil {
				return err
			}
		}
		p.marks.addOpened(point.Metadata, table.Table)
		clear(past)
		for _, snapshot := range table.Snapshots {
			past[snapshot.ID] = true
		}
		dropHeads(past, table.Table)
		return nil
	}
	for batch := range slices.Chunk(candidates, documentsAtOnce) {
		tables, err := parallel.Map(ctx, documentsAtOnce, batch, p.readVersion)
		if err != nil {
			return err
		}
		for i, next := range tables {
			if table != nil {
				if err := decide(next); err != nil {
					return err
				}
			}
			point, table = batch[i], next
		}
	}
	if table == nil {
		return nil
	}
	return decide(nil)
}

func dropHeads(snapshots map[int64]bool, table *metadata.Table) {
	if table.CurrentSnapshotID != nil {
		delete(snapshots, *table.CurrentSnapshotID)
	}
	for _, ref := range table.Refs {
		delete(snapshots, ref.SnapshotID)
	}
}

// covered reports whether each of a version's snapshots is past, or is in the next
// version, or led to one there by commits that remove no row and no column.
func covered(table, next *version, past map[int64]bool) (bool, error) {
	columns, columnsErr := table.columns()
	nextColumns, nextErr := next.columns()
	if err := cmp.Or(columnsErr, nextErr); err != nil {
		return false, err
	}
	grewFrom := map[int64]int64{}
	for _, snapshot := range slices.Concat(table.Snapshots, next.Snapshots) {
		if operation := snapshot.Summary.Operation; snapshot.ParentID != nil && (operation == "append" || operation == "replace") {
			grewFrom[snapshot.ID] = *snapshot.ParentID
		}
	}
	// shown gives, for each snapshot whose rows the next version has, the columns in which it has them.
	shown := map[int64]map[int64]bool{}
	for _, snapshot := range next.Snapshots {
		shown[snapshot.ID] = nextColumns.Of(snapshot)
	}
	for _, snapshot := range next.Snapshots {
		for id, more := grewFrom[snapshot.ID]; more && shown[id] == nil && shown[snapshot.ID] != nil; id, more = grewFrom[id] {
			shown[id] = shown[snapshot.ID]
		}
	}
	return !slices.ContainsFunc(table.Snapshots, func(s metadata.Snapshot) bool {
		return !past[s.ID] && !showsAll(shown[s.ID], columns.Of(s))
	}), nil
}

func showsAll(shown, columns map[int64]bool) bool {
	for id := range columns {
		if !shown[id] {
			return false
		}
	}
	return shown != nil
}
