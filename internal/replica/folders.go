package replica

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	uuidInFolder = 8
	// maxSegmentRunes keeps a folder's name within the 255 bytes that file systems allow.
	maxSegmentRunes = 60
)

// Below reports whether a path is in a folder, and cannot lead out of it.
func Below(path, folder string) bool {
	rest, within := uri.Cut(path, folder)
	return within && folder != "" && !slices.Contains(strings.Split(rest, "/"), "..")
}

// OwnsFolder is false for a folder that the catalog manages. That cannot be listed, and its receipts are elsewhere.
func OwnsFolder(l *ledger.Ledger) bool {
	origin := l.Summary().Origin
	return origin != nil && uri.Canonical(l.Folder()) == uri.Canonical(uri.Join(origin.Folder, ledger.FolderName))
}

// FolderFor is a table's folder in the warehouse.
func (d Destination) FolderFor(name catalog.Name, uuid string) string {
	segments := name.Levels()
	for i, level := range segments {
		segments[i] = Segment(level)
	}
	return uri.Join(d.Warehouse, segments...) + "-" + ShortID(uuid)
}

// NamespaceFolder is the folder below which the catalog wants a name's table, or empty if it may lie anywhere.
// It may create the namespace, so it is not for a dry run.
func (d Destination) NamespaceFolder(ctx context.Context, name catalog.Name) (string, error) {
	limiter, ok := d.Catalog.(catalog.Limiter)
	if !ok {
		return "", nil
	}
	folder, err := limiter.NamespaceFolder(ctx, name.Namespace)
	return folder, d.catalogError(err)
}

// ChooseFolder is FolderFor, unless the catalog wants the table in another part of the warehouse.
func (d Destination) ChooseFolder(ctx context.Context, name catalog.Name, uuid string) (string, error) {
	folder := d.FolderFor(name, uuid)
	namespace, err := d.NamespaceFolder(ctx, name)
	if Below(namespace, d.Warehouse) && !uri.Within(folder, namespace) {
		folder = uri.Join(namespace, uri.Base(folder))
	}
	return folder, err
}

// AccessFolder holds the record of a replica's grants. It goes by the folder of
// its receipts, which a rename leaves alone and a new table of the same name does not share.
func (d Destination) AccessFolder(receipts string) string {
	return uri.Join(d.Warehouse, ledger.FolderName, "access", store.SHA256([]byte(uri.Canonical(receipts)))[:32])
}

// ShortID is enough of a UUID to tell tables of one name apart.
func ShortID(uuid string) string {
	id := []rune(Segment(uuid))
	return string(id[:min(len(id), uuidInFolder)])
}

// Segment makes text safe as one folder's name on every store. Two texts may give the same.
func Segment(text string) string {
	runes := []rune(text)
	runes = runes[:min(len(runes), maxSegmentRunes)]
	for i, r := range runes {
		inner := i > 0 && i < len(runes)-1
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && (r != '.' || !inner) {
			runes[i] = '_'
		}
	}
	if safe := string(runes); safe != "" && !strings.HasPrefix(safe, ledger.FolderName) {
		return safe
	}
	return "_" + string(runes)
}
