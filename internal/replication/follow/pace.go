package follow

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
)

const (
	slowFactor      = 6
	maxSlowInterval = time.Minute
	firstRetry      = 10 * time.Second
	maxRetry        = 2 * time.Minute
)

// slowInterval is the interval for what seldom changes: stopped tables, and the list of tables.
func slowInterval(interval time.Duration) time.Duration {
	return max(interval, slowFactor*min(interval, maxSlowInterval/slowFactor))
}

// passInterval is how often a table gets a whole pass though no listing shows a change, in case a catalog's listings are stale.
// That adds a twentieth to the calls of the listings.
func passInterval(interval time.Duration) time.Duration {
	const factor = 20 * catalog.EntriesPerCall
	return max(interval, factor*min(interval, time.Minute))
}

// paced lengthens the pause of a task that goes through all tables, so that its share of the processor does not grow with them.
// It is 50 s for 100,000 tables.
func (l *Loop) paced(usual time.Duration) time.Duration {
	const perTable = 500 * time.Microsecond
	return max(usual, min(time.Duration(len(l.allTables()))*perTable, time.Minute))
}

// pacedSlowly is paced, for a task that matches each table with the config's patterns, which is dearer.
func (l *Loop) pacedSlowly(usual time.Duration) time.Duration {
	const factor = 5
	return max(usual, factor*l.paced(0))
}

// backoff is the wait after some failures in a row. It stays well inside the
// rpo, so that the waiting does not turn a short outage into a breach.
func backoff(settings config.Settings, failures int) time.Duration {
	first := min(settings.Interval, firstRetry)
	longest := max(first, min(settings.RPO/4, maxRetry))
	return jitter(min(first<<min(failures-1, 20), longest))
}

// jitter keeps tables that failed together from trying again together.
func jitter(d time.Duration) time.Duration { return d - rand.N(d/4+1) }

// nextTick is the first time after began on a grid whose phase, from 0 to 1, is
// the table's own. The length of a pass thus neither adds to the lag nor bunches tables up.
func nextTick(began time.Time, interval time.Duration, phase float64) time.Time {
	past := began.Sub(began.Truncate(interval)) - time.Duration(phase*float64(interval))
	if past < 0 {
		return began.Add(-past)
	}
	return began.Add(interval - past)
}

// signal wakes one sleeper, now or at its next sleep.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// sleep reports whether ctx is still alive. Wake may be nil.
func sleep(ctx context.Context, d time.Duration, wake signal) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
