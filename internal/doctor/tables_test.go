package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/catalogtest"
	"github.com/icemirror/icemirror/internal/catalog/rest"
	"github.com/icemirror/icemirror/internal/catalog/rest/resttest"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/kms/kmstest"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func TestSourcePermissions(t *testing.T) {
	for _, suffix := range []string{".metadata.json", ".avro", ".parquet"} {
		p := newFixture(t)
		deny(p.Source.Store, suffix, observe.Open)
		p.expect("failed source.storage: "+suffix, "failed sales.orders: credentials of source.storage", "failed tables: nothing")
	}
	p := newFixture(t)
	denyCatalog(p.Source.Catalog, "load")
	p.expect("failed source.storage: credentials of source.catalog", "failed sales.orders: credentials of source.catalog", "failed tables: nothing")
}

func TestASourceThatShowsNoTableIsNotOK(t *testing.T) {
	p := newFixture(t)
	denyCatalog(p.Source.Catalog, "list")
	p.expect("failed source.catalog: credentials of source.catalog")

	p = newFixture(t)
	p.Source.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		if op == "list" {
			return errors.New("the server is confused")
		}
		return proceed()
	})
	p.expect("failed source.catalog: the server is confused")

	p = newFixture(t)
	denyCatalog(p.Source.Catalog, "namespaces")
	p.expect("failed source.catalog: cannot list the source's namespaces")
}

// hiding lists as Lake Formation does for a caller with no grant.
type hiding struct{ catalog.Catalog }

func (hiding) List(context.Context, []string) ([]catalog.Entry, error) { return nil, nil }

func TestASourceThatHidesItsTablesIsNotOK(t *testing.T) {
	for kind, cause := range map[string]string{
		"glue": "Lake Formation", "rest": "may see", "hive": "Ranger", "sql": "name chooses", "hadoop": "folder", "s3tables": "table bucket",
	} {
		p := newFixture(t)
		p.Engine.Source.Catalog = hiding{p.Source.Catalog}
		p.doctor.ReadOnly = true
		p.doctor.Config.Source.Catalog["type"] = kind
		p.doctor.Config.Destination.Catalog["name"] = "default"
		p.expect("failed source.catalog: "+cause, "failed *: "+cause, "failed tables: nothing")
	}
}

func TestOneNamespaceThatCannotBeListedIsNotOK(t *testing.T) {
	p := newFixture(t)
	p.Table("hr.people", tabletest.Options{})
	p.Source.Catalog.Intercept(func(op string, name catalog.Name, proceed func() error) error {
		if op == "list" && name.Namespace[0] == "hr" {
			return catalog.ErrDenied
		}
		return proceed()
	})
	p.expect("failed source.catalog: hr.*: cannot list", "failed hr.*: credentials of source.catalog")
}

func TestListen(t *testing.T) {
	p := newFixture(t)
	cfg := p.doctor.Config
	cfg.Listen = "127.0.0.1:9464"
	p.expect()
	cfg.Listen = ":9464"
	p.expect("warning listen: no login")
	cfg.WebConfigFile = filepath.Join(t.TempDir(), "web.yml")
	p.expect("failed listen: cannot read")
	p.must(os.WriteFile(cfg.WebConfigFile, []byte("basic_auth_users: {ann: $2y$10$"+strings.Repeat("a", 53)+"}"), 0o600))
	p.expect("warning listen: no TLS")
	cfg.Listen = ""
	p.expect("warning listen: no effect")
}

func TestRefusedTables(t *testing.T) {
	p := newFixture(t)
	table := func(name string) *tabletest.Table {
		created := p.Table("sales."+name, tabletest.Options{})
		created.Append(1)
		return created
	}
	kms := kmstest.Start(t, "aws")
	key := map[string]string{"encryption.key-id": kms.CreateKey("k")}
	p.Table("sales.a_encrypted", tabletest.Options{Format: 3, Properties: key, KMS: kms}).Append(1)
	table("b_v4").EditMetadata(func(fields map[string]json.RawMessage) { fields["format-version"] = []byte("4") })
	table("c_outside").AppendAt(1, "file://"+p.Folder+"/elsewhere/x.parquet")
	p.must(p.Disk.Delete(t.Context(), table("d_no_manifest").Files().Manifests[0]))
	p.must(p.Disk.Delete(t.Context(), table("e_no_data").Files().Data[0]))

	table("f_diverged")
	p.Sync("sales.f_diverged", replication.Synced)
	tabletest.Open(t, p.Disk, p.Destination.Catalog.Catalog, p.Name("sales.f_diverged")).Append(1)
	table("g_held")
	p.Sync("sales.g_held", replication.Synced)
	p.must(p.Source.Catalog.Drop(t.Context(), p.Name("sales.g_held")))
	table("g_held")

	findings := p.expect(
		"failed sales.a_encrypted: the config has no source.kms", "failed sales.b_v4: format version 4",
		"failed sales.c_outside: add to source.allow: file://"+p.Folder+"/elsewhere",
		"failed sales.d_no_manifest: the source lacks", "failed sales.e_no_data: .parquet",
		"failed sales.f_diverged: did not make", "failed sales.g_held: icemirror release")
	if last := findings[len(findings)-1]; !strings.HasPrefix(last.Detail, "1 of 8 can be replicated; a sync would copy 1 file") {
		t.Errorf("the summary is %+v", last)
	}
}

