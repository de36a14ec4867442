package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

var (
	errNoUpload = fmt.Errorf("%w: it was completed, aborted or expired by a lifecycle rule", store.ErrUploadLost)
	// errConflict is not store.ErrExists, since the other writer may yet fail.
	errConflict       = fmt.Errorf("%w", store.ErrTransient)
	errNotImplemented = errors.New("the store does not implement this request, or one of its headers; " +
		"check s3.checksum-algorithm, s3.sse.type, s3.write.storage-class and s3.requester-pays")
	// errBare404 may be about the file, the bucket or the endpoint.
	errBare404 = errors.New("nothing is at this address; check the bucket and s3.endpoint")
	// errNotAllowed is the answer to a request for a delete marker's content or lock.
	errNotAllowed = errors.New("the store does not allow this request here")
	// errNoLockSet is about a version or a bucket, whichever was asked about.
	errNoLockSet = errors.New("no lock is set")
)

var causes = map[string]error{
	"NoSuchKey":          store.ErrNotFound,
	"NoSuchBucket":       remote.ErrNoBucket,
	"NoSuchUpload":       errNoUpload,
	"NotFound":           errBare404,
	"PreconditionFailed": store.ErrExists,
	"InvalidRange":       remote.ErrPastEnd,

	"NoSuchVersion":                        store.ErrNotFound,
	"MethodNotAllowed":                     errNotAllowed,
	"NoSuchObjectLockConfiguration":        errNoLockSet,
	"ObjectLockConfigurationNotFoundError": errNoLockSet,

	"InvalidObjectState":         store.ErrArchived,
	"ObjectNotInActiveTierError": store.ErrArchived,

	"InvalidToken":   store.ErrDenied,
	"InvalidTokenId": store.ErrDenied,
	// An error inside a 200 answer reaches us with status 500.
	"AccessDenied": store.ErrDenied,

	"RequestTimeTooSkewed": errors.New("this machine's clock is wrong; set it"),

	// StorageGRID has a code of its own.
	"NotImplemented":  errNotImplemented,
	"XNotImplemented": errNotImplemented,

	"ConditionalRequestConflict": errConflict,
	"OperationAborted":           store.ErrTransient,
	"RequestTimeout":             store.ErrTransient,
	"IncompleteBody":             store.ErrTransient,
	"BadDigest":                  store.ErrTransient,
	"XAmzContentSHA256Mismatch":  store.ErrTransient,
	// MinIO's BadDigest for the CRCs.
	"XAmzContentChecksumMismatch": store.ErrTransient,

	"XMinioStorageFull": errors.New("the store is full; free some space and run again"),
}

type wrongRegionError struct{ region string }

func (e wrongRegionError) Error() string {
	return fmt.Sprintf("the bucket is in region %s; set s3.region to that, or s3.resolve-region to true", e.region)
}

// explain keeps only the code and message of S3's answer. The rest of it may
// repeat the request's signature or token.
func (s *service) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[remote.CredentialsError](err); ok && ctx.Err() == nil {
		return failed.Cause
	}
	response, sent := errors.AsType[*smithyhttp.ResponseError](err)
	if !sent && ctx.Err() == nil {
		return err
	}
	if ctx.Err() != nil || response.HTTPStatusCode() < http.StatusMultipleChoices {
		return remote.Unanswered(ctx, err)
	}
	status := response.HTTPStatusCode()
	code, detail := "", fmt.Sprintf("HTTP %d", status)
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		code = answer.ErrorCode()
		detail += " " + code + ": " + answer.ErrorMessage()
	}
	if code == "" && status == http.StatusPreconditionFailed {
		// The body broke off, and the status has only one meaning.
		code = "PreconditionFailed"
	}
	region := response.Response.Header.Get("X-Amz-Bucket-Region")
	misdirected := code == "AuthorizationHeaderMalformed" || code == "IllegalLocationConstraintException"
	if region != "" && (status == http.StatusMovedPermanently || misdirected) {
		return wrongRegionError{region}
	}
	switch code {
	case "ExpiredToken", "TokenRefreshRequired":
		s.credentials.invalidate()
		return remote.Because(store.ErrTransient, detail)
	case "SlowDown", "Throttling", "ThrottlingException", "KMS.ThrottlingException", "RequestLimitExceeded":
		return remote.Refusal(http.StatusTooManyRequests, detail)
	case "PermanentRedirect", "AuthorizationHeaderMalformed":
		detail += "; check s3.region"
	}
	if cause := lockCause(detail); cause != nil {
		return remote.Because(cause, detail)
	}
	if cause, ok := causes[code]; ok {
		return remote.Because(cause, detail)
	}
	return remote.Refusal(status, detail)
}

// lockCause goes by the message, since these refusals share their codes with others: AccessDenied and InvalidRequest.
func lockCause(detail string) error {
	says := func(phrase string) bool { return strings.Contains(strings.ToLower(detail), phrase) }
	switch {
	case says("protected by object lock"), says("is worm protected"): // Amazon, MinIO
		return store.ErrLocked
	case says("missing object lock configuration"), says("missing objectlockconfiguration"):
		return errNoObjectLock
	}
	return nil
}
