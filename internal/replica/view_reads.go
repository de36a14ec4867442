package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/view"
)

// The codes of a view's faults.
const (
	viewNamesCatalog = "view-names-catalog"
	viewUnmapped     = "view-unmapped"
	viewRenamed      = "view-reads-renamed"
	viewUnreplicated = "view-reads-unreplicated"
)

const nameCatalogs = "set name in source.catalog and in destination.catalog to what engines call them"

// ViewFault is a reason why a view may fail, or give other rows, once the source is gone.
type ViewFault struct{ Code, Problem, Fix string }

func (f ViewFault) String() string { return f.Problem + "; " + f.Fix }

// ViewCheck follows the names in a view's SQL as an engine at the destination would.
type ViewCheck struct {
	Views
	// Replica is the view's current version at the destination.
	Replica view.Version
	// Source, if known, are the defaults that the version has at the source.
	Source *view.Defaults
	// Lacks reports whether a table that the config selects is known to have no replica, or to get none.
	Lacks func(selection.Table) bool
}

// ViewFaults checks a view's replica against the destination catalog. Source is its source's metadata, if that was read.
func (d Destination) ViewFaults(ctx context.Context, replica, source Document) []ViewFault {
	if d.Views.Tables == nil || replica.Table == nil || replica.ViewUUID == "" {
		return nil
	}
	check, err := d.ViewCheck(ctx, replica)
	if err != nil {
		return []ViewFault{{viewUnreplicated, "what the view reads cannot be told: " + err.Error(), "replace it at the source"}}
	}
	original, _ := view.Parse(source.JSON) // The check does without.
	if same, found := original.Find(check.Replica); found {
		check.Source = &same.Defaults
	}
	return check.Faults()
}

// ViewCheck follows names in the destination catalog.
func (d Destination) ViewCheck(ctx context.Context, replica Document) (ViewCheck, error) {
	parsed, err := view.Parse(replica.JSON)
	lacks := func(table selection.Table) bool { return LacksName(ctx, d.Catalog, table.Destination) }
	return ViewCheck{Views: d.Views, Replica: parsed.Current(), Lacks: lacks}, err
}

// LacksName reports whether a catalog is known to have neither an Iceberg table nor a view of this name.
func LacksName(ctx context.Context, c catalog.Reader, name catalog.Name) bool {
	for _, isView := range []bool{false, true} {
		name.View = isView
		if _, err := c.Load(ctx, name); !errors.Is(err, catalog.ErrNotFound) && !errors.Is(err, catalog.ErrUnsupported) {
			return false
		}
	}
	return true
}

// Faults returns each fault once.
func (c ViewCheck) Faults() (faults []ViewFault) {
	for _, query := range c.Replica.Queries {
		for _, reference := range query.References() {
			_, found := c.Follow(reference)
			for _, fault := range found {
				if !slices.Contains(faults, fault) {
					faults = append(faults, fault)
				}
			}
		}
	}
	return faults
}

// Follow returns the table whose replica a name is meant to lead to, and the reasons why it may not.
func (c ViewCheck) Follow(reference view.Reference) (selection.Table, []ViewFault) {
	levels := reference.Levels
	var faults []ViewFault
	if c.startsWithCatalog(levels) {
		if !strings.EqualFold(levels[0], c.DestinationCatalog) {
			faults = append(faults, c.namesCatalog(levels))
		}
		levels = levels[1:]
		if len(faults) > 0 && c.isOtherCatalog(reference.Levels[0]) {
			return selection.Table{}, faults
		}
	} else if fault, found := c.checkDefaultCatalog(); found {
		faults = append(faults, fault)
		if c.isOtherCatalog(c.Replica.Catalog) {
			return selection.Table{}, faults
		}
	}
	table, fault := c.followName(levels)
	if fault.Code == viewUnreplicated {
		// Engines differ on whether case counts.
		if lower, other := c.followName(lowerCase(levels)); other.Code != viewUnreplicated {
			table, fault = lower, other
		}
	}
	if fault.Code != "" {
		faults = append(faults, fault)
	}
	return table, faults
}

func lowerCase(levels []string) (lower []string) {
	for _, level := range levels {
		lower = append(lower, strings.ToLower(level))
	}
	return lower
}

