package recovery

import (
	"context"
	"fmt"

	"github.com/icemirror/icemirror/internal/replica"
)

// checkNothingLost refuses to pass over what was written during a promotion, as after the catalog was put back from a backup.
func (p promotion) checkNothingLost(ctx context.Context, t *table) error {
	if t.replica.State == replica.Finishing {
		return nil
	}
	lost, err := p.Destination.LostCommit(ctx, t.replica)
	switch {
	case err != nil:
		t.Warn("cannot tell whether the catalog has lost commits to the promoted table: %v", err)
	case lost != nil && (p.AllowDamage || !t.Open()):
		t.Warn("%s", t.replica.DescribeLost(lost))
	case lost != nil:
		return fmt.Errorf("%s; --allow-damage promotes it without them", t.replica.DescribeLost(lost))
	}
	return nil
}

// checkLastPublished refuses an older version than the destination has, as after the catalog was put back from a backup.
func (p promotion) checkLastPublished(ctx context.Context, t *table) error {
	if p.AllowDamage {
		return nil
	}
	stale, err := p.Destination.StaleCatalog(ctx, t.replica)
	if stale == "" {
		return err
	}
	return fmt.Errorf("%s; --allow-damage promotes the earlier one", stale)
}

// isBehindFence reports whether the catalog has an earlier version than a promotion has chosen.
func (t *table) isBehindFence() bool {
	r := t.replica
	if r.State != replica.Promoting || !r.AtPoint {
		return false
	}
	fenced, known, _ := r.Ledger.Point(r.Summary().Promoted.Metadata)
	return known && fenced.Version > r.Point.Version
}

func (p promotion) goOnToFence(ctx context.Context, t *table) error {
	if err := t.take(ctx, p.Destination, t.replica.Summary().Promoted.Metadata); err != nil {
		return fmt.Errorf("the catalog has gone back from the version that was promoted, and --allow-damage promotes the one that it has: %w", err)
	}
	t.Warn("the catalog had gone back from the version that was promoted, which is promoted again")
	return nil
}

// warnIfStale is for a table that the catalog has, and that therefore needs no registering.
func (r restoration) warnIfStale(ctx context.Context, t *table) error {
	stale, err := r.Destination.StaleCatalog(ctx, t.replica)
	if stale != "" {
		t.Warn("%s", stale)
	}
	return err
}
