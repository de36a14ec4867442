// Package retry is the one layer that tries a store's requests again.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
)

// ErrGaveUp marks a failure that outlasted the policy's patience. The last cause
// is wrapped beside it.
var ErrGaveUp = errors.New("gave up")

const (
	// minAttempts are made however long each one takes to fail.
	minAttempts = 3
	// slowCall is how many stall timeouts a call gets that is many requests, or that makes the store assemble a file.
	slowCall = 10
)

// Policy says how hard to try. A zero field takes its default.
type Policy struct {
	// OnThrottle is called when the store asks for fewer requests, or an upload
	// runs out of time.
	OnThrottle func()
	// Patience is how long a call may keep failing: two minutes.
	Patience time.Duration
	// FirstDelay, 100 ms, is doubled after each failure up to MaxDelay, 10 s.
	FirstDelay, MaxDelay time.Duration
	// Stall is how long a request or a body may stay silent: 30 s.
	Stall time.Duration
	// SlowestUpload, 64 KiB a second, gives an upload time beyond Stall, since a
	// store does not show its progress. The time doubles whenever it runs out.
	SlowestUpload int64
}

func (p Policy) withDefaults() Policy {
	if p.OnThrottle == nil {
		p.OnThrottle = func() {}
	}
	p.Patience = cmp.Or(p.Patience, 2*time.Minute)
	p.FirstDelay = cmp.Or(p.FirstDelay, 100*time.Millisecond)
	p.MaxDelay = cmp.Or(p.MaxDelay, 10*time.Second)
	p.Stall = cmp.Or(p.Stall, 30*time.Second)
	p.SlowestUpload = cmp.Or(p.SlowestUpload, 64<<10)
	return p
}

// timeFor returns how long a call may take, and a further time for sending that doubles whenever it proves too short.
func (p *Policy) timeFor(call observe.Call) (limit, sending time.Duration) {
	switch call.Op {
	case observe.Copy:
		return p.Stall, slowCall * p.Stall
	case observe.Commit, observe.Folders, observe.AbortUploads:
		return slowCall * p.Stall, 0
	default:
		return p.Stall, time.Duration(float64(call.Bytes) / float64(p.SlowestUpload) * float64(time.Second))
	}
}

// streak is a run of failures with no progress between them.
type streak struct {
	failures int
	since    time.Time
	delay    time.Duration
}

// backOff waits and returns nil if the failure is worth another attempt, and
// otherwise the error for the caller.
func (p *Policy) backOff(ctx context.Context, s *streak, failure error) error {
	if ctx.Err() != nil {
		return interrupted(ctx, failure)
	}
	if errors.Is(failure, store.ErrThrottled) {
		p.OnThrottle()
	} else if !errors.Is(failure, store.ErrTransient) {
		return failure
	}
	s.failures++
	if s.failures == 1 {
		s.since, s.delay = time.Now(), p.FirstDelay
	}
	if spent := time.Since(s.since); spent >= p.Patience && s.failures >= minAttempts {
		return fmt.Errorf("%w after %d attempts in %s; check the network and the store: %w",
			ErrGaveUp, s.failures, spent.Round(time.Second), failure)
	}
	wait := s.delay/2 + rand.N(s.delay/2+1)
	s.delay = min(2*s.delay, p.MaxDelay)
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return interrupted(ctx, failure)
	}
}

// interrupted keeps the last failure in sight, since it is why a deadline was missed.
func interrupted(ctx context.Context, failure error) error {
	if errors.Is(failure, ctx.Err()) {
		return failure
	}
	return fmt.Errorf("%w; the last attempt ended with: %s", ctx.Err(), failure.Error())
}
