package replica

import (
	"context"
	"slices"

	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// Kin returns the other replicas in the warehouse that may have the same rows: those of the same table, and those
// that have had one of its names. They need not be this config's. It is not safe for concurrent use.
func (s Selection) Kin(ctx context.Context, of *Replica) (kin []*Replica) {
	for _, other := range s.registered {
		related := func(by func(ours, theirs ledger.Registration) bool) bool {
			return slices.ContainsFunc(of.names(), func(ours ledger.Registration) bool {
				return slices.ContainsFunc(other.registrations, func(theirs ledger.Registration) bool { return by(ours, theirs) })
			})
		}
		surely := related(func(ours, theirs ledger.Registration) bool {
			return ours.Table == theirs.Table || ours.UUID == theirs.UUID
		})
		maybe := related(func(ours, theirs ledger.Registration) bool { return ours.Source == theirs.Source })
		if other.Folder() == of.Folder() || !surely && !maybe {
			continue
		}
		s.selector.inspectOnce(ctx, s.selector.Destination, other)
		// Two sources may each have a table of one name.
		if surely || other.State == Unknown || sameSource(of, other) {
			kin = append(kin, other)
		}
	}
	return kin
}

// names are the replica's registrations, and its present names, which may have lost theirs.
func (r *Replica) names() []ledger.Registration {
	present := ledger.Registration{Source: r.Source.String(), Table: r.Name.String()}
	if origin := r.Summary().Origin; origin != nil {
		present.UUID = origin.UUID
	}
	return append(slices.Clone(r.registrations), present)
}

// WasCalled reports whether the replica has ever had a name, on either side.
func (r *Replica) WasCalled(name string) bool {
	return slices.ContainsFunc(r.names(), func(entry ledger.Registration) bool { return entry.Source == name || entry.Table == name })
}
