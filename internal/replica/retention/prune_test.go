package retention_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/state"
)

func TestEveryKeptPointReadsOverRandomHistories(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			f := newFixture(t, tabletest.Options{Format: int(seed%3) + 1, InlineManifests: seed == 3})
			var pinned []state.Point
			for range 14 {
				f.table.RandomCommit(random)
				if f.table.Append(1); random.IntN(3) == 0 {
					f.table.Expire(1 + random.IntN(2))
				}
				if point := f.sync(); random.IntN(5) == 0 {
					f.record(state.Receipt{Kind: state.Pin, Subject: point.Metadata, Point: &point})
					pinned = append(pinned, point)
				}
				if random.IntN(2) == 0 {
					f.ahead, f.Settings.Retain = 2*time.Hour, time.Duration(random.IntN(2))*day
					f.prune()
				}
			}
			for _, point := range pinned {
				if !slices.Contains(f.points(), point.Metadata) {
					t.Fatalf("the pinned %s is gone", point.Metadata)
				}
				f.record(state.Receipt{Kind: state.Unpin, Subject: point.Metadata})
			}
			f.Settings.Retain = 0
			f.prune()
			f.expectNoGarbage()
			f.Expect(name, f.table.State())
		})
	}
}

func TestRetainCountsFromWhenAPointIsSuperseded(t *testing.T) {
	f, _ := withGarbage(t)
	last := *f.ledger().Summary().Published
	f.Settings.Retain, f.ahead = 30*time.Minute, 29*time.Minute
	f.expectUntouched(func() {
		if result := f.prune(); !result.Next.Equal(last.Published.Add(30*time.Minute)) || result.PointsKept != 2 {
			t.Fatalf("got %+v", result)
		}
	})
	f.ahead = 31 * time.Minute
	var planned retention.Result
	f.expectUntouched(func() { planned = f.try(f.Engine, retention.Options{DryRun: true}) })
	result := f.prune()
	if result.PointsRemoved != 1 || result.Files != 4 || !result.Next.IsZero() || planned.Files != 4 || planned.Bytes != result.Bytes || planned.PointsRemoved != 1 {
		t.Fatalf("planned %+v, got %+v", planned, result)
	}
	f.expectNoGarbage()
	f.ahead = 1000 * day
	f.expectUntouched(func() { f.prune() })
}

func TestAPinLapses(t *testing.T) {
	f, old := withGarbage(t)
	until := time.Now().Add(time.Hour).UTC()
	f.record(state.Receipt{Kind: state.Pin, Subject: "drill", Point: &old, Until: until})
	if result := f.prune(); result.Files != 0 || !result.Next.Equal(until) {
		t.Fatalf("got %+v", result)
	}
	f.ahead = 2 * time.Hour
	f.prune()
	f.expectNoGarbage()
	f.record(state.Receipt{Kind: state.Pin, Subject: "late", Point: &old})
	if result := f.prune(); len(result.Warnings) != 1 {
		t.Fatalf("got %+v", result)
	}
}

func TestACatalogThatLacksTheReplicaEndsNoRestorePin(t *testing.T) {
	f, old := withGarbage(t)
	last := *f.ledger().Summary().Published
	f.record(state.Receipt{Kind: state.Pin, Subject: "restore:old.orders:1", Reason: "old.orders", Point: &old})
	f.must(f.Destination.Catalog.Drop(t.Context(), f.Name(name)))
	result := f.prune()
	if f.expectPoints(old, last); len(result.Warnings) != 1 {
		t.Fatalf("got %+v", result)
	}
	f.Engine.Sync(t.Context(), f.Request(name))
	f.prune()
	f.expectNoGarbage()
}

func TestEachManifestIsReadOnce(t *testing.T) {
	f := newFixture(t, tabletest.Options{})
	f.Settings.Retain = day
	for range 5 {
		f.table.Append(1)
		f.sync()
	}
	f.Reset()
	f.prune()
	reads := 0
	for _, call := range f.Destination.Store.Calls() {
		if strings.HasSuffix(call.Path, ".avro") {
			reads++
		}
	}
	if files := f.table.Files(); reads != len(files.Manifests)+len(files.ManifestLists) || len(f.Source.Store.Calls())+len(f.Source.Catalog.Calls()) > 0 {
		t.Fatalf("%d reads of %+v, and at the source %v", reads, files, f.Source.Store.Calls())
	}
}

