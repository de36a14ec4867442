// Package scan reads and writes a table's rows, over icemirror's own stores and catalogs.
// It shares only the decompressors with package rewrite, so what it reads from a replica is independent evidence.
//
// Writers differ in what they leave out of metadata and how they spell it. One layer, in the
// files normal*.go, makes that uniform. The reader and iceberg-go, which writes, see only its result.
package scan

import (
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/store"
)

// Causes that callers tell apart with errors.Is. A file that is missing, or that
// the store would not give, has the store's own error and none of these.
var (
	// ErrCannotScan means that the table uses something which the reader lacks.
	// It is no sign of damage, and no proof that there is none.
	ErrCannotScan = errors.New("icemirror cannot scan this table")
	// ErrORC is the ErrCannotScan of a table with files in ORC.
	ErrORC = cannotScan(errors.New("it reads no ORC"))
	// ErrCannotWrite means that iceberg-go gave up on a commit, although the store
	// and the catalog did all that it asked.
	ErrCannotWrite = errors.New("iceberg-go cannot write to this table")
	// ErrDamaged is the cause of every *DamageError.
	ErrDamaged = errors.New("damaged")
)

// DamageError names a file that is not well formed, whatever engine reads it.
type DamageError struct {
	Path   string
	Reason error
}

func (e *DamageError) Error() string { return fmt.Sprintf("%s is damaged: %v", e.Path, e.Reason) }

// Unwrap returns ErrDamaged.
func (e *DamageError) Unwrap() error { return ErrDamaged }

// unreadable is the error for a file that could not be decoded. That is damage, unless the reader lacks something or met a limit.
func unreadable(path string, reason error) error {
	switch {
	case errors.Is(reason, ErrCannotScan):
		return reason
	case errors.Is(reason, limit.ErrExceeded):
		return cannotScan(fmt.Errorf("%s: %w", path, reason))
	}
	return &DamageError{path, reason}
}

func cannotScan(reason error) error { return fmt.Errorf("%w: %w", ErrCannotScan, reason) }

// Table is one version of a table, which moves on with its own commits. Scans
// may run at the same time as each other, but not as a commit.
type Table struct {
	// Resolve, if set, gives one spelling for all paths that lead to one file, and a delete meets its
	// data file in any of them. Otherwise their texts must be equal, as the specification says.
	Resolve func(recorded string) string

	store   store.Store
	meta    *normal
	pointer catalog.Pointer
	keys    *keyring.Keyring

	// catalog is nil for a table that can only be read.
	catalog catalog.Catalog
	name    catalog.Name
}

// Open reads a metadata file. Every path that it leads to goes to the store as recorded.
func Open(ctx context.Context, s store.Store, metadataLocation string) (*Table, error) {
	file, err := store.ReadAll(ctx, s, metadataLocation)
	if err != nil {
		return nil, err
	}
	return Parse(s, metadataLocation, file)
}

// Parse is Open for a metadata file that has been read.
func Parse(s store.Store, metadataLocation string, file []byte) (*Table, error) {
	meta, err := readMetadata(metadataLocation, file)
	if err != nil {
		return nil, err
	}
	keys := keyring.New(keyring.Side{}, meta.Table)
	return &Table{store: s, meta: meta, keys: keys, pointer: catalog.Pointer{Location: metadataLocation}}, nil
}

// Load opens a catalog's table, so that it can be written too.
func Load(ctx context.Context, s store.Store, c catalog.Catalog, name catalog.Name) (*Table, error) {
	pointer, err := c.Load(ctx, name)
	if err != nil {
		return nil, err
	}
	t, err := Open(ctx, s, pointer.Location)
	if err != nil {
		return nil, err
	}
	t.catalog, t.name, t.pointer = c, name, pointer
	return t, nil
}

// Snapshots returns the ids of the retained snapshots.
func (t *Table) Snapshots() []int64 {
	var ids []int64
	for _, s := range t.meta.Snapshots {
		ids = append(ids, s.ID)
	}
	return ids
}

// recovered turns a panic into an error. One flipped bit can make Arrow panic.
func recovered(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return run()
}
