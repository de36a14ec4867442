package tabletest

import (
	"errors"
	"fmt"
	"slices"
)

// deletes is a delete file's entry, and the rows that it names.
type deletes struct {
	entry
	positions []position
	ids       []int64
}

// scan returns the rows that a snapshot's live entries leave.
func (r *reader) scan(live []entry) ([]storedRow, error) {
	var all []deletes
	for _, e := range live {
		if e.File.Content != contentData {
			d, err := r.deletes(e)
			if err != nil {
				return nil, err
			}
			all = append(all, d)
		}
	}
	var rows []storedRow
	for _, e := range live {
		if e.File.Content != contentData {
			continue
		}
		stored, err := r.rows(e.File)
		if err != nil {
			return nil, err
		}
		applied, err := applicable(all, e)
		if err != nil {
			return nil, err
		}
		for _, row := range stored {
			if row.rowID == noRowID && e.File.FirstRowID != nil {
				row.rowID = *e.File.FirstRowID + row.Pos
			}
			if !slices.ContainsFunc(applied, func(d deletes) bool {
				return slices.Contains(d.positions, row.position) || slices.Contains(d.ids, row.ID)
			}) {
				rows = append(rows, row)
			}
		}
	}
	return rows, nil
}

// applicable plans as the specification says, from the entries alone.
func applicable(all []deletes, data entry) ([]deletes, error) {
	var equalities, positions, vectors []deletes
	for _, d := range all {
		switch {
		case d.File.Content == contentEquality:
			if *data.Sequence < *d.Sequence {
				equalities = append(equalities, d)
			}
		case *data.Sequence > *d.Sequence || !d.File.mayName(data.File.Path):
		case d.File.Format == formatPuffin:
			vectors = append(vectors, d)
		default:
			positions = append(positions, d)
		}
	}
	switch len(vectors) {
	case 0:
		return append(equalities, positions...), nil
	case 1:
		return append(equalities, vectors...), nil
	}
	return nil, fmt.Errorf("%s has %d deletion vectors", data.File.Path, len(vectors))
}

func (f contentFile) mayName(path string) bool {
	excludes := func(bounds *[]stat[[]byte], outside func(bound string) bool) bool {
		return bounds != nil && slices.ContainsFunc(*bounds, func(b stat[[]byte]) bool {
			return b.Field == fieldFilePath && outside(string(b.Value))
		})
	}
	return (f.Referenced == nil || *f.Referenced == path) &&
		!excludes(f.Lower, func(lower string) bool { return path < lower }) &&
		!excludes(f.Upper, func(upper string) bool { return path > upper })
}

func (r *reader) rows(f contentFile) ([]storedRow, error) {
	if f.opaque() {
		size, err := remember(r.sizes, f.Path, func() (int64, error) {
			object, err := r.store.Stat(r.ctx, f.Path)
			return object.Size, err
		})
		if err != nil {
			return nil, err
		}
		return nil, checkSize(f.Path, size, f.Size)
	}
	file, err := r.file(f.Path, anySize)
	if err != nil {
		return nil, err
	}
	return remember(r.data, f.Path, func() ([]storedRow, error) {
		columns, err := r.parquet(file, f.KeyMetadata)
		if err != nil {
			return nil, err
		}
		ids, values, rowIDs := columns[fieldID].longs, columns[fieldValue].strings, columns[fieldRowID].longs
		if len(ids) != int(f.Records) || len(values) != len(ids) {
			return nil, fmt.Errorf("it has %d ids and %d values, but is recorded with %d rows", len(ids), len(values), f.Records)
		}
		rows := make([]storedRow, len(ids))
		for i := range rows {
			rows[i] = storedRow{Row{ids[i], values[i]}, position{f.Path, int64(i)}, noRowID}
			if len(rowIDs) == len(ids) {
				rows[i].rowID = rowIDs[i]
			}
		}
		return rows, nil
	})
}

func (r *reader) deletes(e entry) (deletes, error) {
	d, f := deletes{entry: e}, e.File
	file, err := r.file(f.Path, f.Size)
	if err != nil {
		return d, err
	}
	switch {
	case f.Content == contentEquality:
		d.ids, err = remember(r.equalities, f.Path, func() ([]int64, error) {
			columns, err := r.parquet(file, f.KeyMetadata)
			return columns[fieldID].longs, err
		})
	case f.Format == formatPuffin:
		if file, err = r.plain(file, f.KeyMetadata); err == nil {
			d.positions, err = vectorPositions(f, file)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", f.Path, err)
		}
	default:
		d.positions, err = remember(r.positions, f.Path, func() ([]position, error) { return r.filePositions(f, file) })
	}
	if rows := int64(len(d.ids) + len(d.positions)); err == nil && rows != f.Records {
		err = fmt.Errorf("%s deletes %d rows, but is recorded with %d", f.Path, rows, f.Records)
	}
	return d, err
}

func vectorPositions(f contentFile, file []byte) ([]position, error) {
	if f.Referenced == nil || f.BlobOffset == nil || f.BlobSize == nil {
		return nil, errors.New("its entry lacks the data file, offset or size of the vector")
	}
	blobs, err := decodePuffin(file)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(blobs, func(b blob) bool { return b.Offset == *f.BlobOffset && b.Length == *f.BlobSize })
	if i < 0 || blobs[i].Properties[referencedProperty] != *f.Referenced {
		return nil, fmt.Errorf("its footer has no vector for %s at offset %d", *f.Referenced, *f.BlobOffset)
	}
	vector, err := decodeVector(blobs[i].data)
	if err != nil {
		return nil, err
	}
	var positions []position
	for _, pos := range vector.ToArray() {
		positions = append(positions, position{*f.Referenced, int64(pos)})
	}
	return positions, nil
}

func (r *reader) filePositions(f contentFile, file []byte) ([]position, error) {
	decode := decodeParquetPositions
	if f.Format == formatAvro {
		decode = decodeAvro[position]
	}
	positions, err := decode(file)
	if err != nil {
		return nil, err
	}
	if !slices.IsSortedFunc(positions, position.compare) {
		return nil, errors.New("its rows are not sorted by path and position")
	}
	for _, p := range positions {
		if err := r.checkWithin(p.Path); err != nil {
			return nil, err
		}
	}
	return positions, nil
}

func decodeParquetPositions(file []byte) ([]position, error) {
	columns, err := decodeParquet(file, nil)
	paths, rows := columns[fieldFilePath].strings, columns[fieldPos].longs
	positions := make([]position, min(len(paths), len(rows)))
	for i := range positions {
		positions[i] = position{paths[i], rows[i]}
	}
	return positions, err
}
