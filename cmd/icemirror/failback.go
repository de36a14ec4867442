package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
)

type failbackOutput = app.Output[*failback.Result]

func newFailback(g *globals) *cobra.Command {
	var flags commandFlags
	var options failback.Options
	var hook app.HookOptions
	cmd := &cobra.Command{
		Use:   "failback [TABLE...]",
		Short: "Bring promoted tables back to the source, copying only the difference",
		Long: `Failback makes each old primary a replica of its promoted table. Repeat it while
writers run, to keep the last step short. Commits that never left the old primary
are kept as a read-only table in the namespace icemirror_stranded.

Tables and views that were created or renamed at the destination come home too.
One that was dropped there is dropped at the source only if --drop names it, and
no file is deleted.

Then stop the writers and run it with --finish, which gives the roles back.
Unlike most commands, failback writes to the source. If the writers never left
the source, use "icemirror promote --undo" instead.`,
		Example: examples(`
# See what would be copied, and what would be set aside
icemirror failback --dry-run

# Copy back while the writers run
icemirror failback

# The writers have stopped: give the roles back
icemirror failback --finish`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			if hook.Rerun && !options.Finish {
				return usageError{errors.New("--rerun-hook needs --finish, since only the finish moves the writers")}
			}
			v := view[*failback.Result]{commandFlags: flags, json: g.json, describe: describeFailback}
			v.question = "Write to the source, and make these tables there follow the promoted ones?"
			if options.Finish {
				v.question = "Have the writers stopped, so that these tables can go back to the source for good?"
			}
			return g.onBothSides(cmd, func(link *app.Link) error {
				if !flags.dryRun {
					if err := link.UnlockSourceCatalog(cmd.Context()); err != nil {
						return err
					}
				}
				command := link.Failback(options)
				if options.Finish {
					command.RunHook = link.HookFor(app.ByFailback, hook)
				}
				return carryOut(cmd, link, command, tables, v)
			})
		},
	}
	flags.registerForRoles(cmd)
	registerHookOptions(cmd, &hook)
	cmd.Flags().BoolVar(&options.Finish, "finish", false, "give the roles back; the promoted tables' writers must have stopped")
	cmd.Flags().BoolVar(&options.Rehash, "rehash", false, "read all the old primary's files, not only those that may have changed")
	cmd.Flags().BoolVar(&options.Repair, "repair", false, "write good copies over the old primary's damaged files")
	cmd.Flags().StringArrayVar(&options.Drop, "drop", nil,
		"drop `TABLE` at the source, without purging, as it was dropped at the destination; repeatable")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("drop", g.completeTables))
	return cmd
}

func describeFailback(output failbackOutput, typed commandLine) *page {
	p := &page{}
	if len(output.Tables) == 0 {
		p.summary = "No table is promoted."
	}
	var following, finished bool
	var leftBehind, stranded, withoutAccess []string
	for _, table := range output.Tables {
		e := describeFailedBack(table, output.DryRun)
		following = following || table.Status == failback.Following
		finished = finished || table.Status == failback.Finished
		if table.Status == failback.LeftBehind {
			e.raise(unfinished)
			leftBehind = append(leftBehind, table.Table)
		}
		if len(table.Stranded) > 0 {
			stranded = append(stranded, table.Table)
		}
		if e.addGrants(table.Access, output.DryRun) {
			withoutAccess = append(withoutAccess, table.Table)
		}
		p.add(e)
	}
	for _, change := range output.CatalogChanges {
		p.remark("%s %s  %s", change.Kind, change.Name, change.Summary())
		if change.Warning != "" {
			p.remark("  warning: %s", change.Warning)
		}
	}
	p.caveat("Only at the destination, and not taken to the source", leftBehind)
	p.caveat("With commits that are set aside in another table", stranded)
	if following {
		finish := typed.againWith([]string{"--finish"}, "finish")
		p.next = nextStep{"Writers still belong at the destination. Next, when they have stopped", finish}
	} else if finished {
		p.next = nextStep{"The finished tables' writers belong at the source again. Next, unless `run` is at work", typed.forAll("sync")}
	}
	p.addAccessGaps(withoutAccess, typed)
	return p
}

func describeFailedBack(table *failback.Result, dryRun bool) *entry {
	e := entryOf(table.Outcome, dryRun)
	if table.Changes && table.Status != failback.Dropped {
		format := "%s copied (%s), %d already there, %d rewritten"
		if dryRun {
			format = "%s to copy (%s), %d already there, %d to rewrite"
		}
		work := fmt.Sprintf(format, count(table.FilesCopied, "file"), size(table.BytesCopied), table.FilesAdopted, table.FilesRewritten)
		e.cells = []string{work}
	}
	if table.Change == failback.WasCreated || table.Change == failback.WasRenamed {
		e.say("while promoted: ", table.DescribeChange())
	} else if table.Change == failback.WasDropped && table.Status == replica.Failed {
		e.say("while promoted: ", "dropped, or lost by the catalog")
	}
	e.addStranded(table.Stranded, dryRun)
	e.say("damaged at the source: ", table.DamagedFiles...)
	e.warn("", table.Warnings...)
	return e
}
