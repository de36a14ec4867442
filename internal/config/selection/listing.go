package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/parallel"
)

const parallelLists = 8

// listing gathers what a catalog holds, asking for each namespace once.
type listing struct {
	source catalog.Reader
	// folders is keyed by label.
	folders map[string]*folder
}

// folder is one namespace. With an error, its entries are those found by name.
type folder struct {
	namespace []string
	entries   []catalog.Entry
	err       error
	// lowerNames holds the entries' names in lower case, once has was called.
	lowerNames map[string]bool
}

// has ignores case.
func (f *folder) has(table string) bool {
	if f.lowerNames == nil {
		f.lowerNames = map[string]bool{}
		for _, entry := range f.entries {
			f.lowerNames[strings.ToLower(entry.Name.Table)] = true
		}
	}
	return f.lowerNames[strings.ToLower(table)]
}

func newListing(source catalog.Reader) *listing {
	return &listing{source: source, folders: map[string]*folder{}}
}

// label names all of a namespace, as in sales.*.
func label(namespace []string) string {
	return catalog.Name{Namespace: namespace, Table: "*"}.String()
}

// add lists those of the namespaces that are wanted and new.
func (l *listing) add(ctx context.Context, namespaces [][]string, wanted func([]string) bool) error {
	var added []*folder
	for _, namespace := range namespaces {
		if l.folders[label(namespace)] == nil && wanted(namespace) {
			f := &folder{namespace: namespace}
			l.folders[label(namespace)], added = f, append(added, f)
		}
	}
	parallel.Each(parallelLists, added, func(f *folder) {
		entries, err := l.source.List(ctx, f.namespace)
		// The catalog may have given the same entries to another caller, so a probe must not append in place.
		f.entries = slices.Clip(entries)
		if err != nil && !errors.Is(err, catalog.ErrNotFound) {
			f.err = fmt.Errorf("cannot list the tables of this namespace: %w%.0w", err, ErrUnseen)
		}
	})
	return ctx.Err()
}

// probe finds a name in a namespace that we may not list, or whose views we may not list.
func (l *listing) probe(ctx context.Context, name catalog.Name) error {
	f := l.folders[label(name.Namespace)]
	if f == nil || f.err == nil && f.has(name.Table) {
		return nil
	}
	err := catalog.ErrNotFound
	if errors.Is(f.err, catalog.ErrDenied) {
		_, err = l.source.Load(ctx, name)
	} else if f.err != nil {
		return nil
	}
	if errors.Is(err, catalog.ErrNotFound) {
		name.View = true
		if _, viewErr := l.source.Load(ctx, name); viewErr != nil {
			return nil // Many catalogs have no views; the name is reported as missing.
		}
	} else if err != nil {
		return err
	}
	f.entries, f.lowerNames = append(f.entries, catalog.Entry{Name: name}), nil
	return nil
}

// entries returns all that was found, sorted by name. A catalog that ignores
// case gives the same entry for two spellings of a namespace.
func (l *listing) entries() []catalog.Entry {
	// In this order there is mostly nothing left to sort.
	folders := slices.SortedFunc(maps.Values(l.folders), func(a, b *folder) int { return slices.Compare(a.namespace, b.namespace) })
	lists := make([][]catalog.Entry, len(folders))
	for i, f := range folders {
		lists[i] = f.entries
	}
	all := slices.Concat(lists...)
	order := func(a, b catalog.Entry) int {
		return cmp.Or(slices.Compare(a.Name.Namespace, b.Name.Namespace), strings.Compare(a.Name.Table, b.Name.Table))
	}
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b catalog.Entry) bool { return order(a, b) == 0 && a.Name.View == b.Name.View })
}

// failures returns the namespaces that could not be listed, sorted.
func (l *listing) failures() []*folder {
	var failed []*folder
	for _, key := range slices.Sorted(maps.Keys(l.folders)) {
		if f := l.folders[key]; f.err != nil {
			failed = append(failed, f)
		}
	}
	return failed
}

// Surveyed is an entry of the source catalog and what the rules make of it.
type Surveyed struct {
	catalog.Entry
	// Selected entries are replicated, unless they are Foreign.
	Selected bool
	// Excluded entries match a "!" rule. An entry that is neither was left out by omission.
	Excluded bool
}

// Survey lists the whole catalog, sorted by name. If some namespaces cannot be
// listed, it returns the rest along with an error that names them.
func (s *Selector) Survey(ctx context.Context, source catalog.Reader) ([]Surveyed, error) {
	namespaces, err := source.Namespaces(ctx)
	if err != nil {
		return nil, namespacesError(err)
	}
	found := newListing(source)
	if err := found.add(ctx, namespaces, everything().Reach); err != nil {
		return nil, err
	}
	entries := found.entries()
	all := make([]Surveyed, 0, len(entries))
	for _, entry := range entries {
		if _, selected := s.Match(entry.Name); selected || !pattern.IsRehearsal(entry.Name) {
			all = append(all, Surveyed{Entry: entry, Selected: selected, Excluded: s.rules.Excludes(entry.Name)})
		}
	}
	var errs []error
	for _, f := range found.failures() {
		errs = append(errs, fmt.Errorf("%s: %w", label(f.namespace), f.err))
	}
	return all, errors.Join(errs...)
}

func namespacesError(err error) error {
	return fmt.Errorf("cannot list the source's namespaces: %w%.0w", err, ErrUnseen)
}
