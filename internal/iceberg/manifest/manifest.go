package manifest

import (
	"errors"
	"iter"
	"strings"
)

// The field ids of a position delete file's columns.
const (
	PathColumn     = 2147483546
	PositionColumn = 2147483545
)

// Status says what the snapshot that wrote an entry did with its file.
type Status int

// The statuses. The file of a Deleted entry may be long gone.
const (
	Existing Status = iota
	Added
	Deleted
)

// Content is what a file holds.
type Content int

// The contents. Deletion vectors are PositionDeletes in the format PUFFIN.
const (
	Data Content = iota
	PositionDeletes
	EqualityDeletes
)

var manifestLayout = &layout{
	name: "manifest",
	names: map[int]string{
		0: "status", 1: "snapshot_id", 2: "data_file", 3: "sequence_number", 4: "file_sequence_number",
		134: "content", 100: "file_path", 101: "file_format", 103: "record_count", 104: "file_size_in_bytes",
		108: "column_sizes", 125: "lower_bounds", 126: "key", 127: "value", 128: "upper_bounds", 129: "key", 130: "value",
		132: "split_offsets", 143: "referenced_data_file", 144: "content_offset", 145: "content_size_in_bytes",
		102: partitionName, 135: "equality_ids", 131: "key_metadata",
	},
	brief: []string{
		"status", "data_file", "content", "file_path", "file_format", "record_count", "file_size_in_bytes",
		"referenced_data_file", "content_offset", "content_size_in_bytes", "key_metadata",
	},
	detail:    []string{"data_file", "lower_bounds", "upper_bounds", "key", "value", "split_offsets"},
	placement: []string{"snapshot_id", "sequence_number", "file_sequence_number", "data_file", partitionName, "equality_ids"},
}

// Entry is one record of a manifest. Statistics are skipped, not decoded.
type Entry struct {
	Status Status
	File
	Record Record
}

// File is the data or delete file that an entry names.
type File struct {
	Content Content `avro:"content"`
	Path    string  `avro:"file_path"`
	// Format is in upper case.
	Format string `avro:"file_format"`
	Rows   int64  `avro:"record_count"`
	Size   int64  `avro:"file_size_in_bytes"`
	// Referenced is the one data file that the deletes are for, if the entry says.
	Referenced string `avro:"referenced_data_file"`
	// Offset and Length place a deletion vector in its file.
	Offset int64 `avro:"content_offset"`
	Length int64 `avro:"content_size_in_bytes"`
	// KeyMetadata holds the file's plain key, if the table is encrypted.
	KeyMetadata string `avro:"key_metadata"`
}

// Live reports whether the entry's file is part of the snapshots that list the manifest.
func (e Entry) Live() bool { return e.Status != Deleted }

type entryFields struct {
	Status *int `avro:"status"`
	File   File `avro:"data_file"`
}

// Entries yields a manifest's entries in order, holding one block at a time.
func Entries(file []byte) iter.Seq2[Entry, error] {
	all := records(file, manifestLayout, func(f entryFields, record Record) (Entry, error) {
		if f.Status == nil || *f.Status < int(Existing) || *f.Status > int(Deleted) || f.File.Path == "" {
			return Entry{}, errors.New("an entry has no valid status, or names no file")
		}
		f.File.Format = strings.ToUpper(f.File.Format)
		return Entry{Status: Status(*f.Status), File: f.File, Record: record}, nil
	})
	return bounded(file, all, func(e Entry) int { return len(e.Path) })
}

// Details are the statistics of a position delete file that readers plan by.
type Details struct {
	// Lower and Upper bound the paths that its rows name. Each is empty if the entry has none.
	Lower, Upper string
	SplitOffsets []int64
}

type bound struct {
	Column int64  `avro:"key"`
	Value  string `avro:"value"`
}

type detailFields struct {
	Lower   []bound `avro:"lower_bounds"`
	Upper   []bound `avro:"upper_bounds"`
	Offsets []int64 `avro:"split_offsets"`
}

func (e Entry) detailFields() (detailFields, error) {
	var fields struct {
		File detailFields `avro:"data_file"`
	}
	_, err := e.Record.schemas.detail.Decode(e.Record.encoded, &fields)
	return fields.File, err
}

// Details decodes what Entries skips.
func (e Entry) Details() (Details, error) {
	fields, err := e.detailFields()
	return Details{pathBound(fields.Lower), pathBound(fields.Upper), fields.Offsets}, err
}

