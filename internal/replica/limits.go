package replica

import (
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
)

// Limits returns what the catalog demands of a table, or leaves out of it.
func (d Destination) Limits(ctx context.Context) (catalog.Limits, error) {
	limiter, ok := d.Catalog.(catalog.Limiter)
	if !ok {
		return catalog.Limits{}, nil
	}
	limits, err := limiter.Limits(ctx)
	return limits, d.catalogError(err)
}

// CheckFormat refuses a version that the catalog cannot hold.
func (d Destination) CheckFormat(ctx context.Context, version Document) error {
	limits, err := d.Limits(ctx)
	if limits.NewestFormat == 0 || version.FormatVersion <= limits.NewestFormat {
		return err
	}
	return d.catalogError(fmt.Errorf("format version %d is %w: the catalog holds tables up to version %d; use another catalog for this one",
		version.FormatVersion, catalog.ErrUnsupported, limits.NewestFormat))
}

// CheckSwap says beforehand whether the catalog can take a name's table to a version, and at what cost.
func (d Destination) CheckSwap(ctx context.Context, name catalog.Name, to catalog.Version) (catalog.Forecast, error) {
	limiter, ok := d.Catalog.(catalog.Limiter)
	if !ok {
		return catalog.Forecast{}, nil
	}
	forecast, err := limiter.CheckSwap(ctx, name, to)
	return forecast, d.catalogError(err)
}

// CheckSwapOf is CheckSwap for a replica. A catalog that took our last file unchanged will take any other too.
func (d Destination) CheckSwapOf(ctx context.Context, r *Replica, to catalog.Version) (catalog.Forecast, error) {
	forecast, err := d.CheckSwap(ctx, r.Name, to)
	if last := r.Point; errors.Is(err, catalog.ErrUnsupported) && last != nil && last.Version > 0 && last.Pointer == last.Metadata {
		return catalog.Forecast{Unconditional: true}, nil
	}
	return forecast, err
}

// SharingWarning is for a separate table that reads files in another table's folder. Most catalogs need none.
func (d Destination) SharingWarning(ctx context.Context, table, folder string) string {
	if limits, _ := d.Limits(ctx); !limits.ScopesCredentials {
		return ""
	}
	return fmt.Sprintf("credentials that the catalog vends for %s do not reach the files that it shares; "+
		"query it with an engine that has its own access to %s", table, folder)
}

// Rebuilds reports whether the catalog replays changes in place of taking our files.
func (d Destination) Rebuilds(ctx context.Context) (bool, error) {
	if rebuilder, ok := d.Catalog.(catalog.Rebuilder); ok {
		return rebuilder.Rebuilds(ctx)
	}
	return false, nil
}

// Admit asks whether the catalog can hold a new name, before anything is copied for it.
func (d Destination) Admit(ctx context.Context, name catalog.Name) error {
	if admitter, ok := d.Catalog.(catalog.Admitter); ok {
		return d.catalogError(admitter.Admit(ctx, name))
	}
	return nil
}
