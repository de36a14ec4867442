package model

import (
	"maps"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// afterPeople takes the world as engines and admins have left it.
func (w *world) afterPeople() {
	for _, c := range w.configs {
		w.forgive(c)
	}
	w.remember(w.look())
}

// afterCommand checks that nothing which could be read has become unreadable.
func (w *world) afterCommand() {
	for at, before := range w.last {
		// The clone of a drill that broke off was handed to nobody, and its pin lapses.
		leftover := before.role() == metadata.RoleDrill && !w.keptClones[before.UUID]
		if w.unknown[at] != before.location && !w.unpinned[before.UUID] && !leftover {
			w.checkStillReads(at, before)
		}
	}
	for _, c := range w.configs {
		w.checkPoints(c)
	}
	w.remember(w.look())
}

func (w *world) remember(all view) {
	w.oweCurrent(all)
	w.noteMoments(all)
	for at, v := range all {
		w.called[tableName{v.UUID, lastLevel(at.name)}] = true
		// A separate table that has lost files is owed no more, even if a later copy happens to bring them back.
		if v.role() == roleStranded && !v.whole() || v.role() == metadata.RoleRestored && w.brokenByModel(w.currentFault(v, false)) {
			w.unpinned[v.UUID] = true
		}
	}
	w.last = all
	for at, v := range w.hidden {
		if all[at] == nil {
			w.last[at] = w.read(v.location)
		}
	}
}

func (w *world) checkStillReads(at place, before *version) {
	const rule = "a command made a table unreadable"
	after := w.read(before.location)
	if after.err != nil && before.err == nil {
		w.violate(rule, "%s: %v", at, after.err)
	}
	for _, scan := range after.Scans {
		if earlier, found := before.scan(scan.SnapshotID); found && earlier.Err == nil && scan.Err != nil {
			w.violate(rule, "%s: %v", at, scan.Err)
		}
	}
	w.compare(at, after)
}

// checkOneDeleter is for a table that a command has just let engines maintain.
func (w *world) checkOneDeleter(at place, v *version) {
	files := v.files()
	all := w.look()
	for _, other := range slices.Collect(maps.Keys(all)) {
		shared := slices.IndexFunc(all[other].files(), func(path string) bool { return slices.Contains(files, path) })
		if other != at && w.unknown[other] == "" && all[other].mayDelete() && shared >= 0 {
			w.violate("two tables may delete the same files", "%s and %s share %s", at, other, all[other].files()[shared])
		}
	}
}
