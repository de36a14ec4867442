package rest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/cloud/httpclient"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

const (
	attempts          = 4
	throttledAttempts = 6
	firstPause        = 200 * time.Millisecond
	longestPause      = 30 * time.Second
	defaultTimeout    = 2 * time.Minute

	// statusTokenExpired is the protocol's own variant of 401.
	statusTokenExpired = 419
)

// client sends authenticated requests.
type client struct {
	base       string
	http       *http.Client
	header     http.Header
	delegation delegation
	login      *login
	signer     *signer

	log *slog.Logger
	// warned holds what has been logged, so that polls do not repeat it.
	warned sync.Map
}

type request struct {
	method, url string
	header      http.Header
	body        []byte
}

type response struct {
	status int
	header http.Header
	body   []byte
}

func newClient(ctx context.Context, props map[string]string) (*client, error) {
	base, err := serviceURL("uri", props["uri"])
	if err != nil {
		return nil, err
	}
	c := &client{
		base:       base,
		header:     http.Header{"User-Agent": {"icemirror"}},
		delegation: delegation{value: vendedCredentials},
		log:        slog.New(slog.DiscardHandler),
	}
	for key, value := range props {
		name, isHeader := strings.CutPrefix(key, "header.")
		switch {
		case isHeader && strings.EqualFold(name, delegationHeader):
			c.delegation.value = value
			c.delegation.always.Store(value != "")
		case isHeader:
			c.header.Set(name, value)
		}
	}
	if c.http, err = newHTTPClient(props); err != nil {
		return nil, err
	}
	if c.login, err = newLogin(props, c); err != nil {
		return nil, err
	}
	c.signer, err = newSigner(ctx, props)
	return c, err
}

// serviceURL keeps the text out of its error, since a mistyped URL may hold a password.
func serviceURL(key, text string) (string, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" ||
		parsed.User != nil || strings.ContainsAny(text, "?#") {
		return "", fmt.Errorf("%s must be an http or https URL with no user, password or query", key)
	}
	return strings.TrimRight(parsed.String(), "/"), nil
}

func newHTTPClient(props map[string]string) (*http.Client, error) {
	client, err := httpclient.New(props["ssl.cabundle"])
	if err != nil {
		return nil, fmt.Errorf("ssl.cabundle: %w", err)
	}
	client.Timeout = defaultTimeout
	if text := props["rest.client.socket-timeout-ms"]; text != "" {
		if client.Timeout, err = time.ParseDuration(text + "ms"); err != nil || client.Timeout <= 0 {
			return nil, fmt.Errorf("rest.client.socket-timeout-ms is %q; give a positive number", text)
		}
	}
	// A redirect would carry the configured headers to a host that the user did not name.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	// The shared transport is set up for files. JSON compresses well, and client.Timeout bounds the whole request.
	transport, _ := client.Transport.(*http.Transport)
	transport.DisableCompression = false
	transport.ResponseHeaderTimeout = 0
	if certFile := props["ssl.client.cert"]; certFile != "" {
		certificate, err := tls.LoadX509KeyPair(certFile, cmp.Or(props["ssl.client.key"], certFile))
		if err != nil {
			return nil, fmt.Errorf("ssl.client.cert: %w", err)
		}
		transport.TLSClientConfig.Certificates = []tls.Certificate{certificate}
	}
	return client, nil
}

func get[T any](ctx context.Context, c *client, url string) (T, error) {
	return decode[T](c.do(ctx, request{method: http.MethodGet, url: url}))
}

func post[T any](ctx context.Context, c *client, url string, body T) (response, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return response{}, err
	}
	return c.do(ctx, request{method: http.MethodPost, url: url, body: text})
}

// decode reads a reply, unless its request failed.
func decode[T any](reply response, err error) (T, error) {
	var value T
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(reply.body, &value); err != nil {
		return value, fmt.Errorf("the reply is not a REST catalog's (check uri): %w", err)
	}
	return value, nil
}

// do repeats reads that may fare better later. It never repeats a write that
// the server may have applied: the check made before it would be stale.
func (c *client) do(ctx context.Context, r request) (response, error) {
	for attempt := 1; ; attempt++ {
		reply, err := c.delegated(ctx, r)
		retryThrottled := throttled(err) && attempt < throttledAttempts
		retryRead := r.method == http.MethodGet && transient(err) && attempt < attempts
		if !retryThrottled && !retryRead {
			return reply, err
		}
		pause := firstPause << (attempt - 1)
		pause = max(pause/2+rand.N(pause/2), retryAfter(reply.header))
		if pause > longestPause {
			return reply, fmt.Errorf("%w; it asks for a pause of %s", err, pause.Round(time.Second))
		}
		select {
		case <-ctx.Done():
			return reply, fmt.Errorf("%w after: %w", ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}

func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if when, err := http.ParseTime(text); err == nil {
		return time.Until(when)
	}
	return 0
}

// authenticated sends a request, and once more if a new token may help.
func (c *client) authenticated(ctx context.Context, r request) (response, error) {
	for retried := false; ; retried = true {
		authorization, err := c.login.header(ctx)
		if err != nil {
			return response{}, err
		}
		reply, err := c.send(ctx, r, authorization)
		rejected := reply.status == http.StatusUnauthorized || reply.status == statusTokenExpired
		if !rejected || retried || !c.login.discard(authorization) {
			return reply, err
		}
	}
}

func (c *client) send(ctx context.Context, r request, authorization string) (response, error) {
	out, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return response{}, err
	}
	out.Header = c.header.Clone()
	maps.Copy(out.Header, r.header)
	out.Header.Set("Accept", "application/json")
	if r.body != nil {
		out.Header.Set("Content-Type", "application/json")
	}
	if authorization != "" {
		out.Header.Set("Authorization", authorization)
	}
	if c.signer != nil {
		if err := c.signer.sign(out, r.body); err != nil {
			return response{}, err
		}
	}
	in, err := c.http.Do(out)
	if err != nil {
		return response{}, unreachable(err)
	}
	defer in.Body.Close()
	reply := response{status: in.StatusCode, header: in.Header}
	reply.body, err = limit.Reply.ReadAll(ctx, in.Body, in.ContentLength)
	switch {
	case errors.Is(err, limit.ErrExceeded):
		return response{}, err
	case err != nil:
		return response{}, unreachable(err)
	case reply.status/100 == 2, reply.status == http.StatusNotModified && out.Header.Get("If-None-Match") != "":
		return reply, nil
	}
	return reply, newRefusal(reply, append(headerSecrets(out.Header), c.login.secret))
}
