package replica

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/state"
)

// Source is the side that is only read.
type Source struct {
	Catalog catalog.Catalog
	scope.Access
	// StoreFor, if set, gives a table a store with credentials of its own.
	StoreFor func(catalog.Name) store.Store
}

// UnsupportedError is a table that icemirror cannot replicate, however often it tries.
type UnsupportedError struct{ Err error }

func (e *UnsupportedError) Error() string { return e.Err.Error() }
func (e *UnsupportedError) Unwrap() error { return e.Err }

// AccessTo returns the means to read one of the source's tables.
func (s Source) AccessTo(name catalog.Name) scope.Access {
	access := s.Access
	if s.StoreFor != nil {
		access.Store = s.StoreFor(name)
	}
	return access
}

// Read reads the metadata that one of the source's pointers stands for.
func (s Source) Read(ctx context.Context, name catalog.Name, pointer catalog.Pointer) (Document, error) {
	document, err := readPointer(ctx, s.Catalog, s.AccessTo(name).Store, name, pointer, s.pathOf(pointer))
	if err != nil {
		return document, fmt.Errorf("read the source's metadata: %w", err)
	}
	return document, nil
}

func (s Source) pathOf(pointer catalog.Pointer) string {
	if pointer.Location == "" {
		return ""
	}
	return s.Resolve(pointer.Location)
}

// Version is a version of a table that is to be replicated.
type Version struct {
	Document
	Pointer catalog.Pointer
	// Home is the bucket or folder that counts as the table's own.
	Home string
	// Observed is when it was seen to be current.
	Observed time.Time
	// CurrentOnly says that its catalog gives no other snapshot of a table than the current one.
	CurrentOnly bool
}

// Version reads the version at a pointer, and refuses one that cannot be replicated.
func (s Source) Version(ctx context.Context, name catalog.Name, pointer catalog.Pointer) (Version, error) {
	document, err := s.Read(ctx, name, pointer)
	if err != nil {
		return Version{}, err
	}
	if err := document.Replicable(); err != nil {
		return Version{}, &UnsupportedError{err}
	}
	limits, err := Destination{Catalog: s.Catalog, AtSource: true}.Limits(ctx)
	if err != nil {
		return Version{}, err
	}
	currentOnly := limits.CurrentOnly && document.ViewUUID == ""
	home := s.Home(cmp.Or(pointer.Location, document.Location), document.Location)
	return Version{Document: document, Pointer: pointer, Home: home, Observed: time.Now().UTC(), CurrentOnly: currentOnly}, nil
}

// Describe is the version as a recovery point records it.
func (v Version) Describe(name string) state.Source {
	described := state.Source{
		Table: name, Metadata: v.Pointer.Location, Revision: v.Pointer.Revision, MetadataSHA256: v.SHA256(), Home: v.Home,
		Committed: time.UnixMilli(v.LastUpdatedMS).UTC(), Observed: v.Observed, Snapshots: len(v.Snapshots),
	}
	if current := v.Current(); current == nil {
		described.Rows = new(int64(0))
	} else if totals := current.Summary; totals.TotalRecords.Known {
		described.Rows = new(totals.Rows())
		described.EqualityDeletes = totals.TotalEqualityDeletes.Value
	}
	return described
}
