package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

var (
	// A table's metadata names the host, and must not be able to send our
	// credentials to one that is not Azure's.
	azureHost = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9]+)?\.(dfs|blob)\.` +
		`(core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)|storage\.azure\.net|fabric\.microsoft\.com)$`)
	plainName = regexp.MustCompile(`^[$\w][\w-]*$`)
	// A connection string with a signature names its account only in its endpoints.
	connectionAccount = []*regexp.Regexp{
		regexp.MustCompile(`(?:^|;)AccountName=([^;]*)`),
		regexp.MustCompile(`(?:^|;)BlobEndpoint=https?://([a-z0-9]+)\.blob\.core\.`),
	}
)

// address is a path's authority: container@host, or a container of the configured account.
type address struct{ container, account, host string }

func (s *service) parseAddress(authority string) (address, error) {
	name, host, _ := strings.Cut(authority, "@")
	if account := cmp.Or(s.account, accountOf(s.props["adls.connection-string"])); host == "" && account != "" {
		host = account + ".dfs.core.windows.net"
	}
	host = strings.ToLower(host)
	account, _, _ := strings.Cut(host, ".")
	if !plainName.MatchString(name) || !plainName.MatchString(account) {
		return address{}, errors.New("write the path as abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/..., or set adls.account-name")
	}
	return address{name, account, host}, nil
}

func accountOf(connectionString string) string {
	for _, form := range connectionAccount {
		if found := form.FindStringSubmatch(connectionString); found != nil {
			return found[1]
		}
	}
	return ""
}

// own returns the value of a key that is given for one account.
func (s *service) own(key string, at address) string {
	return cmp.Or(s.props[key+"."+at.host], s.props[key+"."+blobHost(at.host)], s.props[key+"."+at.account])
}

func blobHost(text string) string { return strings.Replace(text, ".dfs.", ".blob.", 1) }

// connect prefers what is given for the path's account to what is given for any.
func (s *service) connect(authority string) (*container.Client, error) {
	at, err := s.parseAddress(authority)
	if err != nil {
		return nil, err
	}
	options := &container.ClientOptions{ClientOptions: s.options}
	sas, connection := s.own("adls.sas-token", at), s.own("adls.connection-string", at)
	general := s.props["adls.connection-string"]
	configured := cmp.Or(s.account, accountOf(general), at.account)
	endpoint := ""
	switch {
	case remote.IsEndpoint(connection): // Iceberg Java's use of this key.
		endpoint, connection = strings.TrimRight(connection, "/"), ""
	case connection != "", sas != "":
	case configured == at.account:
		connection = general
	case cmp.Or(s.key, general, s.props["adls.sas-token"]) != "" || strings.Contains(s.endpoint, "://"):
		// Going on could read a container of the same name in the wrong account.
		return nil, remote.Because(store.ErrDenied, fmt.Sprintf(
			"the adls settings are for account %s; for %s, add adls.sas-token.%[2]s or adls.connection-string.%[2]s", configured, at.account))
	}
	if connection != "" {
		client, err := container.NewClientFromConnectionString(connection, at.container, options)
		if err != nil {
			return nil, fmt.Errorf("adls.connection-string: %w", err)
		}
		return client, nil
	}
	if endpoint = cmp.Or(endpoint, s.serviceURL(at, configured)); endpoint == "" {
		return nil, remote.Because(store.ErrDenied, at.host+" is not one of Azure's hosts; if you trust it, set adls.endpoint")
	}
	return s.authorize(blobHost(endpoint)+"/"+at.container, sas, configured == at.account, options)
}

// serviceURL is empty for a host that nothing vouches for.
func (s *service) serviceURL(at address, configured string) string {
	switch isURL := strings.Contains(s.endpoint, "://"); {
	case isURL && configured == at.account:
		return s.endpoint
	// iceberg-go's use of the key: a domain, or an emulator's host and port.
	case strings.HasPrefix(s.endpoint, "localhost"), strings.HasPrefix(s.endpoint, "127.0.0.1"):
		return s.protocol + "://" + s.endpoint + "/" + at.account
	case !isURL && s.endpoint != "":
		return s.protocol + "://" + at.account + "." + s.endpoint
	case azureHost.MatchString(at.host):
		return s.protocol + "://" + at.host
	}
	return ""
}

func (s *service) authorize(containerURL, sas string, configured bool, options *container.ClientOptions) (*container.Client, error) {
	if sas == "" && s.key != "" && configured {
		key, err := container.NewSharedKeyCredential(s.account, s.key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(containerURL, key, options)
	}
	if sas == "" && configured {
		sas = s.props["adls.sas-token"]
	}
	if sas != "" {
		return container.NewClientWithNoCredential(containerURL+"?"+parseSAS(sas).Encode(), options)
	}
	if !strings.HasPrefix(containerURL, "https://") {
		return nil, remote.Because(store.ErrDenied,
			"Entra tokens are sent only over HTTPS; change adls.endpoint, or set adls.account-key or adls.sas-token")
	}
	identity, err := s.identity()
	if err != nil {
		return nil, remote.Because(store.ErrDenied, "no Azure credentials: "+err.Error())
	}
	return container.NewClient(containerURL, &markedIdentity{source: identity}, options)
}

func (s *service) findIdentity() (azcore.TokenCredential, error) {
	return s.Identity(s.options.Transport)
}

// Identity is the Entra identity that the settings name. It serves Azure's other services too.
func (s Settings) Identity(transport policy.Transporter) (azcore.TokenCredential, error) {
	options := azcore.ClientOptions{Transport: transport}
	tenant, client := s.props["adls.tenant-id"], s.props["adls.client-id"]
	switch {
	case s.props["adls.token"] != "":
		return fixedToken(s.props["adls.token"]), nil
	case s.props["adls.client-secret"] != "":
		return azidentity.NewClientSecretCredential(tenant, client, s.props["adls.client-secret"],
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options})
	case s.managedIdentity:
		managed := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: options}
		if client != "" {
			managed.ID = azidentity.ClientID(client)
		}
		return azidentity.NewManagedIdentityCredential(managed)
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options, TenantID: tenant})
}

type fixedToken string

func (t fixedToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(t), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// markedIdentity gives its failures a cause, and keeps them apart from the store's.
type markedIdentity struct {
	source azcore.TokenCredential
	worked atomic.Bool
}

func (m *markedIdentity) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := m.source.GetToken(ctx, options)
	if err == nil {
		m.worked.Store(true)
		return token, nil
	}
	transient := m.worked.Load()
	if answer, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && answer.RawResponse != nil {
		transient = errors.Is(remote.Refusal(answer.RawResponse.StatusCode, ""), store.ErrTransient)
	}
	return token, remote.NoCredentials(transient,
		"no Azure token; set adls.account-key, adls.sas-token or adls.client-secret, or check the identity", err)
}
