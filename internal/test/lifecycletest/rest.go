package lifecycletest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog"
)

// restClient speaks the REST protocol. The product reaches the server through its proxy, which counts drops.
type restClient struct {
	root, token string
	views       bool

	mu    sync.Mutex
	drops map[string]int // by the last three parts of the path
}

// REST returns a site on the running server that the properties lead to. They may hold a token, but no other login.
func REST(t *testing.T, kind Kind, properties, storage map[string]string, warehouse string) *Site {
	s := newSite(t, kind, storage, warehouse)
	c := &restClient{root: properties["uri"] + "/v1", token: properties["token"], views: kind.Views, drops: map[string]int{}}
	config := c.call(t, http.MethodGet, "/config?warehouse="+url.QueryEscape(properties["warehouse"]), nil)
	defaults, overrides := get[document](config, "defaults"), get[document](config, "overrides")
	if prefix := cmp.Or(get[string](overrides, "prefix"), get[string](defaults, "prefix")); prefix != "" {
		c.root += "/" + prefix
	}
	s.client, s.Catalog = c, maps.Clone(properties)
	s.Catalog["uri"] = c.startProxy(t, properties["uri"])
	return s
}

func (c *restClient) startProxy(t *testing.T, address string) string {
	target, err := url.Parse(address)
	must(t, err)
	proxy := httptest.NewUnstartedServer(nil)
	host := proxy.Listener.Addr().String()
	proxy.Config.Handler = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
			r.Out.Header.Del("Accept-Encoding")
			if r.In.Method == http.MethodDelete {
				parts := strings.Split(r.In.URL.Path, "/")
				c.mu.Lock()
				defer c.mu.Unlock()
				c.drops[path.Join(parts[len(parts)-3:]...)]++
			}
		},
		// A server's configuration may send its clients to its own address.
		ModifyResponse: func(r *http.Response) error {
			if !strings.HasSuffix(r.Request.URL.Path, "/v1/config") {
				return nil
			}
			defer r.Body.Close()
			body, err := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(target.Host), []byte(host))))
			r.Header.Del("Content-Length")
			return err
		},
	}
	proxy.Start()
	t.Cleanup(proxy.Close)
	return proxy.URL + target.Path
}

// call fails the test on an error status that is not tolerated.
func (c *restClient) call(t *testing.T, method, path string, body document, tolerated ...int) document {
	t.Helper()
	var sent io.Reader = http.NoBody
	if body != nil {
		sent = bytes.NewReader(encode(body))
	}
	request, err := http.NewRequestWithContext(t.Context(), method, c.root+path, sent)
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	if slices.Contains(tolerated, response.StatusCode) || response.StatusCode == http.StatusNoContent {
		return nil
	}
	if response.StatusCode != http.StatusOK {
		t.Fatalf("the outside client's %s %s got %s: %.1000s", method, path, response.Status, answer)
	}
	return decode[document](t, answer)
}

func noun(view bool) string { return forKind(view, "tables", "views") }

func collection(namespace string, view bool) string {
	return "/namespaces/" + url.PathEscape(namespace) + "/" + noun(view)
}

func address(name catalog.Name) string {
	return collection(name.Namespace[0], name.View) + "/" + url.PathEscape(name.Table)
}

func (c *restClient) names(t *testing.T, namespace string) (names []catalog.Name) {
	for _, view := range slices.Compact([]bool{false, c.views}) {
		listed := c.call(t, http.MethodGet, collection(namespace, view), nil, http.StatusNotFound)
		for _, name := range get[[]catalog.Name](listed, "identifiers") {
			name.View = view
			names = append(names, name)
		}
	}
	return names
}

func (c *restClient) load(t *testing.T, name catalog.Name) version {
	t.Helper()
	return decode[version](t, encode(c.call(t, http.MethodGet, address(name), nil)))
}

func (c *restClient) create(t *testing.T, name catalog.Name, draft document) {
	namespace := document{"namespace": encode(name.Namespace), "properties": []byte("{}")}
	c.call(t, http.MethodPost, "/namespaces", namespace, http.StatusConflict)
	request := document{"name": encode(name.Table), "schema": []byte(schema)}
	if name.View {
		request["view-version"], request["properties"] = encode(currentVersion(draft)), draft["properties"]
	} else {
		request["properties"] = encode(map[string]string{"format-version": string(draft["format-version"])})
		request["stage-create"] = encode(false)
	}
	c.call(t, http.MethodPost, collection(name.Namespace[0], name.View), request)
}

func (c *restClient) commit(t *testing.T, name catalog.Name, from version, to document) {
	t.Helper()
	request := tableCommit
	if name.View {
		request = viewCommit
	}
	c.call(t, http.MethodPost, address(name), request(from.Metadata, to))
}

func (c *restClient) drop(t *testing.T, name catalog.Name) {
	c.call(t, http.MethodDelete, address(name)+"?purgeRequested=false", nil)
}

func (c *restClient) incarnation(_ *testing.T, name catalog.Name) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fmt.Sprint(c.drops[path.Join(name.Namespace[0], noun(name.View), name.Table)], " drops")
}
