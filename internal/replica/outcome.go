package replica

import (
	"context"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/config/selection"
)

// Status is how a command ended for one table. A dry run gives the one that a real run would.
type Status string

// The statuses that all commands share.
const (
	Unchanged Status = "unchanged"
	Failed    Status = "failed"
)

// Outcome is what every command says of a table. Each command's result adds to it.
type Outcome struct {
	Table  string `json:"table"`
	Status Status `json:"status"`
	// Damaged says that a check found damage, whether or not that stopped the command.
	Damaged  bool     `json:"damaged,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Error    string   `json:"error,omitempty"`
	// Changes says that the command changes the table, or would.
	Changes bool `json:"-"`
}

// Result is any command's result for one table.
type Result interface{ Common() *Outcome }

// Common implements Result.
func (o *Outcome) Common() *Outcome { return o }

// Open reports whether the command is still at work on the table.
func (o *Outcome) Open() bool { return o.Status == "" }

// End ends the work on a table that it has changed.
func (o *Outcome) End(status Status) {
	o.Status = status
	o.Changes = true
}

// Fail ends the work on the table, unless err is nil.
func (o *Outcome) Fail(err error) {
	if err != nil {
		o.Status, o.Error = Failed, err.Error()
	}
}

// Warn adds a warning, once.
func (o *Outcome) Warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(o.Warnings, warning) {
		o.Warnings = append(o.Warnings, warning)
	}
}

// Step works on the tables that are still open, in parallel. An error fails its table and stops no other.
func Step[T Result](tables []T, work func(T) error) {
	Each(tables, func(table T) {
		if outcome := table.Common(); outcome.Open() {
			outcome.Fail(work(table))
		}
	})
}

// FailAll fails the tables that are still open, unless err is nil.
func FailAll[T Result](tables []T, err error) { Step(tables, func(T) error { return err }) }

// SyncFunc gives a table, or all of a group, an ordinary pass, and says how each ended.
type SyncFunc func(ctx context.Context, tables []selection.Table, dryRun bool) []Synced

// Synced is how a pass ended. Receipts are those of the replica that has the name now, if that is known.
type Synced struct {
	Receipts string
	Err      error
	// Alerts are those of the guards that fired, or in a dry run would.
	Alerts []string
}
