package pattern

import (
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
)

// StrandedNamespace holds the tables that a failback sets aside. Each is as large
// as the table that it comes from, so only a rule that names the namespace selects it.
const StrandedNamespace = "icemirror_stranded"

// Rule is a pattern and the name that its tables get at the destination.
type Rule struct {
	Pattern
	as *Pattern
}

// ParseRule reads a pattern and its new name, which is empty to keep the source's.
func ParseRule(match, as string) (Rule, error) {
	from, err := Parse(match)
	if err != nil || as == "" {
		return Rule{Pattern: from}, err
	}
	to, err := Parse(as)
	switch {
	case from.Exclude:
		err = errors.New("an exclusion takes no new name; remove as")
	case err == nil && to.Exact() && !from.Exact():
		err = fmt.Errorf("%s can match many tables, which cannot all be named %s; end as with .* to keep their own names", from, to)
	case err != nil || to.Exclude || !to.Exact() && !to.isNamespace():
		err = fmt.Errorf("as must be a full name such as dr.orders, or a namespace such as dr.*, not %q", as)
	}
	return Rule{Pattern: from, as: &to}, err
}

func (p Pattern) isNamespace() bool {
	return p.deep() && len(p.levels) > 1 && len(p.Prefix()) == len(p.levels)-1
}

// Renames reports whether the rule was given a new name.
func (r Rule) Renames() bool { return r.as != nil }

// Destination returns the replica's name for a name that the rule matches.
func (r Rule) Destination(name catalog.Name) catalog.Name {
	if r.as == nil {
		return name
	}
	if r.as.Exact() {
		name.Namespace, name.Table = r.as.Prefix(), r.as.Example().Table
	} else {
		name.Namespace = slices.Concat(r.as.Prefix(), name.Namespace[len(r.Prefix()):])
	}
	return name
}

// Source is the inverse of Destination. The rule need not match the name that it gives.
func (r Rule) Source(name catalog.Name) (_ catalog.Name, possible bool) {
	switch {
	case r.as == nil:
		return name, true
	case !r.as.Matches(name):
		return name, false
	case r.as.Exact():
		name.Namespace, name.Table = r.Prefix(), r.Example().Table
	default:
		name.Namespace = slices.Concat(r.Prefix(), name.Namespace[len(r.as.Prefix()):])
	}
	return name, len(name.Namespace) > 0
}

// Rules are a list in which an exclusion holds wherever it stands.
type Rules []Rule

// Reach reports whether the rules can select a table directly in namespace.
func (rules Rules) Reach(namespace []string) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return !r.Exclude && r.Reaches(namespace) }) &&
		!slices.ContainsFunc(rules, func(r Rule) bool { return r.Exclude && r.Covers(namespace) })
}

// IgnoringCase returns rules that also match names in another case.
func (rules Rules) IgnoringCase() Rules {
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i].Pattern = rules[i].IgnoringCase()
	}
	return rules
}

// Inclusions returns the rules that are not exclusions.
func (rules Rules) Inclusions() Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.Exclude })
}
