package s3

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

func inDomain(endpoint, domain string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && strings.HasSuffix(u.Hostname(), "."+domain)
}

func isAmazon(endpoint string) bool {
	return inDomain(endpoint, "amazonaws.com") || inDomain(endpoint, "amazonaws.com.cn")
}

// defaultChecksum is MD5 for Cloudflare R2, which has no CRC32C of a whole file
// (https://developers.cloudflare.com/r2/api/s3/api/#checksum-types), and for GCS, which has its own header for one.
func defaultChecksum(endpoint string) string {
	if inDomain(endpoint, "r2.cloudflarestorage.com") || inDomain(endpoint, "googleapis.com") {
		return checksumMD5
	}
	return checksumCRC32C
}

// withoutSDKExtras takes out, before a request is signed, what the SDK adds and other makers' stores refuse.
// GCS alters Accept-Encoding before it checks the signature (https://github.com/aws/aws-sdk-go-v2/issues/1816),
// and several stores reject x-id (https://github.com/rclone/rclone/issues/8373).
func withoutSDKExtras(stack *middleware.Stack) error {
	strip := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		if request, ok := in.Request.(*smithyhttp.Request); ok {
			for _, name := range []string{"Accept-Encoding", "Amz-Sdk-Invocation-Id", "Amz-Sdk-Request"} {
				request.Header.Del(name)
			}
			query := request.URL.Query()
			query.Del("x-id")
			request.URL.RawQuery = encodeQuery(query)
		}
		return next.HandleFinalize(ctx, in)
	}
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("WithoutSDKExtras", strip), "Signing", middleware.Before)
}

// uploadChecksum is the configured algorithm, unless the store has turned out to lack it. S3 takes no lock without one.
func (s *service) uploadChecksum(mode store.Mode) string {
	if s.lacksCRC.Load() || s.checksum == checksumNone && mode.Lock != (store.Lock{}) {
		return checksumMD5
	}
	return s.checksum
}

// blameCondition names If-None-Match as what a store does not implement, if a write carried nothing else that it could lack.
func (s *service) blameCondition(err error, mode store.Mode) error {
	if errors.Is(err, errNotImplemented) && mode == store.CreateOnly && s.encryption == "" && s.class == "" && !s.requesterPays {
		return remote.Because(store.ErrNoCreateOnly, "it answers Not Implemented")
	}
	return err
}
