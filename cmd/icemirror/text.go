package main

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/ui/message"
)

// printable puts text on one line, and keeps it from steering the terminal.
func printable(text string) string { return message.Escape(message.OneLine(text)) }

// printLines writes indented lines, under a table's name or another heading.
func printLines(out io.Writer, lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(out, "  %s\n", printable(line))
	}
}

// complain says on stderr what went wrong for icemirror as a whole.
func complain(cmd *cobra.Command, problem string) {
	cmd.PrintErrln("icemirror:", printable(problem))
}

func count[N int | int64](number N, noun string) string { return status.Count(int(number), noun) }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func prefixed(prefix string, lines []string) (all []string) {
	for _, line := range lines {
		all = append(all, prefix+line)
	}
	return all
}
