package rest

import (
	"cmp"
	"context"
	"regexp"

	"github.com/google/uuid"

	"github.com/icemirror/icemirror/internal/catalog"
)

// server is how a known product behaves. The protocol does not announce that, so recognise tells it from the configuration.
type server struct {
	limits catalog.Limits
	// nests says that a table must lie below its namespace's location, which is by default below base.
	nests bool
	base  string
	// noRegisterView is for a server that lists no endpoints.
	noRegisterView bool
	// recentOnly says that a commit may add no snapshot which is older than the table's last commit.
	recentOnly bool
}

var bigLakePrefix = regexp.MustCompile(`^projects/[^/]+/catalogs/`)

func recognise(defaults, overrides map[string]string) server {
	setting := func(key string) string { return cmp.Or(overrides[key], defaults[key]) }
	switch {
	case setting("nessie.is-nessie-catalog") == "true":
		return server{limits: catalog.Limits{CurrentOnly: true, NewestFormat: 2}, nests: true, noRegisterView: true}
	case setting("default-base-location") != "":
		// Polaris. It takes the drop of a view for a purge, which it forbids by default: https://github.com/apache/polaris/issues/5293.
		limits := catalog.Limits{Confined: true, KeepsViews: true, ScopesCredentials: true, Overwrites: true}
		return server{limits: limits, nests: true, base: setting("default-base-location")}
	case bigLakePrefix.MatchString(setting("prefix")):
		return server{limits: catalog.Limits{Overwrites: true}, nests: true}
	case overrides["uri"] != "" && uuid.Validate(setting("prefix")) == nil:
		// Lakekeeper gives no name, but its prefix is the warehouse's id.
		limits := catalog.Limits{
			RefusedProperties: []string{"write.data.path", "write.metadata.path"},
			DeletesMetadata:   true, ScopesCredentials: true, Overwrites: true,
		}
		return server{limits: limits, recentOnly: true}
	}
	return server{}
}

func (c *restCatalog) Limits(ctx context.Context) (catalog.Limits, error) {
	routes, err := c.connect(ctx)
	if err != nil {
		return catalog.Limits{}, err
	}
	limits := routes.server.limits
	limits.WritesMetadata = true
	limits.Overwrites = c.overwrites(routes)
	limits.FixedViewVersions = c.mode != modeDrop
	return limits, nil
}

// overwrites reports whether a swap is known to be able to take a file as it is.
func (c *restCatalog) overwrites(routes *routes) bool {
	if c.mode != modeAuto {
		return c.mode != modeUpdate
	}
	return c.swapMode(routes) == modeOverwrite && (routes.server.limits.Overwrites || c.overwrote.Load())
}
