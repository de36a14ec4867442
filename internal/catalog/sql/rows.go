package sql

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"
)

// rawRow is a row in the driver's own buffers, which the next row overwrites. Its columns are in lower case.
type rawRow struct {
	columns []string
	cells   [][]byte
}

// cell is empty for NULL, and for a column that the result lacks.
func (r rawRow) cell(column string) []byte {
	if i := slices.Index(r.columns, column); i >= 0 {
		return r.cells[i]
	}
	return nil
}

// rowReader runs a query that is in the engine's own dialect, and visits each row.
type rowReader func(ctx context.Context, db *sql.DB, s statement, visit func(rawRow)) (columns []string, err error)

func readRows(ctx context.Context, db *sql.DB, s statement, visit func(rawRow)) (columns []string, err error) {
	rows, err := db.QueryContext(ctx, s.text, s.values...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	if columns, err = rows.Columns(); err != nil {
		return nil, err
	}
	next := rawRow{columns: columns, cells: make([][]byte, len(columns))}
	targets := make([]any, len(columns))
	for i := range columns {
		columns[i], targets[i] = strings.ToLower(columns[i]), (*sql.RawBytes)(&next.cells[i])
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		visit(next)
	}
	return columns, rows.Err()
}

// readPostgresRows asks pgx itself, whose adapter for database/sql allocates twice for each cell.
func readPostgresRows(ctx context.Context, db *sql.DB, s statement, visit func(rawRow)) (columns []string, err error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	err = conn.Raw(func(driverConn any) error {
		rows, err := driverConn.(*stdlib.Conn).Conn().Query(ctx, s.text, s.values...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for _, field := range rows.FieldDescriptions() {
			columns = append(columns, strings.ToLower(field.Name))
		}
		for rows.Next() {
			visit(rawRow{columns: columns, cells: rows.RawValues()})
		}
		return rows.Err()
	})
	return columns, err
}
