package main

import (
	"fmt"
	"strings"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/replicate"
)

func describeSync(results []replicate.Result, dryRun bool) *page {
	p := &page{dryRun: dryRun}
	var paused, alerted, warned []string
	for _, result := range results {
		e := &entry{table: result.Table, status: string(result.Status), cells: []string{describeCopy(result)}, problem: result.Error}
		switch {
		case result.Error != "":
			e.urgency = failing
		case result.Pause != "":
			e.status, e.urgency = "paused", notable
			e.note("", "replication is "+result.Pause+"; the source has nothing new so far")
			paused = append(paused, result.Table)
		case dryRun && result.Status == replicate.Synced:
			e.status = "would sync"
		}
		if len(result.Alerts) > 0 {
			e.raise(unfinished)
			alerted = append(alerted, result.Table)
		}
		if len(result.Warnings) > 0 {
			warned = append(warned, result.Table)
		}
		// The log has said these already, but a long list pushes it off the screen.
		if len(results) > screenful {
			e.warn("alert: ", result.Alerts...)
			e.warn("warning: ", result.Warnings...)
		}
		p.add(e)
	}
	p.caveat("A guard has raised an alert", alerted)
	p.caveat("Not following the source until released", paused)
	p.caveat("With warnings", warned)
	return p
}

func describeCopy(result replicate.Result) string {
	var parts []string
	if result.Status == replicate.Synced || result.FilesCopied > 0 {
		parts = append(parts,
			fmt.Sprintf("%s copied (%s)", count(result.FilesCopied, "file"), size(result.BytesCopied)),
			fmt.Sprintf("%d rewritten", result.FilesRewritten))
	}
	if result.FilesAdopted > 0 {
		parts = append(parts, fmt.Sprintf("%d adopted", result.FilesAdopted))
	}
	if result.SnapshotsOmitted > 0 {
		parts = append(parts, "history is partial: "+count(result.SnapshotsOmitted, "snapshot")+" left out")
	}
	return strings.Join(parts, ", ")
}

// exitForSync counts a table that is stopped as one that failed.
func exitForSync(results []replicate.Result) error {
	var outcomes []replica.Outcome
	for _, result := range results {
		outcomes = append(outcomes, outcomeOf(result.Error != ""))
	}
	return exitFor(outcomes)
}
