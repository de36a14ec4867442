package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

func lossless(r result) bool { return strings.Contains(r.Loss.Statement, "nothing is lost") }

func claimPromoted(p *process, r result) {
	if r.Status != "promoted" && r.Status != "unchanged" {
		return
	}
	w := p.world
	source, promoted := p.pair(r)
	switch {
	case !promoted.isPrimary():
		p.untrue(r, "the destination has %s", w.describe(promoted))
	case r.Status == "unchanged":
	case w.currentFault(promoted, false) != "" && !p.has("--allow-damage"):
		p.untrue(r, "%s cannot be read", w.currentFault(promoted, false))
	case lossless(r) && len(w.missing(source, promoted)) > 0:
		w.violate("`nothing is lost` is untrue", "%s lacks %v", r.Table, w.missing(source, promoted))
	}
}

// missing returns the rows that a source has and a replica lacks, other than by a writer's delete.
func (w *world) missing(source, replica *version) []row {
	return slices.DeleteFunc(without(w.rows(source), w.rows(replica)), func(r row) bool { return w.deleted[r] })
}

func claimUndone(p *process, r result) {
	if r.Status != "undone" {
		return
	}
	at := p.config.atDestination(r.Table)
	replica := p.world.at(at)
	// Users may have given the name to another promoted table.
	if replica == nil || cmp.Or(p.config.names[at], replica.UUID) != replica.UUID {
		return
	}
	if p.world.owners[replica.Folder] == p.config && replica.mayDelete() {
		p.untrue(r, "the destination has %s", p.world.describe(replica))
	}
}

func claimRestored(p *process, r result) {
	if r.Status != "restored" && r.Status != "registered" {
		return
	}
	w, at := p.world, p.config.atDestination(r.Table)
	if r.As != "" {
		at.name = r.As
	}
	v := w.at(at)
	snapshot := p.valueOf("--snapshot")
	switch {
	case v == nil:
		p.untrue(r, "there is no table %s", at)
	case p.wrote("rename "):
		// A promoted table that gets its name back is taken as it is.
	case w.currentFault(v, false) != "" && !p.has("--allow-damage"):
		p.untrue(r, "%s cannot be read", w.currentFault(v, false))
	case r.As != "" && v.mayDelete():
		p.untrue(r, "%s may delete the replica's files", at)
	case snapshot != "" && !p.config.grouped && strconv.FormatInt(v.Current, 10) != snapshot:
		p.untrue(r, "%s is at snapshot %d", at, v.Current)
	case p.valueOf("--at") == "0s":
		p.checkLatest(r, v)
	default:
		p.checkPoint(r, v)
	}
}

// checkLatest is for `--at 0s`, which means the last replicated version whatever its writer's clock said.
func (p *process) checkLatest(r result, restored *version) {
	w, c := p.world, p.config
	replica := p.before[c.atDestination(r.Table)]
	if replica == nil || p.prompted || c.grouped && !p.has("--split-group") {
		return
	}
	last, known := c.followed[replica.Folder]
	if !known || c.unlisted[c.published[last]] {
		return
	}
	isIt := func(location string) bool {
		return w.currentOf[location] == restored.Current && !slices.Contains(p.published, location)
	}
	if slices.ContainsFunc(c.published[:last], isIt) && !slices.ContainsFunc(c.published[last:], isIt) {
		p.untrue(r, "it gave %s, and the last version is %s", w.describe(restored), w.describe(w.read(c.published[last])))
	}
}

func claimFailedBack(p *process, r result) {
	claimChanged(p, r)
	if r.Status != "following" && r.Status != "finished" {
		return
	}
	w := p.world
	source, destination := p.pair(r)
	// A finish that broke off after the handover leaves writers free to go on at the source.
	resumed := source != nil && source.isPrimary() && !p.wrote("swap "+p.config.atSource(r.Table).String())
	switch {
	case r.Status == "finished" && resumed && !destination.isPrimary():
		return
	case r.Status == "finished" && p.handedOverLaterCommits(r):
	case !sameSnapshots(source, destination):
		p.untrue(r, "the source has %s, and the destination %s", w.describe(source), w.describe(destination))
	case r.Status == "following" && source.mayDelete():
		p.untrue(r, "engines may still maintain the old primary")
	case r.Status == "finished" && (!source.isPrimary() || destination.role() != metadata.RoleReplica):
		p.untrue(r, "the source has %s, and the destination %s", w.describe(source), w.describe(destination))
	case r.Status == "finished" && !source.whole() && destination.whole():
		p.untrue(r, "writers were sent to a table whose %s cannot be read", source.faults()[0])
	}
	p.checkStranded(source)
}

// handedOverLaterCommits is for a finish that broke off with no primary, after which a writer committed to the source.
// The next one must leave that commit where it is, on top of all that the replica has.
func (p *process) handedOverLaterCommits(r result) bool {
	source, replica := p.pair(r)
	if !source.isPrimary() || !replica.isReplica() || !p.before[p.config.atDestination(r.Table)].isReplica() {
		return false
	}
	_, builtOn := source.scan(replica.Current)
	return builtOn && sameSnapshots(source, p.before[p.config.atSource(r.Table)])
}
