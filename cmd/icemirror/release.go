package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
)

type releaseOutput = app.Output[*recovery.Release]

func newRelease(g *globals) *cobra.Command {
	var flags commandFlags
	var releaser recovery.Releaser
	cmd := &cobra.Command{
		Use:   "release TABLE",
		Short: "End a table's hold, or drop the pins that its guards have set",
		Long: `Release ends the hold on a table that was paused, replaced at the source or restored
in place, so that replication goes on. On a table that is not held it drops the pins
that guards have set, so that prune may delete those versions.

A pause and a restore in place end together. --paused ends the pauses of the named
tables, or of all, and nothing else.
--retired releases one retired replica, and no other that has or had its name.

Ending a hold keeps the pins, unless --drop-pins is given. --pin ends one pin of any
kind, and nothing else. Release needs only the destination, and leaves a report.`,
		Example: examples(`
# See what holds a table, and what a release would do
icemirror release sales.orders --dry-run

# End its hold, and drop its guards' pins
icemirror release sales.orders --drop-pins

# End every pause
icemirror release --paused

# End a legal hold
icemirror release sales.orders --pin case-4711`),
		Args: func(cmd *cobra.Command, args []string) error {
			if releaser.Paused {
				return nil
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("pin") && releaser.Pin == "" {
				return usageError{fmt.Errorf("--pin takes a pin's name, as `icemirror restore %s` lists it", replica.Argument(args[0]))}
			}
			if cmd.Flags().Changed("retired") && releaser.Retired == "" {
				return usageError{errors.New("--retired takes a retired replica's id, as `icemirror sync` gives it")}
			}
			return g.atDestination(cmd, func(link *app.Link) error {
				return carryOut(cmd, link, link.Release(releaser), args, view[*recovery.Release]{flags, g.json, "Release?", describeRelease})
			})
		},
	}
	flags.registerForRoles(cmd)
	cmd.Flags().BoolVar(&releaser.DropPins, "drop-pins", false, "drop the guard pins even when ending a hold")
	cmd.Flags().BoolVar(&releaser.KeepPins, "keep-pins", false, "keep the guard pins even if there is no hold")
	cmd.Flags().StringVar(&releaser.Pin, "pin", "", "end only the pin of this `NAME`")
	cmd.Flags().BoolVar(&releaser.Paused, "paused", false, "end only pauses; with no TABLE, all of them")
	cmd.Flags().StringVar(&releaser.Retired, "retired", "", "release only the retired replica with this `ID`, which sync gives")
	cmd.MarkFlagsMutuallyExclusive("drop-pins", "keep-pins", "pin", "paused", "retired")
	return cmd
}

func describeRelease(output releaseOutput, typed commandLine) *page {
	p := &page{}
	if len(output.Tables) == 0 {
		p.summary = "There is nothing to release."
	}
	var stillHeld []string
	for _, release := range output.Tables {
		e := entryOf(release.Outcome, output.DryRun)
		e.aside = string(release.State())
		if release.Status == replica.Unchanged {
			e.qualifier = ": no hold to end and no guard pin to drop"
		}
		for _, fact := range release.Facts() {
			e.note(fact.Label+": ", fact.Value)
		}
		e.note("", release.Next...)
		e.warn("warning: ", release.Warnings...)
		if release.HoldKept != "" {
			e.raise(unfinished)
			stillHeld = append(stillHeld, release.Table)
		} else if release.HoldEnded != "" {
			p.next = nextStep{"Next, unless `run` is at work", typed.forAll("sync")}
		}
		p.add(e)
	}
	if len(stillHeld) > 0 {
		p.caveat("Still held for an earlier reason", stillHeld)
		p.next = toStatus(typed)
	}
	return p
}
