package transfer

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/icemirror/icemirror/internal/store"
)

// partMover moves a file's parts in parallel and writes them to sums in order. Parts
// are admitted in order too, so the one that others wait for has its memory.
type partMover struct {
	*copying
	from     content
	upload   store.Upload
	partSize int64
	sums     io.Writer

	uploaded atomic.Int64
	fail     context.CancelCauseFunc
}

type part struct {
	offset int64
	// turn is closed when all earlier parts are hashed, and hashed when this one is.
	turn, hashed chan struct{}
}

func (p *partMover) run(ctx context.Context) error {
	ctx, p.fail = context.WithCancelCause(ctx)
	defer p.fail(nil)
	var running sync.WaitGroup
	turn := make(chan struct{})
	close(turn)
	for offset := int64(0); offset < p.from.size; offset += p.partSize {
		length := min(p.partSize, p.from.size-offset)
		grant, err := p.admit(ctx, length)
		if err != nil {
			p.fail(err)
			break
		}
		next := part{offset: offset, turn: turn, hashed: make(chan struct{})}
		turn = next.hashed
		running.Go(func() {
			defer p.lane.release(grant)
			if err := withBuffer(length, func(buffer []byte) error { return p.move(ctx, next, buffer) }); err != nil {
				p.fail(err)
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}

func (p *partMover) admit(ctx context.Context, length int64) (*request, error) {
	if err := p.lane.pay(ctx, length); err != nil {
		return nil, err
	}
	return p.lane.acquire(ctx, capacity(length))
}

func (p *partMover) move(ctx context.Context, at part, buffer []byte) error {
	if err := p.from.read(ctx, at.offset, buffer); err != nil {
		return err
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		if err := p.upload.Part(ctx, int(at.offset/p.partSize), buffer); err != nil {
			p.fail(destinationError(p.Destination, err))
			return
		}
		p.reach(p.uploaded.Add(int64(len(buffer))))
	})
	select {
	case <-at.turn:
		defer close(at.hashed)
		// In pieces, so that the second sum finds the bytes in the cache.
		for piece := range slices.Chunk(buffer, streamBuffer) {
			if _, err := p.sums.Write(piece); err != nil {
				return err
			}
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
