package selection

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
)

// Choice is what the rules and arguments select in a catalog. Each list is sorted by name.
type Choice struct {
	// Tables holds views too.
	Tables []Table
	// Foreign entries are selected, but are not Iceberg.
	Foreign  []catalog.Entry
	Problems []Problem
}

// NotIceberg says what to do about a Foreign entry.
func NotIceberg(entry catalog.Entry) error {
	return fmt.Errorf("it is %s, which icemirror cannot replicate; to leave it out, add %q to tables", entry.Foreign, "!"+entry.Name.String())
}

// Problem is something that was asked for and is not in Tables.
type Problem struct {
	// Name is a table's name or a pattern. Err does not repeat it.
	Name string
	Err  error
}

// Choose lists the selected tables. Args, from the command line, narrow the
// configured set. It fails only if an argument is malformed (ErrBadArgument) or
// the catalog does not answer; all else is a Problem.
func (s *Selector) Choose(ctx context.Context, source catalog.Reader, args []string) (Choice, error) {
	asked, named, err := parseArgs(args)
	if err != nil {
		return Choice{}, err
	}
	q := &search{listing: newListing(source), configured: s.rules, asked: asked, scope: asked, expected: named}
	if len(named) == 0 {
		q.expected = s.rules.Inclusions()
	}
	if slices.ContainsFunc(s.rules.Rules, pattern.Rule.Renames) {
		// A table that was not asked for may claim the same destination.
		q.scope = pattern.NewSet(everything())
	}
	if err := q.run(ctx); err != nil {
		return Choice{}, err
	}
	entries := q.entries()
	choice := s.sort(entries, asked)
	choice.Problems = append(choice.Problems, q.problems(entries)...)
	slices.SortStableFunc(choice.Problems, func(a, b Problem) int { return strings.Compare(a.Name, b.Name) })
	choice.Problems = slices.CompactFunc(choice.Problems, func(a, b Problem) bool { return a.Name == b.Name })
	return choice, nil
}

// sort puts each entry that is selected and asked for in its list.
func (s *Selector) sort(entries []catalog.Entry, asked *pattern.Set) Choice {
	var choice Choice
	claims := make(map[string][]*catalog.Name, len(entries))
	for i, entry := range entries {
		table, selected := s.Match(entry.Name)
		if selected && entry.Foreign == "" {
			destination := table.Destination.String()
			claims[destination] = append(claims[destination], &entries[i].Name)
		}
		switch {
		case !selected || !asked.Selects(entry.Name):
		case entry.Foreign != "":
			choice.Foreign = append(choice.Foreign, entry)
		default:
			// Room is made once, since a large estate's list would be copied many times as it grew.
			choice.Tables = append(slices.Grow(choice.Tables, len(entries)-i), table)
		}
	}
	choice.Tables = slices.DeleteFunc(choice.Tables, func(table Table) bool {
		rivals := claims[table.Destination.String()]
		if len(rivals) > 1 {
			choice.Problems = append(choice.Problems, clash(table, rivals))
		}
		return len(rivals) > 1
	})
	return choice
}

func clash(table Table, rivals []*catalog.Name) Problem {
	names := make([]string, len(rivals))
	for i, rival := range rivals {
		names[i] = rival.String()
	}
	return Problem{table.Source.String(), fmt.Errorf(
		"%s would share the name %s at the destination; give each its own with as, or exclude all but one",
		strings.Join(names, " and "), table.Destination)}
}

// ChooseGroups is Choose, and adds the other members of each chosen table's group.
func (s *Selector) ChooseGroups(ctx context.Context, source catalog.Catalog, args []string) (Choice, error) {
	choice, err := s.Choose(ctx, source, args)
	groups := map[string]bool{}
	for _, table := range choice.Tables {
		if table.Settings.Group != "" {
			groups[table.Settings.Group] = true
		}
	}
	if err != nil || len(args) == 0 || len(groups) == 0 {
		return choice, err
	}
	all, err := s.Choose(ctx, source, nil)
	grouped := func(table Table) bool { return groups[table.Settings.Group] }
	choice.Tables = slices.DeleteFunc(choice.Tables, grouped)
	for _, table := range all.Tables {
		if grouped(table) {
			choice.Tables = append(choice.Tables, table)
		}
	}
	slices.SortFunc(choice.Tables, func(a, b Table) int { return strings.Compare(a.Source.String(), b.Source.String()) })
	return choice, err
}
