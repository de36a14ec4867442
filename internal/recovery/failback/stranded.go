package failback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/state"
)

// keepOldPrimary keeps the old primary's version as a table of its own, unless all that it holds is in the promoted table.
func (t *table) keepOldPrimary(ctx context.Context, origin *state.Origin) error {
	r := t.replica
	if t.old == nil {
		return nil
	}
	promoted, known, err := r.Ledger.Point(t.fence.Metadata)
	if err != nil {
		return err
	}
	// These are the refs that the replica never had, since it has less history or its catalog has no branches and tags.
	var refs []string
	if r.Document.Properties[metadata.History] != "" {
		refs = slices.DeleteFunc(t.old.OtherRefs(), func(name string) bool { return slices.Contains(r.Document.OtherRefs(), name) })
	}
	if known && promoted.History.Omitted == 0 && len(refs) == 0 && isVersion(t.old.Document, promoted.Source) {
		if forgets, err := t.forgetsHistory(ctx); !forgets {
			return err
		}
	}
	if len(refs) > 0 {
		t.Warn("the promoted table lacks the source's %s, which only the stranded table will have", strings.Join(refs, ", "))
	}
	onlyThere := t.old.Lacks(promoted, r.Document)
	if written, _ := t.op.Destination.HasCommits(ctx, r.Document); !written && len(onlyThere) > 0 && promoted.RestoredFrom == "" {
		t.Warn("nothing was written to the promoted table, and the source has later commits; to leave the source as it is, "+
			"`icemirror promote %s --undo` ends a promotion in place of a failback", t.argument())
	}
	kept := newStranded(*t.old, r.Source, atSource, onlyThere)
	if err := t.placeAtSource(ctx, &kept, origin); err != nil {
		return err
	}
	if err := t.keepStranded(ctx, &kept, nil); err != nil || t.dryRun {
		return err
	}
	return t.pinStranded(ctx, kept)
}

// forgetsHistory reports whether the promoted table's catalog drops, at any commit, a snapshot that the source's would keep.
// That commit may be yet to come, and only the first failback still has the source's own version.
func (t *table) forgetsHistory(ctx context.Context) (bool, error) {
	limits, err := t.op.Destination.Limits(ctx)
	if !limits.CurrentOnly || len(t.old.Snapshots) == 0 {
		return false, err
	}
	home, err := t.home()
	if err == nil {
		limits, err = home.Limits(ctx)
	}
	return err == nil && !limits.CurrentOnly, err
}

// isVersion allows for a table that another config has promoted since, which changes only our properties.
func isVersion(document replica.Document, version state.Source) bool {
	if document.Properties[metadata.Role] == metadata.RolePrimary && version.MetadataSHA256 != "" && document.LastUpdatedMS > 0 {
		return document.LastUpdatedMS == version.Committed.UnixMilli() && len(document.Snapshots) == version.Snapshots
	}
	return document.SHA256() == version.MetadataSHA256
}

// placeAtSource puts the folder beside the old primary's, where removing that one's orphan files does not reach.
func (t *table) placeAtSource(ctx context.Context, kept *stranded, origin *state.Origin) error {
	home, err := t.home()
	if err != nil {
		return err
	}
	if kept.folder == "" {
		oldPrimary := scope.Access{Allow: t.op.Source.Allow}.Table(t.replica.Homes()...)
		if err := checkWithin(oldPrimary, origin.Folder); err != nil {
			return err
		}
		beside := uri.Join(uri.Dir(origin.Folder), pattern.StrandedNamespace+"-"+kept.name.Table)
		if strings.Trim(uri.Parse(origin.Folder).Key, "/") == "" {
			// The table is at the top of its bucket. Engines pass over folders that start with an underscore.
			beside = uri.Join(origin.Folder, "_"+pattern.StrandedNamespace, kept.name.Table)
		}
		kept.folder = cmp.Or(t.place(ctx, home, *kept), beside)
	}
	atHome, err := t.pathsAtSource(ctx, home, origin)
	if err != nil {
		return err
	}
	if home.AutomaticRemoval(ctx) != "" || t.oldIsAnothersReplica() {
		// The service, or the other config's prune, would take the shared files.
		atHome = nil
	}
	kept.from, kept.shared = t.op.Source, map[string]bool{}
	for path := range atHome {
		kept.shared[path] = true
	}
	kept.to, err = t.home(kept.folder)
	return err
}

