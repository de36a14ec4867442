package main

import (
	"fmt"
	"strings"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
)

type recoveryOutput = app.Output[*recovery.Result]

// describeRecovery words a promotion, its undoing, or a restore.
func describeRecovery(output recoveryOutput, typed commandLine) *page {
	p := &page{}
	if len(output.Tables) == 0 {
		p.summary = "No table is promoted."
	}
	var promoted bool
	var held, lacking, unknown, withoutAccess []string
	for _, table := range output.Tables {
		e := entryOf(table.Outcome, output.DryRun)
		if table.As != "" && table.Status != replica.Failed {
			e.qualifier = " as " + table.As
		} else if table.Status == recovery.Restored {
			held = append(held, table.Table)
		}
		if table.Loss != nil && table.Status != replica.Failed {
			p.addLoss(e, table, len(output.Tables) > 1)
		}
		if table.Status == recovery.Promoted {
			promoted = true
			if len(table.Loss.Missing) > 0 {
				lacking = append(lacking, table.Table)
			} else if !table.Loss.UnknownSince.IsZero() {
				unknown = append(unknown, table.Table)
			}
		}
		if table.Status == failback.LeftBehind {
			e.raise(unfinished)
		}
		e.addCut(table.Cut)
		e.addStranded(table.Stranded, output.DryRun)
		e.warn("note: ", table.Warnings...)
		if e.addGrants(table.Access, output.DryRun) {
			withoutAccess = append(withoutAccess, table.Table)
		}
		p.add(e)
	}
	p.caveat("Known to lack commits of the source", lacking)
	p.caveat("May lack the source's last commits", unknown)
	if promoted {
		p.remark("%s", recovery.NoReplicaWhilePromoted)
		p.next = nextStep{"Next, move the writers to the destination. To see what moving them back would do", typed.forSame("failback", "--dry-run")}
	} else if len(held) == 1 {
		p.next = nextStep{"Next, when the replica should follow the source again", typed.forTables("release", held)}
	}
	p.addAccessGaps(withoutAccess, typed)
	return p
}

// addLoss says what a table lacks. Among several, why the source was not read is said once for all.
func (p *page) addLoss(e *entry, table *recovery.Result, amongSeveral bool) {
	statement := table.Loss.Statement
	if before, after, found := strings.Cut(statement, " ("+table.SourceError+")"); found && amongSeveral {
		statement = before + after
		p.sourceErrors = append(p.sourceErrors, problem{table.Table, table.SourceError})
	}
	e.say("", statement)
	if len(table.Loss.Missing) > 0 {
		e.say("missing: ", table.Loss.Missing...)
		e.raise(notable)
	}
}

func (e *entry) addCut(cut string) {
	if cut != "" {
		e.note("", "It goes by "+cut+".")
	}
}

func (e *entry) addStranded(stranded []recovery.Stranded, dryRun bool) {
	for _, kept := range stranded {
		sentence := kept.String()
		if dryRun {
			sentence = fmt.Sprintf("Commits that the primary lacks would be kept in %s at the %s: %s.", kept.Table, kept.Side, kept.Holds)
		}
		e.say("", sentence)
		e.raise(notable)
	}
}
