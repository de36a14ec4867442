package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

func (r restoration) checkInPlace(ctx context.Context, t *table) error {
	err := t.replica.Allows(replica.Restore)
	if t.replica.State.IsPromoted() {
		return fmt.Errorf("going back in place would discard a primary's commits; restore it with --as, "+
			"or roll it back with your engine: %w", err)
	}
	if t.replica.State == replica.Diverged {
		t.Warn("it sets aside %s; copy out what you need of that within %s, after which a prune may delete files that it shares: %s",
			t.replica.Divergence(), config.FormatDuration(t.replica.Settings.Retain), t.replica.Pointer.Location)
	}
	if err == nil && t.replica.State == replica.Unregistered {
		err = r.Destination.CheckNotInUse(ctx, t.replica.Ledger)
	}
	if err == nil {
		_, _, err = t.versionInPlace(ctx, r.Destination)
	}
	return err
}

// inPlace holds every member, and then publishes each one's point as its next version.
func (r restoration) inPlace(ctx context.Context, unit []*table, cut *replica.Cut) {
	Together(unit, func(t *table) error {
		return t.hold(ctx, "a restore to the source's version of %s was begun, and is not known to have finished")
	})
	replica.Step(unit, func(t *table) error {
		if err := retryIfChanged(func() error { return r.republish(ctx, t) }); err != nil {
			return fmt.Errorf("it is held, but not restored; run this again, or `icemirror release %s`: %w", t.argument(), err)
		}
		if err := t.hold(ctx, "the replica was restored to the source's version of %s"); err != nil {
			return fmt.Errorf("it is restored, but that is not recorded; run this again: %w", err)
		}
		t.Warn("replication is held; `icemirror release %s` lets it go on", t.argument())
		return nil
	})
	if cut == nil || slices.ContainsFunc(unit, func(t *table) bool { return !t.Open() }) {
		return
	}
	// Otherwise a promotion would go by the last cut, which is what was just undone.
	restored := *cut
	restored.Time, restored.Members = time.Now().UTC(), nil
	for _, t := range unit {
		restored.Add(t.replica.Folder(), t.replica.Summary().Published)
	}
	if err := r.Destination.RecordCut(ctx, restored); err != nil {
		replica.FailAll(unit, fmt.Errorf("it is restored, but the group's cut is not recorded; run this again: %w", err))
	}
}

// hold puts the time of the chosen point into the reason.
func (t *table) hold(ctx context.Context, reason string) error {
	reason = fmt.Sprintf(reason, replica.Stamp(replica.Committed(t.point)))
	// A pass or a pause may set a hold at the same moment.
	return retryIfChanged(func() error {
		seen := t.replica.Summary()
		return t.replica.Append(ctx, replica.Holding(seen, reason), func(now ledger.Summary) error {
			return cmp.Or(t.restorable(now), sameHold(seen.Hold)(now))
		})
	})
}

func (t *table) restorable(now ledger.Summary) error {
	return cmp.Or(replica.NotPromoted(now), replica.Retained(t.replica.Ledger, t.point.Metadata))
}

func (r restoration) republish(ctx context.Context, t *table) error {
	current := t.replica
	if err := r.Destination.AwaitPasses(ctx, current.Ledger, current.Name, r.Log); err != nil {
		return err
	}
	r.Destination.Inspect(ctx, current)
	if err := r.checkInPlace(ctx, t); err != nil {
		return err
	}
	if err := t.keepForeign(ctx); err != nil {
		return err
	}
	restored, document, err := t.versionInPlace(ctx, r.Destination)
	if err != nil {
		return err
	}
	point := replica.NextPoint(current.Summary(), current.Point)
	point.Table, point.View, point.RestoredFrom = t.Table, t.point.View, t.point.Metadata
	point.SnapshotID, point.Source, point.History = restored.SnapshotID, restored.Source, restored.History
	point.Source.Table = current.Source.String()
	content, err := metadata.Edit{Properties: map[string]string{
		metadata.Point: point.Metadata, metadata.SourceMetadata: point.Source.Metadata, metadata.Source: point.Source.Table,
	}}.Apply(document.JSON)
	if err != nil {
		return err
	}
	prepared := replica.Prepared{Point: point, Content: content}
	if err := r.Destination.Prepare(ctx, current.Ledger, &prepared, t.restorable); err != nil {
		return err
	}
	if err := r.Destination.PublishPoint(ctx, current.Ledger, current.Name, current.Pointer, prepared); err != nil {
		return err
	}
	t.MetadataLocation = current.Summary().Published.Pointer
	return nil
}

// keepForeign keeps, for the retention period, the version on whose files someone else's commit rests.
func (t *table) keepForeign(ctx context.Context) error {
	r := t.replica
	base, found := r.Base()
	if r.State != replica.Diverged || !found {
		return nil
	}
	pin := replica.Pin{
		Kind: replica.DivergedPin, Version: base.Version, Metadata: base.Metadata,
		Reason: "a restore set aside " + r.Pointer.Location, Until: time.Now().Add(r.Settings.Retain),
	}
	return pin.Set(ctx, r.Ledger)
}

// versionInPlace returns what is to be published for the chosen point, or why the catalog could not go back to it.
func (t *table) versionInPlace(ctx context.Context, d replica.Destination) (state.Point, replica.Document, error) {
	r := t.replica
	if r.Pointer == nil {
		return t.point, t.document, nil
	}
	_, err := d.CheckSwapOf(ctx, r, catalog.Version{Location: t.point.Metadata, Metadata: t.document.JSON})
	if !errors.Is(err, catalog.ErrUnsupported) {
		return t.point, t.document, err
	}
	base, found := r.Base()
	if !found || base.Metadata == t.point.Metadata && !t.rolledBack {
		return t.point, t.document, refusedInPlace(err)
	}
	return t.rollBack(ctx, d, base)
}

// rollBack goes back as an engine would, and keeps the later snapshots. In format v3 no commit can take back their row ids.
func (t *table) rollBack(ctx context.Context, d replica.Destination, base state.Point) (state.Point, replica.Document, error) {
	document, err := replica.ReadFile(ctx, d.Store, base.Metadata)
	if err != nil {
		return base, document, err
	}
	wanted := t.document.Current()
	i := slices.IndexFunc(document.Snapshots, func(s metadata.Snapshot) bool { return wanted != nil && s.ID == wanted.ID })
	if i < 0 || document.CurrentSchemaID != t.document.CurrentSchemaID {
		return base, document, refusedInPlace(fmt.Errorf("%w: the catalog can only roll back to a snapshot that the replica still has, "+
			"under the same schema, unless its property swap-mode is overwrite or drop-and-register", catalog.ErrUnsupported))
	}
	t.Warn("the catalog can only roll the main branch back, so later snapshots, other branches, tags and properties stay as they are")
	point, document, err := replica.RollBack(base, document, document.Snapshots[i])
	if err == nil {
		_, err = d.CheckSwapOf(ctx, t.replica, catalog.Version{Location: point.Metadata, Metadata: document.JSON})
	}
	return point, document, refusedInPlace(err)
}

func refusedInPlace(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the replica stays as it is, and --as restores it as a separate table: %w", err)
}
