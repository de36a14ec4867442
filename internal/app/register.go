package app

import (
	"context"
	"errors"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
)

// RegisterAgain is `restore --register` for one replica, as a step of another command.
// It also moves a catalog that is behind the receipts forward.
func (l *Link) RegisterAgain(ctx context.Context, r *replica.Replica) error {
	selected := replica.Selection{Tables: []*replica.Replica{r}, Source: l.Replicas(replica.ErrNotAsked).Source}
	restorer := recovery.Restorer{Site: l.Site()}
	var results []*recovery.Result
	if r.IsBehindReceipts() {
		results = restorer.MoveForward(ctx, selected)
	} else {
		results = restorer.Register(ctx, selected, "", false)
	}
	l.Destination.Recall(ctx, r)
	for _, result := range results {
		if result.Status == replica.Failed {
			return errors.New(result.Error)
		}
	}
	return nil
}

// warnOfLostNamespaces is for tables that are about to be registered in a catalog which lacks their namespace.
func (l *Link) warnOfLostNamespaces(ctx context.Context, selected replica.Selection) {
	existing, err := l.Destination.Catalog.Namespaces(ctx)
	if err != nil && !errors.Is(err, catalog.ErrNoCatalog) {
		// Registering needs no right to list them, and reports a catalog that is down.
		return
	}
	for _, r := range selected.Tables {
		isIts := func(namespace []string) bool { return slices.Equal(namespace, r.Name.Namespace) }
		if (r.State == replica.Unregistered || r.State == replica.PromotedLost) && !slices.ContainsFunc(existing, isIts) {
			l.Log.Warn("the catalog has lost namespaces too, and the bucket holds neither their properties nor the empty ones; " +
				"while the source lives, `icemirror sync` copies them again; otherwise set them with your engine")
			return
		}
	}
}

// Register is the form of Restore for tables that the catalog has lost. File is empty, or a promoted table's metadata.
func (l *Link) Register(options recovery.Options, file string) Command[*recovery.Result] {
	restorer := recovery.Restorer{Site: l.Site(), Options: options}
	command := l.Restore(restorer)
	command.Work = infallible(func(ctx context.Context, selected replica.Selection, dryRun bool) []*recovery.Result {
		l.warnOfLostNamespaces(ctx, selected)
		return restorer.Register(ctx, selected, file, dryRun)
	})
	return command
}
