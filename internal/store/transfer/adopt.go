package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/store"
)

// look checks the destination before anything is sent, and reports done if the
// right bytes are there. It calls digest, for the source's, only if a file is.
func (c *copying) look(ctx context.Context, digest func(context.Context) (Result, error)) (result Result, done bool, err error) {
	existing, err := c.lane.Stat(ctx, c.To, c.Destination)
	// S3 denies a look at a missing file to those who may not list. The write will tell.
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied) {
		return Result{}, false, nil
	}
	if err != nil {
		return Result{}, false, sideError("destination", "look for", c.Destination, err)
	}
	source, err := digest(ctx)
	if err != nil {
		return Result{}, false, err
	}
	if err := c.checkWanted(source); err != nil {
		return Result{}, false, err
	}
	if existing.Size == source.Size {
		result, err = c.adopt(ctx, source)
	} else {
		err = c.differs(Result{Size: existing.Size}, source)
	}
	if errors.Is(err, ErrDiffers) && c.Mode.Replace {
		return Result{}, false, nil
	}
	return result, err == nil, err
}

// lookBeforeParts spares the upload of a large file that its commit would refuse.
func (c *copying) lookBeforeParts(ctx context.Context, digest func(context.Context) (Result, error)) (result Result, done bool, err error) {
	if c.Mode.Replace || c.LookFirst {
		return Result{}, false, nil
	}
	return c.look(ctx, digest)
}

// settle gives the outcome of a write of sent that ended with err.
func (c *copying) settle(ctx context.Context, sent Result, err error) (Result, error) {
	if errors.Is(err, store.ErrExists) {
		return c.adopt(ctx, sent)
	}
	if err != nil {
		return Result{}, err
	}
	return sent, nil
}

// adopt accepts the file at the destination if it has the source's bytes.
func (c *copying) adopt(ctx context.Context, source Result) (Result, error) {
	existing, err := c.lane.Hash(ctx, c.To, c.Destination)
	if err != nil {
		return Result{}, sideError("destination", "check", c.Destination, err)
	}
	if existing != source {
		return Result{}, c.differs(existing, source)
	}
	source.Adopted = true
	return source, nil
}

func (c *copying) differs(existing, source Result) error {
	detail := fmt.Sprintf("%d bytes, not %d", existing.Size, source.Size)
	if existing.Size == source.Size {
		detail = fmt.Sprintf("SHA-256 %s, not %s", existing.SHA256, source.SHA256)
	}
	return destinationError(c.Destination, fmt.Errorf("%w (%s)", ErrDiffers, detail))
}

// Stat describes a file, from one of the lane's slots.
func (l *Lane) Stat(ctx context.Context, s store.Store, path string) (store.Object, error) {
	return Run(ctx, l, 0, func() (store.Object, error) { return s.Stat(ctx, path) })
}
