package glue

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/metastore"
)

// databaseReader lists all databases once, which takes no other right than a search for tables does.
func (c *glueCatalog) databaseReader(ctx context.Context) func(namespace []string) (types.Database, error) {
	list := sync.OnceValues(func() (map[string]types.Database, error) {
		databases, err := c.databases(ctx)
		all := map[string]types.Database{}
		for _, database := range databases {
			all[aws.ToString(database.Name)] = database
		}
		return all, err
	})
	return func(namespace []string) (types.Database, error) {
		name, err := metastore.Database(namespace)
		if err != nil {
			return types.Database{}, err
		}
		all, err := list()
		database, found := all[name]
		if err == nil && !found {
			err = fmt.Errorf("the database %s is %w", name, catalog.ErrNotFound)
		}
		return database, err
	}
}

func (c *glueCatalog) NamespaceReader(ctx context.Context) catalog.NamespaceReader {
	read := c.databaseReader(ctx)
	return func(namespace []string) (map[string]string, error) {
		database, err := read(namespace)
		return propertiesOf(database), err
	}
}

func propertiesOf(database types.Database) map[string]string {
	fields := map[string]string{}
	if description := aws.ToString(database.Description); description != "" {
		fields[catalog.CommentKey] = description
	}
	return metastore.Edited(database.Parameters, fields, nil)
}

// databaseInput keeps the rest of a database, since UpdateDatabase replaces all of it.
func databaseInput(database types.Database, set map[string]string, remove []string) *types.DatabaseInput {
	input := &types.DatabaseInput{
		Name: database.Name, LocationUri: database.LocationUri, CreateTableDefaultPermissions: database.CreateTableDefaultPermissions,
		Parameters: metastore.Edited(propertiesOf(database), set, remove),
	}
	// A comment that is too long for the description stays a parameter.
	if comment := input.Parameters[catalog.CommentKey]; comment != "" && len(comment) <= longestDescription {
		input.Description = aws.String(metastore.Take(input.Parameters, catalog.CommentKey))
	}
	return input
}

func (c *glueCatalog) CreateNamespace(ctx context.Context, namespace []string, properties map[string]string) error {
	name, err := metastore.Database(namespace)
	if err != nil {
		return err
	}
	input := databaseInput(types.Database{Name: &name}, properties, nil)
	_, err = c.client.CreateDatabase(ctx, &glue.CreateDatabaseInput{CatalogId: c.id, DatabaseInput: input})
	if err == nil {
		c.warnIfOpen(ctx, name)
	}
	return err
}

func (c *glueCatalog) UpdateNamespace(ctx context.Context, namespace []string, set map[string]string, remove []string) error {
	database, err := c.databaseReader(ctx)(namespace)
	if err != nil {
		return err
	}
	if database.TargetDatabase != nil || database.FederatedDatabase != nil {
		return fmt.Errorf("changing the database %s is %w: it is a link to another", aws.ToString(database.Name), catalog.ErrUnsupported)
	}
	input := databaseInput(database, set, remove)
	_, err = c.client.UpdateDatabase(ctx, &glue.UpdateDatabaseInput{CatalogId: c.id, Name: database.Name, DatabaseInput: input})
	return err
}

func (c *glueCatalog) Annotations(ctx context.Context, namespace []string) (map[string]catalog.Annotation, error) {
	all := map[string]catalog.Annotation{}
	return all, c.eachTable(ctx, namespace, func(table *types.Table) {
		if name := aws.ToString(table.Name); record(table).Entry(namespace, name).Foreign == "" {
			all[strings.ToLower(name)] = catalog.Annotation{Owner: aws.ToString(table.Owner), Description: aws.ToString(table.Description)}
		}
	})
}

func (c *glueCatalog) Annotate(ctx context.Context, name catalog.Name, annotation catalog.Annotation) error {
	key, table, err := c.getOwn(ctx, name)
	if err != nil {
		return err
	}
	if aws.ToString(table.VersionId) == "" {
		return fmt.Errorf("a safe update of %s is %w: Glue gave no VersionId for it", name, catalog.ErrUnsupported)
	}
	input := inputOf(table, key.Table)
	if annotation.Owner != "" {
		input.Owner = &annotation.Owner
	}
	if annotation.Description != "" {
		input.Description = &annotation.Description
	}
	return c.update(ctx, key, input, table.VersionId)
}
