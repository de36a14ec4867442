//go:build interop

package bench_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/rawtable"
	"github.com/icemirror/icemirror/verify"
)

// BenchmarkWideRows checks the rows of a table, and of one with ten times the columns.
func BenchmarkWideRows(b *testing.B) {
	const rows = 500
	var verifies, drills []contender
	for _, columns := range []int{scaled(1000), scaled(10_000)} {
		pair := passtest.New(b)
		table := rawtable.New(b, filepath.Join(pair.Folder, "source", "wide"))
		table.Commit(table.Wide(columns, rows))
		_, err := pair.Source.Catalog.Create(b.Context(), pair.Name(tableName), catalog.Version{Location: table.Save(table.JSON())})
		must(b, err)
		config, name := pair.ConfigFile(""), fmt.Sprintf("%d columns", columns)
		syncFiles(b, config, 1)
		verifies = append(verifies, contender{name, func(t testing.TB) usage { return checkRows(t, config, rows, "verify", "--level", "rows") }})
		drills = append(drills, contender{name, func(t testing.TB) usage { return checkRows(t, config, rows, "drill") }})
	}
	compare(b, "verify --level rows", verifies...)
	compare(b, "drill", drills...)
}

func checkRows(t testing.TB, config string, rows int64, command ...string) usage {
	u, result := icemirror[struct {
		Tables []struct {
			Verdict verify.Verdict
			Rows    int64
		}
	}](t, config, command...)
	if result.Tables[0].Verdict != verify.Pass || result.Tables[0].Rows != rows {
		t.Fatalf("%+v", result)
	}
	return u
}
