package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/icemirror/icemirror/internal/store"
)

// ErrPastEnd is a service's refusal of a range that starts at or after the end.
var ErrPastEnd = errors.New("the range starts after the end of the file")

// maxRange is longer than any file, and short enough for every server's arithmetic.
const maxRange = 1 << 50

// Response is a service's answer to a read.
type Response struct {
	Body   io.ReadCloser
	Object store.Object
	// Start is the offset of the body's first byte.
	Start int64
}

// Source is a service's two ways to read.
type Source interface {
	Stat(ctx context.Context, path string) (store.Object, error)
	// Get is never asked for zero bytes.
	Get(ctx context.Context, path string, offset, length int64) (Response, error)
}

// Open is store.Store's Open. The body fails with store.ErrTransient if it is
// short, or if it is the whole file and does not match the store's checksum.
func Open(ctx context.Context, source Source, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	if length == 0 {
		object, err := source.Stat(ctx, path)
		return http.NoBody, object, err
	}
	if length > maxRange {
		length = store.ToEnd
	}
	response, err := source.Get(ctx, path, offset, length)
	if errors.Is(err, ErrPastEnd) {
		object, err := source.Stat(ctx, path)
		if err == nil && object.Size > offset {
			err = Failure("read", path, Because(store.ErrTransient, "the file changed while it was opened"))
		}
		return http.NoBody, object, err
	}
	if err != nil {
		return nil, store.Object{}, Failure("read", path, err)
	}
	object := response.Object
	left := max(object.Size-offset, 0)
	if length != store.ToEnd {
		left = min(left, length)
	}
	if object.Size < 0 || left > 0 && response.Start != offset {
		_ = response.Body.Close()
		return nil, store.Object{}, fmt.Errorf("read %s: the server, or a proxy before it, "+
			"did not answer with the range asked for and the file's size", path)
	}
	body := &download{ReadCloser: response.Body, ctx: ctx, object: object, left: left}
	if left == object.Size {
		body.hash = object.Checksum.NewHash()
	}
	return body, object, nil
}

// Extent reads a response's Content-Range and Content-Length. The file's size is
// negative if they do not give it.
func Extent(contentRange *string, contentLength *int64) (start, size int64) {
	if contentRange == nil {
		if contentLength == nil {
			return 0, -1
		}
		return 0, *contentLength
	}
	span, total, _ := strings.Cut(strings.TrimPrefix(*contentRange, "bytes "), "/")
	first, _, _ := strings.Cut(span, "-")
	start, startErr := strconv.ParseInt(first, 10, 64)
	size, sizeErr := strconv.ParseInt(total, 10, 64)
	if startErr != nil || sizeErr != nil {
		return 0, -1
	}
	return start, size
}

type download struct {
	io.ReadCloser
	ctx    context.Context
	object store.Object
	left   int64
	hash   hash.Hash
	end    error
}

func (d *download) Read(p []byte) (int, error) {
	if d.end != nil {
		return 0, d.end
	}
	var n int
	var err error
	if d.left > 0 {
		n, err = d.ReadCloser.Read(p[:min(int64(len(p)), d.left)])
		d.left -= int64(n)
	}
	if d.hash != nil && d.left > 0 {
		d.hash.Write(p[:n])
	}
	switch {
	case d.left == 0 && d.hash != nil && !d.matches(p[:n]):
		// The last bytes are held back: io.ReadFull drops an error that comes with them.
		n, err = 0, Because(store.ErrTransient, "the bytes do not match the store's "+d.object.Checksum.Algorithm+" checksum")
		d.end = Failure("read", d.object.Path, err)
	case d.left == 0:
		d.end = io.EOF
	case errors.Is(err, io.EOF):
		d.end = Failure("read", d.object.Path, Unanswered(d.ctx, io.ErrUnexpectedEOF))
	case err != nil:
		d.end = Failure("read", d.object.Path, Unanswered(d.ctx, err))
	}
	return n, d.end
}

// Hash serves store.HashOf.
func (d *download) Hash() hash.Hash { return d.hash }

// matches sums the file's last bytes on a copy of the hash, which must not have them if they are held back.
func (d *download) matches(last []byte) bool {
	whole, err := d.hash.(hash.Cloner).Clone()
	if err != nil {
		return false
	}
	_, _ = whole.Write(last) // A hash takes every write.
	return bytes.Equal(whole.Sum(nil), d.object.Checksum.Sum)
}
