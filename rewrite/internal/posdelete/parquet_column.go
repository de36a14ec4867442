package posdelete

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

const batchRows = 1024

// column moves a leaf column between Parquet and the rest of a row, as physical
// values with their levels. That carries any logical type and any nesting unchanged.
// One value of it serves for reading or for writing, not both.
type column interface {
	readFrom(file.ColumnChunkReader)
	// fill reports whether a level is ready to read.
	fill() (bool, error)
	encodeRow(rest []byte) ([]byte, error)
	decodeRow(rest []byte) (after []byte)
	flush(file.ColumnChunkWriter) error
}

type columns struct {
	path        *leaf[parquet.ByteArray]
	pos         *leaf[int64]
	all, others []column
}

func (l *layout) newColumns() columns {
	c := columns{path: bytesLeaf[parquet.ByteArray](l.schema.Column(l.path)), pos: fixedLeaf[int64](l.schema.Column(l.pos))}
	for i := range l.schema.NumColumns() {
		switch i {
		case l.path:
			c.all = append(c.all, c.path)
		case l.pos:
			c.all = append(c.all, c.pos)
		default:
			other := newColumn(l.schema.Column(i))
			c.all, c.others = append(c.all, other), append(c.others, other)
		}
	}
	return c
}

func newColumn(c *schema.Column) column {
	switch c.PhysicalType() {
	case parquet.Types.Boolean:
		return fixedLeaf[bool](c)
	case parquet.Types.Int32:
		return fixedLeaf[int32](c)
	case parquet.Types.Int64:
		return fixedLeaf[int64](c)
	case parquet.Types.Int96:
		return fixedLeaf[parquet.Int96](c)
	case parquet.Types.Float:
		return fixedLeaf[float32](c)
	case parquet.Types.Double:
		return fixedLeaf[float64](c)
	case parquet.Types.FixedLenByteArray:
		return bytesLeaf[parquet.FixedLenByteArray](c)
	default:
		return bytesLeaf[parquet.ByteArray](c)
	}
}

func fixedLeaf[T bool | int32 | int64 | float32 | float64 | parquet.Int96](c *schema.Column) *leaf[T] {
	// Neither call can fail: these types have a fixed size, and the bytes are our own.
	return &leaf[T]{
		maxDef: c.MaxDefinitionLevel(), maxRep: c.MaxRepetitionLevel(),
		encode: func(buf []byte, value *T) []byte {
			buf, _ = binary.Append(buf, binary.LittleEndian, value)
			return buf
		},
		decode: func(buf []byte, value *T) []byte {
			n, _ := binary.Decode(buf, binary.LittleEndian, value)
			return buf[n:]
		},
	}
}

func bytesLeaf[T ~[]byte](c *schema.Column) *leaf[T] {
	return &leaf[T]{
		maxDef: c.MaxDefinitionLevel(), maxRep: c.MaxRepetitionLevel(),
		encode: func(buf []byte, value *T) []byte {
			return append(binary.AppendUvarint(buf, uint64(len(*value))), *value...)
		},
		decode: func(buf []byte, value *T) []byte {
			length, n := binary.Uvarint(buf)
			end := n + int(length)
			*value = bytes.Clone(buf[n:end])
			return buf[end:]
		},
	}
}

type batchReader[T any] interface {
	ReadBatchInPage(size int64, values []T, defs, reps []int16) (levels int64, read int, err error)
	Err() error
}

type batchWriter[T any] interface {
	WriteBatch(values []T, defs, reps []int16) (int64, error)
}

type leaf[T any] struct {
	maxDef, maxRep int16
	encode, decode func([]byte, *T) []byte

	values     []T
	defs, reps []int16

	reader               batchReader[T]
	levels, level, value int
}

func (l *leaf[T]) readFrom(reader file.ColumnChunkReader) {
	l.reader, _ = reader.(batchReader[T]) // T follows from the column's physical type, as the reader's does.
	l.values, l.defs, l.reps = make([]T, batchRows), make([]int16, batchRows), make([]int16, batchRows)
}

func (l *leaf[T]) fill() (bool, error) {
	if l.level < l.levels {
		return true, nil
	}
	levels, read, err := l.reader.ReadBatchInPage(batchRows, l.values[:batchRows], l.defs, l.reps)
	if err == nil {
		err = l.reader.Err()
	}
	if err != nil {
		return false, fmt.Errorf("the Parquet file cannot be read: %w", err)
	}
	l.values, l.levels, l.level, l.value = l.values[:read], int(levels), 0, 0
	return levels > 0, nil
}

// take returns the next level, and its value unless that is null.
func (l *leaf[T]) take() (def, rep int16, value *T, err error) {
	if more, err := l.fill(); err != nil {
		return 0, 0, nil, err
	} else if !more || l.defs[l.level] == l.maxDef && l.value == len(l.values) {
		return 0, 0, nil, errRowCount
	}
	def, rep = l.defs[l.level], l.reps[l.level]
	l.level++
	if def == l.maxDef {
		value = &l.values[l.value]
		l.value++
	}
	return def, rep, value, nil
}

func (l *leaf[T]) required() (value T, err error) {
	_, _, found, err := l.take()
	switch {
	case err != nil:
		return value, err
	case found == nil:
		return value, errNull
	}
	return *found, nil
}

// encodeRow appends each level and value of one row, and a byte that says whether more follow.
func (l *leaf[T]) encodeRow(rest []byte) ([]byte, error) {
	for {
		// Repeated values can make one row far larger than its file.
		if err := limit.DeletedRow.Check(int64(len(rest))); err != nil {
			return nil, err
		}
		def, rep, value, err := l.take()
		if err != nil {
			return nil, err
		}
		rest = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(rest, uint16(def)), uint16(rep))
		if value != nil {
			rest = l.encode(rest, value)
		}
		if l.maxRep == 0 {
			return append(rest, 0), nil
		}
		if more, err := l.fill(); !more || l.reps[l.level] == 0 {
			return append(rest, 0), err
		}
		rest = append(rest, 1)
	}
}

func (l *leaf[T]) decodeRow(rest []byte) []byte {
	for more := true; more; {
		def, rep := int16(binary.LittleEndian.Uint16(rest)), int16(binary.LittleEndian.Uint16(rest[2:]))
		l.defs, l.reps, rest = append(l.defs, def), append(l.reps, rep), rest[4:]
		if def == l.maxDef {
			var zero T
			l.values = append(l.values, zero)
			rest = l.decode(rest, &l.values[len(l.values)-1])
		}
		more, rest = rest[0] == 1, rest[1:]
	}
	return rest
}

func (l *leaf[T]) add(value T) {
	l.values, l.defs, l.reps = append(l.values, value), append(l.defs, l.maxDef), append(l.reps, 0)
}

func (l *leaf[T]) flush(writer file.ColumnChunkWriter) error {
	typed, _ := writer.(batchWriter[T])
	_, err := typed.WriteBatch(l.values, l.defs, l.reps)
	l.values, l.defs, l.reps = l.values[:0], l.defs[:0], l.reps[:0]
	return err
}
