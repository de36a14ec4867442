package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
)

// runThrough is run with each call to a store passed through a function.
func (n *incident) runThrough(around func(observe.Call, func() error) error, code int, command string) outcome {
	n.t.Helper()
	var out bytes.Buffer
	root := newRoot()
	root.SetArgs(append(strings.Fields(command), "-c", n.config))
	root.SetOut(&out)
	root.SetErr(&out)
	wrappers := app.Wrappers{
		Store:   func(_ string, s store.Store) store.Store { return observe.Intercept(s, around) },
		Catalog: func(_ string, c catalog.Catalog) catalog.Catalog { return c },
	}
	if got := execute(app.WithWrappers(n.t.Context(), wrappers), root); got != code {
		n.t.Fatalf("%s: exit code %d, want %d\n%s", command, got, code, &out)
	}
	return outcome{code: code, stdout: out.String()}
}

func TestADrillReadsAGroupsCutOnce(t *testing.T) {
	n := newIncident(t, checkout, "")
	var reads atomic.Int64
	printed := n.runThrough(func(call observe.Call, proceed func() error) error {
		if call.Op == observe.Open && strings.Contains(call.Path, "/groups/") {
			reads.Add(1)
		}
		return proceed()
	}, 0, "drill --json")
	if told := strings.Count(printed.stdout, "the cut of "); reads.Load() != 1 || told != 2 {
		t.Errorf("the cut was read %d times, and %d of 2 members tell of it", reads.Load(), told)
	}
}

func TestARepairSaysThatItCouldNotMendTheIndexOfNames(t *testing.T) {
	n := newIncident(t, `"*"`, "")
	index := filepath.Join(n.Folder, "destination", ledger.FolderName, ledger.NamesFolder)
	entries, err := filepath.Glob(filepath.Join(index, "*", "*"))
	must(t, err)
	must(t, os.Remove(entries[0]))
	refusing := func(err error) func(observe.Call, func() error) error {
		return func(call observe.Call, proceed func() error) error {
			if call.Op == observe.Put && strings.Contains(call.Path, index) {
				return err
			}
			return proceed()
		}
	}
	const gap = "the index of names may have a gap"
	n.runThrough(refusing(errors.New("the disk is full")), 1, "verify --repair").says(t, gap)
	n.runThrough(refusing(store.ErrDenied), 0, "verify --repair").says(t, gap)
	printed := n.run(0, "verify --repair")
	if _, err := os.Stat(entries[0]); err != nil || strings.Contains(printed.stdout, gap) {
		t.Errorf("the gap stays (%v):\n%s", err, printed.stdout)
	}
}
