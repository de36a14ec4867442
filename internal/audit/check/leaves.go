package check

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/ending"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/state"
)

// listingPage is how many files one request lists, in the store that lists the fewest.
const listingPage = 1000

var errListingTooLong = errors.New("asking for each file takes fewer requests")

// leaf is a file that names no other, as its parent describes it.
type leaf struct {
	parent, path string
	size         int64
	// source is what the source's parent names in its place, if that is known.
	source string
	// kept says that an engine may have written the parent.
	kept bool
}

// list learns the sizes of all files at once, if that takes fewer requests than asking for each.
func (r *run) list(ctx context.Context, manifests []*manifestPair) {
	var wanted int64
	for _, m := range manifests {
		wanted += max(m.entries, 1)
	}
	r.Progress.Found(wanted+int64(len(manifests)+r.result.Totals.Snapshots), 0)
	// A catalog that manages the folder allows neither receipts in it nor listings of it.
	managed := r.Ledger != nil && !uri.Within(r.Ledger.Folder(), r.folder)
	if r.Content >= 1 && r.Elsewhere == nil || managed || (r.summary.Files+r.summary.Head)/listingPage+1 >= wanted {
		return
	}
	var seen int64
	// Whatever a listing fails to show is asked for by name, so its errors need no other handling.
	_ = r.Store.List(ctx, r.folder, "", func(object store.Object) error {
		seen++
		if seen > wanted*listingPage {
			return errListingTooLong
		}
		if object.Archive != store.Archived {
			r.files.list(object.Path, listing{size: object.Size, mayBeArchived: object.Archive == store.ArchiveUnknown})
		}
		return nil
	})
}

