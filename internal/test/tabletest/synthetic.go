package tabletest

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/store"
)

const (
	opaqueSuffix   = "-opaque.parquet"
	opaqueRecords  = 1000
	opaquePartSize = 16 << 20
	// Files in flight are limited both in number and in bytes.
	opaqueWriters = 32
	opaqueMemory  = 256 << 20
)

// Synthetic describes a bulk load of files that hold random bytes. Read checks
// their sizes and takes no rows from them; no engine can scan them.
type Synthetic struct {
	Files    int
	FileSize int64
	// StatsColumns is how many columns have statistics in each entry. The schema grows to match.
	StatsColumns int
	// FilesPerManifest is unlimited by default.
	FilesPerManifest int
	// Snapshots is how many snapshots the files are spread over, one by default.
	Snapshots int
	// Hollow writes only the manifests, and keeps their entries out of the model, where millions would not fit.
	// Files then leaves them out, and no later commit may rewrite those manifests.
	Hollow bool
}

func (f contentFile) opaque() bool { return strings.HasSuffix(f.Path, opaqueSuffix) }

// AppendSynthetic makes all of a load's snapshots in one commit.
func (t *Table) AppendSynthetic(load Synthetic) {
	t.tb.Helper()
	var names []string
	for id := t.meta.LastColumnID + 1; id <= fieldValue+load.StatsColumns; id++ {
		names = append(names, "measure_"+strconv.Itoa(id))
	}
	if len(names) > 0 {
		t.addColumns(names)
	}
	paths := make([]string, load.Files)
	for i := range paths {
		paths[i] = t.dataPath(opaqueSuffix)
	}
	if !load.Hollow {
		t.check(t.writeOpaque(paths, load.FileSize))
		t.pending = append(t.pending, paths...)
	}

	snapshots := max(load.Snapshots, 1)
	for i := range snapshots {
		c := change{operation: operationAppend, perManifest: load.FilesPerManifest, rows: t.head().rows}
		for _, path := range paths[i*len(paths)/snapshots : (i+1)*len(paths)/snapshots] {
			c.add = append(c.add, opaqueFile(path, load))
		}
		t.addSnapshot(c)
		t.head().forget(t.Current(), load.Hollow)
	}
	t.save()
}

// forget drops the statistics of a snapshot's new entries, or the entries, to keep the model of a million files small.
func (c contents) forget(snapshotID int64, entries bool) {
	for _, m := range c.manifests {
		if m.SnapshotID != snapshotID {
			continue
		}
		if entries {
			m.entries = nil
		}
		for i := range m.entries {
			f := &m.entries[i].File
			f.ColumnSizes, f.Values, f.Nulls, f.Lower, f.Upper = nil, nil, nil, nil, nil
		}
	}
}

func opaqueFile(path string, load Synthetic) contentFile {
	n := load.StatsColumns
	sizes, values, nulls := make([]stat[int64], n), make([]stat[int64], n), make([]stat[int64], n)
	lowers, uppers := make([]stat[[]byte], n), make([]stat[[]byte], n)
	for i := range n {
		id, least := int32(fieldValue+1+i), rand.Int64N(1<<24)
		sizes[i] = stat[int64]{id, rand.Int64N(load.FileSize/int64(n) + 1)}
		values[i] = stat[int64]{id, opaqueRecords}
		nulls[i] = stat[int64]{id, rand.Int64N(4)}
		lowers[i] = stat[[]byte]{id, longBytes(least)}
		uppers[i] = stat[[]byte]{id, longBytes(least + rand.Int64N(1<<16))}
	}
	return contentFile{
		Path: path, Format: formatParquet, Records: opaqueRecords, Size: load.FileSize,
		ColumnSizes: &sizes, Values: &values, Nulls: &nulls, Lower: &lowers, Upper: &uppers,
	}
}

func (t *Table) writeOpaque(paths []string, size int64) error {
	group, ctx := errgroup.WithContext(t.tb.Context())
	group.SetLimit(int(min(opaqueWriters, opaqueMemory/min(size+1, opaquePartSize))))
	for _, path := range paths {
		group.Go(func() error {
			var seed [32]byte
			copy(seed[:], longBytes(rand.Int64()))
			random, data := rand.NewChaCha8(seed), make([]byte, min(size, opaquePartSize))
			if size <= opaquePartSize {
				_, _ = random.Read(data)
				return t.store.Put(ctx, path, data, store.CreateOnly)
			}
			upload, err := t.store.Begin(ctx, path, opaquePartSize, store.CreateOnly)
			if err != nil {
				return err
			}
			for offset := int64(0); offset < size && err == nil; offset += opaquePartSize {
				_, _ = random.Read(data)
				err = upload.Part(ctx, int(offset/opaquePartSize), data[:min(size-offset, opaquePartSize)])
			}
			if err == nil {
				err = upload.Commit(ctx)
			}
			if err != nil {
				_ = upload.Abort(t.tb.Context())
			}
			return err
		})
	}
	return group.Wait()
}
