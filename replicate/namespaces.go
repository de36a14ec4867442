package replicate

import (
	"context"
	"slices"

	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replication"
)

// syncAll makes the passes. Namespaces go before them, so that each is created with its properties.
func (r *Replicator) syncAll(ctx context.Context, choice selection.Choice, args []string, dryRun bool) []replication.Result {
	copier := r.link.CatalogCopier()
	copier.DryRun = dryRun
	copier.Log(r.link.Log, copier.Namespaces(ctx, args))
	passes := r.link.Engine.SyncAll(ctx, choice, dryRun, r.link.Display)
	follows := map[string]bool{}
	for _, pass := range passes {
		follows[pass.Table] = pass.Err == nil
	}
	following := slices.DeleteFunc(slices.Clone(choice.Tables), func(table selection.Table) bool { return !follows[table.Source.String()] })
	copier.Log(r.link.Log, copier.Annotations(ctx, following))
	return passes
}
