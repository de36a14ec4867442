package inflate

import (
	"bytes"
	"io"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

func TestLimitsAndTruncation(t *testing.T) {
	for _, size := range []int{160_000, smallBytes, smallBytes + 8, 3 * smallBytes} {
		checkEachCodec(t, bytes.Repeat([]byte("iceberg "), size/8))
	}
}

func checkEachCodec(t *testing.T, plain []byte) {
	through := func(open func(io.Writer) (io.WriteCloser, error)) []byte {
		var out bytes.Buffer
		w, err := open(&out)
		if err == nil {
			_, err = w.Write(plain)
		}
		if err != nil || w.Close() != nil {
			t.Fatal("compressing failed:", err)
		}
		return out.Bytes()
	}
	block := make([]byte, len(plain))
	n, err := lz4.CompressBlock(plain, block, nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		inflate Func
		stored  []byte
	}{
		"deflate":   {Deflate, through(func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, 1) })},
		"zstd":      {Zstd, through(func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) })},
		"gzip":      {Gzip, through(func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil })},
		"lz4 frame": {LZ4Frame, through(func(w io.Writer) (io.WriteCloser, error) { return lz4.NewWriter(w), nil })},
		"lz4 block": {LZ4Block, block[:n]},
		"snappy":    {Snappy, snappy.Encode(nil, plain)},
	} {
		if _, err := c.inflate(nil, c.stored, len(plain)-1); err == nil {
			t.Errorf("%s: went past the limit", name)
		}
		if _, err := c.inflate(nil, c.stored[:len(c.stored)/2], len(plain)); err == nil {
			t.Errorf("%s: read half a block", name)
		}
		if got, err := c.inflate([]byte("old"), c.stored, len(plain)); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%s: at the limit, got %d bytes and %v", name, len(got), err)
		}
	}
}
