package tabletest

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// position is a row of a position delete file.
type position struct {
	Path string `avro:"file_path"`
	Pos  int64  `avro:"pos"`
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.Path, other.Path), cmp.Compare(p.Pos, other.Pos))
}

// Delete removes rows as the format would have it: by writing their data files
// again in v1, by position deletes in v2, and by deletion vectors in v3.
// Like every delete, it passes over ids that the branch lacks.
func (t *Table) Delete(ids ...int64) {
	t.tb.Helper()
	switch t.meta.Format {
	case 1:
		c, moved := t.copyOnWrite(ids)
		t.addData(&c, t.dataPath(".parquet"), moved)
		t.commit(c)
	case 2:
		t.DeletePositions(ids...)
	default:
		t.DeleteVectors(ids...)
	}
}

// DeleteAll drops every file, which leaves manifests of DELETED entries.
func (t *Table) DeleteAll() {
	t.tb.Helper()
	t.commit(change{operation: operationDelete, remove: func(contentFile) bool { return true }})
}

// without starts a change that removes rows, and says where they are, in order.
func (t *Table) without(ids []int64) (c change, gone []position) {
	c.operation = operationDelete
	for _, row := range t.head().rows {
		if slices.Contains(ids, row.ID) {
			gone = append(gone, row.position)
		} else {
			c.rows = append(c.rows, row)
		}
	}
	slices.SortFunc(gone, position.compare)
	return c, gone
}

// copyOnWrite starts a change that drops the files which hold the rows, and returns those files' other rows.
func (t *Table) copyOnWrite(ids []int64) (c change, moved []storedRow) {
	c, gone := t.without(ids)
	touched := func(path string) bool {
		return slices.ContainsFunc(gone, func(p position) bool { return p.Path == path })
	}
	moved = slices.DeleteFunc(slices.Clone(c.rows), func(row storedRow) bool { return !touched(row.Path) })
	c.rows = slices.DeleteFunc(c.rows, func(row storedRow) bool { return touched(row.Path) })
	c.operation = operationOverwrite
	c.remove = func(f contentFile) bool { return touched(f.Path) }
	return c, moved
}

// DeletePositions removes rows with one Parquet position delete file, in v2.
func (t *Table) DeletePositions(ids ...int64) {
	t.tb.Helper()
	t.commit(t.positionDelete(ids, t.writeParquetDeletes))
}

func (t *Table) writeParquetDeletes(_ []position, columns []column) contentFile {
	return t.writeParquet(t.dataPath("-deletes.parquet"), columns...)
}

// DeletePositionsAvro removes rows with one Avro position delete file, in v2.
func (t *Table) DeletePositionsAvro(ids ...int64) {
	t.tb.Helper()
	t.commit(t.positionDelete(ids, func(gone []position, columns []column) contentFile {
		file, err := encodeAvro(positionSchema(), t.Options.Codec, nil, gone)
		t.check(err)
		f := describe(t.dataPath("-deletes.avro"), formatAvro, columns)
		f.Size = int64(len(file))
		t.put(f.Path, file)
		return f
	}))
}

func (t *Table) positionDelete(ids []int64, write func([]position, []column) contentFile) change {
	t.require(t.meta.Format == 2, "position delete files are written in v2 alone")
	c, gone := t.without(ids)
	if len(gone) > 0 {
		columns := []column{{id: fieldFilePath, name: "file_path"}, {id: fieldPos, name: "pos"}}
		for _, p := range gone {
			columns[0].strings = append(columns[0].strings, p.Path)
			columns[1].longs = append(columns[1].longs, p.Pos)
		}
		f := write(gone, columns)
		f.Content = contentPositions
		first, last := gone[0].Path, gone[len(gone)-1].Path
		if t.Options.TruncateBounds {
			(*f.Lower)[0].Value, (*f.Upper)[0].Value = truncate(first, 0), truncate(last, 1)
		} else if first == last {
			f.Referenced = &first
		}
		c.add = []contentFile{f}
	}
	return c
}

// truncate cuts a bound as Iceberg's default metrics do. An upper bound needs a carry of 1.
func truncate(bound string, carry rune) []byte {
	const length = 16
	runes := []rune(bound)
	if len(runes) > length {
		runes = runes[:length]
		runes[length-1] += carry
	}
	return []byte(string(runes))
}

// DeleteVectors removes rows with one Puffin file, in v3. It has a vector for
// each data file concerned, which replaces that file's earlier deletes.
func (t *Table) DeleteVectors(ids ...int64) {
	t.tb.Helper()
	t.require(t.meta.Format >= 3, "deletion vectors need v3")
	c, gone := t.without(ids)
	vectors := map[string]*roaring64.Bitmap{}
	for _, p := range gone {
		vectors[p.Path] = roaring64.New()
	}
	for _, e := range t.head().live() {
		if vector := vectors[e.File.Path]; vector != nil {
			vector.AddRange(0, uint64(e.File.Records))
		}
	}
	for _, row := range c.rows {
		if vector := vectors[row.Path]; vector != nil {
			vector.Remove(uint64(row.Pos))
		}
	}
	c.remove = func(f contentFile) bool { return f.Referenced != nil && vectors[*f.Referenced] != nil }
	if len(vectors) > 0 {
		c.add = t.writeVectors(vectors)
	}
	t.commit(c)
}

func (t *Table) writeVectors(vectors map[string]*roaring64.Bitmap) []contentFile {
	targets := slices.Sorted(maps.Keys(vectors))
	blobs := make([]blob, len(targets))
	for i, target := range targets {
		data, err := encodeVector(vectors[target])
		t.check(err)
		cardinality := strconv.FormatUint(vectors[target].GetCardinality(), 10)
		blobs[i] = blob{
			Type: "deletion-vector-v1", Fields: []int32{fieldRowPos}, SnapshotID: -1, Sequence: -1, data: data,
			Properties: map[string]string{referencedProperty: target, "cardinality": cardinality},
		}
	}
	path := t.dataPath("-deletes.puffin")
	size, _, key := t.writePuffin(path, blobs)
	files := make([]contentFile, len(targets))
	for i, target := range targets {
		files[i] = contentFile{
			Content: contentPositions, Path: path, Format: formatPuffin, Size: size, Records: int64(vectors[target].GetCardinality()),
			Referenced: &target, BlobOffset: &blobs[i].Offset, BlobSize: &blobs[i].Length, KeyMetadata: key,
		}
	}
	return files
}

// DeleteEquality removes rows with an equality delete file on id, in v2 or v3.
func (t *Table) DeleteEquality(ids ...int64) {
	t.tb.Helper()
	t.commit(t.equalityDelete(ids))
}

// Upsert gives rows new values as Flink does, with an equality delete and a data
// file in one commit. Only sequence numbers keep the new rows alive.
func (t *Table) Upsert(ids ...int64) {
	t.tb.Helper()
	c := t.equalityDelete(ids)
	c.operation = operationOverwrite
	t.addData(&c, t.dataPath(".parquet"), newRows(ids))
	t.commit(c)
}

func (t *Table) equalityDelete(ids []int64) change {
	t.require(t.meta.Format >= 2, "equality deletes need v2")
	c, _ := t.without(ids)
	if len(ids) > 0 {
		f := t.writeParquet(t.dataPath("-eq-deletes.parquet"), column{id: fieldID, name: "id", longs: ids})
		f.Content, f.EqualityIDs = contentEquality, &[]int32{fieldID}
		c.add = []contentFile{f}
	}
	return c
}
