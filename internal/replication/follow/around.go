package follow

import (
	"context"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replication/catalogcopy"
)

// Namespaces are compared once in so many listings of the selected tables.
const aroundFactor = 5

// copyCatalog keeps namespaces, owners and descriptions up to date. It logs a warning again only after a round without it.
func (l *Loop) copyCatalog(ctx context.Context, g *generation) {
	copier := g.CatalogCopier
	if copier.Tables == nil {
		return
	}
	var last []catalogcopy.Change
	for ctx.Err() == nil {
		began := time.Now()
		changes := append(copier.Namespaces(ctx, nil), copier.Annotations(ctx, l.following())...)
		copier.Log(g.Engine.Log, slices.DeleteFunc(slices.Clone(changes), func(c catalogcopy.Change) bool {
			same := func(old catalogcopy.Change) bool { return old.Name == c.Name && old.Warning != "" }
			return c.Summary() == "" && slices.ContainsFunc(last, same)
		}))
		last = changes
		sleep(ctx, max(jitter(aroundFactor*slowInterval(g.Config.Interval)), surveyPause*time.Since(began)), nil)
	}
}

func (l *Loop) following() []selection.Table {
	return selections(slices.DeleteFunc(slices.Clone(l.allTables()), func(t *table) bool {
		state := t.status().State
		return state != status.InSync && state != status.Behind
	}))
}
