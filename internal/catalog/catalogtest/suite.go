package catalogtest

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// suite is one case's view of the subject.
type suite struct {
	Subject
	t         *testing.T
	namespace string
}

// table is a table or view that a case has created.
type table struct {
	name    catalog.Name
	history *History
	first   catalog.Version
	pointer catalog.Pointer
}

func (s *suite) name(table string) catalog.Name {
	return catalog.Name{Namespace: []string{s.namespace}, Table: table}
}

func (s *suite) must(err error) {
	s.t.Helper()
	Must(s.t, err)
}

func (s *suite) wantError(what string, got, want error) {
	s.t.Helper()
	if !errors.Is(got, want) {
		s.t.Fatalf("%s: got error %v, want %q", what, got, want)
	}
}

// begin finds a folder for a new table, as a replication pass does.
func (s *suite) begin(name catalog.Name) (*History, error) {
	s.t.Helper()
	history := NewHistory(uri.Join(s.Warehouse, name.Namespace...))
	history.View = name.View
	placer, places := s.Catalog.(catalog.Placer)
	if !places {
		history.Folder = uri.Join(history.Folder, "t-"+history.UUID[:8])
		return history, nil
	}
	placement, err := placer.Place(s.t.Context(), name, history.UUID)
	if err != nil {
		return nil, err
	}
	again, err := placer.Place(s.t.Context(), name, history.UUID)
	if err != nil || again != placement {
		s.t.Fatalf("Place(%s) gave %v, and then %v, %v", name, placement, again, err)
	}
	history.Folder = placement.Folder
	return history, nil
}

func (s *suite) write(history *History, n int) catalog.Version {
	s.t.Helper()
	version := history.Version(n)
	s.must(s.Store.Put(s.t.Context(), version.Location, version.Metadata, store.CreateOnly))
	return version
}

func (s *suite) tryCreate(name catalog.Name) (table, error) {
	s.t.Helper()
	history, err := s.begin(name)
	if err != nil {
		return table{}, err
	}
	created := table{name: name, history: history, first: s.write(history, 0)}
	created.pointer, err = s.Catalog.Create(s.t.Context(), name, created.first)
	return created, err
}

func (s *suite) create(name catalog.Name) table {
	s.t.Helper()
	created, err := s.tryCreate(name)
	s.must(err)
	s.wantPointer(name, created.pointer, created.first)
	return created
}

// advance swaps to version n from the pointer that the last write returned.
func (s *suite) advance(tbl *table, n int) catalog.Version {
	s.t.Helper()
	version := s.write(tbl.history, n)
	pointer, err := s.Catalog.Swap(s.t.Context(), tbl.name, tbl.pointer, version)
	s.must(err)
	if pointer.Same(tbl.pointer) {
		s.t.Fatalf("Swap left the pointer at %s", pointer.Location)
	}
	s.wantPointer(tbl.name, pointer, version)
	tbl.pointer = pointer
	return version
}

// wantAt goes by the file's content, since some catalogs point to a copy of their own.
func (s *suite) wantAt(name catalog.Name, want catalog.Version) catalog.Pointer {
	s.t.Helper()
	pointer, err := s.Catalog.Load(s.t.Context(), name)
	s.must(err)
	file, err := store.ReadAll(s.t.Context(), s.Store, pointer.Location)
	s.must(err)
	plain, err := metadata.Plain(file)
	s.must(err)
	parsed, err := metadata.Parse(plain)
	s.must(err)
	if got := parsed.Properties[metadata.Point]; got != want.Location {
		s.t.Fatalf("%s is at %s, want %s", name, got, want.Location)
	}
	return pointer
}

func (s *suite) wantPointer(name catalog.Name, returned catalog.Pointer, want catalog.Version) {
	s.t.Helper()
	if loaded := s.wantAt(name, want); !loaded.Same(returned) {
		s.t.Fatalf("the write returned %s (%s), but Load gives %s (%s)", returned.Location, returned.Revision, loaded.Location, loaded.Revision)
	}
}

func (s *suite) wantMissing(name catalog.Name) {
	s.t.Helper()
	_, err := s.Catalog.Load(s.t.Context(), name)
	s.wantError("Load of "+name.String(), err, catalog.ErrNotFound)
}

func (s *suite) wantListed(namespace []string, names ...catalog.Name) {
	s.t.Helper()
	namespaces, err := s.Catalog.Namespaces(s.t.Context())
	s.must(err)
	if !slices.ContainsFunc(namespaces, func(n []string) bool { return slices.Equal(n, namespace) }) {
		s.t.Fatalf("Namespaces gives %q, without %q", namespaces, namespace)
	}
	got, err := s.Catalog.List(s.t.Context(), namespace)
	s.must(err)
	var want []catalog.Entry
	for _, name := range names {
		entry := catalog.Entry{Name: name}
		if lister, ok := s.Catalog.(catalog.PointerLister); ok {
			pointer, err := s.Catalog.Load(s.t.Context(), name)
			s.must(err)
			entry.Name.Table, entry.Location = lister.ListedAs(name.Table), pointer.Location
		}
		want = append(want, entry)
	}
	byName := cmpopts.SortSlices(func(a, b catalog.Entry) bool { return a.Name.Table < b.Name.Table })
	if diff := cmp.Diff(want, got, byName, cmpopts.EquateEmpty()); diff != "" {
		s.t.Fatalf("List(%q) (-want +got):\n%s", namespace, diff)
	}
}
