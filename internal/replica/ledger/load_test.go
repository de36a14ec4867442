package ledger_test

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/store/spill/spilltest"
	"github.com/icemirror/icemirror/state"
)

// copiedAtRandom lists files whose names are in no order.
func copiedAtRandom(files int) state.Receipt {
	paths := make([]string, files)
	for i := range paths {
		paths[i] = "data/" + rand.Text()
	}
	return copied(paths...)
}

func TestASortedRebuildGivesTheSameIndex(t *testing.T) {
	ledger.SortEveryRebuild(t)
	as := func(kind state.Kind, receipt state.Receipt) state.Receipt {
		receipt.Kind = kind
		return receipt
	}
	// Of two records for a file the later counts, though its bytes sort first.
	smaller := copied("a", "b", "b")
	smaller.Files[0].Size, smaller.Files[2].Size = 1, 2
	point := &state.Point{Metadata: "s3://b/t/metadata/1.json"}
	l := started(t, local.New())
	for i, receipt := range []state.Receipt{
		copied("c", "a", "a\x00", "d"),
		smaller,
		{Kind: state.Plan, Work: state.Work{Files: 3, Bytes: 30}},
		copied("e"),
		as(state.Replace, copied("c")),
		{Kind: state.Prepare, Point: point, Files: copied("c").Files},
		{Kind: state.Publish, Point: point},
		as(state.Prune, copied("d", "e")),
		copied("e"),
		{Kind: state.Pruned},
		copiedAtRandom(4500),
	} {
		must(t, l.Append(t.Context(), receipt, nil))
		want, got := contentsOf(t, l), contentsOf(t, open(t, "", local.New(), l.Folder()))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("after step %d: %s", i, diff)
		}
	}
}

func TestASortedRebuildStopsAtDamage(t *testing.T) {
	ledger.SortEveryRebuild(t)
	l := started(t, local.New(), "a", "b", "c", "d")
	must(t, os.Remove(l.ReceiptPath(4)))
	again := open(t, "", local.New(), l.Folder())
	err := again.Refresh(t.Context())
	if file, named := errors.AsType[*ledger.FileError](err); !named || file.Path != l.ReceiptPath(4) || again.Summary().Files != 2 {
		t.Errorf("got %v and %+v", err, again.Summary())
	}
}

// untilFiles is cancelled once an index holds any file.
type untilFiles struct {
	context.Context
	ledger *ledger.Ledger
}

func (u untilFiles) Err() error {
	if indexed, _ := u.ledger.Indexed(); indexed.Files > 0 {
		return context.Canceled
	}
	return nil
}

func TestAnUnfinishedSortedRebuildVouchesForNoFile(t *testing.T) {
	ledger.SortEveryRebuild(t)
	l := started(t, local.New())
	must(t, l.Append(t.Context(), state.Receipt{Kind: state.Plan}, nil))
	want := contentsOf(t, l)
	must(t, l.Append(t.Context(), copiedAtRandom(4500), nil))
	again := open(t, filepath.Join(t.TempDir(), "state"), local.New(), l.Folder())
	if err := again.Refresh(untilFiles{t.Context(), again}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	// The destination is put back to the last receipt that the index has whole.
	must(t, os.Remove(l.ReceiptPath(3)))
	if got := contentsOf(t, again); !cmp.Equal(want, got) {
		t.Errorf("it has %d files, and %+v", len(got.Files), got.Summary)
	}
}

func TestASortedRebuildWritesEachPageAboutOnce(t *testing.T) {
	const receipts, files = 5, 20_000
	ledger.SortEveryRebuild(t)
	l := started(t, local.New())
	for range receipts {
		must(t, l.Append(t.Context(), copiedAtRandom(files/receipts), nil))
	}
	again := open(t, "", local.New(), l.Folder())
	// A page holds about 50 of these files.
	calls := spilltest.Calls(t, func() { must(t, again.Refresh(t.Context())) })
	if calls > files/25 || again.Summary().Files != files {
		t.Errorf("%d files take %d reads and writes", again.Summary().Files, calls)
	}
}
