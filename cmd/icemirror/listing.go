package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/ui/message"
)

// screenful is how many tables are listed in their own order. Of more, those
// that need attention come last, where they do not scroll away.
const screenful = 20

// urgency is how much attention a table needs. Zero is none.
type urgency int

const (
	// notable: the work is done, and there is something to read.
	notable urgency = iota + 1
	// unfinished: the work is not all done, though the exit code may be 0.
	unfinished
	failing
)

// entry is what a command says of one table.
type entry struct {
	table string
	// aside follows the name, in brackets.
	aside string
	// status is what the summary counts, and qualifier follows it on the table's line.
	status, qualifier string
	cells             []string
	// lines stand under the table's line. So do notes, unless other tables have them too.
	lines, notes []string
	// problem says why the table failed or stopped. It goes to stderr.
	problem string
	urgency urgency
}

// entryOf begins an entry with what all commands have to say.
func entryOf(outcome replica.Outcome, dryRun bool) *entry {
	e := &entry{table: outcome.Table, status: string(outcome.Status), problem: outcome.Error}
	if outcome.Status == replica.Failed {
		e.urgency = failing
	} else if dryRun && outcome.Changes {
		e.status = "would be " + e.status
	}
	return e
}

func (e *entry) raise(to urgency) { e.urgency = max(e.urgency, to) }

func (e *entry) say(prefix string, lines ...string) {
	e.lines = append(e.lines, prefixed(prefix, lines)...)
}

func (e *entry) note(prefix string, notes ...string) {
	e.notes = append(e.notes, prefixed(prefix, notes)...)
}

// warn adds notes that make the table notable.
func (e *entry) warn(prefix string, warnings ...string) {
	if len(warnings) > 0 {
		e.note(prefix, warnings...)
		e.raise(notable)
	}
}

// sharedNote is a note, with TABLE for the name, and how many tables have it.
type sharedNote struct {
	text   string
	tables int
	// mark ties it to the lines of its tables. One that all tables have needs none.
	mark string
}

// isShared leaves a few tables their own notes where those name them, since a command in one can then be pasted.
func (n *sharedNote) isShared() bool {
	return n.tables > fewTables || n.tables > 1 && !strings.Contains(n.text, "TABLE")
}

// printEntries writes a line for each table, in columns under a header if there is one. What several share follows, once.
func printEntries(to io.Writer, header []string, entries []*entry) {
	out := bufio.NewWriter(to)
	defer out.Flush()
	if len(entries) > screenful {
		entries = slices.Clone(entries)
		slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.urgency, b.urgency) })
	}
	shared, byText := findSharedNotes(entries)
	rows := alignedRows(header, entries)
	if header != nil {
		fmt.Fprintln(out, rows[0])
		rows = rows[1:]
	}
	for i, e := range entries {
		row, lines := rows[i], slices.Clone(e.lines)
		for _, text := range e.notes {
			if note := byText[replica.WithPlaceholder(text, e.table)]; !note.isShared() {
				lines = append(lines, text)
			} else if note.mark != "" {
				row += "  " + note.mark
			}
		}
		fmt.Fprintln(out, row)
		printLines(out, lines...)
	}
	printSharedNotes(out, shared)
}

func findSharedNotes(entries []*entry) (shared []*sharedNote, byText map[string]*sharedNote) {
	byText = map[string]*sharedNote{}
	for _, e := range entries {
		counted := map[string]bool{}
		for _, text := range e.notes {
			text = replica.WithPlaceholder(text, e.table)
			if counted[text] {
				continue
			}
			counted[text] = true
			if byText[text] == nil {
				byText[text] = &sharedNote{text: text}
				shared = append(shared, byText[text])
			}
			byText[text].tables++
		}
	}
	shared = slices.DeleteFunc(shared, func(note *sharedNote) bool { return !note.isShared() })
	marks := 0
	for _, note := range shared {
		if note.tables < len(entries) {
			marks++
			note.mark = fmt.Sprintf("[%d]", marks)
		}
	}
	return shared, byText
}

func printSharedNotes(out io.Writer, shared []*sharedNote) {
	var forAll []string
	if len(shared) > 0 {
		fmt.Fprintln(out)
	}
	for _, note := range shared {
		if note.mark == "" {
			forAll = append(forAll, note.text)
		} else {
			fmt.Fprintf(out, "%s %s: %s\n", note.mark, count(note.tables, "table"), printable(note.text))
		}
	}
	if len(forAll) > 0 {
		fmt.Fprintln(out, "For each table:")
		printLines(out, forAll...)
	}
}

// alignedRows lays the columns out apart from the lines between the rows, which would break them.
func alignedRows(header []string, entries []*entry) (rows []string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if header != nil {
		fmt.Fprintln(columns, strings.Join(header, "\t"))
	}
	for _, e := range entries {
		name := message.Escape(e.table)
		if e.aside != "" {
			name += " (" + e.aside + ")"
		}
		cells := []string{name, printable(e.status + e.qualifier)}
		for _, cell := range e.cells {
			cells = append(cells, printable(cell))
		}
		// A byte that is no UTF-8 may be tabwriter's own escape character.
		fmt.Fprintln(columns, strings.ToValidUTF8(strings.Join(cells, "\t"), "\uFFFD"))
	}
	_ = columns.Flush() // A strings.Builder takes every write.
	for row := range strings.Lines(text.String()) {
		rows = append(rows, strings.TrimRight(row, " \n"))
	}
	return rows
}
