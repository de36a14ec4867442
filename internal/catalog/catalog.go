// Package catalog is what icemirror needs of an Iceberg catalog: the names in
// it, and a pointer for each name that can be moved to a file that we wrote.
package catalog

import (
	"context"
	"errors"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// Causes that callers tell apart with errors.Is.
var (
	// ErrNotFound means that the catalog answered, and has no such name.
	ErrNotFound = errors.New("not in the catalog")
	// ErrConflict means that the name is taken, or that its pointer has moved.
	ErrConflict = errors.New("changed by someone else")
	// ErrDenied means that the credentials are wrong or lack a permission.
	ErrDenied = errors.New("access denied")
	// ErrUnsupported means that this catalog cannot do what was asked, and did nothing.
	ErrUnsupported = errors.New("not supported")
)

// Reader is the part of a catalog that changes nothing.
type Reader interface {
	// Namespaces returns every namespace, nested ones included.
	Namespaces(ctx context.Context) ([][]string, error)

	// List returns all that is directly in a namespace, Iceberg or not.
	List(ctx context.Context, namespace []string) ([]Entry, error)

	// Load returns a name's pointer, in one call to the service.
	Load(ctx context.Context, name Name) (Pointer, error)
}

// Catalog is safe for concurrent use.
//
// A write that returns an error, even ErrConflict, may have taken effect: a
// retried success looks like a conflict. Callers Load again to find out.
type Catalog interface {
	Reader

	// Create registers a metadata file under a new name, creating its namespace
	// if need be. It returns the pointer as Load now would.
	Create(ctx context.Context, name Name, to Version) (Pointer, error)

	// Swap moves a pointer that Load gave as from, or fails with ErrConflict. It
	// returns the pointer as Load now would. Its Location is not to's if the
	// catalog keeps metadata files of its own.
	Swap(ctx context.Context, name Name, from Pointer, to Version) (Pointer, error)

	// Rename creates the new namespace if need be, and moves no file.
	Rename(ctx context.Context, from, to Name) error

	// Drop forgets a name. It never deletes a file that Create or Swap was given,
	// or that such a file reaches.
	Drop(ctx context.Context, name Name) error

	// Conditional reports whether the service itself refuses a stale Swap. If
	// not, Swap checks just before and after, which leaves a short window.
	Conditional(ctx context.Context) (bool, error)

	Close() error
}

// Entry is one thing in a namespace.
type Entry struct {
	Name Name
	// Foreign says what the entry is if not Iceberg, such as "a Delta table".
	Foreign string
	// Location is that of the pointer which Load would give. Only a PointerLister sets it.
	Location string
}

// PointerLister is a catalog whose List gives each entry's Location, for at most one call for EntriesPerCall entries.
type PointerLister interface {
	// ListedAs is the spelling in which List gives a table's name.
	ListedAs(table string) string
}

// Relister is a PointerLister that can list a namespace again with no new memory for what has not changed.
type Relister interface {
	// Relist is List, given an earlier answer for the same namespace. It does not change that, and may return it.
	Relist(ctx context.Context, namespace []string, earlier []Entry) ([]Entry, error)
}

// EntriesPerCall is the largest page that Glue gives. Hive is asked for as many.
const EntriesPerCall = 100

// Pointer is a catalog's record of a table's or view's current metadata.
type Pointer struct {
	Location string
	// Revision tells apart files that had the same Location at different times.
	// It is empty where metadata file names are never used again.
	Revision string
	// Token is what the catalog needs back in Swap. It may change while the table does not.
	Token string
	// Metadata is the JSON, if the catalog sent it along. The file at Location is the better source.
	Metadata []byte
}

// Same reports whether two pointers stand for the same metadata.
func (p Pointer) Same(other Pointer) bool {
	return p.At(other.Location) && p.Revision == other.Revision
}

// At reports whether a pointer leads to a file. A catalog may spell its path otherwise than it was given.
func (p Pointer) At(file string) bool {
	return p.Location == file || uri.Canonical(p.Location) == uri.Canonical(file)
}

// Version is a metadata file that is already stored, and its plain JSON.
type Version struct {
	Location string
	Metadata []byte
	// Live says that the table which it replaces may have writers. A catalog that has several ways to swap takes a conditional one if it can.
	Live bool
}

// Placer is a catalog that has a say in where a table's files go.
type Placer interface {
	// Place reserves name if need be, and returns the folder for the files of the
	// table with this UUID. Asking again gives the same answer, and Load gives
	// ErrNotFound until Create.
	Place(ctx context.Context, name Name, uuid string) (Placement, error)
	// Placements is what all placements share: a folder that holds them, or that they are managed.
	Placements() Placement
}

// Placement is a folder that a catalog chose.
type Placement struct {
	Folder string
	// Managed folders cannot be listed and belong to the service, so receipts go elsewhere.
	Managed bool
}

// Admitter is a catalog that cannot hold every name that Load accepts.
type Admitter interface {
	// Admit returns the ErrUnsupported that Create would give for this name, and writes nothing.
	Admit(ctx context.Context, name Name) error
}

// Folders is a catalog in which a name is a folder. An engine's drop deletes all of it, with or without purge.
type Folders interface {
	Folder(name Name) string
}

// Describer is a catalog whose Load may leave out Metadata that it has sent before.
type Describer interface {
	// Describe is Load with the Metadata.
	Describe(ctx context.Context, name Name) (Pointer, error)
}

// Rebuilder is a catalog whose Swap may replay changes instead of taking our file.
type Rebuilder interface {
	// Rebuilds reports whether it does. It then cannot add snapshots older than the table's newest.
	Rebuilds(ctx context.Context) (bool, error)
}

// Vendor is a catalog that hands out storage credentials for its tables.
type Vendor interface {
	// Store returns a store for one table's files. It calls the catalog only once
	// a file is touched, and again when the credentials near their end or are denied.
	// Like a back end, it leaves retrying, and resuming a download, to a wrapper.
	//
	// open lays the vended storage properties over the configured ones. They are
	// empty if the catalog vends none, and never come from the table's own properties.
	Store(name Name, open func(props map[string]string) (store.Store, error)) store.Store
}
