package metadata

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/iceberg/inflate"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
)

// Plain returns a metadata file's JSON. Writers disagree on how to name a
// compressed file, so the content decides.
func Plain(file []byte) ([]byte, error) {
	var codec inflate.Func
	switch {
	case bytes.HasPrefix(file, []byte(gzipMagic)):
		codec = inflate.Gzip
	case bytes.HasPrefix(file, []byte(zstdMagic)):
		codec = inflate.Zstd
	default:
		return file, limit.Metadata.Check(int64(len(file)))
	}
	plain, err := inflate.Within(limit.Metadata, codec, nil, file)
	if err != nil && !errors.Is(err, limit.ErrExceeded) {
		return nil, fmt.Errorf("the compressed metadata is damaged: %w", err)
	}
	return plain, err
}
