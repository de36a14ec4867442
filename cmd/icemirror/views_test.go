package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/rest"
	"github.com/icemirror/icemirror/internal/catalog/rest/resttest"
	"github.com/icemirror/icemirror/internal/catalog/sql"
	iceview "github.com/icemirror/icemirror/internal/iceberg/view"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

const salesAsDR = `{match: "sales.*", as: "dr.*"}`

// lakehouse is two empty catalogs, which engines call prod and standby.
type lakehouse struct {
	t                   *testing.T
	folder              string
	source, destination lakeSite
}

type lakeSite struct {
	catalog.Catalog
	props     map[string]string
	warehouse string
}

func newLakehouse(t *testing.T) *lakehouse {
	t.Parallel()
	l := &lakehouse{t: t, folder: t.TempDir()}
	l.source, l.destination = l.sqlSite("prod"), l.sqlSite("standby")
	return l
}

func (l *lakehouse) sqlSite(name string) lakeSite {
	props := map[string]string{"type": "sql", "name": name, "uri": "sqlite:///" + filepath.Join(l.folder, name+".db")}
	c, err := sql.Open(l.t.Context(), props)
	return l.site(name, props, c, err)
}

func (l *lakehouse) restSite(name string) lakeSite {
	props := resttest.Start(l.t, resttest.Options{}).Props()
	props["name"] = name
	c, err := rest.Open(l.t.Context(), props)
	return l.site(name, props, c, err)
}

func (l *lakehouse) site(name string, props map[string]string, c catalog.Catalog, err error) lakeSite {
	must(l.t, err)
	l.t.Cleanup(func() { _ = c.Close() })
	return lakeSite{c, props, "file://" + filepath.Join(l.folder, name)}
}

// configure takes the config's tables, and any further YAML.
func (l *lakehouse) configure(tables, more string) {
	source, _ := json.Marshal(l.source.props)
	destination, _ := json.Marshal(l.destination.props)
	must(l.t, os.WriteFile(filepath.Join(l.folder, "icemirror.yaml"), fmt.Appendf(nil,
		"source: {catalog: %s}\ndestination: {catalog: %s, warehouse: %q}\ntables: [%s]\n%s",
		source, destination, l.destination.warehouse, tables, more), 0o600))
}

func (l *lakehouse) run(code int, command string) outcome {
	l.t.Helper()
	return expect(l.t, code, append(strings.Fields(command), "-c", filepath.Join(l.folder, "icemirror.yaml"))...)
}

func (l *lakehouse) name(text string, isView bool) catalog.Name {
	name, err := catalog.ParseName(text)
	must(l.t, err)
	name.View = isView
	return name
}

func (l *lakehouse) addTables(names ...string) {
	for _, name := range names {
		options := tabletest.Options{Catalog: l.source.Catalog, Name: l.name(name, false)}
		tabletest.New(l.t, local.New(), l.source.warehouse+"/"+name, options).Append(2)
	}
}

// defineView creates a view, or gives it its next version, as an engine would.
func (l *lakehouse) defineView(at lakeSite, name string, defaults iceview.Defaults, query string) {
	l.t.Helper()
	ctx := l.t.Context()
	content := fmt.Appendf(nil, `{"view-uuid":%q,"format-version":1,"location":%q,"properties":{},"versions":[],"version-log":[],
"schemas":[{"schema-id":0,"type":"struct","fields":[{"id":1,"name":"id","required":false,"type":"long"}]}]}`,
		uuid.NewString(), at.warehouse+"/"+name)
	pointer, missing := at.Load(ctx, l.name(name, true))
	if missing == nil {
		content = l.readView(at, name).JSON
	}
	var doc map[string]any
	must(l.t, json.Unmarshal(content, &doc))
	versions := doc["versions"].([]any)
	id := len(versions) + 1
	doc["current-version-id"] = id
	doc["version-log"] = append(doc["version-log"].([]any), map[string]int{"version-id": id, "timestamp-ms": id})
	doc["versions"] = append(versions, map[string]any{
		"version-id": id, "timestamp-ms": id, "schema-id": 0, "summary": map[string]string{},
		"default-catalog": defaults.Catalog, "default-namespace": defaults.Namespace,
		"representations": []map[string]string{{"type": "sql", "dialect": "spark", "sql": query}},
	})
	content, err := json.Marshal(doc)
	must(l.t, err)
	version := catalog.Version{Location: fmt.Sprintf("%s/metadata/%05d-%s.metadata.json", doc["location"], id+10, rand.Text()), Metadata: content}
	must(l.t, store.Ensure(ctx, local.New(), version.Location, content))
	if missing == nil {
		_, err = at.Swap(ctx, l.name(name, true), pointer, version)
	} else {
		_, err = at.Create(ctx, l.name(name, true), version)
	}
	must(l.t, err)
}