// mixed also lists a table that is not Iceberg's.
type mixed struct{ catalog.Catalog }

func (m mixed) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	entries, err := m.Catalog.List(ctx, namespace)
	return append(entries, catalog.Entry{Name: catalog.Name{Namespace: namespace, Table: "legacy"}, Foreign: "a Delta table"}), err
}

func TestForeignEntry(t *testing.T) {
	p := newFixture(t)
	p.Engine.Source.Catalog = mixed{p.Source.Catalog}
	p.expect("failed sales.legacy: a Delta table")
}

func TestViewWithNoHome(t *testing.T) {
	p := newFixture(t)
	history, name := catalogtest.NewHistory(p.Source.Warehouse+"/recent"), p.Name("sales.recent")
	history.View, name.View = true, true
	version := history.Version(0)
	p.must(p.Disk.Put(t.Context(), version.Location, version.Metadata, store.CreateOnly))
	_, err := p.Source.Catalog.Create(t.Context(), name, version)
	p.must(err)
	p.expect()

	p.useDestination(rest.Open(t.Context(), resttest.Start(t, resttest.Options{Without: []string{"/register-view"}}).Props()))
	p.expect("failed sales.recent: no register-view")
}

func TestNamesThatDifferOnlyInCase(t *testing.T) {
	p := newFixture(t)
	p.Table("sales.Orders", tabletest.Options{})
	p.expect()
	p.doctor.Config.Destination.Catalog["type"] = "glue"
	p.expect("failed sales.orders: ignores case")
}

// dead counts the reads that it leaves unanswered.
type dead struct {
	store.Store
	reads *atomic.Int64
}

func (d dead) Open(ctx context.Context, _ string, _, _ int64) (io.ReadCloser, store.Object, error) {
	d.reads.Add(1)
	<-ctx.Done()
	return nil, store.Object{}, ctx.Err()
}

// instant answers without the disk, so that only the store can run out of time.
type instant struct{ catalog.Catalog }

func (instant) Load(context.Context, catalog.Name) (catalog.Pointer, error) {
	return catalog.Pointer{Location: "s3://bucket/metadata.json"}, nil
}

func TestDeadSourceIsNotAskedForEveryTable(t *testing.T) {
	p := newFixture(t)
	var reads atomic.Int64
	p.Engine.Source.Store, p.Engine.Source.Catalog = dead{p.Disk, &reads}, instant{}
	p.doctor.Timeout = time.Millisecond
	var found Finding
	p.doctor.Report = func(finding Finding) { found = finding }
	var tables []selection.Table
	for i := range 500 {
		tables = append(tables, p.Request(fmt.Sprintf("sales.t%d", i)).Table)
	}
	(&exam{Doctor: p.doctor, redactor: p.doctor.Config.Redactor()}).readSource(t.Context(), tables)
	if reads.Load() > tablesAtOnce || found.Status != Failed || !strings.Contains(found.Detail, "500 of 500") {
		t.Errorf("%d reads, and %+v", reads.Load(), found)
	}
}

func TestADamagedManifestIsNamed(t *testing.T) {
	p := newFixture(t)
	path := p.orders.Files().Manifests[0]
	p.must(p.Disk.Put(t.Context(), path, []byte("not Avro"), store.Replace))
	_, err := firstLiveFile(t.Context(), replica.Manifests{Store: p.Disk}, &metadata.Snapshot{Manifests: []string{path}})
	if err == nil || !strings.HasPrefix(err.Error(), path+": ") {
		t.Errorf("got %v", err)
	}
}
