package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
)

func newStatus(g *globals) *cobra.Command {
	var check bool
	var wait time.Duration
	cmd := &cobra.Command{
		Use:   "status [TABLE...]",
		Short: "Say which tables are protected, and what to run for those that are not",
		Long: `Status shows each table's state, its lag against the rpo, and its last verification
and drill. It then says what is wrong, each cause once, and what to run. It asks a
running replicator if one listens for this config, and otherwise the catalogs.
It changes neither side.`,
		Example: examples(`
# See how every table stands
icemirror status

# For a script: fail if a table in sales has a critical problem
icemirror status 'sales.*' --check`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			if wait <= 0 {
				return usageError{errors.New("--wait must be more than 0, as in 30s")}
			}
			var report status.Report
			err := g.atSite(cmd, func(link *app.Link) (err error) {
				selector := link.Replicas(nil)
				selector.Source.Timeout, selector.ByName = wait, true
				warn := func(warning string) { fmt.Fprintln(link.Display.Writer(), "icemirror:", printable(warning)) }
				report, err = status.Survey{Selector: selector, Config: link.Config, Warn: warn}.Report(cmd.Context(), tables)
				return err
			})
			if err != nil {
				return err
			}
			if g.json {
				err = printJSON(cmd, report)
			} else {
				err = printStatus(cmd.OutOrStdout(), report, commandLine{cmd})
			}
			if err != nil || !check {
				return err
			}
			return checkStatus(cmd, report)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false,
		"exit 1 if all tables have a critical problem, such as a breach or damage, and 3 if some have")
	cmd.Flags().DurationVar(&wait, "wait", 5*time.Second, "give the source up after it has been silent for this `DURATION`")
	return cmd
}

func checkStatus(cmd *cobra.Command, report status.Report) error {
	alarming := 0
	var outcomes []replica.Outcome
	for _, table := range report.Tables {
		outcomes = append(outcomes, outcomeOf(table.Alarming()))
		if table.Alarming() {
			alarming++
		}
	}
	if alarming > 0 {
		cmd.PrintErrf("icemirror: tables with a critical problem: %d of %d\n", alarming, len(report.Tables))
	}
	return exitFor(outcomes)
}
