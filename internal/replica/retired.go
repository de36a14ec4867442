package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// ErrRetired marks the refusal of a pass whose replica was retired.
var ErrRetired = errors.New("the replica was retired")

// RefuseRetired is Writable for a retired replica whose name may mean another by now. Its way on reaches this one alone.
func RefuseRetired(summary ledger.Summary) error {
	source, table := namesIn(summary)
	release := "icemirror release " + Argument(table)
	reason := Refuse(Retired, source, table, retiredOn(summary)).Reason
	reason = strings.Replace(reason, release+"`", release+" --retired "+Argument(ShortID(summary.Origin.UUID))+"`", 1)
	return fmt.Errorf("%w%.0w", &Refusal{State: Held, Reason: reason}, ErrRetired)
}

// HasEntry is InCatalog, and is also true if the name points at a file of the replica's that cannot be read.
func (r *Replica) HasEntry() bool {
	origin := r.Summary().Origin
	return r.InCatalog() || r.Pointer != nil && r.known().Table == nil && origin != nil && uri.Within(r.Pointer.Location, origin.Folder)
}

// showRetirement leaves the replica no version that a command could take for one to check or to use.
func (r *Replica) showRetirement() {
	summary := r.Summary()
	r.State = Retired
	if r.HasEntry() || summary.Files > 0 {
		r.State = Retiring
	}
	for range r.FilesToDelete() {
		r.State = Retiring
		break
	}
	if !r.InCatalog() {
		r.Point = nil
	}
	r.Err = Refuse(r.State, r.Source.String(), r.Name.String(), retiredOn(summary))
}

// placeRetired counts a retired replica among the tables if it is asked for by name, or if the config
// still asks for its table. Otherwise nothing is missing, and it stays out of the way.
func (s *Selection) placeRetired(ctx context.Context, unreplicated []selection.Table) {
	retired := s.Retired
	s.Retired = nil
	// The one that had a name last speaks for it. One that was never published came after all that were.
	published := func(r *Replica) time.Time {
		if last := r.Summary().Published; last != nil {
			return last.Published
		}
		return r.Summary().Hold.Time
	}
	slices.SortStableFunc(retired, func(a, b *Replica) int { return published(b).Compare(published(a)) })
	listed, withoutReplica := sourceNames(s.Listing.Tables), sourceNames(unreplicated)
	taken := map[string]bool{}
	for _, r := range s.Tables {
		taken[r.Name.String()] = true
	}
	for _, r := range retired {
		source, name := r.Source.String(), r.Name.String()
		wanted := slices.ContainsFunc(s.Args, r.IsCalled) || r.Owned && withoutReplica[source]
		if r.Owned && listed[source] {
			// A new table of the same name is to get a replica of its own.
			seen := s.Source.Look(ctx, r.Source)
			wanted = seen.Err != nil || seen.Document.Is(r.Summary().Origin)
		}
		if wanted && !taken[name] {
			taken[name] = true
			s.Tables = append(s.Tables, r)
		} else {
			s.Retired = append(s.Retired, r)
		}
	}
}

func sourceNames(tables []selection.Table) map[string]bool {
	names := map[string]bool{}
	for _, table := range tables {
		names[table.Source.String()] = true
	}
	return names
}

// lessRetired leaves out the config's names that only a retired replica answers to.
func (s *Selection) lessRetired(named []selection.Table) []selection.Table {
	retired := map[string]bool{}
	for _, r := range s.Retired {
		retired[r.Source.String()] = true
	}
	return slices.DeleteFunc(named, func(table selection.Table) bool { return retired[table.Source.String()] })
}

// ExcuseRetired leaves out the complaints that a rule matches nothing, where all that it ever matched has been retired.
// In any doubt they stand.
func (d Destination) ExcuseRetired(ctx context.Context, problems []selection.Problem) []selection.Problem {
	unmet := func(problem selection.Problem) bool { return errors.Is(problem.Err, selection.ErrNoMatch) }
	if !slices.ContainsFunc(problems, unmet) {
		return problems
	}
	entries, damaged, err := d.Registry().All(ctx)
	if err != nil || len(damaged) > 0 {
		return problems
	}
	return slices.DeleteFunc(slices.Clone(problems), func(problem selection.Problem) bool {
		wanted, err := selection.Filter([]string{problem.Name})
		if err != nil || !unmet(problem) {
			return false
		}
		excused := false
		for _, entry := range entries {
			var then Replica
			if then.setNames(entry.Source, entry.Table, entry.View) != nil || !wanted(then.Source) {
				continue
			}
			if d.CheckRegistered(entry.Receipts) != nil {
				return false
			}
			if l, err := d.OpenLedger(ctx, entry.Receipts); err != nil || !IsRetired(l.Summary()) {
				return false
			}
			excused = true
		}
		return excused
	})
}
