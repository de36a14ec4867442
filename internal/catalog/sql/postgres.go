package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/icemirror/icemirror/internal/catalog"
)

type postgresDialect struct{}

func openPostgres(address string, props map[string]string) (*sqlCatalog, error) {
	s, err := parseServer(address, props)
	if err != nil {
		return nil, err
	}
	config, err := postgresConfig(s)
	if err != nil {
		return nil, err
	}
	return s.catalog(stdlib.OpenDB(*config), postgresDialect{}, readPostgresRows), nil
}

func postgresConfig(s server) (*pgx.ConnConfig, error) {
	query := url.Values{}
	for key, value := range s.options {
		switch {
		case key == "currentSchema":
			query.Set("search_path", value)
		case key == "ssl" && value != "false":
			query.Set("sslmode", cmp.Or(s.options["sslmode"], "verify-full"))
		case key == "ssl" || key == "sslfactory" || key != strings.ToLower(key):
			// These tune Java's driver, and the server would refuse them.
		default:
			query.Set(key, value)
		}
	}
	if s.user != "" {
		query.Set("user", s.user)
	}
	// libpq's URIs have no + for a space.
	address := url.URL{Scheme: "postgresql", Host: s.host, Path: "/" + s.database, RawQuery: strings.ReplaceAll(query.Encode(), "+", "%20")}
	config, err := pgx.ParseConfig(address.String())
	if err != nil {
		// The outer error quotes the options, and sslpassword may be one.
		return nil, fmt.Errorf("uri has an option that PostgreSQL's driver refuses: %w",
			cmp.Or(errors.Unwrap(err), errors.New("check sslmode and the port")))
	}
	config.Password = cmp.Or(s.password, config.Password)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	// Cached statements break behind PgBouncer, and when Java adds iceberg_type.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return config, nil
}

func (postgresDialect) equals(column, value string) (string, []any) {
	return column + " = ?", []any{value}
}

func (postgresDialect) bind(statement string) string {
	for n := 1; strings.Contains(statement, "?"); n++ {
		statement = strings.Replace(statement, "?", "$"+strconv.Itoa(n), 1)
	}
	return statement
}

func (postgresDialect) createTable(ctx context.Context, db *sql.DB, statement string) error {
	_, err := db.ExecContext(ctx, statement)
	return err
}

func (postgresDialect) cause(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return nil
	}
	switch failure.Code {
	case "42P01": // undefined_table
		return errNoSchema
	case "23505", "40001": // unique_violation, serialization_failure
		return catalog.ErrConflict
	case "28000", "28P01", "42501": // invalid_authorization_specification, invalid_password, insufficient_privilege
		return catalog.ErrDenied
	}
	return nil
}
