package ledger_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/spy"
	"github.com/icemirror/icemirror/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, stateFile string, s store.Store, folder string) *ledger.Ledger {
	t.Helper()
	index, err := ledger.OpenIndex(stateFile)
	must(t, err)
	t.Cleanup(func() { _ = index.Close() })
	return index.Ledger(s, folder)
}

func copied(paths ...string) state.Receipt {
	receipt := state.Receipt{Kind: state.Copy}
	for _, path := range paths {
		receipt.Files = append(receipt.Files, state.File{Path: path, Kind: state.Data, Size: 10, SHA256: "ab"})
	}
	return receipt
}

// started returns a ledger with a Start receipt and then one Copy receipt for each path.
func started(t *testing.T, s store.Store, paths ...string) *ledger.Ledger {
	t.Helper()
	l := open(t, "", s, t.TempDir())
	must(t, l.Append(t.Context(), state.Receipt{Kind: state.Start, Origin: &state.Origin{UUID: "u", Folder: "s3://b/t"}}, nil))
	for _, path := range paths {
		must(t, l.Append(t.Context(), copied(path), nil))
	}
	return l
}

type contents struct {
	Summary         ledger.Summary
	Files, ToDelete []ledger.Record
	Points          []state.Point
}

func contentsOf(t *testing.T, l *ledger.Ledger) (c contents) {
	t.Helper()
	must(t, l.Refresh(t.Context()))
	for record, err := range l.Files() {
		must(t, err)
		c.Files = append(c.Files, record)
	}
	for record, err := range l.FilesToDelete() {
		must(t, err)
		c.ToDelete = append(c.ToDelete, record)
	}
	points, err := l.Points()
	must(t, err)
	c.Summary, c.Points = l.Summary(), points
	return c
}

