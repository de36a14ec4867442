package model

import "slices"

// notePromotion follows a move at the destination that begins or ends a promotion.
func (w *world) notePromotion(m move) {
	c := m.by.config
	earlier := c.promotions[m.to.UUID]
	if m.by.kind.name != "promote" {
		delete(c.promotions, m.to.UUID)
		return
	}
	if !m.to.isPrimary() {
		return
	}
	c.promotions[m.to.UUID] = m.to
	if earlier == nil || !w.read(earlier.location).whole() {
		return
	}
	// A source that has one table under two names has two replicas of it, and each keeps its own commits.
	if earlier.Folder != m.to.Folder && len(w.look().where(func(_ place, v *version) bool { return v.location == earlier.location })) > 0 {
		return
	}
	// Rows that came from the source are in a recovery point.
	lost := slices.DeleteFunc(w.missing(earlier, m.to), func(r row) bool { return w.born[r].site != c.destination })
	if len(lost) > 0 {
		w.violate("a second promotion dropped the first one's commits", "%s lacks %v of %s", m.at, lost, earlier.location)
	}
}

// notePromotedCommit follows a writer's commit.
func (w *world) notePromotedCommit(at place) {
	v := w.at(at)
	if c := w.owners[v.Folder]; c != nil && v.isPrimary() && c.promotions[v.UUID] != nil {
		c.promotions[v.UUID] = v
	}
}

// noteEndOfPromotions is for a command that can end one by a receipt alone, with no move.
func (p *process) noteEndOfPromotions() {
	if len(p.writes) > 0 && p.isOneOf("promote --undo", "failback --finish") {
		clear(p.config.promotions)
	}
}

// awaitsEndOfPromotion reports whether a table that is still promoted has had a name before the replica which has it now.
func (w *world) awaitsEndOfPromotion(c *config, at place) bool {
	return c.everPromoted && slices.ContainsFunc(w.run(c, "failback", "--dry-run").output().Tables, func(r result) bool {
		return lastLevel(r.Table) == lastLevel(at.name)
	})
}
