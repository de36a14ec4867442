package follow

import (
	"context"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

const (
	// slowAfter is how long a poll may take before its silence counts.
	slowAfter      = 5 * time.Second
	measureTimeout = 30 * time.Second
	// recount is how often the commits of a table that is known to be behind are counted.
	recount = time.Minute
)

// watchLag keeps the lag true while a poll is hung, waits for a place, or copies for hours.
func (p *part) watchLag(ctx context.Context) {
	for wait := slowAfter; sleep(ctx, wait, nil); wait = max(slowAfter, p.selection().Settings.Interval) {
		p.slow.Store(true)
		if !slices.ContainsFunc(p.parts, func(other *part) bool { return other.working.Load() }) {
			p.edit(func() { p.row.Unknown = true })
			continue
		}
		p.edit(func() {
			if p.tracker.Snapshot().DoneBytes > 0 {
				p.row.State, p.row.Reason = status.Working(p.published), ""
			}
		})
		p.updateLag(ctx)
	}
}

// updateLag measures the lag apart from any pass.
func (p *part) updateLag(ctx context.Context) {
	var published *state.Point
	var earlier measured
	p.edit(func() { published, earlier = p.published, p.gap })
	// With no answer from the destination, it may or may not have a replica.
	if published != nil || p.working.Load() {
		if next, err := p.measure(ctx, published, earlier); err == nil {
			p.edit(func() { p.compare(next) })
			return
		}
	}
	if ctx.Err() == nil {
		p.edit(func() { p.row.Unknown = true })
		p.recallLastLook(ctx, published)
	}
}

// recallLastLook counts unknown time from an earlier run's last look, so that a restart does not end a breach.
func (p *part) recallLastLook(ctx context.Context, published *state.Point) {
	var needless bool
	p.edit(func() { needless = p.everCompared || published == nil })
	if needless {
		return
	}
	g, release := p.acquireSetup()
	defer release()
	g.readLooks.Do(func() {
		g.looks, _ = g.Engine.Destination.Watch().Looks(ctx) // Without them, it counts from the last publish.
	})
	selected, observed := p.selection(), published.Source.Observed
	last := g.looks.Of(selected.Source, selected.Destination, time.Time{})
	p.edit(func() {
		p.compared, p.everCompared = replica.Earliest(p.compared, replica.Latest(observed, last.InSync)), true
	})
}

func (p *part) measure(ctx context.Context, published *state.Point, earlier measured) (measured, error) {
	g, release := p.acquireSetup()
	defer release()
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	selected := p.selection()
	pointer, err := g.Engine.Source.Catalog.Load(ctx, selected.Source)
	if err != nil {
		return measured{}, err
	}
	next := measured{version: versionOf(published), source: catalog.Pointer{Location: pointer.Location, Revision: pointer.Revision}, read: time.Now()}
	unmoved := pointer.Location != "" && pointer.Same(earlier.source)
	if earlier.version == next.version && (unmoved || !earlier.Since.IsZero() && time.Since(earlier.read) < recount) {
		return earlier, nil
	}
	if !p.gates.measurements.enter(ctx, selected.Settings.Priority) {
		return measured{}, ctx.Err()
	}
	defer p.gates.measurements.leave()
	next.Gap, err = replica.Measure(ctx, g.Engine.Source.Read, selected.Source, pointer, published)
	return next, err
}

// readReceipts learns a table's pins. An idle pass reads no receipts, so this
// does: once, after another command's report, and to see a guard's pin or a hold released.
func (p *part) readReceipts(ctx context.Context) {
	g, release := p.acquireSetup()
	defer release()
	var receipts *ledger.Ledger
	var stale bool
	p.edit(func() {
		if p.receipts == "" {
			return
		}
		receipts = g.Engine.Destination.Ledger(p.receipts)
		wanted := p.row.awaitsRelease() || receipts.Summary().Head == 0
		stale = p.reported || wanted && time.Since(p.receiptsRead) >= slowInterval(p.selected.Settings.Interval)
		stale = stale && p.row.State != status.Failed
		if stale {
			p.receiptsRead, p.reported = time.Now(), false
		}
	})
	if stale && p.gates.measurements.enter(ctx, 1) {
		if err := receipts.Refresh(ctx); err != nil {
			g.Engine.Log.Debug("cannot read the pins", "table", p.name, "error", err)
		}
		p.gates.measurements.leave()
	}
	if receipts != nil {
		p.edit(func() {
			p.row.showReceipts(receipts.Summary())
			p.aheadOfCut = replica.AheadOfCutSince(receipts, p.selected.Settings.Group)
		})
	}
}
