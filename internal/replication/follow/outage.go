package follow

import (
	"context"
	"errors"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
)

// sourceCheck is the last answer to whether the source as a whole is there. All tables that fail together share it.
type sourceCheck struct {
	// busy is a lock that is held during a call, which on a simulated clock a mutex cannot be.
	busy   chan struct{}
	began  time.Time
	outage error
}

// askSource says why a table could not be loaded: that the source is down, or that it is up and lacks the table.
func (p *part) askSource(ctx context.Context) (missing bool, outage error) {
	g, release := p.acquireSetup()
	defer release()
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	selected := p.selection()
	missing = errors.Is(p.result.Err, catalog.ErrNotFound)
	var wasMissing bool
	p.edit(func() { wasMissing = p.last.state == status.Dropped })

	// Only an answer that is newer than the failure shows that a table was really dropped.
	trusted := time.Now().Add(-min(selected.Settings.Interval, firstRetry))
	outage = p.checkSource(ctx, g, trusted, missing && !wasMissing)
	if outage != nil || !missing || wasMissing {
		return missing && outage == nil, outage
	}
	// The catalog may have come back between the two questions.
	_, err := g.Engine.Source.Catalog.Load(ctx, selected.Source)
	return errors.Is(err, catalog.ErrNotFound), nil
}

// checkSource takes an answer that is no older than trusted, unless it says that all is well and a fresh one is needed.
func (l *Loop) checkSource(ctx context.Context, g *generation, trusted time.Time, fresh bool) error {
	asked, check := time.Now(), &l.source
	check.busy <- struct{}{}
	defer func() { <-check.busy }()
	if fresh && check.outage == nil {
		trusted = asked
	}
	if !check.began.Before(trusted) {
		return check.outage
	}
	began := time.Now()
	outage := g.redactor.Error(replica.CheckSourceUp(ctx, g.Engine.Source.Catalog))
	if errors.Is(ctx.Err(), context.Canceled) {
		return outage
	}
	if outage != nil && check.outage == nil {
		g.Engine.Log.Warn("the source is down, so each table's lag is unknown until it answers", "error", outage)
		l.lookNow.raise()
	}
	check.began, check.outage = began, outage
	return outage
}

// sourceAnswered ends an outage.
func (l *Loop) sourceAnswered() {
	select {
	case l.source.busy <- struct{}{}:
	default:
		// A check that is under way will tell for itself.
		return
	}
	ended := l.source.outage != nil
	l.source.outage = nil
	<-l.source.busy
	if ended {
		l.Log().Info("the source answers again")
		l.relist.raise()
	}
}
