package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/ui/progress"
)

const (
	progressEvery = time.Second
	queryTimeout  = 10 * time.Second
)

// Sync has the workers make a table's pass. If they are at it already, as when
// an earlier client was stopped, it waits for that pass.
func (f *Fleet) Sync(ctx context.Context, request replication.Request) replication.Result {
	table := request.Source.String()
	warehouse := sha256.Sum256([]byte(f.destination.Warehouse))
	id := fmt.Sprintf("icemirror/%x/sync/%s", warehouse[:4], request.Destination)
	input := job{Task: task{Source: request.Source, Destination: request.Destination, Warehouse: f.destination.Warehouse, At: request.At}}
	done, err := f.await(ctx, id, syncWorkflow, input, request.Progress, func(now jobProgress) {
		if request.Watch != nil && !now.BehindSince.IsZero() {
			request.Watch(replication.Result{Table: table, Observed: time.Now().UTC(), BehindSince: now.BehindSince})
		}
	})
	if err != nil {
		return replication.Result{Table: table, Status: replication.Failed, Err: err}
	}
	return done.result(table)
}

// await starts or joins a workflow, and shows its progress until it ends.
func (f *Fleet) await(
	ctx context.Context, id, name string, input job, tracker *progress.Tracker, watch func(jobProgress),
) (done outcome, _ error) {
	run, err := f.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: f.queue, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}, name, input)
	if err != nil {
		return done, fmt.Errorf("start the Temporal workflow %s: %w", id, err)
	}
	watching, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	follower.Go(func() { f.follow(watching, id, tracker, watch) })
	err = run.Get(ctx, &done)
	stop()
	follower.Wait()
	if err != nil {
		return done, fmt.Errorf("the Temporal workflow %s: %w", id, err)
	}
	return done, nil
}

func (f *Fleet) follow(ctx context.Context, id string, tracker *progress.Tracker, watch func(jobProgress)) {
	var shown jobProgress
	warned := false
	for ticks := time.Tick(progressEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		now, err := f.query(ctx, id)
		if err != nil {
			// Only a worker can answer a query.
			if !warned && ctx.Err() == nil {
				f.log.Warn("no worker answers; still waiting for one. Start them with `icemirror worker --temporal HOST:PORT`",
					"task_queue", f.queue, "error", err)
			}
			warned = true
			continue
		}
		done, before := now.Done.work(), shown.Done.work()
		tracker.Found(now.Planned.Files-shown.Planned.Files, now.Planned.Bytes-shown.Planned.Bytes)
		tracker.Finished(done.Files - before.Files)
		tracker.Moved(done.Bytes - before.Bytes)
		shown = now
		watch(now)
	}
}

func (f *Fleet) query(ctx context.Context, id string) (now jobProgress, _ error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	answer, err := f.client.QueryWorkflow(ctx, id, "", progressQuery)
	if err == nil {
		err = answer.Get(&now)
	}
	return now, err
}
