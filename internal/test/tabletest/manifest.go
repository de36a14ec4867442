package tabletest

import (
	"encoding/json"
	"slices"
	"strconv"
)

// Values of an entry's status.
const (
	statusExisting = iota
	statusAdded
	statusDeleted
)

// Values of a file's content. A manifest has contentData or contentDeletes.
const (
	contentData = iota
	contentPositions
	contentEquality

	contentDeletes = 1
)

// Values of a file's format.
const (
	formatParquet = "PARQUET"
	formatAvro    = "AVRO"
	formatPuffin  = "PUFFIN"
)

// listing is a record of a manifest list.
type listing struct {
	Path          string            `avro:"manifest_path"`
	Length        int64             `avro:"manifest_length"`
	SpecID        int32             `avro:"partition_spec_id"`
	Content       int32             `avro:"content"`
	Sequence      int64             `avro:"sequence_number"`
	MinSequence   int64             `avro:"min_sequence_number"`
	SnapshotID    int64             `avro:"added_snapshot_id"`
	AddedFiles    int32             `avro:"added_files_count"`
	ExistingFiles int32             `avro:"existing_files_count"`
	DeletedFiles  int32             `avro:"deleted_files_count"`
	AddedRows     int64             `avro:"added_rows_count"`
	ExistingRows  int64             `avro:"existing_rows_count"`
	DeletedRows   int64             `avro:"deleted_rows_count"`
	Partitions    *[]partitionRange `avro:"partitions"`
	KeyMetadata   *[]byte           `avro:"key_metadata"`
	FirstRowID    *int64            `avro:"first_row_id"`
}

type partitionRange struct {
	ContainsNull bool    `avro:"contains_null"`
	ContainsNaN  *bool   `avro:"contains_nan"`
	Lower        *[]byte `avro:"lower_bound"`
	Upper        *[]byte `avro:"upper_bound"`
}

// entry is a record of a manifest.
type entry struct {
	Status       int32       `avro:"status"`
	SnapshotID   *int64      `avro:"snapshot_id"`
	Sequence     *int64      `avro:"sequence_number"`
	FileSequence *int64      `avro:"file_sequence_number"`
	File         contentFile `avro:"data_file"`
}

type contentFile struct {
	Content     int32           `avro:"content"`
	Path        string          `avro:"file_path"`
	Format      string          `avro:"file_format"`
	Partition   struct{}        `avro:"partition"`
	Records     int64           `avro:"record_count"`
	Size        int64           `avro:"file_size_in_bytes"`
	BlockSize   int64           `avro:"block_size_in_bytes"`
	ColumnSizes *[]stat[int64]  `avro:"column_sizes"`
	Values      *[]stat[int64]  `avro:"value_counts"`
	Nulls       *[]stat[int64]  `avro:"null_value_counts"`
	NaNs        *[]stat[int64]  `avro:"nan_value_counts"`
	Distinct    *[]stat[int64]  `avro:"distinct_counts"`
	Lower       *[]stat[[]byte] `avro:"lower_bounds"`
	Upper       *[]stat[[]byte] `avro:"upper_bounds"`
	KeyMetadata *[]byte         `avro:"key_metadata"`
	Splits      *[]int64        `avro:"split_offsets"`
	EqualityIDs *[]int32        `avro:"equality_ids"`
	SortOrderID *int32          `avro:"sort_order_id"`
	FirstRowID  *int64          `avro:"first_row_id"`
	Referenced  *string         `avro:"referenced_data_file"`
	BlobOffset  *int64          `avro:"content_offset"`
	BlobSize    *int64          `avro:"content_size_in_bytes"`
}

type stat[T any] struct {
	Field int32 `avro:"key"`
	Value T     `avro:"value"`
}

// manifest is a manifest as one list sees it: its entries have inherited all that they can.
type manifest struct {
	listing
	entries []entry
	totals  totals
}

func newManifest(l listing, stored []entry) *manifest {
	m := &manifest{listing: l, entries: slices.Clone(stored)}
	nextRowID := l.FirstRowID
	for i := range m.entries {
		e := &m.entries[i]
		inherit(&e.SnapshotID, &m.SnapshotID)
		inherit(&e.Sequence, &m.Sequence)
		inherit(&e.FileSequence, &m.Sequence)
		if e.Status == statusDeleted {
			continue
		}
		m.totals.count(e.File)
		if nextRowID != nil && e.File.FirstRowID == nil {
			e.File.FirstRowID = nextRowID
			nextRowID = new(*nextRowID + e.File.Records)
		}
	}
	return m
}

func inherit(field **int64, value *int64) {
	if *field == nil {
		*field = value
	}
}

func (m *manifest) live() []entry {
	return slices.DeleteFunc(slices.Clone(m.entries), func(e entry) bool { return e.Status == statusDeleted })
}

// tally fills in what a list says about a manifest's entries.
func (l *listing) tally(entries []entry) {
	l.MinSequence = l.Sequence
	for _, e := range entries {
		switch e.Status {
		case statusAdded:
			l.AddedFiles++
			l.AddedRows += e.File.Records
		case statusExisting:
			l.ExistingFiles++
			l.ExistingRows += e.File.Records
			if e.Sequence != nil {
				l.MinSequence = min(l.MinSequence, *e.Sequence)
			}
		case statusDeleted:
			l.DeletedFiles++
			l.DeletedRows += e.File.Records
		}
	}
}

// writeManifest stores entries, which are all data or all deletes, for the snapshot being made.
func (t *Table) writeManifest(s snapshotFields, entries []entry) *manifest {
	l := listing{
		Path: t.metadataPath("", "-m0.avro"), Content: min(entries[0].File.Content, contentDeletes),
		Sequence: s.Sequence, SnapshotID: s.ID, Partitions: &[]partitionRange{},
	}
	l.tally(entries)
	schema, err := json.Marshal(t.meta.schema())
	t.check(err)
	header := map[string][]byte{
		"schema":            schema,
		"schema-id":         []byte(strconv.Itoa(t.meta.CurrentSchemaID)),
		"partition-spec":    []byte("[]"),
		"partition-spec-id": []byte("0"),
		"format-version":    []byte(strconv.Itoa(t.meta.Format)),
	}
	if t.meta.Format >= 2 {
		header["content"] = []byte([]string{"data", "deletes"}[l.Content])
	}
	file, err := encodeAvro(manifestSchemas[t.meta.Format](), t.Options.Codec, header, entries)
	t.check(err)
	l.Length, l.KeyMetadata = t.putStream(l.Path, file)
	return newManifest(l, entries)
}
