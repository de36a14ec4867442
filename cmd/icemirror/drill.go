package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/recovery/drill"
)

type drillOutput = app.Output[*drill.Result]

func newDrill(g *globals) *cobra.Command {
	var flags commandFlags
	var keep, clean bool
	cmd := &cobra.Command{
		Use:   "drill [TABLE...]",
		Short: "Rehearse a recovery on a throwaway clone, and time it",
		Long: `Drill registers a clone of each replica on the replica's own files, scans it, writes
a row to it, reads that back, runs drill.check if the config has one, and removes the
clone. Replication goes on, and the replica does not change. It needs only the
destination. The exit code is 4 if a replica is damaged.`,
		Example: examples(`
# Rehearse every table, and keep a copy of the report
icemirror drill --report reports

# Leave a clone for people to query
icemirror drill sales.orders --keep

# Remove the clones that were left
icemirror drill --clean`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			if flags.dryRun && !clean {
				return usageError{errors.New("--dry-run goes with --clean; a drill itself changes no replica")}
			}
			return g.atSite(cmd, func(link *app.Link) error {
				v := view[*drill.Result]{commandFlags: flags, json: g.json, describe: describeDrill}
				if !clean {
					return carryOut(cmd, link, link.Drill(keep), tables, v)
				}
				v.describe = describeClean
				v.question = "Remove these clones, and all that was written to them?"
				return carryOut(cmd, link, link.Clean(), tables, v)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&keep, "keep", false, "leave the clones for people to query")
	cmd.Flags().BoolVar(&clean, "clean", false, "remove kept clones, and run no drill")
	cmd.MarkFlagsMutuallyExclusive("keep", "clean")
	return cmd
}

func describeDrill(output drillOutput, typed commandLine) *page {
	p := &page{}
	var withoutAccess []string
	for _, t := range output.Tables {
		e := describeDrilled(t, output.DryRun)
		if e.addGrants(t.Access, output.DryRun) {
			withoutAccess = append(withoutAccess, t.Table)
		}
		if t.Kept != "" {
			e.say("", "kept as "+t.Kept+"; `icemirror drill --clean` removes it")
			p.next = nextStep{"Next, when you are done with the clones", typed.forSame("drill", "--clean")}
		}
		p.add(e)
	}
	p.addAccessGaps(withoutAccess, typed)
	return p
}

func describeDrilled(t *drill.Result, dryRun bool) *entry {
	short := func(d report.Duration) time.Duration { return time.Duration(d).Round(time.Millisecond) }
	e := entryOf(t.Outcome, false)
	e.status = string(t.Verdict)
	if t.Replaced {
		e.aside = "replaced"
	}
	if t.Recovery != nil {
		e.cells = append(e.cells, fmt.Sprintf("recovered in %s", short(t.Recovery.Took)))
	}
	if t.Lag != nil && t.Lag.Behind != nil {
		e.cells = append(e.cells, fmt.Sprintf("lag %s", short(*t.Lag.Behind)))
	} else if t.Lag != nil {
		e.cells = append(e.cells, "lag unknown")
	}
	for _, step := range t.Steps {
		detail := step.Detail
		if step.Verdict != report.Pass && strings.Contains(t.Error, detail) {
			detail = "" // It follows the list, once for all tables.
		}
		e.say("", strings.TrimSpace(fmt.Sprintf("%-22s %-10s %8s  %.200s", step.Name, step.Verdict, short(step.Took), detail)))
	}
	for _, finding := range t.Findings {
		e.warn(finding.Code+": ", strings.TrimSpace(finding.Message+" "+finding.Path))
	}
	if dryRun {
		e.say("would remove ", t.Removed...)
	} else {
		e.say("removed ", t.Removed...)
	}
	e.warn("warning: ", t.Warnings...)
	return e
}

func describeClean(output drillOutput, typed commandLine) *page {
	p, clones := describeDrill(output, typed), 0
	for _, t := range output.Tables {
		clones += len(t.Removed)
	}
	p.summary = count(clones, "clone") + " removed."
	if output.DryRun {
		p.summary = count(clones, "clone") + " to remove."
	}
	return p
}
