package app

import (
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/fallback"
	"github.com/icemirror/icemirror/internal/store/remote"
	"github.com/icemirror/icemirror/internal/store/router"
)

var (
	awsLogin     = regexp.MustCompile(`^(s3|client)\.(access-key-id|secret-access-key|session-token|profile-name|role-.*|assume-role\.(arn|external-id|session-name)|anonymous)$`)
	googleLogin  = regexp.MustCompile(`^gcs\.(keypath|jsonkey|credtype|oauth2\.token.*|no-auth)$`)
	azureLogin   = regexp.MustCompile(`^adls\.(account-key|auth\.shared-key\.account\.key|sas-token|connection-string|token|client-secret|auth\.managed-identity\.enabled)$`)
	accountLogin = regexp.MustCompile(`^adls\.(?:sas-token|connection-string)\.([^.]+)`)
)

// vending gives each table of a catalog that vends credentials one store, so
// that its credentials and connections last from pass to pass.
type vending struct {
	vendor     catalog.Vendor
	configured map[string]string
	// plain is opened with the configured properties alone.
	plain store.Store
	open  func(props map[string]string) (store.Store, error)

	tables recentStores
	// shared holds the stores that use the configured credentials, by their properties.
	shared recentStores
}

func newVending(configured map[string]string, plain store.Store) *vending {
	open := func(props map[string]string) (store.Store, error) { return router.New(props) }
	return &vending{configured: configured, plain: plain, open: open}
}

// storeFor falls back on a login that is configured: vended credentials may not reach files outside the table's location.
func (v *vending) storeFor(name catalog.Name) store.Store {
	files, _ := v.tables.get(fmt.Sprint(name, name.View), func() (store.Store, error) {
		vended := v.vendor.Store(name, v.openWith)
		for key, value := range v.configured {
			if loginOf(key, value) != "" {
				return fallback.Pair(vended, v.plain, func(string) string { return "" }), nil
			}
		}
		return vended, nil
	})
	return files
}

// openWith drops the configured login of each cloud that has a vended one. A
// vended key with a configured session token or role could never work.
func (v *vending) openWith(vended map[string]string) (store.Store, error) {
	replaced := map[string]bool{}
	for key, value := range vended {
		if login := loginOf(key, value); login != "" && value != "" && value != "false" {
			replaced[login] = true
		}
	}
	props := map[string]string{}
	for key, value := range v.configured {
		login := loginOf(key, value)
		if cloud, _, _ := strings.Cut(login, "."); !replaced[login] && !replaced[cloud] {
			props[key] = value
		}
	}
	maps.Copy(props, vended)
	switch {
	case len(replaced) > 0:
		return v.open(props)
	case maps.Equal(props, v.configured):
		return v.plain, nil
	}
	return v.shared.get(fmt.Sprintf("%q", props), func() (store.Store, error) { return v.open(props) })
}

// loginOf names the cloud, and on Azure perhaps the account, that a property helps to log in to.
func loginOf(key, value string) string {
	switch account := accountLogin.FindStringSubmatch(key); {
	case awsLogin.MatchString(key):
		return "s3"
	case googleLogin.MatchString(key):
		return "gcs"
	case azureLogin.MatchString(key):
		return "adls"
	case account != nil && !remote.IsEndpoint(value): // To Iceberg Java, a connection string is an address.
		return "adls." + account[1]
	}
	return ""
}
