package observe

import (
	"context"
	"errors"
	"hash"
	"io"

	"github.com/icemirror/icemirror/internal/store"
)

// Interceptor stands between a caller and a store. Proceed makes the call, and
// the caller gets the interceptor's error.
type Interceptor func(call Call, proceed func() error) error

// Store is a store whose calls are intercepted.
type Store struct {
	Relay
	inner store.Store
}

// Intercept passes each call through around.
func Intercept(s store.Store, around Interceptor) *Store {
	return &Store{inner: s, Relay: func(ctx context.Context, call Call, attempt Attempt) error {
		return around(call, func() error { return attempt(ctx, s) })
	}}
}

// CopyFrom is no call at all if the store is not a store.Copier.
func (s *Store) CopyFrom(ctx context.Context, from, to string, mode store.Mode) (store.Object, error) {
	if _, ok := s.inner.(store.Copier); !ok {
		return store.Object{}, store.ErrCannotCopy
	}
	return s.Relay.CopyFrom(ctx, from, to, mode)
}

type reporting struct {
	*Store
	report func(Call)
}

// Wrap reports each call when it ends, from the goroutine that made it. An Open or OpenVersion lasts until its reader is closed.
func Wrap(s store.Store, report func(Call)) store.Store {
	return reporting{report: report, Store: Intercept(s, func(call Call, proceed func() error) error {
		call.Err = proceed()
		report(call)
		return call.Err
	})}
}

func (s reporting) Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	body, object, err := s.inner.Open(ctx, path, offset, length)
	return s.counted(Call{Op: Open, Path: path, Err: err}, body, object)
}

func (s reporting) OpenVersion(ctx context.Context, path, id string, offset, length int64) (io.ReadCloser, store.Object, error) {
	body, object, err := s.inner.OpenVersion(ctx, path, id, offset, length)
	return s.counted(Call{Op: OpenVersion, Path: path, Err: err}, body, object)
}

func (s reporting) counted(call Call, body io.ReadCloser, object store.Object) (io.ReadCloser, store.Object, error) {
	if call.Err != nil {
		s.report(call)
		return nil, store.Object{}, call.Err
	}
	return &reader{body: body, call: call, report: s.report}, object, nil
}

// reader reports its Open when it is first closed.
type reader struct {
	body   io.ReadCloser
	call   Call
	report func(Call)
	closed bool
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.call.Bytes += int64(n)
	if err != nil && (!errors.Is(err, io.EOF) || errors.Is(err, store.ErrTransient)) {
		r.call.Err = err
	}
	return n, err
}

// Hash serves store.HashOf.
func (r *reader) Hash() hash.Hash { return store.HashOf(r.body) }

func (r *reader) Close() error {
	if r.closed {
		return nil
	}
	r.closed = true
	r.report(r.call)
	return r.body.Close()
}
