package app

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/glue"
	"github.com/icemirror/icemirror/internal/catalog/hadoop"
	"github.com/icemirror/icemirror/internal/catalog/hive"
	"github.com/icemirror/icemirror/internal/catalog/rest"
	"github.com/icemirror/icemirror/internal/catalog/s3tables"
	"github.com/icemirror/icemirror/internal/catalog/sql"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/lock"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/fallback"
	"github.com/icemirror/icemirror/internal/store/kms"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/retry"
	"github.com/icemirror/icemirror/internal/store/router"
	"github.com/icemirror/icemirror/internal/store/scope"
)

// wrapper returns what turns a back end into a side's store.
func (l *Link) wrapper(side string, options Options) func(store.Store) store.Store {
	return func(s store.Store) store.Store {
		if options.Observe != nil {
			s = observe.Wrap(s, func(call observe.Call) { options.Observe(side, call) })
		}
		s = retry.Wrap(s, retry.Policy{OnThrottle: l.Pool.Throttled})
		if side == "source" {
			// No receipts are kept there, so nothing has checked that it honours a failback's create-only writes.
			s = store.LookFirst(s)
		}
		if options.Permit != nil {
			s = observe.Intercept(s, func(call observe.Call, proceed func() error) error {
				if err := options.Permit(side, call); err != nil {
					return err
				}
				return proceed()
			})
		}
		return l.wrappers.Store(side, s)
	}
}

// readOnly keeps the promise that the source is only read, whatever the code above it does.
func readOnly(s store.Store) store.Store {
	return observe.Intercept(s, func(call observe.Call, proceed func() error) error {
		switch call.Op {
		case observe.Open, observe.Stat, observe.List, observe.Folders:
			return proceed()
		default:
			return fmt.Errorf("%s %s: %w: the source is only read", call.Op, call.Path, store.ErrDenied)
		}
	})
}

func (l *Link) openSource(ctx context.Context, wrap func(store.Store) store.Store) error {
	side := l.Config.Source
	backEnd, err := router.New(side.Storage)
	if err != nil {
		return &SettingsError{"source.storage", err}
	}
	guard := func(s store.Store) store.Store { return readOnly(wrap(s)) }
	files := guard(backEnd)
	l.Source.Access = scope.Access{
		Store: files, ReadFrom: side.ReadFrom, Allow: side.Allow,
		Disk: func(roots ...string) store.Store { return guard(local.Confined(roots...)) },
	}
	if l.Source.Keys, err = kms.OpenSide(ctx, side.KMS, true); err != nil {
		return &SettingsError{"source.kms", err}
	}
	if l.Source.Catalog, err = openCatalog(ctx, side.Catalog, files); err != nil {
		return &SettingsError{"source.catalog", err}
	}
	if warner, ok := l.Source.Catalog.(interface{ WarnTo(*slog.Logger) }); ok {
		warner.WarnTo(l.Log)
	}
	l.Source.Catalog = l.wrappers.Catalog("source", l.Source.Catalog)
	if vendor, ok := l.Source.Catalog.(catalog.Vendor); ok {
		stores := newVending(side.Storage, backEnd)
		stores.vendor = vendor
		// Retries stand above the credentials, so that a download resumes with new ones and is still checked as a whole.
		l.Source.StoreFor = func(name catalog.Name) store.Store { return guard(stores.storeFor(name)) }
	}
	if vendor, ok := l.Source.Catalog.(catalog.FolderVendor); ok {
		l.sourceFolders = fallback.Store(folderVending{vendor, newVending(side.Storage, backEnd), "source.storage"}.choose)
	}
	return nil
}

