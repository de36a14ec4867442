package rawtable

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// The field ids that the specification gives the columns of a position delete file.
const (
	PathID     = 2147483546
	PositionID = 2147483545
)

// File writes a data file, and returns an entry that adds it.
func (t *Table) File(name, format string, content []byte, rows int) Entry {
	return Entry{
		"status": 1, "content": 0, "file_path": t.Put("data/"+name, content), "file_format": format, "partition": Fields{},
		"record_count": rows, "file_size_in_bytes": len(content),
	}
}

// Column has no field id if id is 0.
func Column(id int, name string, kind arrow.DataType) arrow.Field {
	column := arrow.Field{Name: name, Type: kind, Nullable: true}
	if id != 0 {
		column.Metadata = arrow.NewMetadata([]string{"PARQUET:field_id"}, []string{strconv.Itoa(id)})
	}
	return column
}

// Parquet is File for rows that are given as a JSON array of objects.
func (t *Table) Parquet(name string, columns []arrow.Field, rows string) Entry {
	schema := arrow.NewSchema(columns, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, bytes.NewReader([]byte(rows)))
	t.must(err)
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(schema, &out, nil, pqarrow.DefaultWriterProps())
	t.must(err)
	t.must(w.Write(batch))
	t.must(w.Close())
	return t.File(name, "PARQUET", out.Bytes(), int(batch.NumRows()))
}

// Avro is File for records with these fields, which are in JSON.
func (t *Table) Avro(name, fields string, rows ...Fields) Entry {
	return t.File(name, "AVRO", t.avro(record("row", fields), nil, rows), len(rows))
}

func (t *Table) text(rows []Fields) string {
	text, err := json.Marshal(rows)
	t.must(err)
	return string(text)
}

// Data writes rows with these ids in the columns of New.
func (t *Table) Data(name string, ids ...int) Entry {
	var rows []Fields
	for _, id := range ids {
		rows = append(rows, Fields{"id": id, "value": "v"})
	}
	columns := []arrow.Field{Column(1, "id", arrow.PrimitiveTypes.Int64), Column(2, "value", arrow.BinaryTypes.String)}
	return t.Parquet(name, columns, t.text(rows))
}

// Deletes writes a position delete file of one row, whose two columns have the given ids.
func (t *Table) Deletes(name, target string, position, pathID, positionID int) Entry {
	columns := []arrow.Field{Column(pathID, "file_path", arrow.BinaryTypes.String), Column(positionID, "pos", arrow.PrimitiveTypes.Int64)}
	return t.Parquet(name, columns, t.text([]Fields{{"file_path": target, "pos": position}})).With("content", 1)
}

// AvroDeletes is Deletes in Avro.
func (t *Table) AvroDeletes(name, target string, position, pathID, positionID int) Entry {
	fields := required(pathID, "file_path", avroString) + "," + required(positionID, "pos", avroLong)
	return t.Avro(name, fields, Fields{"file_path": target, "pos": position}).With("content", 1)
}

// Vectors writes head, and then for each target a deletion vector for its first row. There is no footer.
func (t *Table) Vectors(name, head string, targets ...string) (entries []Entry) {
	bitmap, err := roaring.BitmapOf(0).ToBytes()
	t.must(err)
	const magic, oneBitmap, itsKey = "\xd1\xd3\x39\x64", "\x01\x00\x00\x00\x00\x00\x00\x00", "\x00\x00\x00\x00"
	body := append([]byte(magic+oneBitmap+itsKey), bitmap...)
	vector := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	vector = binary.BigEndian.AppendUint32(vector, crc32.ChecksumIEEE(body))
	content := append([]byte(head), slices.Repeat(vector, len(targets))...)
	for i, target := range targets {
		entries = append(entries, t.File(name, "PUFFIN", content, 1).With("content", 1).With("referenced_data_file", target).
			With("content_offset", len(head)+i*len(vector)).With("content_size_in_bytes", len(vector)))
	}
	return entries
}
