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
	failures := q.failures()
	for _, f := range failures {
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
	for _, rule := range matchAll(q.unmet(entries), entries) {
		if !rule.Exact() || !q.asked.Excludes(rule.Example()) {
			problems = append(problems, Problem{rule.String(), q.explain(rule, failures)})
		}
	}
	return append(problems, q.lostExclusions(entries)...)
}

// lostExclusions finds those that miss only by case. One that has nothing to exclude is fine.
func (q *search) lostExclusions(entries []catalog.Entry) []Problem {
	var problems []Problem
	exclusions := slices.DeleteFunc(slices.Concat(q.configured.Rules, q.asked.Rules), func(rule pattern.Rule) bool { return !rule.Exclude })
	for _, rule := range matchAll(exclusions, entries) {
		if name := rule.inAnyCase; rule.first == nil && name != nil && q.configured.Selects(*name) && q.asked.Selects(*name) {
			problems = append(problems, Problem{rule.String(), otherCase(*name)})
		}
	}
	return problems
}

func otherCase(name catalog.Name) error {
	return fmt.Errorf("%w: names are case-sensitive, and the source catalog has %s", ErrNoMatch, name)
}

// patternReaches reports whether rules need a namespace's list, as exact names do not.
func patternReaches(rules *pattern.Set, namespace []string) bool {
	return slices.DeleteFunc(rules.Reaching(namespace), pattern.Rule.Exact).Reach(namespace)
}

// explain says why a rule or argument selects nothing.
func (q *search) explain(rule matchedRule, failures []*folder) error {
	if err := q.unreadable[rule.Example().String()]; err != nil {
		return fmt.Errorf("cannot load it from the source catalog: %w%.0w", err, ErrUnseen)
	}
	for _, f := range failures {
		probed := rule.Exact() && errors.Is(f.err, catalog.ErrDenied)
		if rule.Reaches(f.namespace) && q.inScope(f.namespace) && !probed {
			return f.err
		}
	}
	if name := rule.first; name != nil {
		if q.configured.Excludes(*name) {
			return fmt.Errorf("%w: a ! rule in the config excludes %s, wherever it stands; narrow that rule", ErrNoMatch, name)
		}
		return fmt.Errorf("%w: %s is not among the config's tables; add it there", ErrNoMatch, name)
	}
	if rule.inAnyCase != nil {
		return otherCase(*rule.inAnyCase)
	}
	if rule.Exact() && !q.configured.Selects(rule.Example()) || !rule.Wide() && !q.configured.Reach(rule.Prefix()) {
		return fmt.Errorf("%w: the config's tables leave it out; check the spelling, or add it there", ErrNoMatch)
	}
	if levels := rule.Example().Levels(); rule.Exact() && q.known(levels) {
		return fmt.Errorf("%w: it is a namespace; write %s for its tables", ErrNoMatch, label(levels))
	}
	return fmt.Errorf("%w in the source catalog; check the spelling and the catalog's settings, "+
		"or if it was renamed or dropped, change that in tables", ErrNoMatch)
}

// matchedRule is a rule with the first entry that it matches, and the first that it would if case did not count. Either may be nil.
type matchedRule struct {
	pattern.Rule
	first, inAnyCase *catalog.Name
}

func matchAll(rules pattern.Rules, entries []catalog.Entry) []matchedRule {
	matched := make([]matchedRule, len(rules))
	for i, rule := range rules {
		matched[i].Rule = rule
	}
	for i, name := range pattern.NewSet(rules).FirstMatches(namesOf(entries)) {
		matched[i].first = &name
	}
	for i, name := range pattern.NewSet(rules.IgnoringCase()).FirstMatches(namesOf(entries)) {
		matched[i].inAnyCase = &name
	}
	return matched
}
