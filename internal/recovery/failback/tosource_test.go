package failback_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// mistake is a replicated table with a good recovery point, which a test goes on to spoil.
type mistake struct {
	*outage
	point string
	good  tabletest.State
}

func beforeMistake(t *testing.T, format int) *mistake {
	m := &mistake{outage: &outage{Pair: newPair(t), t: t}}
	m.old = m.Table(orders, tabletest.Options{Format: format, Properties: map[string]string{"gc.enabled": "true"}})
	m.old.Append(4)
	m.old.AddColumn("note")
	m.old.Append(3)
	m.old.Delete(1, 5)
	m.point, m.good = replica.PointID(*m.Sync(orders, replication.Synced).Point), m.old.State()
	return m
}

func (m *mistake) toSource(dryRun bool, agreed ...*failback.SourceResult) []*failback.SourceResult {
	return m.operator(failback.Options{}).ToSource(m.t.Context(), recovery.Restorer{Point: m.point}, m.Select(), dryRun, agreed)
}

func (m *mistake) expect(want replica.Status, words string, results []*failback.SourceResult) *failback.SourceResult {
	m.t.Helper()
	for _, r := range results {
		if r.Status != want || !strings.Contains(fmt.Sprint(r.Error, r.Warnings), words) {
			m.t.Fatalf("got %+v, want %s and %q", r.Outcome, want, words)
		}
	}
	return results[0]
}

func (m *mistake) pins() []replica.Pin {
	return replica.Pins(m.Select(orders).Tables[0].Summary(), replica.GuardPin)
}

// expectRestored wants both sides at the good point, and writers and replication to go on from there.
func (m *mistake) expectRestored(guards []replica.Pin) {
	m.t.Helper()
	m.expectHome(m.good)
	m.Expect(orders, m.good)
	m.Sync(orders, replication.Unchanged)
	_, document := m.document(m.Source, orders)
	if len(document.WithoutOurs()) > 0 || document.Properties[metadata.GCEnabled] != "true" {
		m.t.Errorf("the source's properties are %v", document.Properties)
	}
	table := tabletest.Open(m.t, m.Disk, m.Source.Catalog.Catalog, m.Name(orders))
	table.Append(1)
	m.Sync(orders, replication.Synced)
	m.Expect(orders, table.State())
	if diff := cmp.Diff(guards, m.pins()); diff != "" {
		m.t.Errorf("the guard pins changed:\n%s", diff)
	}
}

// expectKept wants the version that was replaced to be readable where the result says, even after a prune.
func (m *mistake) expectKept(result *failback.SourceResult, want []tabletest.Row) {
	m.t.Helper()
	m.Settings.Retain = 0
	_, err := retention.Pruner{Destination: m.Engine.Destination}.PruneAll(m.t.Context(), m.Select(), retention.Options{})
	must(m.t, err)
	var got tabletest.State
	if result.Kept != nil {
		point, err := replica.FindPoint(m.Select(orders).Tables[0], result.Kept.Point)
		must(m.t, err)
		got, err = tabletest.Read(m.Disk, point.Metadata)
		must(m.t, err)
	} else {
		got = m.atSource(result.Stranded[0].Table)
	}
	if diff := cmp.Diff(want, got.Rows()); diff != "" {
		m.t.Errorf("the rows that were kept (-want +got):\n%s", diff)
	}
}

func TestAPointGoesBackToTheSource(t *testing.T) {
	mistakes := map[string]func(*tabletest.Table){
		"rows loaded many times": func(table *tabletest.Table) {
			for range 6 {
				table.Append(5)
			}
		},
		"rows replaced and history expired": func(table *tabletest.Table) {
			table.DeleteAll()
			table.Append(2)
			table.Expire(1)
		},
		"a column dropped": func(table *tabletest.Table) { table.DropColumn("note") },
	}
	for name, spoil := range mistakes {
		for _, replicated := range []bool{false, true} {
			for format := 1; format <= 3; format++ {
				t.Run(fmt.Sprintf("%s/replicated=%t/v%d", name, replicated, format), func(t *testing.T) {
					m := beforeMistake(t, format)
					if spoil(m.old); replicated {
						m.Sync(orders, replication.Synced)
					}
					guards := m.pins()
					m.Reset()
					plan := m.expect(recovery.Restored, "", m.toSource(true))
					for _, call := range slices.Concat(m.Source.Store.Calls(), m.Destination.Store.Calls()) {
						if call.Op == observe.Put || call.Op == observe.Begin || call.Op == observe.Copy {
							t.Fatalf("the dry run wrote %s", call.Path)
						}
					}
					result := m.expect(recovery.Restored, "", m.toSource(false, plan))
					if (result.Kept != nil) != replicated || plan.FilesCopied != result.FilesCopied {
						t.Errorf("the plan was %+v, and the result is %+v", plan, result)
					}
					m.expect(replica.Unchanged, "already", m.toSource(false))
					m.expectRestored(guards)
					m.expectKept(result, m.old.Rows())
				})
			}
		}
	}
}

