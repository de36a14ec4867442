package doctor

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/sql"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/spy"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// fixture is a healthy pair with one table, until a test plants a fault.
type fixture struct {
	*passtest.Pair
	t      *testing.T
	doctor Doctor
	orders *tabletest.Table
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	p := &fixture{Pair: passtest.New(t), t: t}
	p.orders = p.Table("sales.orders", tabletest.Options{})
	p.orders.Append(3)
	cfg, err := config.Load(p.ConfigFile("signing-key: audit.key\n"))
	p.must(err)
	_, err = report.GenerateKey(cfg.SigningKey)
	p.must(err)
	p.doctor = Doctor{Config: cfg, Engine: p.Engine, Selector: p.Selector(), Timeout: time.Minute}
	return p
}

func (p *fixture) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *fixture) examine(ctx context.Context) (findings []Finding) {
	p.doctor.Report = func(finding Finding) { findings = append(findings, finding) }
	p.doctor.Run(ctx)
	return findings
}

func aboutRecovery(f Finding) bool {
	return slices.Contains([]job{drillJob, promoteJob, failbackJob}, job(f.Check))
}

// expect wants exactly these warnings and failures, each as "status check-or-table: words in its detail or fix".
// It leaves out those about recovery.
func (p *fixture) expect(want ...string) []Finding {
	p.t.Helper()
	return p.compare(slices.DeleteFunc(p.examine(p.t.Context()), aboutRecovery), want)
}

func (p *fixture) compare(findings []Finding, want []string) []Finding {
	p.t.Helper()
	var got []string
	for _, f := range findings {
		if f.Status == OK || f.Status == Skipped {
			continue
		}
		if f.Fix == "" {
			p.t.Errorf("%+v does not say how to fix it", f)
		}
		head := fmt.Sprintf("%s %s: ", f.Status, f.Check)
		if f.Table != "" {
			head = fmt.Sprintf("%s %s: ", f.Status, f.Table)
		}
		text := f.Detail + " / " + f.Fix
		if len(got) < len(want) {
			if words, ok := strings.CutPrefix(want[len(got)], head); ok && strings.Contains(text, words) {
				text = words
			}
		}
		got = append(got, head+text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		p.t.Errorf("findings (-want +got):\n%s", diff)
	}
	return findings
}

// leftovers returns the destination's files and the names in its sales namespace.
func (p *fixture) leftovers() (left []string) {
	p.t.Helper()
	p.must(p.Disk.List(p.t.Context(), p.Destination.Warehouse, "", func(object store.Object) error {
		left = append(left, object.Path)
		return nil
	}))
	entries, _ := p.Destination.Catalog.Catalog.List(p.t.Context(), []string{"sales"})
	for _, entry := range entries {
		left = append(left, entry.Name.String())
	}
	return left
}

func (p *fixture) expectClean() {
	p.t.Helper()
	if left := p.leftovers(); len(left) > 0 {
		p.t.Errorf("left at the destination: %q", left)
	}
}

func deny(s *spy.Store, suffix string, ops ...observe.Op) {
	s.Intercept(func(call spy.Call, proceed func() error) error {
		if slices.Contains(ops, call.Op) && strings.HasSuffix(call.Path, suffix) {
			return fmt.Errorf("%s: %w", call.Path, store.ErrDenied)
		}
		return proceed()
	})
}

func denyCatalog(c *passtest.Catalog, ops ...string) {
	c.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		if slices.Contains(ops, op) {
			return catalog.ErrDenied
		}
		return proceed()
	})
}

func expectOnlyReads(t *testing.T, side passtest.Side) {
	t.Helper()
	for _, call := range side.Store.Calls() {
		if !slices.Contains([]observe.Op{observe.Open, observe.Stat, observe.List, observe.Folders}, call.Op) {
			t.Errorf("%s %s", call.Op, call.Path)
		}
	}
	for _, op := range side.Catalog.Calls() {
		if !slices.Contains([]string{"namespaces", "list", "load"}, op) {
			t.Errorf("the catalog got a %s", op)
		}
	}
}

func checksOf(findings []Finding, statuses ...Status) (checks []string) {
	for _, finding := range findings {
		if slices.Contains(statuses, finding.Status) {
			checks = append(checks, finding.Check)
		}
	}
	slices.Sort(checks)
	return checks
}

