package recovery

import (
	"context"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
)

// withoutTaken leaves out the points of which the catalog's service has removed a file, and tells warn of them.
func (s Site) withoutTaken(ctx context.Context, found []candidate, warn func(*replica.Replica, string)) ([]candidate, error) {
	if !s.Destination.Managed() {
		return found, nil
	}
	// A replica's points are in several places of the list, so they are gathered first.
	var replicas []*replica.Replica
	points := map[*replica.Replica][]string{}
	for _, c := range found {
		if points[c.replica] == nil {
			replicas = append(replicas, c.replica)
		}
		points[c.replica] = append(points[c.replica], c.point.Metadata)
	}
	taken := map[string]bool{}
	for _, r := range replicas {
		damage, err := retention.FindTaken(ctx, s.Destination, r)
		switch {
		case err != nil && r.InCatalog():
			return nil, fmt.Errorf("look for the files of the recovery points of %s: %w", r.Name, err)
		case err != nil:
			// The service deletes a dropped table's folder.
			warn(r, fmt.Sprintf("the recovery points in %s are left out, since their files cannot be found: %v",
				r.Summary().Origin.Folder, err))
		case len(damage.Points) > 0:
			warn(r, retention.Taken(len(damage.Points))+", which are left out; `icemirror prune` keeps what is whole of them")
		}
		for _, point := range points[r] {
			taken[point] = err != nil || damage.Breaks(point)
		}
	}
	return slices.DeleteFunc(found, func(c candidate) bool { return taken[c.point.Metadata] }), nil
}

func (s Site) listable(ctx context.Context, found []candidate) ([]candidate, error) {
	return s.withoutTaken(ctx, found, func(r *replica.Replica, warning string) { s.Log.Warn(warning, "table", r.Name.String()) })
}

func (r restoration) untaken(ctx context.Context, t *table, found []candidate) ([]candidate, error) {
	if r.AllowDamage {
		return found, nil
	}
	whole, err := r.withoutTaken(ctx, found, func(_ *replica.Replica, warning string) { t.Warn("%s", warning) })
	if err == nil && len(whole) == 0 && len(found) > 0 {
		err = fmt.Errorf("none of its recovery points is whole; `icemirror sync %s` makes one from the source", t.argument())
	}
	return whole, err
}

// checkSharing refuses a separate table on files that the service would remove under it.
func (r restoration) checkSharing(ctx context.Context) error {
	if removal := r.Destination.AutomaticRemoval(ctx); removal != "" {
		return fmt.Errorf("--as is not supported here, because the new table would rest on the replica's files, and %s; "+
			"or restore in place, without --as", removal)
	}
	return nil
}

// maintain warns of the service's own jobs on the table that was made or changed.
func (r restoration) maintain(ctx context.Context, t *table) {
	if r.dryRun {
		return
	}
	name := t.replica.Name
	if t.As != "" {
		name = t.clone().Name
	}
	if warning := r.Destination.AdjustMaintenance(ctx, name); warning != "" {
		t.Warn("%s", warning)
	}
}

// maintain also covers tables that were promoted before, so that promoting again makes up for a right that was lacking.
func (p promotion) maintain(ctx context.Context, tables []*table) {
	replica.Each(tables, func(t *table) {
		if p.dryRun || t.Status == replica.Failed {
			return
		}
		if warning := p.Destination.AdjustMaintenance(ctx, t.replica.Name); warning != "" {
			t.Warn("%s; then run `icemirror promote %s --yes` again", warning, t.argument())
		}
	})
}
