package replica

import (
	"github.com/icemirror/icemirror/internal/replica/watch"
)

// Watch is what replicators have recorded of their sources.
func (d Destination) Watch() watch.Records {
	return watch.Records{Store: d.Store, Warehouse: d.Warehouse}
}

// LastLook returns what a replicator last saw of the replica's source. It is zero if none can be shown to have seen it.
func (r *Replica) LastLook(looks watch.Looks) watch.Sighting {
	// A look goes by names, which cannot tell two replicas of one name apart.
	if len(looks) == 0 || r.Point == nil || len(r.rivals) > 0 {
		return watch.Sighting{}
	}
	named := r.Point.Source.Observed
	points, _ := r.Points() // With fewer points, fewer looks count.
	for _, point := range points {
		if point.Source.Table == r.Source.String() {
			named = Earliest(named, point.Source.Observed)
		}
	}
	seen := looks.Of(r.Source, r.Name, named)
	// A version that was made later has the commit which was missing.
	if !seen.InSync.Before(r.Point.Source.Observed) {
		return seen
	}
	return watch.Sighting{}
}