func TestHealthyPairPassesAndIsLeftAsItWas(t *testing.T) {
	p := newFixture(t)
	findings := p.expect()
	if skipped := checksOf(findings, Skipped); len(skipped) > 0 {
		t.Errorf("skipped %q", skipped)
	}
	expectOnlyReads(t, p.Source)
	p.expectClean()
	if _, err := os.Stat(p.doctor.Config.State); err == nil {
		t.Error("the state file was created")
	}

	p.Reset()
	p.doctor.ReadOnly = true
	if diff := cmp.Diff(checksOf(findings, OK), checksOf(p.expect(), OK, Skipped)); diff != "" {
		t.Errorf("read-only passes over checks in silence:\n%s", diff)
	}
	expectOnlyReads(t, p.Destination)
}

func TestLocalFaults(t *testing.T) {
	for want, plant := range map[string]func(*fixture, *config.Config){
		"warning config: s3.region": func(p *fixture, cfg *config.Config) {
			cfg.Source.Storage = config.Properties{"s3.regoin": "x"}
			p.doctor.Warnings = cfg.Warnings([]string{"s3.endpoint", "s3.region"})
		},
		`warning config: engines that call it "prod"`: func(p *fixture, cfg *config.Config) {
			cfg.Source.Catalog["name"] = "prod"
			p.doctor.Warnings = cfg.Warnings(nil)
		},
		"warning config: by another name": func(_ *fixture, cfg *config.Config) { cfg.Source.Catalog["type"] = "glue" },
		`warning config: one of ["standby"]`: func(p *fixture, cfg *config.Config) {
			engines, err := sql.Open(p.t.Context(), map[string]string{"uri": cfg.Destination.Catalog["uri"], "name": "standby"})
			p.must(err)
			defer engines.Close()
			_, err = engines.Create(p.t.Context(), p.Name("own.table"), catalog.Version{Location: "none"})
			p.must(err)
		},
		"failed state: not a directory": func(_ *fixture, cfg *config.Config) { cfg.State = filepath.Join(cfg.SigningKey, "state.db") },
		"warning state: is no state file": func(p *fixture, cfg *config.Config) {
			p.must(os.WriteFile(cfg.State, []byte(strings.Repeat("notes\n", 4000)), 0o600))
		},
		"warning signing-key: unsigned":      func(_ *fixture, cfg *config.Config) { cfg.SigningKey = "" },
		"failed signing-key: PRIVATE KEY":    func(_ *fixture, cfg *config.Config) { cfg.SigningKey += ".pub" },
		"warning signing-key: every user of": func(p *fixture, cfg *config.Config) { p.must(os.Chmod(cfg.SigningKey, fs.ModePerm)) },
	} {
		t.Run(want, func(t *testing.T) {
			p := newFixture(t)
			plant(p, p.doctor.Config)
			p.expect(want)
			if moved, _ := filepath.Glob(filepath.Join(p.Folder, "*.damaged-*")); len(moved) > 0 {
				t.Errorf("moved a file to %s", moved)
			}
		})
	}
}

func TestStateFileMayBeInUse(t *testing.T) {
	p := newFixture(t)
	index, err := ledger.OpenIndex(p.doctor.Config.State)
	p.must(err)
	if detail := p.expect()[1].Detail; !strings.Contains(detail, "in use") {
		t.Errorf("while held: %s", detail)
	}
	p.must(index.Close())
	if detail := p.expect()[1].Detail; !strings.Contains(detail, "opens") {
		t.Errorf("once free: %s", detail)
	}
}

func TestSecretsAreHidden(t *testing.T) {
	p := newFixture(t)
	const secret = "wJalrXUtnFEMI7K7MDENG"
	p.doctor.Config.Source.Storage = config.Properties{"s3.secret-access-key": secret}
	p.Source.Store.Intercept(func(spy.Call, func() error) error { return fmt.Errorf("%w: bad key %s", store.ErrDenied, secret) })
	p.expect("failed source.storage: bad key [redacted]", "failed sales.orders: bad key [redacted]", "failed tables: nothing")
}
