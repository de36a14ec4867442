package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/replica/retention"
)

func newPrune(g *globals) *cobra.Command {
	var flags commandFlags
	var erase bool
	cmd := &cobra.Command{
		Use:   "prune [TABLE...]",
		Short: "Delete the recovery points that have lapsed, and the files that only they need",
		Long: `Prune deletes recovery points that were superseded longer ago than retain, thins
the rest, and deletes the files that nothing kept needs. It keeps the current
version and whatever is pinned, never touches a promoted table, and is safe
beside a running replicator. It needs only the destination.

With --erase it prunes the named tables down to their current versions at once,
deletes the earlier replicas that they replaced and the object versions that it
may, says what still holds old rows, and leaves a report. It reads the source, to
tell whether the replicas are up to date.`,
		Example: examples(`
# See what has lapsed
icemirror prune --dry-run

# Delete it, from a script
icemirror prune --yes

# Erase a table's old rows now
icemirror prune sales.customers --erase --reason 'erasure request 4711'`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			if flags.reason = strings.TrimSpace(flags.reason); erase != (flags.reason != "") {
				return usageError{errors.New("--erase and --reason go together; the reason is recorded in the receipt")}
			}
			if erase && len(tables) == 0 {
				return usageError{errors.New("--erase takes the names of the tables")}
			}
			if !erase && flags.reportDir != "" {
				return usageError{errors.New("--report goes with --erase; other prunes leave no report")}
			}
			open := g.atDestination
			if erase {
				open = g.atSite
			}
			return open(cmd, func(link *app.Link) error {
				v := view[*retention.Result]{flags, g.json, "Delete these files for good?", describePrune}
				return carryOut(cmd, link, link.Prune(link.Redactor.Redact(flags.reason)), tables, v)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&erase, "erase", false, "ignore retain and keep, and leave only the current version and what is pinned")
	cmd.Flags().StringVar(&flags.reason, "reason", "", "the `TEXT` that the erasure's receipt gives as its reason")
	return cmd
}
