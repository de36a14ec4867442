package check_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/retry"
	"github.com/icemirror/icemirror/internal/store/spy"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/state"
)

const name = "sales.orders"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// request asks for the current version's content, with the source.
func request(t testing.TB, p *passtest.Pair) check.Request {
	t.Helper()
	replicas := p.Select().Tables
	must(t, replicas[0].Err)
	p.Reset()
	return check.Request{
		Store: p.Destination.Store, Ledger: replicas[0].Ledger, Pointer: *replicas[0].Pointer,
		Source: &check.Source{Access: p.Engine.Source.Access}, Lane: p.Engine.Pool.Lane(0), Content: 1,
	}
}

func sound(t testing.TB, r check.Request) check.Result {
	t.Helper()
	result, err := check.Version(t.Context(), r)
	if err != nil || len(result.Findings) > 0 {
		t.Fatalf("false alarm: %v %+v", err, result.Findings)
	}
	return result
}

func skipped(result check.Result, why string) bool {
	return slices.ContainsFunc(result.Unchecked, func(g check.Gap) bool { return strings.Contains(g.Why, why) })
}

func TestNoFalseAlarmOnRandomHistories(t *testing.T) {
	for seed := range 12 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p, random := passtest.New(t), rand.New(rand.NewPCG(uint64(seed), 1))
			table := p.Table(name, tabletest.Options{Format: seed%3 + 1, TruncateBounds: seed%2 == 0, InlineManifests: seed%6 == 0, GzipMetadata: seed == 5})
			for range 3 {
				for range 6 {
					table.RandomCommit(random)
				}
				p.Sync(name, replication.Synced)
				r := request(t, p)
				result := sound(t, r)
				totals := result.Totals
				if len(result.Unchecked) > 0 || totals.ComparedEntries != totals.Entries || totals.HashedFiles != totals.Files || totals.Files < int64(len(table.Files().All())) {
					t.Fatalf("of %d files, not all were checked: %+v %+v", len(table.Files().All()), totals, result.Unchecked)
				}
				// The source moves on, and deletes what it no longer needs.
				table.Append(1)
				table.Expire(1)
				sound(t, r)
				r.CurrentOnly = true
				sound(t, r)
				r.CurrentOnly, r.Ledger = false, nil
				sound(t, r)
				r.Source = nil
				sound(t, r)
			}
		})
	}
}

func TestHistoryLeftOutOnPurpose(t *testing.T) {
	p, now := passtest.New(t), time.Now().Add(-3*time.Hour)
	p.Settings.History = time.Hour
	table := p.Table(name, tabletest.Options{Clock: func() time.Time { return now }})
	table.Append(2)
	table.AddStatistics()
	table.Append(2)
	now = time.Now()
	table.Delete(1)
	p.Sync(name, replication.Synced)
	if result := sound(t, request(t, p)); result.Totals.Snapshots != 1 || result.SourceMetadata == "" {
		t.Errorf("got %+v", result)
	}
}

func TestSourceThatDeletedItsMetadataIsStillCompared(t *testing.T) {
	p := passtest.New(t)
	table := p.Table(name, tabletest.Options{})
	table.Append(2)
	p.Sync(name, replication.Synced)
	must(t, p.Disk.Delete(t.Context(), table.MetadataLocation()))
	if result := sound(t, request(t, p)); !skipped(result, "no longer gives") || result.Totals.ComparedEntries != 1 {
		t.Errorf("got %+v", result)
	}
}

func TestSizeThatIsWrongAtTheSourceToo(t *testing.T) {
	p := passtest.New(t)
	table := p.Table(name, tabletest.Options{})
	table.Append(2)
	must(t, p.Disk.Put(t.Context(), table.Files().Data[0], []byte("shorter"), store.Replace))
	p.Sync(name, replication.Synced)
	r := request(t, p)
	sound(t, r)
	if r.Source = nil; !skipped(sound(t, r), "already wrong") {
		t.Error("offline, the wrong size is passed over in silence")
	}
}

func TestFailureIsNeitherDamageNorAPass(t *testing.T) {
	p := passtest.New(t)
	table := p.Table(name, tabletest.Options{})
	table.Append(3)
	table.Delete(1)
	p.Sync(name, replication.Synced)
	r := request(t, p)
	failEachCall(t, r, p.Source.Store)
	failEachCall(t, r, p.Destination.Store)
}

func calls(s *spy.Store) map[observe.Op]int {
	counts := map[observe.Op]int{}
	for _, call := range s.Calls() {
		counts[call.Op]++
	}
	return counts
}

func TestStructureMakesTheFewerRequests(t *testing.T) {
	p := passtest.New(t)
	table := p.Table(name, tabletest.Options{})
	table.AppendSynthetic(tabletest.Synthetic{Files: 200, FileSize: 10, Snapshots: 4})
	p.Sync(name, replication.Synced)
	r := request(t, p)
	r.Content = 0
	sound(t, r)
	// One metadata file, four lists, and four manifests however many lists share them.
	if got := calls(p.Destination.Store); got[observe.List] != 1 || got[observe.Stat] != 0 || got[observe.Open] != 9 {
		t.Errorf("200 files took %v", got)
	}

	p.Reset()
	p.Destination.Store.Intercept(func(c spy.Call, proceed func() error) error {
		if c.Op == observe.List {
			return store.ErrDenied
		}
		return proceed()
	})
	sound(t, r)
	if got := calls(p.Destination.Store); got[observe.Stat] != 200 {
		t.Errorf("without listings, 200 files took %v", got)
	}
	p.Destination.Store.Intercept(nil)

	table.DeleteAll()
	table.Append(1)
	p.Sync(name, replication.Synced)
	r = request(t, p)
	r.Content, r.CurrentOnly = 0, true
	sound(t, r)
	if got := calls(p.Destination.Store); got[observe.List]+got[observe.Stat] != 1 {
		t.Errorf("one file took %v", got)
	}
}

