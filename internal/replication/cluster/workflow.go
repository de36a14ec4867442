package cluster

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/icemirror/icemirror/internal/replication"
)

// Running workflows replay this code after an upgrade. A change to what it
// schedules, or in which order, needs workflow.GetVersion; the replay test will say so.

const (
	// batchesAtOnce stays well under Temporal's limit of 2,000 pending activities.
	batchesAtOnce = 500
	// batchesPerHistory keeps a history near 12,000 events and 4 MB, of the 51,200 and 50 MB allowed.
	batchesPerHistory = 2000
	// maxRounds bounds how often the workers chase a source that moves on while they copy.
	maxRounds = 5
	// A round that had this little to do leaves so little behind that one worker is enough.
	smallRoundFiles = 20_000
	smallRoundBytes = 16 << 30

	heartbeatTimeout = 20 * time.Second
	maxAttempts      = 10
)

func withActivities(ctx workflow.Context, queue string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           queue,
		StartToCloseTimeout: 7 * 24 * time.Hour,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: maxAttempts, MaximumInterval: time.Minute},
	})
}

func begin(ctx workflow.Context, j *job) (workflow.Context, error) {
	err := workflow.SetQueryHandler(ctx, progressQuery, func() (jobProgress, error) { return j.Progress, nil })
	return withActivities(ctx, workflow.GetInfo(ctx).TaskQueueName), err
}

// syncTable is one table's pass: plan, batches, and last of all publish.
func syncTable(ctx workflow.Context, j job) (outcome, error) {
	ctx, err := begin(ctx, &j)
	if err != nil {
		return outcome{}, err
	}
	for again := true; again; j.Plan = nil {
		if j.Plan == nil {
			if err := workflow.ExecuteActivity(ctx, planActivity, j.Task).Get(ctx, &j.Plan); err != nil {
				return j.end(failure(err)), nil
			}
			j.count(j.Plan.Outcome)
		}
		if j.Plan.Outcome.Status != replication.Synced {
			return j.end(j.Plan.Outcome), nil
		}
		stop, paused := j.runStages(ctx)
		if paused {
			return outcome{}, workflow.NewContinueAsNewError(ctx, syncWorkflow, j)
		}
		if len(j.Plan.Stages) > 0 {
			// Batches that stay behind do no harm.
			_ = workflow.ExecuteActivity(ctx, clearActivity, j.Plan.Folder).Get(ctx, nil)
		}
		if stop != nil {
			return j.end(*stop), nil
		}
		work := j.Plan.Outcome.work()
		j.Rounds++
		again = j.Rounds < maxRounds && j.Task.At == nil && (work.Files > smallRoundFiles || work.Bytes > smallRoundBytes)
	}
	var last outcome
	if err := workflow.ExecuteActivity(ctx, publishActivity, j.Task).Get(ctx, &last); err != nil {
		last = failure(err)
	}
	return j.end(last), nil
}

// hashFiles reads the batches that a check has written, and leaves the files that did not match beside them.
func hashFiles(ctx workflow.Context, j job) (outcome, error) {
	ctx, err := begin(ctx, &j)
	if err != nil {
		return outcome{}, err
	}
	stop, paused := j.runStages(ctx)
	switch {
	case paused:
		return outcome{}, workflow.NewContinueAsNewError(ctx, hashWorkflow, j)
	case stop != nil:
		return j.end(*stop), nil
	}
	return j.Progress.Done, nil
}

// runStages runs the plan's batches, stage by stage. It gives the outcome of one
// that stopped the rest, or says that the history is long enough and work is left.
func (j *job) runStages(ctx workflow.Context) (stop *outcome, paused bool) {
	ctx = withActivities(ctx, batchQueue(workflow.GetInfo(ctx).TaskQueueName))
	selector, running, started := workflow.NewSelector(ctx), 0, 0
	finished := func(future workflow.Future) {
		var done outcome
		if err := future.Get(ctx, &done); err != nil {
			done = failure(err)
		}
		running--
		j.Progress.Done.add(done)
		if done.Error != "" && stop == nil {
			stop = &outcome{Status: done.Status, Error: done.Error}
		}
	}
	for i := range j.Plan.Stages {
		current := &j.Plan.Stages[i]
		for {
			for current.Left > 0 && running < batchesAtOnce && started < batchesPerHistory && stop == nil {
				running++
				started++
				current.Left--
				next := batch{Task: j.Task, Folder: j.Plan.Folder, Division: j.Plan.Division, Stage: current.Name, Index: current.Left}
				selector.AddFuture(workflow.ExecuteActivity(ctx, batchActivity, next), finished)
			}
			if running == 0 || stop != nil {
				break
			}
			selector.Select(ctx)
		}
		if stop != nil || current.Left > 0 {
			return stop, stop == nil
		}
	}
	return nil, false
}

// count takes a new plan into the progress. A plan counts only what is still lacking.
func (j *job) count(planned outcome) {
	done, left := j.Progress.Done.work(), planned.work()
	j.Progress.Planned.Files, j.Progress.Planned.Bytes = done.Files+left.Files, done.Bytes+left.Bytes
	j.Progress.BehindSince = planned.BehindSince
}

func (j *job) end(last outcome) outcome {
	last.add(j.Progress.Done)
	if last.Error != "" && last.BehindSince.IsZero() {
		last.BehindSince = j.Progress.BehindSince
	}
	return last
}

func failure(err error) outcome {
	if cause, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return outcome{Status: replication.Failed, Error: cause.Message()}
	}
	return outcome{Status: replication.Failed, Error: err.Error()}
}
