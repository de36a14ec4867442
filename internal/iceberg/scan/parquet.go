package scan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/icemirror/icemirror/internal/iceberg/parquetfile"
)

const (
	// firstBatchRows is small, since nothing says how large rows are: a dictionary can repeat a long value in each.
	firstBatchRows = 64
	// An open column takes about as much memory as shortGroupRows of its values.
	shortGroupRows = 2048
)

func parquetBatches(ctx context.Context, in *io.SectionReader, entry liveFile, yield func(arrow.RecordBatch) bool) error {
	r, err := openParquet(ctx, in, entry.key)
	if err != nil || r.NumRows() == 0 {
		return err
	}
	// Arrow's writers note their own types there, such as dictionaries. Engines go by Parquet's.
	r.MetaData().FileMetaData.KeyValueMetadata = nil
	file, err := pqarrow.NewFileReader(r, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return cannotRead(entry, err)
	}
	err = parquetfile.Explain(r, readParquet(ctx, file, yield))
	if err != nil && (errors.Is(err, arrow.ErrNotImplemented) || strings.Contains(err.Error(), "unimplemented")) {
		return cannotRead(entry, err)
	}
	return err
}

// parquetReader gives a file's rows in batches.
type parquetReader struct {
	file *pqarrow.FileReader
	// leaves selects every column.
	leaves map[int]bool
	// batchRows is the length of the next batch.
	batchRows int64
	yield     func(arrow.RecordBatch) bool
}

func readParquet(ctx context.Context, file *pqarrow.FileReader, yield func(arrow.RecordBatch) bool) error {
	footer := file.ParquetReader().MetaData()
	p := &parquetReader{file: file, leaves: map[int]bool{}, batchRows: firstBatchRows, yield: yield}
	for i := range footer.Schema.NumColumns() {
		p.leaves[i] = true
	}
	if len(p.leaves) == 0 {
		return errors.New("it has rows, and no columns")
	}
	var rows int64
	for i, group := range footer.RowGroups {
		if more, err := p.readGroup(ctx, i, group.NumRows); !more {
			return err
		}
		rows += group.NumRows
	}
	if rows != footer.NumRows {
		return fmt.Errorf("it holds %d rows, but its footer says %d", rows, footer.NumRows)
	}
	return nil
}

// readGroup takes a short and wide row group in one batch, so that only one column is open at a time.
func (p *parquetReader) readGroup(ctx context.Context, group int, rows int64) (more bool, err error) {
	if rows == 0 {
		return true, nil
	}
	if err := p.tryNestedColumns(group); err != nil {
		return false, err
	}
	whole := rows <= shortGroupRows && len(p.leaves) >= wideColumns
	columns := make([]*pqarrow.ColumnReader, len(p.file.Manifest.Fields))
	fields := make([]arrow.Field, len(columns))
	for left := rows; ; {
		length := min(left, p.batchRows)
		if whole {
			length = left
		}
		left -= length
		arrays := make([]arrow.Array, len(columns))
		for i := range columns {
			if columns[i] == nil {
				if columns[i], err = p.file.GetFieldReader(ctx, i, p.leaves, []int{group}); err != nil {
					return false, err
				}
				fields[i] = *columns[i].Field()
			}
			if arrays[i], err = readColumn(columns[i], length, left == 0); err != nil {
				return false, fmt.Errorf("the column %s: %w", fields[i].Name, err)
			}
			if left == 0 {
				columns[i].Release()
				columns[i] = nil
			}
		}
		more = p.emit(array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, length))
		if !more || left == 0 {
			return more, nil
		}
	}
}

// emit hands a batch on, and fits the length of the next to the size of its rows.
func (p *parquetReader) emit(batch arrow.RecordBatch) (more bool) {
	var size int64
	for _, column := range batch.Columns() {
		size += int64(column.Data().SizeInBytes())
	}
	fitting := batch.NumRows() * bytesPerBatch / max(size, 1)
	p.batchRows = min(max(fitting, 1), int64(batchRows(len(p.leaves))))
	return p.yield(batch)
}

// readColumn returns exactly so many rows. After the last batch, the column must have no more.
func readColumn(column *pqarrow.ColumnReader, rows int64, last bool) (arrow.Array, error) {
	asked := rows
	if last {
		asked++
	}
	chunks, err := column.NextBatch(asked)
	switch {
	case err != nil:
		return nil, err
	case int64(chunks.Len()) != rows || rows <= 0:
		return nil, errors.New("it has more or fewer rows than the footer says")
	case len(chunks.Chunks()) == 1:
		return chunks.Chunk(0), nil
	}
	return array.Concatenate(chunks.Chunks(), memory.DefaultAllocator)
}

// tryNestedColumns meets here the panic that damage can cause. Arrow opens nested
// columns on goroutines of its own, where a panic would end the process.
func (p *parquetReader) tryNestedColumns(group int) error {
	r := p.file.ParquetReader()
	chunks := r.RowGroup(group)
	for i := range r.MetaData().Schema.NumColumns() {
		if len(r.MetaData().Schema.Column(i).ColumnPath()) == 1 {
			continue
		}
		pages, err := chunks.GetColumnPageReader(i)
		if err != nil {
			return err
		}
		_ = pages.Close()
	}
	return nil
}
