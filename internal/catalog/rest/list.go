package rest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/parallel"
)

const parallelListings = 8

type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

type page struct {
	Namespaces  [][]string   `json:"namespaces"`
	Identifiers []identifier `json:"identifiers"`
	Next        string       `json:"next-page-token"`
}

func (c *restCatalog) Namespaces(ctx context.Context) ([][]string, error) {
	routes, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	var all [][]string
	for parents := [][]string{nil}; len(parents) > 0; {
		children, err := parallel.Map(ctx, parallelListings, parents, func(ctx context.Context, parent []string) ([][]string, error) {
			return c.children(ctx, routes, parent)
		})
		if err != nil {
			return nil, err
		}
		parents = slices.Concat(children...)
		all = append(all, parents...)
	}
	slices.SortFunc(all, slices.Compare)
	return slices.CompactFunc(all, slices.Equal), nil
}

func (c *restCatalog) children(ctx context.Context, routes *routes, parent []string) ([][]string, error) {
	query := url.Values{}
	if parent != nil {
		query.Set("parent", strings.Join(parent, routes.separator))
	}
	listed, err := c.pages(ctx, routes, routes.root+"/namespaces", query)
	// Flat catalogs reject the question, and a namespace may be dropped meanwhile.
	if parent != nil && (notServed(err) || errors.Is(err, catalog.ErrNotFound)) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("list the namespaces below %q in the REST catalog: %w", parent, err)
	}
	// Other flat catalogs ignore it, and answer with the top level again.
	return slices.DeleteFunc(listed.Namespaces, func(child []string) bool {
		return len(child) <= len(parent) || !slices.Equal(child[:len(parent)], parent)
	}), nil
}

func (c *restCatalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	routes, address, err := c.locateNamespace(ctx, namespace)
	if err != nil {
		return nil, err
	}
	tables, err := c.pages(ctx, routes, address+"/tables", url.Values{})
	if err != nil {
		return nil, fmt.Errorf("list the tables of %q in the REST catalog: %w", namespace, err)
	}
	views, err := c.views(ctx, routes, namespace, address)
	if err != nil {
		return nil, fmt.Errorf("list the views of %q in the REST catalog: %w", namespace, err)
	}
	var entries []catalog.Entry
	for i, id := range slices.Concat(tables.Identifiers, views) {
		name := catalog.Name{Namespace: slices.Clone(namespace), Table: id.Name, View: i >= len(tables.Identifiers)}
		entries = append(entries, catalog.Entry{Name: name})
	}
	return entries, nil
}

// views gives none if the server will not list them, so that the namespace's tables go ahead.
func (c *restCatalog) views(ctx context.Context, routes *routes, namespace []string, address string) ([]identifier, error) {
	if !routes.serves(listViews) {
		return nil, nil
	}
	listed, err := c.pages(ctx, routes, address+"/views", url.Values{})
	switch {
	case answered(err, http.StatusForbidden):
		c.warnOnce("views are left out unless named in full, since they may not be listed; on Polaris, grant VIEW_LIST",
			catalog.Name{Namespace: namespace, Table: "*"}, err)
	case answered(err, http.StatusNotFound), notServed(err):
		// The server has no views.
	default:
		return listed.Identifiers, err
	}
	return nil, nil
}

// WarnTo names the log for what is worth knowing and stops nothing. It is called before any other method.
func (c *restCatalog) WarnTo(log *slog.Logger) { c.client.log = log }

func (c *restCatalog) warnOnce(message string, about catalog.Name, cause error) {
	if _, said := c.client.warned.LoadOrStore(message+about.String(), true); !said {
		c.client.log.Warn(message, "table", about.String(), "cause", cause)
	}
}

// pages joins all pages of a listing.
func (c *restCatalog) pages(ctx context.Context, routes *routes, address string, query url.Values) (page, error) {
	if routes.pageSize != "" {
		query.Set("pageSize", routes.pageSize)
		query.Set("pageToken", "") // An empty token asks for paging.
	}
	var all page
	followed := map[string]bool{}
	for {
		pageAddress := address
		if len(query) > 0 {
			pageAddress += "?" + strings.ReplaceAll(query.Encode(), "+", "%20") // As in escape.
		}
		next, err := get[page](ctx, c.client, pageAddress)
		if err != nil && len(followed) > 0 && (notServed(err) || answered(err, http.StatusNotFound)) {
			err = errors.New("a later page: " + err.Error()) // Half a listing must not pass for none.
		}
		if err != nil {
			return page{}, err
		}
		all.Namespaces = append(all.Namespaces, next.Namespaces...)
		all.Identifiers = append(all.Identifiers, next.Identifiers...)
		if next.Next == "" {
			return all, nil
		}
		if followed[next.Next] {
			return page{}, errors.New("the catalog sent the same page token twice")
		}
		followed[next.Next] = true
		query.Set("pageToken", next.Next)
	}
}
