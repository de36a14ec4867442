package replica

import (
	"context"
	"fmt"
)

// IsBehindReceipts reports whether the catalog points at an earlier recovery point than the last that was published.
func (r *Replica) IsBehindReceipts() bool {
	summary := r.Summary()
	return r.AtPoint && summary.Promoted == nil && summary.Published != nil && summary.Published.Version > r.Point.Version
}

// StaleCatalogCode is the code of the notice that a verification or a drill gives of a StaleCatalog.
const StaleCatalogCode = "stale-catalog"

// StaleCatalog reports whether the catalog has lost the last version that was published, as when it was put back from a backup.
func (d Destination) StaleCatalog(ctx context.Context, r *Replica) (bool, error) {
	if !r.IsBehindReceipts() {
		return false, nil
	}
	// A pass that is under way makes the pointer look old too.
	now, err := d.Load(ctx, r.Name)
	return now != nil && now.Same(*r.Pointer), err
}

// StaleCatalogNotice says what a StaleCatalog means for a check, and names the way on.
func (r *Replica) StaleCatalogNotice() string {
	return fmt.Sprintf("the catalog has gone back to an earlier version than the last, and promote would refuse it; "+
		"if no sync brings the last one back, run `icemirror restore %s --at 0s`", Argument(r.Name.String()))
}
