package selection

import (
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
)

// DestinationOf returns the namespace that the replicas of a namespace's tables go to. With no rule for it, that has the same name.
func (s *Selector) DestinationOf(namespace []string) []string {
	if destination, selected := s.MatchNamespace(namespace); selected {
		return destination
	}
	return namespace
}

// MatchNamespace reports whether the rules can select a table in a namespace, and where its replica would go.
// If they disagree, the rule for all of its tables decides, or else the first.
func (s *Selector) MatchNamespace(namespace []string) (destination []string, selected bool) {
	tables := []string{"any"}
	for _, rule := range s.rules.Reaching(namespace).Inclusions() {
		tables = append(tables, rule.Example().Table)
	}
	for _, name := range tables {
		if table, selected := s.Match(catalog.Name{Namespace: namespace, Table: name}); selected {
			return table.Destination.Namespace, true
		}
	}
	return nil, false
}

// SourceNamespace is the reverse of MatchNamespace. Of several namespaces that share a destination, it gives the first rule's.
func (s *Selector) SourceNamespace(destination []string) (namespace []string, selected bool) {
	tried := map[string]bool{}
	for _, rule := range s.rules.Inclusions() {
		source, possible := rule.Source(catalog.Name{Namespace: destination, Table: rule.Destination(rule.Example()).Table})
		if !possible || tried[label(source.Namespace)] {
			continue
		}
		tried[label(source.Namespace)] = true
		if mapped, selected := s.MatchNamespace(source.Namespace); selected && slices.Equal(mapped, destination) {
			return source.Namespace, true
		}
	}
	return nil, false
}

// SpelledNamespaces are the selected namespaces that the rules name, and complete says that they can select no other.
func (s *Selector) SpelledNamespaces() (namespaces [][]string, complete bool) {
	return spelled(s.rules.Inclusions()), !wide(s.rules)
}

// spelled returns the namespaces that rules name before any wildcard, sorted.
func spelled(rules pattern.Rules) (namespaces [][]string) {
	for _, rule := range rules {
		if prefix := rule.Prefix(); len(prefix) > 0 {
			namespaces = append(namespaces, prefix)
		}
	}
	slices.SortFunc(namespaces, slices.Compare)
	return slices.CompactFunc(namespaces, slices.Equal)
}

// NamespaceFilter returns a test for the namespaces in which command-line arguments can ask for a table.
func NamespaceFilter(args []string) (func([]string) bool, error) {
	asked, _, err := parseArgs(args)
	if err != nil {
		return nil, err
	}
	return asked.Reach, nil
}
