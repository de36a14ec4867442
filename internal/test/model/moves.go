package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// move is a command's change to one pointer. It is judged at once, since the process may die before its next call.
type move struct {
	by *process
	at place
	// from is nil for a new name, and to for a drop.
	from, to *version
}

// judgeWrite holds any write of a command to what its config may touch. The path is a file, or a table's folder.
func (w *world) judgeWrite(p *process, path string) {
	c := p.config
	if uri.Within(path, c.source.warehouse) && !p.kind.writesSource {
		w.violate("the source was written to", "`%s` wrote %s", p, path)
	}
	if !uri.Within(path, c.destination.warehouse) {
		return
	}
	w.noteErasure(p, path)
	for folder, owner := range w.owners {
		if owner != c && uri.Within(path, folder) {
			w.violate("one config acted on another's replica", "`%s` changed %s, which belongs to %s", p, path, owner.name)
		}
	}
}

func (w *world) judgeMove(m move) {
	if m.to != nil && m.to.role() == metadata.RoleDrill {
		// This learns of the row that a drill writes.
		w.compare(m.at, m.to)
	}
	w.detail("%s: %s -> %s", m.at, w.describe(m.from), w.describe(m.to))
	if m.from != nil && m.from.err == nil {
		w.judgeWrite(m.by, m.from.Folder)
		w.judgeDisplaced(m)
	}
	w.judgeMoveInPause(m)
	delete(w.last, m.at)
	if m.to == nil {
		return
	}
	w.judgeWrite(m.by, m.to.Folder)
	if m.from == nil && m.at.site == m.by.config.source && m.by.args[0] == "failback" {
		w.judgeSourceCreation(m)
	}
	w.judgePublished(m)
	w.notePublished(m)
	m.by.noteStranded(m)
	if m.by.has("--to-source") && m.to.isPrimary() {
		w.noteRestoredSource(m)
	}
}

// copiesLostList reports whether a clone lacks its own copy of an earlier snapshot's manifest list, whose original was destroyed.
func (w *world) copiesLostList(clone *version, path string) bool {
	_, name, _ := strings.Cut(uri.Base(path), "-")
	if !strings.HasPrefix(name, "snap-") || strings.HasPrefix(name, fmt.Sprintf("snap-%d-", clone.Current)) {
		return false
	}
	// The copy's name may be cut short.
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.destroyed)), func(lost string) bool { return strings.HasPrefix(uri.Base(lost), name) })
}

// strandsDamage reports whether a stranded table lacks a file that a table lacked before the command,
// as one does that a backup has brought back after an erasure.
func (m move) strandsDamage(path string) bool {
	lacked := func(_ place, v *version) bool { return slices.Contains(v.faults(), path) }
	return m.to.role() == roleStranded && len(m.by.began.where(lacked)) > 0
}

func (w *world) judgePublished(m move) {
	for _, path := range m.to.faults() {
		if !w.brokenByModel(path) && !m.strandsDamage(path) && !w.copiesLostList(m.to, path) && (m.from == nil || !slices.Contains(m.from.faults(), path)) {
			w.violate("a command published a table that is not whole", "%s needs %s", m.at, path)
		}
	}
	w.compare(m.at, m.to)
	if m.to.mayDelete() && (m.from == nil || !m.from.mayDelete()) {
		w.checkOneDeleter(m.at, m.to)
	}
}

func (w *world) notePublished(m move) {
	c := m.by.config
	w.last[m.at] = m.to
	w.authors[m.to.location] = c
	w.currentOf[m.to.location] = m.to.Current
	// A failback that gives the source a promoted table's new name knows the replica by that from then on.
	if twin := c.atDestination(m.at.name); m.at.in(c.source, sales) && m.to.isReplica() && sameSnapshots(w.at(twin), m.to) {
		for at, uuid := range c.names {
			if uuid == m.to.UUID && w.at(at) == nil {
				c.noteName(twin, uuid)
			}
		}
	}
	if m.at.site != c.destination || m.to.err != nil {
		return
	}
	w.owners[m.to.Folder] = c
	w.tableIn[m.to.Folder] = m.to.UUID
	w.notePromotion(m)
	if m.to.isReplica() {
		c.noteName(m.at, m.to.UUID)
		w.endReplacement(c, m.to.Folder)
		c.published = append(c.published, m.to.location)
		c.unlisted[m.to.location] = false
		m.by.published = append(m.by.published, m.to.location)
		c.unconfirmed[m.to.location] = true
	}
}

