package monitor

import (
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
)

const (
	// manyTables is the size above which an estate shares its reports, and has series for only some of its tables.
	manyTables = 10_000
	// keptPerTable is how long a shared report is used, for each table in it. That is 20 s for 100,000.
	keptPerTable = 200 * time.Microsecond
)

// sharedReports spares a large estate a new assessment for each page, probe and scrape. Callers must not change a report.
type sharedReports struct {
	Subject

	mu   sync.Mutex
	last status.Report
}

func (s *sharedReports) Report() status.Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	tables := len(s.last.Tables)
	if tables <= manyTables || time.Since(s.last.Time).Abs() >= time.Duration(tables)*keptPerTable {
		// The old one can be collected while the new one is made.
		s.last = status.Report{}
		s.last = s.Subject.Report()
	}
	return s.last
}
