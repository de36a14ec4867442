package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/ui/progress"
)

// Unnamed stands for a replica whose registration is damaged.
const Unnamed = "(unknown)"

// ErrNoMatch is an argument that selects nothing.
var ErrNoMatch = errors.New("the destination has no replica of that name; `icemirror status` lists this config's tables")

// Selection is what a command's arguments select.
type Selection struct {
	Args []string
	// Source is the probe that listed the source, and knows by now whether it is silent.
	Source *Probe
	// Display shows the progress of the work on the selection.
	Display *progress.Display
	// Tables has one replica for each name, sorted by it. One that does not exist yet is in the state NoReplica.
	Tables []*Replica
	// Former are the replicas that had one of the names before, or that have been replaced.
	Former []*Replica
	// Retired are the retired replicas that are not among Tables, since nothing asks for them.
	Retired []*Replica
	// OtherMembers are the other members of the tables' groups.
	OtherMembers []*Replica
	// Others match the arguments, and are not this config's.
	Others []*Replica
	// LeftOut is what was asked for and could not be found. Each keeps the command from succeeding.
	LeftOut []Outcome
	// Damaged are the registrations that cannot be read.
	Damaged []*ledger.FileError
	// Unlisted are those of Tables that have lost their registration. Without a source they may not be found.
	Unlisted []*Replica
	// Listing is the source's tables, unless ListingErr says why not.
	Listing    selection.Choice
	ListingErr error

	// registered are all the warehouse's replicas, which selector inspects as they are needed.
	registered []*Replica
	selector   Selector
}

// All returns the tables that have a replica, and the former ones.
func (s Selection) All() []*Replica {
	all := slices.DeleteFunc(slices.Concat(s.Tables, s.Former), func(r *Replica) bool { return r.State == NoReplica })
	slices.SortStableFunc(all, func(a, b *Replica) int { return cmp.Compare(a.Source.String(), b.Source.String()) })
	return all
}

// Members returns all replicas in one of the selected tables' groups.
func (s Selection) Members(group string) []*Replica {
	return slices.DeleteFunc(slices.Concat(s.Tables, s.OtherMembers), func(r *Replica) bool {
		return r.Settings.Group != group || r.State == NoReplica
	})
}

// Group is the group by which Members' cuts are found.
func (s Selection) Group(name string) Group {
	group := Group{Name: name}
	for _, member := range s.Members(name) {
		group.Members = append(group.Members, member.Folder())
	}
	return group
}

func (s *Selection) addUnreplicated(known []selection.Table, matches nameTest, empty *ledger.Ledger) {
	// A config may spell an accent otherwise than the catalog does.
	covered := map[string]bool{}
	for _, r := range s.Tables {
		covered[norm.NFC.String(r.Source.String())] = true
	}
	for _, table := range known {
		if name := norm.NFC.String(table.Source.String()); !covered[name] && matches(table.Source, table.Destination) {
			covered[name] = true
			s.Tables = append(s.Tables, &Replica{
				Ledger: empty, Source: table.Source, Name: table.Destination, Owned: true, Settings: table.Settings, State: NoReplica,
			})
		}
	}
	slices.SortStableFunc(s.Tables, func(a, b *Replica) int { return cmp.Compare(a.Name.String(), b.Name.String()) })
}

// accountFor makes a result of each argument that found nothing, and of each registration that may hide a replica.
func (s *Selection) accountFor(args []string) {
	leaveOut := func(name string, err error) {
		s.LeftOut = append(s.LeftOut, Outcome{Table: name, Status: Failed, Error: err.Error()})
	}
	found := slices.Concat(s.Tables, s.Former, s.Retired)
	allNamed := len(args) > 0
	for _, arg := range args {
		wanted, _ := selection.Filter([]string{arg})
		matches := func(r *Replica) bool { return wanted(r.Source) || wanted(r.Name) }
		switch other := slices.IndexFunc(s.Others, matches); {
		case strings.HasPrefix(arg, "!") || slices.ContainsFunc(found, matches):
		case other >= 0:
			leaveOut(arg, fmt.Errorf("it matches only replicas that this config does not make, such as %s; "+
				"use the config that does, or give the whole name at the destination", s.Others[other].Name))
		default:
			leaveOut(arg, ErrNoMatch)
		}
		allNamed = allNamed && slices.ContainsFunc(found, func(r *Replica) bool { return r.State != NoReplica && r.IsCalled(arg) })
	}
	for _, damage := range s.Damaged {
		if !allNamed {
			leaveOut(Unnamed, fmt.Errorf("a replica may have been left out: %w", damage))
		}
	}
}

// IsCalled reports whether an argument is one of the replica's whole names, and no pattern.
func (r *Replica) IsCalled(arg string) bool {
	return arg == r.Source.String() || arg == r.Name.String()
}

// AllInWarehouse returns the replicas in the warehouse, whatever the arguments were, and whichever config they belong to.
func (s Selection) AllInWarehouse(ctx context.Context) []*Replica {
	all := s.selector.inspect(ctx, s.registered, func(_, _ catalog.Name) bool { return true })
	return append(all, s.Unlisted...)
}

// RegisteredNames are all that replicas in the warehouse have had at the destination.
func (s Selection) RegisteredNames() map[string]bool {
	names := map[string]bool{}
	for _, r := range s.registered {
		for _, entry := range r.registrations {
			names[entry.Table] = true
		}
	}
	return names
}

// SourcesOf returns each of the config's tables that has, or would have, a name at the destination.
func (s Selection) SourcesOf(name catalog.Name) []selection.Table {
	return s.selector.Tables.SourcesOf(name)
}

// IsSpelledOut reports whether the config selects a table by its whole name.
func (s Selection) IsSpelledOut(source catalog.Name) bool {
	return slices.ContainsFunc(s.selector.Tables.Named(), func(table selection.Table) bool { return table.Source.String() == source.String() })
}

// WithoutReplica returns the source names of the selected tables that have none.
func (s Selection) WithoutReplica() (names []catalog.Name) {
	for _, r := range s.Tables {
		if r.State == NoReplica {
			names = append(names, r.Source)
		}
	}
	return names
}
