package scan

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// normalList is the name under which iceberg-go finds the current snapshot's manifests.
const normalList = "icemirror-normal://current.avro"

// counters are what a commit carries forward. Some writers leave them out, which counts as zero.
type counters struct {
	LastSequence int64
	NextRowID    int64
	Snapshots    []struct {
		ID       int64 `json:"snapshot-id"`
		Sequence int64 `json:"sequence-number"`
		// Summary is decoded for the current snapshot alone. As maps, all would take several times the file's size.
		Summary json.RawMessage `json:"summary"`
	}
}

// forWriter returns the least that iceberg-go needs to commit: the current schema, spec
// and snapshot, with settings of our own. None of it is ever stored.
func (t *Table) forWriter(ctx context.Context, f *files) (table.Metadata, error) {
	n := t.meta
	var carried counters
	if err := n.decode(map[string]any{
		"last-sequence-number": &carried.LastSequence, "next-row-id": &carried.NextRowID, "snapshots": &carried.Snapshots,
	}); err != nil {
		return nil, err
	}
	summary := map[string]string{"operation": "append"}
	current := n.Current()
	for _, s := range carried.Snapshots {
		carried.LastSequence = max(carried.LastSequence, s.Sequence)
		if current != nil && s.ID == current.ID {
			addTotals(summary, s.Summary)
		}
	}
	doc := n.definitions()
	if current != nil {
		listings, err := t.countedListings(ctx)
		if err != nil {
			return nil, f.note(err)
		}
		for _, listing := range listings {
			carried.LastSequence = max(carried.LastSequence, listing.Sequence)
		}
		if f.list, err = encodeList(n.FormatVersion, listings); err != nil {
			return nil, err
		}
		snapshot := map[string]any{"snapshot-id": current.ID, "timestamp-ms": 1, "manifest-list": normalList, "summary": summary}
		if n.FormatVersion > 1 {
			snapshot["sequence-number"] = carried.LastSequence
		}
		doc["snapshots"], doc["current-snapshot-id"] = []any{snapshot}, current.ID
	}
	if n.FormatVersion > 1 {
		doc["last-sequence-number"] = carried.LastSequence
	}
	if n.FormatVersion > 2 {
		doc["next-row-id"] = carried.NextRowID
	}
	text, err := json.Marshal(doc)
	if err != nil {
		return nil, err
	}
	return table.ParseMetadataBytes(text)
}

func addTotals(to map[string]string, written json.RawMessage) {
	var summary map[string]any
	// A snapshot may have no summary, and then has no totals to carry.
	_ = json.Unmarshal(written, &summary)
	for key, value := range summary {
		text := fmt.Sprint(value)
		if _, err := strconv.ParseUint(text, 10, 63); err == nil && strings.HasPrefix(key, "total-") {
			to[key] = text
		}
	}
}

// definitions is a table without snapshots.
func (n *normal) definitions() map[string]any {
	lastPartitionID := firstPartitionID - 1
	for _, f := range n.defaultSpec.Fields {
		lastPartitionID = max(lastPartitionID, f.ID)
	}
	return map[string]any{
		"format-version":        n.FormatVersion,
		"table-uuid":            uuid.NewString(),
		"location":              alias(n.Location),
		"last-updated-ms":       1,
		"schemas":               []any{n.current.withoutDefaults()},
		"current-schema-id":     n.current.ID,
		"last-column-id":        highestID(n.current.Fields),
		"partition-specs":       []spec{n.defaultSpec.completed()},
		"default-spec-id":       n.defaultSpec.ID,
		"last-partition-id":     lastPartitionID,
		"sort-orders":           []any{map[string]any{"order-id": 0, "fields": []any{}}},
		"default-sort-order-id": 0,
		"properties": map[string]string{
			table.WriteDataPathKey:      alias(n.folder(table.WriteDataPathKey, "data")),
			table.WriteMetadataPathKey:  alias(n.folder(table.WriteMetadataPathKey, "metadata")),
			table.ParquetCompressionKey: n.codec(),
			table.WriteDeleteModeKey:    table.WriteModeMergeOnRead,
		},
	}
}