func TestRacingWritersAgreeOnOneHistory(t *testing.T) {
	first := started(t, local.New())
	var writers sync.WaitGroup
	for writer := range 4 {
		l := open(t, "", local.New(), first.Folder())
		writers.Go(func() {
			for i := range 5 {
				if err := l.Append(t.Context(), copied(fmt.Sprint(writer, "/", i)), nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if got := contentsOf(t, first); got.Summary.Head != 21 || len(got.Files) != 20 || got.Summary.Bytes != 200 {
		t.Errorf("%+v", got.Summary)
	}
}

func TestTheCheckSeesWhatAnotherWriterDidMeanwhile(t *testing.T) {
	l := started(t, local.New())
	must(t, open(t, "", local.New(), l.Folder()).Append(t.Context(), state.Receipt{Kind: state.Promote}, nil))
	fenced := errors.New("fenced")
	err := l.Append(t.Context(), copied("a"), func(now ledger.Summary) error {
		if now.Promoted != nil {
			return fenced
		}
		return nil
	})
	if !errors.Is(err, fenced) || contentsOf(t, l).Summary.Head != 2 {
		t.Errorf("%v, at receipt %d", err, l.Summary().Head)
	}
}

func TestAReceiptWhoseReplyWasLostIsWrittenOnce(t *testing.T) {
	files := spy.New(local.New())
	l := started(t, files)
	files.Intercept(func(call spy.Call, proceed func() error) error {
		if err := proceed(); err != nil || call.Op != observe.Put {
			return err
		}
		return store.ErrExists
	})
	must(t, l.Append(t.Context(), copied("a"), nil))
	if head := contentsOf(t, l).Summary.Head; head != 2 {
		t.Errorf("at receipt %d", head)
	}
}

func TestRebuildingNeedsOnlyTheLastCheckpointAndWhatFollows(t *testing.T) {
	l := started(t, local.New(), "a", "b")
	many := make([]string, 20_001)
	for i := range many {
		many[i] = fmt.Sprint("many/", i)
	}
	point := &state.Point{Metadata: "s3://b/t/metadata/1.json", Published: time.Unix(5, 0).UTC()}
	for _, receipt := range []state.Receipt{
		copied(many...),
		{Kind: state.Publish, Point: point},
		{Kind: state.Pin, Subject: "audit", Point: point},
		{Kind: state.Prune, Files: copied("a").Files, Until: time.Unix(9, 0).UTC()},
	} {
		must(t, l.Append(t.Context(), receipt, nil))
	}
	through := l.Summary().Head
	must(t, l.Checkpoint(t.Context()))
	must(t, l.Append(t.Context(), copied("c"), nil))
	// What a killed checkpoint leaves.
	must(t, local.New().Put(t.Context(), l.CheckpointFolder(l.Summary().Head)+"/part.json", nil, store.CreateOnly))
	want := contentsOf(t, l)
	for number := range through {
		must(t, os.RemoveAll(l.ReceiptPath(number)))
	}
	got := contentsOf(t, open(t, "", local.New(), l.Folder()))
	if !cmp.Equal(want.Summary, got.Summary) || fmt.Sprint(want.Files, want.ToDelete, want.Points) != fmt.Sprint(got.Files, got.ToDelete, got.Points) {
		t.Errorf("rebuilt as %+v, want %+v", got.Summary, want.Summary)
	}
	if len(got.Files) != 20_003 || len(got.ToDelete) != 1 || len(got.Points) != 1 || len(got.Summary.Pins) != 1 {
		t.Errorf("%d files, %d to delete, %d points, pins %v", len(got.Files), len(got.ToDelete), len(got.Points), got.Summary.Pins)
	}
}

func TestDamagedReceiptsAreNamed(t *testing.T) {
	edit := func(path string, change func([]byte) []byte) error {
		data, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(path, change(data), 0o600))
	}
	for name, damage := range map[string]func(path string) error{
		"removed": os.Remove,
		"edited": func(path string) error {
			return edit(path, func(data []byte) []byte { return bytes.Replace(data, []byte(`"size":10`), []byte(`"size":11`), 1) })
		},
		"edited with a new digest": func(path string) error {
			return edit(path, func(data []byte) []byte {
				receipt, _ := state.Decode(data)
				receipt.Files[0].Size++
				data, _ = receipt.Encode()
				return data
			})
		},
	} {
		l := started(t, local.New(), "a", "b", "c")
		must(t, damage(l.ReceiptPath(3)))
		err := open(t, "", local.New(), l.Folder()).Refresh(t.Context())
		if !errors.Is(err, state.ErrDamaged) || !strings.Contains(err.Error(), l.ReceiptPath(3)) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnIndexOfAnotherHistoryIsNotBelieved(t *testing.T) {
	l, other := started(t, local.New(), "a"), started(t, local.New(), "b")
	must(t, os.RemoveAll(l.Folder()))
	must(t, os.Rename(other.Folder(), l.Folder()))
	if files := contentsOf(t, l).Files; len(files) != 1 || files[0].Path != "b" {
		t.Errorf("%v", files)
	}
}

func TestAFlippedBitInTheIndexIsNeverReturned(t *testing.T) {
	stateFile, folder := filepath.Join(t.TempDir(), "state.db"), started(t, local.New(), "a").Folder()
	index, err := ledger.OpenIndex(stateFile)
	must(t, err)
	must(t, errors.Join(index.Ledger(local.New(), folder).Refresh(t.Context()), index.Close()))
	data, err := os.ReadFile(stateFile)
	must(t, err)
	must(t, os.WriteFile(stateFile, bytes.ReplaceAll(data, []byte("data\x04ab"), []byte("data\x04ac")), 0o600))

	l := open(t, stateFile, local.New(), folder)
	must(t, l.Refresh(t.Context()))
	for range 2 {
		if record, _, err := l.File("a"); !errors.Is(err, ledger.ErrIndexLost) {
			t.Fatalf("got %v, %v", record, err)
		}
	}
	if files := contentsOf(t, l).Files; len(files) != 1 || files[0].SHA256 != "ab" {
		t.Errorf("%v", files)
	}
}

func TestAStateFileInUseGivesATemporaryIndex(t *testing.T) {
	stateFile := filepath.Join(t.TempDir(), "new", "state.db")
	for _, temporary := range []bool{false, true} {
		index, err := ledger.OpenIndex(stateFile)
		must(t, err)
		t.Cleanup(func() { _ = index.Close() })
		if errors.Is(index.WhyTemporary(), ledger.ErrInUse) != temporary {
			t.Errorf("temporary is %v", !temporary)
		}
	}
}

func TestANewerIndexIsRefusedByName(t *testing.T) {
	stateFile := filepath.Join(t.TempDir(), "state.db")
	db, err := bolt.Open(stateFile, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error {
		meta, _ := tx.CreateBucket([]byte("icemirror"))
		return meta.Put([]byte("format"), []byte("99"))
	}))
	must(t, db.Close())
	if _, err := ledger.OpenIndex(stateFile); err == nil || !strings.Contains(err.Error(), "index format 99") {
		t.Error(err)
	}
}

func TestASummaryStaysWholeWhileTheIndexIsRebuilt(t *testing.T) {
	files := spy.New(local.New())
	l := started(t, files, "a", "b")
	must(t, os.Remove(l.ReceiptPath(3)))
	files.Intercept(func(_ spy.Call, proceed func() error) error {
		if l.Summary().Origin == nil {
			t.Error("the replica had no origin")
		}
		return proceed()
	})
	if head := contentsOf(t, l).Summary.Head; head != 2 {
		t.Errorf("at receipt %d", head)
	}
}

func TestAHalfRebuiltIndexDeniesNoFile(t *testing.T) {
	first := started(t, local.New(), "a")
	must(t, first.Checkpoint(t.Context()))
	must(t, first.Append(t.Context(), copied("b"), nil))
	must(t, first.Append(t.Context(), copied("c"), nil))

	files := spy.New(local.New())
	l := open(t, "", files, first.Folder())
	wantNoAnswer := func(when string) {
		if _, found, err := l.File("b"); !errors.Is(err, ledger.ErrIndexLost) {
			t.Errorf("%s a rebuild: found is %v, with %v", when, found, err)
		}
	}
	files.Intercept(func(call spy.Call, proceed func() error) error {
		if call.Path != l.ReceiptPath(4) {
			return proceed()
		}
		wantNoAnswer("during")
		return store.ErrDenied
	})
	if err := l.Refresh(t.Context()); !errors.Is(err, store.ErrDenied) {
		t.Fatal(err)
	}
	wantNoAnswer("after the failure of")
	files.Intercept(nil)
	if got := contentsOf(t, l).Files; len(got) != 3 {
		t.Errorf("%v", got)
	}
}
