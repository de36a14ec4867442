package model

import (
	"context"
)

// tableNames are few, so that they are used again.
var tableNames = []string{"orders", "lines", "archive"}

// afterAdmin follows a change to a catalog that was no commit.
func (w *world) afterAdmin() {
	for _, c := range w.configs {
		c.plain = false
	}
	w.afterPeople()
}

func (w *world) rename(from, to place) {
	if w.at(to) != nil {
		return
	}
	w.say("%s: rename to %s", from, to.name)
	w.must(from.site.catalog.Rename(context.Background(), w.nameOf(from), w.nameOf(to)))
	v := w.at(to)
	owner := w.owners[v.Folder]
	// No receipt tells of a promotion by hand, so nothing says to search for that table.
	byHand := v.isPrimary() && owner != nil && owner.promotions[v.UUID] == nil
	if v.isReplica() || byHand || w.unknown[from] == v.location {
		w.unknown[to] = v.location
	}
	w.afterAdmin()
}

// moveAway renames a table to where no config looks.
func (w *world) moveAway(at place) { w.rename(at, place{at.site, w.newName(moved + ".t")}) }

func (w *world) drop(at place) {
	w.say("%s: drop", at)
	// To drop a stranded table is to give up the rows that it was made for.
	for _, r := range w.keptIn[w.at(at).UUID] {
		w.deleted[r] = true
	}
	w.must(at.site.catalog.Drop(context.Background(), w.nameOf(at)))
	w.afterAdmin()
}

// purge pays no heed to gc.enabled, as PyIceberg's does not.
func (w *world) purge(at place) {
	v := w.at(at)
	w.drop(at)
	w.detail("and purge its files")
	w.destroy(append(v.files(), v.Log...)...)
}
