package replica

import (
	"context"
	"slices"

	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// selectByName finds tables that are given by their whole names by the index of names, however many others there are.
// It reports false unless each name is one replica that the catalog has and that isPlain. The caller then reads everything.
func (s Selector) selectByName(ctx context.Context, args []string, matches nameTest) (Selection, bool) {
	if !s.ByName || len(args) == 0 || slices.ContainsFunc(args, isPattern) {
		return Selection{}, false
	}
	entries, err := s.entriesNamed(ctx, args)
	if err != nil {
		return Selection{}, false
	}
	registered, err := s.registered(entries)
	if err != nil {
		return Selection{}, false
	}
	chosen := s.choose(ctx, registered, args, matches)
	for _, arg := range args {
		if !slices.ContainsFunc(chosen.Tables, func(r *Replica) bool { return r.IsCalled(arg) }) {
			return Selection{}, false
		}
	}
	if slices.ContainsFunc(chosen.Tables, func(r *Replica) bool { return !s.isPlain(r) }) {
		return Selection{}, false
	}
	chosen.Listing, chosen.ListingErr = s.findAtSource(ctx, chosen.Tables, args)
	return chosen, true
}

func isPattern(arg string) bool {
	rule, err := pattern.ParseRule(arg, "")
	return err != nil || !rule.Exact()
}

// entriesNamed also returns the entries of the tables' rivals under their other names.
func (s Selector) entriesNamed(ctx context.Context, names []string) ([]ledger.Registration, error) {
	registry := s.Destination.Registry()
	if err := registry.CheckIndexed(ctx); err != nil {
		return nil, err
	}
	entries, err := registry.Named(ctx, names)
	all := slices.Clone(names)
	for _, entry := range entries {
		if !slices.Contains(all, entry.Table) {
			all = append(all, entry.Table)
		}
	}
	if err != nil || len(all) == len(names) {
		return entries, err
	}
	return registry.Named(ctx, all)
}

// isPlain is false if other tables have a say: members of its group, or tables that the config would give one of its names.
func (s Selector) isPlain(r *Replica) bool {
	if !r.InCatalog() || !r.Owned || r.Settings.Group != "" {
		return false
	}
	claims := slices.Concat(s.Tables.SourcesOf(r.Name), s.Tables.SourcesOf(r.Source))
	if table, selected := s.Tables.Match(r.Name); selected {
		claims = append(claims, table)
	}
	return !slices.ContainsFunc(claims, func(table selection.Table) bool { return table.Source.String() != r.Source.String() })
}

// findAtSource lists the source only if it does not answer with each of the tables.
func (s Selector) findAtSource(ctx context.Context, tables []*Replica, args []string) (found selection.Choice, _ error) {
	missing := Map(tables, func(r *Replica) bool {
		_, err := s.Source.Load(ctx, r.Source)
		return err != nil
	})
	if slices.Contains(missing, true) {
		return s.listSource(ctx, tables, args)
	}
	for _, r := range tables {
		found.Tables = append(found.Tables, selection.Table{Source: r.Source, Destination: r.Name, Settings: r.Settings})
	}
	return found, nil
}