func TestSampleFollowsItsSeed(t *testing.T) {
	p := passtest.New(t)
	p.Table(name, tabletest.Options{}).AppendSynthetic(tabletest.Synthetic{Files: 200, FileSize: 10})
	p.Sync(name, replication.Synced)
	r := request(t, p)
	sample := func(seed uint64) (paths []string) {
		p.Reset()
		r.Content, r.Seed = 0.25, seed
		sound(t, r)
		for _, call := range p.Destination.Store.Calls() {
			if call.Op == observe.Open && strings.Contains(call.Path, "/data/") {
				paths = append(paths, call.Path)
			}
		}
		slices.Sort(paths)
		return paths
	}
	if first := sample(1); len(first) < 15 || len(first) > 90 || !slices.Equal(first, sample(1)) || slices.Equal(first, sample(2)) {
		t.Errorf("seed 1 picks %d of 200 files, or not always the same, or those of seed 2", len(first))
	}
}

func TestPruneMeanwhileIsNoDamage(t *testing.T) {
	p := passtest.New(t)
	table := p.Table(name, tabletest.Options{})
	table.Append(2)
	p.Sync(name, replication.Synced)
	old, data := request(t, p), table.Files().Data[0]
	table.Compact()
	table.Expire(1)
	p.Sync(name, replication.Synced)
	var doomed []state.File
	for record, err := range old.Ledger.Files() {
		must(t, err)
		if record.Source == data || old.Ledger.Summary().Absolute(record.Path) == old.Pointer.Location {
			doomed = append(doomed, record.File)
		}
	}
	// Each check has a process of its own, which learns of the prune only by looking again.
	stale := func(r check.Request) check.Request {
		index, err := ledger.OpenIndex("")
		must(t, err)
		t.Cleanup(func() { _ = index.Close() })
		r.Ledger = index.Ledger(p.Disk, r.Ledger.Folder())
		must(t, r.Ledger.Refresh(t.Context()))
		return r
	}
	before, current := stale(old), stale(request(t, p))
	must(t, old.Ledger.Append(t.Context(), state.Receipt{Kind: state.Prune, Files: doomed}, nil))
	for _, file := range doomed {
		if file.Kind != state.Metadata {
			must(t, p.Disk.Delete(t.Context(), old.Ledger.Summary().Absolute(file.Path)))
		}
	}
	if result, err := check.Version(t.Context(), before); !errors.Is(err, check.ErrPruned) || len(result.Findings) > 0 {
		t.Errorf("the pruned version: %v %+v", err, result.Findings)
	}
	must(t, p.Disk.Delete(t.Context(), old.Pointer.Location))
	sound(t, current)
}

func TestLargeDeleteFilesAreReadInPieces(t *testing.T) {
	check.ReadDeletesInPieces(t)
	for _, format := range []int{2, 3} {
		p := passtest.New(t)
		table := p.Table(name, tabletest.Options{Format: format})
		table.Delete(table.Append(5000)[:3000]...)
		p.Sync(name, replication.Synced)
		r := request(t, p)
		if result := sound(t, r); len(result.Unchecked) > 0 || result.Totals.HashedFiles != result.Totals.Files {
			t.Errorf("got %+v", result)
		}
		failEachCall(t, r, p.Destination.Store)
		failEachCall(t, r, p.Source.Store)
	}
}

// failEachCall fails each of a check's requests in turn, and wants an error and no finding.
func failEachCall(t *testing.T, r check.Request, side *spy.Store) {
	side.Reset()
	sound(t, r)
	defer side.Intercept(nil)
	for failing := range int64(len(side.Calls())) {
		for _, cause := range []error{store.ErrDenied, retry.ErrGaveUp} {
			var count atomic.Int64
			side.Intercept(func(_ spy.Call, proceed func() error) error {
				if count.Add(1) == failing+1 {
					return cause
				}
				return proceed()
			})
			if result, err := check.Version(t.Context(), r); !errors.Is(err, cause) || len(result.Findings) > 0 {
				t.Errorf("%v on request %d: got %v, %+v", cause, failing, err, result.Findings)
			}
		}
	}
}

func TestManagedFolderIsNotListed(t *testing.T) {
	p := passtest.New(t)
	p.Table(name, tabletest.Options{}).AppendSynthetic(tabletest.Synthetic{Files: 20, FileSize: 10})
	receipts := p.Sync(name, replication.Synced).Receipts
	r, elsewhere := request(t, p), p.Folder+"/receipts"
	must(t, os.Rename(strings.TrimPrefix(receipts, "file://"), elsewhere))
	r.Content, r.Ledger = 0, p.Engine.Destination.Index.Ledger(p.Disk, elsewhere)
	must(t, r.Ledger.Refresh(t.Context()))
	sound(t, r)
	if got := calls(p.Destination.Store); got[observe.List] != 0 || got[observe.Stat] != 20 {
		t.Errorf("20 files took %v", got)
	}
}

func TestEachFileOfManyVersionsIsReadOnce(t *testing.T) {
	const versions = 12
	p := passtest.New(t)
	table := p.Table(name, tabletest.Options{})
	for range versions {
		table.Append(1)
		p.Sync(name, replication.Synced)
	}
	r := request(t, p)
	r.Content = 0
	sound(t, r)
	// Each side has one metadata file, and a list and a manifest for each version.
	for _, side := range []passtest.Side{p.Source, p.Destination} {
		if got := calls(side.Store); got[observe.Open] != 2*versions+1 || got[observe.Stat] > 0 {
			t.Errorf("%s: %v", side.Warehouse, got)
		}
	}
}
