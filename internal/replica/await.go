package replica

import (
	"context"
	"log/slog"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

const (
	firstPoll = 5 * time.Millisecond
	lastPoll  = time.Second
)

// AwaitPasses follows a fence or a hold. A pass that had written its Prepare
// receipt before may still move the pointer, and where the catalog would not
// refuse that, it must be over before we move ours.
func (d Destination) AwaitPasses(ctx context.Context, l *ledger.Ledger, name catalog.Name, log *slog.Logger) error {
	for wait := firstPoll; ; wait = min(2*wait, lastPoll) {
		until, err := d.unsafeUntil(ctx, l, name)
		if err != nil || !time.Now().Before(until) {
			return err
		}
		if wait == firstPoll {
			log.Info("waiting for a sync that may still publish", "table", name.String(), "at_most", time.Until(until).Round(time.Second))
		}
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
		if err := l.Refresh(ctx); err != nil {
			return err
		}
	}
}

func (d Destination) unsafeUntil(ctx context.Context, l *ledger.Ledger, name catalog.Name) (until time.Time, _ error) {
	summary := l.Summary()
	swapping := summary.Pins[string(SuccessorPin)].Until
	for metadata, lease := range summary.Publishing {
		point, _, err := l.Point(metadata)
		if err != nil {
			return until, err
		}
		// A pass that publishes under a new name goes on to drop this one, which no catalog refuses.
		if point.Table != name.String() {
			until = Latest(until, lease)
		}
		swapping = Latest(swapping, lease)
	}
	if !swapping.After(time.Now()) {
		return until, nil
	}
	refused, err := d.refusesStaleSwaps(ctx)
	if refused || err != nil {
		return until, d.catalogError(err)
	}
	return swapping, nil
}

// refusesStaleSwaps is false for a catalog that replays changes: none of its conditions sees a change of properties.
func (d Destination) refusesStaleSwaps(ctx context.Context) (bool, error) {
	if rebuilds, err := d.Rebuilds(ctx); rebuilds || err != nil {
		return false, err
	}
	return d.Catalog.Conditional(ctx)
}
