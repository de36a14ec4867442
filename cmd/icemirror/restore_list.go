package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
)

type pointsOutput struct {
	Points []recovery.Listed `json:"recovery_points"`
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
	if err != nil {
		return err
	}
	p := &page{summary: count(len(points), "recovery point") + "."}
	for _, leftOut := range selected.LeftOut {
		p.add(entryOf(leftOut, false))
	}
	if len(points) > 0 && !asJSON {
		last := points[len(points)-1]
		try := commandLine{cmd}.forTables("restore", []string{last.Table}, "--point", last.Point, "--dry-run")
		p.next = nextStep{"Next, to see what going back would do, put the point's id in", try}
		if err := printPoints(cmd, points); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout())
	}
	listed := make([]replica.Outcome, len(selected.All()))
	return cmp.Or(show(cmd, asJSON, pointsOutput{points}, p), exitFor(append(listed, selected.LeftOut...)))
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