func TestDamageStopsAllDeleting(t *testing.T) {
	for _, kind := range []state.FileKind{state.Metadata, state.ManifestList, state.Manifest} {
		for _, missing := range []bool{false, true} {
			f, _ := withGarbage(t)
			l := f.ledger()
			// The older file of the same kind is a valid one that names other files.
			var records []ledger.Record
			for record, err := range l.Files() {
				if f.must(err); record.Kind == kind {
					records = append(records, record)
				}
			}
			slices.SortFunc(records, func(a, b ledger.Record) int { return cmp.Compare(a.Receipt, b.Receipt) })
			old, current := l.Summary().Absolute(records[0].Path), l.Summary().Absolute(records[len(records)-1].Path)
			other, err := store.ReadAll(t.Context(), f.Disk, old)
			f.must(err)
			if f.must(f.Disk.Put(t.Context(), current, other, store.Replace)); missing {
				f.must(f.Disk.Delete(t.Context(), current))
			}
			f.expectUntouched(func() {
				if result := f.try(f.Engine, retention.Options{}); result.Err == nil && result.Skipped == "" {
					t.Fatalf("%s, missing %t: got %+v", kind, missing, result)
				}
			})
		}
	}
}

func TestPromotedAndDivergedTablesAreLeftAlone(t *testing.T) {
	open := func(f *fixture) *tabletest.Table {
		return tabletest.Open(f.t, f.Disk, f.Destination.Catalog.Catalog, f.Name(name))
	}
	for title, change := range map[string]func(*fixture){
		"fenced":   func(f *fixture) { f.record(state.Receipt{Kind: state.Promote}) },
		"primary":  func(f *fixture) { open(f).SetProperties(map[string]string{"icemirror.role": "primary"}) },
		"diverged": func(f *fixture) { open(f).Append(1) },
	} {
		f, _ := withGarbage(t)
		change(f)
		f.expectUntouched(func() {
			if result := f.try(f.Engine, retention.Options{}); result.Skipped == "" || result.Err != nil {
				t.Fatalf("%s: got %+v", title, result)
			}
			expectError(t, f.try(f.Engine, retention.Options{Erase: "asked"}).Err, "cannot be erased")
		})
	}
}

func TestTheLastVersionStaysForEver(t *testing.T) {
	for title, change := range map[string]func(*fixture){
		"purged at the source": func(f *fixture) {
			f.table.Purge()
			f.Sync(name, replication.Failed)
		},
		"unregistered": func(f *fixture) { f.must(f.Destination.Catalog.Drop(f.t.Context(), f.Name(name))) },
		"replaced":     (*fixture).replace,
	} {
		t.Run(title, func(t *testing.T) {
			f, _ := withGarbage(t)
			last := *f.ledger().Summary().Published
			change(f)
			f.ahead = 1000 * day
			f.prune()
			f.expectPoints(last)
		})
	}
}

func (f *fixture) replace() {
	f.table.Purge()
	f.Table(name, tabletest.Options{}).Append(1)
	f.Settings.FollowReplacements = true
	f.Sync(name, replication.Synced)
}

func TestRowsOutliveADisasterAtTheSource(t *testing.T) {
	f := newFixture(t, tabletest.Options{})
	f.Settings.GuardRows = 50
	f.table.Append(100)
	good := f.sync()
	f.table.DeleteAll()
	f.table.Expire(1)
	empty := f.sync()
	f.ahead = 1000 * day
	f.prune()
	f.expectPoints(good, empty)
	if got, err := tabletest.Read(f.Disk, good.Metadata); err != nil || len(got.Rows()) != 100 {
		t.Fatalf("%d rows: %v", len(got.Rows()), err)
	}
}

