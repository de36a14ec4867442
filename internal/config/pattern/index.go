package pattern

import (
	"iter"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/icemirror/icemirror/internal/catalog"
)

// index narrows many patterns, which it knows by number, to the few that may match. It leaves out none that does, in any case.
type index struct {
	// byName and byNamespace hold the exact patterns, and byPrefix the others.
	byName                map[indexedName][]int
	byNamespace, byPrefix map[string][]int
}

type indexedName struct{ namespace, table string }

func newIndex() index {
	return index{byName: map[indexedName][]int{}, byNamespace: map[string][]int{}, byPrefix: map[string][]int{}}
}

// fold gives one spelling to all that a level can take for the same.
func fold(levels ...string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, norm.NFC.String(strings.Join(levels, ".")))
}

func (x index) add(p Pattern, number int) {
	prefix := fold(p.Prefix()...)
	if !p.Exact() {
		x.byPrefix[prefix] = append(x.byPrefix[prefix], number)
		return
	}
	name := indexedName{prefix, fold(p.Example().Table)}
	x.byName[name] = append(x.byName[name], number)
	x.byNamespace[prefix] = append(x.byNamespace[prefix], number)
}

// mayMatch gives the candidates for a name, in no order.
func (x index) mayMatch(name catalog.Name) iter.Seq[int] {
	var exact []int
	if len(x.byName) > 0 {
		exact = x.byName[indexedName{fold(name.Namespace...), fold(name.Table)}]
	}
	return x.withWildcards(exact, name.Namespace)
}

// mayReach gives the candidates for the tables directly in a namespace, in no order.
func (x index) mayReach(namespace []string) iter.Seq[int] {
	return x.withWildcards(x.byNamespace[fold(namespace...)], namespace)
}

func (x index) withWildcards(exact []int, namespace []string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, number := range exact {
			if !yield(number) {
				return
			}
		}
		for depth := range len(namespace) + 1 {
			for _, number := range x.byPrefix[fold(namespace[:depth]...)] {
				if !yield(number) {
					return
				}
			}
		}
	}
}
