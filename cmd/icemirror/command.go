package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication/catalogcopy"
)

// view is how a command meets the operator.
type view[R app.Result] struct {
	commandFlags
	json bool
	// question, if set, is asked under the plan unless --yes was given.
	question string
	// describe words the output. The page's next step is the one for a real run in which nothing failed.
	describe func(app.Output[R], commandLine) *page
}

// withChanges is a command's JSON. Only a failback has changes to add.
type withChanges[R app.Result] struct {
	app.Output[R]
	CatalogChanges []catalogcopy.Change `json:"catalog_changes,omitempty"`
}

// carryOut runs a command on the named tables, prints what it did, and returns its exit code as an error.
func carryOut[T any, R interface {
	*T
	app.Result
}](cmd *cobra.Command, link *app.Link, command app.Command[R], tables []string, v view[R]) error {
	command.Args, command.DryRun, command.ReportDir, command.Reason = tables, v.dryRun, v.reportDir, v.reason
	if v.question != "" && !v.yes {
		command.Ask = func(plan app.Output[R]) error {
			link.Display.Clear()
			p := v.page(cmd, plan, nil)
			p.next = nextStep{}
			_ = p.print(cmd.ErrOrStderr(), cmd.ErrOrStderr())
			return confirm(cmd, v.question)
		}
	}
	output, err := app.Run(cmd.Context(), link, command)
	link.Display.Clear()
	if err != nil && len(output.Tables) == 0 {
		return errors.Join(err, output.Unstored)
	}
	p := v.page(cmd, output, err)
	p.next.command = link.Redactor.Redact(p.next.command)
	unprinted := show(cmd, v.json, withChanges[R]{output, output.CatalogChanges}, p)
	end := exitFor(output.Outcomes())
	if end == nil && hookFailed(output.Hook) {
		end = exitPartial
	} else if end == nil && output.Unstored != nil {
		end = exitFailed
	}
	return cmp.Or(unprinted, err, end)
}

// page adds what all commands have to say. Err is the failure of the command as a whole, which execute prints.
func (v view[R]) page(cmd *cobra.Command, output app.Output[R], err error) *page {
	typed := commandLine{cmd}
	p := v.describe(output, typed)
	p.dryRun = output.DryRun
	p.addHook(output.Hook)
	if report := output.Report.Page(); report != "" {
		p.remark("Report: %s", report)
	}
	if output.Unstored != nil {
		p.troubles = append(p.troubles, "the tables are as stated, but "+output.Unstored.Error())
	}
	changes := slices.ContainsFunc(output.Outcomes(), func(outcome replica.Outcome) bool { return outcome.Changes })
	switch {
	case err != nil:
		p.caveats = append(p.caveats, "The command did not run to its end.")
		p.next = p.afterFailure(typed)
	case p.has(failing):
		p.next = p.afterFailure(typed)
	case hookFailed(output.Hook):
		p.next = nextStep{"Next, move the writers yourself, or mend the hook and run", typed.againWith([]string{"--rerun-hook"}, "rerun-hook")}
	case output.DryRun && changes:
		p.next = nextStep{"Next, to do it", typed.again("dry-run")}
	case output.DryRun || p.next == nextStep{}:
		p.next = toStatus(typed)
	}
	return p
}

func toStatus(typed commandLine) nextStep {
	return nextStep{"Next, to see how the tables stand", typed.forAll("status")}
}
