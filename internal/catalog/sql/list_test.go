package sql

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/catalogtest"
)

func TestRelistOnSQLite(t *testing.T) {
	checkRelist(t, sqliteAt(filepath.Join(t.TempDir(), "catalog.db")))
}

// fill creates the tables t0 and up, whose order of creation is not that of their names.
func fill(t *testing.T, c catalog.Catalog, namespace []string, count int) []catalog.Entry {
	t.Helper()
	for i := range count {
		_, err := c.Create(t.Context(), catalog.Name{Namespace: namespace, Table: fmt.Sprint("t", i)}, catalog.Version{Location: "v0"})
		catalogtest.Must(t, err)
	}
	entries, err := c.List(t.Context(), namespace)
	catalogtest.Must(t, err)
	return entries
}

func checkRelist(t *testing.T, props map[string]string) {
	ctx, c, namespace := t.Context(), opener.Open(t, props).(*sqlCatalog), []string{"relisted"}
	earlier := fill(t, c, namespace, 12)
	for _, change := range []string{
		"UPDATE iceberg_tables SET metadata_location = 'v1' WHERE table_name = 't10'",
		"UPDATE iceberg_tables SET metadata_location = NULL WHERE table_name = 't2'",
		"UPDATE iceberg_tables SET iceberg_type = 'VIEW' WHERE table_name = 't3'",
		"UPDATE iceberg_tables SET table_name = 'a' WHERE table_name = 't4'",
		"UPDATE iceberg_tables SET table_name = 'z' WHERE table_name = 't5'",
		"DELETE FROM iceberg_tables WHERE table_name = 'z'",
		"DELETE FROM iceberg_tables WHERE table_name <> ''",
	} {
		_, err := c.db.ExecContext(ctx, change+" AND table_namespace = 'relisted'")
		catalogtest.Must(t, err)
		want, err := c.List(ctx, namespace)
		catalogtest.Must(t, err)
		before := slices.Clone(earlier)
		got, err := c.Relist(ctx, namespace, earlier)
		catalogtest.Must(t, err)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()) + cmp.Diff(before, earlier); diff != "" || cmp.Equal(got, earlier) {
			t.Fatalf("after %s: %v\n%s", change, got, diff)
		}
		earlier = got
		if again, err := c.Relist(ctx, namespace, earlier); err != nil || len(again) != len(got) || len(got) > 0 && &again[0] != &got[0] {
			t.Fatalf("with no change, the answer is a new one: %v, %v", again, err)
		}
	}
}
