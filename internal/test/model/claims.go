package model

import (
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// failures are the words for a table that a command did not see through.
var failures = []string{"failed", "held", "diverged", "fail", "error", "incomplete"}

func (p *process) checkClaims() {
	w, results := p.world, p.output().Tables
	for _, r := range results {
		// A former replica of the same name has a result of its own, and nothing tells the two apart.
		namesakes := slices.DeleteFunc(slices.Clone(results), func(other result) bool { return other.Table != r.Table })
		if p.kind.claim != nil && len(namesakes) == 1 {
			p.kind.claim(p, r)
		}
		p.checkWayOn(r)
		if p.code == 0 && r.State == "" && slices.Contains(failures, r.word()) {
			w.violate("exit code 0 despite a failure", "`%s`: %s is %s", p, r.Table, r.word())
		}
	}
	p.checkStrandedNamed()
	if p.code == 0 && p.kind.succeeds != nil {
		p.kind.succeeds(p)
	}
	// Tables that came while it waited were not agreed to.
	if p.code != 0 || p.kind.covers == nil || p.prompted {
		return
	}
	for _, at := range p.kind.covers(p) {
		if p.selects(at) && !p.accountsFor(at, results) {
			w.violate("exit code 0 with a table left out", "`%s` says nothing of %s", p, at)
		}
	}
}

func (p *process) selects(at place) bool {
	named := len(p.args) > 1 && !strings.HasPrefix(p.args[1], "-") && !strings.Contains(p.args[1], "*")
	return !named || lastLevel(p.args[1]) == lastLevel(at.name)
}

// accountsFor accepts any name that the table has, since one side may not have followed a rename yet.
func (p *process) accountsFor(at place, results []result) bool {
	uuid := p.config.names[at]
	if p.before[at] != nil {
		uuid = p.before[at].UUID
	}
	same := func(v *version) bool { return v != nil && v.UUID == uuid }
	return slices.ContainsFunc(results, func(r result) bool {
		if lastLevel(r.Table) == lastLevel(at.name) {
			return true
		}
		source, destination := p.before[p.config.atSource(r.Table)], p.before[p.config.atDestination(r.Table)]
		isLost := destination == nil && source == nil || destination != nil && destination.err != nil
		return same(source) || same(destination) || isLost && p.world.called[tableName{uuid, lastLevel(r.Table)}]
	})
}

func (p *process) untrue(r result, format string, args ...any) {
	p.world.violate("`"+p.kind.name+"` said "+r.word()+", which is untrue", r.Table+": "+format, args...)
}

// pair returns a result's table on the two sides as they are now. The source may know it by another name.
func (p *process) pair(r result) (source, destination *version) {
	c, all := p.config, p.world.look()
	source, destination = all[c.atSource(r.Table)], all[c.atDestination(r.Table)]
	if destination == nil || source != nil && source.UUID == destination.UUID {
		return source, destination
	}
	renamed := all.where(func(at place, v *version) bool { return at.site == c.source && v.UUID == destination.UUID })
	if len(renamed) > 0 {
		source = all[renamed[0]]
	}
	return source, destination
}

// sameSnapshots reports whether two versions are of one table, and have the same snapshots.
func sameSnapshots(a, b *version) bool {
	sameID := func(a, b tabletest.Scan) bool { return a.SnapshotID == b.SnapshotID }
	return a != nil && b != nil && a.UUID == b.UUID && a.Current == b.Current && slices.EqualFunc(a.Scans, b.Scans, sameID)
}

// currentFault returns the file that stops the current snapshot from being read, if there is one.
// A garbled file counts only for a command that reads data.
func (w *world) currentFault(v *version, garbledToo bool) string {
	if v.err != nil {
		return v.location
	}
	if scan, _ := v.scan(v.Current); scan.Err != nil && (garbledToo || !w.garbled(faultOf(scan))) {
		return faultOf(scan)
	}
	return ""
}

func claimSynced(p *process, r result) {
	if r.Status != "synced" && r.Status != "unchanged" {
		return
	}
	w := p.world
	source, replica := w.at(p.config.atSource(r.Table)), w.at(p.config.atDestination(r.Table))
	// A pointer that has not moved is taken on trust, whatever has happened to its file.
	if source != nil && replica != nil && (source.err != nil || replica.err != nil && w.brokenByModel(replica.location)) {
		return
	}
	// So is one that a backup has brought back after a retirement. Status and verify must still tell.
	if replica != nil && replica.err != nil && r.Status == "unchanged" && w.unknown[p.config.atDestination(r.Table)] == replica.location {
		return
	}
	if !sameSnapshots(source, replica) || !replica.isReplica() {
		p.untrue(r, "the source has %s, and the destination %s", w.describe(source), w.describe(replica))
	}
}

func claimVerified(p *process, r result) {
	_, replica := p.pair(r)
	if r.Verdict != "pass" || replica == nil {
		return
	}
	for _, path := range replica.faults() {
		// Receipts vouch for the bytes that were copied, right or wrong, and not for a promoted table's own.
		if !p.world.garbled(path) || p.has("content") && p.world.destroyed[uri.Canonical(path)] && replica.isReplica() {
			p.untrue(r, "%s cannot be read", path)
		}
	}
}

func claimDrilled(p *process, r result) {
	w := p.world
	if clone := w.at(place{p.config.destination, r.Kept.Table}); clone != nil {
		w.keptClones[clone.UUID] = true
	} else if r.Kept.Table != "" {
		p.untrue(r, "there is no table %s", r.Kept.Table)
	}
	if r.Verdict != "pass" {
		return
	}
	switch _, replica := p.pair(r); {
	case replica == nil:
		p.untrue(r, "the destination has no such table")
	case w.authors[replica.location] == p.config && w.currentFault(replica, true) != "":
		p.untrue(r, "%s cannot be read", w.currentFault(replica, true))
	}
}
