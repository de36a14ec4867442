package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

func (c *restCatalog) NamespaceReader(ctx context.Context) catalog.NamespaceReader {
	return func(namespace []string) (map[string]string, error) {
		_, address, err := c.locateNamespace(ctx, namespace)
		if err != nil {
			return nil, err
		}
		found, err := get[struct{ Properties map[string]string }](ctx, c.client, address)
		return found.Properties, err
	}
}

func (c *restCatalog) CreateNamespace(ctx context.Context, namespace []string, properties map[string]string) error {
	routes, _, err := c.locateNamespace(ctx, namespace)
	if err != nil {
		return err
	}
	if err := c.ensureParent(ctx, routes, namespace); err != nil {
		return err
	}
	return c.postNamespace(ctx, routes, namespace, properties)
}

func (c *restCatalog) postNamespace(ctx context.Context, routes *routes, namespace []string, properties map[string]string) error {
	if properties == nil {
		properties = map[string]string{}
	}
	_, err := post(ctx, c.client, routes.root+"/namespaces", struct {
		Namespace  []string          `json:"namespace"`
		Properties map[string]string `json:"properties"`
	}{namespace, properties})
	return err
}

func (c *restCatalog) ensureParent(ctx context.Context, routes *routes, levels []string) error {
	if len(levels) <= 1 {
		return nil
	}
	return c.ensureNamespace(ctx, routes, levels[:len(levels)-1])
}

func (c *restCatalog) UpdateNamespace(ctx context.Context, namespace []string, set map[string]string, remove []string) error {
	_, address, err := c.locateNamespace(ctx, namespace)
	if err != nil {
		return err
	}
	_, err = post(ctx, c.client, address+"/properties", struct {
		Updates  map[string]string `json:"updates,omitempty"`
		Removals []string          `json:"removals,omitempty"`
	}{set, remove})
	return err
}

// DropNamespace relies on the protocol, by which a server refuses to drop a namespace that is not empty.
func (c *restCatalog) DropNamespace(ctx context.Context, namespace []string) error {
	_, address, err := c.locateNamespace(ctx, namespace)
	if err != nil {
		return err
	}
	_, err = c.client.do(ctx, request{method: http.MethodDelete, url: address})
	return err
}

func (c *restCatalog) locateNamespace(ctx context.Context, namespace []string) (*routes, string, error) {
	routes, err := c.connect(ctx)
	if err != nil {
		return nil, "", err
	}
	address, err := routes.namespace(namespace)
	return routes, address, err
}

// ensureNamespace looks before it creates, so that a user who may only write tables needs no more.
func (c *restCatalog) ensureNamespace(ctx context.Context, routes *routes, levels []string) error {
	address, err := routes.namespace(levels)
	if err != nil {
		return err
	}
	_, err = c.client.do(ctx, request{method: http.MethodGet, url: address})
	if answered(err, http.StatusForbidden) {
		return nil
	}
	if !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	if err := c.ensureParent(ctx, routes, levels); err != nil {
		return err
	}
	err = c.postNamespace(ctx, routes, levels, nil)
	if err == nil || errors.Is(err, catalog.ErrConflict) {
		return nil
	}
	// Java's server answers 500, not 409, to the loser of a race, as among a first sync's tables.
	// Paimon met the same: https://github.com/apache/paimon/issues/8470.
	if _, absent := c.client.do(ctx, request{method: http.MethodGet, url: address}); absent != nil {
		return fmt.Errorf("create the namespace %q: %w", levels, err)
	}
	return nil
}

func (c *restCatalog) NamespaceFolder(ctx context.Context, namespace []string) (string, error) {
	routes, err := c.connect(ctx)
	if err != nil || !routes.server.nests {
		return "", err
	}
	if err := c.ensureNamespace(ctx, routes, namespace); err != nil {
		return "", err
	}
	properties, err := c.NamespaceReader(ctx)(namespace)
	if errors.Is(err, catalog.ErrDenied) {
		// A user who may only write tables gets the default, if that is known.
		if routes.server.base == "" {
			return "", nil
		}
		return uri.Join(routes.server.base, namespace...), nil
	}
	location := properties["location"]
	if routes.server.limits.CurrentOnly && strings.Contains(location, " ") {
		// Nessie only suggests the location, and cannot register a path with a space.
		return "", err
	}
	return strings.TrimRight(location, "/"), err
}
