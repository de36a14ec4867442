package watch

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

const historyFolder = "selections"

// NotRecorded is the warning for a Record that failed.
const NotRecorded = "cannot record the selected tables at the destination, so a promotion without the source may not name one that has no replica"

// Entry is a config's selection from one moment on. For each table, the newest entry whose rules cover it holds.
type Entry struct {
	Header
	Time time.Time `json:"time"`
	// Unreplicated are the selected tables that had no replica. Getting one makes no new entry.
	Unreplicated []Name `json:"unreplicated,omitempty"`
}

// Name is a table's or a view's name at the source.
type Name struct {
	Source string `json:"source"`
	View   bool   `json:"view,omitempty"`
}

// History is all entries, oldest first. It is empty where only earlier releases have replicated.
type History struct {
	entries []*Entry
	// Damaged are the files that cannot be read as entries.
	Damaged []*ledger.FileError
}

// History costs a listing, and a read for each change of a selection.
func (r Records) History(ctx context.Context) (h History, err error) {
	h.entries, h.Damaged, err = readAll[Entry](ctx, r.Store, r.folder(historyFolder))
	return h, err
}

// IsEmpty reports whether nothing has been recorded.
func (h History) IsEmpty() bool { return len(h.entries) == 0 }

// Target is the rpo of a table from one moment on.
type Target struct {
	From time.Time
	RPO  time.Duration
}

// Targets returns each target that a replica has had, oldest first.
func (h History) Targets(source, name catalog.Name) (targets []Target) {
	for _, entry := range h.entries {
		rpo, covered := entry.covers(source, name)
		if covered && (targets == nil || targets[len(targets)-1].RPO != rpo) {
			targets = append(targets, Target{From: entry.Time, RPO: rpo})
		}
	}
	return targets
}

// Absence is a time in which a selected table had no replica. It ends when the table gets one, which
// only its receipts show, or else at To. That is when it was no longer listed, and zero while it is.
type Absence struct {
	selection.Table
	From, To time.Time
}

// Absences returns those of the tables that a config selects, by name and then by time.
func (h History) Absences(tables *selection.Selector) (absences []Absence) {
	open := map[Name]*Absence{}
	for _, entry := range h.entries {
		listed := map[Name]bool{}
		for _, name := range entry.Unreplicated {
			listed[name] = true
			source, err := catalog.ParseName(name.Source)
			source.View = name.View
			table, selected := tables.Match(source)
			if _, covered := entry.covers(source, table.Destination); err == nil && selected && covered && open[name] == nil {
				open[name] = &Absence{Table: table, From: entry.Time}
			}
		}
		for name, absence := range open {
			if _, covered := entry.covers(absence.Source, absence.Destination); covered && !listed[name] {
				absence.To = entry.Time
				absences = append(absences, *absence)
				delete(open, name)
			}
		}
	}
	for absence := range maps.Values(open) {
		absences = append(absences, *absence)
	}
	slices.SortStableFunc(absences, func(a, b Absence) int { return strings.Compare(a.Source.String(), b.Source.String()) })
	return absences
}

// Unreplicated returns the tables of a config that the source was last known to have, and that had no replica at some time.
func (h History) Unreplicated(tables *selection.Selector) (known []selection.Table) {
	for _, absence := range h.Absences(tables) {
		if absence.To.IsZero() {
			known = append(known, absence.Table)
		}
	}
	return known
}

// Selection is what a replicator has found of its config's tables.
type Selection struct {
	Rules                    []config.Rule
	Replicated, Unreplicated []selection.Table
	// Whole says that the source has no other selected table, so that any other name can be forgotten.
	Whole bool
}

// Record adds an entry, unless the history already says as much. It writes nothing until a replica shows
// that the warehouse is the right one: a mistyped or unmounted one is to stay empty.
func (r Records) Record(ctx context.Context, h *History, now Selection) error {
	header, err := newHeader(now.Rules)
	if err != nil {
		return err
	}
	entry := &Entry{Header: header, Time: time.Now().UTC()}
	unreplicated, changed := h.compare(header.selector, now)
	if !changed {
		return nil
	}
	if h.IsEmpty() {
		folders, err := r.Store.Folders(ctx, uri.Join(r.Warehouse, ledger.FolderName))
		if err != nil || len(folders) == 0 || len(now.Replicated) == 0 {
			return err
		}
	}
	for _, table := range unreplicated {
		entry.Unreplicated = append(entry.Unreplicated, Name{Source: table.Source.String(), View: table.Source.View})
	}
	slices.SortFunc(entry.Unreplicated, func(a, b Name) int { return strings.Compare(a.Source, b.Source) })
	// An entry must come after those that it replaces, whatever this machine's clock says.
	if last := len(h.entries) - 1; last >= 0 && !entry.Time.After(h.entries[last].Time) {
		entry.Time = h.entries[last].Time.Add(time.Microsecond)
	}
	if err := add(ctx, r, historyFolder, entry.Time, entry); err != nil {
		return err
	}
	h.entries = append(h.entries, entry)
	return nil
}

// compare returns the tables that a new entry would list, and whether there is a need for one.
func (h *History) compare(tables *selection.Selector, now Selection) (unreplicated []selection.Table, changed bool) {
	recorded := map[string]selection.Table{}
	for _, table := range h.Unreplicated(tables) {
		recorded[table.Source.String()] = table
	}
	for _, table := range now.Unreplicated {
		if _, known := recorded[table.Source.String()]; !known {
			changed = true
		}
	}
	for _, tables := range [][]selection.Table{now.Replicated, now.Unreplicated} {
		for _, table := range tables {
			delete(recorded, table.Source.String())
			changed = changed || h.lastTarget(table) != table.Settings.RPO.Round(time.Microsecond)
		}
	}
	if now.Whole {
		return now.Unreplicated, changed || len(recorded) > 0
	}
	return slices.AppendSeq(slices.Clone(now.Unreplicated), maps.Values(recorded)), changed
}

func (h *History) lastTarget(table selection.Table) time.Duration {
	for _, entry := range slices.Backward(h.entries) {
		if rpo, covered := entry.covers(table.Source, table.Destination); covered {
			return rpo
		}
	}
	return -1
}
