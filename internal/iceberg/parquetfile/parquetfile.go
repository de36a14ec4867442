// Package parquetfile opens Parquet files with Arrow, which allocates whatever size or count a file claims.
// A damaged file could so end the whole process, and here those claims are checked first.
package parquetfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

// A file ends with its footer, the footer's length and a magic, which differs if the footer is encrypted.
const (
	tailBytes      = 8
	plainMagic     = "PAR1"
	encryptedMagic = "PARE"
)

// Source is a file and its size.
type Source interface {
	parquet.ReaderAtSeeker
	Size() int64
}

// Open reads a file's footer, within a limit. It sets the limits on pages in properties.
func Open(in Source, properties *parquet.ReaderProperties, footerLimit limit.Limit) (*file.Reader, error) {
	if err := checkFooter(in, footerLimit); err != nil {
		return nil, err
	}
	properties.MaxCompressedPageSize = limit.ParquetPage.Bytes()
	properties.MaxUncompressedPageSize = limit.ParquetPage.Bytes()
	r, err := file.NewParquetReader(in, file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	for _, group := range r.MetaData().RowGroups {
		for _, chunk := range group.Columns {
			if !chunk.IsSetMetaData() {
				continue
			}
			if size := chunk.MetaData.TotalCompressedSize; size > in.Size() {
				return nil, fmt.Errorf("its footer gives a column %d bytes, and the whole file has %d", size, in.Size())
			}
		}
	}
	return r, SkipPageIndexes(r)
}

// checkFooter leaves it to Arrow to say what is wrong with a file that has no footer.
func checkFooter(in Source, footerLimit limit.Limit) error {
	if in.Size() < tailBytes {
		return nil
	}
	var tail [tailBytes]byte
	if _, err := io.ReadFull(io.NewSectionReader(in, in.Size()-tailBytes, tailBytes), tail[:]); err != nil {
		return err
	}
	length, magic := int64(binary.LittleEndian.Uint32(tail[:])), string(tail[4:])
	start := in.Size() - tailBytes - length
	if start < 0 || magic != plainMagic && magic != encryptedMagic {
		return nil
	}
	if err := footerLimit.Check(length); err != nil || magic == encryptedMagic {
		return err
	}
	footer := make([]byte, length)
	if _, err := io.ReadFull(io.NewSectionReader(in, start, length), footer); err != nil {
		return err
	}
	// Skipping allocates no list, and fails if one has fewer items than it claims.
	protocol := thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(footer)}, nil)
	if err := protocol.Skip(context.Background(), thrift.STRUCT); err != nil {
		return fmt.Errorf("its footer cannot be decoded: %w", err)
	}
	return nil
}

// SkipPageIndexes tells arrow-go 18.8 that no page index will be read. Otherwise it looks
// for those of all columns each time that it opens one, which is quadratic.
func SkipPageIndexes(r *file.Reader) error {
	if r.MetaData().Schema.NumColumns() == 0 {
		return nil
	}
	groups := make([]int32, r.NumRowGroups())
	for i := range groups {
		groups[i] = int32(i)
	}
	// No columns would mean all.
	return r.GetPageIndexReader().WillNeed(groups, []int32{0}, metadata.PageIndexSelection{})
}

// Explain turns Arrow's refusal of a large page into ours. Where the footer allows for no such page, the cause is damage, and it stays.
func Explain(r *file.Reader, err error) error {
	if err == nil || !strings.Contains(err.Error(), "exceeds configured limit") {
		return err
	}
	for _, group := range r.MetaData().RowGroups {
		for _, chunk := range group.Columns {
			if chunk.IsSetMetaData() && limit.ParquetPage.Check(chunk.MetaData.TotalUncompressedSize) != nil {
				return limit.ParquetPage.Exceeded()
			}
		}
	}
	return err
}
