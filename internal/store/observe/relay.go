package observe

import (
	"context"
	"io"
	"time"

	"github.com/icemirror/icemirror/internal/store"
)

// Relay is a store, and a store.Copier, that hands each call to one function.
// The function chooses the store that serves the call, and how often it is made.
// The caller gets the function's error and, if that is nil, the last attempt's result.
type Relay func(ctx context.Context, call Call, attempt Attempt) error

// Attempt makes a call on a store. The calls of an upload ignore the store: they go to the one that began it.
type Attempt func(ctx context.Context, s store.Store) error

// fetch relays a call that has a result, which a failure withholds.
func fetch[T any](ctx context.Context, r Relay, call Call, request func(context.Context, store.Store) (T, error)) (T, error) {
	var result, none T
	err := r(ctx, call, func(ctx context.Context, s store.Store) (err error) {
		result, err = request(ctx, s)
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

// Open implements store.Store.
func (r Relay) Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	return r.open(ctx, Call{Op: Open, Path: path}, func(ctx context.Context, s store.Store) (io.ReadCloser, store.Object, error) {
		return s.Open(ctx, path, offset, length)
	})
}

func (r Relay) open(
	ctx context.Context, call Call, request func(context.Context, store.Store) (io.ReadCloser, store.Object, error),
) (io.ReadCloser, store.Object, error) {
	var body io.ReadCloser
	object, err := fetch(ctx, r, call, func(ctx context.Context, s store.Store) (object store.Object, err error) {
		body, object, err = request(ctx, s)
		return object, err
	})
	if err != nil && body != nil {
		_ = body.Close()
		return nil, object, err
	}
	return body, object, err
}

// Stat implements store.Store.
func (r Relay) Stat(ctx context.Context, path string) (store.Object, error) {
	return fetch(ctx, r, Call{Op: Stat, Path: path}, func(ctx context.Context, s store.Store) (store.Object, error) {
		return s.Stat(ctx, path)
	})
}

// Put implements store.Store.
func (r Relay) Put(ctx context.Context, path string, data []byte, mode store.Mode) error {
	return r(ctx, Call{Op: Put, Path: path, Bytes: int64(len(data))}, func(ctx context.Context, s store.Store) error {
		return s.Put(ctx, path, data, mode)
	})
}

// Begin implements store.Store.
func (r Relay) Begin(ctx context.Context, path string, partSize int64, mode store.Mode) (store.Upload, error) {
	return fetch(ctx, r, Call{Op: Begin, Path: path}, func(ctx context.Context, s store.Store) (store.Upload, error) {
		inner, err := s.Begin(ctx, path, partSize, mode)
		return &upload{relay: r, inner: inner, path: path}, err
	})
}

// CopyFrom implements store.Copier.
func (r Relay) CopyFrom(ctx context.Context, from, to string, mode store.Mode) (store.Object, error) {
	return fetch(ctx, r, Call{Op: Copy, Path: to}, func(ctx context.Context, s store.Store) (store.Object, error) {
		if copier, ok := s.(store.Copier); ok {
			return copier.CopyFrom(ctx, from, to, mode)
		}
		return store.Object{}, store.ErrCannotCopy
	})
}

// List implements store.Store. Each attempt starts from the beginning.
func (r Relay) List(ctx context.Context, folder, after string, visit func(store.Object) error) error {
	return r(ctx, Call{Op: List, Path: folder}, func(ctx context.Context, s store.Store) error {
		return s.List(ctx, folder, after, visit)
	})
}

// Folders implements store.Store.
func (r Relay) Folders(ctx context.Context, folder string) ([]string, error) {
	return fetch(ctx, r, Call{Op: Folders, Path: folder}, func(ctx context.Context, s store.Store) ([]string, error) {
		return s.Folders(ctx, folder)
	})
}

// Delete implements store.Store.
func (r Relay) Delete(ctx context.Context, path string) error {
	return r(ctx, Call{Op: Delete, Path: path}, func(ctx context.Context, s store.Store) error { return s.Delete(ctx, path) })
}

// AbortUploads implements store.Store. It counts what every attempt discarded, failed ones too.
func (r Relay) AbortUploads(ctx context.Context, folder string, before time.Time) (int, error) {
	total := 0
	err := r(ctx, Call{Op: AbortUploads, Path: folder}, func(ctx context.Context, s store.Store) error {
		count, err := s.AbortUploads(ctx, folder, before)
		total += count
		return err
	})
	return total, err
}

type upload struct {
	relay Relay
	inner store.Upload
	path  string
}

func (u *upload) Part(ctx context.Context, index int, data []byte) error {
	return u.relay(ctx, Call{Op: Part, Path: u.path, Bytes: int64(len(data))}, func(ctx context.Context, _ store.Store) error {
		return u.inner.Part(ctx, index, data)
	})
}

// Checksum serves store.ChecksumOf.
func (u *upload) Checksum() store.Checksum { return store.ChecksumOf(u.inner) }

func (u *upload) Commit(ctx context.Context) error {
	return u.relay(ctx, Call{Op: Commit, Path: u.path}, func(ctx context.Context, _ store.Store) error { return u.inner.Commit(ctx) })
}

func (u *upload) Abort(ctx context.Context) error {
	return u.relay(ctx, Call{Op: Abort, Path: u.path}, func(ctx context.Context, _ store.Store) error { return u.inner.Abort(ctx) })
}
