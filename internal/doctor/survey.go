package doctor

import (
	"cmp"
	"context"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/parallel"
)

// Entry is a table or a view in the source's catalog.
type Entry struct {
	// Namespace and Name are written as patterns take them.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Selected  bool   `json:"selected"`
	// Foreign says what the entry is if it is not Iceberg's.
	Foreign string `json:"foreign,omitempty"`
	// MetadataFile is known only of selected entries.
	MetadataFile string `json:"-"`
}

// Survey lists the source's whole catalog, sorted by name. With an error, it returns what it could list.
func (d Doctor) Survey(ctx context.Context) ([]Entry, error) {
	source := timedCatalog{d.Engine.Source.Catalog, &exam{Doctor: d}}
	found, listErr := d.Selector.Survey(ctx, source)
	entries, err := parallel.Map(ctx, tablesAtOnce, found, func(ctx context.Context, s selection.Surveyed) (Entry, error) {
		entry := Entry{
			Namespace: namespaceOf(s.Name), Name: s.Name.String(),
			Selected: s.Selected && s.Foreign == "", Foreign: s.Foreign,
		}
		if !entry.Selected {
			return entry, nil
		}
		if entry.MetadataFile = s.Location; s.Location == "" {
			pointer, _ := source.Load(ctx, s.Name) // Run says why a table does not load.
			entry.MetadataFile = pointer.Location
		}
		return entry, nil
	})
	return entries, cmp.Or(err, listErr)
}

func namespaceOf(name catalog.Name) string {
	name.Table = "*"
	return strings.TrimSuffix(name.String(), ".*")
}
