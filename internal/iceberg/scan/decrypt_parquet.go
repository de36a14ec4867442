package scan

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/parquetfile"
)

// openEncrypted reads Parquet's own encryption, which Iceberg uses with one key and a prefix that the file does not store.
func openEncrypted(in *io.SectionReader, key encryption.Key) (*file.Reader, error) {
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.FileDecryptProps = parquet.NewFileDecryptionProperties(
		parquet.WithFooterKey(string(key.Secret())), parquet.WithDecryptAadPrefix(string(key.Prefix())))
	trimmed := &unpadded{SectionReader: in}
	r, err := parquetfile.Open(trimmed, properties, limit.ParquetFooter)
	if err != nil {
		return nil, err
	}
	return r, trimmed.learn(r, key)
}

// Parquet's numbers for the two kinds of page header, and the size of the length before each encrypted part.
const (
	dataHeaderModule       = 4
	dictionaryHeaderModule = 5
	lengthSize             = 4
)

// unpadded gives column chunks without the zeros that Java puts after each encrypted page header, over
// which arrow-go 18.8 loses its place. It can go with arrow-go 18.9, whose readPageHeader skips them.
type unpadded struct {
	*io.SectionReader
	gcm     cipher.AEAD
	fileAAD string
	// chunks are by their offsets. Arrow reads each in one call.
	chunks map[int64]chunk
}

type chunk struct {
	rowGroup, column uint16
	hasDictionary    bool
}

func (u *unpadded) learn(r *file.Reader, key encryption.Key) error {
	block, err := aes.NewCipher(key.Secret())
	if err != nil {
		return err
	}
	if u.gcm, err = cipher.NewGCMWithRandomNonce(block); err != nil {
		return err
	}
	u.fileAAD, u.chunks = r.MetaData().FileDecryptor.FileAad(), map[int64]chunk{}
	for i := range r.NumRowGroups() {
		group := r.RowGroup(i).MetaData()
		for j := range group.NumColumns() {
			column, err := group.ColumnChunk(j)
			if err != nil {
				return err
			}
			start := column.DataPageOffset()
			if column.HasDictionaryPage() && column.DictionaryPageOffset() > 0 {
				start = min(start, column.DictionaryPageOffset())
			}
			u.chunks[start] = chunk{uint16(group.Ordinal()), uint16(j), column.HasDictionaryPage()}
		}
	}
	return nil
}

func (u *unpadded) ReadAt(into []byte, offset int64) (int, error) {
	n, err := u.SectionReader.ReadAt(into, offset)
	c, isChunk := u.chunks[offset]
	if !isChunk || n < len(into) {
		return n, err
	}
	// The pages move up, and what is left at the end is never read.
	out, rest, page := into[:0], into, 0
	if c.hasDictionary {
		page = -1
	}
	for ; len(rest) > 0; page++ {
		header, afterHeader, _ := cutModule(rest)
		body, afterBody, whole := cutModule(afterHeader)
		if !whole {
			return 0, errors.New("an encrypted page is cut short")
		}
		if header, err = u.trim(header, u.headerAAD(c, page)); err != nil {
			return 0, fmt.Errorf("the header of an encrypted page: %w", err)
		}
		out, rest = appendModule(appendModule(out, header), body), afterBody
	}
	return n, nil
}

// headerAAD takes -1 for the dictionary page.
func (u *unpadded) headerAAD(c chunk, page int) []byte {
	module := byte(dataHeaderModule)
	if page < 0 {
		module = dictionaryHeaderModule
	}
	order := binary.LittleEndian
	aad := order.AppendUint16(order.AppendUint16(append([]byte(u.fileAAD), module), c.rowGroup), c.column)
	if page >= 0 {
		aad = order.AppendUint16(aad, uint16(page))
	}
	return aad
}

func (u *unpadded) trim(sealed, aad []byte) ([]byte, error) {
	plain, err := u.gcm.Open(nil, nil, sealed, aad)
	if err != nil {
		return nil, err
	}
	unread := &thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(plain)}
	if err := thrift.NewTCompactProtocolConf(unread, nil).Skip(context.Background(), thrift.STRUCT); err != nil {
		return nil, err
	}
	return u.gcm.Seal(nil, nil, plain[:len(plain)-unread.Len()], aad), nil
}

func cutModule(data []byte) (module, rest []byte, whole bool) {
	if len(data) < lengthSize || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-lengthSize) {
		return nil, nil, false
	}
	end := lengthSize + int(binary.LittleEndian.Uint32(data))
	return data[lengthSize:end], data[end:], true
}

func appendModule(to, module []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(to, uint32(len(module))), module...)
}
