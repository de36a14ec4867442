// Package inflate decompresses blocks that may be damaged, within a limit on their size.
// A block that is past the limit is refused before any memory is spent on it.
package inflate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

// A Func decompresses src to at most so many bytes, into the memory of buf where that is large enough.
type Func func(buf, src []byte, most int) ([]byte, error)

var errTooLarge = errors.New("it inflates to more bytes than it may")

// Within calls f, and refuses in the words of the limit.
func Within(l limit.Limit, f Func, buf, src []byte) ([]byte, error) {
	plain, err := f(buf, src, int(l.Bytes()))
	if errors.Is(err, errTooLarge) {
		return nil, l.Exceeded()
	}
	return plain, err
}

type flateReader interface {
	io.Reader
	flate.Resetter
}

var flateReaders = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// Deflate reads a raw DEFLATE stream. Like Java it ignores bytes after the end,
// where Python's Avro writers leave part of a zlib checksum.
func Deflate(buf, src []byte, most int) ([]byte, error) {
	reader := flateReaders.Get().(flateReader)
	defer flateReaders.Put(reader)
	return readAll(buf, most, func() (io.Reader, error) { return reader, reader.Reset(bytes.NewReader(src), nil) })
}

// Gzip reads gzip members.
func Gzip(buf, src []byte, most int) ([]byte, error) {
	return readAll(buf, most, func() (io.Reader, error) { return gzip.NewReader(bytes.NewReader(src)) })
}

// LZ4Frame reads the LZ4 frame format.
func LZ4Frame(buf, src []byte, most int) ([]byte, error) {
	// A reader takes up to 8 MiB, so even a small frame waits for its turn.
	return readLarge(buf, most, func() (io.Reader, error) { return lz4.NewReader(bytes.NewReader(src)), nil })
}

// LZ4Block reads a bare LZ4 block. It declares no length, so this allocates the most that it may have.
func LZ4Block(buf, src []byte, most int) ([]byte, error) {
	if cap(buf) < most {
		buf = make([]byte, most)
	}
	n, err := lz4.UncompressBlock(src, buf[:most])
	if err != nil {
		return nil, err
	}
	return buf[:n], nil
}

// Snappy reads a Snappy block.
func Snappy(buf, src []byte, most int) ([]byte, error) {
	// The densest element makes 64 bytes from 3.
	const maxRatio = 22
	size, err := snappy.DecodedLen(src)
	switch {
	case err != nil:
		return nil, err
	case size/maxRatio > len(src):
		return nil, errors.New("it is too short for the length that it declares")
	case size > most:
		return nil, errTooLarge
	}
	return snappy.Decode(buf[:cap(buf)], src)
}

// AvroSnappy reads a Snappy block that ends in the CRC-32 of what it holds.
func AvroSnappy(buf, src []byte, most int) ([]byte, error) {
	end := len(src) - crc32.Size
	if end < 0 {
		return nil, errors.New("it has no checksum")
	}
	plain, err := Snappy(buf, src[:end], most)
	if err == nil && crc32.ChecksumIEEE(plain) != binary.BigEndian.Uint32(src[end:]) {
		return nil, errors.New("its checksum is wrong")
	}
	return plain, err
}

// highestLevelWindow is what Zstandard's highest level asks a reader to keep, however little it compresses.
const highestLevelWindow = 128 << 20

// Zstd reads Zstandard frames.
func Zstd(buf, src []byte, most int) ([]byte, error) {
	plain, err := readSmall(buf, most, func(scratch []byte) ([]byte, error) { return ZstdInto(scratch, src) })
	if !errors.Is(err, errTooLarge) {
		return plain, err
	}
	// With a concurrency of one, a decoder starts no goroutine and needs no Close.
	reader, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(max(most, highestLevelWindow))))
	if err != nil {
		return nil, err
	}
	plain, err = readLarge(buf, most, func() (io.Reader, error) { return reader, reader.Reset(bytes.NewReader(src)) })
	return plain, zstdError(err)
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

// ZstdInto reads Zstandard frames that must fit the capacity of buf. It needs no memory for a window.
func ZstdInto(buf, src []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	plain, err := decoder.DecodeAll(src, buf[:0])
	return plain, zstdError(err)
}

func zstdError(err error) error {
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
		return errTooLarge
	}
	return err
}
