package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

// ReadAll returns a whole file, unless it is past limit.File.
func ReadAll(ctx context.Context, s Store, path string) ([]byte, error) {
	data, _, err := ReadObject(ctx, s, path)
	return data, err
}

// ReadObject is ReadAll, and describes the file too.
func ReadObject(ctx context.Context, s Store, path string) ([]byte, Object, error) {
	body, object, err := s.Open(ctx, path, 0, ToEnd)
	if err != nil {
		return nil, object, err
	}
	defer body.Close()
	if err := limit.File.Check(object.Size); err != nil {
		return nil, object, fmt.Errorf("read %s, of %d bytes: %w", path, object.Size, err)
	}
	data := bytes.NewBuffer(make([]byte, 0, object.Size+bytes.MinRead))
	// A file can grow while it is read.
	read, err := io.Copy(data, io.LimitReader(body, limit.File.Bytes()+1))
	if err := cmp.Or(err, limit.File.Check(read)); err != nil {
		return nil, object, fmt.Errorf("read %s: %w", path, err)
	}
	return data.Bytes(), object, nil
}

// Paths returns the paths that List visits.
func Paths(ctx context.Context, s Store, folder, after string) (paths []string, err error) {
	err = s.List(ctx, folder, after, func(object Object) error {
		paths = append(paths, object.Path)
		return nil
	})
	return paths, err
}

// Ensure writes a file unless it exists. The caller must know that any file of that name has this content.
func Ensure(ctx context.Context, s Store, path string, data []byte) error {
	if err := s.Put(ctx, path, data, CreateOnly); !errors.Is(err, ErrExists) {
		return err
	}
	return nil
}

// Create writes a new file. One that is there with the same bytes is taken for the caller's
// own attempt, whose reply was lost; one with other bytes gives ErrExists.
func Create(ctx context.Context, s Store, path string, data []byte) error {
	err := s.Put(ctx, path, data, CreateOnly)
	if errors.Is(err, ErrExists) {
		if stored, err := ReadAll(ctx, s, path); err != nil || bytes.Equal(stored, data) {
			return err
		}
	}
	return err
}

// ReadByte shows what a Stat would not: that the file can be read now, and that its key may be used.
func ReadByte(ctx context.Context, s Store, path string) error {
	body, _, err := s.Open(ctx, path, 0, 1)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, body)
	return errors.Join(err, body.Close())
}

// Listed is an entry of a listing: an Object or a History.
type Listed interface{ ListedPath() string }

// Lister is List or ListVersions.
type Lister[T Listed] func(ctx context.Context, folder, after string, visit func(T) error) error

// ListedPath implements Listed.
func (o Object) ListedPath() string { return o.Path }

// ListedPath implements Listed.
func (h History) ListedPath() string { return h.Path }
