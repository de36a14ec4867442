package commit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// PlanCurrent is Plan for Nessie, which keeps one snapshot of a table. Adding a snapshot makes it
// the current one, whatever came before, and nothing can be removed.
func PlanCurrent(current, wanted []byte) (Request, error) {
	return plan(current, wanted, (*planner).currentSnapshot, (*planner).currentVersion)
}

func (p *planner) currentSnapshot() error {
	if p.want.Location != p.base.Location {
		return errors.New("the catalog does not move a table")
	}
	if p.want.FormatVersion > p.base.FormatVersion {
		p.emit("upgrade-format-version", fields{"format-version": p.want.FormatVersion})
	}
	if err := p.layout(); err != nil {
		return err
	}
	p.Updates = slices.DeleteFunc(p.Updates, func(update any) bool {
		action, _ := update.(fields)["action"].(string)
		return strings.HasPrefix(action, "remove-")
	})
	for _, properties := range []map[string]string{p.base.Properties, p.want.Properties} {
		maps.DeleteFunc(properties, func(key, _ string) bool { return strings.HasPrefix(key, metadata.NessiePrefix) })
	}
	from, had := p.base.Refs[mainBranch]
	to, has := p.want.Refs[mainBranch]
	if !has {
		if had {
			return errors.New("the catalog does not take a table's last snapshot away")
		}
		return nil
	}
	next, err := parseSnapshot(p.want.Snapshots[to.SnapshotID])
	if err != nil {
		return fmt.Errorf("the catalog would not keep snapshot %d as it is (%w)", to.SnapshotID, err)
	}
	// A table without a snapshot parses as one without files.
	served, _ := parseSnapshot(p.base.Snapshots[from.SnapshotID])
	if served.ID == next.ID && served.ManifestList == next.ManifestList && slices.Equal(served.Manifests, next.Manifests) {
		return nil
	}
	p.emit("add-snapshot", fields{"snapshot": next})
	p.setRef(mainBranch, to)
	// The snapshot has made its own schema the current one.
	p.emit("set-current-schema", fields{"schema-id": p.want.SchemaID})
	return nil
}
