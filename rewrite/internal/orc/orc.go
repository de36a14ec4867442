// Package orc reads one column of strings and one of integers from an ORC file,
// which is all that a position delete file needs.
package orc

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/icemirror/icemirror/internal/iceberg/inflate"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

const (
	magic = "ORC"

	maxListItems   = 1 << 20
	maxStringBytes = 1 << 20
	// A chunk's header has 23 bits for its length.
	maxChunkBytes     = 1 << 23
	defaultChunkBytes = 256 << 10
)

// Numbers of protobuf fields, from orc_proto.proto.
const (
	footerStripes    = 3
	footerTypes      = 4
	footerRows       = 6
	footerEncryption = 10
	typeSubtypes     = 2
	typeFieldNames   = 3
	typeAttributes   = 7
	attributeKey     = 1
	attributeValue   = 2
	stripeStreams    = 1
	stripeEncodings  = 2
)

// Kinds of type.
const (
	kindInt     = 3
	kindLong    = 4
	kindString  = 7
	kindVarchar = 16
)

var (
	errDamaged  = errors.New("the ORC file is cut short or damaged")
	errTooLarge = errors.New("the ORC file has a string of more than 1 MiB, or a list of more than a million items in its footer")
	errNull     = errors.New("the ORC file has a null where a value is required")
)

// codecs is by CompressionKind. LZO and Brotli are left out.
var codecs = map[int64]inflate.Func{0: nil, 1: inflate.Deflate, 2: inflate.Snappy, 4: inflate.LZ4Block, 5: inflate.Zstd}

// Column names a top-level column. The name counts only where the writer gave no Iceberg id.
type Column struct {
	ID   int64
	Name string
}

// File is an ORC file whose footer has been read.
type File struct {
	Rows int64

	src        io.ReaderAt
	inflate    inflate.Func
	chunkBytes int64
	stripes    []stripe
	// Indexes of the columns to read.
	text, number int64
}

type stripe struct{ offset, indexLength, dataLength, footerLength, rows int64 }

// Open reads the footer and finds the two columns.
func Open(src io.ReaderAt, size int64, text, number Column) (*File, error) {
	f := &File{src: src}
	footer, err := f.readFooter(size)
	if err != nil {
		return nil, err
	}
	if err := footer.each(footerEncryption, func(uint64, message) error { return errors.New("the ORC file is encrypted") }); err != nil {
		return nil, err
	}
	types, err := footer.list(footerTypes)
	if err != nil || len(types) == 0 {
		return nil, errDamaged
	}
	if f.text, err = findColumn(types, text, kindString, kindVarchar); err != nil {
		return nil, err
	}
	if f.number, err = findColumn(types, number, kindLong, kindInt); err != nil {
		return nil, err
	}
	return f, f.listStripes(footer, size)
}

func (f *File) readFooter(size int64) (message, error) {
	// The last byte is the length of the postscript, which precedes it and is never compressed.
	head, tail := make([]byte, len(magic)), make([]byte, max(0, min(size, 256)))
	if n, _ := f.src.ReadAt(head, 0); string(head[:n]) != magic {
		return nil, errors.New("not an ORC file")
	}
	if n, _ := f.src.ReadAt(tail, size-int64(len(tail))); n == 0 || n < len(tail) || int(tail[n-1]) >= n {
		return nil, errDamaged
	}
	last := len(tail) - 1
	postscript := message(tail[last-int(tail[last]) : last])
	var footerLength, compression int64
	f.chunkBytes = defaultChunkBytes
	err := postscript.numbers(&footerLength, &compression, &f.chunkBytes)
	start := size - 1 - int64(len(postscript)) - footerLength
	if err != nil || start < 0 || footerLength == 0 {
		return nil, errDamaged
	}
	var known bool
	if f.inflate, known = codecs[compression]; !known {
		return nil, fmt.Errorf("ORC compression kind %d is not supported: use none, zlib, snappy, lz4 or zstd", compression)
	}
	f.chunkBytes = min(f.chunkBytes, maxChunkBytes)
	return f.readMessage(start, footerLength)
}

