package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/icemirror/icemirror/internal/iceberg/inflate"
)

type codec struct {
	inflate inflate.Func
	// deflate may use the memory of buf.
	deflate func(buf, block []byte) ([]byte, error)
}

var codecs = map[string]codec{
	"null":      {copyBlock, func(buf, block []byte) ([]byte, error) { return append(buf[:0], block...), nil }},
	"deflate":   {inflate.Deflate, deflateBlock},
	"snappy":    {inflate.AvroSnappy, snappyBlock},
	"zstandard": {inflate.Zstd, zstdBlock},
}

func copyBlock(buf, block []byte, _ int) ([]byte, error) { return append(buf[:0], block...), nil }

const deflateLevel = 5

var flateWriters = sync.Pool{New: func() any {
	writer, _ := flate.NewWriter(nil, deflateLevel) // It fails only for a level that does not exist.
	return writer
}}

func deflateBlock(buf, block []byte) ([]byte, error) {
	writer, _ := flateWriters.Get().(*flate.Writer)
	defer flateWriters.Put(writer)
	out := bytes.NewBuffer(buf[:0])
	writer.Reset(out)
	_, err := writer.Write(block)
	err = errors.Join(err, writer.Close())
	return out.Bytes(), err
}

func snappyBlock(buf, block []byte) ([]byte, error) {
	return binary.BigEndian.AppendUint32(snappy.Encode(buf[:cap(buf)], block), crc32.ChecksumIEEE(block)), nil
}

var zstdWriter = sync.OnceValues(func() (*zstd.Encoder, error) { return zstd.NewWriter(nil, zstd.WithZeroFrames(true)) })

func zstdBlock(buf, block []byte) ([]byte, error) {
	writer, err := zstdWriter()
	if err != nil {
		return nil, err
	}
	return writer.EncodeAll(block, buf[:0]), nil
}
