package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/ui/message"
)

// fewTables is how many tables with one kind of problem each get their own words and their own command.
const fewTables = 3

func printStatus(out io.Writer, report status.Report, typed commandLine) error {
	header := []string{"TABLE", "STATE", "LAG", "RPO", "PUBLISHED", "PENDING", "VERIFIED", "DRILLED", "PROTECTION"}
	hasLocks := slices.ContainsFunc(report.Tables, func(t status.Table) bool { return t.Lock != status.Lock{} })
	if hasLocks {
		header = append(header, "LOCKED")
	}
	var entries []*entry
	for _, table := range report.Tables {
		words := table.Words(report.Time)
		if table.Breach {
			words.RPO += " BREACHED"
		}
		e := &entry{table: table.Name, status: string(table.State)}
		e.cells = []string{words.Lag, words.RPO, words.Published, words.Pending, words.Verified, words.Drilled, string(table.Protection)}
		if hasLocks {
			e.cells = append(e.cells, cmp.Or(words.Locked, "-"))
		}
		e.warn("", words.Notes...)
		if table.Alarming() {
			e.raise(failing)
		} else if table.Protection != status.Protected {
			e.raise(unfinished)
		}
		entries = append(entries, e)
	}
	printEntries(out, header, entries)
	causes := report.Causes()
	for _, cause := range causes {
		printCause(out, cause, commandsFor(cause, len(report.Tables), typed))
	}
	_, err := fmt.Fprintf(out, "\n%s\n", report.Headline())
	for _, caveat := range report.Caveats() {
		fmt.Fprintln(out, printable(caveat))
	}
	afterStatus(report, causes, typed).print(out)
	return err
}

func printCause(out io.Writer, cause *status.Cause, commands []string) {
	fmt.Fprintf(out, "\n%s (%s): %s\n", cause.Kind.Title(), cause.Extent(), message.Escape(cause.Names()))
	if !cause.Varies || len(cause.Tables) > fewTables {
		printLines(out, cause.Example())
	} else {
		var problems []problem
		for _, table := range cause.Tables {
			own, _ := table.Problem(cause.Kind)
			problems = append(problems, problem{table.Name, own.Text})
		}
		for _, alike := range causesOf(problems) {
			printLines(out, alike.lines()...)
		}
	}
	printLines(out, prefixed("next: ", commands)...)
	if len(commands) == fewTables && len(cause.Tables) > fewTables {
		printLines(out, "and so on for the others")
	}
}

// commandsFor returns commands that can be pasted: one for all of a cause's tables if that is safe, or else one each for the first few.
func commandsFor(cause *status.Cause, selected int, typed commandLine) (commands []string) {
	if command, flags, found := strings.Cut(strings.TrimPrefix(cause.Next, "icemirror "), " TABLE"); found && len(cause.Tables) > 1 {
		coversAll := len(cause.Tables) == selected
		harmlessToOthers := command == "sync" || command == "verify" || command == "drill"
		switch {
		case cause.Kind == status.IsPaused:
			return []string{typed.forSame("release", "--paused")}
		case coversAll && command == "failback", harmlessToOthers && (coversAll || len(cause.Tables) > fewTables):
			return []string{typed.forSame(command, strings.Fields(flags)...)}
		}
	}
	for _, table := range cause.Tables[:min(len(cause.Tables), fewTables)] {
		if own, _ := table.Problem(cause.Kind); own.Next != "" {
			commands = append(commands, typed.withConfig(own.Next))
		}
	}
	return slices.Compact(commands)
}

// afterStatus is the first command for the gravest cause or, if all is well, a check that has never been made.
func afterStatus(report status.Report, causes []*status.Cause, typed commandLine) nextStep {
	for _, cause := range causes {
		if commands := commandsFor(cause, len(report.Tables), typed); len(commands) > 0 {
			return nextStep{fmt.Sprintf("Next, for %q", cause.Kind.Title()), commands[0]}
		}
	}
	switch {
	case len(causes) > 0:
	case slices.ContainsFunc(report.Tables, func(t status.Table) bool { return t.Verification.Time.IsZero() }):
		return nextStep{"Next, to check the replicas", typed.forSame("verify")}
	case slices.ContainsFunc(report.Tables, func(t status.Table) bool { return t.Drill.Time.IsZero() }):
		return nextStep{"Next, to rehearse a recovery", typed.forSame("drill")}
	}
	return nextStep{}
}
