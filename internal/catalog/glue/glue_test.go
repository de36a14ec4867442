package glue

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/catalogtest"
	"github.com/icemirror/icemirror/internal/catalog/glue/gluetest"
	"github.com/icemirror/icemirror/internal/store/local"
)

var (
	opener = catalogtest.Opener(Open)
	orders = catalogtest.Orders
)

func subject(t *testing.T, props map[string]string) catalogtest.Subject {
	t.Helper()
	return catalogtest.Subject{Catalog: opener.Open(t, props), Store: local.New(), Warehouse: t.TempDir(), Rename: true, Conditional: true}
}

func TestConformance(t *testing.T) {
	server := gluetest.Start(t)
	s := subject(t, server.Properties)
	s.LoseReply = server.LoseReply
	catalogtest.Run(t, s)
	if archived := server.Archived.Load(); archived != 0 {
		t.Errorf("%d versions were archived", archived)
	}
}

// withOrders starts a catalog in which someone else has made the table.
func withOrders(t *testing.T, table types.TableInput) *glueCatalog {
	t.Helper()
	c := opener.Open(t, gluetest.Start(t).Properties).(*glueCatalog)
	table.Name = &orders.Table
	catalogtest.Must(t, c.createTable(t.Context(), "sales", &table))
	return c
}

