package s3

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/store"
)

// offline opens a store whose requests go to answer, and never to a network.
func offline(t *testing.T, props map[string]string, answer func(*http.Request) (*http.Response, error)) *service {
	all := map[string]string{"s3.region": "eu-west-1", "s3.access-key-id": "key", "s3.secret-access-key": "secret", "s3.session-token": "token"}
	maps.Copy(all, props)
	s := open(t, all).(*service)
	s.options.HTTPClient = smithyhttp.ClientDoFunc(answer)
	s.client = sdk.New(s.options, func(o *sdk.Options) { o.DisableS3ExpressSessionAuth = new(true) })
	return s
}

func success(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: http.NoBody}, nil
}

// signedFor matches a signature's algorithm and scope, around its date.
var signedFor = regexp.MustCompile(`^(\S+) Credential=key/\d+/(\S+),`)

// essence is a request without its time, and without what only describes the SDK.
func essence(r *http.Request) map[string]string {
	query := r.URL.Query()
	query.Del("x-id")
	kept := map[string]string{"request": r.Method + " " + r.URL.Scheme + "://" + r.URL.Host + r.URL.EscapedPath() + "?" + query.Encode()}
	for name := range r.Header {
		if !strings.HasPrefix(name, "Amz-Sdk-") && name != "X-Amz-Date" && name != "User-Agent" && name != "Accept-Encoding" {
			kept[name] = r.Header.Get(name)
		}
	}
	if scope := signedFor.FindStringSubmatch(kept["Authorization"]); scope != nil {
		kept["Authorization"] = scope[1] + " " + scope[2]
	}
	return kept
}

func TestRequestsAreThoseThatTheSDKWouldMake(t *testing.T) {
	until := time.Date(2031, 2, 3, 4, 5, 6, 0, time.UTC)
	for name, c := range map[string]struct {
		bucket, variable string
		props            map[string]string
	}{
		"Amazon":                    {bucket: "lake"},
		"dots in the name":          {bucket: "my.lake"},
		"China":                     {bucket: "lake", props: map[string]string{"s3.region": "cn-north-1"}},
		"FIPS":                      {bucket: "lake", variable: "AWS_USE_FIPS_ENDPOINT", props: map[string]string{"s3.region": "us-east-2"}},
		"IPv6":                      {bucket: "lake", variable: "AWS_USE_DUALSTACK_ENDPOINT"},
		"anonymous":                 {bucket: "lake", props: map[string]string{"s3.anonymous": "true"}},
		"path style":                {bucket: "lake", props: map[string]string{"s3.path-style-access": "true"}},
		"an endpoint with a path":   {bucket: "lake", props: map[string]string{"s3.endpoint": "https://store.test:9000/s3"}},
		"directory bucket":          {bucket: "lake--euw1-az1--x-s3"},
		"access point":              {bucket: "arn:aws:s3:eu-west-1:123456789012:accesspoint:lake"},
		"multi-region access point": {bucket: "arn:aws:s3::123456789012:accesspoint:mfzwi23gnjvgw.mrap"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.variable != "" {
				t.Setenv(c.variable, "true")
			}
			var sent []map[string]string
			s := offline(t, c.props, func(r *http.Request) (*http.Response, error) {
				sent = append(sent, essence(r))
				return success(r)
			})
			s.encryption, s.kmsKey, s.class = types.ServerSideEncryptionAwsKms, new("alias/dr"), types.StorageClassStandardIa
			for _, key := range []string{"file", "day=1/a b+c%2F#?é*~", "/a//../b/"} {
				sent = nil
				at := location{bucket: c.bucket, key: key, version: new("a+b c/=")}
				response, err := s.get(t.Context(), at, 1, 2)
				must(t, err)
				must(t, response.Body.Close())
				_, err = s.client.GetObject(t.Context(), &sdk.GetObjectInput{
					Bucket: &at.bucket, Key: &key, VersionId: at.version, Range: new("bytes=1-2"), ChecksumMode: types.ChecksumModeEnabled,
				})
				must(t, err)

				locked := store.Mode{Lock: store.Lock{Mode: "compliance", Until: until}}
				must(t, s.put(t.Context(), at, []byte("123456789"), locked, checksumCRC32C))
				_, err = s.client.PutObject(t.Context(), &sdk.PutObjectInput{
					Bucket: &at.bucket, Key: &key, Body: strings.NewReader("123456789"), ChecksumCRC32C: new("4waSgw=="), IfNoneMatch: new("*"),
					ServerSideEncryption: s.encryption, SSEKMSKeyId: s.kmsKey, StorageClass: s.class,
					ObjectLockMode: types.ObjectLockModeCompliance, ObjectLockRetainUntilDate: &until,
				})
				must(t, err)
				if diff := cmp.Diff(sent[1], sent[0]) + cmp.Diff(sent[3], sent[2]); diff != "" {
					t.Errorf("%s (-the SDK's +ours):\n%s", key, diff)
				}
			}
		})
	}
}

func TestABucketIsNotTakenForAFile(t *testing.T) {
	s := offline(t, nil, func(r *http.Request) (*http.Response, error) {
		t.Errorf("%s %s was sent", r.Method, r.URL)
		return success(r)
	})
	_, readErr := store.ReadAll(t.Context(), s, "s3://bucket/")
	if writeErr := s.Put(t.Context(), "s3://bucket", nil, store.Replace); readErr == nil || writeErr == nil {
		t.Errorf("a read gave %v, and a write %v", readErr, writeErr)
	}
}

func TestAFailedPutKeepsNoneOfTheCallersBuffer(t *testing.T) {
	var bodies []io.Reader
	s := offline(t, nil, func(r *http.Request) (*http.Response, error) {
		bodies = append(bodies, r.Body)
		return nil, errors.New("the connection broke")
	})
	for _, size := range []int{10, maxJoined + 1} {
		bodies = nil
		buffer := make([]byte, size)
		for _, content := range []string{"first", "second"} {
			copy(buffer, content)
			if s.Put(t.Context(), file, buffer, store.Replace) == nil {
				t.Fatal("the write succeeded")
			}
		}
		if late, _ := io.ReadAll(bodies[0]); bytes.Contains(late, []byte("second")) {
			t.Errorf("the first request of %d bytes could still send the second file", size)
		}
	}
}

func TestASmallFileAllocatesLittle(t *testing.T) {
	s, data := offline(t, nil, success), make([]byte, 16<<10)
	allocations := testing.AllocsPerRun(100, func() {
		_, err := store.ReadAll(t.Context(), s, file)
		must(t, err, s.Put(t.Context(), file, data, store.CreateOnly))
	})
	if allocations > 180 {
		t.Errorf("%.0f allocations to read and write a file", allocations)
	}
}
