package recovery_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/spy"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

const orders, lines = "s.orders", "s.lines"

var errDown = errors.New("the region is down")

type site struct {
	*passtest.Pair
	t     testing.TB
	table *tabletest.Table
}

func newSite(t testing.TB) site {
	p := passtest.New(t)
	s := site{p, t, p.Table(orders, tabletest.Options{Properties: map[string]string{"gc.enabled": "true"}})}
	s.table.Append(2)
	s.Sync(orders, replication.Synced)
	return s
}

// process is another icemirror, with no index.
type process struct {
	site          site
	engine        *replication.Engine
	sourceProblem error
}

func (p process) recoverySite() recovery.Site {
	return recovery.Site{Destination: p.engine.Destination, Pool: p.engine.Pool, Log: p.engine.Log}
}

func (p process) selectTables(ctx context.Context, args []string) (replica.Selection, error) {
	selector := p.site.Replicas(p.engine)
	selector.Source.Absent = p.sourceProblem
	return selector.Select(ctx, args)
}

type promoter struct {
	recovery.Promoter
	process
	dryRun bool
}

func (s site) promoter(sourceProblem error) promoter {
	return promoter{process: process{s, s.NewEngine(""), sourceProblem}}
}

func (p promoter) Promote(ctx context.Context, args []string) ([]*recovery.Result, error) {
	selected, err := p.selectTables(ctx, args)
	p.Site, p.Sync = p.recoverySite(), p.engine.SyncTables
	return p.Promoter.Promote(ctx, selected, p.dryRun), err
}

func (s site) expect(want replica.Status, words string) func([]*recovery.Result, error) *recovery.Result {
	return func(results []*recovery.Result, err error) *recovery.Result {
		s.t.Helper()
		if err != nil || len(results) == 0 {
			s.t.Fatal(results, err)
		}
		for _, r := range results {
			if text := fmt.Sprint(r.Error, r.Warnings, r.Loss); r.Status != want || !strings.Contains(text, words) {
				s.t.Fatalf("%s is %s (%s), want %s and %q", r.Table, r.Status, text, want, words)
			}
		}
		return results[0]
	}
}

func (s site) properties(name string) map[string]string {
	s.t.Helper()
	document, err := replica.ReadFile(s.t.Context(), s.Disk, s.Pointer(name))
	if err != nil {
		s.t.Fatal(err)
	}
	return document.Properties
}

func failing(op string) func(string, catalog.Name, func() error) error {
	return func(called string, _ catalog.Name, proceed func() error) error {
		if called == op {
			return errDown
		}
		return proceed()
	}
}

func TestAnOutagePromotesWhatIsThere(t *testing.T) {
	s := newSite(t)
	want := s.table.State()
	s.table.Append(1)
	if r := s.expect(recovery.Promoted, "Nothing is known")(s.promoter(errDown).Promote(t.Context(), nil)); r.Lossless() {
		t.Error(r.Loss)
	}
	if got := s.properties(orders); got[metadata.Role] != metadata.RolePrimary || got["gc.enabled"] != "true" || got[metadata.Receipts] == "" {
		t.Error(got)
	}
	s.Sync(orders, replication.Promoted)
	s.Expect(orders, want)
	s.expect(replica.Unchanged, "")(s.promoter(nil).Promote(t.Context(), nil))
}

func TestASwitchoverSyncsFirstAndRefusesAMovingSource(t *testing.T) {
	s := newSite(t)
	s.table.Append(1)
	s.Destination.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		if op == "swap" {
			s.table.Append(1)
		}
		return proceed()
	})
	s.expect(replica.Failed, "still being written to")(s.promoter(nil).Promote(t.Context(), nil))
	s.Destination.Catalog.Intercept(nil)
	s.expect(recovery.Promoted, "nothing is lost")(s.promoter(nil).Promote(t.Context(), nil))
	s.Expect(orders, s.table.State())
}

