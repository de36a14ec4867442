package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"
	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

const (
	maxSingleCopy = 5 << 30
	minCopyPart   = 512 << 20
	partsAtOnce   = 8
	abortTimeout  = 30 * time.Second
)

// original is the file to copy, as it was when we looked.
type original struct {
	store.Object
	header, etag *string
}

func (s *service) CopyFrom(ctx context.Context, from, to string, mode store.Mode) (store.Object, error) {
	if s.locate(from).inTableBucket() || s.locate(to).inTableBucket() {
		return store.Object{}, store.ErrCannotCopy
	}
	object, err := s.copy(ctx, from, to, mode)
	return object, remote.CopyFailure(ctx, from, to, err)
}

func (s *service) copy(ctx context.Context, from, to string, mode store.Mode) (store.Object, error) {
	if err := s.checkMode(ctx, s.locate(to), mode); err != nil {
		return store.Object{}, err
	}
	at := s.locate(from)
	at.anyRegion = true
	found, err := s.head(ctx, at)
	if err != nil {
		return store.Object{}, err
	}
	source := original{found, new(httpbinding.EscapePath(at.bucket+"/"+at.key, false)), new(`"` + found.Version + `"`)}
	switch {
	case s.amazon && source.Size <= maxSingleCopy:
		err = s.copyWhole(ctx, source, s.locate(to), mode)
	case source.Size == 0, !s.amazon && source.Checksum.Sum == nil:
		err = errors.New("the store would give no checksum of the copy")
	case !s.amazon && !mode.Replace && s.exists(ctx, s.locate(to)):
		// Some stores honour If-None-Match only on a write in one request.
		return store.Object{}, store.ErrExists
	default:
		// Other stores take this way at any size: some ignore If-None-Match on CopyObject.
		err = s.copyParts(ctx, source, to, mode)
	}
	// A changed source fails its precondition in the same words as an existing copy.
	if errors.Is(err, store.ErrExists) && (mode.Replace || !s.exists(ctx, s.locate(to))) {
		err = remote.Because(store.ErrTransient, "the source changed during the copy")
	}
	if err != nil {
		return store.Object{}, err
	}
	return s.describeCopy(ctx, source, to)
}

// describeCopy fails only with store.ErrTransient, since the file is written by now.
func (s *service) describeCopy(ctx context.Context, source original, to string) (store.Object, error) {
	copied, err := s.head(ctx, s.locate(to))
	if err != nil {
		return store.Object{}, remote.Because(store.ErrTransient, "the copy cannot be read back: "+err.Error())
	}
	copied.Path = to
	if copied.Checksum.Sum == nil {
		copied.Checksum = source.Checksum
	}
	sameKind := copied.Checksum.Algorithm == source.Checksum.Algorithm
	if copied.Size != source.Size || sameKind && !bytes.Equal(copied.Checksum.Sum, source.Checksum.Sum) {
		return store.Object{}, remote.Because(store.ErrTransient, "the copy differs from the source")
	}
	return copied, nil
}

func (s *service) copyWhole(ctx context.Context, source original, to location, mode store.Mode) error {
	lockMode, lockedUntil := lockHeaders(mode.Lock)
	_, err := request(ctx, s, to, s.client.CopyObject, &sdk.CopyObjectInput{
		Bucket: &to.bucket, Key: &to.key, IfNoneMatch: ifNoneMatch(mode),
		CopySource: source.header, CopySourceIfMatch: source.etag, ChecksumAlgorithm: types.ChecksumAlgorithmCrc32c,
		// The source's tags could put the copy under a lifecycle rule.
		MetadataDirective: types.MetadataDirectiveReplace, TaggingDirective: types.TaggingDirectiveReplace,
		// Annotations would need further rights on both sides, and each is billed as a write.
		AnnotationDirective:  types.AnnotationDirectiveExclude,
		ServerSideEncryption: s.encryption, SSEKMSKeyId: s.kmsKey, StorageClass: s.class,
		ObjectLockMode: lockMode, ObjectLockRetainUntilDate: lockedUntil,
	})
	return err
}

func (s *service) copyParts(ctx context.Context, source original, to string, mode store.Mode) error {
	algorithm := checksumNone
	if s.amazon {
		algorithm = checksumCRC32C
	}
	u, err := s.begin(ctx, to, mode, algorithm)
	if err != nil {
		return err
	}
	partSize := max(minCopyPart, source.Size/maxParts+1)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for start := int64(0); start < source.Size && groupCtx.Err() == nil; start += partSize {
		group.Go(func() error {
			return u.copyPart(groupCtx, source, int(start/partSize), start, min(start+partSize, source.Size))
		})
	}
	if err = cmp.Or(group.Wait(), ctx.Err()); err == nil {
		err = u.complete(ctx)
	}
	if err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		_ = u.Abort(cleanup) // AbortUploads takes what this leaves.
	}
	return err
}

func (u *upload) copyPart(ctx context.Context, source original, index int, start, end int64) error {
	input := &sdk.UploadPartCopyInput{
		Bucket: &u.at.bucket, Key: &u.at.key, UploadId: u.id, PartNumber: new(int32(index + 1)),
		CopySource: source.header, CopySourceIfMatch: source.etag,
	}
	// S3 refuses a range of a source under 5 MB.
	if end-start < source.Size {
		input.CopySourceRange = new(fmt.Sprintf("bytes=%d-%d", start, end-1))
	}
	out, err := request(ctx, u.service, u.at, u.client.UploadPartCopy, input)
	if err != nil {
		return err
	}
	if out.CopyPartResult == nil {
		return errors.New("the store's answer to a part copy was empty")
	}
	u.parts.Set(index, types.CompletedPart{
		PartNumber: input.PartNumber, ETag: out.CopyPartResult.ETag, ChecksumCRC32C: out.CopyPartResult.ChecksumCRC32C,
	})
	return nil
}
