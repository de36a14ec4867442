package access

import (
	"cmp"
	"slices"
	"strings"
)

// Difference is a grant that one side has and the other does not. Its principal has the destination's name, if it has one.
type Difference struct {
	Grant
	// Namespace is set for a right to the namespace itself.
	Namespace string `json:"namespace,omitempty"`
	// Why says what keeps it so, or what ends it.
	Why string `json:"why,omitempty"`
}

// comparison holds two sides' grants, expanded and in the same words.
type comparison struct {
	vocabulary
	principals          principals
	source, destination []Grant
}

// lacking returns the source's grants that the destination does not cover, each with what explain says of it.
func (c comparison) lacking(explain func(source, mapped Grant) string) (lacking []Difference) {
	uncovered := where(c.source, func(grant Grant) bool {
		grant.Principal, _ = c.principals.counterpart(grant.Principal)
		return !c.principals.ignores(grant.Principal) && !covers(c.destination, grant)
	})
	// Reads are listed beside the writes that include them, since the two are granted at different times.
	reads := where(uncovered, func(grant Grant) bool { return !c.isWrite(grant) })
	for _, grant := range union(c.reduce(reads), without(c.reduce(uncovered), reads)) {
		name, _ := c.principals.counterpart(grant.Principal)
		mapped := grant
		mapped.Principal = cmp.Or(name, grant.Principal)
		lacking = append(lacking, Difference{Grant: mapped, Why: explain(grant, mapped)})
	}
	return lacking
}

// excess returns the destination's grants that the source does not cover.
func (c comparison) excess() (excess []Difference) {
	var source []Grant
	for _, grant := range c.source {
		grant.Principal, _ = c.principals.counterpart(grant.Principal)
		source = append(source, grant)
	}
	for _, grant := range c.reduce(where(c.destination, func(grant Grant) bool { return !covers(source, grant) })) {
		excess = append(excess, Difference{Grant: grant})
	}
	return excess
}

// sentences describes differences, with one sentence for each principal and reason.
func sentences(verb string, differences []Difference) (all []string) {
	type subject struct{ principal, namespace, via, why string }
	var order []subject
	privileges := map[subject][]string{}
	for _, d := range differences {
		s := subject{d.Principal, d.Namespace, d.Via, d.Why}
		if privileges[s] == nil {
			order = append(order, s)
		}
		privileges[s] = append(privileges[s], d.String())
	}
	for _, s := range order {
		text := s.principal + " " + verb + " " + strings.Join(slices.Compact(privileges[s]), ", ")
		if s.namespace != "" {
			text += " on the namespace " + s.namespace
		}
		if s.via != "" {
			text += " (through " + s.via + ")"
		}
		if s.why != "" {
			text += ": " + s.why
		}
		all = append(all, text)
	}
	return all
}
