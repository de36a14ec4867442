package selection

import (
	"context"
	"fmt"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
)

// oneNamespace is a catalog that gives its entries for any namespace.
type oneNamespace struct {
	catalog.Reader
	entries []catalog.Entry
}

func (c oneNamespace) List(context.Context, []string) ([]catalog.Entry, error) { return c.entries, nil }

// BenchmarkNamedTables chooses by a config that names and renames every table. The time for each must not grow with their number.
func BenchmarkNamedTables(b *testing.B) {
	for _, tables := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(tables), func(b *testing.B) {
			var source oneNamespace
			var rules []config.Rule
			for i := range tables {
				name := nameOf("sales", fmt.Sprintf("t%06d", i))
				source.entries = append(source.entries, catalog.Entry{Name: name})
				rules = append(rules, config.Rule{Match: name.String(), As: "dr." + name.Table})
			}
			for b.Loop() {
				s, err := New(rules)
				if err != nil {
					b.Fatal(err)
				}
				choice, err := s.Choose(b.Context(), source, nil)
				if err != nil || len(choice.Tables) != tables || len(choice.Problems) > 0 {
					b.Fatalf("%d tables and %d problems: %v", len(choice.Tables), len(choice.Problems), err)
				}
				for _, table := range choice.Tables {
					if sources := s.SourcesOf(table.Destination); len(sources) != 1 {
						b.Fatalf("%s comes from %v", table.Destination, sources)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*tables), "µs/table")
		})
	}
}
