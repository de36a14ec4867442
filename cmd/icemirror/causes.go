package main

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/ui/message"
)

// variantsShown is how many tables with one cause get their own paths, times and ids printed.
const variantsShown = 10

// problem is what went wrong for one table.
type problem struct {
	table, text string
}

// words has TABLE for the table's name.
func (p problem) words() []string {
	return strings.Fields(replica.WithPlaceholder(message.OneLine(p.text), p.table))
}

// particular matches the words that differ among tables with one cause: paths, times, ids, counts and names.
var particular = regexp.MustCompile(`[0-9/]|\S\.\pL`)

// cause is the problems that differ only in their particulars.
type cause []problem

// causesOf returns the commonest cause last, so that it ends up nearest the prompt.
func causesOf(problems []problem) (causes []cause) {
	position := map[string]int{}
	for _, p := range problems {
		words := p.words()
		for i, word := range words {
			if particular.MatchString(word) {
				words[i] = "*"
			}
		}
		key := strings.Join(words, " ")
		if _, seen := position[key]; !seen {
			position[key] = len(causes)
			causes = append(causes, nil)
		}
		causes[position[key]] = append(causes[position[key]], p)
	}
	slices.SortStableFunc(causes, func(a, b cause) int { return cmp.Compare(len(a), len(b)) })
	return causes
}

// printProblems says each cause once.
func printProblems(out io.Writer, problems []problem) {
	for _, c := range causesOf(problems) {
		c.print(out)
	}
}

func (c cause) print(out io.Writer) {
	if len(c) == 1 {
		fmt.Fprintf(out, "%s: %s\n", message.Escape(c[0].table), printable(c[0].text))
		return
	}
	var names []string
	for _, p := range c {
		names = append(names, p.table)
	}
	fmt.Fprintf(out, "One cause for %s (%s):\n", count(len(c), "table"), message.Escape(status.ListNames(names, len(c))))
	printLines(out, c.lines()...)
}

// lines gives the cause in full once, and then only what differs among its tables.
func (c cause) lines() []string {
	first := c[0].words()
	if len(c) > 1 && !slices.ContainsFunc(c, func(p problem) bool { return !slices.Equal(p.words(), first) }) {
		return []string{strings.Join(first, " ")}
	}
	lines := []string{c[0].table + ": " + c[0].text}
	shown := min(len(c), variantsShown)
	for _, p := range c[1:shown] {
		lines = append(lines, p.table+": "+difference(p.words(), first))
	}
	if more := len(c) - shown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %s; --json gives each in full", count(more, "more table")))
	}
	return lines
}

// difference words a problem by what sets it apart from the first with its cause, which has as many words.
func difference(words, first []string) string {
	var own []string
	for i, word := range words {
		if word != first[i] {
			own = append(own, strings.Trim(word, "():;,.`"))
		}
	}
	if len(own) == 0 {
		return "the same"
	}
	return "the same, with " + strings.Join(own, ", ")
}
