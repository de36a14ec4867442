package filecopy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

const (
	openLists = 32
	// A manifest stays in memory until its files are done.
	openManifestBytes = 96 << 20
	minManifestWeight = 1 << 20
	manifestGrowth    = 6
	// entryWeight is more than an entry takes: some 24,000 waiting files keep every slot busy.
	entryWeight = 4 << 10
)

// visitor is what a walk does about the files that the replica lacks.
type visitor interface {
	// leaf makes a data or delete file, and fills in its record.
	leaf(ctx context.Context, file *state.File, entry rewrite.File) error
	// parent makes a manifest or manifest list, whose children are done.
	parent(ctx context.Context, file *state.File, entry rewrite.File, content func() ([]byte, error)) error
	// finished is called for each file that leaf or parent made.
	finished(ctx context.Context, file state.File) error
	// tolerate returns nil for an error that is to be reported when the walk ends.
	tolerate(err error) error
}

// task is one file on its way to the replica.
type task struct {
	done   chan struct{}
	size   int64
	layout json.RawMessage
	err    error
	// published says that the file may have been in the replica when its last version was published.
	published bool
}

// taskKey has the kind, or a damaged file that names itself would wait for itself.
type taskKey struct {
	kind state.FileKind
	path string
}

// walk descends from snapshots to files. Each level has its own limit, and waits
// only on the level below, so it can neither deadlock nor outgrow memory.
type walk struct {
	*Copier
	visitor
	planning                 bool
	until                    time.Time
	lists, manifests, leaves *semaphore.Weighted
	workers                  *workers
	abort                    context.CancelCauseFunc

	tasksMu sync.Mutex
	tasks   map[taskKey]*task
}

func newWalk(f *Copier, v visitor, until time.Time) *walk {
	_, planning := v.(*planner)
	return &walk{
		Copier: f, visitor: v, planning: planning, until: until, tasks: map[taskKey]*task{}, workers: newWorkers(),
		lists:     semaphore.NewWeighted(openLists),
		manifests: semaphore.NewWeighted(openManifestBytes),
		leaves:    semaphore.NewWeighted(int64(f.Lane.Width())),
	}
}

// complete waits for all the tasks that begin starts, and returns the error that ended them, if any.
func (w *walk) complete(ctx context.Context, begin func(context.Context)) error {
	ctx, w.abort = context.WithCancelCause(ctx)
	defer w.abort(nil)
	begin(ctx)
	w.workers.finish()
	return context.Cause(ctx)
}

func (w *walk) run(ctx context.Context, snapshots []Snapshot) (Gaps, error) {
	tasks, statistics := make([][]*task, len(snapshots)), make([][]*task, len(snapshots))
	err := w.complete(ctx, func(ctx context.Context) {
		for i, snapshot := range snapshots {
			tasks[i], statistics[i] = w.snapshot(ctx, snapshot), w.statistics(ctx, snapshot)
		}
	})
	if err != nil {
		return nil, err
	}
	gaps := Gaps{}
	for i, snapshot := range snapshots {
		err := wait(tasks[i])
		if err == nil {
			err = w.settleStatistics(snapshot, statistics[i])
		}
		if err != nil {
			gaps[snapshot.ID] = err
		}
	}
	w.warnOfRespelled()
	return gaps, nil
}

// wait returns the tasks' first error, unless that is only a deferral and a later one is worse.
func wait(tasks []*task) (err error) {
	for _, t := range tasks {
		<-t.done
		if t.err != nil && (err == nil || errors.Is(err, ErrDeferred)) {
			err = t.err
		}
	}
	return err
}

// ensure returns the one task for a file, which is already done if the replica has the file.
func (w *walk) ensure(ctx context.Context, kind state.FileKind, entry rewrite.File, produce func(*state.File) error) *task {
	t := &task{done: make(chan struct{})}
	file, err := w.place(kind, entry.Path)
	if err != nil || w.Shared[entry.Path] {
		return w.finish(t, file, err)
	}
	w.tasksMu.Lock()
	earlier := w.tasks[taskKey{kind, file.Path}]
	if earlier == nil {
		w.tasks[taskKey{kind, file.Path}] = t
	}
	w.tasksMu.Unlock()
	if earlier != nil {
		return earlier
	}

	if present, err := w.present(t, &file, entry); present || err != nil {
		return w.finish(t, file, err)
	}
	// To count a file waits for nothing, and takes less time than to start a goroutine.
	if w.planning && kind == state.Data {
		return w.finish(t, file, produce(&file))
	}
	limit, weight := w.limit(kind, entry)
	if err := limit.Acquire(ctx, weight); err != nil {
		return w.finish(t, file, err)
	}
	if !w.until.IsZero() && time.Now().After(w.until) {
		limit.Release(weight)
		return w.finish(t, file, ErrDeferred)
	}
	w.workers.start(func() {
		defer limit.Release(weight)
		err := produce(&file)
		if err == nil {
			err = w.finished(ctx, file)
		}
		w.finish(t, file, err)
	})
	return t
}

