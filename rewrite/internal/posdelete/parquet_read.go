package posdelete

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/parquetfile"
)

const (
	maxColumns = 20_000
	// readBytes keeps requests few without holding a column chunk in memory.
	readBytes = 256 << 10
)

var errRowCount = errors.New("the Parquet file is damaged: a column has more or fewer rows than the footer says")

// Parquet rewrites a Parquet file with its own schema, codecs and key-value metadata.
func Parquet(dst io.Writer, src io.ReaderAt, size int64, mapPath MapPath) (written Written, err error) {
	// The Parquet library panics on some kinds of damage.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the Parquet file is damaged: %v", cause)
		}
	}()
	reader, err := openParquet(src, size)
	if err != nil {
		return written, err
	}
	layout, err := layoutOf(reader)
	if err != nil {
		return written, err
	}
	return layout.write(dst, mapPath, func(visit func([]byte, int64, []byte) error) error {
		for i := range reader.NumRowGroups() {
			if err := layout.scanGroup(reader.RowGroup(i), visit); err != nil {
				return parquetfile.Explain(reader, err)
			}
		}
		return nil
	})
}

func openParquet(src io.ReaderAt, size int64) (*file.Reader, error) {
	var tail [8]byte
	if n, _ := src.ReadAt(tail[:], size-int64(len(tail))); n < len(tail) || string(tail[4:]) != "PAR1" {
		return nil, errors.New("not a Parquet file, or one that is cut short or encrypted")
	}
	properties := parquet.NewReaderProperties(nil)
	properties.BufferedStreamEnabled, properties.BufferSize = true, readBytes
	reader, err := parquetfile.Open(io.NewSectionReader(src, 0, size), properties, limit.DeleteFooter)
	if errors.Is(err, limit.ErrExceeded) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("the Parquet file is damaged: %w", err)
	}
	return reader, nil
}

func layoutOf(reader *file.Reader) (*layout, error) {
	meta := reader.MetaData()
	l := &layout{schema: meta.Schema, keyValues: meta.KeyValueMetadata()}
	l.path = findColumn(l.schema, PathID, pathName, parquet.Types.ByteArray)
	l.pos = findColumn(l.schema, posID, posName, parquet.Types.Int64)
	switch {
	case l.path < 0 || l.pos < 0:
		return nil, errors.New("not a position delete file: it lacks a file_path column of strings or a pos column of longs")
	case l.schema.NumColumns() > maxColumns:
		return nil, fmt.Errorf("the Parquet file has more columns than the limit of %d", maxColumns)
	case reader.NumRows() > maxRows:
		return nil, errTooManyRows
	}
	var rows int64
	for i := range reader.NumRowGroups() {
		rows += meta.RowGroup(i).NumRows()
	}
	if rows != reader.NumRows() {
		return nil, errRowCount
	}
	for i := 0; i < l.schema.NumColumns() && reader.NumRowGroups() > 0; i++ {
		chunk, err := meta.RowGroup(0).ColumnChunk(i)
		if err != nil {
			return nil, err
		}
		if _, err := compress.GetCodec(chunk.Compression()); err != nil {
			return nil, fmt.Errorf("the Parquet codec %s is not supported: "+
				"set write.delete.parquet.compression-codec to zstd and rewrite the table's position deletes", chunk.Compression())
		}
		l.codecs = append(l.codecs, parquet.WithCompressionFor(l.schema.Column(i).Path(), chunk.Compression()))
	}
	return l, nil
}

// findColumn goes by id and then by name, since some writers give other ids, or none. It looks at the
// top level alone, because the deleted rows may have a column of the same name.
func findColumn(s *schema.Schema, id int32, name string, physical parquet.Type) int {
	named := -1
	for i := range s.NumColumns() {
		column := s.Column(i)
		own := column.SchemaNode().FieldID()
		flat := len(column.ColumnPath()) == 1 && column.MaxRepetitionLevel() == 0
		switch {
		case !flat || column.PhysicalType() != physical:
		case own == id:
			return i
		case column.Name() == name:
			named = i
		}
	}
	return named
}

func (l *layout) scanGroup(group *file.RowGroupReader, visit func([]byte, int64, []byte) error) error {
	if group.NumRows() == 0 {
		return nil
	}
	columns := l.newColumns()
	for i, c := range columns.all {
		reader, err := group.Column(i)
		if err != nil {
			return err
		}
		defer func() { _ = reader.Close() }() // It only returns buffers.
		c.readFrom(reader)
	}
	var rest []byte
	for range group.NumRows() {
		path, err := columns.path.required()
		if err != nil {
			return err
		}
		pos, err := columns.pos.required()
		rest = rest[:0]
		for i := 0; i < len(columns.others) && err == nil; i++ {
			rest, err = columns.others[i].encodeRow(rest)
		}
		if err == nil {
			err = visit(path, pos, rest)
		}
		if err != nil {
			return err
		}
	}
	for _, c := range columns.all {
		if more, err := c.fill(); more || err != nil {
			return errors.Join(errRowCount, err)
		}
	}
	return nil
}
