package ledger

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/store"
)

// The index of names leads from a table's name, on either side, to the registrations that bear it, so that a command
// for one table need not read them all. Each entry is an empty file, names/NAME'S DIGEST/UUID'S DIGEST. It only says
// where to look: the registrations decide.

// NamesFolder, in the warehouse's own folder, holds the index of names.
const NamesFolder = "names"

// wholeMark is the file that says that the registrations from before the index are in it too.
const wholeMark = "whole"

// ErrNoIndex means that the warehouse has no whole index of names yet.
var ErrNoIndex = errors.New("the replicas' names are not indexed")

func (r Registry) namesPath(parts ...string) string {
	return uri.Join(r.Warehouse, append([]string{FolderName, NamesFolder}, parts...)...)
}

func (r Registry) nameFolder(name string) string {
	return r.namesPath(shortDigest(norm.NFC.String(name)))
}

func (r Registry) indexPaths(entry Registration) (paths []string) {
	for _, name := range []string{entry.Source, entry.Table} {
		paths = append(paths, uri.Join(r.nameFolder(name), shortDigest(entry.UUID)))
	}
	return slices.Compact(paths)
}

func (r Registry) addToIndex(ctx context.Context, paths []string) error {
	_, err := parallel.Map(ctx, batchReceipts, paths, func(ctx context.Context, path string) (struct{}, error) {
		return struct{}{}, store.Ensure(ctx, r.Store, path, nil)
	})
	return err
}

// CheckIndexed gives ErrNoIndex unless Named can be relied on.
func (r Registry) CheckIndexed(ctx context.Context) error {
	_, err := r.Store.Stat(ctx, r.namesPath(wholeMark))
	if errors.Is(err, store.ErrNotFound) {
		return ErrNoIndex
	}
	return err
}

// IndexNames adds what the index lacks. It does not call the index whole while a registration is damaged, or there is none.
func (r Registry) IndexNames(ctx context.Context) error {
	entries, damaged, err := r.All(ctx)
	if err != nil || len(entries) == 0 {
		return err
	}
	indexed, err := store.Paths(ctx, r.Store, r.namesPath(), "")
	if err != nil {
		return err
	}
	slices.Sort(indexed)
	isIndexed := func(path string) bool {
		_, found := slices.BinarySearch(indexed, path)
		return found
	}
	var lacking []string
	for _, entry := range entries {
		lacking = append(lacking, slices.DeleteFunc(r.indexPaths(entry), isIndexed)...)
	}
	if err := r.addToIndex(ctx, lacking); err != nil || len(damaged) > 0 || isIndexed(r.namesPath(wholeMark)) {
		return err
	}
	return r.addToIndex(ctx, []string{r.namesPath(wholeMark)})
}

// Named returns all entries of each table that has had one of the names, in the order of All. It fails if one is damaged.
func (r Registry) Named(ctx context.Context, names []string) ([]Registration, error) {
	listings, err := parallel.Map(ctx, batchReceipts, names, func(ctx context.Context, name string) ([]string, error) {
		return store.Paths(ctx, r.Store, r.nameFolder(name), "")
	})
	if err != nil {
		return nil, err
	}
	var folders []string
	for _, path := range slices.Concat(listings...) {
		folders = append(folders, r.folder(uri.Base(path)))
	}
	slices.Sort(folders)
	entries, err := parallel.Map(ctx, batchReceipts, slices.Compact(folders), r.readSound)
	return slices.Concat(entries...), err
}
