package catalogcopy

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
)

// Annotations copies the owner and description of tables, between catalogs that keep those beside the metadata.
// The caller knows that each table follows the other side. It clears none, since a catalog may fill them in by itself.
func (c Copier) Annotations(ctx context.Context, tables []selection.Table) []Change {
	source, sourceKeeps := c.Source.(catalog.Annotator)
	destination, destinationKeeps := c.Destination.(catalog.Annotator)
	if !sourceKeeps || !destinationKeeps {
		return nil
	}
	from, to := oriented(c, source, destination)
	byNamespaces := map[[2]string][]selection.Table{}
	for _, table := range tables {
		key := [2]string{nameOf(table.Source.Namespace), nameOf(table.Destination.Namespace)}
		byNamespaces[key] = append(byNamespaces[key], table)
	}
	changes := replica.MapAtMost(atOnce, slices.Collect(maps.Values(byNamespaces)), func(tables []selection.Table) []Change {
		return c.annotate(ctx, from, to, tables)
	})
	return worthReporting(ctx, slices.Concat(changes...))
}

// annotate takes tables that share a namespace on each side, which it lists once.
func (c Copier) annotate(ctx context.Context, from, to catalog.Annotator, tables []selection.Table) (changes []Change) {
	fromNamespace, toNamespace := oriented(c, tables[0].Source.Namespace, tables[0].Destination.Namespace)
	var held map[string]catalog.Annotation
	wanted, err := from.Annotations(ctx, fromNamespace)
	if err == nil {
		held, err = to.Annotations(ctx, toNamespace)
	}
	if err != nil {
		warning := "its tables' owners and descriptions cannot be compared: " + err.Error()
		return []Change{{Kind: "namespace", Name: nameOf(toNamespace), Warning: warning}}
	}
	for _, table := range tables {
		fromName, toName := oriented(c, table.Source, table.Destination)
		has, exists := held[strings.ToLower(toName.Table)]
		lacking, fields := difference(wanted[strings.ToLower(fromName.Table)], has)
		if !exists || len(fields) == 0 {
			continue
		}
		change := Change{Kind: "table", Name: toName.String(), Set: fields}
		if !c.DryRun {
			if err := to.Annotate(ctx, toName, lacking); err != nil {
				change.Set, change.Warning = nil, strings.Join(fields, " and ")+" not copied: "+err.Error()
			}
		}
		changes = append(changes, change)
	}
	return changes
}

func difference(wanted, held catalog.Annotation) (lacking catalog.Annotation, fields []string) {
	otherType := wanted.OwnerType != "" && held.OwnerType != "" && wanted.OwnerType != held.OwnerType
	if wanted.Owner != "" && (wanted.Owner != held.Owner || otherType) {
		lacking.Owner, lacking.OwnerType = wanted.Owner, wanted.OwnerType
		fields = append(fields, "owner")
	}
	if wanted.Description != "" && wanted.Description != held.Description {
		lacking.Description = wanted.Description
		fields = append(fields, "description")
	}
	return lacking, fields
}
