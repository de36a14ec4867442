package check

import (
	"context"
	"slices"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/store/scope"
)

const (
	formatParquet = "PARQUET"
	formatAvro    = "AVRO"
	formatORC     = "ORC"
	formatPuffin  = "PUFFIN"

	// rememberedDeletes bounds what is kept for the next entry that names the same file.
	rememberedDeletes = 20_000
)

// Delete files above wholeDeletes are read in pieces, unless they are Avro. Tests lower it.
var wholeDeletes int64 = 16 << 20

// deleteFile is what the entries of a position delete file or of deletion vectors are held against.
type deleteFile struct {
	size int64
	// ours says that icemirror wrote the file and its entries, and so left no bound cut.
	ours bool
	positions
	// vectors is nil for a bare vector, which has no footer.
	vectors map[int64]vector
}

func (r *run) checkDeleteEntry(ctx context.Context, file leaf, original *manifest.Entry, entry manifest.Entry) {
	details, err := entry.Details()
	if err != nil {
		r.find(Unreadable, file.parent, "its entry for %s: %v", file.path, err)
		return
	}
	for _, bound := range []string{details.Lower, details.Upper} {
		if bound != "" && !file.kept && !r.foreign && r.Ledger != nil {
			r.inside(file.parent, "a bound on the paths in "+file.path, bound)
		}
	}
	if !entry.Live() {
		return
	}
	r.checkKeyLength(file.parent, file.path, entry.KeyMetadata, entry.Size)
	scoped, sourceFormat := false, entry.Format
	if original != nil {
		was, _ := original.Details()
		scoped, sourceFormat = !file.kept && was.Lower != "" && was.Lower == was.Upper, original.Format
	}
	// The record would keep its whole block in memory.
	described := entry.File
	r.leaves.Go(func() error {
		if found := r.deleteFile(ctx, file, described.Format, sourceFormat); found != nil {
			r.holdEntry(file, described, details, found, scoped)
		}
		return nil
	})
}

// holdEntry checks an entry against its file. Scoped says that the source's bounds name one data file.
func (r *run) holdEntry(file leaf, entry manifest.File, details manifest.Details, found *deleteFile, scoped bool) {
	if found.size != entry.Size {
		r.find(Stale, file.parent, "it gives %s a size of %d, but that has %d bytes", file.path, entry.Size, found.size)
	}
	lowest, highest := found.lowest, found.highest
	if entry.Format == formatPuffin {
		lowest, highest, scoped = entry.Referenced, entry.Referenced, false
		blob, listed := found.vectors[entry.Offset]
		if found.vectors != nil && (!listed || blob.length != entry.Length || blob.target != r.files.key(entry.Referenced)) {
			r.find(WrongDeletes, file.path, "its footer has no vector for %s at offset %d, where %s says that one is",
				entry.Referenced, entry.Offset, file.parent)
		}
	}
	switch {
	case lowest == "":
	case details.Lower > lowest, details.Upper != "" && details.Upper < highest:
		r.find(WrongDeletes, file.parent, "its bounds on the paths in %s leave out rows, which readers would then not delete", file.path)
	case scoped && lowest == highest && (details.Lower == "" || details.Lower != details.Upper):
		r.find(WrongDeletes, file.parent, "its bounds no longer tie %s to one data file", file.path)
	}
	misplaced := func(offset int64) bool { return !slices.Contains(found.starts, offset) }
	if found.ours && entry.Format == formatParquet && slices.ContainsFunc(details.SplitOffsets, misplaced) {
		r.find(Stale, file.parent, "its split offsets for %s are not where row groups start", file.path)
	}
}

// deleteFile reads a file once for all its entries. It returns nil for one that is damaged.
func (r *run) deleteFile(ctx context.Context, file leaf, format, sourceFormat string) *deleteFile {
	r.deletesMu.Lock()
	paths := [2]string{file.path, file.source}
	read := r.deletes[paths]
	if read == nil {
		if r.deletes == nil || len(r.deletes) == rememberedDeletes {
			r.deletes = map[[2]string]func() *deleteFile{}
		}
		read = sync.OnceValue(func() *deleteFile { return r.readDeletes(ctx, file, format, sourceFormat) })
		r.deletes[paths] = read
	}
	r.deletesMu.Unlock()
	return read()
}

