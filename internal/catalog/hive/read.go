package hive

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/metastore"
)

var (
	// Without this, Hive 3 fails a whole request that meets one insert-only table.
	capabilities = &hms.ClientCapabilities{Values: []hms.ClientCapability{hms.ClientCapability_INSERT_ONLY_TABLES}}
	portableName = regexp.MustCompile(`^\w+$`)
)

func (c *hiveCatalog) Namespaces(ctx context.Context) ([][]string, error) {
	var databases []string
	err := c.servers.read(ctx, func(conn *connection) (err error) {
		databases, err = conn.GetAllDatabases(ctx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the databases: %w", err)
	}
	return slices.Collect(slices.Chunk(databases, 1)), nil
}

func (c *hiveCatalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	var entries []catalog.Entry
	err := c.eachTable(ctx, namespace, func(table *hms.Table) {
		entries = append(entries, record(table).Entry(namespace, table.TableName))
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (c *hiveCatalog) ListedAs(table string) string { return strings.ToLower(table) }

// eachTable visits each table once, even if the listing has to start again.
func (c *hiveCatalog) eachTable(ctx context.Context, namespace []string, visit func(*hms.Table)) error {
	database, err := metastore.Database(namespace)
	if err != nil {
		return err
	}
	visited := map[string]bool{}
	err = c.servers.read(ctx, func(conn *connection) error {
		names, err := conn.GetAllTables(ctx, database)
		if err != nil {
			return err
		}
		for batch := range slices.Chunk(names, catalog.EntriesPerCall) {
			result, err := conn.GetTableObjectsByNameReq(ctx, &hms.GetTablesRequest{DbName: database, TblNames: batch, Capabilities: capabilities})
			if err != nil {
				return err
			}
			for _, table := range result.Tables {
				if !visited[table.TableName] {
					visited[table.TableName] = true
					visit(table)
				}
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("list %s: %w", database, err)
	}
	return nil
}

func (c *hiveCatalog) Load(ctx context.Context, name catalog.Name) (catalog.Pointer, error) {
	key, err := metastore.KeyOf(name)
	if err != nil {
		return catalog.Pointer{}, err
	}
	var table *hms.Table
	err = c.servers.read(ctx, func(conn *connection) (err error) {
		table, err = conn.table(ctx, key)
		return err
	})
	if errors.Is(err, catalog.ErrNotFound) {
		// A name that Create will refuse is better refused before its files are copied.
		if _, refusal := newKey(name); refusal != nil {
			return catalog.Pointer{}, refusal
		}
	}
	if err != nil {
		return catalog.Pointer{}, fmt.Errorf("load %s: %w", name, err)
	}
	return record(table).Pointer(name)
}

// table uses get_table_req, which came with Hive 2.3. Hive 4.0.1 dropped get_table.
func (c *connection) table(ctx context.Context, key metastore.Key) (*hms.Table, error) {
	request := hms.NewGetTableRequest()
	request.DbName, request.TblName, request.Capabilities = key.Database, key.Table, capabilities
	result, err := c.GetTableReq(ctx, request)
	if err != nil {
		return nil, err
	}
	return result.Table, nil
}

func record(table *hms.Table) metastore.Record {
	return metastore.Record{TableType: table.TableType, Parameters: table.Parameters}
}

// newKey passes the names that every version of Hive takes.
func newKey(name catalog.Name) (metastore.Key, error) {
	key, err := metastore.KeyOf(name)
	if err == nil && (!portableName.MatchString(key.Database) || !portableName.MatchString(key.Table)) {
		err = fmt.Errorf("the name %s is %w: Hive takes letters, digits and underscores; "+
			"give the table another name with `as`", name, catalog.ErrUnsupported)
	}
	return key, err
}
