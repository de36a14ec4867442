package scan

import (
	"context"
	"encoding/binary"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/parquetfile"
)

// Parquet's INT96 is the nanoseconds of a day, and then that day's Julian number.
const (
	int96Bytes  = 12
	julianEpoch = 2440588
	// fixedType is FIXED_LEN_BYTE_ARRAY in a footer, whose own type Arrow does not export.
	fixedType = 7
)

// openParquet has INT96 columns read as plain bytes. Arrow would turn them into nanoseconds,
// and refuse dates such as 9999-12-31, of which tables from Hive are full.
func openParquet(ctx context.Context, in *io.SectionReader, key encryption.Key) (*file.Reader, error) {
	// Iceberg's own writers, which alone encrypt, never use INT96.
	if key.IsSet() {
		return openEncrypted(in, key)
	}
	properties := parquet.NewReaderProperties(nil)
	r, err := parquetfile.Open(in, properties, limit.ParquetFooter)
	if err != nil {
		return nil, err
	}
	// Columns are read page by page, unless they are so short that their buffers would outweigh them.
	properties.BufferedStreamEnabled = in.Size() > int64(r.MetaData().Schema.NumColumns())*properties.BufferSize
	footer, changed := r.MetaData().FileMetaData, false
	for _, column := range footer.Schema {
		if column.Type != nil && parquet.Type(*column.Type) == parquet.Types.Int96 {
			*column.Type, column.TypeLength, changed = fixedType, new(int32(int96Bytes)), true
		}
	}
	if !changed {
		return r, nil
	}
	for _, group := range footer.RowGroups {
		for _, chunk := range group.Columns {
			if parquet.Type(chunk.MetaData.Type) == parquet.Types.Int96 {
				chunk.MetaData.Type, chunk.MetaData.Statistics = fixedType, nil
			}
		}
	}
	encoded, err := r.MetaData().Serialize(ctx)
	if err != nil {
		return nil, err
	}
	edited, err := metadata.NewFileMetaData(encoded, nil)
	if err != nil {
		return nil, err
	}
	edited.SetSourceFileSize(in.Size())
	if r, err = file.NewParquetReader(in, file.WithReadProps(properties), file.WithMetadata(edited)); err != nil {
		return nil, err
	}
	return r, parquetfile.SkipPageIndexes(r)
}

func int96s(t dataType, value func(int) []byte) encoder {
	return integers(t, ownUnit, func(row int) int64 {
		nanoseconds, days := binary.LittleEndian.Uint64(value(row)), int32(binary.LittleEndian.Uint32(value(row)[8:]))
		return rescale(int64(days)-julianEpoch, day, t.unit()) + rescale(int64(nanoseconds), time.Nanosecond, t.unit())
	})
}
