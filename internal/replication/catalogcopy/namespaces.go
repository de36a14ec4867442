package catalogcopy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// pair is a namespace under its two names.
type pair struct{ source, destination []string }

// Namespaces copies the selected namespaces in which the command-line arguments can ask for a table. It drops none.
func (c Copier) Namespaces(ctx context.Context, args []string) []Change {
	from, to := oriented(c, c.Source, c.Destination)
	_, hasProperties := from.(catalog.NamespaceKeeper)
	if _, creates := to.(catalog.NamespaceCreator); !hasProperties && !creates {
		return nil
	}
	pairs, changes := c.pairs(ctx, args)
	// Parents go first, or their children would create them bare.
	slices.SortStableFunc(pairs, func(a, b pair) int { return len(a.destination) - len(b.destination) })
	for len(pairs) > 0 {
		var round []pair
		round, pairs = nextRound(pairs)
		readSource, readDestination := readerOf(ctx, c.Source), readerOf(ctx, c.Destination)
		changes = append(changes, replica.MapAtMost(atOnce, round, func(p pair) Change {
			return c.copyNamespace(ctx, p, readSource, readDestination)
		})...)
	}
	return worthReporting(ctx, changes)
}

// nextRound takes namespaces of one depth, no two of which have the same destination.
func nextRound(pairs []pair) (round, rest []pair) {
	taken := map[string]bool{}
	for _, p := range pairs {
		if name := nameOf(p.destination); len(p.destination) == len(pairs[0].destination) && !taken[name] {
			round, taken[name] = append(round, p), true
		} else {
			rest = append(rest, p)
		}
	}
	return round, rest
}

// pairs goes on with the namespaces that the rules spell, if the catalog lists none.
func (c Copier) pairs(ctx context.Context, args []string) (pairs []pair, warnings []Change) {
	asked, err := selection.NamespaceFilter(args)
	if err != nil {
		return nil, nil // The command refuses such arguments itself.
	}
	sources, complete := c.Tables.SpelledNamespaces()
	if !complete {
		from, _ := oriented(c, c.Source, c.Destination)
		listed, err := from.Namespaces(ctx)
		if err != nil {
			warnings = append(warnings, Change{Kind: "namespace", Name: "*", Warning: "they cannot be listed: " + err.Error()})
		}
		for _, namespace := range listed {
			selected := true
			if c.Back {
				namespace, selected = c.Tables.SourceNamespace(namespace)
			}
			if selected {
				sources = append(sources, namespace)
			}
		}
	}
	slices.SortFunc(sources, slices.Compare)
	for _, source := range slices.CompactFunc(sources, slices.Equal) {
		destination, selected := c.Tables.MatchNamespace(source)
		if selected && len(source) > 0 && len(destination) > 0 && source[0] != ledger.FolderName && asked(source) {
			pairs = append(pairs, pair{source, destination})
		}
	}
	return pairs, warnings
}

// readerOf reads any catalog's namespaces, of which some have no properties.
func readerOf(ctx context.Context, c catalog.Catalog) catalog.NamespaceReader {
	if keeper, ok := c.(catalog.NamespaceKeeper); ok {
		return keeper.NamespaceReader(ctx)
	}
	list := sync.OnceValues(func() ([][]string, error) { return c.Namespaces(ctx) })
	return func(namespace []string) (map[string]string, error) {
		all, err := list()
		if err == nil && !slices.ContainsFunc(all, func(other []string) bool { return slices.Equal(other, namespace) }) {
			err = catalog.ErrNotFound
		}
		return nil, err
	}
}

// side is a namespace in one catalog.
type side struct {
	catalog   catalog.Catalog
	namespace []string
	exists    bool
	// all includes the properties that are not portable.
	all map[string]string
}

func (s *side) read(reader catalog.NamespaceReader) (err error) {
	s.all, err = reader(s.namespace)
	s.exists = err == nil
	if errors.Is(err, catalog.ErrNotFound) {
		return nil
	}
	return err
}

// namespaceCopy is the work on one pair.
type namespaceCopy struct {
	Copier
	Change
	source, destination side
	// from and to are those two, in the order of the copy.
	from, to  *side
	recordKey string
}

func (c Copier) copyNamespace(ctx context.Context, p pair, readSource, readDestination catalog.NamespaceReader) Change {
	n := &namespaceCopy{
		Copier: c, recordKey: recordKey(c.SourceName, p.source),
		source: side{catalog: c.Source, namespace: p.source}, destination: side{catalog: c.Destination, namespace: p.destination},
	}
	n.from, n.to = oriented(c, &n.source, &n.destination)
	n.Kind, n.Name = "namespace", nameOf(n.to.namespace)
	readFrom, readTo := oriented(c, readSource, readDestination)
	err := n.from.read(readFrom)
	if err == nil && n.from.exists {
		err = n.copy(ctx, readTo)
	}
	if errors.Is(err, catalog.ErrDenied) {
		err = fmt.Errorf("%w; grant the rights to read, create and update namespaces", err)
	}
	if err != nil {
		n.Warning = err.Error()
	}
	return n.Change
}

