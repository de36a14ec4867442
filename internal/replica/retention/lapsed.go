package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/evidence"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replica/lock"
	"github.com/icemirror/icemirror/internal/store"
)

// In a locked bucket a delete only hides a file. What a prune has deleted goes for good once it has been
// hidden for the lock's period, which is how far back `verify --repair --as-of` must be able to go.

// versionHint is overwritten in place, and never locked.
const versionHint = "version-hint.text"

// lapsed is the removal of one replica's lapsed versions.
type lapsed struct {
	*prune
	versions *versionSweep
	// The receipts through foldedThrough, and the checkpoints before lastCheckpoint, are needed no more.
	foldedThrough, lastCheckpoint int64
}

func (p *prune) newVersionSweep() *versionSweep {
	return &versionSweep{store: p.store, dryRun: p.DryRun, now: p.now()}
}

func (r *Result) addVersions(s *versionSweep) {
	r.Versions += s.versions
	r.VersionBytes += s.bytes
	r.Markers += s.markers
}

func (p *prune) removeLapsedVersions(ctx context.Context) error {
	if !p.destination.Lock.IsOn() || p.SkipVersions {
		return nil
	}
	l := &lapsed{prune: p, versions: p.newVersionSweep()}
	var failure error
	for _, sweep := range []func(context.Context) error{l.sweepReplica, l.sweepOwnRenewals, l.sweepClones, l.sweepCuts, l.sweepWarehouse} {
		switch err := sweep(ctx); {
		case errors.Is(err, store.ErrDenied):
			p.result.Warn("older object versions stay, and are paid for, because these credentials may not list or delete them; "+
				"`icemirror prune` with credentials that may will remove them: %v", err)
		case err != nil && !errors.Is(err, store.ErrNoVersions):
			failure = errors.Join(failure, fmt.Errorf("remove older object versions: %w", err))
		}
	}
	p.result.addVersions(l.versions)
	if l.versions.locked {
		p.dueAt(p.began.Add(min(day, p.destination.Lock.Period)))
	}
	return failure
}

func (l *lapsed) sweepReplica(ctx context.Context) error {
	if err := l.findFolded(ctx); err != nil {
		return err
	}
	folder := l.replica.Folder()
	if replica.OwnsFolder(l.replica.Ledger) {
		folder = l.base.Origin.Folder
	}
	return walkVersions(ctx, l.store, folder, "", func(history store.History) (job, error) {
		record, isRecord := uri.Cut(history.Path, l.replica.Folder())
		record = strings.TrimPrefix(record, "/")
		if _, exists := history.Current(); exists {
			if l.base.Relative(history.Path) == uri.Join("metadata", versionHint) {
				return l.overwritten(history), nil
			}
			return nil, nil
		}
		unneeded := l.isFolded(record)
		// An erasure has seen to all but the records.
		if !isRecord && l.Erase == "" {
			var err error
			if unneeded, err = l.isUnlisted(history.Path); err != nil {
				return nil, err
			}
		}
		if !unneeded {
			return nil, nil
		}
		return l.deleted(history), nil
	})
}

// isUnlisted reports whether a file in the replica's folder is one that neither the receipts nor a kept version name.
func (p *prune) isUnlisted(path string) (bool, error) {
	relative := p.base.Relative(path)
	if !deletable(relative) || p.marks.has(path) {
		return false, nil
	}
	_, listed, err := p.replica.File(relative)
	return !listed && err == nil, err
}

func (l *lapsed) findFolded(ctx context.Context) error {
	number := l.replica.Summary().LastCheckpoint
	if number == 0 {
		return nil
	}
	checkpoint, err := l.replica.Receipt(ctx, number)
	if err != nil {
		return unlessFolded(err)
	}
	archived, err := evidence.ArchivedThrough(ctx, l.replica.Ledger, l.store)
	l.foldedThrough, l.lastCheckpoint = min(archived, checkpoint.Through-1), checkpoint.Through
	return err
}

