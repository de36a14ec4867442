package tabletest

import (
	"context"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// Read scans every retained snapshot of a table that this package wrote, or of
// a replica of one. Like a strict engine, it matches deletes to data files by the
// exact text of their paths, trusts bounds, and fails on a missing file or on a
// wrong size of anything but a data file.
func Read(s store.Store, metadataLocation string) (State, error) {
	return ReadWithin(s, metadataLocation, "")
}

// ReadWithin is Read that also fails on any recorded path outside folder, even
// one that a scan would not follow.
func ReadWithin(s store.Store, metadataLocation, folder string) (State, error) {
	return ReadEncrypted(s, metadataLocation, folder, nil)
}

// reader fetches and decodes each file once, however many snapshots share it.
type reader struct {
	ctx    context.Context
	store  store.Store
	folder string
	// used, if set, is told of each file that a read needs. The file is nil if it cannot be had.
	used func(path string, file []byte)
	// kms, if set, opens the keys in meta, which is the version that is being read.
	kms  KMS
	meta tableMetadata

	files      map[string][]byte
	lists      map[string][]listing
	entries    map[string][]entry
	data       map[string][]storedRow
	positions  map[string][]position
	equalities map[string][]int64
	sizes      map[string]int64
}

func newReader(ctx context.Context, s store.Store, folder string) *reader {
	return &reader{
		ctx:        ctx,
		store:      s,
		folder:     folder,
		files:      map[string][]byte{},
		lists:      map[string][]listing{},
		entries:    map[string][]entry{},
		data:       map[string][]storedRow{},
		positions:  map[string][]position{},
		equalities: map[string][]int64{},
		sizes:      map[string]int64{},
	}
}

// anySize stands for a size that is not recorded, or that engines do not rely on.
const anySize = -1

func (r *reader) file(path string, size int64) ([]byte, error) {
	if err := r.checkWithin(path); err != nil {
		return nil, err
	}
	file, err := remember(r.files, path, func() ([]byte, error) { return store.ReadAll(r.ctx, r.store, path) })
	if r.used != nil {
		r.used(path, file)
	}
	if err != nil {
		return nil, err
	}
	return file, checkSize(path, int64(len(file)), size)
}

func checkSize(path string, actual, recorded int64) error {
	if recorded != anySize && actual != recorded {
		return fmt.Errorf("%s has %d bytes, but is recorded with %d", path, actual, recorded)
	}
	return nil
}

func remember[T any](known map[string]T, path string, load func() (T, error)) (T, error) {
	if value, ok := known[path]; ok {
		return value, nil
	}
	value, err := load()
	if err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	known[path] = value
	return value, nil
}

// checkWithin fails on a path outside the reader's folder, if it has one.
func (r *reader) checkWithin(paths ...string) error {
	for _, path := range paths {
		if r.folder != "" && path != "" && !uri.Within(path, r.folder) {
			return fmt.Errorf("%s is outside %s", path, r.folder)
		}
	}
	return nil
}

func (r *reader) table(location string) (tableMetadata, map[int64]contents, error) {
	meta, err := r.metadata(location)
	if err != nil {
		return meta, nil, fmt.Errorf("metadata %s: %w", location, err)
	}
	r.meta = meta
	all := map[int64]contents{}
	for _, s := range meta.Snapshots {
		c, err := r.contents(s)
		if err != nil {
			return meta, nil, fmt.Errorf("snapshot %d: %w", s.ID, err)
		}
		all[s.ID] = c
	}
	for name, ref := range meta.Refs {
		if _, ok := all[ref.SnapshotID]; !ok {
			return meta, nil, fmt.Errorf("%s %s names snapshot %d, which %s lacks", ref.Type, name, ref.SnapshotID, location)
		}
	}
	return meta, all, nil
}

func (r *reader) contents(s snapshot) (c contents, err error) {
	if c.manifests, err = r.manifests(s); err == nil {
		c.rows, err = r.scan(c.live())
	}
	return c, err
}

func (r *reader) metadata(location string) (tableMetadata, error) {
	file, err := r.file(location, anySize)
	if err == nil {
		file, err = metadata.Plain(file)
	}
	if err != nil {
		return tableMetadata{}, err
	}
	meta, err := decodeMetadata(file)
	if err != nil {
		return meta, err
	}
	for _, s := range slices.Concat(meta.Statistics, meta.PartitionStats) {
		if _, err := r.file(s.Path, s.Size); err != nil {
			return meta, err
		}
	}
	paths := []string{meta.Location}
	for _, kind := range []string{"data", "metadata", "object-storage", "folder-storage"} {
		paths = append(paths, meta.Properties["write."+kind+".path"])
	}
	for _, item := range meta.MetadataLog {
		paths = append(paths, item.File)
	}
	return meta, r.checkWithin(paths...)
}

func (r *reader) manifests(s snapshot) ([]*manifest, error) {
	var listings []listing
	if s.ManifestList != "" {
		file, err := r.file(s.ManifestList, anySize)
		if err != nil {
			return nil, err
		}
		listings, err = remember(r.lists, s.ManifestList, func() ([]listing, error) { return r.decodeList(file, s.KeyID) })
		if err != nil {
			return nil, err
		}
	}
	for _, path := range s.Manifests {
		listings = append(listings, listing{Path: path, Length: anySize, SnapshotID: s.ID})
	}
	manifests := make([]*manifest, len(listings))
	for i, l := range listings {
		file, err := r.file(l.Path, l.Length)
		if err != nil {
			return nil, err
		}
		entries, err := remember(r.entries, l.Path, func() ([]entry, error) { return r.decodeManifest(file, l.KeyMetadata) })
		if err != nil {
			return nil, err
		}
		if s.ManifestList == "" {
			l.Length = int64(len(file))
			l.tally(entries)
		}
		manifests[i] = newManifest(l, entries)
	}
	return manifests, nil
}

func (r *reader) decodeList(file []byte, keyID string) ([]listing, error) {
	key, err := r.listKey(keyID)
	if err == nil {
		file, err = r.plain(file, key)
	}
	if err != nil {
		return nil, err
	}
	return decodeAvro[listing](file)
}

func (r *reader) decodeManifest(file []byte, key *[]byte) ([]entry, error) {
	file, err := r.plain(file, key)
	if err != nil {
		return nil, err
	}
	entries, err := decodeAvro[entry](file)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, e := range entries {
		paths = append(paths, e.File.Path)
		if e.File.Referenced != nil {
			paths = append(paths, *e.File.Referenced)
		}
	}
	return entries, r.checkWithin(paths...)
}

// Entry is what a manifest says of one file.
type Entry struct {
	Status, Content  int
	Path, Referenced string
	Rows, Size       int64
}

// Entries reads a manifest that this package wrote.
func Entries(manifest []byte) ([]Entry, error) {
	stored, err := decodeAvro[entry](manifest)
	entries := make([]Entry, len(stored))
	for i, e := range stored {
		entries[i] = Entry{Status: int(e.Status), Content: int(e.File.Content), Path: e.File.Path, Rows: e.File.Records, Size: e.File.Size}
		if e.File.Referenced != nil {
			entries[i].Referenced = *e.File.Referenced
		}
	}
	return entries, err
}
