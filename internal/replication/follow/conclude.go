package follow

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
)

// logAgainAfter is how soon a table that stays in one state is logged again with
// another reason. Errors with a request id in them never repeat.
const logAgainAfter = 10 * time.Minute

// passEnd is how a table's last pass ended.
type passEnd struct {
	state    status.State
	failures int
	// logged is the reason that was last logged, at loggedAt.
	logged   string
	loggedAt time.Time
}

// then returns the next passEnd, and whether it is worth a line in the log.
func (e passEnd) then(state status.State, reason string) (next passEnd, changed bool) {
	newState := state != e.state && (state != status.InSync || e.state != status.Starting)
	changed = newState || reason != e.logged && time.Since(e.loggedAt) > logAgainAfter
	if changed {
		e.logged, e.loggedAt = reason, time.Now()
	}
	e.state = state
	e.failures++
	if state != status.Failed {
		e.failures = 0
	}
	return e, changed
}

// due is the time of the poll after one that began at the given time.
func (e passEnd) due(settings config.Settings, began time.Time, phase float64) time.Time {
	switch e.state {
	case status.InSync:
		return nextTick(began, settings.Interval, phase)
	case status.Failed:
		return time.Now().Add(backoff(settings, e.failures))
	}
	return nextTick(time.Now(), slowInterval(settings.Interval), phase)
}

// conclude takes in how the table's pass ended.
func (p *part) conclude(ctx context.Context) (now passEnd) {
	result := p.result
	state, reason := status.StateAfter(result.Err), ""
	if result.Err != nil {
		reason = result.Err.Error()
	}
	var missing, down bool
	if state == status.Failed && result.Observed.IsZero() && errors.Is(result.Err, replication.ErrSourceCatalog) {
		var outage error
		if missing, outage = p.askSource(ctx); outage != nil {
			down, reason = true, outage.Error()
		}
	}
	if missing && result.Point != nil && result.Point.Source.Table == p.name {
		state, reason = status.Dropped, status.DroppedReason
	} else if missing && p.forget() {
		return passEnd{state: status.Dropped}
	}
	lagKnown := state == status.InSync && !p.slow.Load() || state == status.Promoted || state == status.Dropped

	receipts := p.receiptsAfter(ctx, result)
	var before passEnd
	var changed, wasDown bool
	p.edit(func() {
		before, wasDown = p.last, p.row.SourceDown
		now, changed = before.then(state, reason)
		p.last, p.row.SourceDown = now, down
		if state != status.InSync {
			p.unsettle()
		}
		p.showResult(state, reason)
		p.row.showReceipts(receipts)
		if lagKnown {
			p.compare(measured{version: versionOf(p.published)})
		}
	})
	if state == status.Promoted {
		p.watchPromoted(ctx)
	}
	p.logPass(before.state, state, reason, changed, down || wasDown)
	if wasDown && !result.Observed.IsZero() {
		p.sourceAnswered()
	}
	if missing && before.state == status.InSync {
		// It may have been renamed.
		p.relist.raise()
	}
	if before.state != state {
		p.noteNewState(before.state, state)
	}
	if !lagKnown {
		p.updateLag(ctx)
	}
	p.readReceipts(ctx)
	p.settle(state == status.InSync && lagKnown)
	p.edit(func() {
		if p.changedBy == p.answers {
			p.changedBy = 0
		}
	})
	return now
}

// receiptsAfter returns the receipts of a pass that raised an alert or met a hold, so that the first report of either has its cause.
func (p *part) receiptsAfter(ctx context.Context, result replication.Result) ledger.Summary {
	if result.Receipts == "" || len(result.Alerts) == 0 && result.Status != replication.Held {
		return ledger.Summary{}
	}
	g, release := p.acquireSetup()
	defer release()
	receipts := g.Engine.Destination.Ledger(result.Receipts)
	if g.Engine.Workers != nil {
		// They wrote the receipts elsewhere.
		if err := receipts.Refresh(ctx); err != nil {
			g.Engine.Log.Warn("cannot read the pins", "table", p.name, "error", err)
		}
	}
	return receipts.Summary()
}

// showResult needs the table's lock.
func (p *part) showResult(state status.State, reason string) {
	result := p.result
	p.row.State = state
	if state == status.Promoted && p.judged != nil && reason == p.refusal {
		// A pass repeats its refusal while the pointer stands still, and watchPromoted knows better.
		return
	}
	p.row.Reason, p.row.Lifecycle = reason, status.LifecycleAfter(result.Err, result.Point)
	p.refusal, p.judged = reason, nil
	if state != status.Promoted && state != status.Failed {
		p.row.SourceWritten = time.Time{}
	}
	// A pass that failed may not have come to see the replica.
	if result.Point != nil || !result.Observed.IsZero() && state != status.Failed && state != status.Promoted {
		p.receipts, p.published = result.Receipts, result.Point
	}
	if state == status.InSync {
		p.inSync = result.Observed
	}
	if p.published != nil && p.row.ReplicatedSince.IsZero() {
		p.row.ReplicatedSince = time.Now().UTC()
	}
}

// forget ends a table of which neither side has anything under this name, once the listing agrees.
func (p *part) forget() (forgotten bool) {
	p.Loop.mu.Lock()
	defer p.Loop.mu.Unlock()
	if p.listedLast[p.name] || p.ctx.Err() != nil || p.units[p.unit.unitKey] != p.unit {
		return false
	}
	p.remove(p.table, "it was renamed, or dropped before it had a replica")
	if p.unit.group != "" {
		p.regroup()
		return true
	}
	// To regroup for each of many renamed tables would take quadratic time.
	p.stopUnit(p.unit)
	p.sorted = slices.DeleteFunc(slices.Clone(p.sorted), func(t *table) bool { return t == p.table })
	p.regroupDue = true
	return true
}

// noteNewState has a poll made of the name that a replica had before it came into sync under this one, which ends that name.
func (p *part) noteNewState(was, state status.State) {
	p.Loop.mu.Lock()
	defer p.Loop.mu.Unlock()
	if was == status.Dropped || state == status.Dropped {
		p.regroupDue = true
	}
	folder := p.result.Receipts
	earlier := p.byReceipts[folder]
	if folder == "" || earlier != nil && state != status.InSync {
		return
	}
	p.byReceipts[folder] = p.table
	if earlier != nil && earlier != p.table {
		p.pollNow(earlier.polledBy, false)
	}
}

// logPass logs what has changed since the last pass. An outage of the source is logged once for all tables, where it is found.
func (p *part) logPass(was, state status.State, reason string, changed, outage bool) {
	switch {
	case outage && (state == status.InSync || state == status.Failed):
	case changed && reason != "":
		p.Log().Warn(string(state), "table", p.name, "reason", reason)
	case changed:
		p.Log().Info("in sync again", "table", p.name, "was", was)
	}
	published := p.result.Status == replication.Synced
	if totals := p.result.Totals; published {
		p.Log().Info("published", "table", p.name, "version", p.result.Point.Version, "files", totals.Copied+totals.Rewritten,
			"size", humanize.IBytes(uint64(totals.BytesCopied+totals.BytesRewritten)), "took", p.took.Round(time.Millisecond))
	}
	if p.Passed != nil {
		p.Passed(p.result, p.took, changed || published)
	}
}
