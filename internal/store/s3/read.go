package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithytime "github.com/aws/smithy-go/time"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

func (s *service) Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	return remote.Open(ctx, s, path, offset, length)
}

func (s *service) Get(ctx context.Context, path string, offset, length int64) (remote.Response, error) {
	return s.download(ctx, path, s.locate(path), offset, length)
}

func (s *service) download(ctx context.Context, path string, at location, offset, length int64) (remote.Response, error) {
	response, err := s.get(ctx, at, offset, length)
	if err != nil {
		return remote.Response{}, err
	}
	header := response.Header
	var contentRange *string
	if given := header.Get("Content-Range"); given != "" {
		contentRange = &given
	}
	start, size := remote.Extent(contentRange, &response.ContentLength)
	object := store.Object{Path: path, Size: size, Version: version(new(header.Get("Etag")))}
	if modified := header.Get("Last-Modified"); modified != "" {
		if object.Modified, err = smithytime.ParseHTTPDate(modified); err != nil {
			_ = response.Body.Close()
			return remote.Response{}, remote.Unanswered(ctx, err)
		}
	}
	// The answer to a range may carry the checksum of one part.
	if size == response.ContentLength {
		object.Checksum = s.wholeChecksum(header)
	}
	return remote.Response{Body: response.Body, Object: object, Start: start}, nil
}

func (s *service) get(ctx context.Context, at location, offset, length int64) (*http.Response, error) {
	var query string
	if at.version != nil {
		query = encodeQuery(url.Values{"versionId": {*at.version}})
	}
	header := http.Header{}
	if length != store.ToEnd {
		header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	} else if offset > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	if s.checksum == checksumCRC32C {
		header.Set("X-Amz-Checksum-Mode", "ENABLED")
	}
	response, err := s.fetch(ctx, at, query, header)
	if err == nil && response.ContentLength > 0 {
		s.sawFile(at)
	}
	if s.deniedAsMissing(ctx, at, err) || at.version != nil && errors.Is(err, errNotAllowed) {
		return nil, store.ErrNotFound
	}
	return response, err
}

func (s *service) Stat(ctx context.Context, path string) (store.Object, error) {
	return s.describe(ctx, path, s.locate(path))
}

func (s *service) describe(ctx context.Context, path string, at location) (store.Object, error) {
	object, err := s.head(ctx, at)
	object.Path = path
	return object, remote.Failure("read", path, err)
}

func (s *service) head(ctx context.Context, at location) (store.Object, error) {
	input := &sdk.HeadObjectInput{Bucket: &at.bucket, Key: &at.key, VersionId: at.version}
	if s.checksum == checksumCRC32C {
		input.ChecksumMode = types.ChecksumModeEnabled
	}
	out, err := request(ctx, s, at, s.client.HeadObject, input)
	if err != nil {
		return store.Object{}, s.explainHead(ctx, at, err)
	}
	return store.Object{
		Size:     aws.ToInt64(out.ContentLength),
		Modified: aws.ToTime(out.LastModified),
		Version:  version(out.ETag),
		Checksum: s.wholeChecksum(headers(out.ResultMetadata)),
		Archive:  archiveOf(out),
	}, nil
}

// explainHead asks again with a GET. The answer to HEAD has no body, so a missing
// bucket looks like a missing file, and an expired token like any bad request.
func (s *service) explainHead(ctx context.Context, at location, headErr error) error {
	if _, known := errors.AsType[wrongRegionError](headErr); known || errors.Is(headErr, store.ErrTransient) {
		return headErr
	}
	missing := errors.Is(headErr, errBare404)
	if missing && s.buckets.Exists(at.bucket) {
		return store.ErrNotFound
	}
	out, err := s.get(ctx, at, 0, 1)
	switch {
	case errors.Is(err, store.ErrNotFound):
		s.buckets.Saw(at.bucket)
		return err
	case err == nil:
		_ = out.Body.Close()
	case !errors.Is(err, remote.ErrPastEnd):
		return err
	}
	if missing {
		return store.ErrNotFound // It was written in between.
	}
	return remote.Because(store.ErrTransient, headErr.Error())
}

func headers(result middleware.Metadata) http.Header {
	if response, ok := awsmiddleware.GetRawResponse(result).(*smithyhttp.Response); ok {
		return response.Header
	}
	return nil
}
