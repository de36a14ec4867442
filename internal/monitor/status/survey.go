package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/watch"
)

// Survey gets a report from a running replicator, or else from the catalogs and the receipts. It writes to neither side.
type Survey struct {
	Selector replica.Selector
	Config   *config.Config
	// Warn, if set, is told why a replicator that is there was of no use.
	Warn func(string)
}

// Report covers the tables that args name, or all. It fails for a bad argument,
// or if neither a replicator nor the destination answers.
func (s Survey) Report(ctx context.Context, args []string) (all Report, err error) {
	all, err = AskReplicator(ctx, s.Config)
	if err != nil && !errors.Is(err, ErrNoReplicator) && s.Warn != nil {
		s.Warn(s.Config.Redactor().Redact(err.Error()) + "; this is worked out from the catalogs")
	}
	if err != nil || !s.bringUpToDate(ctx, &all) {
		if all, err = s.workOut(ctx, args); err != nil {
			return Report{}, err
		}
	}
	together := all.trippedTogether()
	if err := all.keep(args); err != nil {
		return Report{}, err
	}
	all.assessAmong(together)
	return all, nil
}

// bringUpToDate adds the checks that have only just ended, and may be news to the replicator.
// It reports false if someone has changed a table since, as by a promotion or a retirement.
func (s Survey) bringUpToDate(ctx context.Context, all *Report) bool {
	ctx, cancel := context.WithTimeout(ctx, s.Selector.Source.Timeout)
	defer cancel()
	follower := report.Follower{Chain: report.ChainOf(s.Selector.Destination)}
	standings, err := follower.Update(ctx)
	if err != nil || follower.Head() <= all.ReportsRead {
		return true
	}
	all.ShowStandings(standings, s.Config.Drill.Every)
	for i := range all.Tables {
		for _, last := range all.Tables[i].Standing(standings).Last {
			if last.Kind.HasOperator() && last.Number > all.ReportsRead {
				return false
			}
		}
	}
	return true
}

func (s Survey) workOut(ctx context.Context, args []string) (Report, error) {
	selected, err := s.Selector.Select(ctx, args)
	if err != nil {
		return Report{}, err
	}
	standings, err := report.ChainOf(s.Selector.Destination).Standings(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("read the last verifications: %w", err)
	}
	all := Report{ConfigDigest: s.Config.Digest()}
	var looks watch.Looks
	if selected.ListingErr != nil {
		looks, _ = s.Selector.Destination.Watch().Looks(ctx) // Without them, the lag has been unknown for longer.
	} else if len(args) == 0 {
		all.Unselected = CountUnselected(ctx, s.Selector.Tables, selected.Source)
	}
	owned := slices.DeleteFunc(slices.Clone(selected.Tables), func(r *replica.Replica) bool { return !r.Owned })
	inspected := newInspection(ctx, selected, looks)
	readLock := LockReader(ctx, s.Selector.Destination)
	done := selected.Display.Count("assessing", len(owned))
	all.Add(replica.Map(owned, func(r *replica.Replica) Table {
		defer done(1)
		row := inspected.rowOf(ctx, r)
		if r.Point != nil {
			row.Lock = readLock(r.Ledger)
			row.StaleCatalog, _ = s.Selector.Destination.StaleCatalog(ctx, r) // A verification fails on that error.
		}
		return row
	}))
	for _, leftOut := range selected.LeftOut {
		if leftOut.Table == replica.Unnamed {
			all.Add([]Table{{Name: leftOut.Table, State: Failed, Reason: leftOut.Error, Unknown: true}})
			// All of them have that name, and a name has one row.
			break
		}
	}
	choice := selected.Listing
	if len(args) > 0 {
		// Arguments that name nothing are an error of their own.
		choice.Problems = slices.DeleteFunc(choice.Problems, func(p selection.Problem) bool { return errors.Is(p.Err, selection.ErrNoMatch) })
	}
	all.Add(Unselectable(choice, s.Config.RPO))
	if selected.ListingErr != nil {
		all.FailListing(explain(selected.ListingErr), s.Config.RPO, time.Time{})
	}
	all.ShowStandings(standings, s.Config.Drill.Every)
	all.Time = time.Now().UTC()
	all.redact(s.Config.Redactor())
	all.Finish()
	return all, ctx.Err()
}

func (r *Report) redact(redactor *config.Redactor) {
	r.ListingError = redactor.Redact(r.ListingError)
	for i := range r.Tables {
		r.Tables[i].Reason = redactor.Redact(r.Tables[i].Reason)
		r.Tables[i].Lock.Error = redactor.Redact(r.Tables[i].Lock.Error)
	}
}
