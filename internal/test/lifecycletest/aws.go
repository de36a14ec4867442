package lifecycletest

import (
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"
	tabletypes "github.com/aws/aws-sdk-go-v2/service/s3tables/types"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/glue/gluetest"
	"github.com/icemirror/icemirror/internal/catalog/s3tables/s3tablestest"
)

func awsConfig(properties map[string]string) aws.Config {
	service := properties["type"]
	return aws.Config{
		Region:       properties[service+".region"],
		BaseEndpoint: aws.String(properties[service+".endpoint"]),
		Credentials: credentials.NewStaticCredentialsProvider(
			properties[service+".access-key-id"], properties[service+".secret-access-key"], ""),
	}
}

// mustBut is must that tolerates one kind of error.
func mustBut[Tolerated error](t *testing.T, err error) {
	t.Helper()
	if _, tolerated := errors.AsType[Tolerated](err); !tolerated {
		must(t, err)
	}
}

// glueClient follows Java's GlueTableOperations.
type glueClient struct {
	*Site
	api *glue.Client
}

func startGlue(t *testing.T, s *Site) {
	s.Catalog = gluetest.Start(t).Properties
	s.client = glueClient{s, glue.NewFromConfig(awsConfig(s.Catalog))}
}

func (c glueClient) names(t *testing.T, namespace string) (names []catalog.Name) {
	for pages := glue.NewGetTablesPaginator(c.api, &glue.GetTablesInput{DatabaseName: &namespace}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			mustBut[*gluetypes.EntityNotFoundException](t, err)
			break
		}
		for _, table := range page.TableList {
			names = append(names, catalog.Name{Namespace: []string{namespace}, Table: *table.Name})
		}
	}
	return names
}

func (c glueClient) table(t *testing.T, name catalog.Name) *gluetypes.Table {
	t.Helper()
	out, err := c.api.GetTable(t.Context(), &glue.GetTableInput{DatabaseName: &name.Namespace[0], Name: &name.Table})
	must(t, err)
	if kind := out.Table.Parameters["table_type"]; !strings.EqualFold(kind, "iceberg") {
		t.Fatalf("%s has the table_type %q", name, kind)
	}
	return out.Table
}

func (c glueClient) load(t *testing.T, name catalog.Name) version {
	return c.read(t, c.table(t, name).Parameters["metadata_location"])
}

func (c glueClient) create(t *testing.T, name catalog.Name, draft document) {
	database := &gluetypes.DatabaseInput{Name: &name.Namespace[0]}
	_, err := c.api.CreateDatabase(t.Context(), &glue.CreateDatabaseInput{DatabaseInput: database})
	mustBut[*gluetypes.AlreadyExistsException](t, err)
	_, err = c.api.CreateTable(t.Context(), &glue.CreateTableInput{DatabaseName: &name.Namespace[0], TableInput: &gluetypes.TableInput{
		Name: &name.Table, TableType: aws.String("EXTERNAL_TABLE"),
		Parameters: map[string]string{"table_type": "ICEBERG", "metadata_location": c.write(t, c.place(name, draft))},
	}})
	must(t, err)
}

func (c glueClient) update(t *testing.T, name catalog.Name, table *gluetypes.Table) {
	_, err := c.api.UpdateTable(t.Context(), &glue.UpdateTableInput{
		DatabaseName: &name.Namespace[0], VersionId: table.VersionId,
		TableInput: &gluetypes.TableInput{
			Name: table.Name, TableType: table.TableType, Description: table.Description,
			Parameters: table.Parameters, StorageDescriptor: table.StorageDescriptor,
		},
	})
	must(t, err)
}

func (c glueClient) commit(t *testing.T, name catalog.Name, from version, to document) {
	table := c.table(t, name)
	maps.Copy(table.Parameters, map[string]string{"metadata_location": c.write(t, to), "previous_metadata_location": from.Location})
	c.update(t, name, table)
}

