package follow

import (
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
)

// rowsGrowth is the factor by which an excerpt's room grows.
const rowsGrowth = 8

// Report says how every table stands now. It makes no request.
func (l *Loop) Report() status.Report { return l.Excerpt(nil) }

// Excerpt is Report with no row for a protected table that is not wanted, which then takes no memory.
// Every table is assessed all the same, and the summary counts all. A nil wanted keeps every row.
func (l *Loop) Excerpt(wanted func(*status.Table) bool) status.Report {
	l.mu.Lock()
	g, tables, problems, standings, listingError := l.current, l.sorted, l.problems, l.standings, l.listingError
	all := status.Report{
		Live: true, ConfigDigest: g.digest, ReloadError: l.reloadError,
		ReportsRead: l.reportsRead, ReportsError: l.reportsError, Unselected: l.unselected,
	}
	// No poll has to wait while a large estate is assessed.
	l.mu.Unlock()

	// A table's own row takes the place of a problem's under the same name.
	hasProblem := map[string]bool{}
	for i := range problems {
		hasProblem[problems[i].Name] = true
	}
	all.Time, all.Tables = time.Now().UTC(), []status.Table{}
	if wanted == nil {
		all.Tables = make([]status.Table, 0, len(tables)+len(problems))
	}
	row := new(status.Table)
	for i, t := range tables {
		*row = status.Table{}
		t.edit(func() {
			t.show(row, all.Time)
			if t.changedBy > 0 {
				all.ReportsRead = min(all.ReportsRead, t.changedBy-1)
			}
			if g.Config.Destination.Lock.IsOn() {
				row.Lock = t.locks.shown(g)
			}
		})
		row.ShowStanding(standings, g.Config.Drill.Every)
		if wanted != nil && !hasProblem[t.name] && all.LeaveOut(row, wanted) {
			continue
		}
		if len(all.Tables) == cap(all.Tables) {
			// Rows are large, and append would copy them many times over.
			all.Tables = slices.Grow(all.Tables, min(rowsGrowth*len(all.Tables), len(tables)-i+len(problems)))
		}
		all.Tables = append(all.Tables, *row)
	}
	own := len(all.Tables)
	if len(problems) > 0 {
		all.Add(problems)
	}
	if listingError != "" {
		all.FailListing(listingError, g.Config.RPO, l.started)
	}
	for i := own; i < len(all.Tables); i++ {
		all.Tables[i].ShowStanding(standings, g.Config.Drill.Every)
	}
	all.Finish()
	return all
}
