package failback

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

// additions finds the files that one side's commits have added since the two sides last had the same version.
type additions struct {
	table *metadata.Table
	files replica.Manifests
	// base is that version.
	base *metadata.Table
	// shared are the snapshots that base or the other side has.
	shared map[int64]bool
	// wholeHistory says that base left none of this side's snapshots out.
	wholeHistory bool
	// replicated reports whether a receipt vouches for a manifest.
	replicated func(manifest string) (bool, error)
}

// each calls visit for every live entry that adds a file, or carries such a file along.
// It skips manifests that are lost or damaged: the copy that follows deals with those.
func (a additions) each(ctx context.Context, visit func(manifest.File) error) error {
	made := map[int64]int64{}
	for _, snapshot := range a.table.Snapshots {
		made[snapshot.ID] = snapshot.TimestampMS
	}
	listings, err := a.manifests(ctx)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(listings)) {
		replicated, err := a.replicated(path)
		if err != nil {
			return err
		}
		if replicated {
			continue
		}
		data, err := a.read(ctx, path)
		if err != nil {
			return err
		}
		for entry, damage := range manifest.Entries(data) {
			if damage != nil {
				break
			}
			if entry.Live() && a.isNew(entry, listings[path], made) {
				if err := visit(entry.File); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// manifests are those that came with a snapshot which only this side has, by path.
func (a additions) manifests(ctx context.Context) (map[string]manifest.Listing, error) {
	listings := map[string]manifest.Listing{}
	for _, snapshot := range a.table.Snapshots {
		if a.shared[snapshot.ID] {
			continue
		}
		for _, path := range snapshot.Manifests {
			listings[path] = manifest.Listing{AddedSnapshot: snapshot.ID}
		}
		if snapshot.ManifestList == "" {
			continue
		}
		data, err := a.read(ctx, snapshot.ManifestList)
		if err != nil {
			return nil, err
		}
		listed, _ := manifest.ReadList(data)
		for _, m := range listed {
			if listing, err := m.Listing(); err == nil && !a.shared[listing.AddedSnapshot] {
				listings[m.Path] = listing
			}
		}
	}
	return listings, nil
}

// read fails only if another attempt might succeed. For any other file that cannot be read, it gives no bytes.
func (a additions) read(ctx context.Context, path string) ([]byte, error) {
	data, err := a.files.Read(ctx, path)
	if errors.Is(err, store.ErrTransient) {
		return nil, err
	}
	return data, ctx.Err()
}

// isNew goes by the commit that added an entry's file. Made has the times of the snapshots that have not expired.
func (a additions) isNew(entry manifest.Entry, listing manifest.Listing, made map[int64]int64) bool {
	origin, err := entry.Placement()
	if err != nil {
		return entry.Status == manifest.Added
	}
	snapshot := *cmp.Or(origin.Snapshot, &listing.AddedSnapshot)
	sequence := *cmp.Or(origin.FileSequence, origin.Sequence, &listing.Sequence)
	last := a.base.LastSequence.Value
	switch madeAt, kept := made[snapshot]; {
	case a.shared[snapshot]:
		return false
	case last > 0 && sequence > last:
		return true
	case kept:
		return a.wholeHistory || madeAt > a.base.LastUpdatedMS
	}
	return last == 0 && a.wholeHistory && entry.Status == manifest.Added
}