// isFolded takes a path within the replica's records.
func (l *lapsed) isFolded(record string) bool {
	path := uri.Join(l.replica.Folder(), record)
	if number, isReceipt := l.replica.NumberOf(path); isReceipt {
		return number <= l.foldedThrough
	}
	number, _ := strconv.ParseInt(uri.Base(uri.Dir(path)), 10, 64)
	return uri.Dir(path) == l.replica.CheckpointFolder(number) && number < l.lastCheckpoint
}

// deleted lets a file's versions go together, since a repair may want an earlier one for as long as it wants the last.
func (l *lapsed) deleted(history store.History) job {
	newest := history.Versions[0]
	hidden := newest.Ended
	if newest.Marker {
		hidden = newest.Created
	}
	if slices.ContainsFunc(history.Versions, store.Version.Readable) && l.lastsUntil(hidden.Add(l.destination.Lock.Period)) {
		return nil
	}
	return l.versions.job(history, func(store.Version) bool { return true })
}

// overwritten makes nothing due, or a record that is written all the time would keep idle tables' prunes busy.
func (l *lapsed) overwritten(history store.History) job {
	since := l.began.Add(-l.destination.Lock.Period)
	// Where the store does not tell when a version was hidden, the next one's time does.
	var replaced time.Time
	if i := slices.IndexFunc(history.Versions, func(v store.Version) bool { return !v.Created.After(since) }); i >= 0 {
		replaced = history.Versions[i].Created
	}
	return l.versions.job(history, func(v store.Version) bool {
		if v.Ended.IsZero() {
			return v.Created.Before(replaced)
		}
		return !v.Ended.After(since)
	})
}

func (l *lapsed) sweepClones(ctx context.Context) error {
	if !replica.OwnsFolder(l.replica.Ledger) || l.Erase != "" {
		return nil
	}
	return l.walkClones(ctx, func(history store.History) (job, error) { return l.deleted(history), nil })
}

func (l *lapsed) sweepCuts(ctx context.Context) error {
	folder := l.records("groups", l.replica.Settings.Group)
	if l.replica.Settings.Group == "" || !l.claim(folder) {
		return nil
	}
	// The newest cut comes first. One that no cut has superseded was not deleted by a prune.
	superseded := false
	return walkVersions(ctx, l.store, folder, "", func(history store.History) (job, error) {
		_, exists := history.Current()
		superseded = superseded || exists
		if exists || !superseded {
			return nil, nil
		}
		return l.deleted(history), nil
	})
}

// sweepWarehouse sees to the records that all replicas share, and to the work that workers have finished.
func (l *lapsed) sweepWarehouse(ctx context.Context) error {
	if !l.claim(l.records()) {
		return nil
	}
	index, err := l.store.VersionsOf(ctx, l.records("reports", "index"))
	if err != nil {
		return err
	}
	if err := l.overwritten(index)(ctx); err != nil {
		return err
	}
	for _, folder := range []string{l.records("watch", "looks"), l.records("work")} {
		err := walkVersions(ctx, l.store, folder, "", func(history store.History) (job, error) {
			return l.overwritten(history), nil
		})
		if err != nil {
			return err
		}
	}
	return l.sweepRenewals(ctx, l.records())
}

func (l *lapsed) sweepOwnRenewals(ctx context.Context) error {
	return l.sweepRenewals(ctx, l.replica.Folder())
}

// sweepRenewals leaves only the newest record of a renewal of locks. They are never locked, and hold nothing that a repair needs.
func (l *lapsed) sweepRenewals(ctx context.Context, folder string) error {
	if l.DryRun {
		return nil
	}
	superseded := false
	renewals := uri.Join(folder, lock.RecordsFolder)
	return walkVersions(ctx, l.store, renewals, lock.FirstRecordName(), func(history store.History) (job, error) {
		if !superseded {
			_, superseded = history.Current()
			return nil, nil
		}
		return func(ctx context.Context) error {
			for _, version := range slices.Backward(history.Versions) {
				// A bucket's default retention locks them too.
				if err := l.store.DeleteVersion(ctx, history.Path, version.ID); errors.Is(err, store.ErrLocked) {
					return nil
				} else if err != nil {
					return err
				}
			}
			return nil
		}, nil
	})
}

func (l *lapsed) records(names ...string) string {
	return uri.Join(l.destination.Warehouse, append([]string{ledger.FolderName}, names...)...)
}