// HasBounds reports whether the entry records the least or the greatest value of some column.
func (e Entry) HasBounds() (bool, error) {
	fields, err := e.detailFields()
	return len(fields.Lower)+len(fields.Upper) > 0, err
}

func pathBound(bounds []bound) string {
	for _, b := range bounds {
		if b.Column == PathColumn {
			return b.Value
		}
	}
	return ""
}

var deletesLayout = &layout{
	name:  "position delete file",
	names: map[int]string{PathColumn: "file_path", PositionColumn: "pos"},
	brief: []string{"file_path", "pos"},
	// Some writers give these columns other ids.
	byName: true,
}

// Position is one row of a position delete file.
type Position struct {
	Path string `avro:"file_path"`
	Row  int64  `avro:"pos"`
}

// Positions yields the rows of a position delete file in Avro.
func Positions(file []byte) iter.Seq2[Position, error] {
	return records(file, deletesLayout, func(p Position, _ Record) (Position, error) { return p, nil })
}

var listLayout = &layout{
	name: "manifest list",
	names: map[int]string{
		500: "manifest_path", 501: "manifest_length", 517: "content", 515: "sequence_number", 516: "min_sequence_number",
		504: "added_files_count", 505: "existing_files_count", 506: "deleted_files_count",
		512: "added_rows_count", 513: "existing_rows_count", 514: "deleted_rows_count",
		502: "partition_spec_id", 503: "added_snapshot_id", 519: "key_metadata", 520: "first_row_id",
		507: "partitions", 509: "contains_null", 518: "contains_nan", 510: "lower_bound", 511: "upper_bound",
	},
	brief: []string{
		"manifest_path", "manifest_length", "content", "added_files_count", "existing_files_count", "deleted_files_count",
		"added_rows_count", "existing_rows_count", "key_metadata",
	},
	placement: []string{
		"manifest_path", "manifest_length", "partition_spec_id", "content", "sequence_number", "min_sequence_number",
		"added_snapshot_id", "added_files_count", "existing_files_count", "deleted_files_count",
		"added_rows_count", "existing_rows_count", "deleted_rows_count", "key_metadata", "first_row_id",
		"partitions", "contains_null", "contains_nan", "lower_bound", "upper_bound",
	},
}

// Manifest is one record of a manifest list.
type Manifest struct {
	Path   string
	Length int64
	// Deletes says that it lists delete files.
	Deletes bool
	// Entries is how many entries the manifest holds, or -1 if the list does not say.
	// An Avro file that is cut between two blocks looks whole without it.
	Entries int64
	// Rows are those of its live files, or zero if the list does not say.
	Rows   int64
	Record Record
	// KeyMetadata holds the manifest's plain key, if the table is encrypted.
	KeyMetadata string
}

type listFields struct {
	Path     string `avro:"manifest_path"`
	Length   int64  `avro:"manifest_length"`
	Content  int    `avro:"content"`
	Added    *int64 `avro:"added_files_count"`
	Existing *int64 `avro:"existing_files_count"`
	Deleted  *int64 `avro:"deleted_files_count"`

	AddedRows    *int64 `avro:"added_rows_count"`
	ExistingRows *int64 `avro:"existing_rows_count"`
	KeyMetadata  string `avro:"key_metadata"`
}

// ReadList returns the manifests that a manifest list names, in order.
func ReadList(file []byte) (manifests []Manifest, err error) {
	// Each keeps its whole record.
	size := func(m Manifest) int { return len(m.Record.encoded) }
	for manifest, err := range bounded(file, records(file, listLayout, manifestOf), size) {
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, manifest)
	}
	return manifests, nil
}

func manifestOf(f listFields, record Record) (Manifest, error) {
	manifest := Manifest{Path: f.Path, Length: f.Length, Deletes: f.Content != 0, Entries: -1, Record: record, KeyMetadata: f.KeyMetadata}
	if f.Added != nil && f.Existing != nil && f.Deleted != nil {
		manifest.Entries = *f.Added + *f.Existing + *f.Deleted
	}
	if f.AddedRows != nil && f.ExistingRows != nil {
		manifest.Rows = *f.AddedRows + *f.ExistingRows
	}
	if f.Path == "" {
		return manifest, errors.New("a record names no manifest")
	}
	return manifest, nil
}
