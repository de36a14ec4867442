package app

import (
	"cmp"
	"context"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replication/catalogcopy"
)

// CatalogCopier copies namespaces, owners and descriptions to the destination.
func (l *Link) CatalogCopier() catalogcopy.Copier {
	return catalogcopy.Copier{
		Source: l.Source.Catalog, Destination: l.Destination.Catalog, SourceName: l.Config.SourceName(), Tables: l.Selector,
	}
}

// copyCatalogBack does nothing unless a table is failed back, so that the operator has been asked.
func (l *Link) copyCatalogBack(ctx context.Context, args []string, results []*failback.Result, dryRun bool) []catalogcopy.Change {
	var tables []selection.Table
	for _, result := range results {
		name, err := catalog.ParseName(result.Table)
		failsBack := result.Changes && (result.Status == failback.Following || result.Status == failback.Finished)
		if table, selected := l.Selector.Match(name); err == nil && selected && failsBack {
			tables = append(tables, table)
		}
	}
	if len(tables) == 0 {
		return nil
	}
	copier := l.CatalogCopier()
	copier.Back, copier.DryRun = true, dryRun
	return append(copier.Namespaces(ctx, args), copier.Annotations(ctx, tables)...)
}

func factsOf(changes []catalogcopy.Change) (facts []report.Fact) {
	for _, change := range changes {
		value := cmp.Or(change.Summary(), "unchanged")
		if change.Warning != "" {
			value += "; warning: " + change.Warning
		}
		facts = append(facts, report.Fact{Label: "The " + change.Kind + " " + change.Name, Value: value})
	}
	return facts
}
