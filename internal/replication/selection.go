package replication

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replica/watch"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	// trustSelectionFor is how long the state file spares a look at the history, to which other machines may add.
	trustSelectionFor = time.Hour
	recordTimeout     = 10 * time.Second
)

// recordedSelection is the note of what the history was last found to say.
type recordedSelection struct {
	Digest string
	Time   time.Time
}

// RecordSelection leaves word at the destination of the targets, and of the tables that the passes gave no replica.
// Whole says that all the config's tables were asked for. A failure is only logged.
func (e *Engine) RecordSelection(ctx context.Context, rules []config.Rule, choice selection.Choice, passes []Result, whole bool) {
	now := watch.Selection{Rules: rules, Whole: whole && len(choice.Problems) == 0}
	replicated := map[string]bool{}
	for _, pass := range passes {
		refusal, refused := errors.AsType[*replica.Refusal](pass.Err)
		stoppedReplica := refused && refusal.State != replica.NameTaken && !errors.Is(pass.Err, replica.ErrRetired)
		replicated[pass.Table] = pass.Point != nil || stoppedReplica
	}
	for _, table := range choice.Tables {
		if replicated[table.Source.String()] {
			now.Replicated = append(now.Replicated, table)
		} else {
			now.Unreplicated = append(now.Unreplicated, table)
		}
	}
	// An interrupted sync is the likeliest to leave tables without a replica.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	if err := e.recordSelection(ctx, now); err != nil {
		e.Log.Warn(watch.NotRecorded, "error", err)
	}
}

func (e *Engine) recordSelection(ctx context.Context, now watch.Selection) error {
	encoded, err := json.Marshal(now)
	if err != nil {
		return err
	}
	notes, digest := ledger.NotesOn[recordedSelection](e.Destination.Index, selectionsTopic), store.SHA256(encoded)
	last, _ := notes.Get(e.Destination.Warehouse) // Without a note, the history is read.
	if last.Digest == digest && time.Since(last.Time).Abs() < trustSelectionFor {
		return nil
	}
	records := e.Destination.Watch()
	history, err := records.History(ctx)
	if err != nil {
		return err
	}
	if err := records.Record(ctx, &history, now); err != nil || history.IsEmpty() {
		return err
	}
	return notes.Put(e.Destination.Warehouse, recordedSelection{Digest: digest, Time: time.Now()})
}
