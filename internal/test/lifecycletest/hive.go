package lifecycletest

import (
	"crypto/rand"
	"net"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/hive/hivetest"
)

// hiveClient follows Java's HiveTableOperations and HiveViewOperations, with locks off.
type hiveClient struct {
	*Site
	api *hms.ThriftHiveMetastoreClient
}

const hiveView = "VIRTUAL_VIEW"

func startHive(t *testing.T, s *Site) {
	s.Catalog = hivetest.Start(t).Properties
	socket, err := net.Dial("tcp", strings.TrimPrefix(s.Catalog["uri"], "thrift://"))
	must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	wire := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(socket), nil)
	s.client = hiveClient{s, hms.NewThriftHiveMetastoreClient(thrift.NewTStandardClient(wire, wire))}
}

func (c hiveClient) names(t *testing.T, namespace string) (names []catalog.Name) {
	tables, err := c.api.GetAllTables(t.Context(), namespace)
	must(t, err)
	for _, table := range tables {
		name := catalog.Name{Namespace: []string{namespace}, Table: table}
		name.View = c.table(t, name).TableType == hiveView
		names = append(names, name)
	}
	return names
}

func (c hiveClient) table(t *testing.T, name catalog.Name) *hms.Table {
	t.Helper()
	found, err := c.api.GetTableReq(t.Context(), &hms.GetTableRequest{DbName: name.Namespace[0], TblName: name.Table})
	must(t, err)
	return found.Table
}

func hiveType(name catalog.Name) string { return forKind(name.View, "ICEBERG", "ICEBERG-VIEW") }

func (c hiveClient) load(t *testing.T, name catalog.Name) version {
	parameters := c.table(t, name).Parameters
	if kind := parameters["table_type"]; !strings.EqualFold(kind, hiveType(name)) {
		t.Fatalf("%s has the table_type %q", name, kind)
	}
	return c.read(t, parameters["metadata_location"])
}

func (c hiveClient) create(t *testing.T, name catalog.Name, draft document) {
	mustBut[*hms.AlreadyExistsException](t, c.api.CreateDatabase(t.Context(), &hms.Database{Name: name.Namespace[0]}))
	draft = c.place(name, draft)
	must(t, c.api.CreateTableWithEnvironmentContext(t.Context(), &hms.Table{
		DbName: name.Namespace[0], TableName: name.Table,
		TableType:  forKind(name.View, "EXTERNAL_TABLE", hiveView),
		Sd:         &hms.StorageDescriptor{Location: get[string](draft, "location"), SerdeInfo: &hms.SerDeInfo{}},
		Parameters: map[string]string{"table_type": hiveType(name), "metadata_location": c.write(t, draft)},
	}, &hms.EnvironmentContext{}))
}

func (c hiveClient) alter(t *testing.T, table *hms.Table) {
	must(t, c.api.AlterTableWithEnvironmentContext(t.Context(), table.DbName, table.TableName, table, &hms.EnvironmentContext{}))
}

func (c hiveClient) commit(t *testing.T, name catalog.Name, from version, to document) {
	table := c.table(t, name)
	table.Parameters["metadata_location"] = c.write(t, to)
	table.Parameters["previous_metadata_location"] = from.Location
	c.alter(t, table)
}

func (c hiveClient) drop(t *testing.T, name catalog.Name) {
	must(t, c.api.DropTable(t.Context(), name.Namespace[0], name.Table, false))
}

// incarnation is an owner, which it gives to a table that has not had one from it.
func (c hiveClient) incarnation(t *testing.T, name catalog.Name) string {
	table := c.table(t, name)
	if !strings.HasPrefix(table.Owner, "team-") {
		table.Owner = "team-" + rand.Text()
		c.alter(t, table)
	}
	return table.Owner
}
