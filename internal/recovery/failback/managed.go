package failback

import (
	"context"
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
)

// checkCanCreate refuses to copy into a folder that went with its table.
func (t *table) checkCanCreate() error {
	if t.old != nil || !t.sourceSide().Managed() {
		return nil
	}
	return fmt.Errorf("the source has no %s, and S3 Tables gives a new table a new folder, which a failback cannot follow; "+
		"replicate the promoted table there with a config of its own, and promote that replica", t.replica.Source)
}

// maintain warns of the services' own jobs, on each side whose role has changed.
func (t *table) maintain(ctx context.Context) {
	if t.Status == replica.Failed || t.Status == Dropped || !t.Changes {
		return
	}
	// An undo only reads the source.
	home := t.sourceSide()
	atHome := t.Status == Following || t.Status == Finished
	if t.Status == Finished && home.Managed() {
		t.Warn("the source's compaction and snapshot management stay off; " +
			"turn them on with `aws s3tables put-table-maintenance-configuration`")
	}
	if t.dryRun {
		return
	}
	check := func(side string, name catalog.Name) {
		d := t.op.Destination
		if side == atSource {
			d = home
		}
		if warning := d.AdjustMaintenance(ctx, name); warning != "" {
			t.Warn("at the %s, %s", side, warning)
		}
	}
	if atHome && t.old != nil {
		check(atSource, t.old.Name)
	} else if atHome {
		check(atSource, t.replica.Source)
	}
	if t.Status != Following {
		check(atDestination, t.replica.Name)
	}
	for _, kept := range t.Stranded {
		if name, err := catalog.ParseName(kept.Table); err == nil {
			check(kept.Side, name)
		}
	}
}
