package sql

import (
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
)

func (c *sqlCatalog) ListedAs(table string) string { return table }

func (c *sqlCatalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	return c.Relist(ctx, namespace, nil)
}

func (c *sqlCatalog) Relist(ctx context.Context, namespace []string, earlier []catalog.Entry) ([]catalog.Entry, error) {
	key, err := namespaceKey(namespace)
	if err != nil {
		return nil, err
	}
	// The star reads schemas with and without iceberg_type, but doubles the cost of a listing.
	wanted := "*"
	if c.hasTypes.Load() {
		wanted = tableName + ", " + metadataLocation + ", " + icebergType
	}
	found := listing{namespace: namespace, earlier: earlier, unchanged: make([]bool, len(earlier))}
	columns, err := c.eachRow(ctx, c.readMany, c.where(selectFrom(tables, wanted), field{tableNamespace, key}), found.add)
	c.hasTypes.Store(slices.Contains(columns, icebergType))
	if err != nil {
		return nil, err
	}
	return found.entries(), nil
}

// listing gathers a namespace's rows as their difference from an earlier answer, which is sorted by name.
type listing struct {
	namespace []string
	earlier   []catalog.Entry
	// unchanged marks the earlier entries that a row has repeated, and next follows the last of them.
	unchanged []bool
	next      int
	others    []catalog.Entry
}

func (l *listing) add(r rawRow) {
	table, location, view := r.cell(tableName), r.cell(metadataLocation), string(r.cell(icebergType)) == typeView
	if i, known := l.find(table); known && l.earlier[i].Location == string(location) && l.earlier[i].Name.View == view {
		l.unchanged[i], l.next = true, i+1
		return
	}
	entry := catalog.Entry{Name: catalog.Name{Namespace: l.namespace, Table: string(table), View: view}, Location: string(location)}
	if entry.Location == "" {
		entry.Foreign = "a row with no metadata location"
	}
	l.others = append(l.others, entry)
}

// find looks for a name among the earlier entries. Rows mostly come in their order.
func (l *listing) find(table []byte) (i int, known bool) {
	if l.next < len(l.earlier) && l.earlier[l.next].Name.Table == string(table) {
		return l.next, true
	}
	i = sort.Search(len(l.earlier), func(i int) bool { return l.earlier[i].Name.Table >= string(table) })
	return i, i < len(l.earlier) && l.earlier[i].Name.Table == string(table)
}

func (l *listing) entries() []catalog.Entry {
	if len(l.others) == 0 && !slices.Contains(l.unchanged, false) {
		return l.earlier
	}
	entries := make([]catalog.Entry, 0, len(l.earlier)+len(l.others))
	for i, entry := range l.earlier {
		if l.unchanged[i] {
			entries = append(entries, entry)
		}
	}
	entries = append(entries, l.others...)
	slices.SortFunc(entries, func(a, b catalog.Entry) int { return strings.Compare(a.Name.Table, b.Name.Table) })
	return entries
}
