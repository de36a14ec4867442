package failback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/state"
)

// keepLostCommits keeps each version that was written to the promoted table and then lost by its catalog.
// It skips the one with the digest broughtBack, which the source has.
func (t *table) keepLostCommits(ctx context.Context, broughtBack string, primary replica.Document) error {
	commits, err := t.op.Destination.LostCommits(ctx, t.replica)
	for _, lost := range commits {
		if lost.SHA256() == broughtBack {
			continue
		}
		t.Warn("the promoted table lacks the commit in %s, which either failed or was lost by the catalog", lost.Pointer.Location)
		if err := t.keepAtDestination(ctx, lost, primary); err != nil {
			return err
		}
	}
	return err
}

// keepRefs keeps a promoted table whose branches and tags the source's catalog cannot hold.
func (t *table) keepRefs(ctx context.Context) error {
	r := t.replica
	limits, err := t.sourceSide().Limits(ctx)
	refs := r.Document.OtherRefs()
	if err != nil || !limits.CurrentOnly || len(refs) == 0 {
		return err
	}
	t.Warn("the source catalog holds no branches or tags, so a stranded table keeps %s", strings.Join(refs, ", "))
	return t.keepAtDestination(ctx, replica.Found{Name: r.Name, Pointer: *r.Pointer, Document: r.Document}, r.Document)
}

// warnOfLostCommits is for while the writers are at work, when such a file may be a commit that is under way.
func (t *table) warnOfLostCommits(ctx context.Context) {
	commits, _ := t.op.Destination.LostCommits(ctx, t.replica)
	for _, lost := range commits {
		t.Warn("the promoted table lacks the commit in %s; unless that failed or is under way, the catalog has lost it, so expire "+
			"no snapshots and remove no orphan files until the finish has kept it", lost.Pointer.Location)
	}
}

// keepAtDestination keeps a version of the promoted table as a table of its own. It shares
// the files of the point that was promoted, if that is whole, and a pin keeps those for it.
func (t *table) keepAtDestination(ctx context.Context, version replica.Found, primary replica.Document) error {
	r, d := t.replica, t.op.Destination
	base, _, err := r.Ledger.Point(version.Properties[metadata.Point])
	if err != nil {
		return err
	}
	damage, err := retention.FindMissing(ctx, d, r)
	if err != nil {
		return err
	}
	promoted := replica.Document{Table: &metadata.Table{}}
	whole := base.Metadata != "" && !damage.Breaks(base.Metadata)
	if whole {
		if promoted, err = replica.ReadFile(ctx, d.Store, base.Metadata); err != nil {
			return err
		}
	}
	since := base
	if primary.WentBackFrom(promoted) {
		since = state.Point{SnapshotID: primary.CurrentSnapshotID}
	}
	holds := version.Lacks(since, primary)
	kept := newStranded(version, r.Name, atDestination, holds)
	kept.from, kept.to = d.AsSource(), d
	kept.folder = cmp.Or(t.place(ctx, d, kept), d.FolderFor(kept.name, kept.id))
	if kept.shared, err = promoted.Contents(ctx, d.Store, d.Keys); err != nil {
		return err
	}
	if d.AutomaticRemoval(ctx) != "" {
		// No pin would keep them.
		kept.shared, whole = map[string]bool{}, false
	}
	if whole && !t.dryRun {
		if err := replica.NewRestored(kept.name, base).Pin.Set(ctx, r.Ledger); err != nil {
			return err
		}
	}
	return t.keepStranded(ctx, &kept, nil)
}

// ifFilesLost adds the way on to an error which says that the promoted table lacks a file, or has other bytes in it.
func (t *table) ifFilesLost(err error) error {
	_, lacks := errors.AsType[*replication.LackError](err)
	if !lacks && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, transfer.ErrNotExpected) {
		return err
	}
	name := t.argument()
	if t.oldFollows() {
		return fmt.Errorf("%w; if the file is lost for good, %s, "+
			"and `icemirror failback %s --finish` goes on from what was last brought back",
			err, t.op.Destination.HowToDrop("the promoted table", t.replica.Name), name)
	}
	return fmt.Errorf("%w; if the file is lost for good, `icemirror promote %s --undo` follows the source again", err, name)
}