func TestOnlyOurOwnFilesAreDeleted(t *testing.T) {
	f, _ := withGarbage(t)
	folder := uri.Dir(f.receipts)
	outside := uri.Join(f.Destination.Warehouse, "sales", "other.parquet")
	copyOfCurrent, err := store.ReadAll(t.Context(), f.Disk, f.Pointer(name))
	f.must(err)
	foreign := []string{outside, folder + "/data/stray.parquet", folder + "/metadata/00000-00000000-0000-0000-0000-000000000000.metadata.json"}
	for _, path := range foreign {
		f.must(f.Disk.Put(t.Context(), path, copyOfCurrent, store.CreateOnly))
	}
	var listed []state.File
	for _, path := range []string{outside, "../other.parquet", "data/../../other.parquet", "_icemirror/receipts/000000000001.jsonl"} {
		listed = append(listed, state.File{Path: path, Kind: state.Data})
	}
	f.record(state.Receipt{Kind: state.Copy, Files: listed})
	f.table.Append(1)
	f.sync()
	f.prune()
	f.record(state.Receipt{Kind: state.Prune, Files: listed})
	f.prune()
	for _, path := range append(foreign, f.ledger().ReceiptPath(1)) {
		_, err := f.Disk.Stat(t.Context(), path)
		f.must(err)
	}
}

func TestAFileListedForDeletionThatIsStillNeededStopsThePrune(t *testing.T) {
	f, _ := withGarbage(t)
	needed := "data/" + uri.Base(f.table.Files().Data[0])
	f.record(state.Receipt{Kind: state.Prune, Files: []state.File{{Path: needed, Kind: state.Data}}})
	f.expectUntouched(func() { expectError(t, f.try(f.Engine, retention.Options{}).Err, needed) })
}

func TestReceiptsOfAnotherWarehouseAreRefused(t *testing.T) {
	f, _ := withGarbage(t)
	engine := f.NewEngine("")
	engine.Destination.Warehouse += "-copy"
	f.expectUntouched(func() { expectError(t, f.try(engine, retention.Options{}).Err, "not a replica in this warehouse") })
}

func TestLeftoversOfAbandonedPasses(t *testing.T) {
	f := newFixture(t, tabletest.Options{})
	f.table.Append(1)
	f.sync()
	// One pass is prepared and never published. The next leaves a metadata file that no receipt names.
	f.table.Append(1)
	f.Destination.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		if op == "swap" {
			return errInjected
		}
		return proceed()
	})
	f.Sync(name, replication.Failed)
	f.Destination.Catalog.Intercept(nil)
	f.Destination.Store.Intercept(func(call observe.Call, proceed func() error) error {
		if call.Op == observe.Put && uri.Within(call.Path, f.receipts) {
			return errInjected
		}
		return proceed()
	})
	f.Sync(name, replication.Failed)
	f.Destination.Store.Intercept(nil)
	f.ahead = day
	f.expectUntouched(func() { f.prune() })

	f.rewrite()
	f.sync()
	f.ahead = 0
	if result := f.prune(); result.PointsKept != 2 || result.Next.IsZero() {
		t.Fatalf("a version whose lease may still run was not kept: %+v", result)
	}
	f.ahead = 10 * time.Minute
	f.prune()
	f.expectNoGarbage()
}

func TestWithNoRightToDelete(t *testing.T) {
	f, _ := withGarbage(t)
	deny := func(denied func(observe.Call) bool) {
		f.Destination.Store.Intercept(func(call observe.Call, proceed func() error) error {
			if denied(call) {
				return store.ErrDenied
			}
			return proceed()
		})
	}
	deny(func(call observe.Call) bool { return call.Op == observe.Delete })
	f.expectUntouched(func() { expectError(t, f.try(f.Engine, retention.Options{}).Err, "may not delete") })

	// A lock on the objects shows only once they are listed for deletion.
	deny(isRealDelete)
	expectError(t, f.try(f.Engine, retention.Options{}).Err, "may not delete")
	if until := f.ledger().Summary().PruningUntil; !until.IsZero() {
		t.Fatalf("passes are kept waiting until %s", until)
	}
	f.rewrite()
	f.sync()
	if result := f.try(f.Engine, retention.Options{}); result.Err == nil || len(f.points()) != 2 {
		t.Fatalf("a further point was given up: %+v", result)
	}
	f.Destination.Store.Intercept(nil)
	f.prune()
	f.expectNoGarbage()
}
