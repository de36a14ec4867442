package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/retry"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

const (
	// One batch fills a worker's transfer slots; the second covers its start and end.
	batchesPerWorker = 2
	passesPerWorker  = 16
	// stopTimeout lets a worker that is told to stop record its finished files.
	stopTimeout = 15 * time.Second
)

func registerWorkflows(registry worker.WorkflowRegistry) {
	registry.RegisterWorkflowWithOptions(syncTable, workflow.RegisterOptions{Name: syncWorkflow})
	registry.RegisterWorkflowWithOptions(hashFiles, workflow.RegisterOptions{Name: hashWorkflow})
}

// Serve works for the fleet until ctx ends.
func (f *Fleet) Serve(ctx context.Context, w Worker) error {
	// A worker does its share itself.
	engine := *w.Engine
	engine.Workers = nil
	w.Engine = &engine
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	failures := make(chan error, 2)
	options := worker.Options{BackgroundActivityContext: ctx, WorkerStopTimeout: stopTimeout, OnFatalError: func(err error) {
		failures <- err
		fail(err)
	}}

	options.MaxConcurrentActivityExecutionSize = passesPerWorker
	tables := worker.New(f.client, f.queue, options)
	registerWorkflows(tables)
	tables.RegisterActivityWithOptions(w.plan, activity.RegisterOptions{Name: planActivity})
	tables.RegisterActivityWithOptions(w.publish, activity.RegisterOptions{Name: publishActivity})
	tables.RegisterActivityWithOptions(w.clear, activity.RegisterOptions{Name: clearActivity})

	options.MaxConcurrentActivityExecutionSize, options.DisableWorkflowWorker = batchesPerWorker, true
	batches := worker.New(f.client, batchQueue(f.queue), options)
	batches.RegisterActivityWithOptions(w.batch, activity.RegisterOptions{Name: batchActivity})

	for _, each := range []worker.Worker{tables, batches} {
		if err := each.Start(); err != nil {
			return fmt.Errorf("start the worker: %w", err)
		}
		defer each.Stop()
	}
	f.log.Info("waiting for work", "task_queue", f.queue)
	<-ctx.Done()
	select {
	case err := <-failures:
		return fmt.Errorf("the worker stopped: %w", err)
	default:
		return nil
	}
}

// Worker is what one machine brings to the fleet.
type Worker struct {
	Engine   *replication.Engine
	Selector *selection.Selector
	Redactor *config.Redactor
}

// heartbeat tells Temporal that the worker lives, until the returned function is called.
// Stalled requests are the stores' to notice.
func heartbeat(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for ticks := time.Tick(heartbeatTimeout / 5); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}

// fault is an error that Temporal retries. It has no cause, whose text would reach the history unredacted.
func (w Worker) fault(err error) error {
	if err == nil {
		return nil
	}
	return temporal.NewApplicationError(w.Redactor.Redact(err.Error()), "")
}

// answer has Temporal try again what another attempt or another worker may get past. All else is the answer.
func (w Worker) answer(ctx context.Context, result replication.Result) (outcome, error) {
	if result.Err != nil && (ctx.Err() != nil || replication.WorthAnotherAttempt(result.Err) || errors.Is(result.Err, retry.ErrGaveUp)) {
		return outcome{}, w.fault(result.Err)
	}
	return outcomeOf(result, w.Redactor), nil
}

func (w Worker) agree(t task) error {
	if t.Warehouse != w.Engine.Destination.Warehouse {
		return disagreement("the warehouse is %s, and a worker's config has %s", t.Warehouse, w.Engine.Destination.Warehouse)
	}
	return nil
}

func (w Worker) request(t task) (replication.Request, error) {
	table, selected := w.Selector.Match(t.Source)
	if !selected || table.Destination.String() != t.Destination.String() {
		return replication.Request{}, disagreement("a worker's config does not replicate %s to %s", t.Source, t.Destination)
	}
	return replication.Request{Table: table, At: t.At}, w.agree(t)
}

