package filecopy

import (
	"context"
	"fmt"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/rewrite"
)

const (
	// parsedBudget is how much Plan may keep for Copy. Past it, Copy reads again.
	parsedBudget = 32 << 20
	entryBytes   = 256
	// listGuess stands in for a manifest list's size, which nothing records.
	listGuess = 1 << 20
)

type parsed struct {
	list    *rewrite.List
	entries *rewrite.Entries
	// data is a manifest in plain, for the checks that only some manifests need, and size is what it takes in the store.
	data   []byte
	size   int64
	weight int64
}

// parsedCache lets a small pass read each file once, though it plans before it copies.
type parsedCache struct {
	mu    sync.Mutex
	files map[string]parsed
	used  int64
}

func (c *parsedCache) take(path string) parsed {
	c.mu.Lock()
	defer c.mu.Unlock()
	file := c.files[path]
	delete(c.files, path)
	c.used -= file.weight
	return file
}

func (c *parsedCache) hasRoom(weight int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used+weight <= parsedBudget
}

func (c *parsedCache) keep(path string, file parsed) (kept bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.used+file.weight > parsedBudget {
		return false
	}
	if c.files == nil {
		c.files = map[string]parsed{}
	}
	c.files[path] = file
	c.used += file.weight
	return true
}

func manifestWeight(data []byte, entries int64) int64 {
	return int64(3*len(data)) + min(max(entries, 0), parsedBudget)*entryBytes
}

// parser is given a file in plain, and the size that it is stored with.
type parser func(data []byte, size int64) (parsed, error)

// read holds a transfer slot, and memory, while it fetches and parses a file.
func (w *walk) read(ctx context.Context, recorded string, size int64, parse parser) (file parsed, err error) {
	from, actual, err := w.Source.Locate(recorded)
	if err != nil {
		return file, err
	}
	err = w.Lane.Do(ctx, size, func() error {
		data, err := store.ReadAll(ctx, from, actual)
		if err != nil {
			return sourceError(recorded, err)
		}
		plain, err := w.keys.Open(ctx, recorded, data)
		if err == nil {
			file, err = parse(plain, int64(len(data)))
		}
		if err != nil {
			return fmt.Errorf("the source's %s cannot be read: %w", recorded, err)
		}
		if w.planning {
			reads := int64(1)
			if !w.parsed.keep(recorded, file) {
				reads++
			}
			w.expect(reads+w.Lane.WriteRequests(int64(len(data))), int64(len(data)))
		}
		return nil
	})
	return file, err
}

func (w *walk) readList(ctx context.Context, snapshot Snapshot) (*rewrite.List, error) {
	if list := w.parsed.take(snapshot.ManifestList).list; list != nil {
		return list, nil
	}
	file, err := w.read(ctx, snapshot.ManifestList, listGuess, func(data []byte, _ int64) (parsed, error) {
		list, err := rewrite.ManifestList(data, w.Paths)
		if err != nil {
			return parsed{}, err
		}
		// An Avro file that is cut right after its header is a valid, empty one.
		if records := snapshot.Summary.TotalRecords.Value; len(list.Manifests) == 0 && records > 0 {
			return parsed{}, fmt.Errorf("it is truncated: it lists no manifest, while snapshot %d has %d records", snapshot.ID, records)
		}
		return parsed{list: list, weight: int64(len(data) + len(list.Manifests)*entryBytes)}, nil
	})
	return file.list, err
}

func (w *walk) readManifest(ctx context.Context, manifest rewrite.File) (parsed, error) {
	if file := w.parsed.take(manifest.Path); file.entries != nil {
		return file, nil
	}
	memory := min(max(manifest.Size, 0), limit.File.Bytes()) * manifestGrowth
	file, err := w.read(ctx, manifest.Path, memory, func(data []byte, size int64) (parsed, error) {
		parse := rewrite.Manifest
		if w.planning && !w.parsed.hasRoom(manifestWeight(data, manifest.Entries)) {
			parse = rewrite.ScanManifest
		}
		entries, err := parse(data, w.Paths)
		if err != nil {
			return parsed{}, err
		}
		return parsed{entries: entries, data: data, size: size, weight: manifestWeight(data, int64(len(entries.Live)))}, nil
	})
	return file, err
}