// judgeDisplaced asks what has become of the rows of the version that was there.
func (w *world) judgeDisplaced(m move) {
	c, role := m.by.config, m.from.role()
	lost := slices.DeleteFunc(without(w.rows(m.from), w.rows(m.to)), func(r row) bool { return w.deleted[r] })
	switch {
	case role == metadata.RoleDrill:
		w.judgeClone(m)
	case m.to == nil && m.at.site == c.source:
		w.judgeSourceDrop(m)
	case m.from.isPrimary() && m.by.has("--to-source"):
		w.checkKept(m, lost)
	case m.from.isPrimary():
		w.judgeDemotion(m)
		w.checkKept(m, lost)
	case role == roleStranded && sameSnapshots(m.from, m.to):
		// It has been given copies of files that it shared.
	case !m.from.isReplica():
		w.violate("a command changed a table that was set apart", "`%s` moved %s, whose role is %s", m.by, m.at, role)
	case m.at.site == c.source && w.upstream(c) != nil && w.authors[m.from.location] == w.upstream(c):
		w.violate("a chain got a second primary", "`%s` took %s, which still follows %s", m.by, m.at, w.upstream(c).source.name)
	case m.to != nil && m.to.UUID != m.from.UUID:
		// A replica that gives way to a new table keeps its last version for good.
		w.owe(c, m.from, w.now().Add(10_000*day))
		c.replaced[m.from.Folder] = m.from
		c.successors[m.from.Folder] = append(c.successors[m.from.Folder], m.to.UUID)
		fallthrough
	default:
		w.checkKept(m, slices.DeleteFunc(lost, func(r row) bool { return w.intruders[r] != m.at.site }))
	}
}

func (w *world) judgeClone(m move) {
	if m.to != nil || !w.keptClones[m.from.UUID] {
		return
	}
	if m.by.kind.name != "drill --clean" || !strings.Contains(m.at.name, cloneInfix) || !m.by.agreedTo(m.at, m.from) {
		w.violate("a kept clone was removed unasked", "`%s` dropped %s", m.by, m.at)
	}
}

// judgeDemotion lets a source's primary become a follower only while there is a promotion to follow.
func (w *world) judgeDemotion(m move) {
	c := m.by.config
	if m.at.site != c.source || c.source.rewound || c.destination.rewound {
		return
	}
	twins := w.look()
	maps.DeleteFunc(twins, func(at place, v *version) bool { return at.site != c.destination || v.UUID != m.from.UUID })
	promoted := twins.where(func(at place, v *version) bool { return v.isPrimary() && w.owners[v.Folder] == c })
	following := twins.where(func(at place, v *version) bool {
		return v.isReplica() && w.authors[v.location] == c && w.unknown[at] != v.location
	})
	if len(promoted) == 0 && len(following) > 0 {
		w.violate("the live primary was taken back", "`%s` moved %s, though %s is not promoted", m.by, m.at, following[0])
	}
}

// checkKept wants rows that no writer deleted to be in a stranded table or a recovery point.
func (w *world) checkKept(m move, lost []row) {
	if m.by.kind.setsAside && m.by.agreedTo(m.at, m.from) {
		return
	}
	for _, v := range w.look() {
		if v.role() == roleStranded {
			rest := without(lost, w.rows(v))
			w.keptIn[v.UUID] = append(w.keptIn[v.UUID], without(lost, rest)...)
			lost = rest
		}
	}
	// An admin may have dropped one that the command had made.
	for _, v := range m.by.stranded {
		lost = without(lost, w.rows(v))
	}
	if len(lost) > 0 && (m.at.site == m.by.config.destination || m.by.has("--to-source")) {
		restorable := w.restorable(m.by.config, true)
		lost = slices.DeleteFunc(lost, func(r row) bool { return restorable[r] })
	}
	if scan, _ := m.from.scan(m.from.Current); len(lost) > 0 && scan.Err == nil && !w.sourceCanMendKept(m) {
		w.violate("committed rows were left in no table", "`%s` took %v from %s", m.by, lost, m.at)
	}
}

func (w *world) describe(v *version) string {
	if v == nil {
		return "nothing"
	}
	if v.err != nil {
		return "unreadable"
	}
	text := v.role()
	if text == "" {
		text = "table"
	}
	text += " " + v.UUID[:4] + " " + idsOf(w.rows(v))
	if !v.whole() {
		text += " (broken)"
	}
	return text
}

func (w *world) judgeRename(p *process, from, to place) {
	w.detail("%s is renamed %s", from, to)
	v := w.at(to)
	w.judgeWrite(p, v.location)
	delete(w.last, from)
	w.last[to] = v
	if to.site == p.config.source {
		w.judgeSourceRename(p, to, v)
		return
	}
	p.config.noteName(to, v.UUID)
}

func (c *config) noteName(at place, uuid string) {
	maps.DeleteFunc(c.names, func(_ place, other string) bool { return other == uuid })
	c.names[at] = uuid
}
