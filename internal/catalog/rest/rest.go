// Package rest speaks the Iceberg REST catalog protocol.
//
// The protocol has no call that moves a pointer conditionally, so Swap either
// registers the file over the table or has the server rebuild it: see swap.go.
package rest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/icemirror/icemirror/internal/catalog"
)

// Values of the property swap-mode.
const (
	modeAuto      = "auto"
	modeOverwrite = "overwrite"
	modeUpdate    = "update"
	modeDrop      = "drop-and-register"
)

type restCatalog struct {
	props  map[string]string
	client *client
	mode   string

	// A server does not announce overwrite. These are set once it has turned that down, or done it.
	noOverwrite, overwrote atomic.Bool
	routes                 atomic.Pointer[routes]

	// seen maps a table's URL to its lastLoad.
	seen    sync.Map
	folders folders
}

// Open returns the catalog that the properties describe. It makes no call.
func Open(ctx context.Context, props map[string]string) (catalog.Catalog, error) {
	mode := cmp.Or(props["swap-mode"], modeAuto)
	if modes := []string{modeAuto, modeOverwrite, modeUpdate, modeDrop}; !slices.Contains(modes, mode) {
		return nil, fmt.Errorf("REST catalog: swap-mode is %q; use one of %q", mode, modes)
	}
	client, err := newClient(ctx, props)
	if err != nil {
		return nil, fmt.Errorf("REST catalog: %w", err)
	}
	return &restCatalog{props: maps.Clone(props), client: client, mode: mode}, nil
}

// Conditional is false in mode auto until a Swap has found that overwrite is not served.
func (c *restCatalog) Conditional(ctx context.Context) (bool, error) {
	routes, err := c.connect(ctx)
	if err != nil {
		return false, err
	}
	return c.swapMode(routes) == modeUpdate, nil
}

// Rebuilds is true in mode auto too: only a Swap can show whether overwrite is served.
func (c *restCatalog) Rebuilds(context.Context) (bool, error) {
	return c.mode == modeAuto || c.mode == modeUpdate, nil
}

func (c *restCatalog) Close() error {
	c.client.http.CloseIdleConnections()
	return nil
}
