package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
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
		Example:           "  icemirror status\n  icemirror status 'sales.*' --check",
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			if wait <= 0 {
				return usageError{errors.New("--wait must be more than 0, as in 30s")}
			}
			var report status.Report
			err := g.despiteSource(cmd.Context(), app.Options{}, func(link *app.Link) (err error) {
				selector := link.Replicas(nil)
				selector.Source.Timeout, selector.ByName = wait, true
				warn := func(warning string) { complain(cmd, "icemirror", warning) }
				report, err = status.Survey{Selector: selector, Config: link.Config, Warn: warn}.Report(cmd.Context(), tables)
				return err
			})
			if err != nil {
				return err
			}
			if g.json {
				err = printJSON(cmd, report)
			} else {
				err = printStatus(cmd, report)
			}
			if err != nil || !check {
				return err
			}
			return checkStatus(cmd, report)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit 1 if all tables have a critical problem, such as a breach or damage, and 3 if some have")
	cmd.Flags().DurationVar(&wait, "wait", 5*time.Second, "give the source up after it has been silent for this `DURATION`")
	return cmd
}

func printStatus(cmd *cobra.Command, report status.Report) error {
	out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	header := "TABLE\tSTATE\tLAG\tRPO\tPUBLISHED\tPENDING\tVERIFIED\tDRILLED\tPROTECTION"
	hasLocks := slices.ContainsFunc(report.Tables, func(t status.Table) bool { return t.Lock != status.Lock{} })
	if hasLocks {
		header += "\tLOCKED"
	}
	fmt.Fprintln(out, header)
	var notes []string
	for _, table := range report.Tables {
		words := table.Words(report.Time)
		if table.Breach {
			words.RPO += " BREACHED"
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", printable(table.Name), table.State, words.Lag, words.RPO,
			words.Published, words.Pending, printable(words.Verified), printable(words.Drilled), table.Protection)
		if hasLocks {
			fmt.Fprint(out, "\t", cmp.Or(words.Locked, "-"))
		}
		fmt.Fprintln(out)
		for _, note := range words.Notes {
			notes = append(notes, table.Name+": "+note)
		}
	}
	if len(notes) > 0 {
		fmt.Fprintln(out)
	}
	for _, note := range notes {
		fmt.Fprintln(out, printable(note))
	}
	for _, cause := range report.Causes() {
		printCause(out, cause)
	}
	fmt.Fprintf(out, "\n%s\n", report.Headline())
	for _, caveat := range report.Caveats() {
		fmt.Fprintln(out, printable(caveat))
	}
	return out.Flush()
}

// fewTables is how many tables with one kind of problem each get their own words, where those differ.
const fewTables = 3

func printCause(out io.Writer, cause *status.Cause) {
	fmt.Fprintf(out, "\n%s (%s): %s\n", cause.Kind.Title(), cause.Extent(), printable(cause.Names()))
	if !cause.Varies || len(cause.Tables) > fewTables {
		printLines(out, "", cause.Example())
	} else {
		for _, table := range cause.Tables {
			problem, _ := table.Problem(cause.Kind)
			printLines(out, printable(table.Name)+": ", problem.Text)
		}
	}
	if cause.Next != "" {
		printLines(out, "next: ", cause.Next)
	}
}

func checkStatus(cmd *cobra.Command, report status.Report) error {
	alarming := 0
	var outcomes []replica.Outcome
	for _, table := range report.Tables {
		outcomes = append(outcomes, outcomeOf(table.Name, table.Alarming(), ""))
		if table.Alarming() {
			alarming++
		}
	}
	if alarming > 0 {
		cmd.PrintErrf("icemirror: tables with a critical problem: %d of %d\n", alarming, len(report.Tables))
	}
	return conclude(cmd, outcomes)
}
