package transfer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/retry"
)

// An upload that cannot be aborted in this time is left to Store.AbortUploads.
const abortTimeout = 10 * time.Second

// content is a file that is read in ranges.
type content struct {
	size int64
	// checksum is the source store's. Nothing else can show that a range was damaged.
	checksum store.Checksum
	read     func(ctx context.Context, offset int64, buffer []byte) error
	digest   func(ctx context.Context) (Result, error)
}

// sendParts follows lookBeforeParts.
func (c *copying) sendParts(ctx context.Context, from content) (Result, error) {
	share := min(from.size, c.lane.largeShare)
	if err := c.lane.large.Acquire(ctx, share); err != nil {
		return Result{}, err
	}
	defer c.lane.large.Release(share)

	size := partSize(from.size, c.lane.pool.currentLimits().Memory)
	upload, err := Run(ctx, c.lane, 0, func() (store.Upload, error) { return c.To.Begin(ctx, c.Destination, size, c.Mode) })
	if errors.Is(err, store.ErrExists) {
		source, err := from.digest(ctx)
		if err == nil {
			err = c.checkWanted(source)
		}
		if err != nil {
			return Result{}, err
		}
		return c.adopt(ctx, source)
	}
	if err != nil {
		return Result{}, destinationError(c.Destination, err)
	}
	sent, err := c.fillUpload(ctx, from, upload, size)
	if err != nil {
		abort(ctx, upload)
		return Result{}, err
	}
	return c.commit(ctx, upload, sent)
}

func (c *copying) commit(ctx context.Context, upload store.Upload, sent Result) (Result, error) {
	err := c.lane.Do(ctx, 0, func() error { return upload.Commit(ctx) })
	if err == nil {
		return sent, nil
	}
	abort(ctx, upload)
	if !errors.Is(err, store.ErrExists) && !errors.Is(err, retry.ErrGaveUp) {
		// A commit that is repeated after a lost reply finds its upload gone.
		if result, err := c.adopt(ctx, sent); err == nil {
			return result, nil
		}
	}
	return c.settle(ctx, sent, destinationError(c.Destination, err))
}

func abort(ctx context.Context, upload store.Upload) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	_ = upload.Abort(ctx) // The failure that led here is the one to report.
}

// fillUpload sends every part, and checks the whole before it can be committed.
func (c *copying) fillUpload(ctx context.Context, from content, upload store.Upload, size int64) (Result, error) {
	digest := sha256.New()
	sums, checksum := summing(from.checksum, digest, upload)
	p := partMover{copying: c, from: from, upload: upload, partSize: size, sums: sums}
	if err := p.run(ctx); err != nil {
		return Result{}, err
	}
	if !bytes.Equal(checksum(), from.checksum.Sum) {
		mismatch := fmt.Errorf("the bytes read do not have the store's %s checksum", from.checksum.Algorithm)
		return Result{}, sourceError(c.Source, rereadError{mismatch})
	}
	sent := Result{Size: from.size, SHA256: hex.EncodeToString(digest.Sum(nil))}
	return sent, c.checkWanted(sent)
}

// summing returns where a file's bytes are to be written, and a function that then gives their checksum
// of the source's kind. That takes a pass of its own only if neither the digest nor the upload has it.
func summing(source store.Checksum, digest hash.Hash, upload store.Upload) (io.Writer, func() []byte) {
	own := source.NewHash()
	switch {
	case own == nil:
		return digest, func() []byte { return source.Sum }
	case source.Algorithm == "sha256":
		return digest, func() []byte { return digest.Sum(nil) }
	case source.Algorithm == store.ChecksumOf(upload).Algorithm:
		return digest, func() []byte { return store.ChecksumOf(upload).Sum }
	}
	return io.MultiWriter(digest, own), func() []byte { return own.Sum(nil) }
}