func disagreement(format string, args ...any) error {
	const advice = "; give all workers the same config, or give this one its own temporal.task-queue"
	return temporal.NewNonRetryableApplicationError(fmt.Sprintf(format, args...)+advice, "", nil)
}

func (w Worker) plan(ctx context.Context, t task) (plan, error) {
	defer heartbeat(ctx)()
	request, err := w.request(t)
	if err != nil {
		return plan{}, err
	}
	// Each attempt has its own folder, so that one which wakes late disturbs no other.
	folder := newWorkFolder(w.Engine.Destination)
	files := &batcher[rewrite.File]{folder: folder, stage: stageFiles}
	manifests := &batcher[rewrite.File]{folder: folder, stage: stageManifests}
	division, result := w.Engine.Divide(ctx, request, func(file rewrite.File, isManifest bool) error {
		if isManifest {
			return manifests.add(ctx, file, file.Size)
		}
		return files.add(ctx, file, file.Size)
	})
	made := plan{Folder: folder.id, Division: division}
	made.Outcome, err = w.answer(ctx, result)
	switch {
	case files.batches+manifests.batches == 0:
		// Less than one batch is not worth handing out: the publish step does it.
		return made, err
	case result.Status != replication.Synced:
		_ = folder.clear(ctx)
		return made, err
	}
	err = errors.Join(files.flush(ctx), manifests.flush(ctx))
	made.Stages = []stage{{stageFiles, files.batches}, {stageManifests, manifests.batches}}
	return made, w.fault(err)
}

func (w Worker) batch(ctx context.Context, b batch) (outcome, error) {
	defer heartbeat(ctx)()
	folder := workFolder{w.Engine.Destination, b.Folder}
	if b.Stage == stageHashes {
		if err := w.agree(b.Task); err != nil {
			return outcome{}, err
		}
		intact, err := w.hash(ctx, folder, b.Index)
		return outcome{Intact: intact}, w.fault(err)
	}
	request, err := w.request(b.Task)
	if err != nil {
		return outcome{}, err
	}
	var manifests []rewrite.File
	files, err := read[rewrite.File](ctx, folder, b.Stage, b.Index)
	if err != nil {
		return outcome{}, w.fault(err)
	}
	if b.Stage == stageManifests {
		files, manifests = nil, files
	}
	w.Engine.Log.Info("batch began", "table", request.Source, "stage", b.Stage, "batch", b.Index)
	result := w.Engine.Contribute(ctx, request, b.Division, files, manifests)
	w.Engine.Log.Info("batch ended", "table", result.Table, "stage", b.Stage, "batch", b.Index,
		"copied", result.Totals.Copied, "rewritten", result.Totals.Rewritten)
	return w.answer(ctx, result)
}

func (w Worker) hash(ctx context.Context, s workFolder, index int) (intact state.Work, _ error) {
	files, err := read[state.File](ctx, s, stageHashes, index)
	if err != nil {
		return intact, err
	}
	lane := w.Engine.Pool.Lane(1)
	matches, err := parallel.Map(ctx, lane.Width(), files, func(ctx context.Context, file state.File) (bool, error) {
		ok, err := check.Intact(ctx, s.Store, lane, file)
		if errors.Is(err, store.ErrTransient) || ctx.Err() != nil {
			return false, errors.Join(err, ctx.Err())
		}
		return ok, nil
	})
	var suspects []state.File
	for i, file := range files {
		if matches[i] {
			intact.Files, intact.Bytes = intact.Files+1, intact.Bytes+file.Size
		} else {
			suspects = append(suspects, file)
		}
	}
	if err == nil && len(suspects) > 0 {
		err = write(ctx, s, stageSuspects, index, suspects)
	}
	return intact, err
}

func (w Worker) publish(ctx context.Context, t task) (outcome, error) {
	defer heartbeat(ctx)()
	request, err := w.request(t)
	if err != nil {
		return outcome{}, err
	}
	return w.answer(ctx, w.Engine.Sync(ctx, request))
}

func (w Worker) clear(ctx context.Context, id string) error {
	defer heartbeat(ctx)()
	return w.fault(workFolder{w.Engine.Destination, id}.clear(ctx))
}
