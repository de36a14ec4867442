package model

import (
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

type row = tabletest.Row

// record is what the model knows without asking the product.
type record struct {
	// committed has the rows of each snapshot, as its writer meant them.
	committed map[int64][]row
	// stamped has the time that each snapshot's writer gave it.
	stamped map[int64]time.Time
	// noted are the snapshots that were committed while their table had the column noteColumn.
	noted map[int64]bool
	// born has the time at which each row was really committed, and the site.
	born map[row]birth
	// deleted are rows that some writer has deleted, on either side.
	deleted map[row]bool
	// intruders are rows that were written to a table while it was a replica, and where.
	intruders map[row]*site
	// destroyed are files that engines and admins have deleted, and nobody has written since.
	destroyed map[string]bool
	// copies are the files that commands have written.
	copies map[string]bool
	// authors has the config whose command published each metadata file.
	authors map[string]*config
	// currentOf has the current snapshot of each of those files, which may be gone.
	currentOf map[string]int64
	// owners has the config that each table's folder at a destination belongs to.
	owners map[string]*config
	// tableIn has the UUID of the table in each of those folders.
	tableIn map[string]string
	// newcomers are the tables that engines created at a destination, by UUID.
	newcomers map[string]newcomer
	// called has every name that a table has had, on any side.
	called map[tableName]bool
	// pointIDs has the metadata file of each recovery point that was ever listed.
	pointIDs map[string]string
	// keptClones are the UUIDs of clones that `drill --keep` has handed over.
	keptClones map[string]bool
	// keptIn has, by UUID, the rows that left a primary for each stranded table.
	keptIn map[string][]row
	// unpinned are the UUIDs of tables that may break, as when the operator has released their pin.
	unpinned map[string]bool
	// unknown are tables, each with its metadata file, that an admin put where the product has no reason to look.
	unknown map[place]string
	// last is the tables as they were last seen, with those of a catalog that is lost for the moment.
	last, hidden view
}

type birth struct {
	time time.Time
	site *site
	// table is a UUID.
	table string
}

type tableName struct{ uuid, lastLevel string }

func newRecord() record {
	return record{
		committed:  map[int64][]row{},
		stamped:    map[int64]time.Time{},
		noted:      map[int64]bool{},
		born:       map[row]birth{},
		deleted:    map[row]bool{},
		intruders:  map[row]*site{},
		destroyed:  map[string]bool{},
		copies:     map[string]bool{},
		authors:    map[string]*config{},
		currentOf:  map[string]int64{},
		owners:     map[string]*config{},
		tableIn:    map[string]string{},
		newcomers:  map[string]newcomer{},
		called:     map[tableName]bool{},
		pointIDs:   map[string]string{},
		keptClones: map[string]bool{},
		keptIn:     map[string][]row{},
		unpinned:   map[string]bool{},
		unknown:    map[place]string{},
		last:       view{},
	}
}

// rows returns what a version's current snapshot should hold, whether or not it can be read.
func (r *record) rows(v *version) []row {
	if v == nil {
		return nil
	}
	return r.committed[v.Current]
}

// values returns a scan's rows, and as further rows their values in noteColumn, which can be lost by themselves.
func (r *record) values(scan tabletest.Scan) []row {
	values := slices.Clone(scan.Rows)
	if r.noted[scan.SnapshotID] {
		for _, of := range scan.Rows {
			values = append(values, row{ID: of.ID, Value: notePrefix + of.Value})
		}
	}
	return values
}

const notePrefix = "the note of "

// rowOf returns the row that one of those values is in.
func rowOf(value row) row {
	return row{ID: value.ID, Value: strings.TrimPrefix(value.Value, notePrefix)}
}

func without(rows, others []row) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return slices.Contains(others, r) })
}

// compare holds what can be read of a version to what was committed.
func (w *world) compare(at place, v *version) {
	for _, scan := range v.Scans {
		want, known := w.committed[scan.SnapshotID]
		switch {
		case scan.Err != nil:
		case !known && v.role() == metadata.RoleDrill:
			w.committed[scan.SnapshotID] = scan.Rows
		case !known || !slices.Equal(scan.Rows, want):
			w.violate("a snapshot has other rows than were committed",
				"%s, snapshot %d: got %v, want %v", at, scan.SnapshotID, scan.Rows, want)
		}
	}
}

// moment is a catalog's state from some time on: each table's current snapshot, by its UUID.
type moment struct {
	since   time.Time
	current map[string]int64
}

func (w *world) noteMoments(all view) {
	for _, s := range w.sites {
		m := moment{w.now(), map[string]int64{}}
		for _, at := range all.in(s, sales) {
			m.current[all[at].UUID] = all[at].Current
		}
		s.moments = append(s.moments, m)
	}
}

// leftBehind returns when a source's table last moved on from a replica's state, and to which snapshot.
// The replica may be nil. The time is zero if the two have the same snapshots.
func (s *site) leftBehind(table, replica *version) (since time.Time, next int64) {
	for _, m := range slices.Backward(s.moments) {
		current, there := m.current[table.UUID]
		if !there || replica != nil && replica.UUID == table.UUID && replica.Current == current {
			break
		}
		since, next = m.since, current
	}
	return since, next
}
