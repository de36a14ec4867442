package transfer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/icemirror/icemirror/internal/store"
)

// copying is one file on its way. From and Source are unset for Write.
type copying struct {
	Job
	lane *Lane
	// refusal is why the destination did not fetch the file itself.
	refusal error

	mu       sync.Mutex
	reported int64
}

// Write stores bytes that the caller made, as Copy would.
func (l *Lane) Write(ctx context.Context, to store.Store, path string, from io.ReaderAt, size int64, mode store.Mode) (Result, error) {
	c := &copying{lane: l, Job: Job{To: to, Destination: path, Mode: mode}}
	read := func(_ context.Context, offset int64, buffer []byte) error {
		if _, err := io.ReadFull(io.NewSectionReader(from, offset, int64(len(buffer))), buffer); err != nil {
			return fmt.Errorf("read the content of %s: %w", path, err)
		}
		return nil
	}
	if size > putLimit(l.pool.currentLimits().Memory) {
		from := content{size: size, read: read, digest: func(ctx context.Context) (Result, error) {
			sum := sha256.New()
			err := l.Do(ctx, 0, func() error {
				_, err := io.CopyN(sum, io.NewSectionReader(from, 0, size), size)
				return err
			})
			return Result{Size: size, SHA256: hex.EncodeToString(sum.Sum(nil))}, err
		}}
		return withRereads(func() (Result, error) {
			if result, done, err := c.lookBeforeParts(ctx, from.digest); done || err != nil {
				return result, err
			}
			return c.sendParts(ctx, from)
		})
	}
	if err := l.pay(ctx, size); err != nil {
		return Result{}, err
	}
	result, err := Run(ctx, l, capacity(size), func() (Result, error) {
		return c.put(ctx, size, func(buffer []byte) error { return read(ctx, 0, buffer) })
	})
	return c.settle(ctx, result, err)
}

// put sends a file in one request, from a slot that holds its capacity. The result
// describes what was sent, even if the destination refused it.
func (c *copying) put(ctx context.Context, size int64, fill func([]byte) error) (result Result, err error) {
	err = withBuffer(size, func(buffer []byte) error {
		if err := fill(buffer); err != nil {
			return err
		}
		result = Result{Size: size, SHA256: store.SHA256(buffer)}
		if err := c.checkWanted(result); err != nil {
			return err
		}
		return destinationError(c.Destination, c.To.Put(ctx, c.Destination, buffer, c.Mode))
	})
	return result, err
}

func (c *copying) checkWanted(source Result) error {
	if c.WantSHA256 == "" || strings.EqualFold(c.WantSHA256, source.SHA256) {
		return nil
	}
	return fmt.Errorf("%s at the source has SHA-256 %s, %w %s; nothing was written", c.Source, source.SHA256, ErrNotExpected, c.WantSHA256)
}

// reach reports progress up to that many bytes, and none twice after a fresh start.
func (c *copying) reach(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Progress != nil && bytes > c.reported {
		c.Progress(bytes - c.reported)
		c.reported = bytes
	}
}
