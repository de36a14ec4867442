package recovery

import (
	"context"
	"sync"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/watch"
)

// Records are the reports' findings and the replicators' last looks, each read once for all tables.
// A recovery goes on without them if it must.
type Records struct {
	readStandings, readLooks sync.Once

	standings    report.Standings
	standingsErr error
	looks        watch.Looks
}

// standing is what earlier checks have found of a replica.
func (s Site) standing(ctx context.Context, r *replica.Replica) (report.Standing, error) {
	records := s.Records
	if records == nil {
		return report.Standing{}, nil
	}
	records.readStandings.Do(func() {
		records.standings, records.standingsErr = report.ChainOf(s.Destination).Standings(ctx)
	})
	return records.standings.Of(report.Identify(r.Summary(), nil), r.Source.String(), r.Name.String()), records.standingsErr
}

func (s Site) lastLook(ctx context.Context, r *replica.Replica) watch.Sighting {
	records := s.Records
	if records == nil {
		return watch.Sighting{}
	}
	records.readLooks.Do(func() {
		var err error
		if records.looks, err = s.Destination.Watch().Looks(ctx); err != nil {
			s.Log.Warn("cannot read when a replicator last saw the source", "error", err)
		}
	})
	return r.LastLook(records.looks)
}
