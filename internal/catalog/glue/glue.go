// Package glue is the AWS Glue Data Catalog.
package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/awscall"
	"github.com/icemirror/icemirror/internal/catalog/metastore"
)

type glueCatalog struct {
	client *client
	// id is nil for the catalog of the credentials' own account.
	id          *string
	skipArchive bool
	// checked holds a *check for the metastore.Key of each table whose optimizers were last turned off.
	checked sync.Map
	// log is nil until WarnTo.
	log *slog.Logger
}

// Open reads the properties and makes no request.
func Open(ctx context.Context, props map[string]string) (catalog.Catalog, error) {
	config, err := awscall.Config(ctx, props, "glue")
	if err != nil {
		return nil, fmt.Errorf("glue catalog: %w", err)
	}
	c := &glueCatalog{client: newClient(config)}
	// Archived versions have a quota, which a table that is followed closely would soon reach.
	if c.skipArchive, err = strconv.ParseBool(cmp.Or(props["glue.skip-archive"], "true")); err != nil {
		return nil, fmt.Errorf("glue catalog: glue.skip-archive is %q; give true or false", props["glue.skip-archive"])
	}
	if id := props["glue.id"]; id != "" {
		c.id = &id
	}
	return c, nil
}

func (c *glueCatalog) databases(ctx context.Context) (all []types.Database, _ error) {
	for pages := glue.NewGetDatabasesPaginator(c.client, &glue.GetDatabasesInput{CatalogId: c.id}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the databases: %w", err)
		}
		all = append(all, page.DatabaseList...)
	}
	return all, nil
}

func (c *glueCatalog) Namespaces(ctx context.Context) (all [][]string, _ error) {
	databases, err := c.databases(ctx)
	for _, database := range databases {
		all = append(all, []string{aws.ToString(database.Name)})
	}
	return all, err
}

func (c *glueCatalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	var entries []catalog.Entry
	err := c.eachTable(ctx, namespace, func(table *types.Table) {
		entries = append(entries, record(table).Entry(namespace, aws.ToString(table.Name)))
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (c *glueCatalog) ListedAs(table string) string { return strings.ToLower(table) }

func (c *glueCatalog) eachTable(ctx context.Context, namespace []string, visit func(*types.Table)) error {
	database, err := metastore.Database(namespace)
	if err != nil {
		return err
	}
	input := &glue.GetTablesInput{CatalogId: c.id, DatabaseName: &database, MaxResults: aws.Int32(catalog.EntriesPerCall)}
	for pages := glue.NewGetTablesPaginator(c.client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("list %s: %w", database, err)
		}
		for _, table := range page.TableList {
			visit(&table)
		}
	}
	return nil
}

func (c *glueCatalog) Load(ctx context.Context, name catalog.Name) (catalog.Pointer, error) {
	_, table, err := c.get(ctx, name)
	if err != nil {
		return catalog.Pointer{}, err
	}
	return record(table).Pointer(name)
}

func (c *glueCatalog) get(ctx context.Context, name catalog.Name) (metastore.Key, *types.Table, error) {
	key, err := metastore.KeyOf(name)
	if err != nil {
		return key, nil, err
	}
	out, err := c.client.GetTable(ctx, &glue.GetTableInput{CatalogId: c.id, DatabaseName: &key.Database, Name: &key.Table})
	if errors.Is(err, catalog.ErrHidden) {
		return key, nil, fmt.Errorf("load %s: %w; to tell which, grant DESCRIBE on it, and CREATE_TABLE on its database", name, err)
	} else if err != nil {
		return key, nil, fmt.Errorf("load %s: %w", name, err)
	}
	if out.Table == nil {
		return key, nil, fmt.Errorf("load %s: the answer holds no table; check glue.endpoint", name)
	}
	return key, out.Table, nil
}

func record(table *types.Table) metastore.Record {
	return metastore.Record{TableType: aws.ToString(table.TableType), Parameters: table.Parameters}
}

func (c *glueCatalog) Conditional(context.Context) (bool, error) { return true, nil }

func (c *glueCatalog) Close() error { return nil }