// readMessage measures first, so that a small file cannot fill the memory before it is refused.
func (f *File) readMessage(offset, length int64) (message, error) {
	size, err := io.Copy(io.Discard, io.LimitReader(f.stream(offset, length), limit.ORCFooter.Bytes()+1))
	if err := cmp.Or(err, limit.ORCFooter.Check(size)); err != nil {
		return nil, err
	}
	body := make(message, size)
	_, err = io.ReadFull(f.stream(offset, length), body)
	return body, err
}

func (f *File) listStripes(footer message, size int64) error {
	items, err := footer.list(footerStripes)
	if err != nil {
		return err
	}
	var end int64
	for _, item := range items {
		var s stripe
		if err := item.numbers(&s.offset, &s.indexLength, &s.dataLength, &s.footerLength, &s.rows); err != nil || s.offset < end {
			return errDamaged
		}
		end = s.offset + s.indexLength + s.dataLength + s.footerLength
		f.Rows += s.rows
		if end > size || f.Rows < 0 {
			return errDamaged
		}
		f.stripes = append(f.stripes, s)
	}
	return footer.each(footerRows, func(rows uint64, _ message) error {
		if int64(rows) != f.Rows {
			return errDamaged
		}
		return nil
	})
}

func findColumn(types []message, want Column, kinds ...int64) (int64, error) {
	children, childErr := types[0].numberList(typeSubtypes)
	names, nameErr := types[0].list(typeFieldNames)
	if childErr != nil || nameErr != nil || len(names) != len(children) {
		return 0, errDamaged
	}
	named := int64(-1)
	for i, child := range children {
		// Types are listed depth first, so children ascend.
		if child >= uint64(len(types)) || i > 0 && child <= children[i-1] {
			return 0, errDamaged
		}
		var kind int64
		id, err := icebergID(types[child])
		if err != nil || types[child].numbers(&kind) != nil {
			return 0, errDamaged
		}
		switch {
		case !slices.Contains(kinds, kind):
		case id == strconv.FormatInt(want.ID, 10):
			return int64(child), nil
		case string(names[i]) == want.Name:
			named = int64(child)
		}
	}
	// Some writers give other ids, or none.
	if named >= 0 {
		return named, nil
	}
	return 0, fmt.Errorf("the ORC file has no column %s of the right type", want.Name)
}

func icebergID(t message) (id string, err error) {
	err = t.each(typeAttributes, func(_ uint64, pair message) error {
		keys, keyErr := pair.list(attributeKey)
		values, valueErr := pair.list(attributeValue)
		if len(keys) == 1 && len(values) == 1 && string(keys[0]) == "iceberg.id" {
			id = string(values[0])
		}
		return errors.Join(keyErr, valueErr)
	})
	return id, err
}

const readBytes = 256 << 10

// stream returns the decompressed bytes of a part of the file.
func (f *File) stream(offset, length int64) *bufio.Reader {
	stored := bufio.NewReaderSize(io.NewSectionReader(f.src, offset, length), int(min(length, readBytes)))
	if f.inflate == nil {
		return stored
	}
	return bufio.NewReader(&chunks{file: f, src: stored})
}

// chunks reads a compressed stream.
type chunks struct {
	file                   *File
	src                    io.Reader
	stored, inflated, rest []byte
}

func (c *chunks) Read(p []byte) (int, error) {
	for len(c.rest) == 0 {
		if err := c.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, c.rest)
	c.rest = c.rest[n:]
	return n, nil
}

func (c *chunks) next() error {
	var head [3]byte
	if _, err := io.ReadFull(c.src, head[:]); errors.Is(err, io.EOF) {
		return io.EOF
	} else if err != nil {
		return errDamaged
	}
	length, original := int(head[0])>>1|int(head[1])<<7|int(head[2])<<15, head[0]&1 == 1
	c.stored = slices.Grow(c.stored[:0], length)[:length]
	_, err := io.ReadFull(c.src, c.stored)
	if err != nil {
		return errDamaged
	}
	if original {
		c.rest = c.stored
		return nil
	}
	if c.inflated, err = c.file.inflate(c.inflated, c.stored, int(c.file.chunkBytes)); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	c.rest = c.inflated
	return nil
}
