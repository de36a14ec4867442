package draft

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/config"
)

// Side is what the user says of the source or the destination. Each field wins over those above it.
type Side struct {
	// From is a .pyiceberg.yaml, or a file of Spark's properties.
	From string
	// Catalog is a catalog's address or its type.
	Catalog string
	// Name is what engines call the catalog. It also picks one of those in From.
	Name string
	// Endpoint is the URL of an S3-compatible store.
	Endpoint string
	// Settings are catalog and storage keys, each as KEY=VALUE.
	Settings []string
}

// IsEmpty reports whether nothing says where the catalog is.
func (s Side) IsEmpty() bool {
	return s.From == "" && s.Catalog == "" && !slices.ContainsFunc(s.Settings, func(setting string) bool {
		return strings.HasPrefix(setting, "uri=") || strings.HasPrefix(setting, "type=")
	})
}

// Type returns the type of catalog that Catalog names or shows, if any.
func (s Side) Type() string { return typeOf(s.catalogKeys()) }

// typeOf also looks into an address that is given as a variable.
func typeOf(catalog config.Properties) string {
	return config.CatalogType(config.Properties{"type": catalog["type"], "uri": expand(catalog["uri"])})
}

func (s Side) catalogKeys() config.Properties {
	switch {
	case strings.HasPrefix(s.Catalog, "arn:") && strings.Contains(s.Catalog, ":s3tables:"):
		return config.Properties{"type": "s3tables", "warehouse": s.Catalog}
	case strings.ContainsAny(s.Catalog, ":/.$"):
		return config.Properties{"type": "", "uri": s.Catalog}
	}
	return config.Properties{"type": s.Catalog}
}

// properties returns the side's catalog and storage keys together. Role is "source" or "destination".
func (s Side) properties(role string) (all config.Properties, leftOut []LeftOut, err error) {
	if s.IsEmpty() {
		return nil, nil, fmt.Errorf("give the %s's catalog with --%[1]s-catalog, or a file that has it with --%[1]s-from", role)
	}
	all = config.Properties{}
	if s.From != "" {
		if all, leftOut, err = importCatalog(s.From, s.Name, role); err != nil {
			return nil, nil, err
		}
	}
	if s.Catalog != "" {
		maps.Copy(all, s.catalogKeys())
	}
	if s.Name != "" {
		all["name"] = literal(s.Name)
	}
	if s.Endpoint != "" {
		all["s3.endpoint"] = s.Endpoint
	}
	for _, setting := range s.Settings {
		key, value, found := strings.Cut(setting, "=")
		if !found {
			return nil, nil, fmt.Errorf("--%s takes KEY=VALUE, as in s3.region=eu-west-1", role)
		}
		if key, err = config.KnownProperty(strings.TrimSpace(key)); err != nil {
			return nil, nil, fmt.Errorf("--%s: %w", role, err)
		}
		all[key] = strings.TrimSpace(value)
	}
	if s.Endpoint != "" && !hasS3Login(all) {
		// Two stores cannot both take their keys from AWS's own variables.
		for _, key := range []string{"s3.access-key-id", "s3.secret-access-key"} {
			all[key] = "${" + variableName(role, key) + "}"
		}
	}
	all["type"] = typeOf(all)
	if all["type"] == "" {
		return nil, nil, fmt.Errorf("the %s's catalog is of no known type; give --%[1]s-catalog an address that starts with "+
			"sqlite:, postgresql:, mysql:, jdbc:, https: or thrift:, or add --%[1]s type=TYPE", role)
	}
	if all["type"] == "nessie" {
		return nil, nil, fmt.Errorf("icemirror reaches Nessie through its Iceberg REST endpoint; "+
			"add --%s-catalog https://HOST/iceberg", role)
	}
	return all, leftOut, nil
}

func hasS3Login(p config.Properties) bool {
	return cmp.Or(p["s3.access-key-id"], p["client.access-key-id"], p["s3.profile-name"], p["client.profile-name"], p["s3.anonymous"]) != ""
}
