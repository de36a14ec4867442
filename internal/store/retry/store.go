package retry

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/pulse"
)

// retrying relays every call but downloads and listings, which go on from where they broke off.
type retrying struct {
	observe.Relay
	inner  store.Store
	policy Policy
}

// Wrap returns a store that tries again after store.ErrTransient and
// store.ErrThrottled, and that never waits for ever. After a lost reply, an
// upload's Commit may be refused although the file is in place.
func Wrap(s store.Store, policy Policy) store.Store {
	r := &retrying{inner: s, policy: policy.withDefaults()}
	r.Relay = r.repeat
	return r
}

func (r *retrying) repeat(ctx context.Context, call observe.Call, attempt observe.Attempt) error {
	limit, sending := r.policy.timeFor(call)
	var failures streak
	for {
		watched, dog := watch(ctx, limit+sending)
		err := dog.explain(call.Path, attempt(watched, r.inner))
		dog.close()
		if err == nil {
			return nil
		}
		if sending > 0 && errors.Is(err, errStalled) {
			// The link may only be crowded.
			sending *= 2
			r.policy.OnThrottle()
		}
		if err := r.policy.backOff(ctx, &failures, err); err != nil {
			return err
		}
	}
}

func (r *retrying) List(ctx context.Context, folder, after string, visit func(store.Object) error) error {
	return list(ctx, r, r.inner.List, folder, after, visit)
}

func (r *retrying) ListVersions(ctx context.Context, folder, after string, visit func(store.History) error) error {
	return list(ctx, r, r.inner.ListVersions, folder, after, visit)
}

// list goes on after the last file that it visited, so none is visited twice.
func list[T store.Listed](ctx context.Context, r *retrying, inner store.Lister[T], folder, after string, visit func(T) error) error {
	var failures streak
	for {
		var visitErr error
		watched, dog := watch(ctx, r.policy.Stall)
		err := inner(watched, folder, after, func(file T) error {
			dog.pause()
			defer dog.restart()
			after, failures = strings.TrimPrefix(file.ListedPath(), uri.Join(folder, "")), streak{}
			visitErr = visit(file)
			return visitErr
		})
		dog.close()
		if err == nil || visitErr != nil {
			return err
		}
		if err := r.policy.backOff(ctx, &failures, dog.explain(folder, err)); err != nil {
			return err
		}
	}
}

var errStalled = errors.New("the store did not answer")

// watchdog cancels one request's context if the request stays silent for too long.
type watchdog struct {
	limit   time.Duration
	timer   *time.Timer
	cancel  context.CancelCauseFunc
	stalled func() bool
}

// watch returns the context for a request, and its watchdog, already running.
func watch(ctx context.Context, limit time.Duration) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	dog := &watchdog{
		limit:   limit,
		cancel:  cancel,
		timer:   time.AfterFunc(limit, func() { cancel(errStalled) }),
		stalled: func() bool { return errors.Is(context.Cause(ctx), errStalled) },
	}
	// A listing may read many pages before it has a file to show, and each is a sign of life.
	ctx = pulse.Listen(ctx, dog.restart)
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: dog.restart}), dog
}

// pause is for while the caller, not the store, is the one taking time.
func (w *watchdog) pause()   { w.timer.Stop() }
func (w *watchdog) restart() { w.timer.Reset(w.limit) }

func (w *watchdog) close() {
	w.timer.Stop()
	w.cancel(nil)
}

// explain turns the cancellation that the watchdog caused into a transient failure.
func (w *watchdog) explain(path string, err error) error {
	if err == nil || !w.stalled() {
		return err
	}
	return fmt.Errorf("%s: %w in %s: %w", path, errStalled, w.limit.Round(time.Millisecond), store.ErrTransient)
}
