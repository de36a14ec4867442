package model

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// forget does all that the manual asks for to be rid of a table's rows.
func forget(w *world, c *config) {
	onOne(sourcePrimary, func(w *world, at place) {
		if !w.at(at).mayDelete() {
			return
		}
		w.write(at, "overwrite, rewrite the manifests and expire", 0,
			(*tabletest.Table).DeleteAll, appendRow, (*tabletest.Table).RewriteManifests, expire)
		name := c.atSource(at.name).name
		w.run(c, "sync")
		w.run(c, "release", name, "--drop-pins")
		w.runWithMishaps(c, "prune", name, "--erase", "--reason", "request")
	})(w, c)
}

// noteErasure follows a write. If that is to a replica which has had the name that was given, its points are no longer owed.
func (w *world) noteErasure(p *process, path string) {
	c := p.config
	if !p.kind.erases {
		return
	}
	for folder, owner := range w.owners {
		if owner == c && uri.Within(path, folder) && w.answersTo(c, folder, lastLevel(p.args[1])) {
			w.giveUp(c, folder, p.kind.name == "retire")
		}
	}
}

// answersTo reports whether a folder's replica has had a name, or has given way to a table that has had it since.
func (w *world) answersTo(c *config, folder, name string) bool {
	uuid := w.tableIn[folder]
	return w.called[tableName{uuid, name}] || slices.ContainsFunc(c.successors[folder], func(successor string) bool {
		return w.called[tableName{successor, name}]
	})
}

// giveUp spares legal holds, and all other pins too unless the replica is retired.
func (w *world) giveUp(c *config, folder string, retired bool) {
	uuid := w.tableIn[folder]
	for r := range c.owed {
		if w.born[rowOf(r)].table == uuid {
			c.owed[r] = time.Time{}
		}
	}
	c.kept = slices.DeleteFunc(c.kept, func(k keptPoint) bool { return k.folder == folder && (k.pin == "" || retired && !k.isLegal()) })
	delete(c.replaced, folder)
	if retired {
		maps.DeleteFunc(c.names, func(_ place, other string) bool { return other == uuid })
		c.cuts = cuts{}
	}
}

// claimErased searches every byte at the destination for the rows that an erasure or a retirement says are gone.
// It says so by listing nothing as still held.
func claimErased(p *process) {
	w, results := p.world, p.output().Tables
	incomplete := slices.ContainsFunc(results, func(r result) bool { return len(r.StillHeld) > 0 })
	// A command that stands still may have written what it has yet to record.
	if incomplete || len(w.waiting) > 0 {
		return
	}
	var gone []row
	for r, born := range w.born {
		if slices.ContainsFunc(results, func(of result) bool { return w.tableIn[of.Folder] == born.table }) {
			gone = append(gone, r)
		}
	}
	all := w.look()
	for at, v := range all {
		if p.kind.name != "retire" && at.in(p.config.source, sales) {
			gone = without(gone, w.rows(v))
		}
	}
	w.tally["rows that were searched for after an erasure"] += len(gone)
	w.eachContent(p.config.destination.warehouse, func(path string, content []byte) {
		for _, r := range gone {
			if bytes.Contains(content, []byte(r.Value)) {
				w.violate("erased rows are still there", "after `%s`, %s has %v", p, path, r)
			}
		}
	})
}

func claimRetired(p *process, r result) {
	for at, v := range p.world.look() {
		if r.Status == "retired" && at.in(p.config.destination, p.config.namespace) && v.Folder == r.Folder {
			p.untrue(r, "the catalog still has %s", at)
		}
	}
}

// eachContent visits the files below a folder, and their older versions.
func (w *world) eachContent(folder string, visit func(path string, content []byte)) {
	ctx := context.Background()
	if w.lockPeriod == 0 {
		for _, object := range w.disk.Below(folder) {
			content, err := store.ReadAll(ctx, w.disk, object.Path)
			w.must(err)
			visit(object.Path, content)
		}
		return
	}
	w.eachVersion(folder, func(path string, version store.Version) error {
		visit(path, w.contentOf(path, version))
		return nil
	})
}
