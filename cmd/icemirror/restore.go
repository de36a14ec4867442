package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/recovery"
)

func newRestore(g *globals) *cobra.Command {
	var flags commandFlags
	var restorer recovery.Restorer
	var list, register, toSource, rehash bool
	var metadata string
	cmd := &cobra.Command{
		Use:   "restore [TABLE...]",
		Short: "List recovery points, or bring one back",
		Long: `With no other flag, restore lists recovery points. Only --to-source needs the source.

--point, --at or --snapshot picks one. With --as it becomes a separate table on the
replica's files. Without, the replica itself goes back, and is held until you release it.
--at goes by the time at which the source committed. If that time or a snapshot could mean
more than one point, restore names them, and you pick one with --point.

--to-source commits the point at the source, and replication goes on from there. The
version that it replaces is kept, and files that the source has lost are copied back.

--register puts replicas back into a destination catalog that has lost them, and gives
a promoted table that was renamed its name again.`,
		Example: examples(`
# List a table's recovery points
icemirror restore sales.orders

# Look at it as it was two hours ago, under another name
icemirror restore sales.orders --at 2h --as sales.orders_before

# Take the replica back
icemirror restore sales.orders --point 3fa94c1d07be

# Take the source's table back
icemirror restore sales.orders --point 3fa94c1d07be --to-source

# The destination's catalog has lost the replicas
icemirror restore --register`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			picked := restorer.Point != "" || !restorer.At.IsZero() || restorer.Snapshot != nil || restorer.As != ""
			switch {
			case cmd.Flags().Changed("as") && restorer.As == "":
				// An unset shell variable must not turn this into a restore in place.
				return usageError{recovery.ErrAs}
			case picked && len(tables) == 0:
				return usageError{errors.New("name the tables to restore, or '*' for all")}
			case metadata != "" && (!register || len(tables) != 1):
				return usageError{errors.New("--metadata goes with --register and one table")}
			case rehash && !toSource:
				return usageError{errors.New("--rehash goes with --to-source")}
			case toSource && !picked:
				return usageError{errors.New("--to-source needs a table and --point; `icemirror restore` lists the points")}
			case toSource:
				return restoreToSource(cmd, g, flags, restorer, rehash, tables)
			}
			return g.atSite(cmd, func(link *app.Link) error {
				// A new name changes no role and deletes nothing, so only a restore in place asks.
				v := view[*recovery.Result]{commandFlags: flags, json: g.json, describe: describeRecovery}
				switch {
				case register:
					return carryOut(cmd, link, link.Register(restorer.Options, metadata), tables, v)
				case !picked:
					return listPoints(cmd, link, tables, g.json)
				case restorer.As == "":
					v.question = "Take these replicas back, and hold their replication?"
				}
				return carryOut(cmd, link, link.Restore(restorer), tables, v)
			})
		},
	}
	flags.registerForRoles(cmd)
	registerOptions(cmd, &restorer.Options)
	cmd.Flags().BoolVar(&list, "list", false, "list the recovery points")
	parsedFlag(cmd, "point", "the recovery point with this `ID`, as the list gives it", func(id string) error {
		// An unset shell variable must not pick the newest.
		if restorer.Point = id; id == "" {
			return errors.New("give an id from the list of `icemirror restore`")
		}
		return nil
	})
	const atUsage = "the last point that the source had committed by this `TIME`: RFC 3339, a date (00:00 UTC), or an age such as 2h"
	timeFlag(cmd, "at", atUsage, &restorer.At)
	parsedFlag(cmd, "snapshot", "the snapshot with this `ID`", func(text string) error {
		id, err := strconv.ParseInt(text, 10, 64)
		restorer.Snapshot = &id
		return errors.Unwrap(err)
	})
	cmd.Flags().StringVar(&restorer.As, "as", "", "make a separate table of this `NAME`; for several tables, NAMESPACE.*")
	cmd.Flags().BoolVar(&toSource, "to-source", false, "put the point back at the source, and keep the version that is there")
	cmd.Flags().BoolVar(&rehash, "rehash", false, "with --to-source, read all the source's files, not only those that may have changed")
	cmd.Flags().BoolVar(&register, "register", false, "register replicas that the destination catalog has lost")
	cmd.Flags().StringVar(&metadata, "metadata", "", "with --register, the last metadata `FILE` of a table that was promoted")
	cmd.MarkFlagsMutuallyExclusive("list", "register", "point", "at", "snapshot")
	cmd.MarkFlagsMutuallyExclusive("list", "register", "as", "to-source")
	return cmd
}