// sampled picks by a rule that anyone can repeat: see the documentation of verify.
func (r *run) sampled(record ledger.Record) bool {
	if r.Content <= 0 || r.Content >= 1 {
		return r.Content > 0
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", r.Seed, record.Path))
	return float64(binary.BigEndian.Uint64(sum[:]))/math.MaxUint64 < r.Content
}

// copied checks a file that keeps the source's bytes, once however many entries name it.
func (r *run) copied(ctx context.Context, file leaf) {
	listed, first := r.files.claim(file.path)
	if !first {
		return
	}
	record, recorded := r.expectedFrom(file)
	hash := recorded && r.sampled(record)
	if recorded && !hash {
		why := "only their sizes were asked for"
		if r.Content > 0 {
			why = "they are not in the sample"
		}
		r.skip("the bytes of data files", why, file.path)
	}
	if hash && r.Elsewhere != nil {
		hash = false
		r.handOut(ctx, file.path, record)
	}
	if !hash && listed.size == file.size && (!recorded || listed.size == record.Size) {
		if listed.mayBeArchived {
			r.skip("whether Intelligent-Tiering has archived old files", "only reading them shows it, as the level content does", file.path)
		}
		r.countFile(listed.size)
		return
	}
	r.leaves.Go(func() error {
		measure := r.stat
		if hash {
			measure = r.hash
		}
		if size, ok := measure(ctx, file.path, record); ok && size != file.size {
			r.explainSize(ctx, file, size, record)
		}
		return nil
	})
}

// expectedFrom is expected for a file whose receipt must name the same source as its entry.
func (r *run) expectedFrom(file leaf) (ledger.Record, bool) {
	record, recorded := r.expected(file.path)
	if recorded && file.source != "" && file.source != record.Source && r.files.sourceFile(file.source) != r.files.sourceFile(record.Source) {
		r.find(Differs, file.parent, "it names %s for the source's %s, but that was made from %s", file.path, file.source, record.Source)
	}
	return record, recorded
}

// stat returns a file's size, and whether it is as its receipt, if any, says.
func (r *run) stat(ctx context.Context, path string, record ledger.Record) (int64, bool) {
	object, err := r.Lane.Stat(ctx, r.Store, path)
	switch object.Archive {
	case store.Archived:
		// Some S3-compatible stores give that class's name to files which they read at once.
		err = r.Lane.Do(ctx, 0, func() error { return store.ReadByte(ctx, r.Store, path) })
	case store.Restored:
		r.skip("that restored files stay readable", "their copies from the archive expire, unless the files get another class", path)
	}
	if !r.present(path, err) {
		return 0, false
	}
	r.countFile(object.Size)
	return object.Size, record.Path == "" || r.sizeMatches(path, record, object.Size)
}

// hash is stat that reads the whole file.
func (r *run) hash(ctx context.Context, path string, record ledger.Record) (int64, bool) {
	size, sum, err := r.digestOf(ctx, path, record)
	if !r.present(path, err) {
		return 0, false
	}
	r.countFile(size)
	r.Progress.Found(0, size)
	r.Progress.Moved(size)
	return size, r.matches(path, record, size, sum)
}

func (r *run) digestOf(ctx context.Context, path string, record ledger.Record) (size int64, sum string, err error) {
	if record.SHA256 != "" {
		result, err := r.Lane.Hash(ctx, r.Store, path)
		return result.Size, result.SHA256, err
	}
	digest, err := NewDigest(record.File)
	if err != nil {
		return 0, "", err
	}
	size, err = r.Lane.Download(ctx, r.Store, path, digest)
	return size, digest.Hex(), err
}

// explainSize judges a file whose entry records another size. Writers get that wrong, and the replica keeps their mistake.
func (r *run) explainSize(ctx context.Context, file leaf, size int64, record ledger.Record) {
	cut, err := transfer.Run(ctx, r.Lane, 0, func() (bool, error) { return ending.IsCut(ctx, r.Store, file.path, size, file.size) })
	if !r.present(file.path, err) {
		return
	}
	if cut && record.Path != "" {
		r.find(WrongSize, file.path, "it was copied truncated, with %d of %d bytes, so no repair can mend it; "+
			"once the source's file is whole, compact the table and expire the snapshots that have the file, "+
			"or begin a new replica with `icemirror retire` and `release`", size, file.size)
		return
	}
	var original store.Object
	source := cmp.Or(file.source, record.Source)
	known := r.fromSource(source, func(table *scope.Table) (err error) {
		original, err = r.Lane.Stat(ctx, table, source)
		return err
	})
	switch {
	case known && original.Size == size:
	case known:
		r.find(WrongSize, file.path, "it has %d bytes, but the source's %s has %d", size, source, original.Size)
	case record.Path != "":
		r.skip("sizes that the table records",
			"they were already wrong when the files were copied, so the receipts' sizes were checked", file.path)
	default:
		r.find(WrongSize, file.path, "it has %d bytes, but %s records %d", size, file.parent, file.size)
	}
}

// Hasher has other machines compare files with their receipts, by Intact.
type Hasher interface {
	// Add queues a file, whose Path is a full one. It is safe for concurrent use.
	Add(ctx context.Context, file state.File) error
	// Wait returns how much was read and found intact, and all other files.
	Wait(ctx context.Context) (intact state.Work, others []state.File, err error)
}

// Intact reports whether a file, named by its full path, has the size and digest on its receipt.
func Intact(ctx context.Context, s store.Store, lane *transfer.Lane, file state.File) (bool, error) {
	r := run{Request: Request{Store: s, Lane: lane}}
	size, sum, err := r.digestOf(ctx, file.Path, ledger.Record{File: file})
	_, want := recordedDigest(file)
	return err == nil && size == file.Size && sum == want, err
}

func (r *run) handOut(ctx context.Context, path string, record ledger.Record) {
	record.Path = path
	if err := r.Elsewhere.Add(ctx, record.File); err != nil {
		r.abort(err)
	}
}

// collect reads here what the other machines did not find intact, so that every finding is this check's own.
func (r *run) collect(ctx context.Context) {
	if r.Elsewhere == nil || ctx.Err() != nil {
		return
	}
	intact, others, err := r.Elsewhere.Wait(ctx)
	if err != nil {
		r.abort(err)
		return
	}
	r.result.Totals.HashedFiles += intact.Files
	r.result.Totals.HashedBytes += intact.Bytes
	parallel.Each(r.Lane.Width(), others, func(file state.File) {
		record, _ := r.receipt(file.Path)
		if size, sum, err := r.digestOf(ctx, file.Path, record); r.present(file.Path, err) {
			r.matches(file.Path, record, size, sum)
		}
	})
}
