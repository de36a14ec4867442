package rehearse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/doctor"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
)

// side is spelled as in the config.
type side string

const (
	source      side = "source"
	destination side = "destination"
)

// place is a namespace in which a rehearsal makes tables.
type place struct {
	Side      side     `json:"side"`
	Namespace []string `json:"namespace"`
	// New says that the catalog lacked the namespace.
	New bool `json:"new,omitempty"`
}

func (p place) String() string {
	return fmt.Sprintf("the namespace %s at the %s", strings.Join(p.Namespace, "."), p.Side)
}

// isIn ignores case, as some catalogs do.
func (p place) isIn(namespaces [][]string) bool {
	return slices.ContainsFunc(namespaces, func(other []string) bool { return slices.EqualFunc(other, p.Namespace, strings.EqualFold) })
}

// plan is what is found out before anything is written.
type plan struct {
	places []place
	// earlier are the rehearsals whose leftovers are to be removed.
	earlier []leftovers
	// leftAlone tells of those whose leftovers are not.
	leftAlone []doctor.Finding
	// largeFile is a size, in bytes, at which a file is sent in parts.
	largeFile int64
}

func (r *rehearsal) side(s side) replica.Destination {
	if s == source {
		return replica.Destination{Catalog: r.link.Source.Catalog, AtSource: true}
	}
	return r.link.Destination
}

// makePlan only reads.
func (r *rehearsal) makePlan(ctx context.Context) (err error) {
	r.plan = plan{largeFile: r.largeFile()}
	// Listing a large catalog takes many calls.
	const calls = 30
	ctx, cancel := context.WithTimeout(ctx, calls*r.Timeout)
	defer cancel()
	if r.plan.earlier, err = r.findEarlier(ctx); err != nil {
		return err
	}
	if err := errors.Join(r.reach(ctx, source), r.reach(ctx, destination)); err != nil {
		return err
	}
	r.addPlaces(ctx, source, r.Namespace, []string{pattern.StrandedNamespace})
	r.addPlaces(ctx, destination, r.table.Destination.Namespace)
	if r.report.Location, err = r.locate(ctx); err != nil {
		return err
	}
	if r.report.Location != "" && uri.Canonical(r.link.Source.Resolve(r.report.Location)) != uri.Canonical(r.report.Location) {
		return withFix{
			fmt.Errorf("source.read-from redirects %s to a copy, and a failback cannot write there", r.report.Location),
			"give --location a folder that is not redirected",
		}
	}
	r.report.Plan = r.describe()
	return nil
}

// reach fails unless a side's catalog answers. A denial is an answer: some give one for a name that they lack.
func (r *rehearsal) reach(ctx context.Context, s side) error {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	_, err := r.side(s).Load(ctx, r.nameAt(s))
	if errors.Is(err, catalog.ErrDenied) {
		return nil
	}
	return err
}

// largeFile asks the pool, since the size at which it uploads in parts depends on transfer.memory.
func (r *rehearsal) largeFile() (size int64) {
	for r.link.Pool.Lane(1).WriteRequests(size) == 1 {
		size += humanize.MiByte
	}
	return size
}

// locate chooses the table's folder at the source. It is empty if the catalog assigns one when the name is taken.
func (r *rehearsal) locate(ctx context.Context) (string, error) {
	name := r.table.Source
	if err := r.side(source).Admit(ctx, name); err != nil {
		return "", err
	}
	if r.side(source).Managed() {
		return "", nil
	}
	entries, err := r.link.Source.Catalog.List(ctx, r.Namespace)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return "", fmt.Errorf("source catalog: %w", err)
	}
	namespaceExists := err == nil
	if r.Location != "" {
		return uri.Join(r.Location, name.Table), nil
	}
	if placed, err := r.side(source).Place(ctx, name, string(r.id)); placed.Folder != "" || err != nil {
		return placed.Folder, err
	}
	// To ask for a missing namespace's folder would create it.
	if namespaceExists {
		if folder, err := r.side(source).NamespaceFolder(ctx, name); folder != "" || err != nil {
			return uri.Join(folder, name.Table), err
		}
	}
	if beside, err := r.besideATable(ctx, entries); beside != "" || err != nil {
		return uri.Join(beside, name.Table), err
	}
	if warehouse := r.link.Config.Source.Catalog["warehouse"]; uri.Parse(warehouse).Scheme != "" {
		return uri.Join(warehouse, replica.Segment(strings.Join(name.Namespace, ".")), name.Table), nil
	}
	return "", withFix{
		errors.New("the namespace has no table to put this one beside, and the catalog names no folder for it"),
		"give --location a folder at the source, such as s3://bucket/warehouse/scratch",
	}
}

// besideATable returns the folder above one of the namespace's tables, where the credentials most likely reach.
func (r *rehearsal) besideATable(ctx context.Context, entries []catalog.Entry) (string, error) {
	for _, entry := range entries {
		if entry.Foreign != "" || entry.Name.View || pattern.IsRehearsal(entry.Name) {
			continue
		}
		table, err := r.link.Source.Find(ctx, entry.Name)
		if err != nil {
			return "", fmt.Errorf("find the folder of %s: %w", entry.Name, err)
		}
		// Beside a table at the top of its bucket there is no room.
		if location := strings.TrimRight(table.Location, "/"); uri.Parse(location).Key != "" {
			return uri.Dir(location), nil
		}
	}
	return "", nil
}

func (r *rehearsal) addPlaces(ctx context.Context, s side, namespaces ...[]string) {
	// If the catalog cannot be listed, no namespace is taken for new, and so none is dropped.
	existing, err := r.side(s).Catalog.Namespaces(ctx)
	listed := err == nil || errors.Is(err, catalog.ErrNoCatalog)
	for _, namespace := range namespaces {
		p := place{Side: s, Namespace: namespace}
		p.New = listed && !p.isIn(existing)
		r.plan.places = append(r.plan.places, p)
	}
}

func (r *rehearsal) describe() []string {
	where := "in " + r.report.Location
	if r.report.Location == "" {
		where = "in a folder that the catalog assigns"
	}
	var names []string
	for _, s := range steps {
		names = append(names, s.name)
	}
	lines := []string{
		fmt.Sprintf("At the source it makes the table %s (%s) %s, and a table in the namespace %s.",
			r.table.Source, humanize.IBytes(uint64(r.plan.largeFile)), where, pattern.StrandedNamespace),
		fmt.Sprintf("At the destination it makes the replica %s, a drill's clone and a restored table.", r.table.Destination),
		"The steps are " + strings.Join(names, ", ") + ".",
		"It then removes those tables and their files, and leaves a report in " + r.rehearsals() + ".",
	}
	for _, p := range r.plan.places {
		if r.side(p.Side).Managed() {
			lines = append(lines, fmt.Sprintf("icemirror drops no table from the %s's catalog, "+
				"so you will have to delete those there.", p.Side))
		}
		if p.New {
			lines = append(lines, fmt.Sprintf("It makes %s, and drops it again if the catalog can do that safely.", p))
		}
	}
	for _, e := range r.plan.earlier {
		lines = append(lines, fmt.Sprintf("It first removes the tables and folders that the rehearsal %s left.", e.id))
	}
	return distinct(lines)
}

func distinct(lines []string) (once []string) {
	for _, line := range lines {
		if !slices.Contains(once, line) {
			once = append(once, line)
		}
	}
	return once
}
