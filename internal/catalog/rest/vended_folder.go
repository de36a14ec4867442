package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/store"
)

// locationTaken matches how Polaris and Lakekeeper refuse a folder that another table has.
var locationTaken = regexp.MustCompile(`(?i)conflicts with existing|LocationAlreadyTaken`)

func (c *restCatalog) FolderStore(folder string, open func(props map[string]string) (store.Store, error)) store.Store {
	ask := func(ctx context.Context) (*vended, error) {
		found, err := c.vendedForFolder(ctx, folder)
		if err == nil {
			return found, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// The cause is left out: that a name is not in the catalog says nothing about a file.
		why := fmt.Errorf("the catalog vends no credentials for %s (%s)%.0w", folder, err.Error(), store.ErrDenied)
		if transient(err) {
			return nil, fmt.Errorf("%w%.0w", why, store.ErrTransient)
		}
		return nil, lastingError{why}
	}
	return newVendedStore(folder, ask, open)
}

// vendedForFolder asks in the name of the table that has the folder. If none has, it stages the creation of one.
func (c *restCatalog) vendedForFolder(ctx context.Context, folder string) (*vended, error) {
	if c.client.delegation.value == "" {
		return nil, errors.New("header." + delegationHeader + " turns that off")
	}
	found, err := c.vendedForOwner(ctx, folder)
	if !errors.Is(err, errNoOwner) {
		return found, err
	}
	found, err = c.stage(ctx, c.folders.namesOf(folder)[0], folder)
	if err == nil || !locationTaken.MatchString(err.Error()) {
		return found, err
	}
	// The table has been renamed. Loading each table notes its folder.
	c.loadAll(ctx)
	if found, ownerErr := c.vendedForOwner(ctx, folder); !errors.Is(ownerErr, errNoOwner) {
		return found, ownerErr
	}
	return nil, err
}

var errNoOwner = errors.New("no table has the folder")

func (c *restCatalog) vendedForOwner(ctx context.Context, folder string) (*vended, error) {
	for _, name := range c.folders.namesOf(folder) {
		// No server is known to vend credentials that write to a view's folder.
		if name.View {
			continue
		}
		found, err := c.loadVended(ctx, name)
		switch {
		case errors.Is(err, catalog.ErrNotFound):
		case err != nil:
			return nil, c.blameSigning(ctx, name, fmt.Errorf("load %s: %w", name, err))
		case !found.covers(folder):
		case found.hasLogin():
			return found, nil
		default:
			return nil, c.blameSigning(ctx, name, fmt.Errorf("it gave none with %s", name))
		}
	}
	return nil, errNoOwner
}

func (c *restCatalog) loadAll(ctx context.Context) {
	// What cannot be listed or loaded leaves the refusal that led here standing.
	namespaces, _ := c.Namespaces(ctx)
	for _, namespace := range namespaces {
		entries, _ := c.List(ctx, namespace)
		parallel.Each(parallelListings, entries, func(entry catalog.Entry) { _, _ = c.load(ctx, entry.Name, false) })
	}
}

// stage begins the creation of a table, and never commits it. Most servers keep no record of that.
// Lakekeeper does, and holds the folder for the name until that is registered.
func (c *restCatalog) stage(ctx context.Context, name catalog.Name, folder string) (*vended, error) {
	name.View = false
	routes, address, err := c.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	if !routes.serves(createTable) {
		return nil, errors.New("it has no table there, and cannot stage one")
	}
	// Lakekeeper stages only in an empty folder, so one that has been written to needs the earlier staging.
	if slices.Contains(routes.endpoints, loadCredentials) {
		found, err := decodeVended(c.client.do(ctx, c.askingForCredentials(http.MethodGet, address+"/credentials")))
		if err == nil && found.hasLogin() && found.best(uri.Join(folder, "")) >= 0 {
			return found, nil
		}
	}
	found, err := c.stageInNamespace(ctx, routes, name, folder)
	if answered(err, http.StatusConflict) && !locationTaken.MatchString(err.Error()) {
		// The name is another table's, until the one in this folder replaces it.
		name.Table = "icemirror_staged_" + store.SHA256([]byte(folder))[:16]
		if found, err = c.stageInNamespace(ctx, routes, name, folder); err == nil {
			// Lakekeeper would keep the folder from the real name.
			// It cannot drop a staged table, but staging it elsewhere frees the folder.
			namespace, _ := routes.namespace(name.Namespace) // It has just been used.
			_, _ = c.client.do(ctx, c.staging(namespace, name, folder+"-unused"))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("stage %s: %w", name, err)
	}
	return found, nil
}

// stageInNamespace takes a namespace back if it was made for nothing.
func (c *restCatalog) stageInNamespace(ctx context.Context, routes *routes, name catalog.Name, folder string) (*vended, error) {
	address, err := routes.namespace(name.Namespace)
	if err != nil {
		return nil, err
	}
	found, err := c.postStaged(ctx, address, name, folder)
	if !errors.Is(err, catalog.ErrNotFound) {
		return found, err
	}
	if err := c.ensureNamespace(ctx, routes, name.Namespace); err != nil {
		return nil, err
	}
	if found, err = c.postStaged(ctx, address, name, folder); err != nil {
		// Servers refuse this if someone else has put a table there meanwhile.
		_ = c.DropNamespace(ctx, name.Namespace)
	}
	return found, err
}

func (c *restCatalog) staging(namespace string, name catalog.Name, folder string) request {
	r := c.askingForCredentials(http.MethodPost, namespace+"/tables")
	r.body, _ = json.Marshal(map[string]any{ // Strings always encode.
		"name": name.Table, "location": folder, "stage-create": true,
		"schema": json.RawMessage(`{"type":"struct","fields":[{"id":1,"name":"id","type":"long","required":false}]}`),
	})
	return r
}

func (c *restCatalog) postStaged(ctx context.Context, namespace string, name catalog.Name, folder string) (*vended, error) {
	r := c.staging(namespace, name, folder)
	found, err := decodeVended(c.client.do(ctx, r))
	if notServed(err) && c.offersSigning(ctx, r) {
		return nil, errRemoteSigning
	} else if err != nil {
		return nil, err
	}
	if found.MetadataFile != "" {
		// A server that ignores stage-create has made a table, which would take the name from the real one.
		if made, err := c.loadVended(ctx, name); err == nil && made.Metadata.UUID == found.Metadata.UUID {
			return nil, errors.Join(errors.New("the server creates a table when asked only to stage one"), c.drop(ctx, name))
		}
	}
	switch {
	case !found.hasLogin() && c.offersSigning(ctx, r):
		return nil, errRemoteSigning
	case !found.hasLogin():
		return nil, errors.New("the answer has none")
	case !found.covers(folder):
		return nil, fmt.Errorf("the server chooses the location itself, such as %s", found.Metadata.Location)
	}
	return found, nil
}

// covers reports whether the credentials reach a folder.
// Servers vend for a table's location, and for where its properties send writes.
func (v *vended) covers(folder string) bool {
	places := []string{v.Metadata.Location}
	for _, key := range metadata.PathProperties {
		places = append(places, v.Metadata.Properties[key])
	}
	return slices.ContainsFunc(places, func(place string) bool { return place != "" && uri.Within(folder, place) })
}
