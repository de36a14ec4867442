package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
)

const tablesAtOnce = 16

var (
	sourceCatalog = advice{"source.catalog", "listing namespaces and tables, and loading tables"}
	sourceStorage = advice{"source.storage", "reading the tables' files"}

	// errSourceCatalog and errDestinationCatalog tell whose failure a table's is. Any other is the source store's.
	errSourceCatalog      = errors.New("source catalog")
	errDestinationCatalog = errors.New("destination catalog")
	errNotTried           = errors.New("not tried, since the source gave no answer for other tables")
)

// sample is what came of reading a little of one table.
type sample struct {
	selection.Table
	// location is where the table really is, if its metadata could be read.
	location string
	// redirected is true if read-from led to that location.
	redirected bool
	// isReplica is true of a table that another config replicates to.
	isReplica bool
	readData  bool
	format    int
	err       error
}

// readSource samples every table, since permissions may differ between them.
func (e *exam) readSource(ctx context.Context, tables []selection.Table) []sample {
	var answered, silent atomic.Bool
	samples, _ := parallel.Map(ctx, tablesAtOnce, tables, func(ctx context.Context, table selection.Table) (sample, error) {
		s := sample{Table: table, err: errNotTried}
		if silent.Load() && !answered.Load() {
			return s, nil
		}
		s.err = e.read(ctx, &s)
		if errors.Is(s.err, errNoAnswer) {
			silent.Store(true)
		} else {
			answered.Store(true)
		}
		return s, nil
	})
	e.judgeSamples(samples)
	return samples
}

func (e *exam) judgeSamples(samples []sample) {
	const check = "source.storage"
	var first error
	var unreachable, withMetadata, withData int
	for _, s := range samples {
		if s.location != "" {
			withMetadata++
		}
		if s.readData {
			withData++
		}
		if s.unanswered() || errors.Is(s.err, store.ErrDenied) || errors.Is(s.err, catalog.ErrDenied) {
			first = cmp.Or(first, s.err)
			unreachable++
		}
	}
	switch {
	case first != nil:
		e.note(check, Failed, fmt.Sprintf("%d of %d tables cannot be read: %v", unreachable, len(samples), first), sourceAdvice(first))
	case withMetadata == 0:
		e.note(check, Skipped, "there is no table whose metadata could be read", "")
	default:
		e.note(check, OK, fmt.Sprintf("read the metadata of %s, and a manifest and a byte of a data file of %d",
			english.Plural(withMetadata, "table", ""), withData), "")
	}
}

func (s sample) unanswered() bool {
	return errors.Is(s.err, errNoAnswer) || errors.Is(s.err, errNotTried)
}

func sourceAdvice(err error) string {
	if errors.Is(err, errSourceCatalog) {
		return sourceCatalog.on(err)
	}
	return sourceStorage.on(err)
}

func (e *exam) read(ctx context.Context, s *sample) error {
	source := e.Engine.Source
	pointer, err := timedCatalog{source.Catalog, e}.Load(ctx, s.Source)
	if err != nil {
		return fmt.Errorf("%w: %w", errSourceCatalog, err)
	}
	return e.withTimeout(ctx, func(ctx context.Context) error {
		document, err := source.Read(ctx, s.Source, pointer)
		if err != nil {
			return err
		}
		s.location = source.Resolve(document.Location)
		s.format = document.FormatVersion
		s.redirected = uri.Canonical(s.location) != uri.Canonical(document.Location)
		s.isReplica = document.Properties[metadata.Role] == metadata.RoleReplica &&
			!uri.Within(document.Properties[metadata.Receipts], e.Engine.Destination.Warehouse)
		if err := document.Replicable(); err != nil || document.Current() == nil {
			return err
		}
		files := source.AccessTo(s.Source).Table(source.Home(cmp.Or(pointer.Location, document.Location), document.Location))
		path, err := firstLiveFile(ctx, document.Manifests(files, source.Keys), document.Current())
		if err == nil && path != "" {
			err = store.ReadByte(ctx, files, path)
			s.readData = err == nil
		}
		// Planning knows of the table's earlier homes too, and names all the roots at once. It also tries both sides' keys.
		if errors.As(err, new(*scope.RefusedError)) || errors.Is(err, keyring.ErrKey) {
			return nil
		}
		return err
	})
}

// firstLiveFile returns nothing for a snapshot that has no files.
func firstLiveFile(ctx context.Context, files replica.Manifests, snapshot *metadata.Snapshot) (string, error) {
	manifests := snapshot.Manifests
	if snapshot.ManifestList != "" {
		content, err := files.Read(ctx, snapshot.ManifestList)
		if err != nil {
			return "", err
		}
		if manifests, err = replica.ManifestsIn(content); err != nil {
			return "", fmt.Errorf("%s: %w", snapshot.ManifestList, err)
		}
	}
	for _, path := range manifests {
		content, err := files.Read(ctx, path)
		if err != nil {
			return "", err
		}
		for entry, err := range manifest.Entries(content) {
			if err != nil {
				return "", fmt.Errorf("%s: %w", path, err)
			}
			if entry.Live() && entry.Content == manifest.Data {
				return entry.Path, nil
			}
		}
	}
	return "", nil
}
