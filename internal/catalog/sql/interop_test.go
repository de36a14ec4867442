//go:build interop

package sql

import (
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/catalogtest"
	"github.com/icemirror/icemirror/internal/test/testbed"
)

func TestPostgres(t *testing.T) {
	props := testbed.Postgres(t)
	checkRealServer(t, props)
	t.Run("UnchangedRowsAllocateNothing", func(t *testing.T) {
		c := opener.Open(t, props).(*sqlCatalog)
		allocations := func(namespace string, rows int) float64 {
			earlier := fill(t, c, []string{namespace}, rows)
			return testing.AllocsPerRun(5, func() {
				_, err := c.Relist(t.Context(), []string{namespace}, earlier)
				catalogtest.Must(t, err)
			})
		}
		if few, many := allocations("few", 2), allocations("many", 200); many > few+20 {
			t.Errorf("%g allocations for 2 rows, and %g for 200", few, many)
		}
	})
}

func TestMariaDB(t *testing.T) { checkRealServer(t, testbed.MariaDB(t)) }

func checkRealServer(t *testing.T, props map[string]string) {
	t.Run("OlderSchema", func(t *testing.T) { checkOlderSchema(t, props) })
	conform(t, props)
	t.Run("Relist", func(t *testing.T) { checkRelist(t, props) })
	t.Run("LongLocationIsNotCutShort", func(t *testing.T) {
		_, err := opener.Open(t, props).Create(t.Context(), orders, catalog.Version{Location: strings.Repeat("x", 1001)})
		catalogtest.WantMessage(t, err, "too long")
	})
}
