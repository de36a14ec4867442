package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
)

// MoreOpen warns of each database at the destination that opens new tables to whomever IAM allows, while one
// that is replicated into it does not. It takes no right that replication lacks, and so works with access off.
func MoreOpen(ctx context.Context, source, destination catalog.Catalog, tables []selection.Table) (warnings []string, _ error) {
	from, fromGlue := source.(catalog.DefaultGranter)
	to, toGlue := destination.(catalog.DefaultGranter)
	if !fromGlue || !toGlue {
		return nil, nil
	}
	open, err := to.OpenNamespaces(ctx)
	if err != nil || len(open) == 0 {
		return nil, err
	}
	openAtSource, err := from.OpenNamespaces(ctx)
	if err != nil {
		return nil, err
	}
	database := func(name catalog.Name) string { return strings.ToLower(strings.Join(name.Namespace, ".")) }
	for _, table := range tables {
		sourceDB, destinationDB := database(table.Source), database(table.Destination)
		if open[destinationDB] && !openAtSource[sourceDB] {
			warnings = append(warnings, fmt.Sprintf("the destination's database %s grants new tables to %s, and the source's %s does not, "+
				"so replicas may be more open than their sources",
				destinationDB, config.AnyIAMPrincipal, sourceDB))
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings), nil
}
