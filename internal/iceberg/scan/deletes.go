package scan

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/manifest"
)

type positions = dv.RoaringPositionBitmap

// sharedDeletes is what the delete files of one partition hold.
type sharedDeletes struct {
	positions  map[*dataFile]*positions
	equalities []*equality
	// keys bounds what the equalities hold.
	keys *limit.Tally
}

// equality is all the equality deletes on one set of columns.
type equality struct {
	ids    []int
	fields []field
	// latest gives, for the columns' encoded values, the greatest sequence number that deletes them.
	latest map[string]int64
	newest int64
}

func (s *scanner) loadShared(ctx context.Context, p *partition) (*sharedDeletes, error) {
	shared := &sharedDeletes{positions: map[*dataFile]*positions{}, keys: limit.EqualityDeletes.NewTally()}
	if len(p.deletes) == 0 {
		return shared, nil
	}
	byPath := map[string][]*dataFile{}
	for _, data := range p.data {
		key := s.resolve(data.Path)
		byPath[key] = append(byPath[key], data)
	}
	for _, file := range p.deletes {
		var err error
		if file.Content == manifest.PositionDeletes {
			err = s.readPositions(ctx, file, byPath, shared.positions)
		} else {
			err = s.readEqualities(ctx, file, shared)
		}
		if err != nil {
			return nil, err
		}
	}
	return shared, nil
}

// deletedPositions returns the rows of a file that are deleted by number. A deletion vector replaces all other such deletes.
func (s *scanner) deletedPositions(ctx context.Context, data *dataFile, shared *sharedDeletes) (*positions, error) {
	deleted := dv.NewRoaringPositionBitmap()
	for _, file := range data.vectors {
		vector, err := s.readVector(ctx, file)
		if err != nil {
			return nil, err
		}
		deleted.Or(vector)
	}
	if len(data.vectors) > 0 {
		return deleted, nil
	}
	if found := shared.positions[data]; found != nil {
		deleted.Or(found)
	}
	byPath, into := map[string][]*dataFile{s.resolve(data.Path): {data}}, map[*dataFile]*positions{data: deleted}
	for _, file := range data.positions {
		if err := s.readPositions(ctx, file, byPath, into); err != nil {
			return nil, err
		}
	}
	return deleted, nil
}

// readVector reads only where the entry says, as engines do. Some writers put no Puffin file around their vectors.
func (s *scanner) readVector(ctx context.Context, file liveFile) (vector *positions, err error) {
	if file.Offset < 0 || file.Length <= 0 {
		return nil, &DamageError{file.Path, errors.New("its entry does not say where the deletion vector is")}
	}
	if err := limit.Vector.Check(file.Length); err != nil {
		return nil, cannotRead(file, err)
	}
	body, err := s.openVector(ctx, file)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	blob, err := io.ReadAll(body)
	if err != nil {
		return nil, asDamage(file.Path, fmt.Errorf("read %s: %w", file.Path, err))
	}
	// A vector starts with its length, a magic and the number of its bitmaps, for which iceberg-go makes room at once.
	if len(blob) >= 16 && binary.LittleEndian.Uint64(blob[8:]) > uint64(len(blob)) {
		return nil, &DamageError{file.Path, fmt.Errorf("the vector at offset %d claims more bitmaps than it has bytes", file.Offset)}
	}
	const anyCardinality = -1
	if err := recovered(func() (err error) {
		vector, err = dv.DeserializeDV(blob, anyCardinality)
		return err
	}); err != nil {
		return nil, &DamageError{file.Path, fmt.Errorf("at offset %d: %w", file.Offset, err)}
	}
	return vector, nil
}

