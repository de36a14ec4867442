package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

const registryFormat = 1

// Registry lists the replicas in a warehouse by table UUID, so that they can be
// found with no source, no catalog and no index, whatever they are now called.
type Registry struct {
	Store     store.Store
	Warehouse string
}

// Registration is a replica's entry under one pair of names. A rename adds another.
type Registration struct {
	Format int    `json:"format"`
	UUID   string `json:"uuid"`
	// Receipts is the ledger's folder.
	Receipts string `json:"receipts"`
	// Source and Table are the names at the source and at the destination.
	Source string `json:"source"`
	Table  string `json:"table"`
	View   bool   `json:"view,omitempty"`
}

func (r Registry) folder(names ...string) string {
	return uri.Join(r.Warehouse, append([]string{FolderName, "replicas"}, names...)...)
}

// A table's UUID is whatever text its writer chose, so only its digest enters a path.
func shortDigest(text string) string { return store.SHA256([]byte(text))[:32] }

func entryName(content []byte) string { return shortDigest(string(content)) + ".json" }

// IsRegistration reports whether a path is where a registry keeps an entry.
func IsRegistration(path string) bool {
	return strings.HasSuffix(uri.Dir(uri.Dir(path)), "/"+FolderName+"/replicas")
}

// RegistrationMatches reports whether an entry's content has the digest in its file's name.
func RegistrationMatches(path string, content []byte) bool {
	return uri.Base(path) == entryName(content)
}

// Add registers a replica. Doing so again changes nothing.
func (r Registry) Add(ctx context.Context, entry Registration) error {
	// In this order, the index never lacks a registration.
	if err := r.addToIndex(ctx, r.indexPaths(entry)); err != nil {
		return err
	}
	path, data := r.Encode(entry)
	return store.Ensure(ctx, r.Store, path, data)
}

// Encode returns an entry's file and its content, from which the file's name follows.
func (r Registry) Encode(entry Registration) (path string, data []byte) {
	entry.Format = registryFormat
	data, _ = json.Marshal(entry) // Strings and numbers always encode.
	return r.folder(shortDigest(entry.UUID), entryName(data)), data
}

// Find returns the entries of the table with this UUID. It fails if one is damaged.
func (r Registry) Find(ctx context.Context, uuid string) ([]Registration, error) {
	return r.readSound(ctx, r.folder(shortDigest(uuid)))
}

func (r Registry) readSound(ctx context.Context, folder string) ([]Registration, error) {
	entries, damaged, err := r.read(ctx, folder)
	if len(damaged) > 0 {
		return nil, damaged[0]
	}
	return entries, err
}

// All returns the entries of every replica that was ever begun in the warehouse, and the files of those that are damaged.
func (r Registry) All(ctx context.Context) ([]Registration, []*FileError, error) {
	return r.read(ctx, r.folder())
}

var errDamagedEntry = fmt.Errorf("%w: it does not match the digest in its name; run `icemirror verify --repair`", state.ErrDamaged)

func (r Registry) read(ctx context.Context, folder string) (entries []Registration, damaged []*FileError, _ error) {
	paths, err := store.Paths(ctx, r.Store, folder, "")
	if err != nil {
		return nil, nil, err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.HasSuffix(path, ".json") })
	contents, err := parallel.Map(ctx, batchReceipts, paths, func(ctx context.Context, path string) ([]byte, error) {
		content, err := store.ReadAll(ctx, r.Store, path)
		// No registration is that large. With no content it is reported as damaged, and the others are read.
		if errors.Is(err, limit.ErrExceeded) {
			return nil, nil
		}
		return content, err
	})
	if err != nil {
		return nil, nil, err
	}
	for i, path := range paths {
		var entry Registration
		_ = json.Unmarshal(contents[i], &entry)
		switch format := entry.Format; {
		case format > registryFormat:
			return nil, nil, fmt.Errorf("%s: registration format %d is newer than this icemirror reads (%d); upgrade it",
				path, format, registryFormat)
		case !RegistrationMatches(path, contents[i]):
			damaged = append(damaged, &FileError{path, errDamagedEntry})
		case format != 0:
			entries = append(entries, entry)
		}
	}
	return entries, damaged, nil
}
