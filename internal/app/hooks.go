package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/monitor"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/recovery/script"
	"github.com/icemirror/icemirror/internal/replica"
)

const hookTimeout = 5 * time.Minute

// Move is a change of where writers belong. A command that makes one runs the user's hook and tells the webhook.
type Move struct {
	// Event is the key in hooks, and the webhook's alert.
	Event string
	// done is the status of a table that the command moved.
	done          replica.Status
	toDestination bool
	detail        string
}

// The moves.
var (
	ByPromotion = Move{"promoted", recovery.Promoted, true, "promoted; the writers belong at the destination"}
	ByFailback  = Move{"failed-back", failback.Finished, false, "failed back; the writers belong at the source"}
	ByUndo      = Move{"failed-back", recovery.Undone, false, "the promotion was undone; the writers belong at the source"}
)

// HookOptions are the operator's say in a move.
type HookOptions struct {
	// Skip runs no hook and posts no event. Rerun does both even if no table has moved.
	Skip, Rerun bool
}

// HookStatus is what became of a hook.
type HookStatus string

// The statuses.
const (
	HookPlanned HookStatus = "planned"
	HookRan     HookStatus = "ran"
	HookFailed  HookStatus = "failed"
	HookSkipped HookStatus = "skipped"
)

// Hook is the outcome of the user's program.
type Hook struct {
	Event  string     `json:"event"`
	Status HookStatus `json:"status"`
	// Reason says why it failed or was skipped, or why a planned one would fail.
	Reason string `json:"reason,omitempty"`
	Output string `json:"output,omitempty"`
}

func (h *Hook) String() string {
	outcome := map[HookStatus]string{HookPlanned: "would run", HookRan: "ran", HookFailed: "failed", HookSkipped: "was not run"}[h.Status]
	if h.Reason != "" {
		outcome += ": " + h.Reason
	}
	return "hooks." + h.Event + " " + outcome
}

func (h *Hook) facts() []report.Fact {
	if h == nil {
		return nil
	}
	facts := []report.Fact{{Label: "Hook", Value: h.String()}}
	if h.Output != "" {
		facts = append(facts, report.Fact{Label: "Hook's output", Value: h.Output})
	}
	return facts
}

// hookInput is what a hook reads.
type hookInput struct {
	Event string `json:"event"`
	// Partial says that some of the config's tables may still belong at the other side.
	Partial bool        `json:"partial"`
	Tables  []hookTable `json:"tables"`
	Failed  []string    `json:"failed"`
}

type hookTable struct {
	Source      string `json:"source"`
	Destination string `json:"destination"`
}

// mover follows up one run of a command.
type mover struct {
	Move
	HookOptions
	link *Link
}

// HookFor returns the Command.RunHook of a command that makes the move.
func (l *Link) HookFor(move Move, options HookOptions) HookFunc {
	return mover{move, options, l}.after
}

func (m mover) after(ctx context.Context, selected replica.Selection, results []replica.Result, dryRun bool) *Hook {
	input, moved := m.describe(selected, results)
	due := len(input.Tables) > 0 && (moved || m.Rerun)
	if due && !m.Skip && !dryRun {
		// After the hook, which is what writers wait for.
		defer m.post(ctx, input)
	}
	args := m.link.Config.Hooks.FailedBack
	if m.toDestination {
		args = m.link.Config.Hooks.Promoted
	}
	hook := &Hook{Event: m.Event, Status: HookSkipped}
	switch {
	case len(args) == 0:
		return nil
	case m.Skip:
		hook.Reason = "--skip-hook was given"
	case len(input.Tables) == 0:
		hook.Reason = "no table has moved"
	case !due:
		hook.Reason = "no table has moved; if the last run broke off before its hook, add --rerun-hook"
	case dryRun:
		hook.Status = HookPlanned
		if _, err := exec.LookPath(args[0]); err != nil {
			hook.Reason = "but it cannot be started: " + err.Error()
		}
	default:
		m.run(ctx, hook, args, input)
	}
	return hook
}

// describe lists all selected tables that are now on the move's side, so that a second run's hook knows of the first's tables too.
func (m mover) describe(selected replica.Selection, results []replica.Result) (input hookInput, moved bool) {
	input = hookInput{Event: m.Event, Partial: len(selected.Args) > 0, Tables: []hookTable{}, Failed: []string{}}
	leftOut := map[string]bool{}
	for _, result := range results {
		outcome := result.Common()
		moved = moved || outcome.Status == m.done
		if outcome.Status == replica.Failed {
			input.Partial = true
			input.Failed = append(input.Failed, outcome.Table)
			leftOut[outcome.Table] = true
		}
		// The selection has the names from before the failback, so a table that was created, renamed or dropped goes by its result.
		if home, ok := result.(*failback.Result); ok && (home.Change != "" || home.Status == failback.Dropped) {
			leftOut[home.Table], leftOut[home.FormerName] = true, true
			if home.Status == failback.Finished {
				input.Tables = append(input.Tables, hookTable{home.Table, home.AtDestination().String()})
			}
		}
	}
	for _, r := range selected.Tables {
		table := hookTable{r.Source.String(), r.Name.String()}
		if !leftOut[table.Source] && !leftOut[table.Destination] {
			input.Tables = append(input.Tables, table)
		}
	}
	slices.SortFunc(input.Tables, func(a, b hookTable) int { return cmp.Compare(a.Source, b.Source) })
	return input, moved
}

func (m mover) run(ctx context.Context, hook *Hook, args []string, input hookInput) {
	content, err := json.Marshal(input)
	if err == nil {
		hook.Output, err = script.Script{
			Args: args, Input: append(content, '\n'), Timeout: cmp.Or(m.link.Config.Hooks.Timeout, hookTimeout),
			Env: []string{"ICEMIRROR_EVENT=" + m.Event, "ICEMIRROR_PARTIAL=" + strconv.FormatBool(input.Partial)},
		}.Run(ctx)
	}
	hook.Status = HookRan
	if err != nil {
		hook.Status, hook.Reason = HookFailed, err.Error()
	}
}

func (m mover) post(ctx context.Context, input hookInput) {
	cfg := m.link.Config
	err := cfg.WebhookProblem
	if err == nil && cfg.Webhook.URL != "" {
		move := monitor.Move{Event: m.Event, Away: m.toDestination, Detail: m.detail}
		if len(input.Failed) > 0 {
			move.Detail += fmt.Sprintf("; %d more failed, and have not moved", len(input.Failed))
		}
		for _, table := range input.Tables {
			move.Tables = append(move.Tables, table.Source)
		}
		err = monitor.PostMove(ctx, cfg.Webhook, move)
	}
	if err != nil {
		m.link.Log.Warn("the webhook was not told that the tables have moved; --rerun-hook tries again", "error", err)
	}
}
