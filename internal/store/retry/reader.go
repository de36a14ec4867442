package retry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"

	"github.com/icemirror/icemirror/internal/store"
)

// reader is a download that goes on at its offset when its connection breaks.
// Failures that this cannot mend are store.ErrTransient without ErrGaveUp: the
// caller may drop what it has read and open the file again.
type reader struct {
	ctx   context.Context
	store *retrying
	path  string
	open  opener

	object      store.Object
	offset, end int64
	// check sums a whole file, which no back end can do across two requests.
	check hash.Hash
	// bodySums says that check is the first body's own, which that body writes to.
	bodySums bool
	resumed  bool

	body     io.ReadCloser
	dog      *watchdog
	failures streak
	// broken is the failure of the last body, still to be dealt with.
	broken error
	// final is what every further Read returns.
	final error
}

type opener func(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error)

func (r *retrying) Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	return r.download(ctx, r.inner.Open, path, offset, length)
}

func (r *retrying) OpenVersion(ctx context.Context, path, id string, offset, length int64) (io.ReadCloser, store.Object, error) {
	open := func(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
		return r.inner.OpenVersion(ctx, path, id, offset, length)
	}
	return r.download(ctx, open, path, offset, length)
}

func (r *retrying) download(ctx context.Context, open opener, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	d := &reader{ctx: ctx, store: r, path: path, open: open, offset: offset}
	object, err := d.connect(length)
	if err != nil {
		return nil, store.Object{}, err
	}
	d.object, d.end = object, max(offset, object.Size)
	if length != store.ToEnd && length < d.end-offset {
		d.end = offset + length
	}
	if offset == 0 && d.end == object.Size {
		d.check = store.HashOf(d.body)
		d.bodySums = d.check != nil
		if !d.bodySums {
			d.check = object.Checksum.NewHash()
		}
	}
	return d, object, nil
}

func (d *reader) connect(length int64) (store.Object, error) {
	for {
		watched, dog := watch(d.ctx, d.store.policy.Stall)
		body, object, err := d.open(watched, d.path, d.offset, length)
		if err == nil {
			dog.pause()
			d.body, d.dog = body, dog
			return object, nil
		}
		dog.close()
		if err := d.store.policy.backOff(d.ctx, &d.failures, dog.explain(d.path, err)); err != nil {
			return store.Object{}, err
		}
	}
}

func (d *reader) Read(p []byte) (int, error) {
	for d.final == nil {
		if d.broken != nil {
			d.final = d.resume()
		} else if n := d.readBody(p); n > 0 || len(p) == 0 {
			return n, nil
		}
	}
	return 0, d.final
}

func (d *reader) readBody(p []byte) int {
	d.dog.restart()
	n, err := d.body.Read(p)
	d.dog.pause()
	if n > 0 {
		d.offset += int64(n)
		d.failures = streak{}
		if d.check != nil && !d.bodySums {
			d.check.Write(p[:n])
		}
	}
	ended := errors.Is(err, io.EOF) && !errors.Is(err, store.ErrTransient)
	switch {
	case d.offset > d.end:
		d.final = d.unusable("the store sent more bytes than it announced")
		return 0
	case d.offset == d.end && d.damaged():
		// The last bytes are held back, so that a caller who stops at the size sees this too.
		d.final = d.unusable("the bytes read do not have the store's " + d.object.Checksum.Algorithm + " checksum")
		return 0
	case err == nil:
	case d.offset == d.end && ended:
		d.final = io.EOF
	case d.offset == d.end:
		// Nothing is left to resume: this is the back end's verdict on the checksum.
		d.final = d.dog.explain(d.path, err)
	case ended || errors.Is(err, io.ErrUnexpectedEOF):
		d.broken = d.unusable(fmt.Sprintf("the download ended %d bytes early", d.end-d.offset))
	default:
		d.broken = d.dog.explain(d.path, err)
	}
	return n
}

func (d *reader) damaged() bool {
	return d.resumed && d.check != nil && !bytes.Equal(d.check.Sum(nil), d.object.Checksum.Sum)
}

func (d *reader) resume() error {
	_ = d.disconnect()
	if err := d.store.policy.backOff(d.ctx, &d.failures, d.broken); err != nil {
		return err
	}
	if d.object.Version == "" {
		return d.broken // Nothing would show that the file is still the same.
	}
	object, err := d.connect(d.end - d.offset)
	if err != nil {
		return err
	}
	if object.Version != d.object.Version || object.Size != d.object.Size {
		return d.unusable("the file was replaced while it was read")
	}
	d.broken, d.resumed, d.bodySums = nil, true, false
	return nil
}

func (d *reader) unusable(why string) error {
	return fmt.Errorf("%s: %s: %w", d.path, why, store.ErrTransient)
}

func (d *reader) Close() error {
	d.final = fs.ErrClosed
	return d.disconnect()
}

func (d *reader) disconnect() error {
	if d.body == nil {
		return nil
	}
	// Closing before cancelling lets a finished body's connection be used again.
	d.dog.restart()
	defer d.dog.close()
	body := d.body
	d.body = nil
	return body.Close()
}
