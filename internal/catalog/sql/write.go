package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
)

var errNoViews = fmt.Errorf("views are %w by this catalog's schema; "+
	"run ALTER TABLE %s ADD COLUMN %s VARCHAR(5)", catalog.ErrUnsupported, tables, icebergType)

func (c *sqlCatalog) Admit(ctx context.Context, name catalog.Name) error {
	if !name.View {
		return nil
	}
	switch columns, err := c.columnsOf(ctx, tables); {
	case errors.Is(err, errNoSchema):
		return nil
	case err == nil && !slices.Contains(columns, icebergType):
		return errNoViews
	default:
		return err
	}
}

func (c *sqlCatalog) Create(ctx context.Context, name catalog.Name, to catalog.Version) (catalog.Pointer, error) {
	key, err := namespaceKey(name.Namespace)
	if err != nil {
		return catalog.Pointer{}, err
	}
	columns, err := c.ensureTable(ctx, tables, tablesColumns)
	if err != nil {
		return catalog.Pointer{}, err
	}
	fields := []field{{catalogName, c.name}, {tableNamespace, key}, {tableName, name.Table}, {metadataLocation, to.Location}}
	switch typed := slices.Contains(columns, icebergType); {
	case typed && name.View:
		fields = append(fields, field{icebergType, typeView})
	case typed:
		fields = append(fields, field{icebergType, typeTable})
	case name.View:
		return catalog.Pointer{}, errNoViews
	}
	if err := c.ensureNamespace(ctx, key); err != nil {
		return catalog.Pointer{}, err
	}
	if _, err := c.exec(ctx, insertInto(tables, fields...)); err != nil {
		return catalog.Pointer{}, fmt.Errorf("create %s: %w", name, err)
	}
	return catalog.Pointer{Location: to.Location}, nil
}

func (c *sqlCatalog) Swap(ctx context.Context, name catalog.Name, from catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	move := update(tables, field{metadataLocation, to.Location}, field{previousLocation, from.Location})
	if err := c.changeIfAt(ctx, name, from, move); err != nil {
		return catalog.Pointer{}, err
	}
	return catalog.Pointer{Location: to.Location}, nil
}

func (c *sqlCatalog) Rename(ctx context.Context, from, to catalog.Name) error {
	key, err := namespaceKey(to.Namespace)
	if err != nil {
		return err
	}
	pointer, err := c.Load(ctx, from)
	if err != nil {
		return err
	}
	if err := c.ensureNamespace(ctx, key); err != nil {
		return err
	}
	return c.changeIfAt(ctx, from, pointer, update(tables, field{tableNamespace, key}, field{tableName, to.Table}))
}

func (c *sqlCatalog) Drop(ctx context.Context, name catalog.Name) error {
	pointer, err := c.Load(ctx, name)
	if err != nil {
		return err
	}
	return c.changeIfAt(ctx, name, pointer, statement{table: tables, text: "DELETE FROM " + tables})
}

// changeIfAt applies a change to a name's row only while the row holds the pointer.
func (c *sqlCatalog) changeIfAt(ctx context.Context, name catalog.Name, at catalog.Pointer, change statement) error {
	key, err := namespaceKey(name.Namespace)
	if err != nil {
		return err
	}
	matched, err := c.exec(ctx, c.where(change, field{tableNamespace, key}, field{tableName, name.Table}, field{metadataLocation, at.Location}))
	if err != nil {
		return fmt.Errorf("change %s: %w", name, err)
	}
	if matched == 0 {
		return fmt.Errorf("%s was %w: it no longer points to %s", name, catalog.ErrConflict, at.Location)
	}
	return nil
}
