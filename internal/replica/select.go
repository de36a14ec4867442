package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/ui/progress"
)

// Selector decides which replicas a command works on. Every command uses it.
//
// A replica belongs to the config that replicates its source name to its destination name. Patterns, and
// no arguments, reach only those. Another config's replica is reached only by its whole name at the destination.
type Selector struct {
	Destination Destination
	Tables      *selection.Selector
	Defaults    config.Settings
	// Source is asked for the tables that have no replica.
	Source  *Probe
	Display *progress.Display
	// KeepDocuments leaves each replica its Document. Otherwise all are forgotten.
	KeepDocuments bool
	// ByName lets tables that are given by their whole names be found without reading every registration.
	// The selection then knows nothing of unrelated replicas, so do not use its Kin, AllInWarehouse, RegisteredNames or Damaged.
	ByName bool
}

// Select fails only for a malformed argument, or if the destination cannot be listed.
func (s Selector) Select(ctx context.Context, args []string) (Selection, error) {
	wanted, err := selection.Filter(args)
	if err != nil {
		return Selection{}, err
	}
	matches := func(source, name catalog.Name) bool { return wanted(source) || wanted(name) }
	if chosen, found := s.selectByName(ctx, args, matches); found {
		return chosen, ctx.Err()
	}
	listed := s.Display.Begin("listing the replicas")
	entries, damaged, err := s.Destination.Registry().All(ctx)
	listed()
	if err != nil {
		return Selection{}, fmt.Errorf("list the replicas at the destination: %w", err)
	}
	registered, err := s.registered(entries)
	if err != nil {
		return Selection{}, err
	}
	chosen := s.choose(ctx, registered, args, matches)
	chosen.Damaged = damaged
	chosen.OtherMembers = s.otherMembers(ctx, registered, chosen.Tables, matches)
	chosen.Listing, chosen.ListingErr = s.listSource(ctx, chosen.Tables, args)
	if len(chosen.Retired) > 0 {
		chosen.Listing.Problems = s.Destination.ExcuseRetired(ctx, chosen.Listing.Problems)
	}
	lastListed := s.lastListed(ctx, &chosen)
	chosen.placeRetired(ctx, lastListed)
	known := slices.Concat(chosen.Listing.Tables, chosen.lessRetired(s.Tables.Named()), lastListed)
	chosen.addUnreplicated(known, matches, s.Destination.Ledger(""))
	chosen.Unlisted = s.findUnlisted(ctx, chosen.Tables)
	chosen.accountFor(args)
	return chosen, ctx.Err()
}

// choose inspects the replicas that are asked for, and sorts them by what they are to this config.
func (s Selector) choose(ctx context.Context, registered []*Replica, args []string, matches nameTest) Selection {
	chosen := Selection{Args: args, Source: s.Source, Display: s.Display, registered: registered, selector: s}
	var reached []*Replica
	for _, r := range s.inspect(ctx, registered, matches) {
		switch {
		case !s.reaches(r, args):
			chosen.Others = append(chosen.Others, r)
		case r.State == Retired:
			chosen.Retired = append(chosen.Retired, r)
		default:
			reached = append(reached, r)
		}
	}
	chosen.Tables, chosen.Former = oneForEachName(reached, args)
	return chosen
}

// registered returns one replica for each folder of receipts, not yet inspected.
func (s Selector) registered(entries []ledger.Registration) (replicas []*Replica, _ error) {
	byFolder := map[string]*Replica{}
	byName := map[string][]ledger.Registration{}
	for _, entry := range entries {
		r := byFolder[entry.Receipts]
		if r == nil {
			r = &Replica{Ledger: s.Destination.Ledger(entry.Receipts)}
			byFolder[entry.Receipts] = r
			replicas = append(replicas, r)
		}
		if err := r.setNames(entry.Source, entry.Table, entry.View); err != nil {
			return nil, fmt.Errorf("the registration of %s: %w", entry.Receipts, err)
		}
		r.registrations = append(r.registrations, entry)
		byName[entry.Table] = append(byName[entry.Table], entry)
	}
	for _, r := range replicas {
		for _, own := range r.registrations {
			for _, entry := range byName[own.Table] {
				if entry.Receipts != own.Receipts {
					r.rivals = append(r.rivals, entry)
				}
			}
		}
	}
	return replicas, nil
}

// inspect returns the replicas whose present names match. It reads only those that ever had names which do.
func (s Selector) inspect(ctx context.Context, registered []*Replica, matches nameTest) []*Replica {
	found := slices.DeleteFunc(slices.Clone(registered), func(r *Replica) bool {
		return !slices.ContainsFunc(r.registrations, func(entry ledger.Registration) bool {
			var then Replica
			return then.setNames(entry.Source, entry.Table, entry.View) == nil && matches(then.Source, then.Name)
		})
	})
	done := s.Display.Count("reading the replicas", len(found))
	s.Destination.inspectEach(found, func(d Destination, r *Replica) {
		defer done(1)
		s.inspectOnce(ctx, d, r)
	})
	s.disownStrangers(found)
	return slices.DeleteFunc(found, func(r *Replica) bool { return !matches(r.Source, r.Name) })
}

