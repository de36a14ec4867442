package retention_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/spill/spilltest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// withSpilledMarks has garbage, and more live files than its marks keep in memory.
func withSpilledMarks(t *testing.T) *fixture {
	retention.SpillMarks(t)
	f := newFixture(t, tabletest.Options{})
	f.table.AppendSynthetic(tabletest.Synthetic{Files: 600, FileSize: 1})
	f.table.Append(3)
	f.sync()
	f.rewrite()
	f.sync()
	return f
}

func TestMarksThatDoNotFitInMemory(t *testing.T) {
	f := withSpilledMarks(t)
	f.prune()
	f.expectNoGarbage()
}

func TestMarksWithNoRoomOnDisk(t *testing.T) {
	f := withSpilledMarks(t)
	t.Setenv("TMPDIR", filepath.Join(f.Folder, "absent"))
	f.prune()
	f.expectNoGarbage()
}

func TestLostMarksDeleteNothing(t *testing.T) {
	f := withSpilledMarks(t)
	erase := spilltest.Eraser(t)
	// The listing comes after the marking, and the probe just before the first receipt.
	for _, at := range []observe.Op{observe.List, observe.Delete} {
		f.Reset()
		f.Destination.Store.Intercept(func(call observe.Call, proceed func() error) error {
			if call.Op == at && strings.Contains(call.Path, "/metadata") {
				erase()
			}
			return proceed()
		})
		f.expectUntouched(func() { expectError(t, f.try(f.Engine, retention.Options{}).Err, "TMPDIR") })
		if slices.ContainsFunc(f.Destination.Store.Calls(), isRealDelete) {
			t.Fatal("a file was deleted")
		}
	}
}

func TestMarksUseTheirFilesByThePage(t *testing.T) {
	const live = 5000
	retention.SpillMarks(t)
	pruner, replica := largeReplica(t, live)
	// In the manifests' order, each file would take two.
	calls := spilltest.Calls(t, func() {
		if result := pruner.Prune(t.Context(), replica, retention.Options{DryRun: true}); result.Err != nil || result.Files != live {
			t.Errorf("got %+v", result)
		}
	})
	if calls > live/4 {
		t.Errorf("%d files take %d reads and writes", live, calls)
	}
}

func TestEachFileOfManyVersionsIsReadOnce(t *testing.T) {
	const versions = 12
	f := newFixture(t, tabletest.Options{})
	f.Settings.Retain = day
	for range versions {
		f.table.Append(1)
		f.sync()
	}
	f.Reset()
	if result := f.try(f.Engine, retention.Options{DryRun: true}); result.Err != nil || result.PointsKept != versions {
		t.Fatalf("got %+v", result)
	}
	reads := 0
	for _, call := range f.Destination.Store.Calls() {
		if call.Op == observe.Open && !strings.HasPrefix(call.Path, f.receipts) {
			reads++
		}
	}
	// Each version has a metadata file, a list and a manifest. The current metadata is also read to inspect the replica.
	if want := 3*versions + 1; reads != want {
		t.Errorf("it reads %d files, want %d", reads, want)
	}
}
