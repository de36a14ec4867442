package cluster

import (
	"errors"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/replication/filecopy"
	"github.com/icemirror/icemirror/state"
)

// Histories hold these names and types, so they are a stored format: only add to them.
const (
	syncWorkflow    = "icemirror.sync"
	hashWorkflow    = "icemirror.hash"
	planActivity    = "icemirror.plan"
	batchActivity   = "icemirror.batch"
	publishActivity = "icemirror.publish"
	clearActivity   = "icemirror.clear"
	progressQuery   = "progress"
)

// task names a table. A worker finds all else in its own config, and refuses a task that does not agree with it.
type task struct {
	Source      catalog.Name `json:"source"`
	Destination catalog.Name `json:"destination"`
	Warehouse   string       `json:"warehouse"`
	// At, if set, is the source version to replicate, for a member of a group.
	At *replication.Capture `json:"at,omitempty"`
}

// stage is a number of batches that may run in any order.
type stage struct {
	Name string `json:"name"`
	// Left counts down: the largest batches go first, so that the last to end are short.
	Left int `json:"left"`
}

// plan is a pass or a check, divided.
type plan struct {
	Folder   string               `json:"shelf"`
	Division replication.Division `json:"division,omitzero"`
	Stages   []stage              `json:"stages,omitempty"`
	// Outcome is that of planning. Unless its status is synced, there is nothing more to do.
	Outcome outcome `json:"outcome,omitzero"`
}

type batch struct {
	Task     task                 `json:"task"`
	Folder   string               `json:"shelf"`
	Division replication.Division `json:"division,omitzero"`
	Stage    string               `json:"stage"`
	Index    int                  `json:"index"`
}

// job is a workflow's input, and all that it carries over when it starts a fresh history.
type job struct {
	Task     task        `json:"task"`
	Plan     *plan       `json:"plan,omitempty"`
	Rounds   int         `json:"rounds,omitempty"`
	Progress jobProgress `json:"tally,omitzero"`
}

// jobProgress is how far a workflow has come.
type jobProgress struct {
	Planned     state.Work `json:"planned"`
	Done        outcome    `json:"done"`
	BehindSince time.Time  `json:"behind_since,omitzero"`
}

// outcome is a replication.Result with no secret in it.
type outcome struct {
	Status      replication.Status `json:"status,omitempty"`
	Error       string             `json:"error,omitempty"`
	Unsupported bool               `json:"unsupported,omitempty"`
	Warnings    []string           `json:"warnings,omitempty"`
	Alerts      []string           `json:"alerts,omitempty"`
	filecopy.Totals
	Intact      state.Work   `json:"intact,omitzero"`
	Receipts    string       `json:"receipts,omitempty"`
	Point       *state.Point `json:"point,omitempty"`
	BehindSince time.Time    `json:"behind_since,omitzero"`
}

const maxWarnings = 20

func outcomeOf(r replication.Result, redactor *config.Redactor) outcome {
	o := outcome{Status: r.Status, Receipts: r.Receipts, Point: r.Point, BehindSince: r.BehindSince, Alerts: r.Alerts, Totals: r.Totals}
	for _, warning := range r.Warnings {
		o.Warnings = append(o.Warnings, redactor.Redact(warning))
	}
	if r.Err != nil {
		o.Error = redactor.Redact(r.Err.Error())
		_, o.Unsupported = errors.AsType[*replica.UnsupportedError](r.Err)
	}
	return o
}

func (o outcome) result(table string) replication.Result {
	r := replication.Result{
		Table: table, Status: o.Status, Warnings: o.Warnings, Alerts: o.Alerts,
		Receipts: o.Receipts, Point: o.Point, BehindSince: o.BehindSince, Totals: o.Totals,
	}
	switch {
	case o.Error == "":
	case o.Unsupported:
		r.Err = &replica.UnsupportedError{Err: errors.New(o.Error)}
	case o.Status == replication.Failed:
		r.Err = errors.New(o.Error)
	default:
		// The statuses of a table that is stopped are spelt as its states are.
		r.Err = &replica.Refusal{State: replica.State(o.Status), Reason: o.Error}
	}
	return r
}

// add counts another's work in with o's.
func (o *outcome) add(other outcome) {
	o.Add(other.Totals)
	o.Intact.Files += other.Intact.Files
	o.Intact.Bytes += other.Intact.Bytes
	o.Warnings = append(o.Warnings, other.Warnings...)
	o.Warnings = o.Warnings[:min(len(o.Warnings), maxWarnings)]
}

func (o outcome) work() state.Work {
	return state.Work{Files: o.Copied + o.Rewritten + o.Adopted + o.Intact.Files, Bytes: o.BytesCopied + o.BytesRewritten + o.Intact.Bytes}
}
