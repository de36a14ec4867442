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

// lifetime is how long a report is used. It is zero unless the estate is large.
func lifetime(r *status.Report) time.Duration {
	if tables := r.Summary.Tables(); tables > manyTables {
		return time.Duration(tables) * keptPerTable
	}
	return 0
}

func isFresh(r *status.Report) bool { return time.Since(r.Time).Abs() < lifetime(r) }

// sharedReports spares a large estate a new assessment for each page, probe and scrape. Callers must not change a report.
// Only the pages and the JSON need a row for every table, so the whole report is made when they are asked for.
type sharedReports struct {
	Subject

	mu             sync.Mutex
	whole, excerpt status.Report
}

func (s *sharedReports) Report() status.Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !isFresh(&s.whole) {
		// The old one can be collected while the new one is made.
		s.whole = status.Report{}
		s.whole = s.Subject.Report()
	}
	return s.whole
}

// Excerpt makes a new one, which also has all that the metrics of a large estate need.
func (s *sharedReports) Excerpt(wanted func(*status.Table) bool) status.Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.renewExcerpt(wanted)
}

// recentExcerpt is enough for the probes, and for the metrics of a large estate.
func (s *sharedReports) recentExcerpt() status.Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isFresh(&s.excerpt) {
		return s.excerpt
	}
	return s.renewExcerpt(func(*status.Table) bool { return false })
}

func (s *sharedReports) renewExcerpt(wanted func(*status.Table) bool) status.Report {
	// No page may be older than the alert that leads to it.
	s.whole, s.excerpt = status.Report{}, status.Report{}
	measured := measuredTables()
	s.excerpt = s.Subject.Excerpt(func(t *status.Table) bool { return measured(t) || wanted(t) })
	return s.excerpt
}

func (s *sharedReports) forMetrics() status.Report {
	if excerpt := s.recentExcerpt(); excerpt.Summary.Tables() > manyTables {
		return excerpt
	}
	return s.Report()
}
