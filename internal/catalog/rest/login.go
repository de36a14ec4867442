package rest

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/store/remote"
)

// login supplies the Authorization header.
type login struct {
	// issue gets a new token. It is nil if the header never changes.
	issue  func(context.Context) (*oauth2.Token, error)
	http   *http.Client
	secret string
	// echoes are the secrets that the token endpoint is sent, and that its errors may repeat.
	echoes []string

	flight  singleflight.Group
	mu      sync.Mutex
	current string
	renewAt time.Time // zero if never
}

func newLogin(props map[string]string, c *client) (*login, error) {
	l := &login{http: c.http}
	switch kind := strings.ToLower(cmp.Or(props["auth.type"], props["rest.auth.type"])); kind {
	case "noop", "none":
		return l, nil
	case "basic":
		user := cmp.Or(props["auth.basic.username"], props["rest.auth.basic.username"])
		l.secret = cmp.Or(props["auth.basic.password"], props["rest.auth.basic.password"])
		if user == "" || l.secret == "" {
			return nil, errors.New("auth.type basic needs auth.basic.username and auth.basic.password")
		}
		l.current = "Basic " + basic(user, l.secret)
		return l, nil
	case "oauth2":
		if props["auth.oauth2.client_secret"]+props["credential"]+props["token"] == "" {
			return nil, errors.New("auth.type oauth2 needs auth.oauth2.client_secret, credential or token")
		}
	case "google", "org.apache.iceberg.gcp.auth.googleauthmanager":
		return l, l.configureGoogle(props)
	case "entra":
		return l, l.configureEntra(props)
	case "", "legacyoauth2", "sigv4":
	default:
		return nil, fmt.Errorf("auth.type %q is not supported; use oauth2, basic, sigv4, google, entra or noop, or give a token", kind)
	}
	if token := props["token"]; token != "" {
		l.current = "Bearer " + token
	}
	return l, l.configureOAuth(props, c)
}

func basic(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

func (l *login) configureOAuth(props map[string]string, c *client) error {
	config := &clientcredentials.Config{
		ClientID: props["auth.oauth2.client_id"], ClientSecret: props["auth.oauth2.client_secret"],
		AuthStyle: oauth2.AuthStyleInHeader, EndpointParams: url.Values{},
	}
	scope := cmp.Or(props["auth.oauth2.scope"], props["scope"])
	if config.ClientSecret == "" {
		credential := props["credential"]
		if credential == "" {
			return nil
		}
		id, secret, hasID := strings.Cut(credential, ":")
		if !hasID {
			id, secret = "", credential
		}
		config.ClientID, config.ClientSecret = id, secret
		config.AuthStyle = oauth2.AuthStyleInParams
		scope = cmp.Or(scope, "catalog")
	}
	config.Scopes = strings.Fields(scope)
	for _, key := range []string{"audience", "resource"} {
		if props[key] != "" {
			config.EndpointParams.Set(key, props[key])
		}
	}
	config.TokenURL = cmp.Or(
		props["auth.oauth2.token_url"], props["oauth2-server-uri"], props["rest.authorization-url"], c.base+"/v1/oauth/tokens")
	if _, err := serviceURL("oauth2-server-uri", config.TokenURL); err != nil {
		return err
	}
	// Polaris picks its realm by a header, but another party's server has no business seeing ours.
	if strings.HasPrefix(config.TokenURL, c.base+"/") {
		own := *c.http
		own.Transport = withHeader{c.http.Transport, c.header}
		l.http = &own
	}
	l.secret = config.ClientSecret
	l.issue = func(ctx context.Context) (*oauth2.Token, error) {
		token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, l.http))
		if err != nil {
			return nil, fmt.Errorf("get a token from %s: %w", config.TokenURL, l.explain(err))
		}
		return token, nil
	}
	l.echoes = append([]string{l.secret, basic(url.QueryEscape(config.ClientID), url.QueryEscape(l.secret))}, headerSecrets(c.header)...)
	return nil
}

// header returns the value to send now, which is empty if there is none.
func (l *login) header(ctx context.Context) (string, error) {
	if current, usable := l.held(); usable {
		return current, nil
	}
	// One request serves all who wait, so no single caller's context may end it.
	result := l.flight.DoChan("", func() (any, error) { return nil, l.renew(context.WithoutCancel(ctx)) })
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case renewed := <-result:
		current, _ := l.held()
		return current, renewed.Err
	}
}

func (l *login) held() (header string, usable bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current, l.issue == nil || l.renewAt.IsZero() && l.current != "" || time.Now().Before(l.renewAt)
}

func (l *login) renew(ctx context.Context) error {
	if _, usable := l.held(); usable {
		return nil
	}
	token, err := l.issue(ctx)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = "Bearer " + token.AccessToken
	l.renewAt = renewalTime(time.Now(), token.Expiry)
	return nil
}

// explain leaves out the body that the library would quote, which may repeat the request.
func (l *login) explain(err error) error {
	failure, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return unreachable(err)
	}
	r := &refusal{
		status:  failure.Response.StatusCode,
		kind:    redact(failure.ErrorCode, l.echoes),
		message: redact(failure.ErrorDescription, l.echoes),
	}
	if transient(r) {
		return r
	}
	return fmt.Errorf("%w: it answered %d %s %q; check credential, scope and oauth2-server-uri",
		catalog.ErrDenied, r.status, r.kind, remote.Excerpt(r.message))
}

// discard gives up a header that the catalog rejected, and reports whether another can be had.
func (l *login) discard(rejected string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.issue != nil && l.current == rejected {
		l.renewAt = time.Now()
	}
	return l.issue != nil
}

// renewalTime leaves a margin before an expiry, smaller for what is short-lived. It is zero if expiry is.
func renewalTime(now, expiry time.Time) time.Time {
	if expiry.IsZero() {
		return expiry
	}
	return expiry.Add(-min(5*time.Minute, expiry.Sub(now)/2))
}

type withHeader struct {
	next   http.RoundTripper
	header http.Header
}

func (w withHeader) RoundTrip(r *http.Request) (*http.Response, error) {
	header := w.header.Clone()
	maps.Copy(header, r.Header)
	r = r.Clone(r.Context())
	r.Header = header
	return w.next.RoundTrip(r)
}
