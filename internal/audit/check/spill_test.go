package check_test

import (
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/spill/spilltest"
	"github.com/icemirror/icemirror/internal/store/spy"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func TestFilesThatDoNotFitInMemory(t *testing.T) {
	const files = 600
	check.SpillFiles(t)
	p := passtest.New(t)
	table := p.Table(name, tabletest.Options{})
	table.AppendSynthetic(tabletest.Synthetic{Files: files, FileSize: 1, FilesPerManifest: 200})
	table.Append(3)
	table.Delete(1)
	p.Sync(name, replication.Synced)
	r := request(t, p)
	r.Content = 0
	if result := sound(t, r); result.Totals.Files < files || calls(p.Destination.Store)[observe.Stat] > 0 {
		t.Errorf("got %+v, with the calls %v", result.Totals, calls(p.Destination.Store))
	}

	t.Run("a queue that is drained early loses nothing", func(t *testing.T) {
		want := sound(t, r).Totals
		check.ShortenQueue(t)
		if got := sound(t, r).Totals; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})

	t.Run("each lost file is found", func(t *testing.T) {
		paths, err := store.Paths(t.Context(), p.Disk, r.Ledger.Summary().Absolute("data"), "")
		must(t, err)
		lost := 0
		for i, path := range paths {
			if i%2 == 0 && strings.Contains(path, "opaque") {
				must(t, p.Disk.Delete(t.Context(), path))
				lost++
			}
		}
		if result, err := check.Version(t.Context(), r); err != nil || len(result.Findings) != lost {
			t.Errorf("got %d findings for %d lost files, and %v", len(result.Findings), lost, err)
		}
	})

	t.Run("a damaged temporary file is neither a finding nor a pass", func(t *testing.T) {
		erase := spilltest.Eraser(t)
		p.Destination.Store.Intercept(func(_ spy.Call, proceed func() error) error {
			erase()
			return proceed()
		})
		result, err := check.Version(t.Context(), r)
		if err == nil || !strings.Contains(err.Error(), "TMPDIR") || len(result.Findings) > 0 {
			t.Errorf("got %d findings, and %v", len(result.Findings), err)
		}
	})
}

func TestTemporaryFilesAreUsedByThePage(t *testing.T) {
	const files = 3000
	check.SpillFiles(t)
	p := passtest.New(t)
	p.Table(name, tabletest.Options{}).AppendSynthetic(tabletest.Synthetic{Files: files, FilesPerManifest: 500})
	p.Sync(name, replication.Synced)
	r := request(t, p)
	r.Content = 0
	// In the manifests' order, each file would take several.
	calls := spilltest.Calls(t, func() { sound(t, r) })
	if calls > files/2 {
		t.Errorf("%d files take %d reads and writes", files, calls)
	}
}
