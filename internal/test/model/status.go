package model

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func claimStatus(p *process, r result) {
	w, c := p.world, p.config
	source, replica := w.at(c.atSource(r.Table)), w.at(c.atDestination(r.Table))
	if r.Protection == "protected" && r.Lifecycle != "following" {
		p.untrue(r, "it is called protected in the state %s", r.Lifecycle)
	}
	if r.Protection == "primary" && !replica.isPrimary() {
		p.untrue(r, "it is called a primary, and the destination has %s", w.describe(replica))
	}
	if source == nil || source.err != nil || replica != nil && replica.err != nil {
		return
	}
	switch {
	case r.State == "dropped" && r.Lifecycle != "replaced":
		p.untrue(r, "the source has %s", w.describe(source))
	case r.State == "in-sync" && !sameSnapshots(source, replica):
		p.untrue(r, "the source has %s, and the destination %s", w.describe(source), w.describe(replica))
	case r.Protection == "protected" || r.State != "promoted" && p.code == 0 && p.has("--check"):
		p.checkLag(r, source, replica)
	}
}

// checkLag is for a table that `status` has passed or called protected, and the version that a failover would give.
func (p *process) checkLag(r result, source, replica *version) {
	w := p.world
	if replica == nil {
		replica = w.renamedReplica(p.config, source)
	}
	overdue := slices.DeleteFunc(w.missing(source, replica), func(r row) bool { return w.now().Sub(w.born[r].time) < rpo+clockMargin })
	if replica != nil && replica.UUID != source.UUID || len(overdue) == 0 {
		return
	}
	since, next := p.config.source.leftBehind(source, replica)
	if since.IsZero() || w.now().Sub(since) < rpo+clockMargin {
		return
	}
	// Once our clock has passed a fast writer's stamp, nothing shows that it was fast.
	stamp := w.stamped[next]
	forgotten := !slices.ContainsFunc(source.Scans, func(scan tabletest.Scan) bool { return scan.SnapshotID == next })
	if forgotten && len(overdue) == len(w.missing(source, replica)) {
		// Only the current snapshot's stamp may be left to go by, and it is recent only if its writer's clock was fast.
		stamp = w.stamped[source.Current]
	}
	if forgotten && len(source.Scans) > 0 && w.wasRewritten(source) {
		stamp = w.stamped[source.Scans[0].SnapshotID]
	}
	if !stamp.After(w.now()) && w.now().Sub(stamp) < rpo+clockMargin || strings.Contains(p.stdout.String()+p.stderr.String(), "clock") {
		return
	}
	w.violate("`status` passed a table beyond its rpo",
		"%s has lacked %v since %s", r.Table, overdue, since.Format(time.Stamp))
}

// wasRewritten reports whether a command has given a table new metadata, whose log does not reach back to its expired snapshots.
func (w *world) wasRewritten(v *version) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.authors)), func(location string) bool {
		return uri.Within(location, v.Folder) && uri.Within(location, w.authors[location].source.warehouse)
	})
}

// renamedReplica returns the replica of a table whose rename has not been followed yet, or nil.
func (w *world) renamedReplica(c *config, source *version) *version {
	for at, uuid := range c.names {
		if uuid == source.UUID {
			return w.at(at)
		}
	}
	return nil
}

// checkStatus also asks what a failover would give, since a group goes back to its last cut.
func checkStatus(w *world, c *config) {
	status := w.run(c, "status", "--check")
	if status.code != 0 || !c.grouped {
		return
	}
	for _, r := range w.run(c, "promote", "--without-source", "--dry-run").output().Tables {
		source := w.at(c.atSource(r.Table))
		if r.Status == "promoted" && r.RecoveryPoint != "" && source != nil && status.stateOf(r.Table) != "promoted" {
			status.checkLag(r, source, w.read(r.RecoveryPoint))
		}
	}
}

func (p *process) stateOf(table string) string {
	for _, r := range p.output().Tables {
		if lastLevel(r.Table) == lastLevel(table) {
			return r.State
		}
	}
	return ""
}
