package selection

import (
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
)

// problems accounts for all that was asked for and may be missing from entries.
func (q *search) problems(entries []catalog.Entry) []Problem {
	var problems []Problem
	for _, f := range q.failures() {
		if patternReaches(q.configured, f.namespace) && patternReaches(q.asked, f.namespace) {
			problems = append(problems, Problem{label(f.namespace), f.err})
		}
	}
	for _, rule := range q.expected {
		if q.denied != nil && rule.Wide() {
			problems = append(problems, Problem{rule.String(), fmt.Errorf(
				"tables in nested or unnamed namespaces may be missed: %w; "+
					"grant that permission, or name each namespace, as in \"sales.?*\"", q.denied)})
		}
	}
	for _, rule := range q.unmet(entries) {
		if !rule.Exact() || !q.asked.Excludes(rule.Example()) {
			problems = append(problems, Problem{rule.String(), q.explain(rule, entries)})
		}
	}
	return append(problems, q.lostExclusions(entries)...)
}

// lostExclusions finds those that miss only by case. One that has nothing to exclude is fine.
func (q *search) lostExclusions(entries []catalog.Entry) []Problem {
	var problems []Problem
	for _, rule := range slices.Concat(q.configured, q.asked) {
		if !rule.Exclude {
			continue
		}
		_, works := first(entries, rule.Pattern)
		if name, near := first(entries, rule.IgnoringCase()); !works && near && q.configured.Selects(name) && q.asked.Selects(name) {
			problems = append(problems, Problem{rule.String(), otherCase(name)})
		}
	}
	return problems
}

func otherCase(name catalog.Name) error {
	return fmt.Errorf("%w: names are case-sensitive, and the source catalog has %s", ErrNoMatch, name)
}

// patternReaches reports whether rules need a namespace's list, as exact names do not.
func patternReaches(rules pattern.Rules, namespace []string) bool {
	return slices.DeleteFunc(slices.Clone(rules), pattern.Rule.Exact).Reach(namespace)
}

// explain says why a rule or argument selects nothing.
func (q *search) explain(rule pattern.Rule, entries []catalog.Entry) error {
	if err := q.unreadable[rule.Example().String()]; err != nil {
		return fmt.Errorf("cannot load it from the source catalog: %w%.0w", err, ErrUnseen)
	}
	for _, f := range q.failures() {
		probed := rule.Exact() && errors.Is(f.err, catalog.ErrDenied)
		if rule.Reaches(f.namespace) && q.inScope(f.namespace) && !probed {
			return f.err
		}
	}
	if name, ok := first(entries, rule.Pattern); ok {
		if q.configured.Excludes(name) {
			return fmt.Errorf("%w: a ! rule in the config excludes %s, wherever it stands; narrow that rule", ErrNoMatch, name)
		}
		return fmt.Errorf("%w: %s is not among the config's tables; add it there", ErrNoMatch, name)
	}
	if name, ok := first(entries, rule.IgnoringCase()); ok {
		return otherCase(name)
	}
	if rule.Exact() && !q.configured.Selects(rule.Example()) || !rule.Wide() && !q.configured.Reach(rule.Prefix()) {
		return fmt.Errorf("%w: the config's tables leave it out; check the spelling, or add it there", ErrNoMatch)
	}
	if levels := rule.Example().Levels(); rule.Exact() && q.known(levels) {
		return fmt.Errorf("%w: it is a namespace; write %s for its tables", ErrNoMatch, label(levels))
	}
	return fmt.Errorf("%w in the source catalog; check the spelling and the catalog's settings", ErrNoMatch)
}

func first(entries []catalog.Entry, p pattern.Pattern) (catalog.Name, bool) {
	for _, entry := range entries {
		if p.Matches(entry.Name) {
			return entry.Name, true
		}
	}
	return catalog.Name{}, false
}
