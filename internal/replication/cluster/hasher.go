package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/ui/progress"
	"github.com/icemirror/icemirror/state"
)

const cleanUpTimeout = time.Minute

// hasher has the workers read one check's data files.
type hasher struct {
	fleet   *Fleet
	tracker *progress.Tracker

	mu      sync.Mutex
	batcher batcher[state.File]
	queued  state.Work
}

// Hasher returns the means for one check to use the fleet.
func (f *Fleet) Hasher(tracker *progress.Tracker) check.Hasher {
	return &hasher{fleet: f, tracker: tracker, batcher: batcher[state.File]{folder: newWorkFolder(f.destination), stage: stageHashes}}
}

func (h *hasher) Add(ctx context.Context, file state.File) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.queued.Files, h.queued.Bytes = h.queued.Files+1, h.queued.Bytes+file.Size
	file.Source = ""
	return h.batcher.add(ctx, file, file.Size)
}

func (h *hasher) Wait(ctx context.Context) (intact state.Work, suspects []state.File, _ error) {
	if h.queued.Files == 0 {
		return intact, nil, nil
	}
	folder := h.batcher.folder
	id := "icemirror/hash/" + folder.id
	defer func() {
		// Unlike a pass, a check is of no use once its client has gone.
		interrupted := ctx.Err() != nil
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		if interrupted {
			_ = h.fleet.client.TerminateWorkflow(ctx, id, "", "the check was interrupted")
		}
		_ = folder.clear(ctx)
	}()
	if err := h.batcher.flush(ctx); err != nil {
		return intact, nil, err
	}
	done, err := h.fleet.await(ctx, id, hashWorkflow, job{
		Task:     task{Warehouse: folder.Warehouse},
		Plan:     &plan{Folder: folder.id, Stages: []stage{{stageHashes, h.batcher.batches}}},
		Progress: jobProgress{Planned: h.queued},
	}, h.tracker, func(jobProgress) {})
	if err == nil && done.Error != "" {
		err = errors.New(done.Error)
	}
	for index := 0; err == nil && done.Intact.Files+int64(len(suspects)) < h.queued.Files && index < h.batcher.batches; index++ {
		more, readErr := read[state.File](ctx, folder, stageSuspects, index)
		suspects = append(suspects, more...)
		if !errors.Is(readErr, store.ErrNotFound) {
			err = readErr
		}
	}
	// A file that nobody answered for must not pass.
	if answered := done.Intact.Files + int64(len(suspects)); err == nil && answered != h.queued.Files {
		err = fmt.Errorf("the workers answered for %d of %d files", answered, h.queued.Files)
	}
	return done.Intact, suspects, err
}
