package rawtable

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// Entry is a manifest's entry, with the fields of its data_file beside its own.
type Entry Fields

// With sets a field.
func (e Entry) With(name string, value any) Entry {
	e[name] = value
	return e
}

// Path is that of the entry's file.
func (e Entry) Path() string { return e["file_path"].(string) }

func required(id int, name, kind string) string {
	return fmt.Sprintf(`{"name":%q,"field-id":%d,"type":%s}`, name, id, kind)
}

func optional(id int, name, kind string) string {
	return fmt.Sprintf(`{"name":%q,"field-id":%d,"type":["null",%s],"default":null}`, name, id, kind)
}

func record(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

const (
	avroInt    = `"int"`
	avroLong   = `"long"`
	avroString = `"string"`
)

// statuses are in the order of their numbers. A list has their counts in another order, which statusOffsets gives.
var (
	statuses      = []string{"existing", "added", "deleted"}
	statusOffsets = []int{1, 0, 2}
)

func (t *Table) entrySchema() string {
	return record("manifest_entry",
		required(0, "status", avroInt), optional(1, "snapshot_id", avroLong),
		optional(3, "sequence_number", avroLong), optional(4, "file_sequence_number", avroLong),
		required(2, "data_file", record("r2",
			required(134, "content", avroInt), required(100, "file_path", avroString), required(101, "file_format", avroString),
			required(102, "partition", record("r102", t.Partition)),
			required(103, "record_count", avroLong), required(104, "file_size_in_bytes", avroLong),
			optional(135, "equality_ids", `{"type":"array","items":"int","element-id":136}`),
			optional(143, "referenced_data_file", avroString),
			optional(144, "content_offset", avroLong), optional(145, "content_size_in_bytes", avroLong))))
}

func (t *Table) listSchema() string {
	field := required
	if t.NullableList {
		field = optional
	}
	fields := []string{
		field(500, "manifest_path", avroString), field(501, "manifest_length", avroLong), field(502, "partition_spec_id", avroInt),
		field(517, "content", avroInt), field(515, "sequence_number", avroLong), field(516, "min_sequence_number", avroLong),
		field(503, "added_snapshot_id", avroLong),
	}
	for i, status := range statuses {
		fields = append(fields,
			field(504+statusOffsets[i], status+"_files_count", avroInt), field(512+statusOffsets[i], status+"_rows_count", avroLong))
	}
	return record("manifest_file", fields...)
}

func (t *Table) header() map[string][]byte {
	if t.Header != nil {
		return t.Header
	}
	return map[string][]byte{
		"format-version": []byte(strconv.Itoa(t.Format)), "schema": []byte(t.schema()),
		"partition-spec": []byte("[" + t.Spec + "]"), "partition-spec-id": []byte("0"),
	}
}

// manifest writes one, and returns what a list should say of it.
func (t *Table) manifest(snapshot int64, entries []Entry) Fields {
	var records []Fields
	var files, rows [3]int64
	for _, entry := range entries {
		fields := Fields{"status": entry["status"], "snapshot_id": snapshot, "data_file": Fields(entry)}
		for _, name := range []string{"snapshot_id", "sequence_number", "file_sequence_number"} {
			if value, given := entry[name]; given {
				fields[name] = value
			}
		}
		records = append(records, fields)
		files[entry["status"].(int)]++
		rows[entry["status"].(int)] += int64(entry["record_count"].(int))
	}
	content := t.avro(t.entrySchema(), t.header(), records)
	listed := Fields{
		"manifest_path":       t.Put("metadata/"+uuid.NewString()+"-m0.avro", content),
		"manifest_length":     len(content),
		"partition_spec_id":   0,
		"content":             min(entries[0]["content"].(int), 1),
		"sequence_number":     snapshot,
		"min_sequence_number": snapshot,
		"added_snapshot_id":   snapshot,
	}
	for i, status := range statuses {
		listed[status+"_files_count"], listed[status+"_rows_count"] = files[i], rows[i]
	}
	return listed
}

// avro gives each record a block of its own, so that a test can cut a file between two.
func (t *Table) avro(schema string, header map[string][]byte, records []Fields) []byte {
	parsed, err := avro.Parse(schema)
	t.must(err)
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, parsed, ocf.WithSchema(schema), ocf.WithMetadata(header))
	t.must(err)
	for _, fields := range records {
		t.must(w.Encode(fields))
		t.must(w.Flush())
	}
	t.must(w.Close())
	return out.Bytes()
}
