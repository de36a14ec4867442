package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/store/remote"
)

// These tell from a 404's error type whether a name is missing. A 404 from a gateway, or for a warehouse
// or a file, must not look like a dropped table.
var (
	aboutAName      = regexp.MustCompile(`(?i)table|tabular|view|namespace`)
	aboutTheCatalog = regexp.MustCompile(`(?i)warehouse|bucket`)
	// unityName matches the message of Unity's BaseException, whose type is the same for a missing catalog.
	unityName = regexp.MustCompile(`^(Table|Schema) not found\b`)
)

// awsThrottling matches the x-amzn-ErrorType with which Glue answers 400 where the protocol has 429.
// See https://github.com/apache/iceberg/issues/17824.
var awsThrottling = regexp.MustCompile(`Throttl\w+|TooManyRequestsException|RequestLimitExceeded`)

// refusal is an answer with an error status.
type refusal struct {
	status        int
	kind, message string
	// throttled says that AWS turned the request away before doing anything.
	throttled bool
}

func newRefusal(reply response, secrets []string) *refusal {
	var body struct {
		Error struct{ Type, Message string }
		// Message is where AWS's gateways explain themselves.
		Message string
	}
	_ = json.Unmarshal(reply.body, &body) // Any other body is some proxy's page, and the status says enough.
	throttling := awsThrottling.FindString(reply.header.Get("X-Amzn-Errortype"))
	return &refusal{
		status:    reply.status,
		kind:      redact(cmp.Or(throttling, body.Error.Type), secrets),
		message:   redact(cmp.Or(body.Error.Message, body.Message), secrets),
		throttled: throttling != "",
	}
}

// headerSecrets lists what a server might echo from these headers. Any that the
// user configured may be a key, unless it is too short to be one.
func headerSecrets(sent http.Header) []string {
	var secrets []string
	for name, values := range sent {
		if slices.Contains([]string{"User-Agent", "Accept", "Content-Type", delegationHeader}, name) {
			continue
		}
		last := values[0][strings.LastIndexByte(values[0], ' ')+1:]
		if len(last) >= 8 || strings.HasSuffix(name, "Authorization") {
			secrets = append(secrets, last)
		}
	}
	return secrets
}

func redact(text string, secrets []string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]").Replace(text)
		}
	}
	return text
}

func (r *refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the catalog answered %d %s", r.status, cmp.Or(r.kind, http.StatusText(r.status))))
	if r.message != "" {
		text += fmt.Sprintf(": %q", remote.Excerpt(r.message))
	}
	switch {
	case r.status/100 == 3:
		text += "; redirects are not followed, so set uri to the final address"
	case r.unrouted():
		text += "; check uri, warehouse and prefix"
	case strings.HasPrefix(r.message, "Invalid locations"):
		text += "; Polaris wants a table's files below its namespace's location, so destination.warehouse must hold that"
	case errors.Is(r, catalog.ErrDenied):
		text += "; check the catalog's credentials and their grants"
	}
	return text
}

// unrouted reports whether the answer is a 404 for anything but a missing table, view or namespace.
func (r *refusal) unrouted() bool {
	missingName := aboutAName.MatchString(r.kind) && !aboutTheCatalog.MatchString(r.kind) ||
		r.kind == "BaseException" && unityName.MatchString(r.message)
	return r.status == http.StatusNotFound && !missingName
}

// protocolStatus is the status that the protocol has for this answer.
func (r *refusal) protocolStatus() int {
	if r.throttled {
		return http.StatusTooManyRequests
	}
	return r.status
}

func (r *refusal) Unwrap() error {
	switch r.protocolStatus() {
	case http.StatusNotFound:
		if !r.unrouted() {
			return catalog.ErrNotFound
		}
	case http.StatusConflict:
		return catalog.ErrConflict
	case http.StatusUnauthorized, http.StatusForbidden, statusTokenExpired:
		return catalog.ErrDenied
	case http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusNotImplemented:
		return catalog.ErrUnsupported
	}
	return nil
}

func answered(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, r.protocolStatus())
}

func throttled(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.throttled
}

// notServed reports whether the server did nothing because it does not know the request.
func notServed(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return errors.Is(err, catalog.ErrUnsupported) || ok && r.unrouted() && r.kind == "" ||
		answered(err, http.StatusBadRequest, http.StatusUnprocessableEntity)
}

// errUnreachable marks a request that got no whole answer.
var errUnreachable = errors.New("no answer from the catalog")

func unreachable(cause error) error { return fmt.Errorf("%w: %w", errUnreachable, cause) }

func transient(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, context.Canceled) {
		return false
	}
	return errors.Is(err, errUnreachable) || answered(err, http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
}

// failed puts the action and the name before an error, if there is one.
func failed(action string, name catalog.Name, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s in the REST catalog: %w", action, name, err)
}
