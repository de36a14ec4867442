package retention

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

const day = 24 * time.Hour

// tiers thin points by how long ago they were superseded. Each step divides the
// next and is counted from a fixed origin, so no prune wants a point that an earlier one dropped.
var tiers = []struct{ age, step time.Duration }{
	{time.Hour, 10 * time.Minute},
	{day, time.Hour},
	{7 * day, day},
}

// candidate is a published point inside retain.
type candidate struct {
	state.Point
	// spare says that the point goes unless it holds the only copy of some rows.
	spare bool
}

// markPoints marks the recovery points that stay.
func (p *prune) markPoints(ctx context.Context) error {
	points, err := p.replica.Points()
	if err != nil {
		return err
	}
	fixed, err := p.fixedPoints(ctx)
	if err != nil {
		return err
	}
	points = slices.DeleteFunc(points, func(point state.Point) bool { return p.taken[point.Metadata] })
	maps.DeleteFunc(fixed, func(metadata string, _ bool) bool { return p.taken[metadata] })
	if p.Erase == "" {
		// If the last version has been given up, the newest that is left stands in for it.
		if newest := newestPublished(points); newest != "" && !fixed[p.base.Published.Metadata] {
			fixed[newest] = true
		}
		if err := p.addKept(ctx, points, fixed); err != nil {
			return err
		}
		if err := p.thin(ctx, p.candidates(points, fixed)); err != nil {
			return err
		}
	}
	for _, point := range points {
		if point.Published.IsZero() && p.keepsUnconfirmed(point) {
			fixed[point.Metadata] = true
		}
	}
	for metadata := range fixed {
		p.marks.add(state.Metadata, link{path: metadata})
	}
	if err := p.markPointer(ctx); err != nil {
		return err
	}
	for _, point := range points {
		if p.marks.has(point.Metadata) {
			p.result.PointsKept++
		}
	}
	return nil
}

// newestPublished returns the metadata file of the point that was published last, or nothing.
func newestPublished(points []state.Point) string {
	var newest state.Point
	for _, point := range points {
		if !point.Published.IsZero() && !point.Published.Before(newest.Published) {
			newest = point
		}
	}
	return newest.Metadata
}

// fixedPoints are those that stay whatever their age.
func (p *prune) fixedPoints(ctx context.Context) (map[string]bool, error) {
	fixed := map[string]bool{}
	last := p.base.Published.Metadata
	_, exists, err := p.replica.Ledger.Point(last)
	if err != nil {
		return nil, err
	}
	// Only an erasure removes a last version, and only that of a replaced replica.
	if p.replica.AtPoint || exists && !p.erasesAll() {
		fixed[last] = true
	}
	for metadata, until := range p.base.Publishing {
		if _, exists, err := p.replica.Ledger.Point(metadata); err != nil {
			return nil, err
		} else if exists && p.lastsUntil(until.Add(ledger.ClockSkew)) {
			fixed[metadata] = true
		}
	}
	for _, pin := range p.pins {
		if !p.holds(pin) {
			continue
		}
		switch late, err := p.cameTooLate(ctx, pin); {
		case err != nil:
			return nil, err
		case late && pin.KeepsClone():
			if err := p.markClone(ctx, pin); err != nil {
				return nil, err
			}
		case late:
			p.result.Warn("the pin %s is on %s, which was pruned before", pin.Name(), pin.Metadata)
		case pin.KeepsStranded():
			fixed[pin.Metadata] = true
			if err := p.markClone(ctx, pin); err != nil {
				return nil, err
			}
		default:
			fixed[pin.Metadata] = true
		}
	}
	return fixed, nil
}

// cameTooLate reports whether a pin is on a version that is gone. One on a file that is no point of ours still counts.
func (p *prune) cameTooLate(ctx context.Context, pin replica.Pin) (bool, error) {
	if _, exists, err := p.replica.Ledger.Point(pin.Metadata); exists || err != nil {
		return false, err
	}
	if deleting, err := p.replica.IsBeingDeleted(p.base.Relative(pin.Metadata)); deleting || err != nil {
		return deleting, err
	}
	_, err := p.store.Stat(ctx, pin.Metadata)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	return false, err
}

func (p *prune) holds(pin replica.Pin) bool { return pin.Until.IsZero() || p.lastsUntil(pin.Until) }

// keepsUnconfirmed allows for a version that is still on its way to the catalog, or that was there unrecorded.
func (p *prune) keepsUnconfirmed(point state.Point) bool {
	keep := replica.PublishLease + ledger.ClockSkew
	if p.Erase == "" {
		keep = max(keep, p.replica.Settings.Retain)
	}
	return p.lastsUntil(point.Prepared.Add(keep))
}

// markPointer marks what the catalog was last seen to point at, which may be a file of its own.
func (p *prune) markPointer(ctx context.Context) error {
	if p.replica.AtPoint {
		p.marks.add(state.Metadata, link{path: p.replica.Point.Metadata})
		p.marks.addTable(p.replica.Document.Table)
	}
	return p.marks.descend(ctx)
}

// candidates returns the published points that retain covers or that are fixed, oldest first.
func (p *prune) candidates(points []state.Point, fixed map[string]bool) (inside []candidate) {
	published := slices.DeleteFunc(slices.Clone(points), func(point state.Point) bool { return point.Published.IsZero() })
	// Versions give the order unless someone went back to an earlier one, and clocks
	// give it unless they differ. A point counts as superseded at the later of the two answers.
	byTime := slices.Clone(published)
	slices.SortStableFunc(byTime, func(a, b state.Point) int { return a.Published.Compare(b.Published) })
	superseded := map[string]time.Time{}
	for _, order := range [][]state.Point{published, byTime} {
		for i, point := range order {
			next := order[min(i+1, len(order)-1)]
			superseded[point.Metadata] = replica.Latest(superseded[point.Metadata], point.Published, next.Published)
		}
	}
	for _, point := range published {
		if until := superseded[point.Metadata]; fixed[point.Metadata] {
			inside = append(inside, candidate{Point: point})
		} else if p.lastsUntil(until.Add(p.replica.Settings.Retain)) {
			inside = append(inside, candidate{point, p.spare(point.Published, until)})
		}
	}
	return inside
}

// spare reports whether a point was current at no multiple of its tier's step.
func (p *prune) spare(published, superseded time.Time) bool {
	for _, tier := range tiers {
		if superseded.Truncate(tier.step).Equal(published.Truncate(tier.step)) {
			return !p.lastsUntil(superseded.Add(tier.age))
		}
	}
	return false
}
