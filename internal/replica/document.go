package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

var errNotMetadata = errors.New("not a metadata file")

// Document is a metadata file, read.
type Document struct {
	*metadata.Table
	// JSON is the file's content, decompressed.
	JSON []byte
	// Stored is when the store took the file, by its own clock, if it was read from one.
	Stored time.Time
}

// Parse reads the content of a metadata file, plain or compressed.
func Parse(data []byte) (document Document, err error) {
	if document.JSON, err = metadata.Plain(data); err == nil {
		document.Table, err = metadata.Parse(document.JSON)
	}
	if errors.Is(err, limit.ErrExceeded) {
		return Document{}, err
	} else if err != nil {
		return Document{}, fmt.Errorf("%w%.0w", err, errNotMetadata)
	}
	return document, nil
}

// ReadFile reads a metadata file.
func ReadFile(ctx context.Context, s store.Store, path string) (Document, error) {
	data, object, err := store.ReadObject(ctx, s, path)
	if err != nil {
		return Document{}, err
	}
	document, err := Parse(data)
	if err != nil {
		return Document{}, fmt.Errorf("%s: %w", path, err)
	}
	document.Stored = object.Modified
	return document, nil
}

// IsLost reports whether an error from reading metadata says that the file is gone or is no metadata.
func IsLost(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, errNotMetadata)
}

// readPointer reads the metadata that a catalog points at, from the path given. It prefers
// the file, because a catalog that sends metadata along may have dropped fields from it.
func readPointer(ctx context.Context, c catalog.Catalog, s store.Store, name catalog.Name, at catalog.Pointer, path string) (Document, error) {
	if path == "" {
		return Parse(at.Metadata)
	}
	document, err := ReadFile(ctx, s, path)
	if !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDenied) {
		return document, err
	}
	if describer, ok := c.(catalog.Describer); ok && at.Metadata == nil {
		if full, err := describer.Describe(ctx, name); err == nil && full.Same(at) {
			at = full
		}
	}
	if at.Metadata == nil {
		return document, err
	}
	return Parse(at.Metadata)
}

// SHA256 is the digest of the plain JSON.
func (d Document) SHA256() string { return store.SHA256(d.JSON) }

// Identity is the table's UUID, or one made from its location if it is too old to have any.
func (d Document) Identity() string { return cmp.Or(d.UUID(), d.locationUUID()) }

func (d Document) locationUUID() string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(uri.Canonical(d.Location))).String()
}

// Is reports whether this is the table that a replica was begun from. An old
// table is given a UUID by its next commit, and stays the same table.
func (d Document) Is(origin *state.Origin) bool {
	return slices.Contains(d.Identities(), origin.UUID)
}

// Identities are the UUIDs by which Is knows the table.
func (d Document) Identities() []string { return []string{d.UUID(), d.locationUUID()} }

// fileNumber reads the count of versions with which writers begin a metadata file's name, as in 00042-… or v42.
func fileNumber(path string) int64 {
	name := strings.TrimPrefix(uri.Base(path), "v")
	number, _ := strconv.ParseInt(name[:max(strings.IndexAny(name, "-."), 0)], 10, 64)
	return number
}

func isMetadataFile(path string) bool { return strings.Contains(uri.Base(path), ".metadata.json") }