// The clock is a fake one, so that only silence runs out the patience, and never a slow machine.
func TestSilentStorageBehindALiveCatalogIsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.table.Append(1)
		s.Source.Store.Intercept(func(spy.Call, func() error) error {
			<-t.Context().Done()
			return errDown
		})
		p := s.promoter(nil)
		p.Planned = true
		s.expect(replica.Failed, "--planned")(p.Promote(t.Context(), nil))
		p.Planned = false
		s.expect(recovery.Promoted, s.table.MetadataLocation())(p.Promote(t.Context(), nil))
	})
}

func TestARerunFinishesAPromotionAndAnUnpublishedVersionIsNamed(t *testing.T) {
	s := newSite(t)
	s.table.Append(1)
	s.Destination.Catalog.Intercept(failing("swap"))
	s.Sync(orders, replication.Failed)
	s.expect(replica.Failed, "run it again")(s.promoter(errDown).Promote(t.Context(), nil))
	s.Destination.Catalog.Intercept(nil)
	s.Sync(orders, replication.Promoted)
	s.expect(recovery.Promoted, fmt.Sprint(s.table.Current()))(s.promoter(errDown).Promote(t.Context(), nil))
}

func TestDamageIsRefusedBeforeTheFence(t *testing.T) {
	s := newSite(t)
	if err := s.Disk.Delete(t.Context(), tabletest.Open(t, s.Disk, s.Destination.Catalog, s.Name(orders)).Files().Data[0]); err != nil {
		t.Fatal(err)
	}
	p := s.promoter(errDown)
	s.expect(replica.Failed, "--allow-damage")(p.Promote(t.Context(), nil))
	s.table.Append(1)
	s.Sync(orders, replication.Synced)
	p.AllowDamage = true
	s.expect(recovery.Promoted, "damaged")(p.Promote(t.Context(), nil))
}

func TestPromoteReadsNoDataFile(t *testing.T) {
	s := newSite(t)
	data := tabletest.Open(t, s.Disk, s.Destination.Catalog, s.Name(orders)).Files().Data
	s.Reset()
	s.expect(recovery.Promoted, "")(s.promoter(errDown).Promote(t.Context(), nil))
	for _, call := range s.Destination.Store.Calls() {
		if call.Op == observe.Open && slices.Contains(data, call.Path) {
			t.Error("it read", call.Path)
		}
	}
}

func TestADivergedReplicaIsPromotedWithItsCommit(t *testing.T) {
	s := newSite(t)
	foreign := tabletest.Open(t, s.Disk, s.Destination.Catalog, s.Name(orders))
	foreign.Append(1)
	s.expect(recovery.Promoted, "did not make")(s.promoter(nil).Promote(t.Context(), nil))
	s.Expect(orders, foreign.State())
}

func TestAPrimaryMadeByHandGetsTheFenceThatFailbackNeeds(t *testing.T) {
	s := newSite(t)
	primary := tabletest.Open(t, s.Disk, s.Destination.Catalog, s.Name(orders))
	primary.SetProperties(map[string]string{metadata.Role: metadata.RolePrimary})
	primary.Append(1)
	s.expect(recovery.Promoted, "")(s.promoter(nil).Promote(t.Context(), nil))
	if s.Select().Tables[0].State != replica.Promoted || s.Pointer(orders) != primary.MetadataLocation() {
		t.Error("it is not fenced as it stood")
	}
}

// managing is a catalog that maintains its tables, as S3 Tables does.
type managing struct {
	catalog.Catalog
	catalog.Placer
}

func (managing) Placements() catalog.Placement { return catalog.Placement{Managed: true} }

func TestPromoteSaysThatACatalogsMaintenanceStaysOff(t *testing.T) {
	s := newSite(t)
	p := s.promoter(errDown)
	p.engine.Destination.Catalog = managing{Catalog: p.engine.Destination.Catalog}
	s.expect(recovery.Promoted, "put-table-maintenance-configuration")(p.Promote(t.Context(), nil))
}

