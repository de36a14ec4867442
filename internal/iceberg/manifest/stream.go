package manifest

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/avro"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

const usualHeader = 64 << 10

// Stream reads an Avro file of any size and schema, one block at a time.
type Stream struct {
	// Schema is the writer's, as decoded JSON.
	Schema any
	// Inflated counts the bytes of the blocks read so far.
	Inflated int64

	header header
	bare   *avro.Schema
	rest   *bufio.Reader
	size   int64
	block  block
}

// NewStream reads a file's header.
func NewStream(file *io.SectionReader) (*Stream, error) {
	h, length, err := findHeader(file)
	if err != nil {
		return nil, err
	}
	s := &Stream{header: h, size: file.Size(), rest: bufio.NewReader(io.NewSectionReader(file, length, file.Size()-length))}
	// bare edits its argument, so it gets a copy of its own.
	var scratch any
	text := h.Meta["avro.schema"]
	if err = errors.Join(json.Unmarshal(text, &s.Schema), json.Unmarshal(text, &scratch)); err == nil {
		s.bare, err = parse(bare(scratch))
	}
	if err != nil {
		return nil, fmt.Errorf("its Avro schema: %w", err)
	}
	return s, nil
}

// findHeader reads more and more of a file, since nothing says how long its header is.
func findHeader(file *io.SectionReader) (h header, length int64, err error) {
	for size := int64(usualHeader); ; size = min(4*size, limit.AvroHeader.Bytes()) {
		start := make([]byte, min(size, file.Size()))
		if _, err := io.ReadFull(io.NewSectionReader(file, 0, size), start); err != nil {
			return h, 0, err
		}
		h, rest, err := readHeader(start)
		if err == nil || size >= file.Size() || errors.Is(err, errNotAvro) {
			return h, int64(len(start) - len(rest)), err
		}
		if size >= limit.AvroHeader.Bytes() {
			return h, 0, limit.AvroHeader.Exceeded()
		}
	}
}

// Next returns a record with its values as they are stored, whatever their logical types. It ends with io.EOF.
func (s *Stream) Next() (record any, err error) {
	for s.block.Count == 0 {
		if len(s.block.Data) > 0 {
			return nil, errBlockCount
		}
		if _, err := s.rest.Peek(1); err != nil {
			return nil, err
		}
		if err := s.readBlock(); errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
	}
	if len(s.block.Data) == 0 {
		return nil, errBlockCount
	}
	s.block.Count--
	s.block.Data, err = s.bare.Decode(s.block.Data, &record)
	return record, err
}

func (s *Stream) readBlock() (err error) {
	if s.block.Count, err = binary.ReadVarint(s.rest); err != nil {
		return err
	}
	length, err := binary.ReadVarint(s.rest)
	if err != nil {
		return err
	}
	if length < 0 || length > s.size {
		return fmt.Errorf("a block claims a length of %d bytes", length)
	}
	if err := limit.AvroBlock.Check(length); err != nil {
		return err
	}
	data := make([]byte, int(length)+len(s.header.Sync))
	if _, err := io.ReadFull(s.rest, data); err != nil {
		return err
	}
	if [16]byte(data[length:]) != s.header.Sync {
		return errBlockMarker
	}
	s.block.Data, err = s.header.inflate(data[:length])
	s.Inflated += int64(len(s.block.Data))
	return err
}
