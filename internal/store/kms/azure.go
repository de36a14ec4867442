package kms

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/store/azure"
	"github.com/icemirror/icemirror/internal/store/remote"
)

const (
	vaultURL       = "azure.keyvault.url"
	vaultAlgorithm = "azure.keyvault.key-wrap-algorithm"
)

var (
	azureKeys = []string{
		vaultURL, vaultAlgorithm, "kms.ca-file",
		"adls.token", "adls.tenant-id", "adls.client-id", "adls.client-secret", "adls.auth.managed-identity.enabled",
	}
	// A table's writers choose its key's name, which must not lead the request to another resource.
	vaultKeyName = regexp.MustCompile(`^[0-9a-zA-Z-]+(/[0-9a-zA-Z]+)?$`)
)

type keyVault struct {
	caller
	vault, algorithm string
}

type vaultMessage struct {
	Algorithm string `json:"alg"`
	Value     string `json:"value"`
}

func openAzure(_ context.Context, p *remote.Properties) (keyring.KMS, error) {
	vault := endpoint(p, vaultURL)
	if vault == "" {
		p.Reject(vaultURL, "is missing; give the vault's address, as in https://NAME.vault.azure.net")
	}
	algorithm := p.Choice(vaultAlgorithm, "RSA-OAEP-256", "RSA-OAEP", "RSA1_5", "A128KW", "A192KW", "A256KW")
	client, err := newClient(p, p.Values["kms.ca-file"])
	if err != nil {
		return nil, err
	}
	settings, err := azure.Parse(p.Values)
	if err != nil {
		return nil, err
	}
	identity := sync.OnceValues(func() (azcore.TokenCredential, error) { return settings.Identity(client) })
	authorize := func(request *http.Request, _ []byte) error {
		credential, err := identity()
		if err != nil {
			return err
		}
		token, err := credential.GetToken(request.Context(), policy.TokenRequestOptions{Scopes: []string{vaultScope(request.URL)}})
		request.Header.Set("Authorization", "Bearer "+token.Token)
		return err
	}
	return keyVault{caller{client, authorize}, vault, cmp.Or(algorithm, "RSA-OAEP-256")}, nil
}

// vaultScope is the vault's domain, which differs between Azure's clouds and for a managed HSM.
func vaultScope(vault *url.URL) string {
	_, domain, _ := strings.Cut(vault.Hostname(), ".")
	return "https://" + domain + "/.default"
}

func (k keyVault) Wrap(ctx context.Context, keyID string, key []byte) ([]byte, error) {
	return nonEmpty(k.call(ctx, keyID, "wrapkey", key))
}

func (k keyVault) Unwrap(ctx context.Context, keyID string, wrapped []byte) ([]byte, error) {
	return nonEmpty(k.call(ctx, keyID, "unwrapkey", wrapped))
}

func (k keyVault) call(ctx context.Context, keyID, action string, value []byte) ([]byte, error) {
	if !vaultKeyName.MatchString(keyID) {
		return nil, errors.New("a key of Key Vault is named NAME or NAME/VERSION, without the vault's address")
	}
	// An empty version is the newest.
	name, version, _ := strings.Cut(keyID, "/")
	address := k.vault + "/keys/" + name + "/" + version + "/" + action + "?api-version=7.4"
	var answer vaultMessage
	request := vaultMessage{k.algorithm, base64.RawURLEncoding.EncodeToString(value)}
	if err := k.post(ctx, address, jsonHeader(), request, &answer); err != nil {
		return nil, err
	}
	return base64.RawURLEncoding.DecodeString(strings.TrimRight(answer.Value, "="))
}
