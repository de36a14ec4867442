package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/icemirror/icemirror/internal/catalog"
)

type sqliteDialect struct{ path string }

func openSQLite(address string) (*sqlCatalog, error) {
	path, _, _ := strings.Cut(address, "?")
	if escaped, isURI := strings.CutPrefix(path, "file:"); isURI {
		var err error
		if path, err = url.PathUnescape(escaped); err != nil {
			return nil, errors.New("uri has a % that starts no escape; write it as %25")
		}
	}
	if path == "" || path == ":memory:" {
		return nil, errors.New("uri must name an SQLite file, since a catalog in memory is gone when icemirror exits")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := sqliteDialect{path}
	db := sql.OpenDB(d)
	// Callers queue here, where their contexts count, rather than poll for the file's lock.
	db.SetMaxOpenConns(1)
	return &sqlCatalog{db: db, dialect: d, readMany: readRows, database: "the SQLite file " + path}, nil
}

func (d sqliteDialect) Connect(context.Context) (driver.Conn, error) {
	c := &fileConn{dialect: d}
	if err := c.open(); err != nil {
		return nil, err
	}
	return c, nil
}

func (sqliteDialect) Driver() driver.Driver { return &sqlite.Driver{} }

func (d sqliteDialect) address(mode string) string {
	address := url.URL{Scheme: "file", Path: d.path, RawQuery: "mode=" + mode + "&_pragma=busy_timeout(10000)"}
	return address.String()
}

func (sqliteDialect) equals(column, value string) (string, []any) {
	return column + " = ?", []any{value}
}

func (sqliteDialect) bind(statement string) string { return statement }

func (d sqliteDialect) createTable(ctx context.Context, _ *sql.DB, statement string) error {
	if err := os.MkdirAll(filepath.Dir(d.path), 0o750); err != nil {
		return err
	}
	creator, err := sql.Open("sqlite", d.address("rwc"))
	if err != nil {
		return err
	}
	_, err = creator.ExecContext(ctx, statement)
	return errors.Join(err, creator.Close())
}

func (sqliteDialect) cause(err error) error {
	const primaryCode = 0xff
	switch failure, ok := errors.AsType[*sqlite.Error](err); {
	case errors.Is(err, fs.ErrNotExist):
		return errNoSchema
	case errors.Is(err, fs.ErrPermission):
		return catalog.ErrDenied
	case !ok:
		return nil
	case failure.Code()&primaryCode == sqlite3.SQLITE_READONLY:
		return catalog.ErrDenied
	case failure.Code() == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY || failure.Code() == sqlite3.SQLITE_CONSTRAINT_UNIQUE:
		return catalog.ErrConflict
	case strings.Contains(failure.Error(), "no such table"):
		return errNoSchema
	}
	return nil
}

type sqliteConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
}

// fileConn is used again only while its file is untouched, or it would go on
// reading one that has been replaced. To open it for each poll costs more than all else in one.
type fileConn struct {
	sqliteConn
	dialect sqliteDialect
	opened  fs.FileInfo
}

// open looks for the file first, since SQLite reports a missing and a forbidden one alike.
func (c *fileConn) open() error {
	file, err := os.Stat(c.dialect.path)
	if err != nil {
		return err
	}
	// Mode rw creates no file. Mode ro could not roll back what a killed writer left.
	conn, err := c.dialect.Driver().Open(c.dialect.address("rw"))
	if err == nil {
		c.sqliteConn, c.opened = conn.(sqliteConn), file
	}
	return err
}

// ResetSession opens the file again itself: database/sql fails a call that is handed three bad connections in a row.
func (c *fileConn) ResetSession(ctx context.Context) error {
	now, err := os.Stat(c.dialect.path)
	untouched := err == nil && os.SameFile(now, c.opened) && now.ModTime().Equal(c.opened.ModTime()) && now.Mode() == c.opened.Mode()
	if untouched && c.sqliteConn.ResetSession(ctx) == nil {
		return nil
	}
	stale := c.sqliteConn
	if c.open() != nil {
		// A new connection will give the cause.
		return driver.ErrBadConn
	}
	return stale.Close()
}
