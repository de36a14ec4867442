package replication

import (
	"context"
	"errors"

	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// IndexNames gives the warehouse a whole index of names, if it has none.
// Without that, commands for one table are only slower.
func (e *Engine) IndexNames(ctx context.Context) {
	registry := e.Destination.Registry()
	if !errors.Is(registry.CheckIndexed(ctx), ledger.ErrNoIndex) {
		return
	}
	if err := registry.IndexNames(ctx); err != nil && ctx.Err() == nil {
		e.Log.Warn("the replicas' names could not be indexed, so a command for one table reads every registration", "error", err)
	}
}
