package inflate

import (
	"errors"
	"io"
	"slices"
	"sync"
)

// smallBytes is what nearly every block fits in. Java writes Avro blocks of 64 KiB.
const smallBytes = 1 << 20

var scratches = sync.Pool{New: func() any { return new([smallBytes]byte) }}

// largeTurns lets two large blocks be inflated at once, since each may need a large window.
var largeTurns = make(chan struct{}, 2)

// opener starts a stream from its beginning.
type opener func() (io.Reader, error)

func readAll(buf []byte, most int, open opener) ([]byte, error) {
	plain, err := readSmall(buf, most, func(scratch []byte) ([]byte, error) { return fill(scratch, open) })
	if errors.Is(err, errTooLarge) {
		return readLarge(buf, most, open)
	}
	return plain, err
}

// readSmall lends inflate a scratch buffer, and copies the result to buf.
func readSmall(buf []byte, most int, inflate func(scratch []byte) ([]byte, error)) ([]byte, error) {
	scratch := scratches.Get().(*[smallBytes]byte)
	defer scratches.Put(scratch)
	plain, err := inflate(scratch[:])
	switch {
	case err != nil:
		return nil, err
	case len(plain) > most:
		return nil, errTooLarge
	}
	return append(buf[:0], plain...), nil
}

// readLarge inflates twice: to measure, and then to keep.
func readLarge(buf []byte, most int, open opener) ([]byte, error) {
	largeTurns <- struct{}{}
	defer func() { <-largeTurns }()
	reader, err := open()
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(io.Discard, io.LimitReader(reader, int64(most)+1))
	switch {
	case err != nil:
		return nil, err
	case size > int64(most):
		return nil, errTooLarge
	}
	return fill(slices.Grow(buf[:0], int(size)+1)[:size+1], open)
}

// fill reads a stream that must be shorter than buf. io.ReadFull would not tell a short stream from one that is cut.
func fill(buf []byte, open opener) ([]byte, error) {
	reader, err := open()
	if err != nil {
		return nil, err
	}
	size := 0
	for err == nil && size < len(buf) {
		var n int
		n, err = reader.Read(buf[size:])
		size += n
	}
	switch {
	case err == nil:
		return nil, errTooLarge
	case errors.Is(err, io.EOF):
		return buf[:size], nil
	}
	return nil, err
}
