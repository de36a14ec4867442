package failback

import (
	"context"
	"maps"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// No commit can edit a snapshot. So a snapshot that both sides have keeps, on each, the manifest
// list that it has there, once the two have been shown to hold the same files and deletes.

// compare checks the snapshots that the promoted table shares with a version of the source.
func (t *table) compare(ctx context.Context, source replica.Found, sameFile func(path, sourcePath string) bool) (check.Shared, error) {
	return check.Compare(ctx, check.Comparison{
		Store:       t.op.Destination.Store,
		Keys:        t.op.Destination.Keys,
		Folder:      t.promotedFolder(),
		Table:       t.replica.Document.Table,
		SourceFiles: t.op.Source.AccessTo(source.Name).Table(t.replica.Homes()...),
		Source:      source.Table,
		Lane:        t.lane(),
		SameFile:    sameFile,
	})
}

// keptAtSource maps the promoted table's manifest lists and manifests to the old primary's own.
// If any of those is in doubt, the map is empty and sound is false.
func (t *table) keptAtSource(ctx context.Context, origin *state.Origin) (kept map[string]string, sound bool, _ error) {
	if t.old == nil {
		return nil, true, nil
	}
	paths := newBackPaths(t.replica.Ledger, origin)
	shared, err := t.compare(ctx, *t.old, func(path, sourcePath string) bool {
		// Deletes meet a data file only under the very same spelling.
		home, err := paths.Copied(path)
		return err == nil && home == sourcePath
	})
	if err != nil {
		return nil, false, err
	}
	if shared.Doubt != "" {
		t.Warn("the old primary's manifests and deletes are written anew, since not all could be shown to be right (%s)", shared.Doubt)
		return nil, false, nil
	}
	maps.Copy(shared.Lists, shared.Manifests)
	return shared.Lists, true, nil
}

// keptByReceipts is keptAtSource for an old primary that has been checked before. It reads only the receipts of the way back.
func keptByReceipts(back *ledger.Ledger) (map[string]string, error) {
	kept, summary := map[string]string{}, back.Summary()
	for record, err := range back.Files() {
		if err != nil {
			return nil, err
		}
		if record.Receipt > summary.Doubted && record.Source != "" && (record.Kind == state.ManifestList || record.Kind == state.Manifest) {
			kept[record.Source] = summary.Absolute(record.Path)
		}
	}
	return kept, nil
}

// keptAtDestination maps the source's manifest lists to those of the promoted table from which a failback made them.
// A catalog that takes our metadata files as they are needs none, and lists of our own can be repaired.
func (t *table) keptAtDestination(ctx context.Context, source replica.Found, paths replica.Paths) (map[string]string, error) {
	limits, err := t.op.Destination.Limits(ctx)
	if err != nil || !limits.WritesMetadata || !t.replica.InCatalog() {
		return nil, err
	}
	shared, err := t.compare(ctx, source, func(path, sourcePath string) bool {
		copied, err := paths.Copied(sourcePath)
		return err == nil && copied == path
	})
	kept := map[string]string{}
	for list, sourceList := range shared.Lists {
		if original, found := paths.MadeFrom(sourceList); found && original == list {
			kept[sourceList] = list
		}
	}
	return kept, err
}
