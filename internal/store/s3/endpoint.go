package s3

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/auth"
	"github.com/aws/smithy-go/encoding/httpbinding"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// endpoint is where the SDK's rules send a bucket's requests, and how they have them signed.
type endpoint struct {
	base url.URL
	// The rest is nil for anonymous requests.
	option   *auth.Option
	identity auth.IdentityResolver
	signer   smithyhttp.Signer
}

type bucketInRegion struct{ bucket, region string }

func (s *service) endpointOf(ctx context.Context, at location) (*endpoint, error) {
	key := bucketInRegion{at.bucket, s.regionOf(at)}
	if known, ok := s.endpoints.Load(key); ok {
		return known.(*endpoint), nil
	}
	resolved, err := resolveEndpoint(ctx, s.options, key)
	if err != nil {
		return nil, fmt.Errorf("find the bucket's address: %w", err)
	}
	s.endpoints.Store(key, resolved)
	return resolved, nil
}

func resolveEndpoint(ctx context.Context, o sdk.Options, key bucketInRegion) (*endpoint, error) {
	found, err := o.EndpointResolverV2.ResolveEndpoint(ctx, sdk.EndpointParameters{
		Bucket:                         &key.bucket,
		Region:                         &key.region,
		Endpoint:                       o.BaseEndpoint,
		ForcePathStyle:                 &o.UsePathStyle,
		UseArnRegion:                   &o.UseARNRegion,
		UseFIPS:                        new(o.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
		UseDualStack:                   new(o.EndpointOptions.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),
		DisableMultiRegionAccessPoints: &o.DisableMultiRegionAccessPoints,
		// A directory bucket takes plain signatures too, and only the SDK's client can get its sessions.
		DisableS3ExpressSessionAuth: new(true),
	})
	if err != nil {
		return nil, err
	}
	if o.Credentials == nil {
		return &endpoint{base: found.URI}, nil
	}
	options, _ := auth.GetAuthOptions(&found.Properties)
	for _, option := range options {
		for _, scheme := range o.AuthSchemes {
			// The rules say "sigv4" for "aws.auth#sigv4".
			if strings.HasSuffix(scheme.SchemeID(), option.SchemeID) {
				return &endpoint{base: found.URI, option: option, identity: scheme.IdentityResolver(o), signer: scheme.Signer()}, nil
			}
		}
	}
	return nil, fmt.Errorf("%s takes no signature that the AWS SDK can make", found.URI.Host)
}

func (e *endpoint) url(key, query string) *url.URL {
	return &url.URL{
		Scheme:   e.base.Scheme,
		Host:     e.base.Host,
		Path:     smithyhttp.JoinPath(e.base.Path, "/"+key),
		RawPath:  smithyhttp.JoinPath(e.base.EscapedPath(), "/"+httpbinding.EscapePath(key, false)),
		RawQuery: query,
	}
}

func (e *endpoint) sign(ctx context.Context, request *http.Request) error {
	if e.signer == nil {
		return nil
	}
	identity, err := e.identity.GetIdentity(ctx, e.option.IdentityProperties)
	if err != nil {
		return err
	}
	ctx = v4.SetPayloadHash(ctx, request.Header.Get("X-Amz-Content-Sha256"))
	return e.signer.SignRequest(ctx, &smithyhttp.Request{Request: request}, identity, e.option.SignerProperties)
}

// encodeQuery writes a space as signatures do.
func encodeQuery(query url.Values) string { return strings.ReplaceAll(query.Encode(), "+", "%20") }
