package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
)

// Endpoints that a server may leave out, as its configuration lists them.
const (
	registerTable   = "POST /v1/{prefix}/namespaces/{namespace}/register"
	registerView    = "POST /v1/{prefix}/namespaces/{namespace}/register-view"
	listViews       = "GET /v1/{prefix}/namespaces/{namespace}/views"
	createTable     = "POST /v1/{prefix}/namespaces/{namespace}/tables"
	loadCredentials = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials"
)

// routes says where a server's resources are, once its configuration is known.
type routes struct {
	root      string
	separator string // between a namespace's levels, not escaped
	pageSize  string
	endpoints []string
	// noViews says that the server lists no endpoints, and that view-endpoints-supported is false.
	noViews bool
	server  server
}

// connect fetches the server's configuration, until that has succeeded once.
func (c *restCatalog) connect(ctx context.Context) (*routes, error) {
	if known := c.routes.Load(); known != nil {
		return known, nil
	}
	address := c.client.base + "/v1/config"
	if warehouse := c.props["warehouse"]; warehouse != "" {
		address += "?warehouse=" + escape(warehouse)
	}
	config, err := get[struct {
		Defaults, Overrides map[string]string
		Endpoints           []string
	}](ctx, c.client, address)
	if errors.Is(err, catalog.ErrNotFound) || errors.Is(err, catalog.ErrUnsupported) {
		err = errors.New(err.Error()) // It says nothing about the table that the caller asked for.
	}
	if err != nil {
		return nil, fmt.Errorf("get the configuration of %s: %w", c.client.base, err)
	}
	setting := func(key string) string { return cmp.Or(config.Overrides[key], c.props[key], config.Defaults[key]) }

	base, err := serviceURL("the uri in the catalog's configuration", setting("uri"))
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(c.client.base, "https:") && !strings.HasPrefix(base, "https:") {
		return nil, fmt.Errorf("the catalog's configuration points to %s, where credentials would travel unencrypted; "+
			"correct the server's base URI", base)
	}
	found := &routes{
		root:      base + "/v1",
		separator: unescape(cmp.Or(setting("namespace-separator"), "%1F")),
		pageSize:  setting("rest-page-size"),
		endpoints: config.Endpoints,
		noViews:   len(config.Endpoints) == 0 && strings.EqualFold(setting("view-endpoints-supported"), "false"),
		server:    recognise(config.Defaults, config.Overrides),
	}
	// Servers send a prefix ready to use: Glue's has a slash, and S3 Tables' an escaped one.
	if prefix := strings.Trim(setting("prefix"), "/"); prefix != "" {
		found.root += "/" + (&url.URL{Path: unescape(prefix), RawPath: prefix}).EscapedPath()
	}
	c.routes.Store(found)
	return found, nil
}

// serves assumes that a server which lists no endpoints has them all.
func (r *routes) serves(endpoint string) bool {
	if r.noViews && (endpoint == listViews || endpoint == registerView) {
		return false
	}
	return len(r.endpoints) == 0 || slices.Contains(r.endpoints, endpoint)
}

// namespace returns a namespace's URL.
func (r *routes) namespace(levels []string) (string, error) {
	if len(levels) == 0 {
		return "", fmt.Errorf("%w: a name needs a namespace", catalog.ErrUnsupported)
	}
	escaped := make([]string, len(levels))
	for i, level := range levels {
		if err := addressable(level); err != nil {
			return "", err
		}
		if strings.Contains(level, r.separator) {
			return "", fmt.Errorf("%w: the server would split the namespace %q at %q; choose another name",
				catalog.ErrUnsupported, level, r.separator)
		}
		escaped[i] = escape(level)
	}
	return r.root + "/namespaces/" + strings.Join(escaped, escape(r.separator)), nil
}

// locate returns a table's or a view's URL.
func (c *restCatalog) locate(ctx context.Context, name catalog.Name) (*routes, string, error) {
	routes, err := c.connect(ctx)
	if err != nil {
		return nil, "", err
	}
	parent, err := routes.namespace(name.Namespace)
	return routes, parent + "/" + collection(name.View) + "/" + escape(name.Table), cmp.Or(err, addressable(name.Table))
}

// addressable refuses the segments that would make a URL mean its parent, escaped or not.
func addressable(segment string) error {
	if segment == "" || segment == "." || segment == ".." {
		return fmt.Errorf("%w: a URL cannot hold the name %q; choose another", catalog.ErrUnsupported, segment)
	}
	return nil
}

func collection(view bool) string {
	if view {
		return "views"
	}
	return "tables"
}

// escape leaves neither a plus nor a space, on which servers disagree.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