func (r *run) readDeletes(ctx context.Context, file leaf, format, sourceFormat string) *deleteFile {
	record, recorded := r.expected(file.path)
	size := max(file.size, record.Size)
	if r.deleteMemory.Acquire(ctx, weight(size)) != nil {
		return nil
	}
	defer r.deleteMemory.Release(weight(size))
	whole := size <= wholeDeletes || format == formatAvro
	in, err := r.open(ctx, r.Store, file.path, whole)
	if !r.present(file.path, err) {
		return nil
	}
	// A file that was forgotten and is read again has been counted, and compared with its receipt.
	if _, first := r.files.claim(file.path); first {
		intact := true
		switch {
		case whole:
			intact = r.intact(file.path, in.data, record, recorded)
		case recorded:
			_, intact = r.hash(ctx, file.path, record)
		default:
			r.countFile(in.size)
		}
		if !intact {
			return nil
		}
	}
	found := &deleteFile{size: in.size, ours: recorded && !file.kept}
	if format == formatORC {
		r.skip("the rows of position delete files", "they are in ORC", file.path)
		return found
	}
	key, _ := r.keys.Key(ctx, file.path)
	if err = in.decrypt(key, format); err == nil {
		err = r.decodeDeletes(in, file.path, format, found)
	}
	if in.err != nil {
		r.present(file.path, in.err)
		return nil
	} else if err != nil {
		r.unreadable(file.path, err)
		return nil
	}
	if file.source != "" {
		r.compareDeletes(ctx, file, in, found, sourceFormat, whole)
	}
	return found
}

func (r *run) decodeDeletes(in *content, path, format string, found *deleteFile) (err error) {
	target := func(named string) key {
		r.inside(path, "a delete", named)
		return r.files.target(named)
	}
	if format == formatPuffin {
		found.vectors, err = readVectors(in, func(named string) key {
			target(named)
			return r.files.key(named)
		})
		return err
	}
	switch found.positions, err = readPositions(in, format, target); {
	case err != nil || !found.ours:
	case found.unsorted:
		r.find(WrongDeletes, path, "its rows are not sorted by path and position, as readers expect")
	case found.hidden:
		r.find(WrongDeletes, path, "its Parquet statistics leave out rows, which readers would then not delete")
	}
	return err
}

func (r *run) compareDeletes(ctx context.Context, file leaf, in *content, found *deleteFile, format string, whole bool) {
	if format == formatORC {
		r.skip("delete rows against the source's", "the source's are in ORC, which only the rewriter reads", file.source)
		return
	}
	var same bool
	var was positions
	var malformed error
	read := r.fromSource(file.source, func(source *scope.Table) error {
		original, err := r.open(ctx, source, file.source, whole)
		if err != nil {
			return err
		}
		// An entry with another key than the source's has been reported.
		key, _ := r.keys.Key(ctx, file.path)
		if malformed = original.decrypt(key.WithLength(0), format); malformed != nil {
			return original.err
		}
		if format == formatPuffin {
			same, malformed = sameVectors(original, in)
		} else {
			was, malformed = readPositions(original, format, r.files.sourceTarget)
			same = was.rows == found.rows && was.sum == found.sum
		}
		if format == formatAvro {
			r.compareHeaders(file.path, original.data, in.data)
		}
		return original.err
	})
	switch {
	case in.err != nil:
		r.present(file.path, in.err)
	case read && malformed != nil:
		r.sourceUnreadable(file.source)
	case read && !same:
		r.find(WrongDeletes, file.path, "it does not delete the same rows of the same data files as the source's %s", file.source)
	case read && found.unnumbered && !was.unnumbered:
		r.find(WrongDeletes, file.path, "it lacks the field ids of the source's %s, by which readers find its columns", file.source)
	}
}
