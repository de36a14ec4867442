package transfer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/icemirror/icemirror/internal/store"
)

const streamBuffer = 128 << 10

// Hash reads a whole file and returns its size and SHA-256.
func (l *Lane) Hash(ctx context.Context, s store.Store, path string) (Result, error) {
	return withRereads(func() (Result, error) {
		sum := sha256.New()
		size, err := l.Download(ctx, s, path, sum)
		if err != nil {
			return Result{}, err
		}
		return Result{Size: size, SHA256: hex.EncodeToString(sum.Sum(nil))}, nil
	})
}

// Download writes a whole file to a writer that does not call the lane. After an
// error what was written is not to be trusted; if the error is store.ErrTransient,
// another download from the start may succeed.
func (l *Lane) Download(ctx context.Context, s store.Store, path string, to io.Writer) (int64, error) {
	var (
		body    io.ReadCloser
		object  store.Object
		written int64
		ended   bool
	)
	// step moves about that many bytes, or goes on to the end if that is all there is.
	step := func(bytes int64) error {
		return withBuffer(streamBuffer, func(buffer []byte) error {
			for goal := written + bytes; !ended && (written < goal || written >= object.Size); {
				n, readErr := body.Read(buffer)
				if _, err := to.Write(buffer[:n]); err != nil {
					return fmt.Errorf("save %s: %w", path, err)
				}
				written += int64(n)
				ended = errors.Is(readErr, io.EOF) && !errors.Is(readErr, store.ErrTransient)
				if readErr != nil && !ended {
					return fmt.Errorf("read %s: %w", path, bodyError(readErr))
				}
			}
			return nil
		})
	}
	// The size is unknown until the file is open, so the first step is paid for afterwards.
	err := l.Do(ctx, streamBuffer, func() (err error) {
		if body, object, err = s.Open(ctx, path, 0, store.ToEnd); err != nil {
			return err
		}
		return step(streamBuffer)
	})
	if body != nil {
		defer body.Close()
	}
	if err == nil {
		err = l.pay(ctx, written)
	}
	// The slot is given up after each part's worth, so that other lanes get a turn.
	for err == nil && !ended {
		bytes := min(usualPartSize, object.Size-written)
		if err = l.pay(ctx, bytes); err == nil {
			err = l.Do(ctx, streamBuffer, func() error { return step(bytes) })
		}
	}
	if err == nil && written != object.Size {
		err = bodyError(fmt.Errorf("read %s: got %d of %d bytes: %w", path, written, object.Size, store.ErrTransient))
	}
	return written, err
}
