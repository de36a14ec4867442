package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/recovery"
)

type pauseOutput = app.Output[*recovery.Pause]

const pauseLimits = "A pause binds only icemirror, and only the replicas that exist: a table that is new at the source is still copied, " +
	"and whoever has the destination's credentials can still write there."

func newPause(g *globals) *cobra.Command {
	var flags commandFlags
	cmd := &cobra.Command{
		Use:   "pause [TABLE...]",
		Short: "Stop following the source, and keep every recovery point, until release",
		Long: `Pause holds the named replicas, or all of this config's, at the versions that they
have. No replicator publishes to them and no prune deletes their recovery points
until they are released. It needs only the destination, and asks no question.

"icemirror release --paused" ends every pause, and leaves other holds as they were.`,
		Example: examples(`
# Stop following the source, for every table
icemirror pause --reason 'incident 4711'

# Only one namespace
icemirror pause 'sales.*'`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			return g.atDestination(cmd, func(link *app.Link) error {
				reason := link.Redactor.Redact(strings.TrimSpace(flags.reason))
				return carryOut(cmd, link, link.Pause(reason), tables, view[*recovery.Pause]{flags, g.json, "", describePause})
			})
		},
	}
	flags.registerForRoles(cmd)
	return cmd
}

func describePause(output pauseOutput, typed commandLine) *page {
	p := &page{}
	for _, table := range output.Tables {
		e := entryOf(table.Outcome, output.DryRun)
		if table.Point != "" {
			e.cells = []string{"at the point " + table.Point}
		}
		if table.Hold != "" && !table.Changes {
			e.note("already ", table.Hold)
		}
		e.warn("warning: ", table.Warnings...)
		p.add(e)
	}
	if slices.ContainsFunc(output.Tables, func(table *recovery.Pause) bool { return table.Hold != "" }) {
		p.remark(pauseLimits)
		p.next = nextStep{"Next, when it is safe to follow the source again", typed.forSame("release", "--paused")}
	}
	return p
}
