// Package sql is the catalog that Java's JdbcCatalog and PyIceberg's SqlCatalog
// keep in SQLite, PostgreSQL or MySQL.
package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
)

const callTimeout = 30 * time.Second

var errNoSchema = fmt.Errorf("%w; check uri", catalog.ErrNoCatalog)

// dialect is all that differs between database engines.
type dialect interface {
	// equals returns an exact comparison of a column, and the values that it binds.
	equals(column, value string) (condition string, values []any)
	// bind turns the ? marks of a statement into the engine's own.
	bind(statement string) string
	// createTable runs a CREATE TABLE statement.
	createTable(ctx context.Context, db *sql.DB, statement string) error
	// cause returns errNoSchema, catalog.ErrConflict, catalog.ErrDenied or nil.
	cause(err error) error
}

type sqlCatalog struct {
	db      *sql.DB
	dialect dialect
	// readMany is for listings, whose results are long.
	readMany rowReader
	name     string
	// database says where the catalog is, without credentials.
	database string
	// hasTypes says that the last listing found the column iceberg_type.
	hasTypes atomic.Bool
}

// Open reads the properties. It neither connects nor creates anything.
func Open(_ context.Context, props map[string]string) (catalog.Catalog, error) {
	c, err := connect(props)
	if err != nil {
		return nil, fmt.Errorf("sql catalog: %w", err)
	}
	c.name = cmp.Or(props["name"], "default")
	return c, nil
}

func connect(props map[string]string) (*sqlCatalog, error) {
	address, jdbc := strings.CutPrefix(props["uri"], "jdbc:")
	scheme, rest, _ := strings.Cut(address, ":")
	engine, _, _ := strings.Cut(scheme, "+")
	switch {
	case address == "":
		return nil, errors.New("uri is missing; give one such as sqlite:////srv/catalog.db or postgresql://user@host/database")
	case engine == "sqlite" && jdbc:
		return openSQLite(rest)
	case engine == "sqlite":
		path, found := strings.CutPrefix(rest, "///")
		if !found {
			return nil, errors.New("uri must be sqlite:///relative/path or sqlite:////absolute/path")
		}
		return openSQLite(path)
	case engine == "file":
		return openSQLite(address)
	case engine == "postgresql" || engine == "postgres":
		return openPostgres("postgresql:"+rest, props)
	case engine == "mysql" || engine == "mariadb":
		return openMySQL("mysql:"+rest, props)
	}
	return nil, errors.New("uri must start with sqlite:, postgresql:, mysql: or mariadb:, after jdbc: if you like")
}

func (c *sqlCatalog) Conditional(context.Context) (bool, error) { return true, nil }

func (c *sqlCatalog) Close() error { return c.db.Close() }

// namespaceKey is a namespace as the catalog's tables hold it.
func namespaceKey(namespace []string) (string, error) {
	for _, level := range namespace {
		if strings.Contains(level, ".") {
			return "", fmt.Errorf("a dot in the namespace level %q is %w: a SQL catalog reads it as two levels; "+
				"give the table another name with `as`", level, catalog.ErrUnsupported)
		}
	}
	return strings.Join(namespace, "."), nil
}

const connectTimeout = 10 * time.Second

// server is a database server's address, whichever way it was spelt.
type server struct {
	host, database string
	user, password string
	options        map[string]string
}

// parseServer never quotes the address in an error, for it may hold a password.
func parseServer(address string, props map[string]string) (server, error) {
	malformed := errors.New("uri is not of the form scheme://user:password@host:port/database?option=value; " +
		"percent-encode any of @ / ? # % ; in the password")
	parsed, err := url.Parse(address)
	// A stray @ means that part of the password was taken for something that errors do quote.
	if err != nil || parsed.Opaque != "" || parsed.Fragment != "" || strings.ContainsAny(parsed.EscapedPath(), "@;&") {
		return server{}, malformed
	}
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil || parsed.User == nil && parsed.Path == "" && strings.Contains(parsed.RawQuery, "@") {
		return server{}, malformed
	}
	s := server{host: parsed.Host, database: strings.TrimPrefix(parsed.Path, "/"), options: map[string]string{}}
	for key, value := range props {
		// Keys with a hyphen, such as jdbc.schema-version, are Iceberg's and not the driver's.
		if option, ok := strings.CutPrefix(key, "jdbc."); ok && !strings.Contains(option, "-") {
			s.options[option] = value
		}
	}
	for key := range query {
		s.options[key] = query.Get(key)
	}
	password, _ := parsed.User.Password()
	s.user, s.password = cmp.Or(parsed.User.Username(), s.options["user"]), cmp.Or(password, s.options["password"])
	delete(s.options, "user")
	delete(s.options, "password")
	return s, nil
}

func (s server) catalog(db *sql.DB, d dialect, readMany rowReader) *sqlCatalog {
	const connections = 8
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	// Connections are renewed so that they follow a database that has failed over.
	db.SetConnMaxLifetime(3 * time.Minute)
	return &sqlCatalog{db: db, dialect: d, readMany: readMany, database: "the database " + s.host + "/" + s.database}
}
