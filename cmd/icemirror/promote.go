package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
)

func newPromote(g *globals) *cobra.Command {
	var flags commandFlags
	var promoter recovery.Promoter
	var hook app.HookOptions
	var skipSource, undo bool
	cmd := &cobra.Command{
		Use:   "promote [TABLE...]",
		Short: "Make replicas primaries, and say what is lost",
		Long: `Promote checks each replica, stops replication to it for good, and makes it a table
that engines can write to and maintain. It needs only the destination.

If the source answers, promote syncs first and refuses tables that are still being
written to. If it does not within a few seconds, promote goes ahead and states what
is missing. Running it again finishes a promotion that broke off.

It does not sync from a source whose guard has fired, or would fire on that sync,
unless --despite-guard is given.

After a false alarm, --undo ends a promotion and follows the source again, which it only
reads. Commits to the promoted table are kept in the namespace icemirror_stranded.`,
		Example: examples(`
# See what a failover would lose
icemirror promote --dry-run

# Fail over
icemirror promote --reason 'incident 4711'

# Switch over while the source is up, and lose nothing
icemirror promote --planned

# From a script, without waiting for the source
icemirror promote 'sales.*' --without-source --yes

# It was a false alarm
icemirror promote sales.orders --undo`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			v := view[*recovery.Result]{flags, g.json, "Promote, and stop replicating to these tables?", describeRecovery}
			if undo {
				v.question = "Have these tables' writers stopped, so that they can follow the source again?"
				return g.onBothSides(cmd, func(link *app.Link) error {
					command := link.Undo()
					command.RunHook = link.HookFor(app.ByUndo, hook)
					return carryOut(cmd, link, command, tables, v)
				})
			}
			return g.atSite(cmd, func(link *app.Link) error {
				promoter.BehindSince = lastKnown(cmd.Context(), link.Config)
				command := link.Promote(promoter)
				command.RunHook = link.HookFor(app.ByPromotion, hook)
				if skipSource {
					command.NoSource = replica.ErrNotAsked
				}
				return carryOut(cmd, link, command, tables, v)
			})
		},
	}
	flags.registerForRoles(cmd)
	registerOptions(cmd, &promoter.Options)
	registerHookOptions(cmd, &hook)
	cmd.Flags().BoolVar(&undo, "undo", false, "end the promotion, and follow the source again")
	cmd.Flags().BoolVar(&skipSource, "without-source", false, "do not ask the source, even if it would answer")
	cmd.Flags().BoolVar(&promoter.Planned, "planned", false, "refuse any table for which the source does not show that nothing is lost")
	cmd.Flags().BoolVar(&promoter.DespiteGuard, "despite-guard", false, "sync first even if a guard has fired, or would fire")
	cmd.Flags().DurationVar(&promoter.Quiet, "quiet-for", 2*time.Second, "how long a source that answers must stand still")
	cmd.MarkFlagsMutuallyExclusive("without-source", "planned", "undo")
	cmd.MarkFlagsMutuallyExclusive("without-source", "despite-guard", "undo")
	return cmd
}

func registerOptions(cmd *cobra.Command, options *recovery.Options) {
	cmd.Flags().BoolVar(&options.AllowDamage, "allow-damage", false, "go ahead with a version that fails its check")
	cmd.Flags().BoolVar(&options.SplitGroups, "split-group", false, "treat each member of a group as a table by itself")
}

// lastKnown asks a running replicator, if there is one, for the oldest commit that it knows each replica to lack.
func lastKnown(ctx context.Context, cfg *config.Config) map[string]time.Time {
	known := map[string]time.Time{}
	if live, err := status.AskReplicator(ctx, cfg); err == nil {
		for _, table := range live.Tables {
			// A dropped table has left its group, so its time is that of a cut and not of a commit that it lacks.
			if table.State != status.Dropped {
				known[table.Name] = table.BehindSince
			}
		}
	}
	return known
}