func (l *lakehouse) readView(at lakeSite, name string) replica.Found {
	l.t.Helper()
	found, err := replica.Destination{Catalog: at.Catalog, Store: local.New()}.AsSource().Find(l.t.Context(), l.name(name, true))
	must(l.t, err)
	return found
}

func (l *lakehouse) expectDefaults(at lakeSite, name string, want ...iceview.Defaults) {
	l.t.Helper()
	parsed, err := iceview.Parse(l.readView(at, name).JSON)
	must(l.t, err)
	var got []iceview.Defaults
	for _, version := range parsed.Versions {
		got = append(got, version.Defaults)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		l.t.Fatalf("the defaults of %s (-want +got):\n%s", name, diff)
	}
}

func (o outcome) lacks(t *testing.T, words ...string) {
	t.Helper()
	for _, word := range words {
		if o.has(word) {
			t.Errorf("%q is in:\n%s%s", word, o.stdout, o.stderr)
		}
	}
}

var (
	inProd    = iceview.Defaults{Catalog: "prod", Namespace: []string{"sales"}}
	inStandby = iceview.Defaults{Catalog: "standby", Namespace: []string{"dr"}}
)

func TestAViewReadsTheTablesOfTheSideThatHoldsIt(t *testing.T) {
	for _, kind := range []string{"sql", "rest"} {
		t.Run(kind, func(t *testing.T) {
			l := newLakehouse(t)
			if kind == "rest" {
				l.source, l.destination = l.restSite("prod"), l.restSite("standby")
			}
			l.addTables(ordersTable)
			elsewhere := iceview.Defaults{Catalog: "other", Namespace: []string{"sales"}}
			l.defineView(l.source, "sales.v", elsewhere, "SELECT 1")
			l.defineView(l.source, "sales.v", inProd, "SELECT id FROM orders")
			l.configure(salesAsDR, "")
			l.run(0, "sync")
			l.expectDefaults(l.destination, "dr.v", elsewhere, inStandby)
			for _, command := range []string{"doctor", "verify", "verify --offline", "drill", "promote --without-source --yes"} {
				l.run(0, command).lacks(t, "the view")
			}

			l.defineView(l.destination, "dr.v", inStandby, "SELECT id FROM orders WHERE id > 1")
			l.run(0, "failback --yes")
			l.run(0, finishing).lacks(t, "stranded")
			l.expectDefaults(l.source, "sales.v", elsewhere, inProd, inProd)
			l.expectDefaults(l.destination, "dr.v", elsewhere, inStandby, inStandby)
			l.run(0, "sync")
			l.run(0, "verify").lacks(t, "the view")
		})
	}
}

func TestAViewThatIsCreatedInAnOutageComesHome(t *testing.T) {
	l := newLakehouse(t)
	l.addTables(ordersTable)
	l.configure(salesAsDR, "")
	l.run(0, "sync")
	l.run(0, "promote --without-source --yes")
	l.defineView(l.destination, "dr.short", inStandby, "SELECT id FROM orders")
	l.defineView(l.destination, "dr.long", inStandby, "SELECT id FROM dr.orders, standby.dr.orders")
	for _, command := range []string{"failback --dry-run", finishing} {
		l.run(0, command).says(t, "names dr.orders, which the source calls", "names standby.dr.orders").lacks(t, "names orders")
	}
	l.run(0, "sync")
	l.expectDefaults(l.source, "sales.short", inProd)
	l.expectDefaults(l.destination, "dr.short", inStandby)
	l.run(0, "verify sales.short").lacks(t, "the view")
}

