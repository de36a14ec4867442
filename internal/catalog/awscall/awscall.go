// Package awscall is how the Glue and S3 Tables catalogs call AWS.
package awscall

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/cloud/awsconfig"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

const (
	// callTimeout covers a call with its retries.
	callTimeout    = time.Minute
	defaultRetries = 4
)

// spellings has the keys of older PyIceberg, and ours for each.
var spellings = map[string]string{
	"region_name":           "client.region",
	"profile_name":          "client.profile-name",
	"aws_access_key_id":     "client.access-key-id",
	"aws_secret_access_key": "client.secret-access-key",
	"aws_session_token":     "client.session-token",
}

// Config reads a service's properties. It makes no request.
func Config(ctx context.Context, props map[string]string, service string) (aws.Config, error) {
	ours := map[string]string{}
	for theirs, key := range spellings {
		if value := props[theirs]; value != "" {
			ours[key] = value
		}
	}
	maps.Copy(ours, props)
	config, err := awsconfig.Load(ctx, ours, service)
	if err != nil {
		return aws.Config{}, err
	}
	if config.Region == "" {
		return aws.Config{}, fmt.Errorf("%s.region is missing, and neither AWS_REGION nor the profile gives one", service)
	}
	retries := defaultRetries
	if text := props[service+".max-retries"]; text != "" {
		if retries, err = strconv.Atoi(text); err != nil || retries < 0 {
			return aws.Config{}, fmt.Errorf("%s.max-retries is %q; give 0 or a greater whole number", service, text)
		}
	}
	config.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			// The default quota of retries runs dry in a long outage.
			o.MaxAttempts, o.RateLimiter = retries+1, ratelimit.None
		})
	}
	config.APIOptions = append(config.APIOptions, func(stack *middleware.Stack) error {
		return errors.Join(
			stack.Initialize.Add(middleware.InitializeMiddlewareFunc("icemirror", boundAndExplain), middleware.Before),
			stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("icemirror", limitReply), middleware.After),
		)
	})
	return config, nil
}

// Optional is the retryer for a call that a publish can do without. It waits out throttling, and not a failing server.
type Optional struct{ aws.Retryer }

// IsErrorRetryable implements aws.Retryer.
func (o Optional) IsErrorRetryable(err error) bool {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	return (!answered || response.HTTPStatusCode() < http.StatusInternalServerError) && o.Retryer.IsErrorRetryable(err)
}

func boundAndExplain(
	ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
) (middleware.InitializeOutput, middleware.Metadata, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, metadata, err := next.HandleInitialize(ctx, in)
	return out, metadata, explain(err)
}

// limitReply reads a reply before the SDK does, which would take one of any size.
func limitReply(
	ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
) (middleware.DeserializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleDeserialize(ctx, in)
	response, ok := out.RawResponse.(*smithyhttp.Response)
	if err != nil || !ok {
		return out, metadata, err
	}
	body, err := limit.Reply.ReadAll(ctx, response.Body, response.ContentLength)
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	return out, metadata, err
}

// explain gives an error of either service the catalog's cause.
func explain(err error) error {
	failure, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	switch code := failure.ErrorCode(); code {
	case "InvalidSignatureException", "SignatureDoesNotMatch", "IncompleteSignature", "IncompleteSignatureException":
		// AWS quotes the signed request in these, session token and all.
		return fmt.Errorf("%w (%s): check the secret access key, the region and the clock", catalog.ErrDenied, code)
	case "AccessDeniedException", "AccessDenied", "ForbiddenException", "UnrecognizedClientException",
		"InvalidClientTokenId", "ExpiredTokenException", "ExpiredToken":
		if strings.Contains(failure.ErrorMessage(), "Insufficient Lake Formation permission") {
			// Lake Formation looks at the grants before it looks for the name.
			return fmt.Errorf("%w: %w", catalog.ErrHidden, err)
		}
		return fmt.Errorf("%w: %w", catalog.ErrDenied, err)
	case "EntityNotFoundException", "NotFoundException":
		// A missing table bucket says nothing about a table, and must not look like an empty catalog.
		if !strings.Contains(failure.ErrorMessage(), "bucket does not exist") {
			return fmt.Errorf("%w: %w", catalog.ErrNotFound, err)
		}
	case "AlreadyExistsException", "ConcurrentModificationException", "VersionMismatchException", "ConflictException":
		return fmt.Errorf("%w: %w", catalog.ErrConflict, err)
	}
	return err
}
