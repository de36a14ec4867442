package parquetfile

import (
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/icemirror/icemirror/internal/iceberg/inflate"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

// arrow-go 18.8 gives a codec a buffer of the size that a page declares. Its Zstandard and Snappy go on past
// that, as far as the page's bytes say, and so does its gzip if the size is zero.
// Arrow has one table of codecs for the process, with no lock, so it can only be changed at the start.
func init() {
	bound(compress.Codecs.Zstd, inflate.Zstd, inflate.ZstdInto)
	bound(compress.Codecs.Snappy, inflate.Snappy, func(buf, src []byte) ([]byte, error) { return inflate.Snappy(buf, src, cap(buf)) })
	bound(compress.Codecs.Gzip, inflate.Gzip, nil)
}

type fullCodec interface {
	compress.Codec
	compress.StreamingCodec
	compress.ErrorCodec
}

// boundedCodec is Arrow's codec, apart from how it inflates a page.
type boundedCodec struct {
	fullCodec
	// unsized serves a caller that gives no buffer, and sized one that does.
	unsized inflate.Func
	sized   func(buf, src []byte) ([]byte, error)
}

// bound keeps Arrow's own way to fill a buffer, if sized is nil.
func bound(kind compress.Compression, unsized inflate.Func, sized func(buf, src []byte) ([]byte, error)) {
	codec, _ := compress.GetCodec(kind) // Arrow has registered it.
	arrows := codec.(fullCodec)
	if sized == nil {
		sized = arrows.DecodeWithError
	}
	compress.RegisterCodec(kind, boundedCodec{arrows, unsized, sized})
}

func (c boundedCodec) DecodeWithError(buf, src []byte) ([]byte, error) {
	if cap(buf) == 0 {
		return inflate.Within(limit.ParquetPage, c.unsized, nil, src)
	}
	return c.sized(buf, src)
}
