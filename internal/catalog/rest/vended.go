package rest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// askAgainAfter spaces out requests for credentials while they do not help.
const askAgainAfter = 10 * time.Second

// storagePrefixes start the vended keys that are for a store, and not for the catalog's client.
var storagePrefixes = []string{"s3.", "gcs.", "adls.", "client."}

// loginKey matches the vended keys that are credentials, and not an address or a setting.
var loginKey = regexp.MustCompile(`access-key-id$|\.(oauth2\.)?token$|sas-token(\.|$)|account.key$|connection-string`)

var errRemoteSigning = errors.New("it offers only remote signing, which icemirror does not use; turn on its credential vending")

// vended is one answer to a request for a table's credentials.
type vended struct {
	Config      map[string]string
	Credentials []struct {
		Prefix string
		Config map[string]string
	} `json:"storage-credentials"`
	Signing      *struct{} `json:"remote-signing-config"`
	MetadataFile string    `json:"metadata-location"`
	Metadata     struct {
		UUID       string `json:"table-uuid"`
		Location   string
		Properties map[string]string
	}

	// explain, if set, finds out why there are no credentials. It is called at the first denial.
	explain func(context.Context) error
	// withheld keeps what explain said.
	withheld        error
	expiry, renewAt time.Time // zero if never
	askedAt         time.Time
	// quietUntil is when a denial is next worth a request.
	quietUntil time.Time
	stores     map[int]store.Store // by index in Credentials, or -1
}

func (c *restCatalog) Store(name catalog.Name, open func(props map[string]string) (store.Store, error)) store.Store {
	return newVendedStore(name.String(), func(ctx context.Context) (*vended, error) { return c.vendedForTable(ctx, name) }, open)
}

func (c *restCatalog) vendedForTable(ctx context.Context, name catalog.Name) (*vended, error) {
	if c.client.delegation.value == "" {
		return &vended{}, nil
	}
	found, err := c.loadVended(ctx, name)
	switch {
	case err == nil && found.hasLogin():
		return found, nil
	case err == nil:
		found.explain = func(ctx context.Context) error { return c.blameSigning(ctx, name, errors.New("the answer has none")) }
		return found, nil
	case answered(err, http.StatusForbidden), notServed(err):
		// Polaris answers so where it cannot vend, and the configured credentials may well do.
		return &vended{explain: func(ctx context.Context) error { return c.blameSigning(ctx, name, err) }}, nil
	case errors.Is(err, catalog.ErrDenied):
		err = fmt.Errorf("%w: %w", store.ErrDenied, err)
	case transient(err):
		err = fmt.Errorf("%w: %w", store.ErrTransient, err)
	}
	return nil, failed("get storage credentials for", name, err)
}

func (c *restCatalog) loadVended(ctx context.Context, name catalog.Name) (*vended, error) {
	_, address, err := c.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	if !name.View {
		address += "?snapshots=refs" // The snapshots are not wanted.
	}
	return decodeVended(c.client.do(ctx, c.askingForCredentials(http.MethodGet, address)))
}

// askingForCredentials returns a request that asks for storage credentials.
func (c *restCatalog) askingForCredentials(method, address string) request {
	return request{method: method, url: address, header: http.Header{delegationHeader: {c.client.delegation.value}}}
}

func decodeVended(reply response, err error) (*vended, error) {
	found, err := decode[vended](reply, err)
	return &found, err
}

// blameSigning names remote signing as the cause, if the catalog offers that in place of credentials.
func (c *restCatalog) blameSigning(ctx context.Context, name catalog.Name, cause error) error {
	_, address, err := c.locate(ctx, name)
	if err == nil && !transient(cause) && c.offersSigning(ctx, request{method: http.MethodGet, url: address}) {
		return errRemoteSigning
	}
	return cause
}

// offersSigning repeats a request for credentials as one for remote signing, which some servers offer only when asked.
func (c *restCatalog) offersSigning(ctx context.Context, r request) bool {
	r.header = http.Header{delegationHeader: {"remote-signing"}}
	v, err := decodeVended(c.client.do(ctx, r))
	if err != nil {
		return false
	}
	return v.Signing != nil || strings.EqualFold(v.Config["s3.remote-signing-enabled"], "true") || v.Config["s3.signer"] != ""
}

func (v *vended) hasLogin() bool {
	for index := -1; index < len(v.Credentials); index++ {
		for key, value := range v.properties(index) {
			if loginKey.MatchString(key) && value != "" {
				return true
			}
		}
	}
	return false
}

// received sets the times of credentials that have just arrived.
func (v *vended) received() {
	v.stores = map[int]store.Store{}
	v.noteExpiry(v.Config)
	for _, credential := range v.Credentials {
		v.noteExpiry(credential.Config)
	}
	v.askedAt = time.Now()
	v.renewAt = renewalTime(v.askedAt, v.expiry)
	// Credentials that arrive expired were cached by the server, or a clock is wrong. They are tried: a denial will tell.
	if !v.expiry.IsZero() && v.expiry.Before(v.askedAt) {
		v.renewAt = v.askedAt.Add(askAgainAfter)
	}
}

// renewSoon brings the renewal forward, as far as askAgainAfter allows.
func (v *vended) renewSoon() {
	if soonest := v.askedAt.Add(askAgainAfter); v.renewAt.IsZero() || soonest.Before(v.renewAt) {
		v.renewAt = soonest
	}
}

// noteExpiry knows s3.session-token-expires-at-ms, gcs.oauth2.token-expires-at,
// adls.sas-token-expires-at-ms.<account> and expiration-time.
func (v *vended) noteExpiry(config map[string]string) {
	for key, value := range config {
		ms, err := strconv.ParseInt(value, 10, 64)
		if err != nil || !strings.Contains(key, "token-expires-at") && key != "expiration-time" {
			continue
		}
		if at := time.UnixMilli(ms); v.expiry.IsZero() || at.Before(v.expiry) {
			v.expiry = at
		}
	}
}

// best returns the index of the credential with the longest prefix of path, or -1.
// Prefixes are plain text, and may be as short as "s3".
func (v *vended) best(path string) int {
	best, longest := -1, -1
	for i, credential := range v.Credentials {
		prefix := uri.Canonical(credential.Prefix)
		if strings.HasSuffix(credential.Prefix, "://") {
			prefix = strings.TrimSuffix(prefix, "/")
		}
		if len(prefix) > longest && (strings.HasPrefix(path, credential.Prefix) || strings.HasPrefix(uri.Canonical(path), prefix)) {
			best, longest = i, len(prefix)
		}
	}
	return best
}

func (v *vended) properties(index int) map[string]string {
	props := map[string]string{}
	maps.Copy(props, v.Config)
	if index >= 0 {
		maps.Copy(props, v.Credentials[index].Config)
	}
	maps.DeleteFunc(props, func(key, _ string) bool {
		return !slices.ContainsFunc(storagePrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	return props
}