func TestAViewThatWouldNotReadTheReplicasIsNamedBeforehand(t *testing.T) {
	l := newLakehouse(t)
	l.addTables(ordersTable, linesTable, "sales.secret", "hr.staff")
	l.defineView(l.source, "sales.v", inProd,
		"WITH w AS (SELECT 1) SELECT 1 FROM w, ORDERS, prod.sales.orders, lines, secret, hr.staff, gone, lake.a.b")
	l.configure(salesAsDR+`, {match: sales.lines, as: dr.items}, "!sales.secret"`, "")
	l.run(0, "sync")
	for _, command := range []string{"doctor", "verify", "verify --offline", "drill", "promote --without-source --dry-run"} {
		got := l.run(0, command).says(t,
			"names prod.sales.orders, in the source's catalog",
			"reads sales.orders, but the replica of sales.orders is called dr.orders",
			"reads dr.lines, but the replica of sales.lines is called dr.items",
			"reads sales.secret, which is not replicated", "reads hr.staff, which is not replicated",
			"reads sales.gone, which is not replicated", "names lake.a.b, which is not replicated")
		got.lacks(t, "ORDERS")
		got.lacks(t, "sales.w")
	}
}

// Without names for the catalogs, a replica has the source's defaults, as those of earlier releases have.
func (l *lakehouse) syncUnmapped() (mapped iceview.Defaults) {
	l.source = l.restSite("")
	l.addTables(ordersTable)
	l.defineView(l.source, "sales.v", inProd, "SELECT id FROM orders")
	l.configure("sales.*", "")
	l.run(0, "sync")
	l.expectDefaults(l.destination, "sales.v", inProd)
	l.run(0, "verify").says(l.t, "default catalog is prod, which may be the source's")
	l.source.props["name"] = "prod"
	l.configure("sales.*", "")
	l.run(0, "verify").says(l.t, "view-unmapped")
	return iceview.Defaults{Catalog: "standby", Namespace: inProd.Namespace}
}

func (l *lakehouse) loseAndRepair(name string) {
	l.t.Helper()
	must(l.t, os.Remove(strings.TrimPrefix(l.readView(l.destination, name).Pointer.Location, "file://")))
	l.run(0, "verify --repair").says(l.t, "repaired")
}

func TestAnUnmappedViewVerifiesAndIsBroughtUpToDate(t *testing.T) {
	l := newLakehouse(t)
	mapped := l.syncUnmapped()
	l.loseAndRepair("sales.v")
	l.run(0, "sync sales.v").says(t, "synced")
	l.loseAndRepair("sales.v")
	l.expectDefaults(l.destination, "sales.v", mapped)
	l.run(0, "sync sales.v").says(t, "unchanged")
	l.run(0, "verify").lacks(t, "the view")
}

func TestAnUnmappedViewGoesOnInACatalogThatChangesNoVersion(t *testing.T) {
	l := newLakehouse(t)
	l.destination = l.restSite("standby")
	mapped := l.syncUnmapped()
	l.run(0, "sync").says(t, "drop its replica and sync again")
	l.defineView(l.source, "sales.v", inProd, "SELECT id FROM orders WHERE id > 1")
	l.run(0, "sync").lacks(t, "cannot be mapped")
	l.expectDefaults(l.destination, "sales.v", inProd, mapped)
	l.run(0, "promote --without-source --yes")
	l.run(0, finishing)
	l.expectDefaults(l.source, "sales.v", inProd, inProd)

	must(t, l.destination.Drop(t.Context(), l.name("sales.v", true)))
	l.run(0, "sync")
	l.expectDefaults(l.destination, "sales.v", mapped, mapped)
}
