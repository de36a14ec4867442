package glue

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
)

// client is the operations that icemirror uses. A *glue.Client in a field or an interface would link all the others too:
// a program that uses templates keeps every exported method of each type that reflection can reach.
type client struct {
	GetCatalog           operation[glue.GetCatalogInput, glue.GetCatalogOutput]
	CreateDatabase       operation[glue.CreateDatabaseInput, glue.CreateDatabaseOutput]
	UpdateDatabase       operation[glue.UpdateDatabaseInput, glue.UpdateDatabaseOutput]
	GetTable             operation[glue.GetTableInput, glue.GetTableOutput]
	CreateTable          operation[glue.CreateTableInput, glue.CreateTableOutput]
	UpdateTable          operation[glue.UpdateTableInput, glue.UpdateTableOutput]
	DeleteTable          operation[glue.DeleteTableInput, glue.DeleteTableOutput]
	GetTableOptimizer    operation[glue.GetTableOptimizerInput, glue.GetTableOptimizerOutput]
	CreateTableOptimizer operation[glue.CreateTableOptimizerInput, glue.CreateTableOptimizerOutput]
	UpdateTableOptimizer operation[glue.UpdateTableOptimizerInput, glue.UpdateTableOptimizerOutput]

	// The SDK's paginators want these two as methods.
	getDatabases operation[glue.GetDatabasesInput, glue.GetDatabasesOutput]
	getTables    operation[glue.GetTablesInput, glue.GetTablesOutput]
}

type operation[In, Out any] func(context.Context, *In, ...func(*glue.Options)) (*Out, error)

func newClient(config aws.Config) *client {
	all := glue.NewFromConfig(config)
	return &client{
		GetCatalog:           all.GetCatalog,
		CreateDatabase:       all.CreateDatabase,
		UpdateDatabase:       all.UpdateDatabase,
		GetTable:             all.GetTable,
		CreateTable:          all.CreateTable,
		UpdateTable:          all.UpdateTable,
		DeleteTable:          all.DeleteTable,
		GetTableOptimizer:    all.GetTableOptimizer,
		CreateTableOptimizer: all.CreateTableOptimizer,
		UpdateTableOptimizer: all.UpdateTableOptimizer,
		getDatabases:         all.GetDatabases,
		getTables:            all.GetTables,
	}
}

func (c *client) GetDatabases(ctx context.Context, in *glue.GetDatabasesInput, o ...func(*glue.Options)) (*glue.GetDatabasesOutput, error) {
	return c.getDatabases(ctx, in, o...)
}

func (c *client) GetTables(ctx context.Context, in *glue.GetTablesInput, o ...func(*glue.Options)) (*glue.GetTablesOutput, error) {
	return c.getTables(ctx, in, o...)
}
