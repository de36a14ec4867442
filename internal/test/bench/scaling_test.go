//go:build interop

package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/verify"
)

// sized is a table of empty data files on local disk, in memory where there is /dev/shm.
type sized struct {
	*passtest.Pair
	name   string
	table  *tabletest.Table
	config string
	files  int
}

func newSized(b *testing.B, name string, load tabletest.Synthetic) sized {
	pair := passtest.New(b)
	s := sized{pair, name, pair.Table(tableName, tabletest.Options{}), pair.ConfigFile(""), load.Files}
	s.table.AppendSynthetic(load)
	return s
}

func ofFiles(b *testing.B, files int) sized {
	return newSized(b, fmt.Sprintf("%d files", files), tabletest.Synthetic{Files: files, StatsColumns: 20, FilesPerManifest: 1000})
}

func compareSizes(b *testing.B, title string, run func(sized, testing.TB) usage, tables ...sized) {
	var contenders []contender
	for _, s := range tables {
		contenders = append(contenders, contender{s.name, func(t testing.TB) usage { return run(s, t) }})
	}
	compare(b, title, contenders...)
}

func BenchmarkTableSize(b *testing.B) {
	small, medium, large := ofFiles(b, min(1000, scaled(100_000))), ofFiles(b, scaled(100_000)), ofFiles(b, scaled(1_000_000))
	compareSizes(b, "Seed", sized.seed, medium, large)
	small.seed(b)
	b.Run("append", func(b *testing.B) {
		compareSizes(b, "sync after one append", sized.append, small, large)
		compareSizes(b, "The same pass in a running process", sized.appendInProcess, small, large)
		fmt.Printf("storage requests: %d at %s, %d at %s\n", small.requests(), small.name, large.requests(), large.name)
	})
	b.Run("verify", func(b *testing.B) { compareSizes(b, "verify --level content", sized.verify, medium, large) })
	b.Run("prune", func(b *testing.B) { compareSizes(b, "Prune of one lapsed recovery point", sized.prune, medium, large) })
}

func BenchmarkSnapshots(b *testing.B) {
	var tables []sized
	for _, snapshots := range []int{100, scaled(10_000)} {
		// Few of the snapshots add a file, or each manifest list would name thousands of manifests.
		s := newSized(b, fmt.Sprintf("%d snapshots", snapshots), tabletest.Synthetic{Files: 100, Snapshots: snapshots})
		s.seed(b)
		tables = append(tables, s)
	}
	compareSizes(b, "sync after one append", sized.append, tables...)
}

func (s sized) stateFile() string { return filepath.Join(s.Folder, "command.db") }

func (s sized) seed(t testing.TB) usage {
	if _, err := os.Stat(s.stateFile()); err == nil {
		must(t, s.Destination.Catalog.Drop(t.Context(), s.Name(tableName)))
		must(t, os.RemoveAll(filepath.Join(s.Folder, "destination")))
		must(t, os.Remove(s.stateFile()))
	}
	return syncFiles(t, s.config, s.files)
}

func (s sized) append(t testing.TB) usage {
	s.table.Append(1)
	return syncFiles(t, s.config, 1)
}

// appendInProcess leaves out the start of the process, which would hide a difference.
func (s sized) appendInProcess(t testing.TB) usage {
	s.table.Append(1)
	s.Engine = s.NewEngine(s.stateFile())
	defer s.Engine.Destination.Index.Close()
	s.Reset()
	return measureSelf(t, func() { s.Sync(tableName, replication.Synced) })
}

func (s sized) requests() int { return len(s.Source.Store.Calls()) + len(s.Destination.Store.Calls()) }

func (s sized) verify(t testing.TB) usage {
	u, result := icemirror[verify.Result](t, s.config, "verify", "--level", "content")
	if result.Verdict != verify.Pass || result.Tables[0].FilesHashed < int64(s.files) {
		t.Fatalf("%+v", result)
	}
	return u
}

func (s sized) prune(t testing.TB) usage {
	s.append(t)
	return s.erase(t, 1)
}

// erase has to delete at least so many files.
func (s sized) erase(t testing.TB, files int) usage {
	u, result := icemirror[struct {
		Tables []struct {
			Files int `json:"files_deleted"`
		}
	}](t, s.config, "prune", tableName, "--erase", "--reason", "benchmark", "--yes")
	if len(result.Tables) != 1 || result.Tables[0].Files < files {
		t.Fatalf("want %d files deleted, got %+v", files, result)
	}
	return u
}
