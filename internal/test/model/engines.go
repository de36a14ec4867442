package model

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// noteColumn is in every new table until a writer drops it.
const noteColumn = "note"

// writerTB hands tabletest's failures to the world.
type writerTB struct{ *world }

func (writerTB) Helper() {}

func (writerTB) Context() context.Context { return context.Background() }

func (tb writerTB) Fatalf(format string, args ...any) {
	panic(fmt.Sprintf(format, args...) + ", after:\n" + tb.story())
}

func (w *world) nameOf(at place) catalog.Name {
	name, err := catalog.ParseName(at.name)
	w.must(err)
	return name
}

// create makes a table with a few rows.
func (w *world) create(at place) {
	namespace, table, _ := strings.Cut(at.name, ".")
	folder := uri.Join(at.site.warehouse, namespace, w.newName(table))
	options := tabletest.Options{Format: oneOf(w, 1, 2, 2, 2, 3), Catalog: at.site.catalog, Name: w.nameOf(at), Clock: w.now}
	// Arrow's zstd codec keeps channels in globals, which no two bubbles may share.
	options.Properties = map[string]string{"write.parquet.compression-codec": "uncompressed"}
	tabletest.New(writerTB{w}, w.disk, folder, options).AddColumn(noteColumn)
	w.noteCreated(at)
	w.write(at, "create", 0, func(t *tabletest.Table) { t.Append(2) })
}

// write makes commits to a table, by a clock that is ahead by skew, and records their rows.
func (w *world) write(at place, what string, skew time.Duration, commits ...func(*tabletest.Table)) {
	before := w.at(at)
	if !before.whole() {
		return
	}
	t := w.inspector.Open(writerTB{w}, at.site.catalog, w.nameOf(at))
	t.Options.Codec = "null"
	t.Options.Clock = func() time.Time { return w.now().Add(skew) }
	for _, commit := range commits {
		rows, files := t.Rows(), t.Files().All()
		commit(t)
		w.noteCommit(at, t, rows, before.isReplica())
		for _, path := range files {
			if w.disk.Generation(path) == 0 {
				w.destroyed[uri.Canonical(path)] = true
			}
		}
	}
	if skew != 0 {
		what += fmt.Sprintf(", by a clock that is off by %s", skew)
	}
	// A commit gives the product no reason to look at a name that it has never heard of.
	if owner := w.owners[before.Folder]; owner != nil && w.unknown[at] == before.location && owner.names[at] != before.UUID {
		w.unknown[at] = w.at(at).location
	}
	w.notePromotedCommit(at)
	w.say("%s: %s: %s", at, what, w.describe(w.at(at)))
	w.afterPeople()
}

func (w *world) noteCommit(at place, t *tabletest.Table, before []row, intrudes bool) {
	if _, known := w.committed[t.Current()]; !known {
		w.committed[t.Current()] = t.Rows()
		w.stamped[t.Current()] = t.Updated()
		w.noted[t.Current()] = t.HasColumn(noteColumn)
	}
	for _, r := range without(before, t.Rows()) {
		w.deleted[r] = true
	}
	for _, r := range without(t.Rows(), before) {
		w.born[r] = birth{w.now(), at.site, w.at(at).UUID}
	}
	if !intrudes {
		return
	}
	for _, r := range without(t.Rows(), before) {
		w.intruders[r] = at.site
	}
	for _, c := range w.configs {
		c.plain = false
	}
}

func appendRow(t *tabletest.Table) { t.Append(1) }

func expire(t *tabletest.Table) { t.Expire(1) }

func dropNotes(t *tabletest.Table) { t.DropColumn(noteColumn) }

// commit is the ordinary work of a table's writers.
func (w *world) commit(at place) {
	v := w.at(at)
	skew := oneOf(w, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -30*time.Second, -30*time.Second, time.Hour)
	rows := w.rows(v)
	switch n := w.random.IntN(13); {
	case n < 5 || len(rows) == 0:
		w.write(at, "append", skew, appendRow)
	case n < 7:
		id := oneOf(w, rows...).ID
		w.write(at, "delete a row", skew, func(t *tabletest.Table) { t.Delete(id) })
	case n == 7 || !v.mayDelete():
		w.write(at, "overwrite", skew, (*tabletest.Table).DeleteAll, appendRow)
	case n == 8:
		w.write(at, "append and expire", skew, appendRow, expire)
	case n == 9:
		w.write(at, "compact and expire", skew, (*tabletest.Table).Compact, expire)
	case n == 10:
		w.write(at, "drop a column, compact and expire", skew, dropNotes, (*tabletest.Table).Compact, expire)
	default:
		w.write(at, "overwrite and expire", skew, (*tabletest.Table).DeleteAll, appendRow, expire)
	}
}

// exposed reports whether orphan removal in a folder sees a file. Like Spark's, it passes over names that start with _.
func exposed(path, folder string) bool {
	rest, within := uri.Cut(path, folder)
	return within && !strings.Contains(rest, "/_")
}

// removeOrphans spares new files only while a command is running, as an operator who knows that none is would.
func (w *world) removeOrphans(at place) {
	v := w.at(at)
	needed := v.files()
	for _, location := range v.Log {
		needed = append(needed, uri.Canonical(location))
	}
	var orphans []string
	for _, object := range w.disk.Below(v.Folder) {
		old := len(w.waiting) == 0 || w.now().Sub(object.Modified) > 3*day
		if old && exposed(object.Path, v.Folder) && !slices.Contains(needed, uri.Canonical(object.Path)) {
			orphans = append(orphans, object.Path)
		}
	}
	w.say("%s: remove %d orphan files", at, len(orphans))
	w.destroy(orphans...)
}

func (w *world) destroy(paths ...string) {
	for _, path := range paths {
		w.must(w.disk.Delete(context.Background(), path))
		w.destroyed[uri.Canonical(path)] = true
	}
	w.afterPeople()
}

// promoteByHand is the runbook's last resort.
func (w *world) promoteByHand(at place) {
	w.write(at, "promote by hand", 0, func(t *tabletest.Table) {
		t.SetProperties(map[string]string{metadata.Role: metadata.RolePrimary, metadata.GCEnabled: "true"})
	})
}
