package follow

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// side is one of the two catalogs.
type side int

const (
	source side = iota
	destination
)

var sides = [...]side{source, destination}

func (s side) String() string { return [...]string{"source", "destination"}[s] }

func (s side) catalog(g *generation) catalog.Catalog {
	if s == source {
		return g.Engine.Source.Catalog
	}
	return g.Engine.Destination.Catalog
}

func (s side) name(table selection.Table) catalog.Name {
	if s == source {
		return table.Source
	}
	return table.Destination
}

func (s side) pointer(point *state.Point) catalog.Pointer {
	if s == source {
		return replica.SourcePointer(*point)
	}
	return replica.PointerOf(*point)
}

// settlement is how a pass left a table that is in sync, with no hold or alert to watch.
// Until a pointer or the receipts change, another pass would find nothing to do.
type settlement struct {
	pointers [len(sides)]settledPointer
	// silent marks a side whose listing has failed since it was last seen.
	silent   [len(sides)]bool
	receipts ledger.Ledger
	// head is the last receipt, and zero if the table is not settled.
	head int64
}

type settledPointer struct {
	location, revision string
	// seen is when the catalog was last known to have it.
	seen time.Time
}

// inSync is the time up to which both sides are known to be unchanged.
func (s *settlement) inSync() time.Time {
	return replica.Earliest(s.pointers[source].seen, s.pointers[destination].seen).UTC()
}

// unsettle keeps what the listings have shown until now. The caller holds t.mu.
func (t *table) unsettle() {
	t.compared, t.inSync = t.lastCompared(), replica.Latest(t.inSync, t.settled.inSync())
	t.settled = settlement{}
}

// settle notes whether the pass has settled the table.
func (p *part) settle(inSync bool) {
	g, release := p.acquireSetup()
	defer release()
	p.edit(func() {
		p.unsettle()
		if !inSync || !p.result.Settled || !p.aheadOfCut.IsZero() {
			return
		}
		receipts := g.Engine.Destination.Ledger(p.result.Receipts)
		summary := receipts.Summary()
		p.row.showReceipts(summary)
		if summary.Head == 0 || p.row.awaitsRelease() {
			return
		}
		point := p.result.Point
		if reflect.DeepEqual(point, summary.Published) {
			// The receipts' copy is in memory anyway.
			point, p.published, p.gap.version = summary.Published, summary.Published, summary.Published.Metadata
			p.receipts = receipts.Folder()
		}
		p.settled = settlement{receipts: *receipts, head: summary.Head}
		for _, s := range sides {
			pointer := s.pointer(point)
			p.settled.pointers[s] = settledPointer{location: pointer.Location, revision: pointer.Revision, seen: p.began}
		}
	})
}

func (t *table) isSettled() (settled bool) {
	t.edit(func() { settled = t.settled.head > 0 })
	return settled
}

// finding is what one side's pointer shows of a table.
type finding int

const (
	unchanged finding = iota
	moved
	// inDoubt is a table whose name is missing, or whose receipts have grown.
	inDoubt
	unsettled
)

// confirm compares a pointer, which was asked for at the given time, with the table's settlement.
func (t *table) confirm(s side, pointer catalog.Pointer, asked time.Time) finding {
	t.mu.Lock()
	defer t.mu.Unlock()
	settled, last := &t.settled, &t.settled.pointers[s]
	switch {
	case settled.head == 0:
		return unsettled
	case pointer.Location == "":
		return inDoubt
	case !pointer.Same(catalog.Pointer{Location: last.location, Revision: last.revision}):
		return moved
	case s == destination && settled.receipts.Head() != settled.head:
		return inDoubt
	}
	if asked.After(last.seen) {
		last.seen = asked
	}
	// The next listing may give the very same string, which is compared without being read.
	last.location, settled.silent[s] = pointer.Location, false
	return unchanged
}

func (t *table) missAnswer(s side) {
	t.edit(func() { t.settled.silent[s] = t.settled.head > 0 })
}

// isUnchanged loads the pointers of the one side that no listing watches.
func (p *poll) isUnchanged(ctx context.Context, s side) bool {
	g, release := p.acquireSetup()
	defer release()
	found := replica.Map(p.parts, func(part *part) bool {
		asked := time.Now()
		pointer, err := s.catalog(g).Load(ctx, s.name(part.selection()))
		return err == nil && part.confirm(s, pointer, asked) == unchanged
	})
	return !slices.Contains(found, false)
}

// countIdle counts a table once in an interval, though both its sides are looked at.
func (l *Loop) countIdle(s side, tables int) {
	if s == source && l.Idle != nil {
		l.Idle(tables)
	}
}
