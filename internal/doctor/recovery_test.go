package doctor

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/spy"
)

// expectRecovery is expect for the findings about drill, promote and failback alone.
func (p *fixture) expectRecovery(want ...string) []Finding {
	p.t.Helper()
	findings := slices.DeleteFunc(p.examine(p.t.Context()), func(f Finding) bool { return !aboutRecovery(f) })
	expectOnlyReads(p.t, p.Source)
	return p.compare(findings, want)
}

func TestFailbackIsNeverCalledPossibleWithoutAWrite(t *testing.T) {
	p := newFixture(t)
	findings := p.expectRecovery()
	if got := checksOf(findings, OK); !slices.Equal(got, []string{"drill", "promote"}) || !strings.Contains(findings[2].Detail, "--rehearse") {
		t.Errorf("got %+v", findings)
	}
	p.doctor.ReadOnly = true
	if findings = p.expectRecovery(); len(checksOf(findings, Skipped)) != len(jobs) {
		t.Errorf("with --read-only: %+v", findings)
	}
}

type unwritable struct{ catalog.Catalog }

func (unwritable) MayWrite(context.Context) error { return catalog.ErrDenied }

func TestObstaclesToRecovery(t *testing.T) {
	for name, c := range map[string]struct {
		plant func(*fixture)
		want  []string
	}{
		"no delete": {
			func(p *fixture) { deny(p.Destination.Store, "", observe.Delete) },
			[]string{"warning drill: the policy driller"},
		},
		"delete only in clones": {plant: func(p *fixture) {
			p.Destination.Store.Intercept(func(call spy.Call, proceed func() error) error {
				if call.Op == observe.Delete && !strings.Contains(call.Path, replica.DrillSubfolder) {
					return store.ErrDenied
				}
				return proceed()
			})
		}},
		"no drop": {
			func(p *fixture) { denyCatalog(p.Destination.Catalog, "drop") },
			[]string{"warning drill: dropping tables"},
		},
		"no swap": {
			func(p *fixture) { denyCatalog(p.Destination.Catalog, "swap") },
			[]string{"warning drill: updating tables", "warning promote: updating tables", "warning failback: updating tables"},
		},
		"read-only source catalog": {
			func(p *fixture) { p.Engine.Source.Catalog = unwritable{p.Source.Catalog} },
			[]string{"warning failback: source.catalog may not be written to"},
		},
		"source read from a copy": {
			func(p *fixture) {
				moved := p.Source.Warehouse + "-moved"
				p.must(os.CopyFS(strings.TrimPrefix(moved, "file://"), os.DirFS(strings.TrimPrefix(p.Source.Warehouse, "file://"))))
				p.Engine.Source.ReadFrom = map[string]string{p.Source.Warehouse: moved}
			},
			[]string{"warning failback: such as sales.orders, source.read-from"},
		},
		"source that is a replica": {
			func(p *fixture) {
				p.orders.SetProperties(map[string]string{metadata.Role: metadata.RoleReplica, metadata.Receipts: "s3://other/orders/_icemirror"})
			},
			[]string{"warning failback: itself a replica"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newFixture(t)
			c.plant(p)
			p.expectRecovery(c.want...)
		})
	}
}

// unregistering is a catalog that serves tables, and takes no new one.
type unregistering struct{ catalog.Catalog }

func (unregistering) Admit(context.Context, catalog.Name) error { return catalog.ErrUnsupported }

func TestSourceThatCannotHoldStrandedCommits(t *testing.T) {
	p := newFixture(t)
	p.Engine.Source.Catalog = unregistering{p.Source.Catalog}
	p.expectRecovery("warning failback: stranded commits")
}
