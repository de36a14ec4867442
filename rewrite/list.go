package rewrite

import (
	"cmp"
	"fmt"

	"github.com/icemirror/icemirror/rewrite/internal/avro"
)

// List is a manifest list that waits for the lengths of its rewritten manifests.
type List struct {
	// Manifests are in the list's order.
	Manifests []File

	file  container
	paths Paths
}

// listEntry is one manifest_file record.
type listEntry struct {
	*avro.Record
	path, length, key avro.Slot
	counts            [3]avro.Slot
}

func newListEntry(schema *avro.Type) *listEntry {
	r := avro.NewRecord(schema)
	return &listEntry{
		Record: r,
		path:   r.Required(avro.ID{Number: 500, Name: "manifest_path"}, avro.Bytes),
		length: r.Required(avro.ID{Number: 501, Name: "manifest_length"}, avro.Long),
		key:    r.Optional(avro.ID{Number: 519, Name: "key_metadata"}, avro.Bytes),
		counts: [...]avro.Slot{
			r.Optional(avro.ID{Number: 504, Name: "added_files_count"}, avro.Long),
			r.Optional(avro.ID{Number: 505, Name: "existing_files_count"}, avro.Long),
			r.Optional(avro.ID{Number: 506, Name: "deleted_files_count"}, avro.Long),
		},
	}
}

func (e *listEntry) file() File {
	file := File{Path: string(e.Bytes(e.path))}
	file.Size, _ = e.Long(e.length)
	for _, slot := range e.counts {
		count, recorded := e.Long(slot)
		if !recorded || count < 0 {
			file.Entries = -1
			break
		}
		file.Entries += count
	}
	return file
}

// ManifestList reads a manifest list. The result keeps src, which must not change.
func ManifestList(src []byte, paths Paths) (*List, error) {
	file, err := openContainer(src)
	if err != nil {
		return nil, err
	}
	list := &List{file: file, paths: paths}
	entry := newListEntry(file.Schema)
	kept := file.tally(func() (*avro.Record, avro.Slot) { return newListEntry(file.Schema).Record, entry.path })
	err = file.scan(entry.Record, func() error {
		manifest := entry.file()
		list.Manifests = append(list.Manifests, manifest)
		return cmp.Or(checkPath(manifest.Path), kept.Add(len(manifest.Path)))
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

// Bytes returns the replica's manifest list. It needs the length of every
// rewritten manifest, by recorded path: some readers trust it and stop there.
func (l *List) Bytes(lengths map[string]int64) ([]byte, error) {
	entry := newListEntry(l.file.Schema)
	return l.file.splice(entry.Record, func() error {
		recorded := string(entry.Bytes(entry.path))
		length := lengths[recorded]
		if length <= 0 {
			return fmt.Errorf("no length was given for the manifest %s", recorded)
		}
		mapped, err := l.paths.Rewritten(recorded)
		entry.SetBytes(entry.path, mapped)
		entry.SetLong(entry.length, length)
		resizeKey(entry.Record, entry.key, length)
		return err
	})
}
