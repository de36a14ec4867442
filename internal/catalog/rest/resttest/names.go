package resttest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/store"
)

const separator = "\x1f"

type key struct{ namespace, name string }

func (k key) String() string { return strings.ReplaceAll(k.namespace, separator, ".") + "." + k.name }

// resolve returns a name as the server spells it.
func (s *Server) resolve(name key) key {
	for namespace := range s.namespaces {
		if s.rules.sameName(namespace, name.namespace) {
			name.namespace = namespace
		}
	}
	for held := range s.entries {
		if held.namespace == name.namespace && s.rules.sameName(held.name, name.name) {
			return held
		}
	}
	return name
}

type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

func (i identifier) key() key { return key{strings.Join(i.Namespace, separator), i.Name} }

var errExists = failure{http.StatusConflict, "AlreadyExistsException", "already exists"}

func (s *Server) needNamespace(namespace string) error {
	if s.namespaces[namespace] == nil {
		return failure{http.StatusNotFound, "NoSuchNamespaceException", "no such namespace"}
	}
	return nil
}

func parentOf(namespace string) string {
	return namespace[:max(0, strings.LastIndex(namespace, separator))]
}

type namespaceBody struct {
	Namespace  []string          `json:"namespace"`
	Properties map[string]string `json:"properties"`
}

func sendPage[T any](w http.ResponseWriter, r *http.Request, size int, field string, all []T) error {
	// The token has characters that a client must escape.
	start, _ := strconv.Atoi(strings.TrimPrefix(r.FormValue("pageToken"), "a+b/ "))
	all, next := all[min(start, len(all)):], "null"
	if size > 0 && len(all) > size {
		all, next = all[:size], fmt.Sprintf(`"a+b/ %d"`, start+size)
	}
	list, err := json.Marshal(append([]T{}, all...))
	fmt.Fprintf(w, `{%q:%s,"next-page-token":%s}`, field, list, next)
	return err
}

// tables serves either tables or views, which share their names.
type tables struct {
	*Server
	view bool
}

func (t tables) find(name key) (entry, error) {
	found, ok := t.entries[name]
	switch {
	case ok && found.view == t.view:
		return found, nil
	case t.view:
		return found, failure{http.StatusNotFound, "NoSuchViewException", "no such name"}
	}
	return found, failure{http.StatusNotFound, "NoSuchTableException", "no such name"}
}

func (s *Server) named(r *http.Request) key {
	return s.resolve(key{r.PathValue("namespace"), r.PathValue("table") + r.PathValue("view")})
}

func (t tables) list(w http.ResponseWriter, r *http.Request) error {
	namespace := t.named(r).namespace
	if err := t.needNamespace(namespace); err != nil {
		return err
	}
	if err := t.rules.admitListOfViews(); err != nil && t.view {
		return err
	}
	var found []identifier
	for name, held := range t.entries {
		if name.namespace == namespace && held.view == t.view {
			found = append(found, identifier{strings.Split(name.namespace, separator), name.name})
		}
	}
	slices.SortFunc(found, func(a, b identifier) int { return strings.Compare(a.Name, b.Name) })
	return sendPage(w, r, t.options.PageSize, "identifiers", found)
}

func (t tables) load(w http.ResponseWriter, r *http.Request) error {
	found, err := t.find(t.named(r))
	if err != nil {
		return err
	}
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(found.Location+r.URL.RawQuery)))
	w.Header().Set("ETag", etag)
	if r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	var vended Vended
	if t.options.Vend != nil && strings.Contains(r.Header.Get("X-Iceberg-Access-Delegation"), "vended-credentials") {
		vended = t.options.Vend()
	}
	return json.NewEncoder(w).Encode(struct {
		entry
		Vended
	}{found, vended})
}

func (t tables) register(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Name      string
		Location  string `json:"metadata-location"`
		Overwrite bool
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return err
	}
	name := t.resolve(key{r.PathValue("namespace"), body.Name})
	if err := cmp.Or(t.rules.admitName(name), t.needNamespace(name.namespace)); err != nil {
		return err
	}
	held, taken := t.entries[name]
	if taken && (!body.Overwrite || t.view || held.view) {
		return errExists
	}
	if err := t.rules.admitOverwrite(name); err != nil && taken {
		return err
	}
	file, err := store.ReadAll(r.Context(), t.options.Store, body.Location)
	if err != nil {
		return failure{http.StatusNotFound, "NotFoundException", err.Error()}
	}
	if file, err = metadata.Plain(file); err != nil {
		return err
	}
	if _, err := metadata.Parse(file); err != nil {
		return err
	}
	next := newEntry(body.Location, file, t.view)
	if err := validate(next.fields(), t.options.tolerance()); err != nil && t.options.Profile != "" {
		return err
	}
	if err := t.rules.admit(change{name: name, old: held, next: next}); err != nil {
		return err
	}
	t.entries[name] = next
	return json.NewEncoder(w).Encode(next)
}

func (t tables) drop(w http.ResponseWriter, r *http.Request) error {
	name := t.named(r)
	held, err := t.find(name)
	if err != nil {
		return err
	}
	purge, err := t.rules.purges(name, held, r.FormValue("purgeRequested"))
	if err == nil && purge {
		err = t.options.Store.List(r.Context(), held.folder, "", func(file store.Object) error {
			return t.options.Store.Delete(r.Context(), file.Path)
		})
	}
	if err != nil {
		return err
	}
	delete(t.entries, name)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// rename moves no file, and no server looks at locations for it.
func (t tables) rename(w http.ResponseWriter, r *http.Request) error {
	var body struct{ Source, Destination identifier }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return err
	}
	from, to := t.resolve(body.Source.key()), t.resolve(body.Destination.key())
	found, err := t.find(from)
	if err := cmp.Or(t.rules.admitName(to), err, t.needNamespace(to.namespace)); err != nil {
		return err
	}
	if _, taken := t.entries[to]; taken {
		return errExists
	}
	delete(t.entries, from)
	t.entries[to] = found
	w.WriteHeader(http.StatusNoContent)
	return nil
}
