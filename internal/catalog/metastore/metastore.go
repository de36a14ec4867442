// Package metastore is how Iceberg tables appear in Hive's metastore and in
// Glue, which took over its model: flat databases, lower-case names, a map of
// parameters that holds the pointer, and columns with Hive's types.
package metastore

import (
	"fmt"
	"maps"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
)

// Hive's table types.
const (
	ExternalTable = "EXTERNAL_TABLE"
	VirtualView   = "VIRTUAL_VIEW"
)

// LocationKey is the parameter that holds the pointer.
const LocationKey = "metadata_location"

const (
	typeKey      = "table_type"
	previousKey  = "previous_metadata_location"
	icebergTable = "ICEBERG"
	icebergView  = "ICEBERG-VIEW"
)

// IsPointerKey reports whether a parameter is one that PointedAt sets, which no property may stand in for.
func IsPointerKey(key string) bool { return key == LocationKey || key == previousKey || key == typeKey }

// Database returns the database that stands for a namespace.
func Database(namespace []string) (string, error) {
	if len(namespace) != 1 {
		return "", fmt.Errorf("the namespace %q is %w: this catalog's namespaces have one level; "+
			"give the table another name with `as`", strings.Join(namespace, "."), catalog.ErrUnsupported)
	}
	return strings.ToLower(namespace[0]), nil
}

// Key is a name as the service stores it.
type Key struct{ Database, Table string }

// KeyOf folds a name to lower case, as the service would.
func KeyOf(name catalog.Name) (Key, error) {
	database, err := Database(name.Namespace)
	return Key{database, strings.ToLower(name.Table)}, err
}

// Record is what tells one kind of table from another.
type Record struct {
	TableType  string
	Parameters map[string]string
}

// Entry describes the record for a listing.
func (r Record) Entry(namespace []string, table string) catalog.Entry {
	entry := catalog.Entry{Name: catalog.Name{Namespace: namespace, Table: table, View: r.is(icebergView)}, Foreign: r.foreign()}
	if entry.Foreign == "" {
		entry.Location = r.Parameters[LocationKey]
	}
	return entry
}

func (r Record) is(kind string) bool { return strings.EqualFold(r.Parameters[typeKey], kind) }

func (r Record) foreign() string {
	switch provider := strings.ToLower(r.Parameters["spark.sql.sources.provider"]); {
	case r.is(icebergTable) || r.is(icebergView):
		if r.Parameters[LocationKey] == "" {
			return "an Iceberg entry with no " + LocationKey
		}
		return ""
	case r.Parameters["presto_view"] == "true":
		return "an Athena or Trino view"
	case strings.HasSuffix(r.TableType, "_VIEW"):
		return "a Hive view"
	case provider == "delta" || r.is("delta") || r.Parameters["classification"] == "delta":
		return "a Delta table"
	case provider == "hudi":
		return "a Hudi table"
	}
	return "a Hive table"
}

// Pointer returns the record's pointer, if the record is of the kind that name asks for.
func (r Record) Pointer(name catalog.Name) (catalog.Pointer, error) {
	if foreign := r.foreign(); foreign != "" {
		return catalog.Pointer{}, fmt.Errorf("%s is %s, which is %w", name, foreign, catalog.ErrUnsupported)
	}
	if r.is(icebergView) != name.View {
		return catalog.Pointer{}, fmt.Errorf("%s is %w: a view and a table cannot share a name", name, catalog.ErrNotFound)
	}
	return catalog.Pointer{Location: r.Parameters[LocationKey]}, nil
}

// CheckAt fails with catalog.ErrConflict unless the record holds this pointer.
func (r Record) CheckAt(name catalog.Name, want catalog.Pointer) error {
	if got, err := r.Pointer(name); err != nil || !got.Same(want) {
		return fmt.Errorf("%s was %w: it no longer points to %s", name, catalog.ErrConflict, want.Location)
	}
	return nil
}

// PointedAt returns a copy of the parameters, which may be nil, with the pointer moved.
func PointedAt(parameters map[string]string, name catalog.Name, location string) map[string]string {
	moved := map[string]string{typeKey: icebergTable}
	if name.View {
		moved[typeKey] = icebergView
	}
	maps.Copy(moved, parameters)
	if previous := parameters[LocationKey]; previous != "" {
		moved[previousKey] = previous
	}
	moved[LocationKey] = location
	return moved
}
