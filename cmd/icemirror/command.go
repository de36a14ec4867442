package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication/catalogcopy"
)

// commandFlags are those of a command that changes roles or deletes.
type commandFlags struct {
	consent
	reportDir, reason string
}

func (f *commandFlags) register(cmd *cobra.Command) {
	f.consent.register(cmd)
	cmd.Flags().StringVar(&f.reportDir, "report", "", "also write the report to `DIR`")
	cobra.CheckErr(cmd.MarkFlagDirname("report"))
}

// registerForRoles is register for a command whose report says who ran it, and why.
func (f *commandFlags) registerForRoles(cmd *cobra.Command) {
	f.register(cmd)
	cmd.Flags().StringVar(&f.reason, "reason", "", "the `TEXT` that the report gives as the reason, such as an incident's number")
}

// view is how a command meets the operator.
type view[R app.Result] struct {
	commandFlags
	json bool
	// question, if set, is asked under the plan unless --yes was given.
	question string
	print    func(io.Writer, app.Output[R])
}

// withChanges is a command's JSON. Only a failback has changes to add.
type withChanges[R app.Result] struct {
	app.Output[R]
	CatalogChanges []catalogcopy.Change `json:"catalog_changes,omitempty"`
}

// carryOut runs a command on the named tables, prints what it did, and gives its end.
func carryOut[T any, R interface {
	*T
	app.Result
}](cmd *cobra.Command, link *app.Link, command app.Command[R], tables []string, v view[R]) error {
	command.Args, command.DryRun, command.ReportDir, command.Reason = tables, v.dryRun, v.reportDir, v.reason
	if v.question != "" && !v.yes {
		command.Ask = func(plan app.Output[R]) error {
			link.Display.Clear()
			v.print(cmd.ErrOrStderr(), plan)
			printHook(cmd.ErrOrStderr(), plan.Hook)
			_ = conclude(cmd, plan.Outcomes())
			return confirm(cmd, v.question)
		}
	}
	output, err := app.Run(cmd.Context(), link, command)
	link.Display.Clear()
	if err != nil && len(output.Tables) == 0 {
		return errors.Join(err, output.Unstored)
	}
	if v.json {
		err = cmp.Or(printJSON(cmd, withChanges[R]{output, output.Around}), err)
	} else {
		v.print(cmd.OutOrStdout(), output)
		printHook(cmd.OutOrStdout(), output.Hook)
		printReport(cmd, output.Report)
	}
	end := cmp.Or(conclude(cmd, output.Outcomes()), concludeHook(cmd, output.Hook))
	if output.Unstored != nil {
		complain(cmd, "icemirror", "the tables are as stated, but "+output.Unstored.Error())
		end = cmp.Or(end, error(exitFailed))
	}
	return cmp.Or(err, end)
}

func printReport(cmd *cobra.Command, published report.Published) {
	if page := published.Page(); page != "" {
		fmt.Fprintln(cmd.OutOrStdout(), "Report:", printable(page))
	}
}

// printLines writes what there is to say of a table, under its name.
func printLines(out io.Writer, prefix string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(out, "  %s%s\n", prefix, printable(line))
	}
}

// statusIn words a table's status, for a dry run too.
func statusIn(outcome replica.Outcome, dryRun bool) string {
	if dryRun && outcome.Changes && outcome.Status != replica.Failed {
		return "would be " + string(outcome.Status)
	}
	return string(outcome.Status)
}
