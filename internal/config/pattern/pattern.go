// Package pattern parses and matches the patterns that select tables.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/icemirror/icemirror/internal/catalog"
)

// Pattern is a table's name that may hold wildcards.
type Pattern struct {
	// Exclude is set by a leading "!", which has no effect on matching.
	Exclude bool
	text    string
	levels  []level
}

type level struct {
	// text is the level as typed, less its backticks.
	text string
	wild bool
	re   *regexp.Regexp
	// only is the one name that a level with no wildcard matches. Such a level has no re, which is dear in long lists of names.
	only    string
	anyCase bool
}

func (l level) matches(name string) bool {
	name = norm.NFC.String(name)
	switch {
	case l.wild:
		return l.text == "*" || l.re.MatchString(name)
	case l.anyCase:
		return strings.EqualFold(name, l.only)
	}
	return name == l.only
}

func (l level) isStar() bool { return l.wild && strings.Trim(l.text, "*") == "" }
func (l level) isWild() bool { return l.wild }

// Parse reads a pattern such as sales.orders, sales.* or !sales.tmp_*.
func Parse(text string) (Pattern, error) {
	p := Pattern{text: strings.TrimSpace(text)}
	body, exclude := strings.CutPrefix(p.text, "!")
	body = strings.TrimSpace(body)
	levels, err := split(body)
	switch {
	case err != nil:
	case len(levels) == 2 && levels[0].isStar() && levels[1].isStar():
		levels = levels[:1]
	case len(levels) == 1 && !levels[0].isStar():
		err = fmt.Errorf("write %s.* for a namespace, or NAMESPACE.%s for a table", body, body)
	}
	if err != nil {
		return Pattern{}, fmt.Errorf("%q is not a table name or pattern: %w", text, err)
	}
	p.Exclude, p.levels = exclude, levels
	return p, nil
}

var token = regexp.MustCompile("`(?:[^`]|``)*`|[^`.*?]+|.")

func split(body string) ([]level, error) {
	var levels []level
	var current level
	var expr string
	for _, part := range append(token.FindAllString(strings.ToValidUTF8(body, "\uFFFD"), -1), ".") {
		switch {
		case part == ".":
			if current.text == "" {
				return nil, errors.New("one of its levels is empty")
			}
			if current.wild {
				current.re = regexp.MustCompile("(?s)^" + expr + "$")
			} else {
				current.only = norm.NFC.String(current.text)
			}
			levels = append(levels, current)
			current, expr = level{}, ""
			continue
		case part == "`":
			return nil, errors.New("a backtick is not closed")
		case part == "*":
			current.wild, expr = true, expr+".*"
		case part == "?":
			current.wild, expr = true, expr+"."
		case part[0] != '`' && strings.ContainsAny(part, "!,\"\n“”‘’"):
			return nil, errors.New("give each pattern its own entry in plain quotes; " +
				"a name that really holds a comma, a quote or ! stands in backticks")
		default:
			if part[0] == '`' {
				part = strings.ReplaceAll(part[1:len(part)-1], "``", "`")
			}
			expr += regexp.QuoteMeta(norm.NFC.String(part))
		}
		current.text += part
	}
	return levels, nil
}

// String returns the pattern as it was typed.
func (p Pattern) String() string { return p.text }

// Exact reports whether the pattern has no wildcard.
func (p Pattern) Exact() bool { return !slices.ContainsFunc(p.levels, level.isWild) }

// Example returns a name that the pattern matches: for an exact pattern, the name.
func (p Pattern) Example() catalog.Name {
	last := len(p.levels) - 1
	return catalog.Name{Namespace: texts(p.levels[:last]), Table: p.levels[last].text}
}

// Prefix returns the namespace levels that stand before any wildcard.
func (p Pattern) Prefix() []string {
	namespace := p.levels[:len(p.levels)-1]
	if wild := slices.IndexFunc(namespace, level.isWild); wild >= 0 {
		namespace = namespace[:wild]
	}
	return texts(namespace)
}

func texts(levels []level) []string {
	out := make([]string, len(levels))
	for i, l := range levels {
		out[i] = l.text
	}
	return out
}

// deep patterns end in a lone star, which takes nested namespaces too.
func (p Pattern) deep() bool { return p.levels[len(p.levels)-1].isStar() }

// Wide reports whether the pattern can match in other namespaces than its Prefix.
func (p Pattern) Wide() bool { return p.deep() || len(p.Prefix()) < len(p.levels)-1 }

// Reaches reports whether the pattern can match a table directly in namespace.
func (p Pattern) Reaches(namespace []string) bool {
	own := p.levels[:len(p.levels)-1]
	if p.deep() && len(namespace) > len(own) {
		namespace = namespace[:len(own)]
	}
	return slices.EqualFunc(own, namespace, level.matches)
}

// Covers reports whether the pattern matches every table in namespace.
func (p Pattern) Covers(namespace []string) bool { return p.deep() && p.Reaches(namespace) }

// Matches reports whether the pattern takes name.
func (p Pattern) Matches(name catalog.Name) bool {
	return p.Reaches(name.Namespace) && p.levels[len(p.levels)-1].matches(name.Table)
}

// IgnoringCase returns a pattern that also matches names in another case.
func (p Pattern) IgnoringCase() Pattern {
	p.levels = slices.Clone(p.levels)
	for i, l := range p.levels {
		p.levels[i].anyCase = true
		if l.wild {
			p.levels[i].re = regexp.MustCompile("(?i)" + l.re.String())
		}
	}
	return p
}

// All returns the pattern "*".
func All() Pattern {
	return Pattern{text: "*", levels: []level{{text: "*", wild: true, re: regexp.MustCompile("")}}}
}