func TestSwapKeepsWhatOthersSet(t *testing.T) {
	c := withOrders(t, types.TableInput{
		Description: aws.String("all orders"), Owner: aws.String("finance"), Retention: 7,
		Parameters: map[string]string{"table_type": "iceberg", "metadata_location": "s3://b/old", "team": "x"},
		StorageDescriptor: &types.StorageDescriptor{Location: aws.String("s3://b"), InputFormat: aws.String("theirs"), Columns: []types.Column{
			{Name: aws.String("dropped")},
			{Name: aws.String("c0"), Comment: aws.String("the key"), Parameters: map[string]string{"pii": "no"}},
		}},
	})
	next := catalogtest.NewHistory("s3://b/new").Version(1)
	_, err := c.Swap(t.Context(), orders, catalog.Pointer{Location: "s3://b/old"}, next)
	catalogtest.Must(t, err)

	_, got, err := c.get(t.Context(), orders)
	catalogtest.Must(t, err)
	want := &types.Table{
		Name: &orders.Table, CatalogId: aws.String("123456789012"), VersionId: aws.String("1"),
		Description: aws.String("all orders"), Owner: aws.String("finance"), Retention: 7,
		Parameters: map[string]string{"table_type": "iceberg", "metadata_location": next.Location, "previous_metadata_location": "s3://b/old", "team": "x"},
		StorageDescriptor: &types.StorageDescriptor{Location: aws.String("s3://b/new"), InputFormat: aws.String("theirs"), Columns: []types.Column{
			{Name: aws.String("c0"), Type: aws.String("bigint"), Comment: aws.String("the key"), Parameters: map[string]string{
				"pii": "no", "iceberg.field.id": "1", "iceberg.field.optional": "true", "iceberg.field.current": "true",
			}},
			{Name: aws.String("c1"), Type: aws.String("bigint"), Parameters: map[string]string{
				"iceberg.field.id": "2", "iceberg.field.optional": "true", "iceberg.field.current": "true",
			}},
		}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(types.Table{}, types.StorageDescriptor{}, types.Column{})); diff != "" {
		t.Error(diff)
	}
}

func TestSwapLeavesWhatAnEnginesCommitWould(t *testing.T) {
	c := withOrders(t, types.TableInput{
		Parameters: map[string]string{
			"table_type": "ICEBERG", "metadata_location": "s3://b/old", "changed": "1", "removed": "1", "theirs": "by hand",
		},
		StorageDescriptor: &types.StorageDescriptor{AdditionalLocations: []string{"s3://elsewhere"}},
	})
	from := catalog.Pointer{Location: "s3://b/old", Metadata: []byte(`{"properties":{"changed":"1","removed":"1","theirs":"1"}}`)}
	_, err := c.Swap(t.Context(), orders, from, catalog.Version{Location: "s3://b/new", Metadata: []byte(`{"location":"s3://b",
		"properties":{"changed":"2","comment":"all orders","write.data.path":"s3://data","write.metadata.path":"s3://data"},
		"current-schema-id":1,"schemas":[{"schema-id":0,"fields":[{"id":1,"name":"gone","type":"int"},{"id":2,"name":"id","type":"int"}]},
		{"schema-id":1,"fields":[{"id":2,"name":"id","type":"long"}]}]}`)})
	catalogtest.Must(t, err)
	_, got, err := c.get(t.Context(), orders)
	catalogtest.Must(t, err)
	if diff := cmp.Diff(map[string]string{
		"table_type": "ICEBERG", "metadata_location": "s3://b/new", "previous_metadata_location": "s3://b/old",
		"changed": "2", "theirs": "by hand",
	}, got.Parameters); diff != "" {
		t.Error(diff)
	}
	shown := append([]string{aws.ToString(got.Description)}, got.StorageDescriptor.AdditionalLocations...)
	for _, column := range got.StorageDescriptor.Columns {
		shown = append(shown, *column.Name+" "+*column.Type+" "+column.Parameters["iceberg.field.current"])
	}
	if diff := cmp.Diff([]string{"all orders", "s3://data", "id bigint true", "gone int false"}, shown); diff != "" {
		t.Error(diff)
	}
}

func TestFailingOptimizersHoldNoPublishUp(t *testing.T) {
	server := gluetest.Start(t)
	rules := gluetest.Rules{Enrol: []string{"compaction"}, Fail: []string{"GetTableOptimizer"}}
	server.Follow(rules)
	c := opener.Open(t, server.Properties).(*glueCatalog)
	at, err := c.Create(t.Context(), orders, catalogtest.NewHistory("s3://b").Version(0))
	if err != nil || server.Failed.Load() != 1 {
		t.Fatalf("got %v after %d failed calls", err, server.Failed.Load())
	}
	replica := map[string]string{"icemirror.role": "replica"}
	catalogtest.WantMessage(t, c.Maintain(t.Context(), orders, at, replica), "may be on")
	rules.Fail = nil
	server.Follow(rules)
	catalogtest.Must(t, c.Maintain(t.Context(), orders, catalog.Pointer{Location: "moved since"}, replica))
	if len(server.Running("sales.orders")) != 1 {
		t.Error("a table that has moved on was taken for a replica")
	}
	catalogtest.Must(t, c.Maintain(t.Context(), orders, at, replica))
	if running := server.Running("sales.orders"); len(running) > 0 {
		t.Errorf("Glue runs %v", running)
	}
}

func TestForeignTableIsListedAndLeftAlone(t *testing.T) {
	c := withOrders(t, types.TableInput{Parameters: map[string]string{"table_type": "DELTA"}})
	catalogtest.WantCause(t, c.Drop(t.Context(), orders), catalog.ErrUnsupported)
	_, err := c.Swap(t.Context(), orders, catalog.Pointer{}, catalogtest.NewHistory("s3://b").Version(0))
	catalogtest.WantCause(t, err, catalog.ErrConflict)
	entries, err := c.List(t.Context(), orders.Namespace)
	catalogtest.Must(t, err)
	if diff := cmp.Diff([]catalog.Entry{{Name: orders, Foreign: "a Delta table"}}, entries); diff != "" {
		t.Error(diff)
	}
}

func TestResourceLinkIsNotWritten(t *testing.T) {
	c := withOrders(t, types.TableInput{
		TargetTable: &types.TableIdentifier{Name: aws.String("theirs")},
		Parameters:  map[string]string{"table_type": "ICEBERG", "metadata_location": "s3://b/old"},
	})
	_, err := c.Swap(t.Context(), orders, catalog.Pointer{Location: "s3://b/old"}, catalogtest.NewHistory("s3://b").Version(0))
	catalogtest.WantMessage(t, err, "resource link")
}

func TestInterruptedRenameIsFinished(t *testing.T) {
	table := types.TableInput{Parameters: map[string]string{"table_type": "ICEBERG", "metadata_location": "s3://b/old"}}
	c := withOrders(t, table)
	table.Name = aws.String("purchases")
	_, err := c.client.CreateTable(t.Context(), &glue.CreateTableInput{DatabaseName: aws.String("sales"), TableInput: &table})
	catalogtest.Must(t, err)
	renamed := catalog.Name{Namespace: orders.Namespace, Table: "purchases"}
	catalogtest.Must(t, c.Rename(t.Context(), orders, renamed))
	// The two spellings are one name, so this must not delete the "old" one.
	catalogtest.Must(t, c.Rename(t.Context(), renamed, catalog.Name{Namespace: orders.Namespace, Table: "Purchases"}))
	entries, err := c.List(t.Context(), orders.Namespace)
	catalogtest.Must(t, err)
	if diff := cmp.Diff([]catalog.Entry{{Name: renamed, Location: "s3://b/old"}}, entries); diff != "" {
		t.Error(diff)
	}
}

func TestCatalogIDGoesWithEveryCall(t *testing.T) {
	props := gluetest.Start(t).Properties
	own := opener.Open(t, props)
	props["glue.id"] = "111122223333"
	catalogtest.Run(t, subject(t, props))
	if namespaces, err := own.Namespaces(t.Context()); err != nil || len(namespaces) > 0 {
		t.Errorf("the account's own catalog has %v, %v", namespaces, err)
	}
}

func TestWrongProperties(t *testing.T) {
	for key, value := range map[string]string{"glue.skip-archive": "maybe", "glue.max-retries": "-1", "glue.access-key-id": ""} {
		props := catalogtest.AWSProperties("glue", "http://127.0.0.1:1")
		props["glue.secret-access-key"], props[key] = catalogtest.Secret, value
		opener.Refuses(t, props, key)
	}
}

func TestSilentServer(t *testing.T) {
	opener.GivesUp(t, func(address string) map[string]string { return catalogtest.AWSProperties("glue", "http://"+address) })
}
