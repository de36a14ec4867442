package lifecycletest

import (
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// createTable makes the source's table, with a tag and a branch if its catalog has them.
func (r *run) createTable() {
	r.source.client.create(r.t, r.name, draftTable(r.t, r.format))
	clear(r.incarnations)
	r.watch(r.source)
	table := r.source.open(r.t, r.name)
	table.SetProperties(map[string]string{"team": "checkout"})
	if !r.source.Kind.OwnFolders {
		table.SetProperties(map[string]string{"write.data.path": table.Location() + "/rows"})
	}
	r.properties = r.source.properties(r.t, r.name)
	r.write(r.source)
	if !r.source.Kind.CurrentOnly {
		table = r.source.open(r.t, r.name)
		table.Tag("first")
		table.Branch("audit")
		table.On("audit").Append(1)
	}
}

// write adds three rows and deletes one of them, with a delete file or a vector.
func (r *run) write(site *Site) {
	r.t.Helper()
	table := site.open(r.t, r.name)
	added := table.Append(3)
	if r.format > 2 {
		table.DeleteVectors(added[0])
	} else {
		table.DeletePositions(added[0])
	}
	same(r.t, "the rows that were written", table.Rows(), site.scan(r.t, r.name).Rows())
}

// maintain compacts the table, and expires all that no ref names.
func (r *run) maintain(site *Site) {
	r.write(site)
	table := site.open(r.t, r.name)
	table.Compact()
	if site.Kind.CurrentOnly {
		return
	}
	if site.properties(r.t, r.name)["gc.enabled"] == "false" && !r.source.Kind.CurrentOnly {
		r.t.Fatal("an engine would refuse to expire the primary's snapshots, because gc.enabled is false")
	}
	table.Expire(1)
}

func (r *run) sync() {
	r.t.Helper()
	r.must("sync")
	r.replicated()
}

// replicated checks that the destination serves the source's table.
func (r *run) replicated() {
	r.t.Helper()
	r.earlier, r.latest = r.latest, r.source.scan(r.t, r.name)
	r.holds(r.destination, r.latest)
	if _, watched := r.incarnations[r.destination]; !watched {
		r.watch(r.destination)
	}
}

// holds checks that a site serves these rows, refs, snapshots and columns.
func (r *run) holds(site *Site, want contents) {
	r.t.Helper()
	got := site.scan(r.t, r.name)
	if r.source.Kind.CurrentOnly || r.destination.Kind.CurrentOnly {
		want, got = want.current(), got.current()
	}
	same(r.t, "what "+site.Kind.Name+" serves", want, got)
}

// current leaves out the history.
func (c contents) current() contents {
	c.Refs = map[string]tabletest.Ref{"main": c.Refs["main"]}
	c.Snapshots = map[int64]tabletest.Snapshot{c.Current: c.Snapshots[c.Current]}
	return c
}

// switchOver is a planned promotion, which must bring the source's last commit first.
func (r *run) switchOver() {
	r.write(r.source)
	// The story's expiry of all history makes a guard fire.
	r.must("promote", "--planned", "--quiet-for", "0s", "--despite-guard", "--yes")
	r.promoted = true
	r.replicated()
}

// splitWriters promotes the replica while it lacks a commit, and then writes to both sides in turn.
func (r *run) splitWriters() {
	r.source.open(r.t, r.name).Append(1)
	r.must("promote", "--without-source", "--yes")
	r.promoted = true
	r.holds(r.destination, r.latest)
	r.destination.open(r.t, r.name).Append(1)
	r.write(r.source)
	r.write(r.destination)
}

// bringBack is the first failback after a promotion. It reports whether that was done.
func (r *run) bringBack() bool {
	old, promoted := r.source.scan(r.t, r.name), r.destination.scan(r.t, r.name)
	done, ok := r.attempt("failback", "--yes")
	if ok {
		r.holds(r.source, promoted)
		r.holds(r.destination, promoted)
		r.kept(done, r.source, old)
	}
	return ok
}

// finish gives the roles back, and checks that replication carries on.
func (r *run) finish() {
	promoted := r.destination.scan(r.t, r.name)
	r.must("failback", "--finish", "--yes")
	r.promoted = false
	r.holds(r.source, promoted)
	r.holds(r.destination, promoted)
	same(r.t, "the source's properties after a failback", r.properties, r.source.properties(r.t, r.name))
	r.write(r.source)
	r.sync()
	r.verify()
}

// kept checks that all which a site's table had before a change of roles is still in it, or in a table that the command named.
func (r *run) kept(done result, site *Site, old contents) {
	r.t.Helper()
	tables := []contents{site.scan(r.t, r.name)}
	for _, stranded := range done.Stranded {
		name, err := catalog.ParseName(stranded.Table)
		must(r.t, err)
		at := r.destination
		if stranded.Side == Source {
			at = r.source
		}
		tables = append(tables, at.scanTwice(r.t, name))
	}
	if r.step == stepFailback && !r.source.Kind.CurrentOnly && !r.destination.Kind.CurrentOnly {
		same(r.t, "the number of stranded tables", 0, len(tables)-1)
	}
	want, got := old.parts(), map[string][]tabletest.Row{}
	for _, table := range tables {
		for part, rows := range table.parts() {
			if _, wanted := want[part]; wanted {
				got[part] = rows
			}
		}
	}
	if site.Kind.CurrentOnly && r.step == stepFailback {
		return // The catalog serves no earlier snapshot, and the table has only moved on.
	}
	same(r.t, fmt.Sprintf("what is left of the old table, with %v", done.Stranded), want, got)
}

// parts has the rows of each snapshot, and of each ref but main.
func (c contents) parts() map[string][]tabletest.Row {
	parts := map[string][]tabletest.Row{}
	for id, snapshot := range c.Snapshots {
		parts[fmt.Sprint("snapshot ", id)] = snapshot.Rows
	}
	for name, ref := range c.Refs {
		if name != "main" {
			parts[ref.Type+" "+name] = c.Snapshots[ref.SnapshotID].Rows
		}
	}
	return parts
}
