// Package oversized makes inputs that are small and quick to build, and that inflate to any size.
package oversized

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"runtime"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const mib = 1 << 20

// Writers into memory cannot fail, so errors are ignored here.

func spaces() []byte { return bytes.Repeat([]byte(" "), mib) }

// Gzip returns so many MiB of spaces, each in a member of its own.
func Gzip(size int) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(spaces())
	_ = w.Close()
	return slices.Repeat(out.Bytes(), size)
}

// Zstd returns so many MiB of spaces, each in a frame of its own.
func Zstd(size int) []byte {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return slices.Repeat(w.EncodeAll(spaces(), nil), size)
}

// Deflate returns a raw stream of so many MiB of spaces.
func Deflate(size int) []byte {
	var out bytes.Buffer
	w, _ := flate.NewWriter(&out, flate.DefaultCompression)
	_, _ = w.Write(spaces())
	_ = w.Flush()
	const lastEmptyBlock = "\x03\x00"
	return append(slices.Repeat(out.Bytes(), size), lastEmptyBlock...)
}

// LZ4 returns a frame of so many MiB of spaces.
func LZ4(size int) []byte {
	var out bytes.Buffer
	w, piece := lz4.NewWriter(&out), spaces()
	for range size {
		_, _ = w.Write(piece)
	}
	_ = w.Close()
	return out.Bytes()
}

// Snappy returns a block of so many MiB of spaces, and one more space.
func Snappy(size int) []byte {
	const oneSpace, copyOf64 = "\x00 ", "\xfe\x01\x00"
	block := append(binary.AppendUvarint(nil, uint64(size*mib+1)), oneSpace...)
	return append(block, bytes.Repeat([]byte(copyOf64), size*mib/64)...)
}

// AvroBlocks returns for each codec a block of about so many MiB. Snappy's has no true checksum.
func AvroBlocks(size int) map[string][]byte {
	return map[string][]byte{"deflate": Deflate(size), "zstandard": Zstd(size), "snappy": append(Snappy(size), make([]byte, crc32.Size)...)}
}

// Avro returns a file that has one block so many times, which is said to hold one record.
func Avro(schema, codec string, block []byte, times int) []byte {
	const marker = "0123456789abcdef"
	file := binary.AppendVarint([]byte("Obj\x01"), 2)
	for _, text := range []string{"avro.schema", schema, "avro.codec", codec} {
		file = append(binary.AppendVarint(file, int64(len(text))), text...)
	}
	framed := slices.Concat(binary.AppendVarint(binary.AppendVarint(nil, 1), int64(len(block))), block, []byte(marker))
	return slices.Concat(file, []byte("\x00"+marker), slices.Repeat(framed, times))
}

// Allocated returns how many bytes the whole process allocates while work runs.
func Allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
