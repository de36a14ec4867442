package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/state"
)

// Destination is the side that holds the replicas.
type Destination struct {
	Catalog   catalog.Catalog
	Store     store.Store
	Warehouse string
	// Records, if set, holds the registry in place of Warehouse, so that other commands do not find a rehearsal's replica.
	Records string
	Index   *ledger.Index
	// Lock is the config's, and is off at the source.
	Lock  config.Lock
	Views Views
	// AtSource says that this is the source, which a failback writes to, so that errors name the right side.
	AtSource bool
	// Keys open the tables that Iceberg encrypts, and wrap the keys of those that arrive.
	Keys keyring.Side

	// metadataStore, if set, is Store for the reading of metadata files.
	metadataStore store.Store
	// inHand, if set, is a version that Read need not read.
	inHand *Found
}

// AsSource is the destination as a side to read from, as on the way back.
func (d Destination) AsSource() Source {
	return Source{Catalog: d.Catalog, Access: scope.Access{Store: d.Store, Allow: []string{d.Warehouse}, Keys: d.Keys}}
}

// Registry lists the replicas in the warehouse.
func (d Destination) Registry() ledger.Registry {
	return ledger.Registry{Store: d.Store, Warehouse: cmp.Or(d.Records, d.Warehouse)}
}

// Ledger returns the receipts in a folder, as far as the index knows them.
func (d Destination) Ledger(folder string) *ledger.Ledger { return d.Index.Ledger(d.Store, folder) }

// OpenLedger reads the receipts of a replica.
func (d Destination) OpenLedger(ctx context.Context, folder string) (*ledger.Ledger, error) {
	l := d.Ledger(folder)
	return l, d.refresh(ctx, l)
}

// Receipts and registrations say where to write and delete. Whoever can edit one
// may have fewer rights than icemirror, so neither is believed about other places.

func (d Destination) refresh(ctx context.Context, l *ledger.Ledger) error {
	if err := l.Refresh(ctx); err != nil {
		return err
	}
	origin := l.Summary().Origin
	if origin == nil || d.Managed() || OwnsFolder(l) {
		return nil
	}
	err := fmt.Errorf("%w: the receipts are for %s, which is not their replica", state.ErrDamaged, origin.Folder)
	return &ledger.FileError{Path: l.ReceiptPath(1), Err: err}
}

// CheckRegistered refuses a folder of receipts in a place where icemirror begins no replica.
func (d Destination) CheckRegistered(receipts string) error {
	if Below(receipts, d.Warehouse) || Below(receipts, d.placements().Folder) {
		return nil
	}
	return fmt.Errorf("a registration in %s names %s, which is not a replica in this warehouse; "+
		"put the registration back as it was, or delete it", uri.Join(d.Warehouse, ledger.FolderName), receipts)
}

// FolderOf is the folder that an engine deletes when it drops the name, even without purging. Most catalogs have none.
func (d Destination) FolderOf(name catalog.Name) string {
	if folders, ok := d.Catalog.(catalog.Folders); ok {
		return folders.Folder(name)
	}
	return ""
}

// HowToDrop tells an operator how to take a name out of the catalog, and lose no file. The message calls the table what.
func (d Destination) HowToDrop(what string, name catalog.Name) string {
	if folder := d.FolderOf(name); folder != "" {
		return fmt.Sprintf("move version-hint.text and the files v*.metadata.json out of %s (dropping %s would delete all its files)",
			uri.Join(folder, "metadata"), name)
	}
	return "drop " + what + " without purging"
}

// Load returns nil for a name that the catalog lacks.
func (d Destination) Load(ctx context.Context, name catalog.Name) (*catalog.Pointer, error) {
	pointer, err := d.Catalog.Load(ctx, name)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, d.catalogError(err)
	}
	return &pointer, nil
}

// Read reads the metadata that one of the destination's pointers stands for.
func (d Destination) Read(ctx context.Context, name catalog.Name, pointer catalog.Pointer) (Document, error) {
	if d.inHand != nil && pointer.Same(d.inHand.Pointer) {
		return d.inHand.Document, nil
	}
	return readPointer(ctx, d.Catalog, cmp.Or(d.metadataStore, d.Store), name, pointer, pointer.Location)
}

func (d Destination) catalogError(err error) error {
	if err == nil {
		return nil
	}
	side := "destination"
	if d.AtSource {
		side = "source"
	}
	err = fmt.Errorf("%s catalog: %w", side, err)
	if errors.Is(err, catalog.ErrUnsupported) {
		return &UnsupportedError{err}
	}
	return err
}

// LoadToCreate is Load for a caller that does nothing with an absent name but create it.
// A name that may be hidden passes for absent, since the create then fails.
func (d Destination) LoadToCreate(ctx context.Context, name catalog.Name) (*catalog.Pointer, error) {
	at, err := d.Load(ctx, name)
	if errors.Is(err, catalog.ErrHidden) {
		return nil, nil
	}
	return at, err
}

// withMetadata gives a catalog.Mirror the version that it is to replace. One that is lost must not stop the swap.
func (d Destination) withMetadata(ctx context.Context, from catalog.Pointer) catalog.Pointer {
	if _, ok := d.Catalog.(catalog.Mirror); ok {
		document, _ := ReadFile(ctx, d.Store, from.Location)
		from.Metadata = document.JSON
	}
	return from
}

// Expect comes before a folder is touched for a name that may not have it yet, since a catalog vends credentials only by name.
func (d Destination) Expect(name catalog.Name, folder string) {
	if vendor, ok := d.Catalog.(catalog.FolderVendor); ok && folder != "" {
		vendor.Expect(name, folder)
	}
}
