package follow

import (
	"maps"
	"reflect"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
)

// reconcile follows what was listed, and of the other known tables those that
// the config still selects: to be missing from a listing proves nothing. The caller holds l.mu.
func (l *Loop) reconcile(listed []selection.Table, known []catalog.Name) {
	wanted := map[string]selection.Table{}
	for _, t := range l.tables {
		known = append(known, t.selection().Source)
	}
	for _, name := range known {
		if table, selected := l.current.Selector.Match(name); selected {
			wanted[name.String()] = table
		}
	}
	for _, table := range listed {
		wanted[table.Source.String()] = table
	}
	l.resolveClashes(wanted)

	for name, t := range l.tables {
		if _, ok := wanted[name]; !ok {
			l.remove(t, "the config no longer gives it a replica")
		}
	}
	// Tables that are made in order lie in order in memory, where going through them all is quicker.
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		table := wanted[name]
		if t := l.tables[name]; t == nil {
			l.tables[name] = newTable(table)
		} else if !reflect.DeepEqual(t.selection(), table) {
			t.edit(func() { t.setSelection(table) })
			l.pollNow(t.polledBy, true)
		}
	}
	l.regroup()
}

// resolveClashes leaves at most one table for each name at the destination: the one that is listed, if any.
func (l *Loop) resolveClashes(wanted map[string]selection.Table) {
	claims := map[string][]string{}
	for name, table := range wanted {
		claims[table.Destination.String()] = append(claims[table.Destination.String()], name)
	}
	for _, clashing := range claims {
		if len(clashing) == 1 {
			continue
		}
		unlisted := slices.DeleteFunc(slices.Clone(clashing), func(name string) bool { return l.listedLast[name] })
		if len(clashing)-len(unlisted) == 1 {
			clashing = unlisted
		}
		for _, name := range clashing {
			delete(wanted, name)
		}
	}
}

// forgetReplicas starts every table afresh, so that replicas in an earlier
// warehouse neither vouch for the lag nor get pruned. The caller holds l.mu.
func (l *Loop) forgetReplicas() {
	for name, t := range l.tables {
		l.tables[name] = newTable(t.selection())
	}
	clear(l.byReceipts)
	l.standings, l.reportsError = nil, reportsUnread
	l.regroup()
}

// remove stops following a table. Its replica stays. The caller holds l.mu, and regroups.
func (l *Loop) remove(t *table, reason string) {
	if l.tables[t.name] == t {
		delete(l.tables, t.name)
		t.edit(func() {
			if l.byReceipts[t.receipts] == t {
				delete(l.byReceipts, t.receipts)
			}
		})
		l.current.Engine.Log.Info("no longer following", "table", t.name, "reason", reason)
	}
}