func (c glueClient) drop(t *testing.T, name catalog.Name) {
	_, err := c.api.DeleteTable(t.Context(), &glue.DeleteTableInput{DatabaseName: &name.Namespace[0], Name: &name.Table})
	must(t, err)
}

// incarnation is a description, which it gives to a table that has none.
func (c glueClient) incarnation(t *testing.T, name catalog.Name) string {
	table := c.table(t, name)
	if table.Description == nil {
		table.Description = aws.String(rand.Text())
		c.update(t, name, table)
	}
	return *table.Description
}

// s3TablesClient follows the S3 Tables catalog for Iceberg, which works in the folder that the service assigns.
type s3TablesClient struct {
	*Site
	server *s3tablestest.Server
	api    *s3tables.Client
	bucket *string
}

// startS3Tables has an S3 server of its own, with a bucket for each table and an ordinary one for the warehouse.
func startS3Tables(t *testing.T) *Site {
	server := s3tablestest.StartWithFiles(t, "ordinary")
	s := newSite(t, S3Tables, server.Storage, "s3://ordinary/warehouse")
	s.inspector.Confine("")
	s.session.keepsFiles = true
	s.Catalog = server.Properties
	s.client = s3TablesClient{s, server, s3tables.NewFromConfig(awsConfig(s.Catalog)), aws.String(s.Catalog["warehouse"])}
	return s
}

func (c s3TablesClient) names(t *testing.T, namespace string) (names []catalog.Name) {
	request := &s3tables.ListTablesInput{TableBucketARN: c.bucket, Namespace: &namespace}
	for pages := s3tables.NewListTablesPaginator(c.api, request); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			mustBut[*tabletypes.NotFoundException](t, err)
			break
		}
		for _, table := range page.Tables {
			names = append(names, catalog.Name{Namespace: []string{namespace}, Table: *table.Name})
		}
	}
	return names
}

func (c s3TablesClient) pointer(t *testing.T, name catalog.Name) *s3tables.GetTableMetadataLocationOutput {
	t.Helper()
	out, err := c.api.GetTableMetadataLocation(t.Context(), &s3tables.GetTableMetadataLocationInput{
		TableBucketARN: c.bucket, Namespace: &name.Namespace[0], Name: &name.Table,
	})
	must(t, err)
	return out
}

func (c s3TablesClient) load(t *testing.T, name catalog.Name) version {
	t.Helper()
	location := c.pointer(t, name).MetadataLocation
	if location == nil {
		t.Fatalf("%s was created, and has no metadata", name)
	}
	return c.read(t, *location)
}

func (c s3TablesClient) create(t *testing.T, name catalog.Name, draft document) {
	_, err := c.api.CreateNamespace(t.Context(), &s3tables.CreateNamespaceInput{TableBucketARN: c.bucket, Namespace: name.Namespace})
	mustBut[*tabletypes.ConflictException](t, err)
	_, err = c.api.CreateTable(t.Context(), &s3tables.CreateTableInput{
		TableBucketARN: c.bucket, Namespace: &name.Namespace[0], Name: &name.Table, Format: tabletypes.OpenTableFormatIceberg,
	})
	must(t, err)
	draft["location"] = encode(c.pointer(t, name).WarehouseLocation)
	c.commit(t, name, version{}, draft)
}

func (c s3TablesClient) commit(t *testing.T, name catalog.Name, _ version, to document) {
	_, err := c.api.UpdateTableMetadataLocation(t.Context(), &s3tables.UpdateTableMetadataLocationInput{
		TableBucketARN: c.bucket, Namespace: &name.Namespace[0], Name: &name.Table,
		VersionToken: c.pointer(t, name).VersionToken, MetadataLocation: aws.String(c.write(t, to)),
	})
	must(t, err)
}

func (c s3TablesClient) drop(_ *testing.T, name catalog.Name) {
	c.server.Delete(name.Namespace[0], name.Table)
}

// incarnation is the folder, which is new for each table that is created.
func (c s3TablesClient) incarnation(t *testing.T, name catalog.Name) string {
	return *c.pointer(t, name).WarehouseLocation
}
