package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/lock"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	lockCheck = "destination.lock"
	// probeLock outlasts the probe and any skew of the clocks, and keeps its few bytes no longer.
	probeLock = 10 * time.Minute
)

var errLockIgnored = errors.New("the store took a lock, and does not keep to it")

// checkLocks tries on one small file all that destination.lock relies on.
// A failure stops no replication, but the config's promise is not kept.
func (e *exam) checkLocks(ctx context.Context, folder string) {
	settings := e.Config.Destination.Lock
	if !settings.IsOn() {
		return
	}
	err := e.withTimeout(ctx, func(ctx context.Context) error {
		if err := retention.CheckVersioning(ctx, e.Engine.Destination.Store, e.Engine.Destination.Warehouse); err != nil {
			return err
		}
		return e.tryLock(ctx, uri.Join(folder, "locked"), store.LockMode(settings.Mode))
	})
	switch {
	case errors.Is(err, store.ErrUnsupported), errors.Is(err, retention.ErrOneVersion), errors.Is(err, errLockIgnored):
		e.note(lockCheck, Failed, err.Error()+"; files are written without locks",
			"turn on versioning and locks for the bucket, as docs/reference/storage.md describes, or remove destination.lock")
	default:
		e.judge(lockCheck, err, fmt.Sprintf("locked a file in the mode %s, renewed the lock, and could not destroy it; "+
			"locks last %s or more, and are renewed every %s",
			settings.Mode, config.FormatDuration(settings.Period), config.FormatDuration(lock.Generation(settings))),
			Warning, destinationStorage("listing and reading versions, and reading and setting locks"))
	}
}

func (e *exam) tryLock(ctx context.Context, path string, mode store.LockMode) error {
	files := e.Engine.Destination.Store
	short := store.Lock{Mode: mode, Until: time.Now().Add(probeLock).Truncate(time.Second)}
	if err := files.Put(ctx, path, firstContent, store.Mode{Lock: short}); err != nil && !errors.Is(err, store.ErrExists) {
		return err
	}
	history, err := files.VersionsOf(ctx, path)
	if err != nil {
		return err
	}
	version, _ := history.Current()
	longer := store.Lock{Mode: mode, Until: short.Until.Add(time.Minute)}
	if err := files.Lock(ctx, path, version.ID, longer); err != nil {
		return err
	}
	// A denial is as good as a lock here: these credentials cannot destroy the file.
	if err := files.DeleteVersion(ctx, path, version.ID); err == nil {
		return errLockIgnored
	} else if !errors.Is(err, store.ErrLocked) && !errors.Is(err, store.ErrDenied) {
		return err
	}
	found, err := files.LockOf(ctx, path, version.ID)
	if err == nil && !found.Covers(longer) {
		return errLockIgnored
	}
	return err
}

// checkSafety says until when each replica is safe.
func (e *exam) checkSafety(ctx context.Context) {
	keeper := lock.Keeper{Destination: e.Engine.Destination}
	keeper.Destination.Lock = e.Config.Destination.Lock
	if !keeper.Destination.Lock.IsOn() {
		return
	}
	selector := replica.Selector{Destination: e.Engine.Destination, Tables: e.Selector, Source: &replica.Probe{Absent: replica.ErrNotAsked}}
	selected, err := selector.Select(ctx, nil)
	warehouse, warehouseErr := fetch(ctx, e, keeper.Warehouse)
	if err = errors.Join(err, warehouseErr); err != nil {
		e.note("locks", Skipped, "the replicas' locks cannot be read: "+err.Error(), "")
		return
	}
	for _, r := range selected.Tables {
		if r.Point == nil || r.State.IsPromoted() {
			continue
		}
		safety, err := fetch(ctx, e, func(ctx context.Context) (store.Lock, error) { return keeper.Safety(ctx, r.Ledger, warehouse) })
		finding := Finding{Check: "locks", Status: OK, Table: r.Source.String(), Detail: "its replica is locked " + lock.Describe(safety)}
		shortfall := lock.Shortfall(keeper.Destination.Lock, safety, time.Now())
		if err != nil {
			shortfall = "its locks cannot be read: " + err.Error()
		}
		if shortfall != "" {
			finding.Status, finding.Detail = Warning, shortfall
			finding.Fix = "run `icemirror verify --repair`; `sync` and `run` renew locks too"
		}
		if err == nil && lock.IsOnlyMilder(keeper.Destination.Lock, safety, time.Now()) {
			finding.Fix = lock.ChangeOfMode
		}
		e.add(finding)
	}
}
