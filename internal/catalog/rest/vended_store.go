package rest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/fallback"
	"github.com/icemirror/icemirror/internal/store/observe"
)

// vendedStore passes each call to a store opened with the current credentials of one table or folder.
type vendedStore struct {
	// Store sends each call through run. It has no CopyFrom: credentials are for one table, and a copy touches two.
	store.Store
	about string
	ask   func(context.Context) (*vended, error)
	open  func(map[string]string) (store.Store, error)

	// lock guards all below, and the fields of vended. Unlike a mutex, waiting for it ends with the context.
	lock   *semaphore.Weighted
	vended *vended
	// refusal is the answer to give, with no request, until refusedUntil.
	refusal      error
	refusedUntil time.Time
}

// lastingError is a refusal of credentials that asking again at once would not change.
type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

func newVendedStore(
	about string, ask func(context.Context) (*vended, error), open func(map[string]string) (store.Store, error),
) store.Store {
	v := &vendedStore{about: about, ask: ask, open: open, lock: semaphore.NewWeighted(1)}
	v.Store = fallback.Store(v.run)
	return v
}

// Begin renews credentials that are half spent, since an upload keeps those that it began with.
func (v *vendedStore) Begin(ctx context.Context, path string, partSize int64, mode store.Mode) (store.Upload, error) {
	v.locked(ctx, func() {
		if held := v.vended; held != nil && !held.expiry.IsZero() && time.Until(held.expiry) < time.Since(held.askedAt) {
			held.renewSoon()
		}
	})
	return v.Store.Begin(ctx, path, partSize, mode)
}

func (v *vendedStore) askAgain(ctx context.Context) (*vended, error) {
	if time.Now().Before(v.refusedUntil) {
		return nil, v.refusal
	}
	fresh, err := v.ask(ctx)
	if _, lasting := errors.AsType[lastingError](err); lasting {
		v.refusal, v.refusedUntil = err, time.Now().Add(askAgainAfter)
	} else if err == nil {
		fresh.received()
	}
	return fresh, err
}

// storeFor renews the credentials if they near their end, or are the ones that a store denied.
func (v *vendedStore) storeFor(ctx context.Context, path string, denied *vended) (store.Store, *vended, error) {
	if err := v.lock.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	defer v.lock.Release(1)
	held, now := v.vended, time.Now()
	rejected := held != nil && held == denied && now.After(held.quietUntil)
	due := held != nil && !held.renewAt.IsZero() && now.After(held.renewAt)
	if held == nil || rejected || due {
		fresh, err := v.askAgain(ctx)
		switch {
		case err == nil:
			v.vended = fresh
		case held == nil || rejected || !held.expiry.IsZero() && now.After(held.expiry):
			return nil, nil, err
		default: // What is held still works, so a catalog that is down need not stop the copy.
			held.askedAt = time.Now()
			held.renewAt = held.askedAt.Add(askAgainAfter)
		}
	}
	index := v.vended.best(path)
	if v.vended.stores[index] == nil {
		opened, err := v.open(v.vended.properties(index))
		if err != nil {
			return nil, nil, fmt.Errorf("use the storage credentials of %s: %w", v.about, err)
		}
		v.vended.stores[index] = opened
	}
	return v.vended.stores[index], v.vended, nil
}

// run makes a call, and makes it again with new credentials if the store denied the old ones.
func (v *vendedStore) run(ctx context.Context, path string, attempt observe.Attempt) error {
	files, used, err := v.storeFor(ctx, path, nil)
	if err != nil {
		return err
	}
	err = attempt(ctx, files)
	if errors.Is(err, store.ErrTransient) && !errors.Is(err, store.ErrThrottled) {
		// Stores count an expired token among these, so one of the caller's next attempts gets another.
		v.locked(ctx, used.renewSoon)
	}
	if !errors.Is(err, store.ErrDenied) {
		return err
	}
	files, fresh, renewErr := v.storeFor(ctx, path, used)
	if renewErr != nil {
		return fmt.Errorf("%w; then: %w", err, renewErr)
	}
	if fresh != used {
		if !maps.Equal(fresh.properties(fresh.best(path)), used.properties(used.best(path))) {
			err = attempt(ctx, files)
		}
		if errors.Is(err, store.ErrDenied) {
			// A thousand files that are denied for good must not cost a thousand calls.
			v.locked(ctx, func() { fresh.quietUntil = time.Now().Add(askAgainAfter) })
		}
	}
	if errors.Is(err, store.ErrDenied) && fresh.explain != nil {
		v.locked(ctx, func() {
			if fresh.withheld == nil {
				fresh.withheld = fresh.explain(ctx)
			}
			err = fmt.Errorf("%w; the catalog vends no credentials for %s (%s)", err, v.about, fresh.withheld.Error())
		})
	}
	return err
}

func (v *vendedStore) locked(ctx context.Context, change func()) {
	if v.lock.Acquire(ctx, 1) == nil {
		defer v.lock.Release(1)
		change()
	}
}
