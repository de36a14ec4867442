package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
)

type toSourceOutput = app.Output[*failback.SourceResult]

func restoreToSource(cmd *cobra.Command, g *globals, flags commandFlags, restorer recovery.Restorer, rehash bool, tables []string) error {
	v := view[*failback.SourceResult]{commandFlags: flags, json: g.json, describe: describeToSource}
	v.question = "Write to the source, and take these tables there back to these recovery points?"
	return g.onBothSides(cmd, func(link *app.Link) error {
		if !flags.dryRun {
			if err := link.UnlockSourceCatalog(cmd.Context()); err != nil {
				return err
			}
		}
		return carryOut(cmd, link, link.ToSource(restorer, rehash), tables, v)
	})
}

func describeToSource(output toSourceOutput, _ commandLine) *page {
	copied := "%s copied (%s), %d rewritten."
	if output.DryRun {
		copied = "%s to copy (%s), %d to rewrite."
	}
	p := &page{}
	for _, table := range output.Tables {
		e := entryOf(table.Outcome, output.DryRun)
		if table.Status == recovery.Restored {
			e.qualifier = " at the source to point " + table.Point
			e.say("", table.Loss.Statement, fmt.Sprintf(copied, count(table.FilesCopied, "file"), size(table.BytesCopied), table.FilesRewritten))
		}
		if table.Status != replica.Failed {
			e.addCut(table.Cut)
		}
		if table.Kept != nil {
			e.say("", table.Kept.Sentence(table.Table))
		}
		e.addStranded(table.Stranded, output.DryRun)
		e.say("damaged at the source: ", table.DamagedFiles...)
		e.warn("note: ", table.Warnings...)
		p.add(e)
	}
	return p
}