func (n *namespaceCopy) copy(ctx context.Context, readTo catalog.NamespaceReader) error {
	_, keeps := n.to.catalog.(catalog.NamespaceKeeper)
	creator, creates := n.to.catalog.(catalog.NamespaceCreator)
	properties := portable(n.from.all)
	var unkept error
	if !keeps && len(properties) > 0 {
		unkept = fmt.Errorf("this catalog keeps no properties, so it lacks %s", strings.Join(keysOf(properties, nil), ", "))
		properties = nil
	}
	if !creates {
		return unkept
	}
	if err := n.to.read(readTo); err != nil {
		return err
	}
	if !n.to.exists {
		return errors.Join(n.create(ctx, creator, properties), unkept)
	}
	if keeps {
		return n.update(ctx)
	}
	return unkept
}

func (n *namespaceCopy) create(ctx context.Context, creator catalog.NamespaceCreator, properties map[string]string) error {
	if n.Back {
		if ours, err := n.belongsAtSource(ctx); err != nil || !ours {
			return err
		}
	}
	if n.DryRun {
		n.Created, n.Set = true, keysOf(properties, nil)
		return nil
	}
	content := map[string]string{}
	if !n.Back {
		// With the record in it from the start, no right to update is needed until something changes.
		content = record{}.next(properties, properties).properties(n.recordKey)
	}
	maps.Copy(content, properties)
	err := creator.CreateNamespace(ctx, n.to.namespace, content)
	if readErr := n.to.read(readerOf(ctx, n.to.catalog)); readErr != nil || !n.to.exists {
		return errors.Join(err, readErr)
	}
	if _, keeps := n.to.catalog.(catalog.NamespaceKeeper); !keeps {
		n.Created = err == nil
		return nil
	}
	if err != nil {
		// Someone else was quicker, or the catalog took only a part.
		return n.update(ctx)
	}
	n.Created = true
	return errors.Join(n.confirm(edit{set: properties}), n.note(ctx, nil))
}

// belongsAtSource judges a namespace that only the destination has. It is not this config's if another source feeds it,
// or if it holds tables and none has come home.
func (n *namespaceCopy) belongsAtSource(ctx context.Context) (bool, error) {
	if readRecord(n.destination.all, recordPrefix) != nil {
		return readRecord(n.destination.all, n.recordKey) != nil, nil
	}
	entries, err := n.Destination.List(ctx, n.destination.namespace)
	return len(entries) == 0, err
}

// update is for a catalog.NamespaceKeeper.
func (n *namespaceCopy) update(ctx context.Context) error {
	last := readRecord(n.destination.all, n.recordKey)
	from := portable(n.from.all)
	wanted := last.changes(from, portable(n.to.all), n.Back)
	var failure error
	if kept := slices.DeleteFunc(wanted.kept, func(key string) bool { return valueDigest(from, key) == "" }); len(kept) > 0 {
		failure = fmt.Errorf("it keeps its own value of %s; make the two sides equal, for them to be copied again", strings.Join(kept, ", "))
	}
	if n.DryRun {
		n.Set, n.Removed = keysOf(wanted.set, nil), wanted.remove
		return failure
	}
	if !wanted.empty() {
		if err := n.to.catalog.(catalog.NamespaceKeeper).UpdateNamespace(ctx, n.to.namespace, wanted.set, wanted.remove); err != nil {
			return fmt.Errorf("%s not copied: %w", strings.Join(append(keysOf(wanted.set, nil), wanted.remove...), ", "), err)
		}
		if err := n.to.read(readerOf(ctx, n.to.catalog)); err != nil {
			return err
		}
		failure = errors.Join(failure, n.confirm(wanted))
	}
	err := n.note(ctx, last)
	if wanted.empty() && errors.Is(err, catalog.ErrDenied) {
		// The right is missed only once there is something to copy.
		return failure
	}
	return errors.Join(failure, err)
}

// confirm goes by what the catalog now serves. Hive 2.3 accepts a new comment, and keeps the old one.
func (n *namespaceCopy) confirm(wanted edit) error {
	var ignored []string
	for _, key := range append(keysOf(wanted.set, nil), wanted.remove...) {
		switch held := valueDigest(n.to.all, key); {
		case held != valueDigest(wanted.set, key):
			ignored = append(ignored, key)
		case held == "":
			n.Removed = append(n.Removed, key)
		default:
			n.Set = append(n.Set, key)
		}
	}
	if len(ignored) > 0 {
		return fmt.Errorf("the catalog accepted a change of %s, and did not make it", strings.Join(ignored, ", "))
	}
	return nil
}

// note brings the record up to date. It comes last, so that it never claims a copy that was not made.
func (n *namespaceCopy) note(ctx context.Context, last record) error {
	keeper, keeps := n.Destination.(catalog.NamespaceKeeper)
	if !keeps {
		return nil
	}
	next := last.next(portable(n.source.all), portable(n.destination.all)).properties(n.recordKey)
	held := maps.Clone(n.destination.all)
	maps.DeleteFunc(held, func(key, _ string) bool { return !strings.HasPrefix(key, n.recordKey) })
	if maps.Equal(held, next) {
		return nil
	}
	outdated := slices.DeleteFunc(keysOf(held, nil), func(key string) bool { return next[key] != "" })
	if err := keeper.UpdateNamespace(ctx, n.destination.namespace, next, outdated); err != nil {
		return fmt.Errorf("note at the destination what was copied: %w", err)
	}
	return nil
}