func TestARestoreMendsWhatTheSourceHasLost(t *testing.T) {
	overwrite := func(m *mistake, paths ...string) {
		for _, path := range paths {
			path = strings.TrimPrefix(path, "file://")
			data, err := os.ReadFile(path)
			must(m.t, err)
			slices.Reverse(data)
			must(m.t, os.WriteFile(path, data, 0o600))
			must(m.t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second)))
		}
	}
	drop := func(m *mistake) { must(m.t, m.Source.Catalog.Drop(m.t.Context(), m.Name(orders))) }
	for name, c := range map[string]struct {
		attack          func(*mistake)
		copied, damaged int
	}{
		"a file deleted":         {func(m *mistake) { must(m.t, m.Disk.Delete(m.t.Context(), m.old.Files().Data[0])) }, 1, 0},
		"a file overwritten":     {func(m *mistake) { overwrite(m, m.old.Files().Data[0]) }, 1, 1},
		"everything overwritten": {func(m *mistake) { overwrite(m, m.old.Files().All()...) }, -1, -1},
		"dropped":                {drop, 0, 0},
		"purged":                 {func(m *mistake) { m.old.Purge() }, -1, 0},
		"everything deleted":     {func(m *mistake) { must(m.t, os.RemoveAll(strings.TrimPrefix(m.old.Location(), "file://"))) }, -1, 0},
		"dropped on both sides": {func(m *mistake) {
			drop(m)
			must(m.t, m.Destination.Catalog.Drop(m.t.Context(), m.Name(orders)))
		}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			m := beforeMistake(t, 2)
			// -1 stands for all the data files.
			all := map[int]int{-1: len(m.old.Files().Data), 1: 1}
			c.attack(m)
			result := m.expect(recovery.Restored, "", m.toSource(false))
			if int(result.FilesCopied) != all[c.copied] || len(result.DamagedFiles) != all[c.damaged] {
				t.Errorf("%d files were copied and %d damaged", result.FilesCopied, len(result.DamagedFiles))
			}
			m.expectRestored(nil)
		})
	}
}

func TestADamagedCopyNeverReachesProduction(t *testing.T) {
	m := beforeMistake(t, 2)
	m.old.DeleteAll()
	m.old.Expire(1)
	m.Source.Store.Intercept(func(call observe.Call, proceed func() error) error {
		err := proceed()
		if path := strings.TrimPrefix(call.Path, "file://"); call.Op == observe.Put && strings.HasPrefix(call.Path, m.old.Location()+"/data/") {
			must(t, os.Truncate(path, 5))
		}
		return err
	})
	m.expect(replica.Failed, "even after the copy", m.toSource(false))
	m.expectHome(m.old.State())
}

func TestAPointWithAnOverwrittenFileDoesNotStandInForTheReplacedVersion(t *testing.T) {
	m := beforeMistake(t, 2)
	m.old.DeleteAll()
	m.old.Append(2)
	m.old.Expire(1)
	m.Sync(orders, replication.Synced)
	want := m.old.Rows()
	for _, path := range tabletest.Open(t, m.Disk, m.Destination.Catalog.Catalog, m.Name(orders)).Files().Data {
		content, err := store.ReadAll(t.Context(), m.Disk, path)
		must(t, err)
		must(t, m.Disk.Put(t.Context(), path, make([]byte, len(content)), store.Replace))
	}
	m.expectKept(m.expect(recovery.Restored, "", m.toSource(false)), want)
}

