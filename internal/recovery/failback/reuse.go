package failback

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// A change of roles assumes that a data file which both sides have is the same on both. Iceberg promises that, but some
// writers change a file in place and add it again. If that side becomes the primary ("wins"), the new rows would not be copied.
// If it does not, they would stand in for the old ones, or be overwritten though a stranded table needs them.

// checkPromotedReuse refuses a promoted table that has added a replicated path again with other bytes.
// If it wins, a file that is gone is refused too, since the source's copy would take its place.
func (t *table) checkPromotedReuse(ctx context.Context, wins bool) error {
	r, d := t.replica, t.op.Destination
	if !r.InCatalog() {
		return nil
	}
	out := r.Summary()
	added := t.sinceReplicated(ctx)
	added.table = r.Document.Table
	added.files = r.Document.Manifests(d.Store, d.Keys)
	// All that the promoted table had from the start came with the base.
	added.wholeHistory = true
	if t.old != nil {
		maps.Copy(added.shared, t.old.SnapshotIDs())
	}
	if t.oldFollows() {
		added.base = t.old.Table
	}
	added.replicated = func(path string) (bool, error) {
		_, listed, err := r.File(out.Relative(path))
		return listed, err
	}
	return added.each(ctx, func(file manifest.File) error {
		record, found, err := dataRecord(r.Ledger, respell(file.Path, out.Origin.Folder))
		published := found && record.Receipt <= out.PublishedAt
		if err == nil && !found {
			record, found, err = t.returnedRecord(file.Path)
		}
		if err != nil || !found {
			return err
		}
		evidence, err := t.differs(ctx, d.Store, file, record.File, wins && (published || file.Size != record.Size))
		if evidence != "" {
			return reusedError("the promoted table", file.Path, evidence)
		}
		return err
	})
}

// returnedRecord is the receipt with which a failback took one of the promoted table's data files to the source.
func (t *table) returnedRecord(path string) (ledger.Record, bool, error) {
	r := t.replica
	if r.Back == nil || r.Back.Summary().Origin == nil {
		return ledger.Record{}, false, nil
	}
	home, err := newBackPaths(r.Ledger, r.Back.Summary().Origin).Copied(path)
	if err != nil {
		return ledger.Record{}, false, err
	}
	return dataRecord(r.Back, home)
}

// checkSourceReuse is checkPromotedReuse for the source's table. If needed is not nil, only those of the replica's files are checked.
func (t *table) checkSourceReuse(ctx context.Context, wins bool, needed map[string]bool) error {
	if t.old == nil || t.oldFollows() {
		return nil
	}
	r := t.replica
	out := r.Summary()
	files := t.op.Source.AccessTo(t.old.Name).Table(r.Homes()...)
	paths := replica.PathsOf(r.Ledger, out, 0)
	added := t.sinceReplicated(ctx)
	added.table = t.old.Table
	added.files = t.old.Manifests(files, files.Keys)
	if r.InCatalog() {
		maps.Copy(added.shared, r.Document.SnapshotIDs())
	}
	rewritten := func(path string) (ledger.Record, bool, error) {
		made, err := paths.Rewritten(path)
		if err != nil {
			return ledger.Record{}, false, err
		}
		return r.File(out.Relative(made))
	}
	added.replicated = func(path string) (bool, error) {
		_, listed, err := rewritten(path)
		return listed, err
	}
	return added.each(ctx, func(file manifest.File) error {
		if file.Content == manifest.PositionDeletes {
			// The receipt has the digest of what was made from it. A side that gives way has its deletes compared row by row.
			record, found, err := rewritten(file.Path)
			if wins && found && record.Receipt <= out.PublishedAt {
				return reusedError("the source's table", file.Path, "and the replica has the deletes that it held before")
			}
			return err
		}
		copied, err := paths.Copied(file.Path)
		if err != nil || needed != nil && !needed[copied] {
			return err
		}
		record, found, err := dataRecord(r.Ledger, copied)
		published := found && record.Receipt <= out.PublishedAt
		if err == nil && !found && r.Back != nil {
			record, found, err = dataRecord(r.Back, file.Path)
		}
		if err != nil || !found {
			return err
		}
		evidence, err := t.differs(ctx, files, file, record.File, wins && published)
		if evidence != "" {
			return reusedError("the source's table", file.Path, evidence)
		}
		return err
	})
}

// sinceReplicated takes the last replicated version as the base. If an engine has deleted its file, its receipt gives the time.
func (t *table) sinceReplicated(ctx context.Context) additions {
	added := additions{base: &metadata.Table{}, shared: map[int64]bool{}, wholeHistory: true}
	last := t.replica.Summary().Published
	if last == nil {
		return added
	}
	added.wholeHistory = last.History.Omitted == 0
	if document, err := replica.ReadFile(ctx, t.op.Destination.Store, last.Metadata); err == nil {
		added.base = document.Table
		maps.Copy(added.shared, document.SnapshotIDs())
	} else {
		added.base.LastUpdatedMS = last.Source.Committed.UnixMilli()
	}
	return added
}

func dataRecord(l *ledger.Ledger, path string) (ledger.Record, bool, error) {
	summary := l.Summary()
	if summary.Origin == nil {
		return ledger.Record{}, false, nil
	}
	record, found, err := l.File(summary.Relative(path))
	return record, found && record.Kind == state.Data, err
}

// differs says how a file differs from its receipt. It is empty if it does not.
func (t *table) differs(ctx context.Context, files store.Store, file manifest.File, receipt state.File, mustExist bool) (string, error) {
	receipt.Path = file.Path
	same, err := check.Intact(ctx, files, t.lane(), receipt)
	switch gone := errors.Is(err, store.ErrNotFound); {
	case gone && mustExist:
		return "and the file is gone, so the other side's copy may hold other rows (put it back if you can)", nil
	case gone, same:
		return "", nil
	case err != nil:
		return "", fmt.Errorf("compare %s, which a commit adds again: %w", file.Path, err)
	}
	return "with other bytes than were replicated, which Iceberg forbids", nil
}

func reusedError(side, path, evidence string) error {
	return fmt.Errorf("a commit to %[1]s adds %[2]s again, %[3]s; both tables stay as they are. "+
		"That path may have the only copy of its rows: compact %[1]s so that they get a new file, "+
		"expire all its snapshots that have the old one, delete that if it is still there, and run this again", side, path, evidence)
}

// checkReuse looks at both sides of a promotion.
func (t *table) checkReuse(ctx context.Context, promotedWins bool) error {
	if t.replica.Summary().Origin == nil {
		return nil
	}
	if err := t.checkPromotedReuse(ctx, promotedWins); err != nil {
		return err
	}
	return t.checkSourceReuse(ctx, !promotedWins, nil)
}
