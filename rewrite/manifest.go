package rewrite

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/rewrite/internal/avro"
)

// Entries is a manifest that waits for its delete files, if it has any, to be rewritten.
type Entries struct {
	// Live holds the files of the ADDED and EXISTING entries, in order. A Puffin
	// file appears once for each of its deletion vectors.
	Live []File
	// Count is the number of entries, DELETED ones included.
	Count int64

	// done is the result, if it depends on no delete file. Otherwise Bytes starts again from file.
	done  []byte
	file  container
	paths Paths
}

// Manifest reads a manifest. The result may keep src, which must not change.
func Manifest(src []byte, paths Paths) (*Entries, error) {
	return readManifest(src, paths, container.splice)
}

// ScanManifest is [Manifest] for a caller that may never ask for the bytes. It takes
// far less time, and leaves [Entries.Bytes] to read the file again.
func ScanManifest(src []byte, paths Paths) (*Entries, error) {
	return readManifest(src, paths, func(file container, record *avro.Record, visit func() error) ([]byte, error) {
		return nil, file.scan(record, visit)
	})
}

func readManifest(src []byte, paths Paths, walk func(container, *avro.Record, func() error) ([]byte, error)) (*Entries, error) {
	file, err := openContainer(src)
	if err != nil {
		return nil, err
	}
	entries := &Entries{}
	entry := newManifestEntry(file.Schema)
	kept := file.tally(func() (*avro.Record, avro.Slot) { return newManifestEntry(file.Schema).Record, entry.path })
	done, err := walk(file, entry.Record, func() error {
		recorded, live, err := entry.relocate(paths, nil)
		entries.Count++
		if live {
			entries.Live = append(entries.Live, recorded)
		}
		return cmp.Or(err, kept.Add(len(recorded.Path)))
	})
	if err != nil {
		return nil, err
	}
	if done == nil || slices.ContainsFunc(entries.Live, func(f File) bool { return f.Kind != Copy }) {
		entries.file, entries.paths = file, paths
	} else {
		entries.done = done
	}
	return entries, nil
}

// Bytes returns the replica's manifest, which the caller must not change. For each
// live file whose kind is not Copy, it needs the result of [Deletes] by recorded path.
func (e *Entries) Bytes(deletes map[string]DeleteFile) ([]byte, error) {
	if e.done != nil {
		return e.done, nil
	}
	// Taking only what is needed makes the result the same whatever else the caller knows.
	needed := map[string]DeleteFile{}
	for _, file := range e.Live {
		if file.Kind == Copy {
			continue
		}
		needed[file.Path] = deletes[file.Path]
		if needed[file.Path].Size <= 0 {
			return nil, fmt.Errorf("no rewritten file was given for the delete file %s", file.Path)
		}
	}
	entry := newManifestEntry(e.file.Schema)
	return e.file.splice(entry.Record, func() error {
		_, _, err := entry.relocate(e.paths, needed)
		return err
	})
}

// File is a file that a manifest or a manifest list names.
type File struct {
	// Path is as recorded.
	Path string
	// Size is as recorded, which is not always true.
	Size int64
	// Kind is set for the files of a manifest.
	Kind Kind
	// Entries is set for the files of a manifest list: how many entries the list
	// says that the manifest has, or -1 if it does not say. An Avro file that is cut
	// between two blocks looks whole, so compare this with [Entries.Count].
	Entries int64
}

// Kind says how a manifest's file gets to the replica.
type Kind int

// Every kind but Copy goes through [Deletes].
const (
	// Copy is a data file or an equality delete file, which keeps its bytes.
	Copy Kind = iota
	// ParquetDeletes is a position delete file in Parquet.
	ParquetDeletes
	// AvroDeletes is a position delete file in Avro.
	AvroDeletes
	// ORCDeletes is a position delete file in ORC, which becomes Parquet under the same name.
	ORCDeletes
	// DeletionVectors is a Puffin file of deletion vectors, or a file that holds them with no footer.
	DeletionVectors
)

// Values of an entry's file_format.
const (
	formatParquet = "PARQUET"
	formatAvro    = "AVRO"
	formatORC     = "ORC"
	formatPuffin  = "PUFFIN"
)

var deleteKinds = map[string]Kind{
	formatParquet: ParquetDeletes, formatAvro: AvroDeletes, formatORC: ORCDeletes, formatPuffin: DeletionVectors,
}

// DeleteFile is what a manifest entry must say of a file that [Deletes] wrote.
// Its JSON form is stable, so it can be stored for later manifests that name the file.
type DeleteFile struct {
	Size int64 `json:"size"`
	// Format is PARQUET, AVRO or PUFFIN.
	Format string `json:"format"`
	// ColumnSizes holds the bytes of each column by field id. Only Parquet has them.
	ColumnSizes map[int32]int64 `json:"column_sizes,omitempty"`
	// SplitOffsets holds where each Parquet row group starts.
	SplitOffsets []int64 `json:"split_offsets,omitempty"`
	// LowerPath and UpperPath are the least and greatest path in the rows, uncut.
	// They are empty for a file without rows and for deletion vectors.
	LowerPath string `json:"lower_path,omitempty"`
	UpperPath string `json:"upper_path,omitempty"`
	// Vectors gives the length of the deletion vector at each offset of a file that has no Puffin footer.
	Vectors map[int64]int64 `json:"vectors,omitempty"`
}
