package lifecycletest

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/router"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// Site is one side: a catalog, and the storage that holds its tables.
type Site struct {
	Kind Kind
	// Catalog and Storage are the properties for a config file.
	Catalog, Storage map[string]string
	Warehouse        string
	// Engine, if set, is a second reader at the end of each step. It returns the rows of each snapshot that has any.
	Engine func(t *testing.T, name catalog.Name) map[int64][]tabletest.Row

	files  store.Store
	client client
	// session is the store that the inspector reads.
	session   *session
	inspector *tabletest.Inspector
	// confirmed has the metadata locations that the engine has read.
	confirmed map[string]bool
}

// client uses a catalog as an engine does, through none of the product's catalog code.
type client interface {
	// names lists the tables and views of a namespace, which need not exist.
	names(t *testing.T, namespace string) []catalog.Name
	load(t *testing.T, name catalog.Name) version
	// create makes an empty table or a view like the draft. The catalog may choose its UUID and location.
	create(t *testing.T, name catalog.Name, draft document)
	commit(t *testing.T, name catalog.Name, from version, to document)
	drop(t *testing.T, name catalog.Name)
	// incarnation changes when the name is dropped, even if it is registered again at once.
	incarnation(t *testing.T, name catalog.Name) string
}

// version is what a catalog serves under a name.
type version struct {
	Location string   `json:"metadata-location"`
	Metadata document `json:"metadata"`
}

// forKind returns the first word for a table, and the second for a view.
func forKind(view bool, ofTable, ofView string) string {
	if view {
		return ofView
	}
	return ofTable
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSite(t *testing.T, kind Kind, storage map[string]string, warehouse string) *Site {
	files, err := router.New(storage)
	must(t, err)
	s := &Site{Kind: kind, Storage: storage, Warehouse: warehouse, files: files, session: &session{Store: files}}
	s.confirmed = map[string]bool{}
	s.inspector = tabletest.NewInspector(s.session)
	s.inspector.Confine(warehouse)
	return s
}

// read returns the version that a catalog of bare pointers serves.
func (s *Site) read(t *testing.T, location string) version {
	t.Helper()
	file, err := store.ReadAll(t.Context(), s.files, location)
	must(t, err)
	file, err = metadata.Plain(file)
	must(t, err)
	return version{location, decode[document](t, file)}
}

// write stores the next metadata file for such a catalog, and returns its location.
func (s *Site) write(t *testing.T, next document) string {
	t.Helper()
	number := len(get[[]document](next, "metadata-log"))
	location := fmt.Sprintf("%s/metadata/%05d-%s.metadata.json", get[string](next, "location"), number, uuid.NewString())
	must(t, s.files.Put(t.Context(), location, encode(next), store.CreateOnly))
	return location
}

// place gives a draft the location that Iceberg Java's catalogs choose.
func (s *Site) place(name catalog.Name, draft document) document {
	draft["location"] = encode(s.Warehouse + "/" + strings.Join(name.Levels(), "/"))
	return draft
}

// properties leaves out those in which Nessie reports its own state.
func (s *Site) properties(t *testing.T, name catalog.Name) map[string]string {
	properties := get[map[string]string](s.client.load(t, name).Metadata, "properties")
	maps.DeleteFunc(properties, func(name, _ string) bool { return strings.HasPrefix(name, "nessie.") })
	return properties
}

// contents is all that a reader gets from a table.
type contents struct {
	tabletest.State
	Columns []string
}

// scan reads every snapshot that the catalog serves, and fails on a path outside the site's warehouse.
func (s *Site) scan(t *testing.T, name catalog.Name) contents {
	t.Helper()
	s.session.served = s.client.load(t, name)
	state, err := s.inspector.Read(s.session.served.Location)
	if err != nil {
		t.Fatalf("reading %s through %s: %v", name, s.Kind.Name, err)
	}
	found := contents{State: state}
	for _, column := range get[[]document](currentSchema(s.session.served.Metadata), "fields") {
		found.Columns = append(found.Columns, get[string](column, "name"))
	}
	return found
}

// scanTwice is scan, which the site's engine must then agree with.
func (s *Site) scanTwice(t *testing.T, name catalog.Name) contents {
	t.Helper()
	found := s.scan(t, name)
	if location := s.session.served.Location; s.Engine != nil && !s.confirmed[location] {
		want := map[int64][]tabletest.Row{}
		for id, snapshot := range found.Snapshots {
			want[id] = snapshot.Rows
		}
		same(t, fmt.Sprintf("%s as an engine reads it through %s", name, s.Kind.Name), want, s.Engine(t, name))
		s.confirmed[location] = true
	}
	return found
}