func TestAWriterThatCommitsDuringARestoreLosesNothing(t *testing.T) {
	m := beforeMistake(t, 2)
	m.old.DeleteAll()
	plan := m.toSource(true)
	m.old.Append(1)
	m.expect(replica.Failed, "no longer as it was in the plan", m.toSource(false, plan...))
	m.Source.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		if op == "swap" {
			m.old.Append(1)
		}
		return proceed()
	})
	m.expect(replica.Failed, "stop its writers", m.toSource(false))
	m.expectHome(m.old.State())
	m.Sync(orders, replication.Synced)
}

func TestARestoreTakesNoOtherTablesPlace(t *testing.T) {
	m := beforeMistake(t, 2)
	m.old.Rename(m.Name("sales.moved"))
	m.expect(replica.Failed, "rename it back", m.toSource(false))
	must(t, m.Source.Catalog.Drop(t.Context(), m.Name("sales.moved")))
	other := m.Table(orders, tabletest.Options{})
	other.Append(1)
	m.Sync(orders, replication.Held)
	m.expect(replica.Failed, "another table", m.toSource(false))
	m.expectHome(other.State())

	must(t, m.Source.Catalog.Drop(t.Context(), m.Name(orders)))
	m.expect(recovery.Restored, "its hold ends too", m.toSource(false))
	m.expectRestored(nil)
	m.promote()
	m.expect(replica.Failed, "is a primary now", m.toSource(false))
}

func TestAGroupGoesBackToTheSourceTogether(t *testing.T) {
	const lines = "sales.lines"
	m := beforeMistake(t, 2)
	m.Settings.Group = "shop"
	other := m.Table(lines, tabletest.Options{})
	sync := func() {
		other.Append(1)
		for _, result := range m.Engine.SyncTogether(t.Context(), []replication.Request{m.Request(orders), m.Request(lines)}) {
			must(t, result.Err)
		}
	}
	sync()
	want := other.State()
	m.old.Append(20)
	sync()

	// A commit to one member stops both.
	plan := m.toSource(true)
	other.Append(1)
	m.expect(replica.Failed, "", m.toSource(false, plan...))
	m.expectHome(m.old.State())

	m.expect(recovery.Restored, "", m.toSource(false))
	m.expectHome(m.good)
	if diff := cmp.Diff(want, m.atSource(lines)); diff != "" {
		t.Error(diff)
	}
	cut, err := m.Engine.Destination.LastCut(t.Context(), m.Group("shop"))
	must(t, err)
	for _, r := range m.Select().Tables {
		if member, _ := cut.Member(r.Folder()); member.Metadata != r.Point.Metadata || r.State != replica.Following {
			t.Errorf("%s is %s at %s, and the cut has %s", r.Name, r.State, r.Point.Metadata, member.Metadata)
		}
	}
}

// A death at any other call leaves the same as one just after the write before it.
func TestARestoreToTheSourceCanDieAtAnyWrite(t *testing.T) {
	errDead := errors.New("the process has died")
	for step, survived := int64(1), false; !survived; step++ {
		m := beforeMistake(t, 2)
		m.old.Append(10)
		m.Sync(orders, replication.Synced)
		m.old.Compact()
		m.old.Expire(1)
		bad := m.old.State()

		var steps atomic.Int64
		mortal := func(writes bool, proceed func() error) error {
			if steps.Load() >= step {
				return errDead
			}
			err := proceed()
			if writes && steps.Add(1) >= step {
				return errDead
			}
			return err
		}
		for _, side := range []passtest.Side{m.Source, m.Destination} {
			side.Store.Intercept(func(call observe.Call, proceed func() error) error { return mortal(call.Op == observe.Put, proceed) })
			side.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
				return mortal(op == "swap" || op == "create", proceed)
			})
		}
		first := m.toSource(false)[0]
		survived = steps.Load() < step
		steps.Store(-1 << 40)
		m.Engine = m.NewEngine("")

		if now := m.atSource(orders); !cmp.Equal(now, bad) && !cmp.Equal(now, m.good) {
			t.Fatalf("step %d: the source is at neither version", step)
		}
		second := m.toSource(false)[0]
		if second.Status == replica.Failed {
			t.Fatalf("step %d: after %q: %s", step, first.Error, second.Error)
		}
		m.expectRestored(nil)
		if second.Stranded == nil {
			second = first
		}
		m.expectKept(second, bad.Rows())
	}
}
