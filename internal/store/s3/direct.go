package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	awsxml "github.com/aws/aws-sdk-go-v2/aws/protocol/xml"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/icemirror/icemirror/internal/store/remote"
)

// The requests that carry a file's bytes are made here, with only their address and signature from the SDK.
// Its client builds a stack of some forty middlewares for each call, which took half of a small file's CPU time.

const (
	emptySHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	// unsignedPayload spares a SHA-256 of the body. The signed checksum header guards the bytes.
	unsignedPayload = "UNSIGNED-PAYLOAD"
	// maxJoined fits the transport's buffer beside the headers.
	maxJoined = 28 << 10
	// maxRefusal is far longer than any error that S3 sends.
	maxRefusal = 1 << 20
)

var joinBuffers = sync.Pool{New: func() any { return new([maxJoined]byte) }}

// fetch sends a GET. The caller closes the response's body.
func (s *service) fetch(ctx context.Context, at location, query string, header http.Header) (*http.Response, error) {
	header.Set("X-Amz-Content-Sha256", emptySHA256)
	return call(ctx, s, at, func() (*http.Response, error) {
		request, err := s.newRequest(ctx, http.MethodGet, at, query, header, 0)
		if err != nil {
			return nil, err
		}
		return s.do(request)
	})
}

// send makes one attempt at a PUT, for call, and returns the ETag. It does not keep data.
func (s *service) send(ctx context.Context, at location, query string, header http.Header, data []byte) (etag string, err error) {
	header.Set("X-Amz-Content-Sha256", unsignedPayload)
	header.Set("Content-Type", "application/octet-stream")
	request, err := s.newRequest(ctx, http.MethodPut, at, query, header, len(data))
	if err != nil {
		return "", err
	}
	switch {
	case len(data) > maxJoined:
		body := remote.Lend(data)
		defer body.TakeBack()
		request.Body = body
	case len(data) > 0:
		// Only a body that the transport knows to be in memory leaves in one packet with its headers.
		spare := joinBuffers.Get().(*[maxJoined]byte)
		request.Body = io.NopCloser(bytes.NewReader(append(spare[:0], data...)))
		defer func() {
			// After a failure the transport may still be reading it.
			if err == nil {
				joinBuffers.Put(spare)
			}
		}()
	}
	response, err := s.do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	return response.Header.Get("Etag"), nil
}

// newRequest returns a signed request, to which a body of that length may be added.
func (s *service) newRequest(
	ctx context.Context, method string, at location, query string, header http.Header, length int,
) (*http.Request, error) {
	if at.key == "" {
		return nil, errors.New("the path names a bucket, and no file in it")
	}
	bucket, err := s.endpointOf(ctx, at)
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: method, URL: bucket.url(at.key, query), Header: header.Clone(), ContentLength: int64(length)}
	request.Header.Set("User-Agent", "icemirror")
	if s.paysFor(at) {
		request.Header.Set(payerHeader, payerValue)
	}
	request = request.WithContext(ctx)
	return request, bucket.sign(ctx, request)
}

// do fails as the SDK's client does, so that explain understands both.
func (s *service) do(request *http.Request) (*http.Response, error) {
	response, err := s.options.HTTPClient.Do(request)
	switch {
	case err != nil:
		response = &http.Response{}
	case response.StatusCode >= http.StatusOK && response.StatusCode < http.StatusMultipleChoices:
		return response, nil
	default:
		defer response.Body.Close()
		err = readRefusal(response)
	}
	return nil, &smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: response}, Err: err}
}

func readRefusal(response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	if err != nil {
		return err
	}
	said, err := awsxml.GetErrorResponseComponents(bytes.NewReader(body), true)
	if err != nil {
		return err
	}
	status := http.StatusText(response.StatusCode)
	return &smithy.GenericAPIError{Code: cmp.Or(said.Code, strings.ReplaceAll(status, " ", "")), Message: cmp.Or(said.Message, status)}
}
