package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/internal/store/transfer"
)

// Comparison is of the snapshots that a promoted table and its source both have.
type Comparison struct {
	Store       store.Store
	Keys        keyring.Side
	Folder      string
	Table       *metadata.Table
	SourceFiles *scope.Table
	Source      *metadata.Table
	Lane        *transfer.Lane
	// SameFile reports whether a data file of the table is the one that the source names in its place.
	SameFile func(path, sourcePath string) bool
}

// Shared is what a comparison found.
type Shared struct {
	// Doubt says why the two sides' manifests and deletes cannot be shown to be the same. If it is set, nothing else is.
	Doubt string
	// Lists and Manifests give the source's file for each of the table's.
	Lists, Manifests map[string]string
}

// Compare reads both sides' manifest lists, manifests and position deletes, and no data file.
// Either side may have been made from the other.
func Compare(ctx context.Context, c Comparison) (Shared, error) {
	walking, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := newRun(Request{Store: c.Store, Keys: c.Keys, Lane: c.Lane}, abort)
	r.folder, r.foreign, r.sameFile, r.files = c.Folder, true, c.SameFile, newFileSet(nil)
	defer r.files.close()
	r.source.Store(c.SourceFiles)

	common, atSource := *c.Table, c.Source.SnapshotIDs()
	common.Snapshots = slices.DeleteFunc(slices.Clone(common.Snapshots), func(s metadata.Snapshot) bool { return !atSource[s.ID] })
	manifests := r.readLists(walking, &version{read: &document{Table: &common}, source: &document{Table: c.Source}})
	r.readManifests(walking, manifests, false)
	r.readManifests(walking, manifests, true)
	_ = r.leaves.Wait()
	result, err := r.finish()
	err = cmp.Or(err, r.files.err())
	switch {
	case context.Cause(walking) != nil:
		return Shared{}, context.Cause(walking)
	case err != nil:
		return Shared{}, err
	case len(result.Unchecked) > 0:
		return Shared{Doubt: fmt.Sprintf("%s: %s", result.Unchecked[0].Example, result.Unchecked[0].Why)}, nil
	case len(result.Findings) > 0:
		return Shared{Doubt: fmt.Sprintf("%s: %s", result.Findings[0].File, result.Findings[0].What)}, nil
	}
	return sharedFiles(&common, c.Source, manifests), nil
}

func sharedFiles(table, source *metadata.Table, manifests []*manifestPair) Shared {
	shared := Shared{Lists: map[string]string{}, Manifests: map[string]string{}}
	lists := map[int64]string{}
	for _, snapshot := range source.Snapshots {
		lists[snapshot.ID] = snapshot.ManifestList
	}
	for _, snapshot := range table.Snapshots {
		if snapshot.ManifestList != "" {
			shared.Lists[snapshot.ManifestList] = lists[snapshot.ID]
		}
	}
	for _, m := range manifests {
		shared.Manifests[m.path] = m.source
	}
	return shared
}
