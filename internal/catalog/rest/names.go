package rest

import (
	"context"
	"fmt"
	"net/http"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

var (
	errNoViews    = fmt.Errorf("%w: the server has no views; leave them out of tables", catalog.ErrUnsupported)
	errNoRegister = fmt.Errorf("%w: the server cannot register an existing table; "+
		"for Glue and S3 Tables use the catalog types glue and s3tables", catalog.ErrUnsupported)
	// Creating a view gives it a new UUID, which no later commit can change.
	errNoRegisterView = fmt.Errorf("%w: the server has no register-view, the only call that keeps a view's UUID and versions; "+
		"upgrade it, or leave views out of tables", catalog.ErrUnsupported)
)

func (c *restCatalog) Admit(ctx context.Context, name catalog.Name) error {
	routes, _, err := c.locate(ctx, name)
	if err != nil {
		return err
	}
	return routes.canRegister(name)
}

func (c *restCatalog) Create(ctx context.Context, name catalog.Name, to catalog.Version) (catalog.Pointer, error) {
	pointer, err := c.create(ctx, name, to)
	return pointer, failed("register", name, err)
}

func (c *restCatalog) create(ctx context.Context, name catalog.Name, to catalog.Version) (catalog.Pointer, error) {
	routes, _, err := c.locate(ctx, name)
	if err == nil {
		err = routes.canRegister(name)
	}
	if err == nil {
		err = c.ensureNamespace(ctx, routes, name.Namespace)
	}
	if err != nil {
		return catalog.Pointer{}, err
	}
	pointer, err := c.register(ctx, routes, name, to.Location, false)
	if name.View && len(routes.endpoints) == 0 && notServed(err) {
		err = fmt.Errorf("%w (%w)", errNoRegisterView, err)
	}
	if err != nil {
		return catalog.Pointer{}, err
	}
	return c.registered(ctx, routes, name, pointer, to)
}

// registered confirms a registration. Nessie gives the table the schema of its current snapshot, which a commit corrects.
func (c *restCatalog) registered(
	ctx context.Context, routes *routes, name catalog.Name, pointer catalog.Pointer, to catalog.Version,
) (catalog.Pointer, error) {
	if routes.server.limits.CurrentOnly && !name.View && metadata.ServesCurrent(to.Metadata, pointer.Metadata) != nil {
		return c.update(ctx, name, pointer, to)
	}
	return routes.server.confirmed(pointer, to)
}

func (r *routes) canRegister(name catalog.Name) error {
	switch {
	case name.View && (!r.serves(registerView) || r.server.noRegisterView && len(r.endpoints) == 0):
		return errNoRegisterView
	case !name.View && !r.serves(registerTable):
		return errNoRegister
	}
	return nil
}

func (c *restCatalog) register(
	ctx context.Context, routes *routes, name catalog.Name, location string, overwrite bool,
) (catalog.Pointer, error) {
	address, err := routes.namespace(name.Namespace)
	if err != nil {
		return catalog.Pointer{}, err
	}
	address += "/register"
	if name.View {
		address += "-view"
	}
	return pointerIn(post(ctx, c.client, address, struct {
		Name      string `json:"name"`
		Location  string `json:"metadata-location"`
		Overwrite bool   `json:"overwrite,omitempty"`
	}{name.Table, location, overwrite}))
}

// confirmed accepts a pointer that leads to our file, or to a faithful copy that the server made.
func (s server) confirmed(pointer catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	if pointer.At(to.Location) {
		return pointer, nil
	}
	same := metadata.Equivalent
	if s.limits.CurrentOnly {
		same = metadata.SameCurrent
	}
	if err := same(to.Metadata, pointer.Metadata); err != nil {
		return catalog.Pointer{}, fmt.Errorf("%w: the write was accepted, but the catalog's %s differs from %s: %w",
			catalog.ErrConflict, pointer.Location, to.Location, err)
	}
	return pointer, nil
}
func (c *restCatalog) Rename(ctx context.Context, from, to catalog.Name) error {
	routes, _, err := c.locate(ctx, to)
	if err == nil {
		err = c.ensureNamespace(ctx, routes, to.Namespace)
	}
	if err == nil {
		_, err = post(ctx, c.client, routes.root+"/"+collection(from.View)+"/rename", struct {
			Source      identifier `json:"source"`
			Destination identifier `json:"destination"`
		}{identifier{from.Namespace, from.Table}, identifier{to.Namespace, to.Table}})
	}
	return failed("rename "+from.String()+" to", to, err)
}

func (c *restCatalog) Drop(ctx context.Context, name catalog.Name) error {
	return failed("drop", name, c.drop(ctx, name))
}

func (c *restCatalog) drop(ctx context.Context, name catalog.Name) error {
	_, address, err := c.locate(ctx, name)
	if err != nil {
		return err
	}
	c.seen.Delete(address)
	if !name.View {
		// Lakekeeper purges unless told otherwise: https://github.com/lakekeeper/lakekeeper/issues/1832.
		address += "?purgeRequested=false"
	}
	_, err = c.client.do(ctx, request{method: http.MethodDelete, url: address})
	return err
}
