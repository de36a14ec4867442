package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/icemirror/icemirror/internal/store"
)

// Job is one file to copy.
type Job struct {
	From, To            store.Store
	Source, Destination string
	// SizeHint is the size that metadata records. It may be wrong in any way:
	// what the store holds is what is copied.
	SizeHint int64
	Mode     store.Mode
	// LookFirst checks the destination before anything is sent, as is done anyway
	// for a CreateOnly file that goes in parts.
	LookFirst bool
	// ServerSide asks To to fetch the file itself, and streams it if To cannot.
	ServerSide bool
	// WantSHA256, if set, is the hex digest without which nothing is written.
	WantSHA256 string
	// Progress, if set, is told of further bytes done, one call at a time. After
	// a success they add up to the file's size.
	Progress func(bytes int64)
}

// Result describes a file that is in place.
type Result struct {
	Size int64
	// SHA256 is in hex, and empty after a server-side copy.
	SHA256 string
	// Checksum is the store's, as "crc32c:<hex>", after a server-side copy.
	Checksum string
	// Adopted says that the destination already had these bytes.
	Adopted bool
}

// Copy copies one file. One that is already at the destination is compared by
// content, and gives Adopted or, unless the mode is Replace, ErrDiffers.
func (l *Lane) Copy(ctx context.Context, job Job) (Result, error) {
	c := &copying{lane: l, Job: job}
	result, err := withRereads(func() (Result, error) { return c.attempt(ctx) })
	if err != nil {
		return Result{}, err
	}
	// Only a file that could be read says something about the server's copies.
	if c.refusal != nil {
		l.pool.tellRefusal(c.Source, c.refusal)
	}
	c.reach(result.Size)
	return result, nil
}

// attempt learns the file's true size from the first request, whichever the hint
// suggests, and so needs no extra request for a small file.
func (c *copying) attempt(ctx context.Context) (Result, error) {
	limit := putLimit(c.lane.pool.currentLimits().Memory)
	if c.LookFirst {
		if result, done, err := c.look(ctx, c.storedDigest); done || err != nil {
			return result, err
		}
	}
	if result, done, err := c.copyOnServer(ctx, limit); done || err != nil {
		return result, err
	}
	if c.SizeHint > limit {
		return c.copyLarge(ctx, limit)
	}
	return c.copyWhole(ctx, max(c.SizeHint, 0), limit)
}

// copyLarge copies a file that is expected to need parts. It asks both sides about it at once.
func (c *copying) copyLarge(ctx context.Context, limit int64) (Result, error) {
	var (
		asking  sync.WaitGroup
		object  store.Object
		statErr error
	)
	asking.Go(func() { object, statErr = c.lane.Stat(ctx, c.From, c.Source) })
	result, done, err := c.lookBeforeParts(ctx, c.storedDigest)
	asking.Wait()
	switch {
	case statErr != nil:
		return Result{}, sourceError(c.Source, statErr)
	case done || err != nil:
		return result, err
	case object.Size > limit:
		return c.copyParts(ctx, object)
	}
	return c.copyWhole(ctx, object.Size, limit)
}

func (c *copying) storedDigest(ctx context.Context) (Result, error) {
	result, err := c.lane.Hash(ctx, c.From, c.Source)
	return result, sourceError(c.Source, err)
}

// copyWhole copies a file that is expected to fit one request.
func (c *copying) copyWhole(ctx context.Context, expected, limit int64) (Result, error) {
	var (
		body   io.ReadCloser
		object store.Object
		result Result
	)
	send := func() (err error) {
		result, err = c.put(ctx, object.Size, func(buffer []byte) error { return c.fill(body, buffer) })
		return err
	}
	if err := c.lane.pay(ctx, expected); err != nil {
		return Result{}, err
	}
	fits := false
	err := c.lane.Do(ctx, capacity(expected), func() (err error) {
		if body, object, err = c.From.Open(ctx, c.Source, 0, store.ToEnd); err != nil {
			return sourceError(c.Source, err)
		}
		if fits = object.Size <= min(capacity(expected), limit); fits {
			defer body.Close()
			return send()
		}
		return nil
	})
	switch {
	case fits || err != nil:
		err = errors.Join(err, c.lane.pay(ctx, object.Size-expected))
	case object.Size > limit:
		_ = body.Close()
		_ = c.lane.pay(ctx, -expected) // A refund cannot fail.
		if result, done, err := c.lookBeforeParts(ctx, c.storedDigest); done || err != nil {
			return result, err
		}
		return c.copyParts(ctx, object)
	default:
		// The hint was too low. The body waits while we queue for enough memory.
		defer body.Close()
		if err = c.lane.pay(ctx, object.Size-expected); err == nil {
			err = c.lane.Do(ctx, capacity(object.Size), send)
		}
	}
	return c.settle(ctx, result, err)
}

func (c *copying) copyParts(ctx context.Context, object store.Object) (Result, error) {
	return c.sendParts(ctx, content{
		size:     object.Size,
		checksum: object.Checksum,
		digest:   c.storedDigest,
		read: func(ctx context.Context, offset int64, buffer []byte) error {
			body, now, err := c.From.Open(ctx, c.Source, offset, int64(len(buffer)))
			if err != nil {
				return sourceError(c.Source, err)
			}
			defer body.Close()
			if now.Version != object.Version || now.Size != object.Size {
				return sourceError(c.Source, rereadError{errors.New("the file was replaced while it was read")})
			}
			return c.fill(body, buffer)
		},
	})
}

// fill reads a body that should be exactly as long as the buffer. It reads on to
// the end, since that is where a store reports a wrong checksum.
func (c *copying) fill(body io.Reader, buffer []byte) error {
	var extra [1]byte
	for filled := 0; ; {
		into := buffer[filled:]
		if len(into) == 0 {
			into = extra[:]
		}
		n, err := body.Read(into)
		filled += n
		switch ended := errors.Is(err, io.EOF) && !errors.Is(err, store.ErrTransient); {
		case filled > len(buffer) || ended && filled < len(buffer):
			return sourceError(c.Source, rereadError{fmt.Errorf("the store did not send the %d bytes that it announced", len(buffer))})
		case ended:
			return nil
		case err != nil:
			return sourceError(c.Source, bodyError(err))
		}
	}
}
