package replica

import (
	"context"
	"fmt"

	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// IsBehindReceipts reports whether the catalog points at an earlier recovery point than the last that was published.
func (r *Replica) IsBehindReceipts() bool {
	summary := r.Summary()
	return r.AtPoint && summary.Promoted == nil && summary.Published != nil && summary.Published.Version > r.Point.Version
}

// StaleCatalogCode is the code of the finding that a verification or a drill gives of a StaleCatalog.
const StaleCatalogCode = "stale-catalog"

// StaleCatalog says how the catalog has lost what was last published under the replica's name, as when it was
// put back from a backup, and names the way on. It returns no text if it has not.
func (d Destination) StaleCatalog(ctx context.Context, r *Replica) (string, error) {
	if r.State != Following && r.State != Held {
		return "", nil
	}
	text, err := d.describeStale(ctx, r)
	if text == "" {
		return "", err
	}
	// A pass that is under way makes the pointer look old too.
	if now, err := d.Load(ctx, r.Name); now == nil || !now.Same(*r.Pointer) {
		return "", err
	}
	return text, nil
}

func (d Destination) describeStale(ctx context.Context, r *Replica) (string, error) {
	name, last := Argument(r.Name.String()), r.Summary().Published
	// After a rename that is not recorded yet, it has rightly taken the name from a replica with later versions.
	if r.Point.Table == r.Name.String() && last != nil {
		replaced, err := d.rivalPublished(ctx, r, func(_ ledger.Registration, point state.Point) bool {
			return point.Table == r.Name.String() && point.Published.After(last.Published)
		})
		if err != nil {
			return "", err
		}
		if replaced {
			return fmt.Sprintf("the catalog has gone back to an earlier table of this name, which a newer one has replaced; "+
				"if no sync brings the newer one back, %s, and run `icemirror restore %s --register`",
				d.HowToDrop("the destination's "+r.Name.String(), r.Name), name), nil
		}
	}
	if !r.IsBehindReceipts() {
		return "", nil
	}
	return fmt.Sprintf("the catalog has gone back to an earlier version than the last, which is of %s; "+
		"if no sync brings that back, run `icemirror restore %s --at 0s`", Stamp(Committed(*last)), name), nil
}