// startsWithCatalog tells a catalog from the top level of a nested namespace, as only the engine can for sure.
func (c ViewCheck) startsWithCatalog(levels []string) bool {
	if len(levels) < 3 {
		return false
	}
	known := []string{c.SourceCatalog, c.DestinationCatalog, c.Replica.Catalog}
	if slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, levels[0]) }) {
		return true
	}
	_, asNamespace := c.followName(levels)
	return asNamespace.Code == viewUnreplicated
}

func (c ViewCheck) isOtherCatalog(name string) bool {
	return c.SourceCatalog != "" && !strings.EqualFold(name, c.SourceCatalog)
}

func (c ViewCheck) namesCatalog(levels []string) ViewFault {
	name := nameOf(levels)
	fix := fmt.Sprintf("leave the catalog out of the SQL, or have engines at the destination call its catalog %s, "+
		"and set destination.catalog.name to that", levels[0])
	switch {
	case c.SourceCatalog == "":
		return ViewFault{viewNamesCatalog, fmt.Sprintf("the view names %s, in a catalog that may be the source's", name), fix}
	case c.isOtherCatalog(levels[0]):
		return ViewFault{viewUnreplicated, fmt.Sprintf("the view names %s, which is not replicated", name),
			"make sure that engines can reach it when the source is lost"}
	}
	return ViewFault{viewNamesCatalog, fmt.Sprintf("the view names %s, in the source's catalog, and will fail when that is lost", name), fix}
}

func (c ViewCheck) checkDefaultCatalog() (fault ViewFault, found bool) {
	name := c.Replica.Catalog
	switch {
	case name == "" || strings.EqualFold(name, c.DestinationCatalog):
		return fault, false
	case c.SourceCatalog == "":
		return ViewFault{viewNamesCatalog, fmt.Sprintf("the view's default catalog is %s, which may be the source's", name), nameCatalogs}, true
	case c.isOtherCatalog(name):
		problem := fmt.Sprintf("the view reads the catalog %s, which is not replicated", name)
		return ViewFault{viewUnreplicated, problem, "if that is the source, " + nameCatalogs}, true
	}
	return ViewFault{viewUnmapped, fmt.Sprintf("the view's default catalog is still the source's, %s", name), "run `icemirror sync`"}, true
}

// followName takes a name without its catalog.
func (c ViewCheck) followName(levels []string) (selection.Table, ViewFault) {
	reached := nameOf(levels)
	meant := []catalog.Name{reached}
	if len(levels) == 1 {
		reached.Namespace = c.Replica.Namespace
		if c.Source != nil {
			meant[0].Namespace = c.Source.Namespace
		} else {
			meant = c.guessSources(reached)
		}
	}
	var renamed *selection.Table
	for _, name := range meant {
		table, selected := c.Tables.Match(name)
		switch {
		case !selected || c.Lacks(table):
		case table.Destination.String() == reached.String():
			return table, ViewFault{}
		case renamed == nil:
			renamed = &table
		}
	}
	if renamed == nil {
		problem := fmt.Sprintf("the view reads %s, which is not replicated", meant[0])
		return selection.Table{}, ViewFault{viewUnreplicated, problem, "replicate that too, or leave the view out of tables"}
	}
	problem := fmt.Sprintf("the view reads %s, but the replica of %s is called %s", reached, renamed.Source, renamed.Destination)
	inDefault := len(levels) == 1 && slices.Equal(c.Tables.DestinationOf(renamed.Source.Namespace), renamed.Destination.Namespace)
	if inDefault && renamed.Destination.Table == reached.Table {
		return *renamed, ViewFault{viewUnmapped, problem, "run `icemirror sync`"}
	}
	return *renamed, ViewFault{viewRenamed, problem,
		"replicate it under its own name, or let `as` change only its namespace and leave that out of the SQL"}
}

// guessSources returns what a short name may mean at the source, when the view there has not been read.
func (c ViewCheck) guessSources(reached catalog.Name) (names []catalog.Name) {
	for _, table := range c.Tables.SourcesOf(reached) {
		if table.Source.Table == reached.Table {
			names = append(names, table.Source)
		}
	}
	if namespace, selected := c.Tables.SourceNamespace(reached.Namespace); selected {
		names = append(names, catalog.Name{Namespace: namespace, Table: reached.Table})
	}
	// This is right for a replica whose defaults are not mapped.
	return append(names, reached)
}

func nameOf(levels []string) catalog.Name {
	last := len(levels) - 1
	return catalog.Name{Namespace: levels[:last], Table: levels[last]}
}
