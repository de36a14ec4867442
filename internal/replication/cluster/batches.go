package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

// Batches start small, so that a small table spreads too, and grow, so that a huge one has few.
const (
	batchFormat     = 1
	firstBatchFiles = 32
	firstBatchBytes = 8 << 20
	batchesPerStep  = 4
	maxBatchFiles   = 5000
	maxBatchBytes   = 16 << 30
)

// The stages of work. Each has its own numbered batches.
const (
	stageFiles     = "files"
	stageManifests = "manifests"
	stageHashes    = "hashes"
	stageSuspects  = "doubts"
)

// workFolder is the folder at the destination that holds one plan's batches.
type workFolder struct {
	replica.Destination
	id string
}

func newWorkFolder(destination replica.Destination) workFolder {
	return workFolder{destination, rand.Text()}
}

func (s workFolder) root() string {
	return uri.Join(s.Warehouse, ledger.FolderName, "work", replica.Segment(s.id))
}

func (s workFolder) path(stage string, index int) string {
	return uri.Join(s.root(), fmt.Sprintf("%s-%08d.json", replica.Segment(stage), index))
}

type batchFile[T any] struct {
	Format int `json:"format"`
	Items  []T `json:"items"`
}

// write replaces, because an activity that is tried again writes its result again.
func write[T any](ctx context.Context, s workFolder, stage string, index int, items []T) error {
	data, err := json.Marshal(batchFile[T]{batchFormat, items})
	if err != nil {
		return err
	}
	return s.Store.Put(ctx, s.path(stage, index), data, store.Replace)
}

func read[T any](ctx context.Context, s workFolder, stage string, index int) ([]T, error) {
	path := s.path(stage, index)
	data, err := store.ReadAll(ctx, s.Store, path)
	if err != nil {
		return nil, err
	}
	var batch batchFile[T]
	if err := json.Unmarshal(data, &batch); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if batch.Format != batchFormat {
		return nil, fmt.Errorf("%s has batch format %d, and this worker reads %d; upgrade all workers", path, batch.Format, batchFormat)
	}
	return batch.Items, nil
}

// clear deletes the batches, if it has the right to.
func (s workFolder) clear(ctx context.Context) error {
	err := s.Store.List(ctx, s.root(), "", func(object store.Object) error { return s.Store.Delete(ctx, object.Path) })
	if errors.Is(err, store.ErrDenied) {
		return nil
	}
	return err
}

// batcher cuts a stream of items into batches.
type batcher[T any] struct {
	folder workFolder
	stage  string
	items  []T
	bytes  int64
	// batches is how many have been written.
	batches int
}

func (p *batcher[T]) add(ctx context.Context, item T, size int64) error {
	p.items, p.bytes = append(p.items, item), p.bytes+max(size, 0)
	steps := 1 + p.batches/batchesPerStep
	if len(p.items) < min(firstBatchFiles*steps, maxBatchFiles) && p.bytes < min(firstBatchBytes*int64(steps), maxBatchBytes) {
		return nil
	}
	return p.flush(ctx)
}

func (p *batcher[T]) flush(ctx context.Context) error {
	if len(p.items) == 0 {
		return nil
	}
	if err := write(ctx, p.folder, p.stage, p.batches, p.items); err != nil {
		return fmt.Errorf("write a batch for the workers: %w", err)
	}
	p.items, p.bytes, p.batches = p.items[:0], 0, p.batches+1
	return nil
}