// oldIsAnothersReplica is true in the middle of a chain, where the old primary lies in a folder that another config prunes.
func (t *table) oldIsAnothersReplica() bool {
	if t.old == nil {
		return false
	}
	if t.oldFollows() {
		return t.old.Properties[replica.Upstream+metadata.Receipts] != ""
	}
	return t.old.Properties[metadata.Receipts] != ""
}

// place gives the folder that the catalog chooses, if it does. One that cannot hold the table says so when it is registered.
func (t *table) place(ctx context.Context, side replica.Destination, kept stranded) string {
	if t.dryRun && side.Managed() {
		// To ask would reserve the name.
		return ""
	}
	placement, _ := side.Place(ctx, kept.name, kept.id)
	if placement.Folder != "" || t.dryRun {
		return placement.Folder
	}
	namespace, _ := side.NamespaceFolder(ctx, kept.name)
	if namespace != "" && (side.AtSource || replica.Below(namespace, side.Warehouse)) {
		return uri.Join(namespace, kept.name.Table)
	}
	return ""
}

// separateStranded gives the source's stranded tables their own copies of shared files that the promoted table no longer has.
func (t *table) separateStranded(ctx context.Context) error {
	back := t.replica.Back
	for _, pin := range replica.Pins(back.Summary(), replica.StrandedPin) {
		found, err := t.findStranded(ctx, pin)
		if errors.Is(err, catalog.ErrNotFound) {
			continue
		} else if err != nil {
			return fmt.Errorf("read %s: %w", pin.Label, err)
		}
		kept := stranded{Found: found, name: found.Name, id: found.UUID(), side: atSource, holds: pin.Reason}
		if !t.sharesFolder(found) {
			kept.folder = found.Location
		}
		if err := t.placeAtSource(ctx, &kept, back.Summary().Origin); err != nil {
			return err
		}
		if err := t.keepStranded(ctx, &kept, &found.Pointer); err != nil {
			return err
		}
		if kept.file != "" {
			if err := t.pinStranded(ctx, kept); err != nil {
				return err
			}
		}
	}
	return nil
}

// pinStranded records a stranded table in the receipts of the way back, where later runs find it.
func (t *table) pinStranded(ctx context.Context, kept stranded) error {
	pin := replica.Pin{Kind: replica.StrandedPin, Label: kept.name.String(), Metadata: kept.file, Reason: kept.holds}
	return pin.SetIf(ctx, t.replica.Back, nil)
}

func (t *table) findStranded(ctx context.Context, pin replica.Pin) (replica.Found, error) {
	name, err := catalog.ParseName(pin.Label)
	if err != nil {
		return replica.Found{}, err
	}
	name.View = t.replica.Source.View
	return t.op.Source.Find(ctx, name)
}

// sharesFolder is true of a stranded table that an earlier release made.
func (t *table) sharesFolder(found replica.Found) bool {
	return uri.Canonical(found.Location) == uri.Canonical(t.replica.Back.Summary().Origin.Folder)
}

// listStranded adds the tables that earlier runs have made.
func (t *table) listStranded(ctx context.Context) {
	for _, pin := range replica.Pins(t.replica.Back.Summary(), replica.StrandedPin) {
		found, err := t.findStranded(ctx, pin)
		if errors.Is(err, catalog.ErrNotFound) {
			t.Warn("the source catalog has no %s, in which commits that never left it were kept: %s", pin.Label, pin.Metadata)
			continue
		}
		t.addStranded(recovery.Stranded{
			Table: pin.Label, MetadataLocation: pin.Metadata, Holds: pin.Reason, Side: atSource,
			OwnFiles: err == nil && !t.sharesFolder(found) && hasOwnFiles(found.Document),
		})
	}
}

func (t *table) addStranded(kept recovery.Stranded) {
	t.Stranded = slices.DeleteFunc(t.Stranded, func(other recovery.Stranded) bool { return other.Table == kept.Table })
	t.Stranded = append(t.Stranded, kept)
}
