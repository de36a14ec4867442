package doctor

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/hadoop"
	"github.com/icemirror/icemirror/internal/catalog/rest"
	"github.com/icemirror/icemirror/internal/catalog/rest/resttest"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/spy"
)

func TestMissingStoragePermissions(t *testing.T) {
	for op, want := range map[observe.Op]string{
		observe.Folders:      "failed destination.storage: listing and reading",
		observe.Put:          "failed destination.write: creating files",
		observe.Open:         "failed destination.read: reading and listing",
		observe.Begin:        "failed destination.multipart: uploads in parts",
		observe.Commit:       "failed destination.multipart: uploads in parts",
		observe.Delete:       "warning destination.delete: if they are to prune",
		observe.AbortUploads: "warning destination.delete: unfinished uploads",
	} {
		t.Run(string(op), func(t *testing.T) {
			p := newFixture(t)
			deny(p.Destination.Store, "", op)
			if p.expect(want); op != observe.Delete {
				p.expectClean()
			}
		})
	}
}

func TestMissingCatalogPermissions(t *testing.T) {
	for ops, want := range map[string]string{
		"load namespaces": "failed destination.catalog: credentials of destination.catalog",
		"create":          "failed destination.create: registering tables",
		"swap":            "failed destination.swap: updating tables",
		"drop":            "warning destination.drop: the empty table sales.icemirror_doctor_",
	} {
		t.Run(ops, func(t *testing.T) {
			p := newFixture(t)
			denyCatalog(p.Destination.Catalog, strings.Fields(ops)...)
			if p.expect(want); ops != "drop" {
				p.expectClean()
			}
		})
	}
}

// quirky is a store that falls short of its interface without saying so.
type quirky struct {
	store.Store
	putMode, uploadMode store.Mode
	skew                time.Duration
	staleListing        bool
}

func (q quirky) Put(ctx context.Context, path string, data []byte, _ store.Mode) error {
	return q.Store.Put(ctx, path, data, q.putMode)
}

func (q quirky) Begin(ctx context.Context, path string, partSize int64, _ store.Mode) (store.Upload, error) {
	return q.Store.Begin(ctx, path, partSize, q.uploadMode)
}

func (q quirky) Stat(ctx context.Context, path string) (store.Object, error) {
	object, err := q.Store.Stat(ctx, path)
	object.Modified = object.Modified.Add(q.skew)
	return object, err
}

func (q quirky) List(ctx context.Context, folder, after string, visit func(store.Object) error) error {
	if q.staleListing {
		return nil
	}
	return q.Store.List(ctx, folder, after, visit)
}

func TestStoresThatMisbehave(t *testing.T) {
	for want, files := range map[string]quirky{
		"failed destination.create-only: If-None-Match":   {putMode: store.Replace},
		"warning destination.multipart: replaced a file":  {uploadMode: store.Replace},
		"failed destination.read: missing from a listing": {staleListing: true},
		"warning clock: ahead of":                         {skew: -30 * time.Second},
		"failed clock: behind":                            {skew: time.Hour},
	} {
		t.Run(want, func(t *testing.T) {
			p := newFixture(t)
			files.Store = p.Disk
			p.Engine.Destination.Store = files
			p.expect(want)
		})
	}
}

// careless swaps from whatever the pointer now is.
type careless struct{ catalog.Catalog }

func (c careless) Swap(ctx context.Context, name catalog.Name, _ catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	now, err := c.Load(ctx, name)
	if err != nil {
		return now, err
	}
	return c.Catalog.Swap(ctx, name, now, to)
}

func TestStaleSwapThatIsAccepted(t *testing.T) {
	p := newFixture(t)
	p.Engine.Destination.Catalog = careless{p.Destination.Catalog}
	p.expect("failed destination.conditional: was accepted")
	p.expectClean()
}

func (p *fixture) useDestination(c catalog.Catalog, err error) {
	p.t.Helper()
	p.must(err)
	p.t.Cleanup(func() { _ = c.Close() })
	p.Engine.Destination.Catalog, p.Destination.Catalog.Catalog = c, c
}

func TestRESTIsConditionalOnlyWithoutOverwrite(t *testing.T) {
	for overwrite, want := range map[bool][]string{false: nil, true: {"warning destination.conditional: is not conditional"}} {
		p := newFixture(t)
		p.useDestination(rest.Open(t.Context(), resttest.Start(t, resttest.Options{Overwrite: overwrite}).Props()))
		p.expect(want...)
		p.expectClean()
	}
}

func TestHadoopCatalogIsTriedAndLeftClean(t *testing.T) {
	p := newFixture(t)
	p.useDestination(hadoop.Open(t.Context(), map[string]string{"warehouse": p.Destination.Warehouse}, p.Disk))
	if skipped := checksOf(p.expect(), Skipped); len(skipped) > 0 {
		t.Errorf("skipped %q", skipped)
	}
	p.expectClean()
}

func TestInterruptedRunClearsUp(t *testing.T) {
	p := newFixture(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	p.Destination.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		if op == "swap" {
			interrupt()
		}
		return proceed()
	})
	if p.examine(ctx); ctx.Err() == nil {
		t.Fatal("no swap was tried")
	}
	p.expectClean()
}

func TestKilledRunIsClearedUpOnceItIsOld(t *testing.T) {
	for age, stays := range map[time.Duration]bool{time.Minute: true, time.Hour: false} {
		p := newFixture(t)
		// A run that can remove nothing leaves what a killed one would.
		denyCatalog(p.Destination.Catalog, "drop")
		p.doctor.Report = func(Finding) {}
		killed := &exam{Doctor: p.doctor, redactor: p.doctor.Config.Redactor()}
		earlier := killed.newScratch(time.Now().Add(-age))
		killed.tryTable(t.Context(), earlier, earlier.table([]string{"sales"}))
		before := len(p.leftovers())
		denyCatalog(p.Destination.Catalog)

		p.expect()
		if after := p.leftovers(); before == 0 || stays && len(after) != before || !stays && len(after) > 0 {
			t.Errorf("of %d things left %s ago, these stay: %q", before, age, after)
		}
	}
}

func TestWarehouseInsideASourceTableIsNotWrittenTo(t *testing.T) {
	p := newFixture(t)
	p.Engine.Destination.Warehouse = p.orders.Location() + "/copies"
	p.expect("failed overlap: orphan-file removal", "failed sales.orders: overlaps", "failed tables: nothing")
	expectOnlyReads(t, p.Destination)
}

func TestSourceTableInsideTheWarehouse(t *testing.T) {
	p := newFixture(t)
	p.Engine.Destination.Warehouse = p.Source.Warehouse
	p.expect("warning overlap: one disaster")
}

// silent never answers a read.
type silent struct{ *spy.Store }

func (silent) Folders(ctx context.Context, _ string) ([]string, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestSilentStoreEndsWithTheTimeout(t *testing.T) {
	p := newFixture(t)
	p.Engine.Destination.Store, p.doctor.Timeout = silent{p.Destination.Store}, time.Millisecond
	for _, finding := range p.examine(t.Context()) {
		if finding.Check == "destination.storage" && finding.Status == Failed && strings.Contains(finding.Fix, "--timeout") {
			expectOnlyReads(t, p.Destination)
			return
		}
	}
	t.Error("the silence was not reported")
}
