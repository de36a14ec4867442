package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/transfer"
)

// Metadata is plain metadata JSON, and what metadata.Parse makes of it. A check changes neither.
type Metadata struct {
	JSON  []byte
	Table *metadata.Table
}

func (m Metadata) isSet() bool { return len(m.JSON) > 0 && m.Table != nil }

// document is a metadata file.
type document struct {
	*metadata.Table
	path  string
	plain []byte
	// digest is the SHA-256 of plain.
	digest func() string
}

func newDocument(path string, m Metadata) *document {
	return &document{m.Table, path, m.JSON, sync.OnceValue(func() string { return store.SHA256(m.JSON) })}
}

// parseDocument uses what is known if the file holds just that.
func parseDocument(path string, data []byte, known Metadata) (*document, error) {
	plain, err := metadata.Plain(data)
	if err != nil {
		return nil, err
	}
	if known.isSet() && bytes.Equal(plain, known.JSON) {
		return newDocument(path, known), nil
	}
	table, err := metadata.Parse(plain)
	return newDocument(path, Metadata{plain, table}), err
}

// readDocument returns nil for a file that is damaged.
func (r *run) readDocument(ctx context.Context, path string, sent []byte) *document {
	record, recorded := r.receipt(path)
	data, err := r.fetchDocument(ctx, path)
	if sent != nil && !recorded && (path == "" || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied)) {
		r.skip("the catalog's own metadata file", "it cannot be read, so the metadata that the catalog sent was checked", path)
		data, err = sent, nil
	}
	if !r.present(path, err) || !r.intact(path, data, record, recorded) {
		return nil
	}
	d, err := parseDocument(path, data, r.Known)
	if err != nil {
		r.unreadable(path, err)
		return nil
	}
	return d
}

// fetchDocument is fetch that makes no copy of a file which holds the known JSON.
func (r *run) fetchDocument(ctx context.Context, path string) ([]byte, error) {
	if r.Known.isSet() && path == r.Pointer.Location {
		same, err := transfer.Run(ctx, r.Lane, 0, func() (bool, error) { return holds(ctx, r.Store, path, r.Known.JSON) })
		if same || err != nil {
			return r.Known.JSON, err
		}
	}
	return r.fetch(ctx, r.Store, path)
}

// holds reports whether a file has just the given bytes.
func holds(ctx context.Context, s store.Store, path string, want []byte) (bool, error) {
	body, object, err := s.Open(ctx, path, 0, store.ToEnd)
	if err != nil {
		return false, err
	}
	defer body.Close()
	if object.Size != int64(len(want)) {
		return false, nil
	}
	buffer := make([]byte, min(len(want), 64<<10))
	for piece := range slices.Chunk(want, len(buffer)) {
		if _, err := io.ReadFull(body, buffer[:len(piece)]); err != nil {
			return false, fmt.Errorf("read %s: %w", path, err)
		}
		if !bytes.Equal(buffer[:len(piece)], piece) {
			return false, nil
		}
	}
	return true, nil
}
