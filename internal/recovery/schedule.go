package recovery

import (
	"context"
	"errors"

	"github.com/icemirror/icemirror/internal/replica"
)

// byPriority is replica.Step for all of a command's tables. Done is told of the progress.
func byPriority(tables []*table, done func(int), step func(*table) error) {
	replica.ByPriority(tables, func(t *table) []*replica.Replica { return []*replica.Replica{t.replica} }, func(t *table) {
		defer done(1)
		if t.Open() {
			t.Fail(step(t))
		}
	})
}

// eachUnit takes each group or lone table to its end, and then lets go of its metadata.
func eachUnit(units [][]*table, done func(int), work func([]*table)) {
	replicasOf := func(unit []*table) (replicas []*replica.Replica) {
		for _, t := range unit {
			replicas = append(replicas, t.replica)
		}
		return replicas
	}
	replica.ByPriority(units, replicasOf, func(unit []*table) {
		defer done(len(unit))
		work(unit)
		for _, t := range unit {
			t.forget()
		}
	})
}

func (t *table) forget() {
	t.replica.Forget()
	t.source.Forget()
	t.document = replica.Document{}
}

// recall gives the tables that are still open their metadata.
func (s Site) recall(ctx context.Context, unit []*table) {
	replica.Step(unit, func(t *table) error {
		s.Destination.Recall(ctx, t.replica)
		return nil
	})
}

// retryIfChanged repeats an attempt that another process's write has beaten, up to swapAttempts times.
func retryIfChanged(attempt func() error) (err error) {
	for range swapAttempts {
		if err = attempt(); !errors.Is(err, replica.ErrChanged) {
			break
		}
	}
	return err
}
