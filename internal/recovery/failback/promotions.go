package failback

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/evidence"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// A destination's catalog may have tables of its own, which a failback must not make replicas. Only its age tells
// such a table from one that was created during a promotion. That comes from the store's clock, and never from a writer's.

// promotion is the time for which a table was promoted. End is zero while it lasts.
type promotion struct{ start, end time.Time }

// includes allows for a store that gives whole seconds.
func (o promotion) includes(stored time.Time) bool {
	start := o.start
	if stored.Nanosecond() == 0 {
		start = start.Truncate(time.Second)
	}
	return !stored.Before(start) && (o.end.IsZero() || !stored.After(o.end))
}

// promotions are the promotions of a config's tables.
type promotions struct {
	destination replica.Destination
	replicas    []*replica.Replica
	// latest has each one's last, once the receipts have been read for that.
	latest []promotion
	read   bool
}

// present are the promotions that have not ended.
func (o *promotions) present() (all []promotion) {
	for _, r := range o.replicas {
		if fence := r.Summary().Promoted; fence != nil {
			all = append(all, promotion{start: fence.Time})
		}
	}
	return all
}

// last includes those that have ended, since a failback may have finished with all tables but a new one.
func (o *promotions) last(ctx context.Context) ([]promotion, error) {
	if o.read {
		return o.latest, nil
	}
	var all []promotion
	for _, r := range o.replicas {
		var last promotion
		for event, err := range evidence.Events(ctx, r.Ledger, o.destination.Store) {
			switch {
			case err != nil:
				return nil, err
			case event.Kind == state.Promote && (last.start.IsZero() || !last.end.IsZero()):
				last = promotion{start: event.Time}
			case event.Kind == state.Demote:
				last.end = event.Time
			}
		}
		if !last.start.IsZero() {
			all = append(all, last)
		}
	}
	o.latest, o.read = all, true
	return all, nil
}

var errOlder = errors.New("the folder has an older file")

// createdIn reports whether a table's first file was stored during one of the promotions.
func createdIn(ctx context.Context, files store.Store, table replica.Found, during []promotion) (bool, error) {
	within := func(stored time.Time) bool {
		return slices.ContainsFunc(during, func(o promotion) bool { return o.includes(stored) })
	}
	path, stored, err := oldestMetadata(ctx, files, table)
	if err != nil || !within(stored) {
		return false, err
	}
	if name := uri.Base(path); strings.HasPrefix(name, "00000-") || strings.HasPrefix(name, "v1.") {
		return true, nil
	}
	// Its log does not reach back to its creation, but an old table has old files.
	err = files.List(ctx, table.Location, "", func(object store.Object) error {
		if object.Modified.Before(stored) && !within(object.Modified) {
			return errOlder
		}
		return nil
	})
	if errors.Is(err, errOlder) {
		return false, nil
	}
	return err == nil, err
}

// oldestMetadata is the first of a table's metadata files that is still there.
func oldestMetadata(ctx context.Context, files store.Store, table replica.Found) (path string, stored time.Time, _ error) {
	for _, entry := range table.MetadataLog {
		if object, err := files.Stat(ctx, entry.File); !errors.Is(err, store.ErrNotFound) {
			return entry.File, object.Modified, err
		}
	}
	return table.Pointer.Location, table.Stored, nil
}
