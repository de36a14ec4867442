package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/replica/retention"
)

func newRetire(g *globals) *cobra.Command {
	var flags commandFlags
	cmd := &cobra.Command{
		Use:   "retire TABLE --reason TEXT",
		Short: "Remove a replica for good, and keep its evidence",
		Long: `Retire drops a replica from the destination's catalog and deletes all of its files,
with those of the earlier replicas that it replaced. Its receipts and reports stay.
Like an erasure, it says what still holds the rows. It takes one whole name.

It refuses a promoted table, a legal hold, and a replica whose files another table
shares. It is safe beside a running replicator, and can be run again.`,
		Example: examples(`
# See what would go
icemirror retire sales.old_orders --reason 'dropped at the source, ticket 4711' --dry-run`),
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			if flags.reason = strings.TrimSpace(flags.reason); flags.reason == "" {
				return usageError{errors.New("give --reason, which the receipts and the report record")}
			}
			return g.atSite(cmd, func(link *app.Link) error {
				v := view[*retention.Result]{flags, g.json, "Remove this replica, with all its recovery points, for good?", describePrune}
				return carryOut(cmd, link, link.Retirement(link.Redactor.Redact(flags.reason)), tables, v)
			})
		},
	}
	flags.registerForRoles(cmd)
	return cmd
}
