package check

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

const (
	openLists = 32
	// listGrowth is how many times a manifest's weight a list of the same size has. It is decoded whole, and compresses well.
	listGrowth = 8
)

// manifestPair is all that the lists say of one manifest.
type manifestPair struct {
	path, source string
	deletes      bool
	// entries is -1 if no list says.
	entries int64
	// lengths has each length that is claimed, once.
	lengths []claimedLength
}

// claimedLength is a manifest's length, and one list that says so.
type claimedLength struct {
	length int64
	list   string
}

// manifestSet gathers each pair of manifests once, however many snapshots share it.
// After a failback, a manifest or a delete file may have several partners, and is compared with each.
type manifestSet struct {
	mu     sync.Mutex
	byPath map[[2]string]*manifestPair
	// compared holds the pairs of records that are known to agree. Lists mostly repeat their parent's.
	compared sync.Map
}

func (s *manifestSet) add(list string, listed manifest.Manifest, source string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	paths := [2]string{listed.Path, source}
	m := s.byPath[paths]
	if m == nil {
		m = &manifestPair{path: listed.Path, source: source, deletes: listed.Deletes, entries: listed.Entries}
		s.byPath[paths] = m
	}
	if list != "" && !slices.ContainsFunc(m.lengths, func(c claimedLength) bool { return c.length == listed.Length }) {
		m.lengths = append(m.lengths, claimedLength{listed.Length, list})
	}
}

func (r *run) readLists(ctx context.Context, v *version) []*manifestPair {
	r.learnKeys(v)
	sources := map[int64]*metadata.Snapshot{}
	if v.source != nil {
		for i, snapshot := range v.source.Snapshots {
			sources[snapshot.ID] = &v.source.Snapshots[i]
		}
	}
	set := &manifestSet{byPath: map[[2]string]*manifestPair{}}
	seen := map[key]bool{}
	var group errgroup.Group
	group.SetLimit(openLists)
	memory := semaphore.NewWeighted(openBytes)
	for _, snapshot := range v.read.Snapshots {
		if !r.wants(v.read, snapshot.ID) {
			r.skip("snapshots other than the current one", "they were not asked for", "")
			continue
		}
		r.count(func(t *Totals) { t.Snapshots++ })
		source, known := sources[snapshot.ID]
		if known && (len(source.Manifests) != len(snapshot.Manifests) || (source.ManifestList == "") != (snapshot.ManifestList == "")) {
			r.find(Differs, v.read.path, "snapshot %d does not list the manifests that the source's does", snapshot.ID)
			known = false
		}
		if !known {
			source = &metadata.Snapshot{}
		}
		what := fmt.Sprintf("snapshot %d", snapshot.ID)
		for i, path := range snapshot.Manifests {
			if r.inside(v.read.path, what, path) {
				set.add("", manifest.Manifest{Path: path, Entries: -1}, r.sourceOf(path, at(source.Manifests, i)))
			}
		}
		if path := snapshot.ManifestList; path != "" && r.inside(v.read.path, what, path) {
			from := r.sourceOf(path, source.ManifestList)
			if paths := r.files.key(path + "\x00" + from); !seen[paths] {
				seen[paths] = true
				group.Go(func() error {
					record, _ := r.receipt(path)
					room := weight(listGrowth * record.Size)
					if memory.Acquire(ctx, room) == nil {
						defer memory.Release(room)
						r.readList(ctx, set, path, from)
					}
					return nil
				})
			}
		}
	}
	_ = group.Wait()
	return slices.SortedFunc(maps.Values(set.byPath), func(a, b *manifestPair) int { return cmp.Compare(a.path, b.path) })
}

func at[T any](items []T, i int) (item T) {
	if i < len(items) {
		item = items[i]
	}
	return item
}

// sourceOf returns the source's name for a file: what the source's parent says, or if that is gone, the receipt.
func (r *run) sourceOf(path, inStep string) string {
	if inStep != "" {
		return inStep
	}
	if r.source.Load() == nil {
		return ""
	}
	record, _ := r.receipt(path)
	return record.Source
}

func (r *run) readList(ctx context.Context, set *manifestSet, path, source string) {
	data, _, ok := r.readParent(ctx, path)
	if !ok {
		return
	}
	listed, err := manifest.ReadList(data)
	if err != nil {
		r.unreadable(path, err)
		return
	}
	var originals []manifest.Manifest
	if original, ok := r.readSource(ctx, source, path); ok {
		if originals, err = manifest.ReadList(original); err != nil {
			r.sourceUnreadable(source)
		} else if r.compareHeaders(path, original, data); len(originals) != len(listed) {
			r.find(Differs, path, "it lists %d manifests, and the source's %s lists %d", len(listed), source, len(originals))
			originals = nil
		}
	}
	for i, m := range listed {
		if originals != nil {
			pair := [2]key{r.files.key(string(originals[i].Record.Encoded())), r.files.key(string(m.Record.Encoded()))}
			if _, known := set.compared.Load(pair); !known {
				free := freeKey(originals[i].KeyMetadata, m.KeyMetadata, "manifest_path", "manifest_length")
				if r.compareRecords(path, m.Path, originals[i].Record, m.Record, free...) {
					set.compared.Store(pair, true)
				}
			}
		}
		r.checkKeyLength(path, m.Path, m.KeyMetadata, m.Length)
		if r.inside(path, "a manifest's path", m.Path) {
			set.add(path, m, r.sourceOf(m.Path, at(originals, i).Path))
		}
	}
}

func (r *run) compareHeaders(path string, original, data []byte) {
	was, wasErr := manifest.Header(original)
	is, isErr := manifest.Header(data)
	delete(was, "avro.codec")
	delete(is, "avro.codec")
	if wasErr == nil && isErr == nil && !maps.EqualFunc(was, is, bytes.Equal) {
		r.find(Differs, path, "its Avro header is not the source's")
	}
}

// compareRecords reports whether the records for a child agree in all but the free fields.
func (r *run) compareRecords(path, child string, original, record manifest.Record, free ...string) bool {
	fields, err := original.Differences(record, free...)
	if err != nil {
		r.find(Unreadable, path, "its record for %s: %v", child, err)
	} else if len(fields) > 0 {
		r.find(Differs, path, "its record for %s differs from the source's in %s", child, strings.Join(fields, ", "))
	}
	return err == nil && len(fields) == 0
}
