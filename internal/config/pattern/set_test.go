package pattern

import (
	"fmt"
	"slices"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog"
)

func mustParse(t *testing.T, match, as string) Rule {
	t.Helper()
	rule, err := ParseRule(match, as)
	if err != nil {
		t.Fatal(err)
	}
	return rule
}

func TestTheIndexLeavesOutNoRuleThatMatches(t *testing.T) {
	var rules Rules
	for _, match := range []string{
		"*", "*.c", "a.*", "A.*", "a.b.*", "a.?.c", "a*.c", "a.c", "a.C", "a.b.c", "`a.b`.c", "a.`b.c`", "!a.c",
		"caf\u00e9.c", "cafe\u0301.*", "a.cafe\u0301", "a.\u03bf\u03c2", "a.\u212a",
	} {
		rules = append(rules, mustParse(t, match, ""))
	}
	for _, set := range []*Set{NewSet(rules), NewSet(rules.IgnoringCase())} {
		for _, text := range []string{
			"a.c", "A.C", "a.b.c", "a.b.d.c", "`a.b`.c", "a.`b.c`", "ab.c", "caf\u00e9.c", "CAFE\u0301.c", "a.caf\u00e9", "a.\u039f\u03a3", "a.k",
		} {
			name, err := catalog.ParseName(text)
			if err != nil {
				t.Fatal(err)
			}
			matched, reaching := set.FirstMatches(slices.Values([]catalog.Name{name})), set.Reaching(name.Namespace)
			for i, rule := range set.Rules {
				_, matches := matched[i]
				reaches := slices.ContainsFunc(reaching, func(other Rule) bool { return other.String() == rule.String() })
				if matches != rule.Matches(name) || reaches != rule.Reaches(name.Namespace) {
					t.Errorf("by the index, %s matches %s: %t, and reaches it: %t", rule, text, matches, reaches)
				}
			}
		}
	}
}

func TestANameIsHeldAgainstFewOfManyRules(t *testing.T) {
	var rules Rules
	for i := range 300 {
		rules = append(rules,
			mustParse(t, fmt.Sprintf("a.t%d", i), ""), mustParse(t, fmt.Sprintf("b.t%d", i), "dr.*"),
			mustParse(t, fmt.Sprintf("c.t%d", i), fmt.Sprintf("dr.u%d", i)), mustParse(t, fmt.Sprintf("d.n%d.*", i), ""))
	}
	set := NewSet(rules)
	for _, name := range []catalog.Name{{Namespace: []string{"a"}, Table: "t7"}, {Namespace: []string{"d", "n7"}, Table: "t"}} {
		if tried := slices.Collect(set.bySource.mayMatch(name)); len(tried) != 1 || !set.Selects(name) {
			t.Errorf("%s is held against the rules %v", name, tried)
		}
	}
	if got := fmt.Sprint(set.Sources(catalog.Name{Namespace: []string{"dr"}, Table: "u7"})); got != "[dr.u7 b.u7 c.t7]" {
		t.Errorf("dr.u7 may come from %s", got)
	}
}
