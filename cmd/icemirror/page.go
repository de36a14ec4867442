package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/ui/message"
)

// page is a command's text for people: the tables, what went wrong, a summary and the next command, in that order.
type page struct {
	entries []*entry
	// sourceErrors say why the source was not read, for tables whose work went ahead without it.
	sourceErrors []problem
	// remarks follow the tables.
	remarks []string
	// troubles are failures of the command as a whole. They go to stderr.
	troubles []string
	// summary, if set, takes the place of the count of each status, and caveats follow it.
	summary string
	caveats []string
	dryRun  bool
	next    nextStep
}

// nextStep is a command to paste, and the words that lead up to it.
type nextStep struct{ lead, command string }

func (p *page) add(e *entry) { p.entries = append(p.entries, e) }

func (p *page) remark(format string, args ...any) {
	p.remarks = append(p.remarks, fmt.Sprintf(format, args...))
}

// caveat names, after the summary, the tables that something holds for, if there are any.
func (p *page) caveat(what string, tables []string) {
	if len(tables) > 0 {
		p.caveats = append(p.caveats, what+": "+status.ListNames(tables, len(tables))+".")
	}
}

func (p *page) has(urgency urgency) bool {
	return slices.ContainsFunc(p.entries, func(e *entry) bool { return e.urgency == urgency })
}

func (p *page) failed() bool { return p.has(failing) || len(p.troubles) > 0 }

// afterFailure gives the next step. A refusal names its own way on, which may be a choice.
func (p *page) afterFailure(typed commandLine) nextStep {
	if slices.ContainsFunc(p.entries, func(e *entry) bool { return strings.Contains(e.problem, "`icemirror ") }) {
		return nextStep{"Next, do as it says above. To see how the tables stand", typed.forAll("status")}
	}
	return nextStep{"Next, when the cause is mended", typed.again()}
}

// show prints the page, or with --json the value and, on stderr, what went wrong.
func show[T any](cmd *cobra.Command, asJSON bool, value T, p *page) error {
	if asJSON {
		defer p.printFailures(cmd.ErrOrStderr())
		return printJSON(cmd, value)
	}
	return p.print(cmd.OutOrStdout(), cmd.ErrOrStderr())
}

func (p *page) print(out, stderr io.Writer) error {
	printEntries(out, nil, p.entries)
	if len(p.sourceErrors) > 0 {
		fmt.Fprint(out, "The source was not read. ")
		printProblems(out, p.sourceErrors)
	}
	for _, remark := range p.remarks {
		fmt.Fprintln(out, printable(remark))
	}
	p.printFailures(stderr)
	if len(p.entries) > 0 {
		fmt.Fprintln(out)
	}
	_, err := fmt.Fprintln(out, p.headline())
	for _, caveat := range p.caveats {
		fmt.Fprintln(out, message.Escape(caveat))
	}
	p.next.print(out)
	return err
}

func (p *page) printFailures(stderr io.Writer) {
	var problems []problem
	for _, e := range p.entries {
		if e.problem != "" {
			problems = append(problems, problem{e.table, e.problem})
		}
	}
	printProblems(stderr, problems)
	for _, trouble := range p.troubles {
		fmt.Fprintln(stderr, "icemirror:", printable(trouble))
	}
}

func (p *page) headline() string {
	headline := printable(cmp.Or(p.summary, p.tally()))
	switch {
	case p.dryRun:
		return headline + " This is the plan: nothing has been changed."
	case p.failed() || p.has(unfinished):
		return headline + " This needs attention."
	}
	return headline
}

// tallyWords are the statuses that do not read well after a number.
var tallyWords = map[string]string{
	"pass": "passed", "fail": "failed", "error": "not completed", "differs": "differing", "matches": "matching",
}

// tally counts each status, the most urgent first.
func (p *page) tally() string {
	entries := slices.Clone(p.entries)
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(b.urgency, a.urgency) })
	counts := map[string]int64{}
	var statuses []string
	for _, e := range entries {
		word := cmp.Or(tallyWords[e.status], e.status)
		if counts[word] == 0 {
			statuses = append(statuses, word)
		}
		counts[word]++
	}
	if len(statuses) == 0 {
		return "No table was selected."
	}
	for i, word := range statuses {
		statuses[i] = humanize.Comma(counts[word]) + " " + word
	}
	return count(len(entries), "table") + ": " + strings.Join(statuses, ", ") + "."
}

// print gives the command a line of its own, so that it is easy to select.
func (n nextStep) print(out io.Writer) {
	if n.command != "" {
		fmt.Fprintf(out, "%s:\n  %s\n", n.lead, message.Escape(n.command))
	}
}
