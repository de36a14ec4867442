package replication

import (
	"cmp"
	"context"
	"time"
)

const (
	firstPublishAfter = 30 * time.Second
	// While history fills in, the replica still follows the source once a round.
	// Each round plans again, so a round is also much longer than its planning.
	fillingRound = 10
)

// copyFiles copies all, or in a long seed the current snapshot, and as many older ones as there is time for.
func (s *run) copyFiles(ctx context.Context, pass *Pass, began time.Time) error {
	last := pass.files.Base.Published
	seeding := last == nil || last.History.Filling
	if !seeding || len(pass.wanted) < 2 || !isCurrent(pass.version, pass.wanted[0].ID) || !s.canBackfill(ctx) {
		return s.handleGaps(ctx, pass, pass.Copy(ctx))
	}
	allowed, planning := cmp.Or(s.engine.FirstPublishAfter, firstPublishAfter), time.Since(began)
	if err := s.handleGaps(ctx, pass, pass.copy(ctx, pass.wanted[:1], time.Time{})); err != nil {
		return err
	}
	until := began.Add(allowed)
	if last != nil {
		until = time.Now().Add(fillingRound * max(allowed, planning))
	}
	return s.handleGaps(ctx, pass, pass.copy(ctx, pass.wanted[1:], until))
}

// canBackfill reports whether older snapshots can be added to a published version.
func (s *run) canBackfill(ctx context.Context) bool {
	rebuilds, err := s.to.Rebuilds(ctx)
	return err == nil && !rebuilds
}
