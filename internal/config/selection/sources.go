package selection

import (
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
)

// SourcesOf returns each table that would be replicated to a name at the destination, whether or not the source has it.
func (s *Selector) SourcesOf(destination catalog.Name) (tables []Table) {
	for _, source := range s.rules.Sources(destination) {
		// Another rule may be the one that decides on that name.
		table, selected := s.Match(source)
		known := slices.ContainsFunc(tables, func(other Table) bool { return other.Source.String() == source.String() })
		if selected && !known && table.Destination.String() == destination.String() {
			tables = append(tables, table)
		}
	}
	return tables
}
