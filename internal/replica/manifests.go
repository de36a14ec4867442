package replica

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/store"
)

// Manifests reads manifest lists and manifests in plain. Of an encrypted table, each list must be read before its manifests.
type Manifests struct {
	Store store.Store
	Keys  *keyring.Keyring
}

// Manifests returns the reader of a version's own.
func (d Document) Manifests(s store.Store, keys keyring.Side) Manifests {
	return Manifests{Store: s, Keys: keyring.New(keys, d.Table)}
}

// Read fails as the store does, or as Keyring.Open does.
func (m Manifests) Read(ctx context.Context, path string) ([]byte, error) {
	data, err := store.ReadAll(ctx, m.Store, path)
	if err != nil {
		return nil, err
	}
	if data, err = m.Keys.Open(ctx, path, data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// Contents returns the paths of the data files, equality deletes and statistics in all of a version's
// snapshots. These are the files that are copied as they are.
// It passes over manifests that are gone.
func (d Document) Contents(ctx context.Context, files store.Store, keys keyring.Side) (map[string]bool, error) {
	s := d.Manifests(files, keys)
	var lists, manifests []string
	for _, snapshot := range d.Snapshots {
		if snapshot.ManifestList != "" {
			lists = append(lists, snapshot.ManifestList)
		}
		manifests = append(manifests, snapshot.Manifests...)
	}
	listed, err := childrenOf(ctx, s, lists, ManifestsIn)
	if err != nil {
		return nil, err
	}
	for _, path := range manifests {
		listed[path] = true
	}
	contents, err := childrenOf(ctx, s, slices.Collect(maps.Keys(listed)), func(data []byte) ([]string, error) {
		return filesIn(data, manifest.Data, manifest.EqualityDeletes)
	})
	for _, statistics := range slices.Concat(d.Statistics, d.PartitionStats) {
		contents[statistics.Path] = true
	}
	return contents, err
}

// FilesOf returns all that a snapshot reaches, of every kind, as far as its manifests are there.
func FilesOf(ctx context.Context, s Manifests, snapshot metadata.Snapshot) ([]string, error) {
	var lists []string
	if snapshot.ManifestList != "" {
		lists = append(lists, snapshot.ManifestList)
	}
	listed, err := childrenOf(ctx, s, lists, ManifestsIn)
	if err != nil {
		return nil, err
	}
	manifests := slices.AppendSeq(slices.Clone(snapshot.Manifests), maps.Keys(listed))
	files, err := childrenOf(ctx, s, manifests, AllFilesIn)
	return slices.AppendSeq(slices.Concat(lists, manifests), maps.Keys(files)), err
}

func childrenOf(ctx context.Context, s Manifests, parents []string, read func([]byte) ([]string, error)) (map[string]bool, error) {
	var mu sync.Mutex
	children := map[string]bool{}
	_, err := parallel.Map(ctx, tablesAtOnce, parents, func(ctx context.Context, parent string) (int, error) {
		data, err := s.Read(ctx, parent)
		if errors.Is(err, store.ErrNotFound) {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		paths, err := read(data)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", parent, err)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, path := range paths {
			children[path] = true
		}
		return len(paths), nil
	})
	return children, err
}

// ManifestsIn returns the paths in a manifest list.
func ManifestsIn(list []byte) (paths []string, _ error) {
	manifests, err := manifest.ReadList(list)
	for _, listed := range manifests {
		paths = append(paths, listed.Path)
	}
	return paths, err
}

// AllFilesIn returns the paths of a manifest's live files.
func AllFilesIn(data []byte) ([]string, error) {
	return filesIn(data, manifest.Data, manifest.PositionDeletes, manifest.EqualityDeletes)
}

// PositionDeletesIn returns the paths of a manifest's live position deletes and deletion vectors.
func PositionDeletesIn(data []byte) ([]string, error) { return filesIn(data, manifest.PositionDeletes) }

func filesIn(data []byte, contents ...manifest.Content) (paths []string, _ error) {
	for entry, err := range manifest.Entries(data) {
		if err != nil {
			return nil, err
		}
		if entry.Live() && slices.Contains(contents, entry.Content) {
			paths = append(paths, entry.Path)
		}
	}
	return paths, nil
}