// careless is a catalog whose swap overwrites whatever is there.
type careless struct{ catalog.Catalog }

func (careless) Conditional(context.Context) (bool, error) { return false, nil }

func (c careless) Swap(ctx context.Context, name catalog.Name, _ catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	now, err := c.Load(ctx, name)
	if err != nil {
		return now, err
	}
	return c.Catalog.Swap(ctx, name, now, to)
}

// stall runs other just before an engine's nth call to the destination.
func (s site) stall(e *replication.Engine, n int64, other func()) (reached func() bool) {
	var calls atomic.Int64
	step := func(proceed func() error) error {
		if calls.Add(1) == n {
			other()
		}
		return proceed()
	}
	files, tables := spy.New(s.Disk), &passtest.Catalog{Catalog: s.Destination.Catalog.Catalog}
	files.Intercept(func(_ spy.Call, proceed func() error) error { return step(proceed) })
	tables.Intercept(func(_ string, _ catalog.Name, proceed func() error) error { return step(proceed) })
	e.Destination.Store, e.Destination.Catalog = files, tables
	return func() bool { return calls.Load() >= n }
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestPromoteSurvivesAPassAtEveryStepOfEither(t *testing.T) {
	for _, conditional := range []bool{true, false} {
		for _, stalled := range []string{"pass", "promote"} {
			for _, brings := range []string{"commit", "successor"} {
				t.Run(fmt.Sprintf("a %s, %s stalls, conditional %v", brings, stalled, conditional), func(t *testing.T) {
					steps := int64(1)
					for race(t, conditional, stalled == "pass", brings == "successor", steps) {
						steps++
					}
					if steps < 10 {
						t.Errorf("only %d steps were tried", steps)
					}
				})
			}
		}
	}
}

func race(t *testing.T, conditional, stallPass, successor bool, step int64) bool {
	s := newSite(t)
	states := map[int64]tabletest.State{s.table.Current(): s.table.State()}
	if successor {
		s.table.Purge()
		s.table, s.Settings.FollowReplacements = s.Table(orders, tabletest.Options{}), true
	}
	s.table.Append(1)
	states[s.table.Current()] = s.table.State()
	if !conditional {
		s.Destination.Catalog.Catalog = careless{s.Destination.Catalog.Catalog}
	}
	p, doneOrWaiting := s.promoter(errDown), make(chan struct{})
	yield := sync.OnceFunc(func() { close(doneOrWaiting) })
	p.engine.Log = slog.New(slog.NewTextHandler(onWrite(yield), nil))
	var results []*recovery.Result
	var err error
	var promoting sync.WaitGroup
	promote := func() {
		defer yield()
		results, err = p.Promote(t.Context(), nil)
	}
	replicate := func() {
		if r := s.Engine.Sync(t.Context(), s.Request(orders)); r.Status != replication.Synced && r.Status != replication.Promoted {
			t.Errorf("step %d: the pass ended %s: %v", step, r.Status, r.Err)
		}
	}
	var reached func() bool
	if stallPass {
		reached = s.stall(s.Engine, step, func() {
			promoting.Go(promote)
			<-doneOrWaiting
		})
		replicate()
	} else {
		reached = s.stall(p.engine, step, replicate)
		promote()
	}
	if promoting.Wait(); !reached() {
		return false
	}
	if successor && err == nil && strings.Contains(results[0].Error, "promote again") {
		results, err = p.Promote(t.Context(), nil)
	}
	result := s.expect(recovery.Promoted, "")(results, err)
	s.Engine = s.NewEngine("")
	s.Sync(orders, replication.Promoted)
	s.Expect(orders, states[*result.SnapshotID])
	replicas := s.Select().Tables
	if s.Pointer(orders) != result.MetadataLocation || s.properties(orders)[metadata.Role] != metadata.RolePrimary ||
		replicas[0].Summary().Promoted.Metadata != result.RecoveryPoint {
		t.Fatalf("step %d: the table or its fence is not what %+v says", step, result)
	}
	return true
}
