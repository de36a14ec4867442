package awsconfig

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

func TestABodyThatTheSDKHasClosedEndsWithoutAnError(t *testing.T) {
	config, err := Load(t.Context(), map[string]string{
		"glue.endpoint": "http://127.0.0.1:1", "glue.region": "eu-west-1", "glue.access-key-id": "key", "glue.secret-access-key": "secret",
	}, "glue")
	if err != nil {
		t.Fatal(err)
	}
	var body io.Reader
	config.HTTPClient = smithyhttp.ClientDoFunc(func(request *http.Request) (*http.Response, error) {
		body = request.Body
		_, err := io.CopyN(io.Discard, body, request.ContentLength)
		const reply = "<GetCallerIdentityResponse><GetCallerIdentityResult/></GetCallerIdentityResponse>"
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(reply))}, err
	})
	if _, err := sts.NewFromConfig(config).GetCallerIdentity(t.Context(), nil); err != nil {
		t.Fatal(err)
	}

	// This is how net/http looks for the end, which on a busy machine can come after the reply.
	if extra, err := io.Copy(io.Discard, body); extra != 0 || err != nil {
		t.Errorf("got %d more bytes and %v", extra, err)
	}
}
