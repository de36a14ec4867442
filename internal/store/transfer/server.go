package transfer

import (
	"context"
	"encoding/hex"
	"errors"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// A server-side copy costs us nothing, so more of them run at once than of other large files.
const serverCopiesPerShare = 8

// copyOnServer reports done if the destination fetched the file itself. Whatever
// stops it, streaming then gets past it or explains it: an existing file is
// compared, and a missing source is named.
func (c *copying) copyOnServer(ctx context.Context, limit int64) (result Result, done bool, err error) {
	copier, ok := c.To.(store.Copier)
	breaker, bucket := &c.lane.pool.breaker, uri.Parse(c.Source).Authority
	if !ok || !c.ServerSide || c.WantSHA256 != "" || !breaker.allows(bucket) {
		return Result{}, false, nil
	}
	var object store.Object
	request := func() (store.Object, error) { return copier.CopyFrom(ctx, c.Source, c.Destination, c.Mode) }
	if c.SizeHint <= limit {
		object, err = Run(ctx, c.lane, 0, request)
	} else {
		// This takes no slot, which it would keep from other lanes for a whole file's time.
		share := min(c.SizeHint, c.lane.largeShare/serverCopiesPerShare)
		if err = c.lane.large.Acquire(ctx, share); err == nil {
			object, err = request()
			c.lane.large.Release(share)
		}
	}
	if err != nil {
		if ctx.Err() == nil && !errors.Is(err, store.ErrExists) {
			breaker.refused(bucket)
		}
		if errors.Is(err, store.ErrCopyRefused) || errors.Is(err, store.ErrTransient) {
			c.refusal = err
		}
		return Result{}, false, ctx.Err()
	}
	breaker.copied(bucket)
	if object.Checksum.Algorithm == "" {
		// No file goes on record without a digest.
		result, err = c.lane.Hash(ctx, c.To, c.Destination)
		return result, err == nil, sideError("destination", "check", c.Destination, err)
	}
	return Result{Size: object.Size, Checksum: object.Checksum.Algorithm + ":" + hex.EncodeToString(object.Checksum.Sum)}, true, nil
}

func (p *Pool) tellRefusal(source string, why error) {
	if _, told := p.told.LoadOrStore(uri.Parse(source).Authority, true); !told && p.OnCopyRefused != nil {
		p.OnCopyRefused(why)
	}
}

const (
	// After this many refusals in a row, a store is asked to copy only one file in askEvery.
	maxRefusals = 8
	askEvery    = 200
)

// breaker stops asking for server-side copies that keep being refused, as between
// two accounts. It counts by source bucket, since each has its own policy.
type breaker struct {
	mu sync.Mutex
	// streamed counts the files since the last that the store copied.
	streamed map[string]int
}

func (b *breaker) allows(bucket string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.streamed[bucket] < maxRefusals {
		return true
	}
	b.streamed[bucket]++
	return b.streamed[bucket]%askEvery == 0
}

func (b *breaker) refused(bucket string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.streamed == nil {
		b.streamed = map[string]int{}
	}
	b.streamed[bucket] = max(b.streamed[bucket], min(b.streamed[bucket]+1, maxRefusals))
}

func (b *breaker) copied(bucket string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.streamed, bucket)
}
