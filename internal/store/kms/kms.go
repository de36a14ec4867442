// Package kms wraps and unwraps keys with AWS KMS, Cloud KMS and Key Vault, in the way that Iceberg Java does.
// Each needs two calls, which are made without the services' SDKs.
package kms

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/store/remote"
)

// The settings that name the keys under which tables arrive on a side: one for all, and others by the key that a table had.
const (
	keyIDSetting = "key-id"
	keyIDPrefix  = "key-ids."
)

// OpenSide checks the settings of a kms section, which may be empty. It makes no request.
func OpenSide(ctx context.Context, props map[string]string, atSource bool) (side keyring.Side, err error) {
	side = keyring.Side{AtSource: atSource, KeyID: props[keyIDSetting], KeyIDs: map[string]string{}}
	for name, value := range props {
		if other, found := strings.CutPrefix(name, keyIDPrefix); found {
			side.KeyIDs[other] = value
		}
	}
	if len(props) > 0 {
		side.KMS, err = openService(ctx, props)
	}
	return side, err
}

func openService(ctx context.Context, props map[string]string) (keyring.KMS, error) {
	var known []string
	var open func(context.Context, *remote.Properties) (keyring.KMS, error)
	switch strings.ToLower(props["type"]) {
	case "aws":
		known, open = awsKeys(), openAWS
	case "gcp":
		known, open = googleKeys, openGoogle
	case "azure":
		known, open = azureKeys, openAzure
	default:
		return nil, errors.New("type must be aws, gcp or azure")
	}
	// A misspelt credential would silently give way to the machine's own.
	for _, key := range slices.Sorted(maps.Keys(props)) {
		if key+"." == keyIDPrefix {
			return nil, fmt.Errorf("%s takes a map from the other side's keys to this side's, as in {alias/cards: alias/cards-standby}", key)
		}
		if key != "type" && key != keyIDSetting && !strings.HasPrefix(key, keyIDPrefix) && !slices.Contains(known, key) {
			return nil, fmt.Errorf("the type %s has no setting %.60q; docs/reference/encryption.md lists them", props["type"], key)
		}
	}
	return open(ctx, &remote.Properties{Values: props})
}

// endpoint reads an address to which plain keys may be sent.
func endpoint(p *remote.Properties, key string) string {
	address := p.Endpoint(key)
	if address != "" && remote.IsEndpoint(address) && !isPrivate(address) {
		p.Reject(key, "must begin with https://, since plain keys travel to it")
	}
	return address
}

func isPrivate(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	return parsed.Scheme == "https" || parsed.Hostname() == "localhost" || ip.IsLoopback()
}
