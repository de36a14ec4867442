package check

import (
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/parquetfile"
)

const (
	rowsPerBatch = 1024
	// pieceSize is how much of a large file is asked for at once.
	pieceSize = 1 << 20
)

var rowSeed = maphash.MakeSeed()

// row is one deleted row, in words that both sides share.
type row struct {
	file     key
	position int64
}

// positions sums up the rows of a position delete file.
type positions struct {
	rows int64
	// sum does not depend on the rows' order, nor on which side's names they use.
	sum             uint64
	lowest, highest string
	unsorted        bool
	// unnumbered says that a Parquet column lacks its field id, and hidden that a row group's statistics leave out one of its paths.
	unnumbered, hidden bool
	// starts are the offsets at which a Parquet row group may be said to start.
	starts []int64
}

// tally adds up rows. Target identifies the data file that a path names.
type tally struct {
	positions
	target   func(path string) key
	path     string
	file     key
	position int64
}

func (t *tally) add(path []byte, position int64) {
	if t.rows > 0 && string(path) == t.path {
		t.unsorted = t.unsorted || position < t.position
	} else {
		t.unsorted = t.unsorted || string(path) < t.path
		t.path = string(path)
		t.file = t.target(t.path)
		t.highest = max(t.highest, t.path)
		if t.rows == 0 || t.path < t.lowest {
			t.lowest = t.path
		}
	}
	t.rows, t.position = t.rows+1, position
	t.sum += maphash.Comparable(rowSeed, row{t.file, position})
}

func readPositions(in *content, format string, target func(string) key) (positions, error) {
	t := &tally{target: target}
	switch format {
	case formatParquet:
		err := t.parquet(in)
		return t.positions, err
	case formatAvro:
		for deleted, err := range manifest.Positions(in.data) {
			if err != nil {
				return t.positions, err
			}
			t.add([]byte(deleted.Path), deleted.Row)
		}
		return t.positions, nil
	}
	return t.positions, fmt.Errorf("its entry gives it the unknown format %.40q", format)
}

func (t *tally) parquet(in *content) (err error) {
	defer func() {
		// Arrow panics on some damaged files.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is not a whole Parquet file: %v", cause)
		}
	}()
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled, properties.BufferSize = in.size > wholeDeletes, pieceSize
	reader, err := parquetfile.Open(in.section(), properties, limit.ParquetFooter)
	if err != nil {
		return err
	}
	for i := range reader.NumRowGroups() {
		group := reader.RowGroup(i)
		first, err := group.MetaData().ColumnChunk(0)
		if err != nil {
			return err
		}
		t.starts = append(t.starts, first.DataPageOffset(), first.DictionaryPageOffset())
		if err := t.rowGroup(group); err != nil {
			return parquetfile.Explain(reader, err)
		}
	}
	return nil
}

func (t *tally) rowGroup(group *file.RowGroupReader) error {
	if group.NumRows() == 0 {
		return nil
	}
	paths, pathsErr := column[*file.ByteArrayColumnChunkReader](group, manifest.PathColumn, "file_path")
	numbers, numbersErr := column[*file.Int64ColumnChunkReader](group, manifest.PositionColumn, "pos")
	if err := errors.Join(pathsErr, numbersErr); err != nil {
		return err
	}
	defer paths.Close()
	defer numbers.Close()
	t.unnumbered = paths.Descriptor().SchemaNode().FieldID() <= 0 || numbers.Descriptor().SchemaNode().FieldID() <= 0
	lower, upper, bounded := statedBounds(group, paths.Descriptor())
	pathBatch, numberBatch, levels := make([]parquet.ByteArray, rowsPerBatch), make([]int64, rowsPerBatch), make([]int16, rowsPerBatch)
	for left := group.NumRows(); left > 0; {
		want := min(left, rowsPerBatch)
		_, gotPaths, pathsErr := paths.ReadBatch(want, pathBatch, levels, nil)
		_, gotNumbers, numbersErr := numbers.ReadBatch(want, numberBatch, levels, nil)
		if err := errors.Join(pathsErr, numbersErr); err != nil {
			return err
		}
		if int64(gotPaths) != want || int64(gotNumbers) != want {
			return errors.New("some of its rows lack a path or a position")
		}
		for i := range want {
			t.add(pathBatch[i], numberBatch[i])
			t.hidden = t.hidden || bounded && (t.path < lower || t.path > upper)
		}
		left -= want
	}
	return nil
}

// statedBounds returns the statistics by which readers skip a row group, if it has any.
func statedBounds(group *file.RowGroupReader, paths *schema.Column) (lower, upper string, bounded bool) {
	chunk, err := group.MetaData().ColumnChunk(group.MetaData().Schema.ColumnIndexByName(paths.Path()))
	if err != nil {
		return "", "", false
	}
	statistics, err := chunk.Statistics()
	if err != nil || statistics == nil || !statistics.HasMinMax() {
		return "", "", false
	}
	return string(statistics.EncodeMin()), string(statistics.EncodeMax()), true
}

// column goes by field id and then by name, since some writers give other ids, or none.
func column[R file.ColumnChunkReader](group *file.RowGroupReader, id int32, name string) (typed R, err error) {
	columns := group.MetaData().Schema
	for _, byID := range []bool{true, false} {
		for i := range columns.NumColumns() {
			if byID && columns.Column(i).SchemaNode().FieldID() == id || !byID && columns.Column(i).Path() == name {
				reader, err := group.Column(i)
				if typed, ok := reader.(R); ok || err != nil {
					return typed, err
				}
			}
		}
	}
	return typed, fmt.Errorf("it has no column %s of the right type", name)
}
