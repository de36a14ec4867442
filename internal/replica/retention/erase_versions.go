package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

// obstacle is what keeps an object version that an erasure wants gone.
type obstacle int

const (
	byLegalHold obstacle = iota
	byLock
	bySoftDelete
	byUnknownLock
	byRefusal
	byLiveFile
)

// leftGroup is the versions that one thing keeps until one day.
type leftGroup struct {
	by   obstacle
	mode store.LockMode
	day  time.Time
}

type leftCount struct {
	versions, bytes int64
	until           time.Time
	example         string
}

// leftVersions sums up the versions that stay, in memory that grows only with the number of days.
type leftVersions struct {
	*prune
	noLocks atomic.Bool

	mu     sync.Mutex
	groups map[leftGroup]leftCount
}

// eraseVersions removes the versions of all files that were ever pruned, and then looks at what is left.
func (p *prune) eraseVersions(ctx context.Context) error {
	if !replica.OwnsFolder(p.replica.Ledger) {
		return nil
	}
	removal := p.newVersionSweep()
	refusal := p.walkErased(ctx, func(history store.History, unneeded bool) (job, error) {
		if _, exists := history.Current(); exists || !unneeded {
			return nil, nil
		}
		return removal.job(history, func(store.Version) bool { return true }), nil
	})
	p.result.addVersions(removal)
	if errors.Is(refusal, store.ErrNoVersions) {
		return nil
	}
	left := &leftVersions{prune: p, groups: map[leftGroup]leftCount{}}
	err := p.walkErased(ctx, left.look)
	left.describe(refusal)
	if err != nil {
		p.held("older object versions may hold its rows, since icemirror could not look (%v); "+
			"run %s with credentials that may list and delete versions", err, p.again())
	}
	return ctx.Err()
}

// walkErased goes through the files that may have held rows, and says of each whether it is one that is to be gone.
func (p *prune) walkErased(ctx context.Context, plan func(history store.History, unneeded bool) (job, error)) error {
	err := walkVersions(ctx, p.store, p.base.Origin.Folder, "", func(history store.History) (job, error) {
		if uri.Within(history.Path, p.replica.Folder()) {
			return nil, nil
		}
		unneeded, err := p.isErased(history)
		if err != nil {
			return nil, err
		}
		return plan(history, unneeded)
	})
	if err != nil {
		return err
	}
	return p.walkClones(ctx, func(history store.History) (job, error) { return plan(history, true) })
}

// isErased allows, in a dry run, for the files that a real run would have deleted by now.
func (p *prune) isErased(history store.History) (bool, error) {
	relative := p.base.Relative(history.Path)
	_, exists := history.Current()
	switch {
	case p.DryRun && deletable(relative) && !p.marks.has(history.Path):
		known, err := p.known(relative)
		return known || !exists, err
	case exists:
		return false, nil
	}
	return p.isUnlisted(history.Path)
}

func (l *leftVersions) look(history store.History, unneeded bool) (job, error) {
	current, _ := history.Current()
	switch {
	case unneeded:
		return func(ctx context.Context) error {
			for _, version := range history.Versions {
				l.explain(ctx, history.Path, version)
			}
			return ctx.Err()
		}, nil
	case holdsNoRows(history.Path):
		return nil, nil
	}
	// One name is only ever given one content, unless a stray was in its way or someone else wrote there.
	record, listed, err := l.replica.File(l.base.Relative(history.Path))
	if listed {
		current.Size = record.Size
	}
	for _, version := range history.Versions {
		if !version.Marker && !version.Current && (version.Size != current.Size || !listed) {
			l.add(leftGroup{by: byLiveFile}, history.Path, version, time.Time{})
		}
	}
	return nil, err
}

// explain finds out why a version is still there or, in a dry run, whether it would be.
func (l *leftVersions) explain(ctx context.Context, path string, version store.Version) {
	if version.Marker {
		return
	}
	if !version.Trashed.IsZero() {
		l.add(leftGroup{by: bySoftDelete}, path, version, version.Trashed)
		return
	}
	var lock store.Lock
	var err error
	if !l.noLocks.Load() {
		lock, err = l.store.LockOf(ctx, path, version.ID)
	}
	if errors.Is(err, store.ErrNoLocks) {
		l.noLocks.Store(true)
		err = nil
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		l.add(leftGroup{by: byUnknownLock}, path, version, time.Time{})
	case lock.Hold:
		l.add(leftGroup{by: byLegalHold}, path, version, time.Time{})
	case lock.Until.After(l.now()):
		l.add(leftGroup{by: byLock, mode: lock.Mode}, path, version, lock.Until)
	case !l.DryRun:
		l.add(leftGroup{by: byRefusal}, path, version, time.Time{})
	}
}

func (l *leftVersions) add(group leftGroup, path string, version store.Version, until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	group.day = until.UTC().Truncate(day)
	count := l.groups[group]
	count.versions++
	count.bytes += version.Size
	count.until = replica.Latest(count.until, until)
	count.example = max(count.example, path)
	l.groups[group] = count
}

// describe takes the error that stopped the removal, if one did.
func (l *leftVersions) describe(refusal error) {
	for _, group := range slices.SortedFunc(maps.Keys(l.groups), func(a, b leftGroup) int {
		return cmp.Or(cmp.Compare(a.by, b.by), a.day.Compare(b.day), cmp.Compare(a.mode, b.mode))
	}) {
		count := l.groups[group]
		what := fmt.Sprintf("%s (%s), such as one of %s", english.Plural(int(count.versions), "object version", ""),
			humanize.IBytes(uint64(count.bytes)), count.example)
		until := replica.Stamp(count.until)
		switch group.by {
		case byLegalHold:
			l.held("%s: under the store's legal hold, which has no end date; have it lifted, and run %s", what, l.again())
		case byLock:
			l.dueAt(count.until)
			l.held("%s: under a %s lock until %s; then run %s", what, group.mode, until, l.again())
		case bySoftDelete:
			l.held("%s: soft-deleted, and dropped by the store itself at %s; then %s confirms it", what, until, l.again())
		case byUnknownLock:
			l.held("%s: perhaps locked, and the date could not be read; run %s with credentials that may read locks and delete versions",
				what, l.again())
		case byRefusal:
			l.held("%s: not removed (%v); see to that, and run %s", what,
				cmp.Or(refusal, errors.New("the store keeps them, as under a rule for the whole bucket")), l.again())
		case byLiveFile:
			l.held("%s: earlier content under the name of a file that stays; check and delete them yourself", what)
		}
	}
}
