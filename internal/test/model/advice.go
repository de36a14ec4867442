package model

import (
	"regexp"
	"slices"
	"strings"
)

var quotedCommand = regexp.MustCompile("`icemirror ([^`]+)`")

// Advice returns the command lines that a message names, without the program's name.
func Advice(message string) (lines []string) {
	for _, match := range quotedCommand.FindAllStringSubmatch(message, -1) {
		if !slices.Contains(lines, match[1]) {
			lines = append(lines, match[1])
		}
	}
	return lines
}

// stops are the words for a table that stays as it is until someone steps in.
var stops = []string{"held", "diverged", "promoted"}

// checkWayOn wants a command named by whatever says that a table which has a readable source is not being replicated.
func (p *process) checkWayOn(r result) {
	source := p.world.at(p.config.atSource(r.Table))
	if source != nil && source.err != nil || source == nil && r.Lifecycle == "no-replica" {
		return
	}
	stopped := p.kind.name == "sync" && slices.Contains(stops, r.Status) ||
		p.kind.name == "status" && r.State != "dropped" && !r.SourceDown && !slices.Contains([]string{"", "following", "unknown"}, r.Lifecycle)
	if stopped && len(Advice(r.message())) == 0 {
		p.world.violate("a message names no way on", "`%s`: %s is %s %s: %q", p, r.Table, r.word(), r.Lifecycle, r.message())
	}
}

// followAdvice runs one of the commands that `status` names, in whatever state the history has reached.
func followAdvice(w *world, c *config) {
	var lines []string
	for _, r := range w.run(c, "status").output().Tables {
		lines = append(lines, Advice(r.message())...)
	}
	if len(lines) > 0 {
		w.runWithMishaps(c, w.typeIn(oneOf(w, lines...))...)
	}
}

// typeIn makes arguments of an advised line, as an operator at a shell would.
func (w *world) typeIn(line string) []string {
	return strings.Fields(strings.NewReplacer("'", "", "TIME", "0s", "NAME", w.newName("saved.t")).Replace(line))
}
