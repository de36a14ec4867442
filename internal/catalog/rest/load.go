package rest

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/icemirror/icemirror/internal/catalog"
)

// lastLoad is all that is kept of a table between polls; its metadata may run to megabytes.
type lastLoad struct {
	etag, location string
}

// Load gives no Metadata when the server says that nothing has changed.
func (c *restCatalog) Load(ctx context.Context, name catalog.Name) (catalog.Pointer, error) {
	pointer, err := c.load(ctx, name, true)
	return pointer, failed("load", name, err)
}

func (c *restCatalog) Describe(ctx context.Context, name catalog.Name) (catalog.Pointer, error) {
	pointer, err := c.load(ctx, name, false)
	return pointer, failed("load", name, err)
}

func (c *restCatalog) load(ctx context.Context, name catalog.Name, useETag bool) (catalog.Pointer, error) {
	routes, address, err := c.locate(ctx, name)
	if err != nil {
		return catalog.Pointer{}, err
	}
	if name.View && !routes.serves(listViews) {
		return catalog.Pointer{}, errNoViews
	}
	r := request{method: http.MethodGet, url: address}
	if !name.View {
		r.url += "?snapshots=all" // With refs, the others would look expired.
	}
	seen, _ := c.seen.Load(address)
	last, _ := seen.(lastLoad)
	if useETag && last.etag != "" {
		r.header = http.Header{"If-None-Match": {last.etag}}
	}
	reply, err := c.client.do(ctx, r)
	if err == nil && reply.status == http.StatusNotModified {
		return catalog.Pointer{Location: last.location}, nil
	}
	pointer, err := pointerIn(reply, err)
	c.noteFolder(name, pointer.Location)

	if etag := reply.header.Get("ETag"); err == nil && etag != "" {
		c.seen.Store(address, lastLoad{etag, pointer.Location})
	} else {
		c.seen.Delete(address)
	}
	return pointer, err
}

// pointerIn reads the answer to a load, a registration or a commit.
func pointerIn(reply response, err error) (catalog.Pointer, error) {
	loaded, err := decode[struct {
		Location string          `json:"metadata-location"`
		Metadata json.RawMessage `json:"metadata"`
	}](reply, err)
	if err != nil {
		return catalog.Pointer{}, err
	}
	if loaded.Location == "" {
		return catalog.Pointer{}, errors.New("the catalog gives no metadata-location, as for a table whose creation is not committed")
	}
	return catalog.Pointer{Location: loaded.Location, Metadata: loaded.Metadata}, nil
}
