package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
)

type pointsOutput struct {
	Points []recovery.Listed `json:"recovery_points"`
}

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
		Example: `  icemirror restore sales.orders
  icemirror restore sales.orders --at 2h --as sales.orders_before
  icemirror restore sales.orders --point 3fa94c1d07be --yes
  icemirror restore sales.orders --point 3fa94c1d07be --to-source
  icemirror restore --register`,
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
				v := view[*recovery.Result]{commandFlags: flags, json: g.json, print: printRecovery}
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
	cmd.Flags().Func("point", "the recovery point with this `ID`, as the list gives it", func(id string) error {
		// An unset shell variable must not pick the newest.
		if restorer.Point = id; id == "" {
			return errors.New("give an id from the list of `icemirror restore`")
		}
		return nil
	})
	const atUsage = "the last point that the source had committed by this `TIME`: RFC 3339, a date (00:00 UTC), or an age such as 2h"
	cmd.Flags().Func("at", atUsage, func(text string) (err error) {
		restorer.At, err = recovery.ParseTime(text, time.Now())
		return err
	})
	cmd.Flags().Func("snapshot", "the snapshot with this `ID`", func(text string) error {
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

func listPoints(cmd *cobra.Command, link *app.Link, tables []string, asJSON bool) error {
	selector := link.Replicas(replica.ErrNotAsked)
	selector.ByName = true
	selected, err := selector.Select(cmd.Context(), tables)
	if err != nil {
		return err
	}
	points, err := link.Site().List(cmd.Context(), selected)
	link.Display.Clear()
	switch {
	case err != nil:
	case asJSON:
		err = printJSON(cmd, pointsOutput{points})
	case len(points) > 0 || len(selected.LeftOut) == 0:
		err = printPoints(cmd, points)
	}
	return cmp.Or(err, conclude(cmd, append(make([]replica.Outcome, len(selected.All())), selected.LeftOut...)))
}

func printPoints(cmd *cobra.Command, points []recovery.Listed) error {
	number := func(n *int64) string {
		if n == nil {
			return "-"
		}
		return strconv.FormatInt(*n, 10)
	}
	out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "TABLE\tPOINT\tCOMMITTED AT THE SOURCE\tPUBLISHED\tSNAPSHOT\tROWS\tCHANGES\tNOTES")
	for _, p := range points {
		published := "-"
		if !p.Published.IsZero() {
			published = replica.Stamp(p.Published)
		}
		notes := slices.Clone(p.Notes)
		for _, kept := range p.Keep {
			notes = append(notes, kept.Rule+":"+kept.Period)
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", printable(p.Table), p.Point, replica.Stamp(p.Committed), published,
			number(p.SnapshotID), number(p.Rows), printable(describeChanges(p.Changes)), printable(strings.Join(notes, ", ")))
	}
	return out.Flush()
}

func describeChanges(changes recovery.Changes) string {
	var words []string
	if changes.Recreated {
		words = append(words, "re-created")
	}
	if changes.Rows != 0 {
		words = append(words, fmt.Sprintf("rows %+d", changes.Rows))
	}
	words = append(words, changes.Columns...)
	if changes.Guard != "" {
		words = append(words, "guard: "+changes.Guard)
	}
	return cmp.Or(strings.Join(words, ", "), "-")
}
