package remote

import (
	"bytes"
	"io"
	"sync"
)

// LentBody is a request's body over a buffer that the caller takes back. After an early answer or
// a cancellation, net/http may go on reading when the request has returned, and the buffer holds another file.
type LentBody struct {
	mu     sync.Mutex
	reader *bytes.Reader
}

// Lend returns a body that has data until TakeBack.
func Lend(data []byte) *LentBody { return &LentBody{reader: bytes.NewReader(data)} }

// TakeBack waits for a read that is under way, and leaves the body empty.
func (b *LentBody) TakeBack() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reader.Reset(nil)
}

func (b *LentBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reader.Read(p)
}

// Seek implements io.Seeker.
func (b *LentBody) Seek(offset int64, whence int) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reader.Seek(offset, whence)
}

// WriteTo, with Len, lets package httpclient send the bytes without copying them.
func (b *LentBody) WriteTo(w io.Writer) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reader.WriteTo(w)
}

// Len is how many bytes are left to read.
func (b *LentBody) Len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reader.Len()
}

// Close does nothing, since an SDK may send the body again.
func (*LentBody) Close() error { return nil }
