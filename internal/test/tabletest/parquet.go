package tabletest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// column is a Parquet column with no nulls. Exactly one of longs and strings is set.
type column struct {
	id      int32
	name    string
	longs   []int64
	strings []string
}

func (c column) node() schema.Node {
	if c.longs != nil {
		return schema.NewInt64Node(c.name, parquet.Repetitions.Required, c.id)
	}
	return schema.Must(schema.NewPrimitiveNodeLogical(c.name, parquet.Repetitions.Required,
		schema.StringLogicalType{}, parquet.Types.ByteArray, -1, c.id))
}

func (c column) bounds() (lower, upper []byte) {
	if c.longs != nil {
		return longBytes(slices.Min(c.longs)), longBytes(slices.Max(c.longs))
	}
	return []byte(slices.Min(c.strings)), []byte(slices.Max(c.strings))
}

func longBytes(value int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(value)) }

// describe returns the entry of a file with these columns, but for its sizes.
func describe(path, format string, columns []column) contentFile {
	f := contentFile{Path: path, Format: format, Records: int64(len(columns[0].longs) + len(columns[0].strings))}
	var values, nulls []stat[int64]
	var lowers, uppers []stat[[]byte]
	for _, c := range columns {
		lower, upper := c.bounds()
		values = append(values, stat[int64]{c.id, f.Records})
		nulls = append(nulls, stat[int64]{c.id, 0})
		lowers = append(lowers, stat[[]byte]{c.id, lower})
		uppers = append(uppers, stat[[]byte]{c.id, upper})
	}
	f.Values, f.Nulls, f.Lower, f.Upper = &values, &nulls, &lowers, &uppers
	return f
}

var parquetProperties = parquet.NewWriterProperties(parquet.WithDictionaryDefault(false))

func (t *Table) writeParquet(path string, columns ...column) contentFile {
	var nodes schema.FieldList
	for _, c := range columns {
		nodes = append(nodes, c.node())
	}
	var out bytes.Buffer
	key := t.newKey()
	root := schema.MustGroup(schema.NewGroupNode("table", parquet.Repetitions.Required, nodes, -1))
	w, err := file.NewParquetWriterWithError(&out, root, file.WithWriterProps(key.writerProperties()))
	t.check(err)
	group, err := w.AppendRowGroupChecked()
	t.check(err)
	var sizes []stat[int64]
	for _, c := range columns {
		start := out.Len()
		t.check(writeColumn(group, c))
		sizes = append(sizes, stat[int64]{c.id, int64(out.Len() - start)})
	}
	t.check(cmp.Or(group.Close(), w.Close()))
	t.put(path, out.Bytes())

	f := describe(path, formatParquet, columns)
	f.Size = int64(out.Len())
	f.ColumnSizes = &sizes
	f.Splits = &[]int64{int64(len("PAR1"))}
	f.KeyMetadata = t.encodeKey(key, out.Len())
	return f
}

func writeColumn(group file.SerialRowGroupWriter, c column) error {
	chunk, err := group.NextColumn()
	if err != nil {
		return err
	}
	switch w := chunk.(type) {
	case *file.Int64ColumnChunkWriter:
		_, err = w.WriteBatch(c.longs, nil, nil)
	case *file.ByteArrayColumnChunkWriter:
		values := make([]parquet.ByteArray, len(c.strings))
		for i, text := range c.strings {
			values[i] = []byte(text)
		}
		_, err = w.WriteBatch(values, nil, nil)
	}
	return cmp.Or(err, chunk.Close())
}

// decodeParquet returns a file's columns of longs and strings by field id, without their nulls.
func decodeParquet(data []byte, properties *parquet.ReaderProperties) (map[int32]column, error) {
	r, err := file.NewParquetReader(bytes.NewReader(data), file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	columns := map[int32]column{}
	for g := range r.NumRowGroups() {
		group := r.RowGroup(g)
		for i := range group.NumColumns() {
			id := r.MetaData().Schema.Column(i).SchemaNode().FieldID()
			if columns[id], err = readColumn(group, i, columns[id]); err != nil {
				return nil, fmt.Errorf("field %d: %w", id, err)
			}
		}
	}
	return columns, nil
}

func readColumn(group *file.RowGroupReader, index int, c column) (column, error) {
	chunk, err := group.Column(index)
	if err != nil {
		return c, err
	}
	defer chunk.Close()
	rows, read := group.NumRows(), 0
	switch r := chunk.(type) {
	case *file.Int64ColumnChunkReader:
		values := make([]int64, rows)
		_, read, err = r.ReadBatch(rows, values, make([]int16, rows), nil)
		c.longs = append(c.longs, values[:read]...)
	case *file.ByteArrayColumnChunkReader:
		values := make([]parquet.ByteArray, rows)
		_, read, err = r.ReadBatch(rows, values, make([]int16, rows), nil)
		for _, value := range values[:read] {
			c.strings = append(c.strings, string(value))
		}
	}
	return c, cmp.Or(err, chunk.Err())
}
