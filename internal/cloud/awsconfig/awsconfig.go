// Package awsconfig turns Iceberg properties into the AWS SDK's configuration.
package awsconfig

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"

	"github.com/icemirror/icemirror/internal/cloud/httpclient"
)

const (
	sharedPrefix = "client"
	// Credentials are renewed this long before they expire, so that no request
	// sets out with a token that dies on the way.
	renewEarly = 2 * time.Minute
)

// javaKeys are Java's names for shared properties.
var javaKeys = map[string]string{
	"role-arn":          "client.assume-role.arn",
	"role-external-id":  "client.assume-role.external-id",
	"role-session-name": "client.assume-role.session-name",
	"region":            "client.assume-role.region",
}

// Keys returns the properties that Load reads for a prefix.
func Keys(prefix string) []string {
	keys := []string{prefix + ".endpoint", prefix + ".sts-endpoint", sharedPrefix + ".sts-endpoint"}
	for _, name := range []string{
		"region", "access-key-id", "secret-access-key", "session-token", "profile-name",
		"role-arn", "role-session-name", "role-external-id", "ca-file",
	} {
		keys = append(keys, prefix+"."+name, sharedPrefix+"."+name)
	}
	return append(keys, slices.Sorted(maps.Values(javaKeys))...)
}

// Load reads the properties "<prefix>.<name>", and "client.<name>" for those that
// are not set. What neither gives comes from the SDK's default chain. It makes no
// request. Region is empty if nothing names one.
func Load(ctx context.Context, props map[string]string, prefix string) (aws.Config, error) {
	get := func(name string) string {
		value := cmp.Or(props[prefix+"."+name], props[sharedPrefix+"."+name])
		if key, ok := javaKeys[name]; ok {
			return cmp.Or(value, props[key])
		}
		return value
	}

	client, err := httpClient(get("ca-file"))
	if err != nil {
		return aws.Config{}, fmt.Errorf("%s.ca-file: %w", prefix, err)
	}
	static, err := staticCredentials(props, prefix)
	if err != nil {
		return aws.Config{}, err
	}
	options := []func(*config.LoadOptions) error{
		config.WithHTTPClient(client),
		config.WithAPIOptions([]func(*middleware.Stack) error{addPlainBody}),
		config.WithLogger(logging.Nop{}),
		config.WithRegion(get("region")),
		config.WithSharedConfigProfile(get("profile-name")),
		config.WithCredentialsCacheOptions(renewBeforeExpiry),
	}
	if static.HasKeys() {
		options = append(options, config.WithCredentialsProvider(credentials.StaticCredentialsProvider{Value: static}))
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return aws.Config{}, fmt.Errorf("load the AWS settings for %s: %w", prefix, err)
	}
	if role := get("role-arn"); role != "" {
		// This comes before the endpoint is set, which is the service's and not STS's.
		tokens := sts.NewFromConfig(cfg, func(o *sts.Options) {
			o.Region = cmp.Or(o.Region, "us-east-1")
			o.BaseEndpoint = cmp.Or(optional(get("sts-endpoint")), o.BaseEndpoint)
		})
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(tokens, role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = cmp.Or(get("role-session-name"), "icemirror")
			o.ExternalID = optional(get("role-external-id"))
		}), renewBeforeExpiry)
	}
	cfg.BaseEndpoint = cmp.Or(optional(props[prefix+".endpoint"]), cfg.BaseEndpoint)
	return cfg, nil
}

// staticCredentials takes all its parts from one prefix: a key from one and a
// session token from the other could never work together.
func staticCredentials(props map[string]string, prefix string) (aws.Credentials, error) {
	for _, p := range []string{prefix, sharedPrefix} {
		found := aws.Credentials{
			AccessKeyID:     props[p+".access-key-id"],
			SecretAccessKey: props[p+".secret-access-key"],
			SessionToken:    props[p+".session-token"],
		}
		if found.HasKeys() {
			return found, nil
		}
		if found != (aws.Credentials{}) {
			return aws.Credentials{}, fmt.Errorf("set both %[1]s.access-key-id and %[1]s.secret-access-key, "+
				"or neither and no %[1]s.session-token", p)
		}
	}
	return aws.Credentials{}, nil
}

// httpClient gives our transport's settings to the SDK's own type of client, the
// only one to which it can add AWS_CA_BUNDLE.
func httpClient(caFile string) (*awshttp.BuildableClient, error) {
	client, err := httpclient.New(caFile)
	if err != nil {
		return nil, err
	}
	ours, _ := client.Transport.(*http.Transport)
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.DialContext, t.TLSClientConfig, t.ForceAttemptHTTP2 = ours.DialContext, ours.TLSClientConfig, false
		t.MaxIdleConns, t.MaxIdleConnsPerHost, t.MaxConnsPerHost = ours.MaxIdleConns, ours.MaxIdleConnsPerHost, 0
		t.IdleConnTimeout, t.ResponseHeaderTimeout = ours.IdleConnTimeout, ours.ResponseHeaderTimeout
		t.ReadBufferSize, t.WriteBufferSize = ours.ReadBufferSize, ours.WriteBufferSize
		t.DisableCompression = ours.DisableCompression
	}), nil
}

func renewBeforeExpiry(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
