package model

import (
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// noteRestoredSource follows a move that has put a recovery point back at the source.
func (w *world) noteRestoredSource(m move) {
	for _, r := range w.rows(m.to) {
		delete(w.deleted, r)
	}
	w.notePromotedCommit(m.at)
	for _, c := range w.configs {
		c.plain = false
	}
}

// sourceCanMendKept reports whether the version that a restore replaces is a recovery point but for an overwritten
// file, which the restored source has whole. That is damage to the replica like any other, and a repair ends it.
func (w *world) sourceCanMendKept(m move) bool {
	c := m.by.config
	return m.by.has("--to-source") && m.to.whole() && slices.ContainsFunc(c.published, func(location string) bool {
		point := w.read(location)
		fault := w.currentFault(point, true)
		isOriginal := func(path string) bool { return uri.Base(path) == uri.Base(fault) }
		return !c.unlisted[location] && sameSnapshots(point, m.from) && w.garbled(fault) && slices.ContainsFunc(m.to.files(), isOriginal)
	})
}

// checkPoint is for a restore by id. The other members of a group have points of their own.
func (p *process) checkPoint(r result, restored *version) {
	w, id := p.world, p.valueOf("--point")
	if id == "" || r.Point != id && p.config.grouped && !p.has("--split-group") {
		return
	}
	location, listed := w.pointIDs[id]
	if !listed || restored.Current != w.currentOf[location] {
		p.untrue(r, "it gave %s, and the point has %s", w.describe(restored), idsOf(w.committed[w.currentOf[location]]))
	}
}

func claimRestoredSource(p *process, r result) {
	if r.Status != "restored" && r.Status != "unchanged" {
		return
	}
	w := p.world
	source, replica := w.at(p.config.atSource(r.Table)), w.at(p.config.atDestination(r.Table))
	switch {
	case !source.isPrimary() || !source.mayDelete():
		p.untrue(r, "the source has %s", w.describe(source))
		return
	case w.currentFault(source, false) != "" && !p.has("--allow-damage"):
		p.untrue(r, "%s cannot be read", w.currentFault(source, false))
	case !sameSnapshots(source, replica) || !replica.isReplica():
		p.untrue(r, "the source has %s, and the destination %s", w.describe(source), w.describe(replica))
	}
	p.checkPoint(r, source)
	p.checkStranded(source)
	if r.Kept.Pin == "" {
		return
	}
	w.listPoints(p.config)
	location, listed := w.pointIDs[r.Kept.Point]
	replaced := p.before[p.config.atSource(r.Table)]
	if !listed || replaced != nil && replaced.err == nil && w.currentOf[location] != replaced.Current {
		p.untrue(r, "the point %s is not the version that was replaced", r.Kept.Point)
		return
	}
	w.promise(p.config, w.read(location), r.Kept.Pin, forever)
}