func (s Selector) inspectOnce(ctx context.Context, d Destination, r *Replica) {
	if r.State != "" {
		return
	}
	d.Inspect(ctx, r)
	s.applyConfig(r)
	if !s.KeepDocuments {
		r.Forget()
	}
}

// oneForEachName gives a name to the replica that has it, or that had it last.
// One whose successor has taken the name elsewhere must be asked for by name.
func oneForEachName(replicas []*Replica, args []string) (tables, former []*Replica) {
	rank := func(r *Replica) int {
		switch {
		case r.InCatalog():
			return 0
		case r.State.IsPromoted() && r.Point != nil:
			return 1
		case r.State.IsPromoted():
			// It was created in an outage. Nothing else can follow the source under that name until its promotion ends.
			return 2
		case r.State == Replaced:
			return 5
		case r.Point == nil:
			return 4
		}
		return 3
	}
	slices.SortFunc(replicas, func(a, b *Replica) int {
		return cmp.Or(cmp.Compare(a.Name.String(), b.Name.String()), rank(a)-rank(b), cmp.Compare(a.Folder(), b.Folder()))
	})
	for i, r := range replicas {
		gone := r.State == Replaced && !r.hasSuccessor() && !slices.ContainsFunc(args, r.IsCalled)
		if gone || i > 0 && replicas[i-1].Name.String() == r.Name.String() {
			former = append(former, r)
		} else {
			tables = append(tables, r)
		}
	}
	return tables, former
}

func (s Selector) otherMembers(ctx context.Context, registered, tables []*Replica, asked nameTest) []*Replica {
	groups := map[string]bool{}
	for _, r := range tables {
		groups[r.Settings.Group] = r.Settings.Group != ""
	}
	found := s.inspect(ctx, registered, func(source, name catalog.Name) bool {
		table, _ := s.Tables.Match(source)
		return groups[table.Settings.Group] && Owns(s.Tables, source, name) && !asked(source, name)
	})
	otherMembers, _ := oneForEachName(slices.DeleteFunc(found, func(r *Replica) bool { return r.State == Retired }), nil)
	return otherMembers
}

func (s Selector) listSource(ctx context.Context, tables []*Replica, args []string) (selection.Choice, error) {
	if s.Source.Absent != nil {
		return selection.Choice{}, s.Source.Absent
	}
	defer s.Display.Begin("listing the source")()
	// A listing may rightly take long, so a single call tells first whether the source is there at all.
	first := catalog.Name{Namespace: []string{"icemirror"}, Table: "probe"}
	if len(tables) > 0 {
		first = tables[0].Source
	}
	if _, err := s.Source.Load(ctx, first); errors.Is(err, ErrSilent) {
		return selection.Choice{}, err
	}
	choice, err := s.Tables.Choose(ctx, s.Source, args)
	if err == nil && len(choice.Tables) == 0 && len(tables) > 0 {
		if err := CheckSourceUp(ctx, s.Source); err != nil {
			return selection.Choice{}, err
		}
	}
	return choice, err
}

// lastListed stands in for a listing that failed, with the tables that a replicator found to have no replica.
func (s Selector) lastListed(ctx context.Context, chosen *Selection) []selection.Table {
	if chosen.ListingErr == nil && len(chosen.Listing.Problems) == 0 {
		return nil
	}
	history, err := s.Destination.Watch().History(ctx)
	if UnlessDenied(err) != nil {
		chosen.LeftOut = append(chosen.LeftOut, Outcome{
			Table: Unnamed, Status: Failed, Error: "a table that has no replica may have been left out: " + err.Error(),
		})
	}
	return history.Unreplicated(s.Tables)
}

// findUnlisted looks in the catalog for the replicas of the tables that seem to have none.
func (s Selector) findUnlisted(ctx context.Context, tables []*Replica) (unlisted []*Replica) {
	candidates := slices.DeleteFunc(slices.Clone(tables), func(r *Replica) bool { return r.State != NoReplica })
	done := s.Display.Count("looking for replicas", len(candidates))
	Each(candidates, func(r *Replica) {
		defer done(1)
		table, err := s.Destination.AsSource().Find(ctx, r.Name)
		if err != nil && Below(table.Pointer.Location, s.Destination.Warehouse) {
			r.State = Unknown
			r.Err = fmt.Errorf("the catalog has it, and the warehouse has neither its metadata nor a registration; is that mounted? %w", err)
		}
		// On local disk, nothing outside the warehouse can be read.
		location := table.Pointer.Location
		outOfReach := errors.Is(err, store.ErrDenied) && r.State == NoReplica && location != "" && uri.Parse(location).Scheme == uri.File
		r.Occupied = outOfReach || err == nil && table.Properties[metadata.Receipts] == ""
		if err != nil || s.Destination.CheckRegistered(table.Properties[metadata.Receipts]) != nil {
			return
		}
		found := Replica{Ledger: s.Destination.Ledger(table.Properties[metadata.Receipts]), Source: r.Source, Name: r.Name}
		s.inspectOnce(ctx, s.Destination, &found)
		if found.Owned && found.InCatalog() && found.Source.String() == r.Source.String() {
			*r = found
		}
	})
	return slices.DeleteFunc(candidates, func(r *Replica) bool { return r.Folder() == "" })
}

// nameTest reports whether a replica is asked for, by its names at the source and at the destination.
type nameTest func(source, name catalog.Name) bool
