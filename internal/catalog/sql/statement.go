package sql

import (
	"context"
	"fmt"
	"strings"
)

// field is a column, whose name is always one of our constants, and a value for it.
type field struct{ column, value string }

// row holds a result by lower-case column name. NULL reads as empty.
type row map[string]string

// statement is SQL text with the values for its ? marks.
type statement struct {
	table  string
	text   string
	values []any
}

// where narrows a statement to this catalog's rows that match exactly.
func (c *sqlCatalog) where(s statement, fields ...field) statement {
	joint := " WHERE "
	for _, f := range append([]field{{catalogName, c.name}}, fields...) {
		condition, values := c.dialect.equals(f.column, f.value)
		s.text += joint + condition
		s.values = append(s.values, values...)
		joint = " AND "
	}
	return s
}

func selectFrom(table, columns string) statement {
	return statement{table: table, text: "SELECT " + columns + " FROM " + table}
}

func insertInto(table string, fields ...field) statement {
	columns, values := split(fields)
	marks := "?" + strings.Repeat(", ?", len(fields)-1)
	return statement{table, "INSERT INTO " + table + " (" + strings.Join(columns, ", ") + ") VALUES (" + marks + ")", values}
}

func update(table string, fields ...field) statement {
	columns, values := split(fields)
	return statement{table, "UPDATE " + table + " SET " + strings.Join(columns, " = ?, ") + " = ?", values}
}

func split(fields []field) (columns []string, values []any) {
	for _, f := range fields {
		columns, values = append(columns, f.column), append(values, f.value)
	}
	return columns, values
}

// exec returns how many rows the statement matched.
func (c *sqlCatalog) exec(ctx context.Context, s statement) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := c.db.ExecContext(ctx, c.dialect.bind(s.text), s.values...)
	if err != nil {
		return 0, c.explain(s.table, err)
	}
	return result.RowsAffected()
}

func (c *sqlCatalog) query(ctx context.Context, s statement) (columns []string, found []row, err error) {
	columns, err = c.eachRow(ctx, readRows, s, func(raw rawRow) {
		next := row{}
		for i, column := range raw.columns {
			next[column] = string(raw.cells[i])
		}
		found = append(found, next)
	})
	if err != nil {
		return nil, nil, err
	}
	return columns, found, nil
}

func (c *sqlCatalog) eachRow(ctx context.Context, read rowReader, s statement, visit func(rawRow)) (columns []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	s.text = c.dialect.bind(s.text)
	if columns, err = read(ctx, c.db, s, visit); err != nil {
		return nil, c.explain(s.table, err)
	}
	return columns, nil
}

func (c *sqlCatalog) explain(table string, err error) error {
	if cause := c.dialect.cause(err); cause != nil {
		err = fmt.Errorf("%w (%w)", cause, err)
	}
	return fmt.Errorf("table %s of %s: %w", table, c.database, err)
}
