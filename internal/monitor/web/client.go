package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/icemirror/icemirror/internal/config"
)

// GetJSON asks the replicator of a config for a route, with the token that it has left. It does not read the web-config-file.
// An answer that has not begun within patience fails with context.DeadlineExceeded.
func GetJSON(ctx context.Context, cfg *config.Config, route string, patience time.Duration, out any) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()
	// A replicator with no login leaves no token, so the lack matters only if it refuses.
	token, secure, noToken := readToken(tokenFile(cfg))
	address := url.URL{Scheme: "http", Host: cfg.Listen, Path: route}
	if secure != nil {
		address.Scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// This follows no redirect and uses no proxy, which would take the address for one of its own.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: secure}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	silence.Stop()
	switch response.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(response.Body).Decode(out)
	// The first is the answer to plain HTTP on a port with TLS.
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		why := cmp.Or(noToken, fmt.Errorf("it refuses the token in %s", tokenFile(cfg)))
		return fmt.Errorf("it needs TLS or a login, and %w; run this command on its machine, as its user", why)
	}
	return fmt.Errorf("it answers with the HTTP status %d", response.StatusCode)
}
