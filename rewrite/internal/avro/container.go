// Package avro changes single fields of an Avro file's records. It walks the
// writer's own schema and copies every other byte, the header included.
package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/inflate"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

const (
	magic    = "Obj\x01"
	syncSize = 16
)

var errTruncated = errors.New("the Avro file is cut short or damaged")

// File is an Avro container whose header has been read.
type File struct {
	Schema *Type
	src    io.ReaderAt
	size   int64
	header []byte
	codec  codec
}

// headerType is the map of metadata and the sync marker that follow the magic.
var headerType = &Type{kind: record, parts: []*Type{
	{kind: Array, parts: []*Type{{kind: record, parts: []*Type{primitives["string"], primitives["bytes"]}}}},
	{kind: fixed, size: syncSize},
}}

// Open reads a container's header.
func Open(src io.ReaderAt, size int64) (*File, error) {
	f := &File{src: src, size: size}
	if err := f.readHeader(); err != nil {
		return nil, err
	}
	name := f.metadata("avro.codec")
	if len(name) == 0 {
		name = []byte("null")
	}
	var known bool
	if f.codec, known = codecs[string(name)]; !known {
		return nil, fmt.Errorf("the Avro codec %.40q is not supported: use null, deflate, snappy or zstandard", name)
	}
	var err error
	if f.Schema, err = parseSchema(f.metadata("avro.schema")); err != nil {
		return nil, fmt.Errorf("the Avro schema cannot be used: %w", err)
	}
	return f, nil
}

// readHeader reads more and more, since a header does not state its length.
func (f *File) readHeader() error {
	for length := int64(16 << 10); ; length = min(4*length, limit.AvroHeader.Bytes()) {
		buf, err := f.read(nil, 0, min(length, f.size))
		if err != nil {
			return err
		}
		if !bytes.HasPrefix(buf, []byte(magic)) {
			return errors.New("not an Avro file")
		}
		if end := headerType.skip(buf, len(magic)); end != bad {
			f.header = buf[:end]
			return nil
		}
		if length >= f.size {
			return errTruncated
		}
		if length >= limit.AvroHeader.Bytes() {
			return limit.AvroHeader.Exceeded()
		}
	}
}

func (f *File) metadata(key string) (value []byte) {
	at := len(magic)
	next := func() []byte {
		n, start := readLong(f.header, at)
		at = start + int(n)
		return f.header[start:at]
	}
	for {
		var count int64
		if count, _, at = readItemCount(f.header, at); count == 0 {
			return value
		}
		for range count {
			if k, v := next(), next(); string(k) == key {
				value = v
			}
		}
	}
}

func (f *File) sync() []byte { return f.header[len(f.header)-syncSize:] }

func (f *File) read(buf []byte, offset, length int64) ([]byte, error) {
	if length < 0 || length > f.size-offset {
		return nil, errTruncated
	}
	buf = slices.Grow(buf[:0], int(length))[:length]
	if n, err := f.src.ReadAt(buf, offset); n < len(buf) {
		return nil, fmt.Errorf("reading the Avro file: %w", err)
	}
	return buf, nil
}

// Reader returns a file's records in order. A file may have many at once.
type Reader struct {
	// Inflated counts the bytes of the blocks read so far.
	Inflated int64

	file          *File
	offset        int64
	stored, block []byte
	rest          []byte
	left          int64
}

// Records starts at the first record.
func (f *File) Records() *Reader { return &Reader{file: f, offset: int64(len(f.header))} }

// Next reads a record of the file's schema, which stays valid until the next call.
func (r *Reader) Next(into *Record) (found bool, err error) {
	for r.left == 0 {
		if len(r.rest) > 0 {
			return false, errors.New("an Avro block has bytes after its last record: the file is damaged")
		}
		if r.offset == r.file.size {
			return false, nil
		}
		if err := r.nextBlock(); err != nil {
			return false, err
		}
	}
	r.left--
	r.rest, err = into.Read(r.rest)
	return err == nil, err
}

func (r *Reader) nextBlock() error {
	head, err := r.file.read(r.stored, r.offset, min(2*binary.MaxVarintLen64, r.file.size-r.offset))
	if err != nil {
		return err
	}
	count, at := readLong(head, 0)
	size, at := readLong(head, at)
	if at == bad || count < 0 || size < 0 || size > r.file.size {
		return errTruncated
	}
	if err := limit.AvroBlock.Check(size); err != nil {
		return err
	}
	if r.stored, err = r.file.read(head, r.offset+int64(at), size+syncSize); err != nil {
		return err
	}
	if !bytes.Equal(r.stored[size:], r.file.sync()) {
		return fmt.Errorf("the Avro block at byte %d lacks its sync marker: the file is damaged", r.offset)
	}
	if r.block, err = inflate.Within(limit.AvroBlock, r.file.codec.inflate, r.block, r.stored[:size]); err != nil {
		return fmt.Errorf("the Avro block at byte %d cannot be read: %w", r.offset, err)
	}
	r.offset += int64(at) + size + syncSize
	r.Inflated += int64(len(r.block))
	r.rest, r.left = r.block, count
	return nil
}

// blockBytes is close to what Java writes.
const blockBytes = 64 << 10

// Writer writes a file with the header, codec and sync marker of another.
type Writer struct {
	file                 *File
	dst                  io.Writer
	block, stored, frame []byte
	count                int64
}

// Rewrite writes the file's header to dst and returns a writer for its new records.
func (f *File) Rewrite(dst io.Writer) (*Writer, error) {
	_, err := dst.Write(f.header)
	return &Writer{file: f, dst: dst}, err
}

// Append adds a record of the file's schema.
func (w *Writer) Append(r *Record) error {
	w.block = r.AppendTo(w.block)
	w.count++
	if len(w.block) < blockBytes {
		return nil
	}
	return w.Flush()
}

// Flush writes the records that are waiting. It must follow the last one.
func (w *Writer) Flush() (err error) {
	if w.count == 0 {
		return nil
	}
	if w.stored, err = w.file.codec.deflate(w.stored, w.block); err != nil {
		return err
	}
	w.frame = binary.AppendVarint(binary.AppendVarint(w.frame[:0], w.count), int64(len(w.stored)))
	w.frame = append(append(w.frame, w.stored...), w.file.sync()...)
	w.block, w.count = w.block[:0], 0
	_, err = w.dst.Write(w.frame)
	return err
}
