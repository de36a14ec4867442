package sql

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/icemirror/icemirror/internal/catalog"
)

type mysqlDialect struct{}

func openMySQL(address string, props map[string]string) (*sqlCatalog, error) {
	s, err := parseServer(address, props)
	if err != nil {
		return nil, err
	}
	config, err := mysqlConfig(s)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("uri: %w", err)
	}
	return s.catalog(sql.OpenDB(connector), mysqlDialect{}, readRows), nil
}

func mysqlConfig(s server) (*mysql.Config, error) {
	if s.database == "" {
		return nil, errors.New("uri names no database, as in mysql://user@host/database")
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", s.host, s.database
	if socket := s.options["unix_socket"]; socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	config.User, config.Passwd = s.user, s.password
	config.Timeout = connectTimeout
	config.Logger = &mysql.NopLogger{}
	config.ClientFoundRows = true
	// A lax server would cut a long metadata location short and report success.
	config.Params = map[string]string{"sql_mode": "'STRICT_ALL_TABLES'", "autocommit": "1"}
	var err error
	if config.TLSConfig, err = mysqlTLSMode(s.options); err != nil {
		return nil, err
	}
	if file := s.options["ssl_ca"]; file != "" {
		authorities, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("ssl_ca in uri: %w", err)
		}
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !config.TLS.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("ssl_ca in uri: %s holds no PEM certificate", file)
		}
	}
	return config, nil
}

// mysqlTLSMode turns the options of Java's and Python's drivers into the Go driver's mode.
// They spell one option as sslMode, ssl_mode or ssl-mode, and a missed one would weaken TLS in silence.
func mysqlTLSMode(options map[string]string) (string, error) {
	folded, separators := map[string]string{}, strings.NewReplacer("_", "", "-", "")
	for key, value := range options {
		folded[strings.ToLower(separators.Replace(key))] = strings.ToUpper(value)
	}
	on := func(key string) bool { return slices.Contains([]string{"TRUE", "YES", "1"}, folded[key]) }
	mode := folded["sslmode"]
	switch {
	case options["tls"] != "":
		return options["tls"], nil
	case strings.HasPrefix(mode, "VERIFY"), on("verifyservercertificate"), on("sslverifycert"), on("sslverifyidentity"):
		return "true", nil
	case mode == "REQUIRED", mode == "TRUST", on("usessl"), on("requiressl"), on("ssl"):
		return "skip-verify", nil
	case strings.HasPrefix(mode, "DISABLE"), folded["usessl"] == "FALSE":
		return "false", nil
	case mode == "" || mode == "PREFERRED":
		return "preferred", nil
	}
	return "", fmt.Errorf("sslMode is %q; use DISABLED, PREFERRED, REQUIRED or VERIFY_IDENTITY", mode)
}

// equals compares twice. The first comparison can use the index, but by default
// it ignores case, accents and trailing spaces.
func (mysqlDialect) equals(column, value string) (string, []any) {
	return column + " = ? AND CAST(CONVERT(" + column + " USING utf8mb4) AS BINARY) = CAST(? AS BINARY)", []any{value, value}
}

func (mysqlDialect) bind(statement string) string { return statement }

func (mysqlDialect) createTable(ctx context.Context, db *sql.DB, statement string) error {
	_, err := db.ExecContext(ctx, statement+" CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
	return err
}

func (mysqlDialect) cause(err error) error {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return nil
	}
	switch failure.Number {
	case 1146: // ER_NO_SUCH_TABLE
		return errNoSchema
	case 1062: // ER_DUP_ENTRY
		return catalog.ErrConflict
	case 1044, 1045, 1142, 1143, 1698: // access denied to the database, user, table, column; no password
		return catalog.ErrDenied
	}
	return nil
}
