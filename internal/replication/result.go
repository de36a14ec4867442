package replication

import (
	"errors"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication/filecopy"
	"github.com/icemirror/icemirror/state"
)

const maxWarnings = 20

// Status is how a table's pass ended.
type Status string

// The statuses.
const (
	Synced    Status = "synced"
	Unchanged Status = "unchanged"
	Failed    Status = "failed"
	Held      Status = "held"
	Diverged  Status = "diverged"
	Promoted  Status = "promoted"
)

// Result is the outcome of a pass.
type Result struct {
	// Table is the source's name.
	Table  string
	Status Status
	// Err is set unless the status is Synced or Unchanged.
	Err      error
	Warnings []string
	// Advice says what to do about each warning that does not say so itself.
	Advice map[string]string
	// Alerts say why a guard fired and what was pinned, or in a dry run why one would fire.
	Alerts []string
	Totals filecopy.Totals
	// Effort is set by a dry run.
	Effort filecopy.Effort

	// Receipts is the folder of the replica's ledger, and Point its published version, where known.
	Receipts string
	Point    *state.Point
	// Observed is when the source's pointer was read, and zero if it could not be.
	Observed time.Time
	// BehindSince is the time of the oldest source commit that the replica is known to lack.
	BehindSince time.Time
	// Settled says that a later pass will have nothing to do while both pointers are Point's, and the receipts and settings stay the same.
	Settled bool
}

func (r *Result) show(t *target) {
	r.Receipts, r.Point = t.Folder(), t.Summary().Published
}

func (r *Result) end(err error) {
	r.Err = err
	switch refusal, refused := errors.AsType[*replica.Refusal](err); {
	case refused && refusal.State.IsPromoted():
		r.Status = Promoted
	case refused && refusal.State == replica.Held:
		r.Status = Held
	case refused:
		r.Status = Diverged
	case err != nil:
		r.Status = Failed
	case r.Status == "":
		r.Status, r.BehindSince = Unchanged, time.Time{}
	}
}

func (s *run) warn(message string) { s.advise(message, "") }

// warnOfFault is for what is wrong with the table's own files.
func (s *run) warnOfFault(message string) {
	s.advise(message, "repair the table at the source; it is replicated meanwhile")
}

func (s *run) advise(message, advice string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.result.Warnings) == maxWarnings {
		message, advice = "further warnings are left out", "see to those above first"
	}
	if len(s.result.Warnings) <= maxWarnings && !slices.Contains(s.result.Warnings, message) {
		s.result.Warnings = append(s.result.Warnings, message)
		if s.result.Advice == nil {
			s.result.Advice = map[string]string{}
		}
		s.result.Advice[message] = advice
		s.engine.Log.Warn(message, "table", s.result.Table)
	}
}