func (l *Link) openDestination(ctx context.Context, wrap func(store.Store) store.Store) error {
	side := l.Config.Destination
	roots := []string{side.Warehouse}
	if side.Catalog["type"] == "hadoop" {
		roots = append(roots, side.Catalog["warehouse"])
	}
	files, err := router.New(side.Storage, roots...)
	if err != nil {
		return &SettingsError{"destination.storage", err}
	}
	l.Destination.Store, l.Destination.Warehouse = wrap(files), side.Warehouse
	l.Destination.Lock = side.Lock
	if l.Destination.Keys, err = kms.OpenSide(ctx, side.KMS, false); err != nil {
		return &SettingsError{"destination.kms", err}
	}
	if l.Destination.Catalog, err = openCatalog(ctx, side.Catalog, l.Destination.Store); err != nil {
		return &SettingsError{"destination.catalog", err}
	}
	if warner, ok := l.Destination.Catalog.(catalog.DefaultGranter); ok {
		warner.WarnTo(l.Log)
	}
	l.Destination.Catalog = l.wrappers.Catalog("destination", l.Destination.Catalog)
	if vendor, ok := l.Destination.Catalog.(catalog.FolderVendor); ok {
		l.Destination.Store = wrap(vendedWarehouse(vendor, newVending(side.Storage, files), side.Warehouse))
	}
	if side.Lock.IsOn() {
		l.Destination.Store = lock.OnWrite(l.Destination.Store, side.Lock, side.Warehouse, func(why error) {
			l.Log.Warn("the store refused a lock, so files are written without one; `icemirror doctor` says what is missing", "cause", why)
		})
	}
	return nil
}

func openCatalog(ctx context.Context, props config.Properties, files store.Store) (catalog.Catalog, error) {
	switch props["type"] {
	case "":
		return nil, nil
	case "sql":
		return sql.Open(ctx, props)
	case "hadoop":
		return hadoop.Open(ctx, props, files)
	case "rest":
		return rest.Open(ctx, props)
	case "glue":
		return glue.Open(ctx, props)
	case "s3tables":
		return s3tables.Open(ctx, props)
	case "hive":
		return hive.Open(ctx, props)
	}
	return nil, fmt.Errorf("there is no catalog of the type %q", props["type"])
}

func (l *Link) views() replica.Views {
	views := replica.Views{
		Tables: l.Selector, SourceCatalog: l.Config.SourceName(), DestinationCatalog: l.Config.Destination.Catalog["name"],
	}
	settings := fmt.Appendf(nil, "%q %q %q", views.SourceCatalog, views.DestinationCatalog, l.Config.Destination.Catalog["swap-mode"])
	for _, rule := range l.Config.Tables {
		settings = fmt.Appendf(settings, " %q %q", rule.Match, rule.As)
	}
	views.Digest = store.SHA256(settings)
	return views
}

// WriteSource returns the one store that may write to the source, for a failback.
// It tries the configured credentials before vended ones, and reaches local disk only below the given folders.
func (l *Link) WriteSource(roots ...string) (store.Store, error) {
	files, err := router.New(l.Config.Source.Storage, roots...)
	if err != nil {
		return nil, &SettingsError{"source.storage", err}
	}
	if vendor, ok := l.Source.Catalog.(catalog.FolderVendor); ok {
		files = fallback.Pair(files, l.sourceFolders, vendor.FolderOf)
	}
	return l.wrapper("source", l.options)(files), nil
}

// sourceInFailback lets a stranded table be read, whose files lie partly in the old primary's folder.
func (l *Link) sourceInFailback() replica.Source {
	source := l.Source
	if vendor, ok := source.Catalog.(catalog.FolderVendor); ok {
		others := readOnly(l.wrapper("source", l.options)(l.sourceFolders))
		source.StoreFor = func(name catalog.Name) store.Store {
			return fallback.Pair(l.Source.StoreFor(name), others, vendor.FolderOf)
		}
	}
	return source
}

// UnlockSourceCatalog lets a failback move pointers in a Hadoop catalog, which is
// made of files and otherwise has a store that only reads.
func (l *Link) UnlockSourceCatalog(ctx context.Context) error {
	props := l.Config.Source.Catalog
	if props["type"] != "hadoop" {
		return nil
	}
	files, err := l.WriteSource(props["warehouse"])
	if err == nil {
		l.Source.Catalog, err = hadoop.Open(ctx, props, files)
	}
	return err
}
