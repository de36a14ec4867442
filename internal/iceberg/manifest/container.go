// Package manifest reads the files that link an Iceberg table together: manifest
// lists, manifests, and the records of other Avro files. It shares only the decompressors
// with package rewrite, so that one bug cannot both cause and hide a fault.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"

	"github.com/twmb/avro"

	"github.com/icemirror/icemirror/internal/iceberg/inflate"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

var (
	headerSchema = avro.MustParse(`{"type":"record","name":"header","fields":[
		{"name":"magic","type":{"type":"fixed","name":"magic","size":4}},
		{"name":"meta","type":{"type":"map","values":"bytes"}},
		{"name":"sync","type":{"type":"fixed","name":"sync","size":16}}]}`)
	blockSchema = avro.MustParse(`{"type":"record","name":"block","fields":[
		{"name":"count","type":"long"},
		{"name":"data","type":"bytes"},
		{"name":"sync","type":{"type":"fixed","name":"sync","size":16}}]}`)
)

var (
	errNotAvro     = errors.New("it is not an Avro file")
	errBlockCount  = errors.New("a block does not hold as many records as it says")
	errBlockMarker = errors.New("a block does not end with the file's marker")
)

type header struct {
	Magic [4]byte           `avro:"magic"`
	Meta  map[string][]byte `avro:"meta"`
	Sync  [16]byte          `avro:"sync"`
}

type block struct {
	Count int64    `avro:"count"`
	Data  []byte   `avro:"data"`
	Sync  [16]byte `avro:"sync"`
}

func readHeader(file []byte) (h header, blocks []byte, err error) {
	if !bytes.HasPrefix(file, []byte("Obj\x01")) {
		return h, nil, errNotAvro
	}
	if blocks, err = headerSchema.Decode(file, &h); err != nil {
		return h, nil, fmt.Errorf("its Avro header is damaged: %w", err)
	}
	return h, blocks, limit.AvroHeader.Check(int64(len(file) - len(blocks)))
}

// Header returns an Avro file's key-value metadata, with its schema and codec.
func Header(file []byte) (map[string][]byte, error) {
	h, _, err := readHeader(file)
	return h.Meta, err
}

var codecs = map[string]inflate.Func{"deflate": inflate.Deflate, "snappy": inflate.AvroSnappy, "zstandard": inflate.Zstd}

func (h header) inflate(data []byte) ([]byte, error) {
	name := string(h.Meta["avro.codec"])
	if name == "" || name == "null" {
		return data, limit.AvroBlock.Check(int64(len(data)))
	}
	codec, known := codecs[name]
	if !known {
		return nil, fmt.Errorf("the Avro codec %.40q is unknown", name)
	}
	return inflate.Within(limit.AvroBlock, codec, nil, data)
}

// bounded ends a file's records with an error if they are too much to keep. size says how many bytes of text one holds.
func bounded[R any](file []byte, all iter.Seq2[R, error], size func(R) int) iter.Seq2[R, error] {
	rehearse := func(tally *limit.Tally) error {
		for record, err := range all {
			if err := cmp.Or(err, tally.Add(size(record))); err != nil {
				return err
			}
		}
		return nil
	}
	return func(yield func(R, error) bool) {
		tally := limit.Entries.NewFileTally(len(file), rehearse)
		for record, err := range all {
			if err == nil {
				err = tally.Add(size(record))
			}
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// records decodes a file's records, one block at a time, and hands each to
// finish with its bytes. It yields nothing after an error.
func records[T, R any](file []byte, kind *layout, finish func(T, Record) (R, error)) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		err := eachBlock(file, kind, func(s *schemas, b block) (more bool, err error) {
			for ; b.Count > 0 && len(b.Data) > 0; b.Count-- {
				var fields T
				rest, err := s.brief.Decode(b.Data, &fields)
				if err != nil {
					return false, err
				}
				result, err := finish(fields, Record{s, b.Data[:len(b.Data)-len(rest)]})
				if err != nil || !yield(result, nil) {
					return false, err
				}
				b.Data = rest
			}
			if b.Count != 0 || len(b.Data) > 0 {
				return false, errBlockCount
			}
			return true, nil
		})
		if err != nil && !errors.Is(err, limit.ErrExceeded) {
			err = fmt.Errorf("not a whole %s: %w", kind.name, err)
		}
		if err != nil {
			var none R
			yield(none, err)
		}
	}
}

func eachBlock(file []byte, kind *layout, visit func(*schemas, block) (more bool, err error)) error {
	h, rest, err := readHeader(file)
	if err != nil {
		return err
	}
	s, err := kind.compile(h.Meta["avro.schema"])
	if err != nil {
		return fmt.Errorf("its Avro schema: %w", err)
	}
	for more := true; more && len(rest) > 0; {
		var b block
		if rest, err = blockSchema.Decode(rest, &b); err != nil {
			return err
		}
		if b.Sync != h.Sync {
			return errBlockMarker
		}
		if b.Data, err = h.inflate(b.Data); err != nil {
			return err
		}
		if more, err = visit(s, b); err != nil {
			return err
		}
	}
	return nil
}
