package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica/lock"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/spy"
	"github.com/icemirror/icemirror/internal/test/model/memory"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// needed returns all that the kept points of a table reach, as the tests' own reader finds it, and all records that are there.
func (v *vault) needed() map[string]bool {
	v.t.Helper()
	reader := spy.New(v.Store)
	for _, point := range v.points(ordersTable) {
		_, err := tabletest.ReadWithin(reader, point.Metadata, v.Warehouse)
		must(v.t, err)
	}
	paths := map[string]bool{}
	for _, call := range reader.Calls() {
		paths[call.Path] = true
	}
	for _, folder := range []string{"receipts", "checkpoints", "evidence", "replicas", "groups", "reports/0"} {
		for _, path := range v.Files("/_icemirror/" + folder) {
			paths[path] = true
		}
	}
	return paths
}

func (v *vault) expectLocked(paths map[string]bool) {
	v.t.Helper()
	want := store.Lock{Mode: store.Compliance, Until: time.Now().Add(lockPeriod)}
	for path := range paths {
		got, err := v.Store.LockOf(v.ctx, path, "")
		if must(v.t, err); !got.Covers(want) {
			v.t.Fatalf("on %s, %s is locked %s", time.Now().Format(time.DateOnly), path, lock.Describe(got))
		}
	}
}

// lockCalls counts the requests about each file's lock since the last call.
func (v *vault) lockCalls(op observe.Op) map[string]int {
	counts := map[string]int{}
	for _, call := range v.calls.Calls() {
		if call.Op == op {
			counts[call.Path]++
		}
	}
	return counts
}

func TestThreeYearsOfLocks(t *testing.T) {
	tempInMemory(t)
	synctest.Test(t, func(t *testing.T) {
		v := newMemoryVault(t)
		v.configure(lockedFor, "tables: [{match: \"*\", guard-rows: 0}]\nretain: 2d\nkeep: {daily: 3, monthly: 4, yearly: 2}")
		// In format 1 a delete drops the file, so the source itself does not grow.
		orders := v.Table(ordersTable, tabletest.Options{Format: 1})
		orders.Append(5) // This file is live throughout.
		var yesterday []int64
		var peak [3]int
		renewed := map[string]time.Time{}
		for days := range 3 * 365 {
			time.Sleep(day)
			if len(yesterday) > 0 {
				orders.Delete(yesterday...)
			}
			yesterday = orders.Append(1)
			orders.RewriteManifests()
			orders.Expire(1)
			v.calls.Reset()
			v.run(0, "sync")
			v.run(0, "prune --yes")
			for path, count := range v.lockCalls(observe.Lock) {
				if count > 1 || time.Since(renewed[path]) < 5*day {
					t.Fatalf("on day %d, %s was renewed again after %s", days, path, time.Since(renewed[path]))
				}
				renewed[path] = time.Now()
			}
			v.expectLocked(v.needed())
			stored := 0
			for _, history := range v.Histories() {
				stored += len(history.Versions)
			}
			peak[days/365] = max(peak[days/365], stored)
		}
		t.Logf("the most versions and markers in each year: %v", peak)
		if peak[2] > peak[1]+peak[1]/10 {
			t.Errorf("what is stored keeps growing: %v", peak)
		}
		if points := v.points(ordersTable); len(points) < 3+3+1 || len(points) > 3+3+4+2 {
			t.Errorf("%d points are kept", len(points))
		}
		v.run(0, "verify --level rows")
	})
}

func TestALockOutlastsTheSourceAndAnUnnoticedOverwrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newMemoryVault(t)
		v.Table(ordersTable, tabletest.Options{}).Append(2)
		v.run(0, "sync")
		want := v.read(v.pointer(ordersTable))
		v.Spoil(v.Files(".parquet")[0])
		must(t, os.Remove(filepath.Join(v.Folder, "source.db")))
		for range 20 {
			time.Sleep(5 * day)
			v.run(1, "sync")
			v.DestroyOlderVersions()
		}
		v.run(0, "verify --repair --offline")
		v.expectState(ordersTable, want)
	})
}

func TestARenewalIsNotRepeatedAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newMemoryVault(t)
		v.Table(ordersTable, tabletest.Options{}).AppendSynthetic(tabletest.Synthetic{Files: 1200, FileSize: 1})
		v.run(0, "sync")
		time.Sleep(5 * day)

		left := make(chan struct{}, 700)
		v.calls.Intercept(func(call spy.Call, proceed func() error) error {
			if call.Op != observe.Lock {
				return proceed()
			}
			select {
			case left <- struct{}{}:
				return proceed()
			default:
				return fmt.Errorf("%s: the machine is gone", call.Path)
			}
		})
		v.run(0, "sync").says(t, "could not be set or renewed")
		v.calls.Intercept(nil)
		v.calls.Reset()
		v.run(0, "sync")
		if again := len(v.lockCalls(observe.Lock)); again < 500 || again > 750 {
			t.Errorf("%d files were locked after the restart, want those from the 500th on", again)
		}

		must(t, os.Remove(filepath.Join(v.Folder, "command.db")))
		v.calls.Reset()
		v.run(0, "sync")
		if calls := len(v.lockCalls(observe.Lock)) + len(v.lockCalls(observe.LockOf)); calls > 0 {
			t.Errorf("%d requests about locks with nothing due", calls)
		}
		time.Sleep(5 * day)
		v.expectLocked(setOf(v.Files("/data/")))
	})
}

func setOf(paths []string) map[string]bool {
	set := map[string]bool{}
	for _, path := range paths {
		set[path] = true
	}
	return set
}

func TestFilesThatWereWrittenWithoutALockGetOne(t *testing.T) {
	v := newMemoryVault(t)
	orders := v.Table(ordersTable, tabletest.Options{})
	for range 2 {
		// The first round is a replica from before the setting, and the second another process's pass.
		v.configure("", `tables: [{match: "*", group: checkout}]`)
		orders.Append(1)
		v.run(0, "sync")
		v.run(0, "verify")
		v.configure(lockedFor, `tables: [{match: "*", group: checkout}]`)
		v.run(0, "verify").says(t, "unlocked")
		v.run(0, "sync")
		v.expectLocked(v.needed())
	}
}

// lockless is a bucket that keeps versions, behind credentials that may not set locks.
type lockless struct{ *memory.Store }

func (s lockless) Put(ctx context.Context, path string, data []byte, mode store.Mode) error {
	if mode.Lock != (store.Lock{}) {
		return store.ErrDenied
	}
	return s.Store.Put(ctx, path, data, mode)
}

func (lockless) Lock(context.Context, string, string, store.Lock) error { return store.ErrDenied }

func TestReplicationGoesOnWhereNothingCanBeLocked(t *testing.T) {
	for name, c := range map[string]struct {
		bucket store.Store
		doctor int
		advice string
	}{
		"no right": {lockless{memory.NewVersionedStore(time.Now)}, 0, "docs/reference/rights.md"},
		"no locks": {memory.NewStore(time.Now), 1, "docs/reference/storage.md"},
	} {
		t.Run(name, func(t *testing.T) {
			v := newVaultIn(t, c.bucket)
			v.Table(ordersTable, tabletest.Options{}).Append(1)
			v.run(0, "sync").says(t, "synced", "written without one", c.advice)
			v.run(0, "verify").says(t, "unlocked")
			v.run(1, "status --check").says(t, "some of its files are not locked")
			v.run(c.doctor, "doctor").says(t, "destination.lock", c.advice)
		})
	}
}

func TestAPlantedRecordDoesNotPassForARenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newMemoryVault(t)
		v.Table(ordersTable, tabletest.Options{}).Append(1)
		v.run(0, "sync")
		plant := func(until time.Time) {
			for _, path := range v.Files("/_icemirror/locks/") {
				data, err := store.ReadAll(v.ctx, v.Store, path)
				must(t, err)
				data = regexp.MustCompile(`"until":"[^"]+"`).ReplaceAll(data, fmt.Appendf(nil, `"until":%q`, until.Format(time.RFC3339)))
				must(t, v.Store.Put(v.ctx, path, data, store.Replace))
			}
		}
		plant(time.Now().Add(1000 * day))
		time.Sleep(20 * day)
		v.run(0, "sync")
		v.expectLocked(v.needed())

		// This one is as a renewal would write it, so only the store can tell.
		time.Sleep(20 * day)
		plant(lock.Wanted(config.Lock{Period: lockPeriod}, time.Now()).Until)
		v.run(0, "verify").says(t, "have not been renewed")
		v.run(0, "verify --repair")
		v.expectLocked(v.needed())
	})
}

func TestThrowawayFilesAreNotLocked(t *testing.T) {
	v := newMemoryVault(t)
	v.Table(ordersTable, tabletest.Options{}).Append(1)
	v.run(0, "sync")
	v.run(0, "drill")
	v.run(0, "doctor").says(t, "could not destroy it", "its replica is locked until")
	for version := range maps.Keys(v.versions()) {
		found, err := v.Store.LockOf(v.ctx, version[0], version[1])
		must(t, err)
		throwaway := strings.Contains(version[0], "doctor") || strings.Contains(version[0], "_icemirror-drill")
		if throwaway && found.Until.After(time.Now().Add(time.Hour)) {
			t.Errorf("%s is locked %s", version[0], lock.Describe(found))
		}
	}
}

func TestStatusSaysUntilWhenATableIsSafe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newMemoryVault(t)
		v.Table(ordersTable, tabletest.Options{}).Append(1)
		v.run(0, "sync")
		until := lock.Wanted(config.Lock{Period: lockPeriod}, time.Now()).Until
		v.run(0, "status --check").says(t, "LOCKED", "until "+until.Format(time.RFC3339)+" (compliance)", "protected")

		time.Sleep(time.Until(until) - lockPeriod + time.Hour)
		v.run(0, "status --check").says(t, "at-risk", "Locks are overdue", "verify sales.orders --repair")
		time.Sleep(lockPeriod / 2)
		v.run(1, "status --check").says(t, "unprotected", "run out at "+until.Format(time.RFC3339))
		v.run(0, "verify sales.orders --repair")
		v.run(0, "status --check").says(t, "protected")
		v.expectLocked(v.needed())
	})
}

func TestGovernanceLocksAreRenewedAfterAChangeToCompliance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newMemoryVault(t)
		v.configure("{mode: governance, period: 10d}", `tables: ["*"]`)
		v.Table(ordersTable, tabletest.Options{}).AppendSynthetic(tabletest.Synthetic{Files: 600, FileSize: 1})
		v.run(0, "sync")
		v.configure(lockedFor, `tables: ["*"]`)
		for range 2 {
			v.run(0, "sync").lacks(t, "could not be set or renewed")
			for path := range setOf(append(v.Files("/data/"), v.Files("/_icemirror/re")...)) {
				got, err := v.Store.LockOf(v.ctx, path, "")
				if must(t, err); got.Until.Before(time.Now().Add(lockPeriod)) {
					t.Fatalf("%s is locked %s", path, lock.Describe(got))
				}
			}
			v.calls.Reset()
			v.run(0, "sync")
			if calls := len(v.lockCalls(observe.Lock)); calls > 0 {
				t.Errorf("%d locks were set with nothing due", calls)
			}
			time.Sleep(5 * day)
		}
		for _, command := range []string{"verify --repair", "status --check", "doctor"} {
			got := v.run(0, command)
			got.says(t, "in the mode governance", "an administrator")
			got.lacks(t, "have not been renewed", "next: icemirror verify")
		}
	})
}
