package lifecycletest

import (
	"database/sql"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite" // The driver.

	"github.com/icemirror/icemirror/internal/catalog"
)

// The first two tables are those of Java's JdbcCatalog. The trigger records drops.
const sqlSchema = `
CREATE TABLE iceberg_tables (catalog_name VARCHAR(255), table_namespace VARCHAR(255), table_name VARCHAR(255),
  metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),
  PRIMARY KEY (catalog_name, table_namespace, table_name));
CREATE TABLE iceberg_namespace_properties (catalog_name VARCHAR(255), namespace VARCHAR(255), property_key VARCHAR(255),
  property_value VARCHAR(1000), PRIMARY KEY (catalog_name, namespace, property_key));
CREATE TABLE drops (table_namespace, table_name);
CREATE TRIGGER record_drop AFTER DELETE ON iceberg_tables BEGIN INSERT INTO drops VALUES (old.table_namespace, old.table_name); END;`

const byName = ` WHERE table_namespace = ? AND table_name = ?`

type sqlClient struct {
	*Site
	db *sql.DB
}

func startSQL(t *testing.T, s *Site) {
	path := filepath.Join(t.TempDir(), "catalog.db")
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)")
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	_, err = db.ExecContext(t.Context(), sqlSchema)
	must(t, err)
	s.Catalog = map[string]string{"type": "sql", "uri": "sqlite:///" + path}
	s.client = sqlClient{s, db}
}

func (c sqlClient) names(t *testing.T, namespace string) (names []catalog.Name) {
	const query = `SELECT table_name, iceberg_type = 'VIEW' FROM iceberg_tables WHERE table_namespace = ?`
	rows, err := c.db.QueryContext(t.Context(), query, namespace)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		name := catalog.Name{Namespace: []string{namespace}}
		must(t, rows.Scan(&name.Table, &name.View))
		names = append(names, name)
	}
	must(t, rows.Err())
	return names
}

func (c sqlClient) value(t *testing.T, query string, name catalog.Name) (value string) {
	t.Helper()
	if err := c.db.QueryRowContext(t.Context(), query+byName, name.Namespace[0], name.Table).Scan(&value); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}

func (c sqlClient) load(t *testing.T, name catalog.Name) version {
	return c.read(t, c.value(t, `SELECT metadata_location FROM iceberg_tables`, name))
}

func (c sqlClient) create(t *testing.T, name catalog.Name, draft document) {
	kind := forKind(name.View, "TABLE", "VIEW")
	_, err := c.db.ExecContext(t.Context(), `INSERT INTO iceberg_tables VALUES ('default', ?, ?, ?, NULL, ?)`,
		name.Namespace[0], name.Table, c.write(t, c.place(name, draft)), kind)
	must(t, err)
}

func (c sqlClient) commit(t *testing.T, name catalog.Name, from version, to document) {
	_, err := c.db.ExecContext(t.Context(), `UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?`+byName,
		c.write(t, to), from.Location, name.Namespace[0], name.Table)
	must(t, err)
}

func (c sqlClient) drop(t *testing.T, name catalog.Name) {
	_, err := c.db.ExecContext(t.Context(), `DELETE FROM iceberg_tables`+byName, name.Namespace[0], name.Table)
	must(t, err)
}

func (c sqlClient) incarnation(t *testing.T, name catalog.Name) string {
	return c.value(t, `SELECT count(*) || ' drops' FROM drops`, name)
}
