package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// Current, as a snapshot id, is the current snapshot under the current schema.
// A table that has no snapshot has no rows.
const Current int64 = -1

// These bound a scan's memory.
const (
	scanWorkers    = 4
	rowsPerBatch   = 8192
	valuesPerBatch = 1 << 20
	bytesPerBatch  = 16 << 20
	// From wideColumns on, fewer columns are open at once. Each has buffers of its own, however few its rows.
	wideColumns = 2000
)

// visitor is given some live rows, each encoded and valid until the next. Several goroutines call it at once.
type visitor func(rows iter.Seq[[]byte]) (more bool)

// errEnough ends a scan whose visitor wants no more.
var errEnough = errors.New("the scan was ended early")

// scanner is one scan under way.
type scanner struct {
	*Table
	schema schema
	visit  visitor
}

func (t *Table) scan(ctx context.Context, snapshotID int64, visit visitor) error {
	s := &scanner{Table: t, schema: t.meta.current, visit: visit}
	if snapshotID == Current {
		return s.runCurrent(ctx)
	}
	if snapshot := t.snapshot(snapshotID); snapshot != nil {
		s.schema = t.meta.schemaOf(snapshot)
	}
	return s.run(ctx, snapshotID)
}

func (t *Table) snapshot(id int64) *metadata.Snapshot {
	if i := slices.IndexFunc(t.meta.Snapshots, func(s metadata.Snapshot) bool { return s.ID == id }); i >= 0 {
		return &t.meta.Snapshots[i]
	}
	return nil
}

func (s *scanner) runCurrent(ctx context.Context) error {
	// Writers say that there is no snapshot with -1, with 0, or by leaving the id out.
	current := s.meta.CurrentSnapshotID
	if current == nil || *current <= 0 && s.meta.Current() == nil {
		return nil
	}
	return s.run(ctx, *current)
}

func (s *scanner) run(ctx context.Context, snapshotID int64) error {
	snapshot := s.snapshot(snapshotID)
	if snapshot == nil {
		return fmt.Errorf("%s has no snapshot %d", s.pointer.Location, snapshotID)
	}
	p, err := s.plan(ctx, snapshot)
	if err != nil {
		return err
	}
	everywhere, err := s.loadShared(ctx, &p.everywhere)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(s.workers())
	for _, part := range p.partitions {
		// A partition's deletes stay in memory only until its last file has been read.
		load := sync.OnceValues(func() (*sharedDeletes, error) { return s.loadShared(running, part) })
		for _, data := range part.data {
			if running.Err() != nil {
				break
			}
			group.Go(func() error {
				shared, err := load()
				if err != nil {
					return err
				}
				return s.readData(running, data, shared, everywhere)
			})
		}
	}
	if err = group.Wait(); errors.Is(err, errEnough) {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

// workers is how many files are read at once.
func (s *scanner) workers() int {
	return max(scanWorkers/(1+countFields(s.schema.Fields)/wideColumns), 1)
}

func (s *scanner) readData(ctx context.Context, data *dataFile, shared, everywhere *sharedDeletes) error {
	deleted, err := s.deletedPositions(ctx, data, shared)
	if err != nil {
		return err
	}
	equalities := slices.Concat(shared.equalities, everywhere.equalities)
	var first uint64
	var encoded []byte
	return s.readBatches(ctx, data.liveFile, func(batch arrow.RecordBatch) error {
		p := &projection{mapping: s.meta.mapping, constants: data.constants}
		encode, encodeErr := p.rows(s.schema.Fields, batch)
		matches, matchErr := p.matcher(equalities, data, batch)
		if err := cmp.Or(encodeErr, matchErr); err != nil {
			return cannotRead(data.liveFile, err)
		}
		more := s.visit(func(yield func([]byte) bool) {
			for row := range int(batch.NumRows()) {
				if deleted.Contains(first+uint64(row)) || matches(row) {
					continue
				}
				encoded = encode(encoded[:0], row)
				if p.err != nil || !yield(encoded) {
					return
				}
			}
		})
		first += uint64(batch.NumRows())
		if p.err == nil && !more {
			return errEnough
		}
		return cannotRead(data.liveFile, p.err)
	})
}

// cannotRead returns nil if there is no reason.
func cannotRead(file liveFile, reason error) error {
	if reason == nil {
		return nil
	}
	return cannotScan(fmt.Errorf("%s: %w", file.Path, reason))
}

// readBatches shows all of a Parquet or Avro file to visit, in the file's own schema.
func (s *scanner) readBatches(ctx context.Context, file liveFile, visit func(arrow.RecordBatch) error) error {
	if err := readable(file); err != nil {
		return err
	}
	in, err := fetch(ctx, s.store, file.Path)
	if err != nil {
		return err
	}
	defer in.Close()
	batches := parquetBatches
	if file.Format == formatAvro {
		batches = avroBatches
	}
	var stopped error
	err = recovered(func() error {
		return batches(ctx, in.SectionReader, file, func(batch arrow.RecordBatch) bool {
			stopped = cmp.Or(visit(batch), context.Cause(ctx))
			return stopped == nil
		})
	})
	if err != nil {
		err = unreadable(file.Path, err)
	}
	return cmp.Or(stopped, err)
}

// batchRows keeps a batch of a wide table as small as that of a narrow one.
func batchRows(columns int) int { return min(max(valuesPerBatch/max(columns, 1), 1), rowsPerBatch) }
