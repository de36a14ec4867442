package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/store/remote"
)

// The scopes that Java and PyIceberg ask for unless told otherwise.
const (
	googleScope = "https://www.googleapis.com/auth/cloud-platform"
	entraScope  = "https://storage.azure.com/.default"
)

// Both logins make their credentials anew for each token. The libraries would otherwise
// answer from their caches with the token that the catalog has just rejected.

func (l *login) configureGoogle(props map[string]string) error {
	path := cmp.Or(props["auth.google.credentials_path"], props["gcp.auth.credentials-path"])
	text := props["gcp.auth.credentials-json"]
	if path != "" && text != "" {
		return errors.New("give gcp.auth.credentials-json or the path of a key, not both")
	}
	if strings.Contains(path, "{") {
		return errors.New("the path of Google's key must name a file; for the key's JSON text, use gcp.auth.credentials-json")
	}
	scopes := scopesIn(cmp.Or(props["auth.google.scopes"], props["gcp.auth.scopes"], googleScope))
	l.issueWith("Google", "auth.google.credentials_path", func(ctx context.Context, client *http.Client) (_ *oauth2.Token, err error) {
		ctx = context.WithValue(ctx, oauth2.HTTPClient, client)
		key := []byte(text)
		if path != "" {
			if key, err = os.ReadFile(path); err != nil {
				return nil, err
			}
		}
		var found *google.Credentials
		if path+text == "" {
			found, err = google.FindDefaultCredentials(ctx, scopes...)
		} else {
			var kind struct{ Type google.CredentialsType }
			_ = json.Unmarshal(key, &kind) // The library says what is wrong with a key.
			found, err = google.CredentialsFromJSONWithType(ctx, key, kind.Type, scopes...)
		}
		if err != nil {
			return nil, err
		}
		return found.TokenSource.Token()
	})
	return nil
}

func (l *login) configureEntra(props map[string]string) error {
	setting := func(key string) string { return props["auth.entra."+key] }
	l.secret = setting("client_secret")
	if l.secret != "" && (setting("tenant_id") == "" || setting("client_id") == "") {
		return errors.New("auth.entra.client_secret needs auth.entra.tenant_id and auth.entra.client_id")
	}
	wanted := policy.TokenRequestOptions{Scopes: scopesIn(cmp.Or(setting("scopes"), entraScope))}
	const keys = "the auth.entra keys or the AZURE_ variables"
	l.issueWith("Entra", keys, func(ctx context.Context, client *http.Client) (*oauth2.Token, error) {
		identity, err := entraIdentity(setting, client)
		if err != nil {
			return nil, err
		}
		token, err := identity.GetToken(ctx, wanted)
		return &oauth2.Token{AccessToken: token.Token, Expiry: token.ExpiresOn}, err
	})
	return nil
}

func entraIdentity(setting func(key string) string, client *http.Client) (azcore.TokenCredential, error) {
	options := azcore.ClientOptions{Transport: client, Retry: policy.RetryOptions{MaxRetries: -1}}
	// Discovery asks the public cloud whether an authority is to be trusted. One that the user has named is.
	authority := setting("authority")
	if authority != "" {
		options.Cloud.ActiveDirectoryAuthorityHost = "https://" + strings.TrimPrefix(authority, "https://")
	}
	switch {
	case setting("client_secret") != "":
		return azidentity.NewClientSecretCredential(setting("tenant_id"), setting("client_id"), setting("client_secret"),
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: authority != ""})
	case setting("managed_identity_client_id") != "":
		id := azidentity.ClientID(setting("managed_identity_client_id"))
		return azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{ClientOptions: options, ID: id})
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
		ClientOptions: options, DisableInstanceDiscovery: authority != "", TenantID: setting("tenant_id"),
	})
}

func scopesIn(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// issueWith makes fetch the source of tokens. The libraries flatten their errors to text,
// so the last HTTP exchange tells whether a failure is a bad key or a passing fault.
func (l *login) issueWith(issuer, keys string, fetch func(context.Context, *http.Client) (*oauth2.Token, error)) {
	l.issue = func(ctx context.Context) (*oauth2.Token, error) {
		wire := &lastExchange{next: l.http.Transport}
		client := *l.http
		client.Transport = wire
		token, err := fetch(ctx, &client)
		if err == nil {
			return token, nil
		}
		said := remote.Excerpt(strings.Join(strings.Fields(redact(err.Error(), append(wire.secrets, l.secret))), " "))
		if transient(wire.failure) {
			return nil, fmt.Errorf("get a token from %s: %s%.0w", issuer, said, wire.failure)
		}
		return nil, fmt.Errorf("get a token from %s: %w: %s; check %s", issuer, catalog.ErrDenied, said, keys)
	}
}

// lastExchange notes how the last request to a token service ended, and the secrets that the service could repeat.
type lastExchange struct {
	next    http.RoundTripper
	failure error
	secrets []string
}

func (e *lastExchange) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		body, err := io.ReadAll(r.Body)
		if err := errors.Join(err, r.Body.Close()); err != nil {
			return nil, err
		}
		r = r.Clone(r.Context())
		r.Body = io.NopCloser(bytes.NewReader(body))
		form, _ := url.ParseQuery(string(body))
		for _, field := range []string{"assertion", "client_assertion", "client_secret", "refresh_token", "subject_token"} {
			e.secrets = append(e.secrets, form.Get(field))
		}
	}
	reply, err := e.next.RoundTrip(r)
	if err != nil {
		e.failure = unreachable(err)
		return nil, err
	}
	e.failure = &refusal{status: reply.StatusCode}
	return reply, nil
}
