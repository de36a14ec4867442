// Package message makes errors and log lines fit to read on a terminal.
package message

import (
	"strconv"
	"strings"
	"unicode"
)

// OneLine joins the lines of an error, and leaves out those that repeat.
// PostgreSQL's driver, for one, gives an indented line for each attempt to connect.
func OneLine(text string) string {
	if !strings.Contains(text, "\n") {
		return text
	}
	var joined string
	var seen []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if rest, repeats := afterRepeat(line, seen); repeats || line == "" {
			joined += rest
			continue
		}
		switch {
		case strings.HasSuffix(joined, ":"):
			joined += " "
		case joined != "":
			joined += "; "
		}
		joined += line
		seen = append(seen, line)
	}
	return joined
}

// afterRepeat returns what follows an earlier line in this one: an error that wraps another goes on in that one's last line.
func afterRepeat(line string, earlier []string) (rest string, repeats bool) {
	for _, before := range earlier {
		if rest, found := strings.CutPrefix(line, before); found && (rest == "" || strings.ContainsAny(rest[:1], ";,)")) {
			return rest, true
		}
	}
	return "", false
}

// Escape spells control characters out, so that names and paths, which anyone
// who writes a table can choose, do not steer the terminal.
func Escape(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
