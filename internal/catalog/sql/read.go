package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
)

func (c *sqlCatalog) Namespaces(ctx context.Context) ([][]string, error) {
	// DISTINCT would merge names that differ only in case, on MySQL.
	keys := map[string]bool{}
	note := func(r rawRow) {
		// To look first saves a string for each table.
		if key := r.cell(namespaceName); !keys[string(key)] {
			keys[string(key)] = true
		}
	}
	if _, err := c.eachRow(ctx, c.readMany, c.where(selectFrom(tables, tableNamespace+" AS "+namespaceName)), note); err != nil {
		return nil, err
	}
	_, err := c.eachRow(ctx, c.readMany, c.where(selectFrom(namespaces, namespaceName)), note)
	if err != nil && !errors.Is(err, errNoSchema) {
		return nil, err
	}
	var all [][]string
	for key := range keys {
		// A parent needs no row of its own.
		levels := strings.Split(key, ".")
		for depth := range levels {
			all = append(all, slices.Clone(levels[:depth+1]))
		}
	}
	if len(all) == 0 {
		return nil, c.checkName(ctx)
	}
	slices.SortFunc(all, slices.Compare)
	return slices.CompactFunc(all, slices.Equal), nil
}

// checkName tells an empty catalog from one that is asked for by the wrong name.
func (c *sqlCatalog) checkName(ctx context.Context) error {
	_, found, err := c.query(ctx, selectFrom(tables, "DISTINCT "+catalogName))
	if err != nil || len(found) == 0 {
		return err
	}
	var names []string
	for _, r := range found {
		names = append(names, r[catalogName])
	}
	slices.Sort(names)
	return fmt.Errorf("%s has no catalog named %q; set name to one of %q%.0w", c.database, c.name, names, catalog.ErrOtherName)
}

func (c *sqlCatalog) Load(ctx context.Context, name catalog.Name) (catalog.Pointer, error) {
	key, err := namespaceKey(name.Namespace)
	if err != nil {
		return catalog.Pointer{}, err
	}
	// The star reads schemas with and without iceberg_type in one statement.
	_, found, err := c.query(ctx, c.where(selectFrom(tables, "*"), field{tableNamespace, key}, field{tableName, name.Table}))
	switch {
	case errors.Is(err, errNoSchema):
		return catalog.Pointer{}, fmt.Errorf("%s is %w: %w", name, catalog.ErrNotFound, err)
	case err != nil:
		return catalog.Pointer{}, err
	case len(found) == 0 || (found[0][icebergType] == typeView) != name.View:
		return catalog.Pointer{}, fmt.Errorf("%s is %w %q", name, catalog.ErrNotFound, c.name)
	case found[0][metadataLocation] == "":
		return catalog.Pointer{}, fmt.Errorf("the row of %s in %s has no %s", name, c.database, metadataLocation)
	}
	return catalog.Pointer{Location: found[0][metadataLocation]}, nil
}
