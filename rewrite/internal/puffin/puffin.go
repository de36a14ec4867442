// Package puffin changes the data file paths in the footer of a Puffin file.
package puffin

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/inflate"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/rawjson"
)

// A file is magic, blobs, magic, payload, and a tail of the payload's length, flags and magic.
const (
	magic          = "PFA1"
	magicSize      = int64(len(magic))
	tailSize       = 8 + magicSize
	flagCompressed = 1
)

var errDamaged = errors.New("the Puffin file is cut short or damaged")

// Rewrite copies the blobs to the same offsets and maps each referenced-data-file.
// The new footer is never compressed, because Iceberg's Java reader refuses those that are.
//
// A file that is not Puffin names no path, and is copied as it is. For that, Rewrite returns the length of the vector at each offset.
func Rewrite(dst io.Writer, src io.ReaderAt, size int64, mapPath func(string) (string, error)) (vectors map[int64]int64, err error) {
	head, err := read(src, 0, magicSize)
	if err != nil {
		return nil, err
	}
	var footer []byte
	kept := size
	if string(head) == magic {
		footer, kept, err = newFooter(src, size, mapPath)
	} else {
		vectors, err = findVectors(io.NewSectionReader(src, 0, size))
	}
	if err != nil {
		return nil, err
	}
	if _, err = io.CopyN(dst, io.NewSectionReader(src, 0, kept), kept); err == nil && footer != nil {
		_, err = dst.Write(footer)
	}
	return vectors, err
}

// newFooter returns the new payload and tail, and the offset at which they belong.
func newFooter(src io.ReaderAt, size int64, mapPath func(string) (string, error)) (footer []byte, offset int64, err error) {
	payload, offset, err := readPayload(src, size)
	if err != nil {
		return nil, 0, err
	}
	properties := rawjson.Member("referenced-data-file", rawjson.Text(mapPath))
	blob := rawjson.Members(func(blob *rawjson.Object) error {
		start, _ := blob.Get("offset").Int()
		length, _ := blob.Get("length").Int()
		if start < 0 || length < 0 || length > offset-magicSize-start {
			return errors.New("one lies outside the file")
		}
		return blob.Edit("properties", properties)
	})
	value, err := rawjson.Parse(payload)
	if err == nil {
		value, err = rawjson.Member("blobs", rawjson.Each(blob))(value)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("the Puffin footer cannot be rewritten: %w", err)
	}
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(value)))
	return slices.Concat([]byte(value), length, []byte{0, 0, 0, 0}, []byte(magic)), offset, nil
}

func readPayload(src io.ReaderAt, size int64) (payload []byte, offset int64, err error) {
	tail, err := read(src, size-tailSize, tailSize)
	if err != nil {
		return nil, 0, err
	}
	length, flags := int64(binary.LittleEndian.Uint32(tail)), binary.LittleEndian.Uint32(tail[4:])
	offset = size - tailSize - length
	switch {
	case string(tail[8:]) != magic || offset < 2*magicSize:
		return nil, 0, errDamaged
	case flags&^flagCompressed != 0:
		return nil, 0, fmt.Errorf("the Puffin footer has unknown flags (%#x)", flags)
	}
	if err := limit.PuffinFooter.Check(length); err != nil {
		return nil, 0, err
	}
	footer, err := read(src, offset-magicSize, magicSize+length)
	if err != nil || string(footer[:magicSize]) != magic {
		return nil, 0, errDamaged
	}
	payload = footer[magicSize:]
	if flags&flagCompressed != 0 {
		if payload, err = inflate.Within(limit.PuffinFooter, inflate.LZ4Frame, nil, payload); err != nil {
			return nil, 0, fmt.Errorf("the Puffin footer cannot be read: %w", err)
		}
	}
	return payload, offset, nil
}

func read(src io.ReaderAt, offset, length int64) ([]byte, error) {
	buf := make([]byte, length)
	if n, _ := src.ReadAt(buf, offset); n < len(buf) {
		return nil, errDamaged
	}
	return buf, nil
}