func (s *scanner) readPositions(ctx context.Context, file liveFile, byPath map[string][]*dataFile, into map[*dataFile]*positions) error {
	var path, last, number []byte
	var targets []*positions
	return s.readBatches(ctx, file, func(batch arrow.RecordBatch) error {
		paths, pathsErr := positionColumn(batch, field{ID: manifest.PathColumn, Name: "file_path", Type: dataType{kind: kindString}})
		numbers, numbersErr := positionColumn(batch, field{ID: manifest.PositionColumn, Name: "pos", Type: dataType{kind: kindLong}})
		if err := errors.Join(pathsErr, numbersErr); err != nil {
			return &DamageError{file.Path, err}
		}
		for row := range int(batch.NumRows()) {
			path, number = paths(path[:0], row), numbers(number[:0], row)
			if path[0] == null || number[0] == null {
				return &DamageError{file.Path, errors.New("some of its rows lack a path or a position")}
			}
			if !bytes.Equal(path, last) {
				last = append(last[:0], path...)
				text, _ := cutSized(path[1:])
				targets = reachedBy(file, byPath[s.resolve(string(text))], into)
			}
			for _, target := range targets {
				target.Set(binary.LittleEndian.Uint64(number[1:]))
			}
		}
		return nil
	})
}

// positionColumn falls back on the name, because some writers give these columns other ids.
func positionColumn(batch arrow.RecordBatch, wanted field) (encoder, error) {
	stored := batch.Schema().Fields()
	if i := slices.IndexFunc(stored, func(f arrow.Field) bool { return storedID(f) == wanted.ID }); i >= 0 {
		if encode, err := (&projection{}).column(wanted, batch.Column(i)); err == nil {
			return encode, nil
		}
	}
	i := slices.IndexFunc(stored, func(f arrow.Field) bool { return f.Name == wanted.Name })
	if i < 0 {
		return nil, fmt.Errorf("it has no column %s", wanted.Name)
	}
	return (&projection{}).column(wanted, batch.Column(i))
}

func reachedBy(deletes liveFile, named []*dataFile, into map[*dataFile]*positions) (targets []*positions) {
	for _, data := range named {
		if !deletes.reaches(data.sequence) {
			continue
		}
		if into[data] == nil {
			into[data] = dv.NewRoaringPositionBitmap()
		}
		targets = append(targets, into[data])
	}
	return targets
}

func (s *scanner) readEqualities(ctx context.Context, file liveFile, shared *sharedDeletes) error {
	set, err := s.equalityOn(file, shared)
	if err != nil {
		return err
	}
	set.newest = max(set.newest, file.sequence)
	var key []byte
	return s.readBatches(ctx, file, func(batch arrow.RecordBatch) error {
		p := &projection{mapping: s.meta.mapping, anyID: true}
		encode, err := p.rows(set.fields, batch)
		if err != nil {
			return cannotRead(file, err)
		}
		for row := range int(batch.NumRows()) {
			key = encode(key[:0], row)
			latest, known := set.latest[string(key)]
			if !known {
				if err := shared.keys.Add(len(key)); err != nil {
					return cannotRead(file, err)
				}
			}
			set.latest[string(key)] = max(latest, file.sequence)
		}
		return cannotRead(file, p.err)
	})
}

func (s *scanner) equalityOn(file liveFile, shared *sharedDeletes) (*equality, error) {
	ids := slices.Sorted(slices.Values(file.equalityIDs))
	if len(ids) == 0 {
		return nil, cannotRead(file, errors.New("its entry names no column to compare"))
	}
	for _, set := range shared.equalities {
		if slices.Equal(set.ids, ids) {
			return set, nil
		}
	}
	set := &equality{ids: ids, latest: map[string]int64{}}
	for _, id := range ids {
		path, found := s.meta.anyPathTo(s.schema, id)
		if !found {
			return nil, cannotRead(file, fmt.Errorf("it compares the field %d, which is in none of the table's schemas", id))
		}
		set.fields = append(set.fields, path)
	}
	shared.equalities = append(shared.equalities, set)
	return set, nil
}

// matcher returns a test of whether any of the equality deletes removes a row of the batch.
func (p *projection) matcher(sets []*equality, data *dataFile, batch arrow.RecordBatch) (func(row int) bool, error) {
	keys := map[*equality]encoder{}
	for _, set := range sets {
		if set.newest <= data.sequence {
			continue
		}
		var err error
		if keys[set], err = p.rows(set.fields, batch); err != nil {
			return nil, err
		}
	}
	var key []byte
	return func(row int) bool {
		for set, encode := range keys {
			key = encode(key[:0], row)
			if latest, found := set.latest[string(key)]; found && latest > data.sequence {
				return true
			}
		}
		return false
	}, nil
}
