package main

import (
	"fmt"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
)

type pruneOutput = app.Output[*retention.Result]

// describePrune words a prune, an erasure or a retirement.
func describePrune(output pruneOutput, typed commandLine) *page {
	p := &page{}
	var incomplete []string
	for _, table := range output.Tables {
		p.add(describePruned(table, output.DryRun))
		if len(table.StillHeld) > 0 {
			incomplete = append(incomplete, table.Table)
		}
	}
	if len(incomplete) > 0 {
		p.caveat("The rows are not all gone until nothing is listed as still held", incomplete)
		p.next = nextStep{"Next, see to what is still held, and then run", typed.again()}
	}
	return p
}

func describePruned(table *retention.Result, dryRun bool) *entry {
	e := entryOf(table.Outcome, false)
	e.cells = []string{describeDeleted(table)}
	if table.Replaced {
		e.aside = "replaced"
	}
	switch {
	case len(table.StillHeld) > 0 && table.Status != replica.Failed:
		e.status, e.urgency = "INCOMPLETE", unfinished
	case dryRun && table.Status == retention.Pruned:
		e.status = "would prune"
	case dryRun && table.Status == retention.Retired:
		e.status = "would retire"
	}
	if table.Skipped != "" {
		e.warn("", table.Skipped)
	}
	switch {
	case table.Status == retention.Retired:
		e.addRetirement(table)
	case table.PointsKept == 0 && table.PointsRemoved > 0:
		e.say("all of the replaced replica: ", table.Folder)
	case table.Replaced && table.Folder != "":
		e.say("in ", table.Folder)
	}
	if table.Versions+table.Markers > 0 {
		e.say("for good: ", fmt.Sprintf("%s (%s) and %s",
			count(table.Versions, "older object version"), size(table.VersionBytes), count(table.Markers, "delete marker")))
	}
	for _, point := range table.KeptRemoved {
		e.say("goes in spite of keep: ", point.String())
	}
	e.say("receipt: ", table.Receipts...)
	e.say("still held: ", table.StillHeld...)
	e.addUnlisted(table)
	e.warn("warning: ", table.Warnings...)
	return e
}

func (e *entry) addUnlisted(table *retention.Result) {
	const prefix = "to check and delete: "
	shown := table.Unlisted[:min(len(table.Unlisted), findingsShown)]
	e.say(prefix, shown...)
	if more := len(table.Unlisted) - len(shown) + table.UnlistedOmitted; more > 0 {
		e.say(prefix, fmt.Sprintf("%d more; --json gives the first %d in all", more, len(table.Unlisted)))
	}
}

func (e *entry) addRetirement(table *retention.Result) {
	e.say("all of the replica, apart from its receipts: ", table.Folder)
	if table.Dropped {
		e.say("its name in the catalog: ", table.Replica().Name.String())
	}
	e.say("its pin: ", table.PinsEnded...)
}

func describeDeleted(table *retention.Result) string {
	removed, kept := count(table.PointsRemoved, "recovery point"), count(table.PointsKept, "recovery point")
	switch {
	case table.Files > 0:
		return fmt.Sprintf("%s (%s) and %s; keeps %s", count(table.Files, "file"), size(table.Bytes), removed, kept)
	case table.FilesRetired > 0:
		return fmt.Sprintf("%s, leaving %s for the service to delete; keeps %s", removed, count(table.FilesRetired, "file"), kept)
	case table.Skipped != "" || table.Error != "":
		return ""
	}
	return "keeps " + kept
}
