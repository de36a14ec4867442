// Package s3 keeps files in Amazon S3 and in stores that speak its protocol.
package s3

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/icemirror/icemirror/internal/cloud/awsconfig"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

type service struct {
	Settings
	client *sdk.Client
	// options are the client's.
	options     sdk.Options
	credentials *credentials
	// amazon is false for other makers' stores, which keep fewer of S3's promises.
	amazon   bool
	buckets  remote.Buckets
	lockable remote.Lockable
	// regions maps a bucket's name to its region, where that is not the client's.
	regions sync.Map
	// endpoints maps a bucketInRegion to its *endpoint.
	endpoints sync.Map
	// tableFiles maps a bucket of S3 Tables to the key of a file that was seen in it.
	tableFiles sync.Map
	// lacksCRC is set once the store has refused a write with CRC32C and taken it with MD5.
	lacksCRC atomic.Bool
}

// Open returns a store that is also a store.Copier. It makes no request.
func (s Settings) Open(ctx context.Context) (store.Store, error) {
	cfg, err := awsconfig.Load(ctx, s.props, "s3")
	if err != nil {
		return nil, err
	}
	opened := &service{Settings: s, credentials: &credentials{source: cfg.Credentials}}
	opened.client = sdk.NewFromConfig(cfg, func(o *sdk.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		if endpoint := s.props["s3.endpoint"]; endpoint != "" {
			// The SDK would let AWS_ENDPOINT_URL_S3 send both sides to one place.
			o.BaseEndpoint = &endpoint
		}
		opened.amazon = o.BaseEndpoint == nil || isAmazon(*o.BaseEndpoint)
		opened.checksum = cmp.Or(s.checksum, defaultChecksum(aws.ToString(o.BaseEndpoint)))
		if !opened.amazon {
			o.APIOptions = append(o.APIOptions, withoutSDKExtras)
		}
		o.UsePathStyle = *cmp.Or(s.pathStyle, new(o.BaseEndpoint != nil))
		o.Credentials = opened.credentials
		if s.anonymous {
			o.Credentials = aws.AnonymousCredentials{}
		}
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// We compute and check the checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = unencoded{client.WithTransportOptions(s.tune)}
		}
	})
	opened.options = opened.client.Options()
	return opened, nil
}

func (s Settings) tune(t *http.Transport) {
	if s.proxy != nil {
		t.Proxy = http.ProxyURL(s.proxy)
	}
	if s.connectTimeout > 0 {
		t.DialContext = (&net.Dialer{Timeout: s.connectTimeout}).DialContext
	}
	t.ResponseHeaderTimeout = cmp.Or(s.requestTimeout, t.ResponseHeaderTimeout)
}

// location is a file or folder in a bucket.
type location struct {
	bucket, key string
	// version is nil for the current one.
	version *string
	// anyRegion lets requests follow the bucket to a region that was not configured.
	anyRegion bool
}

func (s *service) locate(path string) location {
	u := uri.Parse(path)
	return location{bucket: u.Authority, key: u.Key, anyRegion: s.resolveRegion}
}

func (s *service) regionOf(at location) string {
	if region, ok := s.regions.Load(at.bucket); ok && at.anyRegion {
		return region.(string)
	}
	return s.options.Region
}

const payerHeader, payerValue = "X-Amz-Request-Payer", "requester"

func (s *service) paysFor(at location) bool { return s.requesterPays && !at.inTableBucket() }

// call sends a request, and explains its failure. The request is sent again only when the service names another region for it.
func call[Answer any](ctx context.Context, s *service, at location, send func() (Answer, error)) (Answer, error) {
	answer, err := send()
	err = s.explain(ctx, err)
	if wrong, ok := errors.AsType[wrongRegionError](err); ok && at.anyRegion {
		s.regions.Store(at.bucket, wrong.region)
		answer, err = send()
		err = s.explain(ctx, err)
	}
	return answer, err
}

// request is call for an operation of the SDK's client.
func request[In, Out any](ctx context.Context, s *service, at location,
	operation func(context.Context, *In, ...func(*sdk.Options)) (*Out, error), input *In, options ...func(*sdk.Options),
) (*Out, error) {
	forBucket := func(o *sdk.Options) {
		o.Region = s.regionOf(at)
		if s.paysFor(at) {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(payerHeader, payerValue))
		}
	}
	return call(ctx, s, at, func() (*Out, error) { return operation(ctx, input, append(options, forBucket)...) })
}

// unencoded asks for a file's bytes as they are stored. It does so after the request is signed: see withoutSDKExtras.
type unencoded struct{ sdk.HTTPClient }

func (c unencoded) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("Accept-Encoding", "identity")
	return c.HTTPClient.Do(request)
}

// credentials marks its failures, so that a 404 from a token service is never
// taken for S3's.
type credentials struct {
	source aws.CredentialsProvider
	worked atomic.Bool
}

func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.source.Retrieve(ctx)
	if err == nil {
		c.worked.Store(true)
		return found, nil
	}
	// A machine with no credentials at all fails with a network error too, at the
	// chain's last step. Waiting helps only where a service is known to be there.
	transient := c.worked.Load()
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && answer.HTTPStatusCode() != 0 {
		transient = retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(answer).Bool()
	}
	return found, remote.NoCredentials(transient,
		"no AWS credentials; set s3.access-key-id and s3.secret-access-key, or check the profile or role", err)
}

func (c *credentials) invalidate() {
	if cache, ok := c.source.(*aws.CredentialsCache); ok {
		cache.Invalidate()
	}
}
