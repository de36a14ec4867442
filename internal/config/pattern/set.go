package pattern

import (
	"iter"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
)

// Set is rules with an index, so that a config may name every table of a large estate. It is safe for concurrent use.
type Set struct {
	Rules
	bySource, byDestination index
}

// NewSet indexes rules, which must not be changed afterwards.
func NewSet(rules Rules) *Set {
	s := &Set{Rules: rules, bySource: newIndex(), byDestination: newIndex()}
	// Rules that give the same new namespace to the same old one have one inverse, as have all that keep the name.
	inverses := map[string]bool{}
	for i, r := range rules {
		s.bySource.add(r.Pattern, i)
		inverse, destination := "", All()
		if r.Renames() {
			destination = *r.as
			inverse = catalog.Name{Namespace: r.Prefix(), Table: destination.text}.String()
		}
		if !r.Exclude && (destination.Exact() || !inverses[inverse]) {
			inverses[inverse] = true
			s.byDestination.add(destination, i)
		}
	}
	return s
}

// Excludes reports whether an exclusion matches name.
func (s *Set) Excludes(name catalog.Name) bool {
	for i := range s.bySource.mayMatch(name) {
		if r := &s.Rules[i]; r.Exclude && r.Matches(name) {
			return true
		}
	}
	return false
}

// Find returns the index of the rule that selects name: an exact name before a
// pattern, and then the later.
func (s *Set) Find(name catalog.Name) (index int, ok bool) {
	stranded := slices.Equal(name.Namespace, []string{StrandedNamespace})
	for i := range s.bySource.mayMatch(name) {
		switch r := &s.Rules[i]; {
		case !r.Matches(name):
		case r.Exclude:
			return 0, false
		case stranded && len(r.Prefix()) == 0:
		case !ok || s.outranks(i, index):
			index, ok = i, true
		}
	}
	return index, ok
}

func (s *Set) outranks(i, other int) bool {
	if exact := s.Rules[i].Exact(); exact != s.Rules[other].Exact() {
		return exact
	}
	return i > other
}

// Selects reports whether some rule takes name and none excludes it.
func (s *Set) Selects(name catalog.Name) bool {
	_, ok := s.Find(name)
	return ok
}

// Reaching returns the rules that can match a table directly in namespace, in their order.
func (s *Set) Reaching(namespace []string) (rules Rules) {
	for _, i := range slices.Sorted(s.bySource.mayReach(namespace)) {
		if s.Rules[i].Reaches(namespace) {
			rules = append(rules, s.Rules[i])
		}
	}
	return rules
}

// Reach reports whether the rules can select a table directly in namespace.
func (s *Set) Reach(namespace []string) bool { return s.Reaching(namespace).Reach(namespace) }

// Sources returns each name that some rule would give this name at the destination, were it to select it.
func (s *Set) Sources(destination catalog.Name) (names []catalog.Name) {
	for _, i := range slices.Sorted(s.byDestination.mayMatch(destination)) {
		if source, possible := s.Rules[i].Source(destination); possible {
			names = append(names, source)
		}
	}
	return names
}

// FirstMatches gives, by the index of each rule that matches any of the names, the first that it does. Exclusions count as other rules do.
func (s *Set) FirstMatches(names iter.Seq[catalog.Name]) map[int]catalog.Name {
	first := map[int]catalog.Name{}
	for name := range names {
		if len(first) == len(s.Rules) {
			break
		}
		for i := range s.bySource.mayMatch(name) {
			if _, found := first[i]; !found && s.Rules[i].Matches(name) {
				first[i] = name
			}
		}
	}
	return first
}
