package check

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/icemirror/icemirror/internal/iceberg/manifest"
)

const (
	// openBytes is the memory for the manifests that are open at once, and again for delete files.
	openBytes = 48 << 20
	minWeight = 512 << 10
	// growth covers the source's file beside the replica's, and an inflated block of each.
	growth = 6
)

func weight(size int64) int64 { return min(minWeight+min(max(size, 0), openBytes)*growth, openBytes) }

func (r *run) readManifests(ctx context.Context, manifests []*manifestPair, deletes bool) {
	memory := semaphore.NewWeighted(openBytes)
	var running sync.WaitGroup
	queue := newEntryQueue()
	for i, m := range manifests {
		if m.deletes != deletes {
			continue
		}
		if queue.isFull() {
			running.Wait()
			r.drain(ctx, queue, manifests)
			queue = newEntryQueue()
		}
		record, _ := r.receipt(m.path)
		size := record.Size
		for _, claimed := range m.lengths {
			size = max(size, claimed.length)
		}
		if memory.Acquire(ctx, weight(size)) != nil {
			break
		}
		running.Go(func() {
			defer memory.Release(weight(size))
			r.readManifest(ctx, m, func(entry queuedEntry) {
				entry.manifest = i
				queue.add(entry)
			})
		})
	}
	running.Wait()
	r.drain(ctx, queue, manifests)
}

func (r *run) readManifest(ctx context.Context, m *manifestPair, enqueue func(queuedEntry)) {
	data, size, ok := r.readParent(ctx, m.path)
	if !ok {
		return
	}
	for _, claimed := range m.lengths {
		if claimed.length != size {
			r.find(Stale, claimed.list, "it gives %s a length of %d, but that has %d bytes", m.path, claimed.length, size)
		}
	}
	nextOriginal, stop := r.openOriginal(ctx, m, data)
	defer stop()
	var entries, compared int64
	rewrote := r.rewrote(m.path)
	for entry, err := range manifest.Entries(data) {
		if err != nil {
			r.unreadable(m.path, err)
			return
		}
		if ctx.Err() != nil {
			return
		}
		entries++
		file := leaf{parent: m.path, path: entry.Path, size: entry.Size, kept: !rewrote}
		var steps byte
		original, ended := nextOriginal()
		if ended {
			r.find(Differs, m.path, "it has more entries than the source's %s", m.source)
		} else if original != nil {
			compared++
			file.source = original.Path
			if original.Content != manifest.PositionDeletes {
				steps |= pairWithSource
			}
			r.compareEntries(m.path, *original, entry)
		}
		if isCopy := r.checkEntry(ctx, file, original, entry); isCopy {
			steps |= checkCopy
		}
		if steps != 0 {
			enqueue(queuedEntry{path: file.path, source: file.source, size: file.size, steps: steps})
		}
	}
	if original, _ := nextOriginal(); original != nil {
		r.find(Differs, m.path, "it lacks the source's entry for %s", original.Path)
	}
	r.count(func(t *Totals) { t.Entries, t.ComparedEntries = t.Entries+entries, t.ComparedEntries+compared })
}

// openOriginal gives the entries of the source's manifest, if it can be read. Next gives nil
// when there is nothing to compare with, and says if that is because the manifest has ended.
func (r *run) openOriginal(ctx context.Context, m *manifestPair, data []byte) (next func() (_ *manifest.Entry, ended bool), stop func()) {
	original, readable := r.readSource(ctx, m.source, m.path)
	if readable {
		r.compareHeaders(m.path, original, data)
	}
	pull, stop := iter.Pull2(manifest.Entries(original))
	return func() (*manifest.Entry, bool) {
		if !readable {
			return nil, false
		}
		entry, err, more := pull()
		if err != nil {
			readable = false
			r.sourceUnreadable(m.source)
		}
		if err != nil || !more {
			return nil, !more
		}
		return &entry, false
	}, stop
}

func (r *run) compareEntries(parent string, original, entry manifest.Entry) {
	onePath := original.Content != manifest.PositionDeletes && original.Referenced == ""
	if onePath && original.Record.SameAround(original.Path, entry.Record, entry.Path) {
		return
	}
	free := []string{"file_path", "referenced_data_file"}
	if original.Content == manifest.PositionDeletes {
		// These describe the rewritten file, and are held against it instead.
		free = append(free, "file_size_in_bytes", "column_sizes", "split_offsets", "lower_bounds", "upper_bounds")
		free = freeKey(original.KeyMetadata, entry.KeyMetadata, free...)
		if original.Format == formatORC && entry.Format == formatParquet {
			free = append(free, "file_format")
		}
	}
	r.compareRecords(parent, entry.Path, original.Record, entry.Record, free...)
	was, is := original.Referenced, entry.Referenced
	if (was == "") != (is == "") || r.files.sourceTarget(was) != r.files.target(is) {
		r.find(WrongDeletes, parent, "its entry for %s refers to %q, which is not the source's %q", entry.Path, is, was)
	}
}

// checkEntry reports whether the entry names a copied file, which it leaves to be checked.
func (r *run) checkEntry(ctx context.Context, file leaf, original *manifest.Entry, entry manifest.Entry) (isCopy bool) {
	parent := file.parent
	if entry.Referenced != "" {
		r.inside(parent, "an entry's referenced_data_file", entry.Referenced)
	}
	switch {
	case !r.inside(parent, "an entry's file_path", entry.Path):
	case entry.Content == manifest.PositionDeletes:
		r.checkDeleteEntry(ctx, file, original, entry)
	case !entry.Live():
	case r.sameFile == nil:
		return true
	case !r.sameFile(file.path, file.source):
		r.find(Differs, parent, "it names %s, which is not the source's %s", file.path, file.source)
	}
	return false
}
