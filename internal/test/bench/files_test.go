//go:build interop

package bench_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

func BenchmarkManyFiles(b *testing.B) {
	// A folder in memory has too few inodes.
	b.Setenv("TMPDIR", os.TempDir())
	few, many := newCrowded(b, scaled(500_000)), newCrowded(b, scaled(5_000_000))
	compareSizes(b, "verify", sized.verifyStructure, few.sized, many.sized)
	compare(b, "prune --erase of a fifth of the files, which also lists the folder",
		contender{few.name, few.pruneFifth}, contender{many.name, many.pruneFifth})
}

// crowded is a replica whose data files are all in one folder, with names in no order.
//
// To copy millions of files would take longer than all that is measured. So the source has none, the replica's
// are hard links to empty files, and their manifests and receipts are written here. A real pass does the rest.
type crowded struct {
	sized
	// base is the snapshot before the last fifth of the files.
	base int64
	// target is the file that the next link is to, which has so many.
	target string
	links  int
}

func newCrowded(b *testing.B, files int) *crowded {
	c := &crowded{sized: unwatched(b, fmt.Sprintf("%d files", files), files)}
	c.table.Append(1)
	c.Sync(tableName, replication.Synced)
	c.grow(b, files-files/5, files/5)
	return c
}

// grow appends files that stay, and then some that the next prune deletes.
func (c *crowded) grow(t testing.TB, staying, going int) {
	replica := c.Select().Tables[0]
	summary := replica.Summary()
	paths := rewrite.NewMapping(summary.Origin.Location, summary.Origin.Folder, nil)
	last := state.Receipt{Number: summary.Head, Digest: summary.Digest}
	// These are the sizes of a pass's receipts, and of a load that takes little memory.
	const filesPerManifest, manifestsPerReceipt, filesPerLoad = 1000, 5, 100_000
	add := func(files int) {
		for ; files > 0; files -= filesPerLoad {
			c.table.AppendSynthetic(tabletest.Synthetic{Files: min(files, filesPerLoad), FilesPerManifest: filesPerManifest, Hollow: true})
			manifests := slices.DeleteFunc(c.table.Files().Written, func(path string) bool { return !strings.HasSuffix(path, "-m0.avro") })
			for some := range slices.Chunk(manifests, manifestsPerReceipt) {
				last = state.Receipt{
					Number: last.Number + 1, Previous: last.Digest, LastCheckpoint: summary.LastCheckpoint, Kind: state.Copy, Time: time.Now().UTC(),
				}
				for _, manifest := range some {
					last.Files = append(last.Files, c.replicate(t, manifest, paths)...)
				}
				for i, file := range last.Files {
					last.Files[i].Path = summary.Relative(file.Path)
				}
				data, err := last.Encode()
				must(t, err)
				must(t, os.WriteFile(onDisk(replica.ReceiptPath(last.Number)), data, 0o600))
			}
		}
	}
	add(staying)
	c.base = c.table.Current()
	add(going)
	// A new index fills faster than the old one would catch up.
	must(t, c.Engine.Destination.Index.Close())
	c.useEngine("")
	c.Sync(tableName, replication.Synced)
}

// replicate makes the replica's manifest and its files, and returns their records with full paths.
func (c *crowded) replicate(t testing.TB, manifest string, paths *rewrite.Mapping) (files []state.File) {
	original, err := os.ReadFile(onDisk(manifest))
	must(t, err)
	entries, err := rewrite.Manifest(original, paths)
	must(t, err)
	empty := store.SHA256(nil)
	for _, entry := range entries.Live {
		path, err := paths.Copied(entry.Path)
		if err == nil {
			err = c.link(onDisk(path))
		}
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, state.File{Path: path, Kind: state.Data, SHA256: empty, Source: entry.Path})
	}
	data, err := entries.Bytes(nil)
	must(t, err)
	path, err := paths.Rewritten(manifest)
	must(t, err)
	must(t, os.WriteFile(onDisk(path), data, 0o600))
	return append(files, state.File{Path: path, Kind: state.Manifest, Size: int64(len(data)), SHA256: store.SHA256(data), Source: manifest})
}

func (c *crowded) link(name string) error {
	// Ext4 allows a file 65,000 links.
	const linksPerFile = 60_000
	c.links++
	if c.target != "" && c.links < linksPerFile {
		return os.Link(c.target, name)
	}
	c.target, c.links = name, 0
	return os.WriteFile(name, nil, 0o600)
}

func onDisk(path string) string { return strings.TrimPrefix(path, "file://") }

func (c *crowded) pruneFifth(t testing.TB) usage {
	fifth := c.files / 5
	if c.table.Current() == c.base {
		// The last round has deleted them, and the target of the links with them.
		c.target = ""
		c.grow(t, 0, fifth)
	}
	c.table.Rollback(c.base)
	c.table.Expire(1)
	c.Sync(tableName, replication.Synced)
	return c.erase(t, fifth)
}
