package limit

import (
	"bytes"
	"context"
	"errors"
	"io"

	"golang.org/x/sync/semaphore"
)

// pieceBytes is how much of a stream is read with no wait, and the step in which the rest is read.
const pieceBytes = 4 * mib

// longReads keeps many endless streams from filling the memory together, before each is refused.
var longReads = semaphore.NewWeighted(2)

// ReadAll reads a stream that cannot be read twice. Its length is negative if it is not known.
func (l Limit) ReadAll(ctx context.Context, stream io.Reader, length int64) ([]byte, error) {
	if err := l.Check(length); err != nil {
		return nil, err
	}
	first, err := io.ReadAll(io.LimitReader(stream, pieceBytes))
	if err != nil || len(first) < pieceBytes {
		return first, err
	}
	if err := longReads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer longReads.Release(1)
	// One growing buffer would need twice the limit to reach it.
	pieces := [][]byte{first}
	for total := int64(pieceBytes); ; {
		piece := bytes.NewBuffer(make([]byte, 0, pieceBytes+bytes.MinRead))
		n, err := io.CopyN(piece, stream, pieceBytes)
		pieces, total = append(pieces, piece.Bytes()), total+n
		switch {
		case total > l.Bytes():
			return nil, l.Exceeded()
		case errors.Is(err, io.EOF):
			return bytes.Join(pieces, nil), nil
		case err != nil:
			return nil, err
		}
	}
}