func (n *normal) folder(property, usual string) string {
	return cmp.Or(n.Properties[property], uri.Join(n.Location, usual))
}

// codec is the table's own, if that is one which every engine reads.
func (n *normal) codec() string {
	switch own := n.Properties[table.ParquetCompressionKey]; own {
	case "uncompressed", "snappy", "gzip":
		return own
	default:
		return table.ParquetCompressionDefault
	}
}

// withoutDefaults suits a writer that gives every column a value.
func (s schema) withoutDefaults() map[string]any {
	return map[string]any{"type": kindStruct, "schema-id": s.ID, "fields": withoutDefaults(s.Fields)}
}

func (s schema) forWriter() (*iceberg.Schema, error) {
	text, err := json.Marshal(s.withoutDefaults())
	if err != nil {
		return nil, err
	}
	parsed := &iceberg.Schema{}
	return parsed, json.Unmarshal(text, parsed)
}

// countedListings fills in the counts that a list leaves out. Written as zero, they would hide the manifest from readers.
func (t *Table) countedListings(ctx context.Context) ([]manifest.Listing, error) {
	listings, err := t.listings(ctx, t.meta.Current())
	for i := 0; i < len(listings) && err == nil; i++ {
		l := &listings[i]
		if !slices.Contains([]*int64{l.AddedFiles, l.ExistingFiles, l.DeletedFiles, l.AddedRows, l.ExistingRows, l.DeletedRows}, nil) {
			continue
		}
		var files, rows [manifest.Deleted + 1]int64
		err = t.eachEntry(ctx, *l, func(entry manifest.Entry) error {
			files[entry.Status]++
			rows[entry.Status] += entry.Rows
			return nil
		})
		l.AddedFiles, l.ExistingFiles, l.DeletedFiles = &files[manifest.Added], &files[manifest.Existing], &files[manifest.Deleted]
		l.AddedRows, l.ExistingRows, l.DeletedRows = &rows[manifest.Added], &rows[manifest.Existing], &rows[manifest.Deleted]
	}
	return listings, err
}

// listFields are the fields that each format version adds to a manifest list.
var listFields = []string{`
	{"name": "manifest_path", "type": "string"}, {"name": "manifest_length", "type": "long"},
	{"name": "partition_spec_id", "type": "int"}, {"name": "added_snapshot_id", "type": "long"},
	{"name": "added_files_count", "type": "int"}, {"name": "added_rows_count", "type": "long"},
	{"name": "existing_files_count", "type": "int"}, {"name": "existing_rows_count", "type": "long"},
	{"name": "deleted_files_count", "type": "int"}, {"name": "deleted_rows_count", "type": "long"},
	{"name": "key_metadata", "type": ["null", "bytes"]},
	{"name": "partitions", "type": {"type": "array", "items": {"type": "record", "name": "r508", "fields": [
		{"name": "contains_null", "type": "boolean"}, {"name": "contains_nan", "type": ["null", "boolean"]},
		{"name": "lower_bound", "type": ["null", "bytes"]}, {"name": "upper_bound", "type": ["null", "bytes"]}]}}}`, `
	{"name": "content", "type": "int"},
	{"name": "sequence_number", "type": "long"}, {"name": "min_sequence_number", "type": "long"}`, `
	{"name": "first_row_id", "type": ["null", "long"]}`,
}

func encodeList(format int, listings []manifest.Listing) ([]byte, error) {
	layout, err := avro.Parse(`{"type": "record", "name": "manifest_file", "fields": [` + strings.Join(listFields[:format], ",") + `]}`)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, layout, ocf.WithMetadata(map[string][]byte{"format-version": []byte(strconv.Itoa(format))}))
	if err != nil {
		return nil, err
	}
	for i := range listings {
		err = cmp.Or(err, w.Encode(&listings[i]))
	}
	err = cmp.Or(err, w.Close())
	return out.Bytes(), err
}