func (c *Copier) place(kind state.FileKind, recorded string) (state.File, error) {
	place := c.Paths.Rewritten
	if kind == state.Data {
		place = c.Paths.Copied
	}
	path, err := place(recorded)
	return state.File{Path: c.Base.Relative(path), Kind: kind, Source: recorded}, err
}

// present reports whether the receipts settle a file. If they list it at all, file becomes their record.
func (w *walk) present(t *task, file *state.File, entry rewrite.File) (bool, error) {
	record, found, err := w.journal.find(file.Path)
	if !found {
		return false, err
	}
	// What a failback keeps may stand for several files of the source's.
	if w.keeps(file.Source) || file.Kind == state.ManifestList {
		record.Source = file.Source
	}
	if record.Source != "" && !w.Source.Same(record.Source, file.Source) {
		return false, fmt.Errorf("%s and %s were one file when the replica was begun, and read-from now tells them apart",
			record.Source, file.Source)
	}
	*file, t.published = record.File, record.Receipt <= w.Base.PublishedAt
	// Another size than we copied may mean that the file was replaced under its name.
	resized := file.Kind == state.Data && file.Size != entry.Size
	// A file that is looked for is listed again, so its receipt no longer tells its age.
	t.published = t.published || resized || w.Recheck > 0 && w.Recheck >= w.Base.PublishedAt
	recheck := record.Receipt <= w.Recheck || resized
	recheck = recheck || w.RecheckIf != nil && w.RecheckIf(w.Base.Absolute(file.Path))
	return record.Receipt > w.Base.Head || !recheck, nil
}

func (w *walk) limit(kind state.FileKind, entry rewrite.File) (*semaphore.Weighted, int64) {
	switch kind {
	case state.ManifestList:
		return w.lists, 1
	case state.Manifest:
		bySize := min(max(entry.Size, 0), openManifestBytes/manifestGrowth) * manifestGrowth
		// At most half, so that the next manifest is read while this one's last files are copied.
		byEntries := min(max(entry.Entries, 0), openManifestBytes/entryWeight/2) * entryWeight
		return w.manifests, max(bySize, byEntries, minManifestWeight)
	default:
		return w.leaves, 1
	}
}

func (w *walk) finish(t *task, file state.File, err error) *task {
	if _, refused := errors.AsType[*scope.RefusedError](err); refused {
		err = w.tolerate(err)
	}
	// A gap spoils only the snapshots above it.
	_, missing := errors.AsType[*MissingError](err)
	if err != nil && !missing && !errors.Is(err, ErrDeferred) {
		w.abort(err)
	}
	// Data files are too many to remember here, and the journal knows them now.
	if file.Kind == state.Data && !missing {
		w.tasksMu.Lock()
		delete(w.tasks, taskKey{file.Kind, file.Path})
		w.tasksMu.Unlock()
	}
	t.size, t.layout, t.err = file.Size, file.Layout, err
	close(t.done)
	return t
}

// workers run work on goroutines that they keep. A new one for each file would have
// to grow its stack to the depth of a cloud SDK, which is a tenth of a small file's cost.
type workers struct {
	idle chan func()
	busy sync.WaitGroup
}

func newWorkers() *workers { return &workers{idle: make(chan func())} }

// start never waits.
func (w *workers) start(work func()) {
	w.busy.Add(1)
	select {
	case w.idle <- work:
	default:
		go func(work func()) {
			for ; work != nil; work = <-w.idle {
				work()
				w.busy.Done()
			}
		}(work)
	}
}

// finish waits for all work, and for the work that it starts.
func (w *workers) finish() {
	w.busy.Wait()
	close(w.idle)
}
