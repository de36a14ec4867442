package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

const maxParts = 10_000

type upload struct {
	*service
	path      string
	at        location
	id        *string
	mode      store.Mode
	algorithm string
	kind      types.ChecksumType
	parts     remote.Parts[types.CompletedPart]
	crcs      remote.Parts[remote.PartCRC]
}

func (s *service) Begin(ctx context.Context, path string, _ int64, mode store.Mode) (store.Upload, error) {
	if err := s.checkMode(ctx, s.locate(path), mode); err != nil {
		return nil, remote.Failure("write", path, err)
	}
	algorithm := s.uploadChecksum(mode)
	u, err := s.begin(ctx, path, mode, algorithm)
	// Stores that have no CRC32C of a whole file say so in many ways.
	if err != nil && algorithm == checksumCRC32C && !s.amazon && !errors.Is(err, store.ErrTransient) && !errors.Is(err, store.ErrDenied) {
		u, err = s.begin(ctx, path, mode, checksumMD5)
	}
	if err != nil {
		return nil, remote.Failure("write", path, err)
	}
	return u, nil
}

func (s *service) begin(ctx context.Context, path string, mode store.Mode, algorithm string) (*upload, error) {
	at := s.locate(path)
	input := &sdk.CreateMultipartUploadInput{Bucket: &at.bucket, Key: &at.key}
	input.ObjectLockMode, input.ObjectLockRetainUntilDate = lockHeaders(mode.Lock)
	if algorithm == checksumCRC32C {
		input.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32c
	}
	if !at.inTableBucket() {
		input.ServerSideEncryption, input.SSEKMSKeyId, input.StorageClass = s.encryption, s.kmsKey, s.class
		if algorithm == checksumCRC32C {
			input.ChecksumType = types.ChecksumTypeFullObject
		}
	}
	out, err := request(ctx, s, at, s.client.CreateMultipartUpload, input)
	if err != nil {
		return nil, err
	}
	return &upload{service: s, path: path, at: at, id: out.UploadId, mode: mode, algorithm: algorithm, kind: input.ChecksumType}, nil
}

func (u *upload) Part(ctx context.Context, index int, data []byte) error {
	if index >= maxParts {
		return fmt.Errorf("write %s: S3 takes at most %d parts; use larger parts", u.path, maxParts)
	}
	query := encodeQuery(url.Values{"partNumber": {strconv.Itoa(index + 1)}, "uploadId": {aws.ToString(u.id)}})
	header := http.Header{}
	crc := addChecksum(header, u.algorithm, data)
	etag, err := call(ctx, u.service, u.at, func() (string, error) { return u.send(ctx, u.at, query, header, data) })
	if err != nil {
		return remote.Failure("write", u.path, err)
	}
	part := types.CompletedPart{PartNumber: new(int32(index + 1)), ETag: &etag}
	if u.algorithm == checksumCRC32C {
		part.ChecksumCRC32C = new(header.Get(crcHeader))
		u.crcs.Set(index, remote.PartCRC{Sum: crc, Length: len(data)})
	}
	u.parts.Set(index, part)
	return nil
}

// Checksum serves store.ChecksumOf.
func (u *upload) Checksum() store.Checksum {
	if u.algorithm != checksumCRC32C {
		return store.Checksum{}
	}
	return remote.JoinCRCs(&u.crcs)
}

func (u *upload) Commit(ctx context.Context) error {
	return remote.Failure("write", u.path, u.complete(ctx))
}

func (u *upload) complete(ctx context.Context) error {
	parts, err := u.parts.InOrder()
	if err != nil {
		return err
	}
	_, err = request(ctx, u.service, u.at, u.client.CompleteMultipartUpload, &sdk.CompleteMultipartUploadInput{
		Bucket: &u.at.bucket, Key: &u.at.key, UploadId: u.id, IfNoneMatch: ifNoneMatch(u.mode),
		ChecksumType: u.kind, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	// This is the answer when an earlier attempt went through and its reply was lost.
	if errors.Is(err, errNoUpload) && !u.mode.Replace && u.exists(ctx, u.at) {
		return store.ErrExists
	}
	// S3 has given the upload up, so completing it again cannot work.
	if errors.Is(err, errConflict) {
		return remote.Because(store.ErrUploadLost, "another request for the same file came between")
	}
	return u.blameCondition(err, u.mode)
}

func (u *upload) Abort(ctx context.Context) error {
	return remote.Failure("discard the upload of", u.path, u.abort(ctx, u.at, u.id))
}

func (s *service) abort(ctx context.Context, at location, id *string) error {
	input := &sdk.AbortMultipartUploadInput{Bucket: &at.bucket, Key: &at.key, UploadId: id}
	_, err := request(ctx, s, at, s.client.AbortMultipartUpload, input)
	if errors.Is(err, errNoUpload) {
		return nil
	}
	return err
}

func (s *service) AbortUploads(ctx context.Context, folder string, before time.Time) (int, error) {
	at := s.locate(folder)
	if at.inTableBucket() {
		return 0, remote.Failure("list the uploads in", folder, errTableBucket)
	}
	input := &sdk.ListMultipartUploadsInput{Bucket: &at.bucket, Prefix: new(remote.Prefix(folder)), EncodingType: types.EncodingTypeUrl}
	for count := 0; ; {
		page, err := request(ctx, s, at, s.client.ListMultipartUploads, input)
		if errors.Is(err, errNoUpload) {
			return count, nil
		}
		if err != nil {
			return count, remote.Failure("list the uploads in", folder, err)
		}
		for _, begun := range page.Uploads {
			if begun.Initiated == nil || !begun.Initiated.Before(before) {
				continue
			}
			at.key = decodeKey(begun.Key, page.EncodingType)
			if err := s.abort(ctx, at, begun.UploadId); err != nil {
				return count, remote.Failure("discard an upload in", folder, err)
			}
			count++
		}
		if !aws.ToBool(page.IsTruncated) || aws.ToString(page.NextKeyMarker) == "" {
			return count, nil
		}
		input.KeyMarker, input.UploadIdMarker = new(decodeKey(page.NextKeyMarker, page.EncodingType)), page.NextUploadIdMarker
	}
}
