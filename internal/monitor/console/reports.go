package console

import (
	"context"
	"errors"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	reportsPerPage = 25
	reportsKept    = 1000
	readTogether   = 4
	// reportPolicy keeps a page from the warehouse, which others may write to, from acting as the console.
	reportPolicy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
)

var contentTypes = map[string]string{".html": "text/html; charset=utf-8", ".json": "application/json", ".sig": "application/octet-stream"}

// entry is a line in the list of reports. Problem says why it has only a number.
type entry struct {
	Number        int64
	Kind, Summary string
	Time          time.Time
	Verdict       report.Verdict
	Signed        bool
	Problem       string
}

type reportsPage struct {
	frame
	Entries      []entry
	Newer, Older string
	Problem      string
}

func (c *Console) chain() report.Chain {
	destination, _ := c.subject.Destination()
	return report.ChainOf(destination)
}

func (c *Console) explain(err error) string {
	_, redactor := c.subject.Destination()
	return redactor.Redact(err.Error())
}

func (c *Console) serveReports(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	page, chain := reportsPage{frame: frame{Title: "Reports · icemirror", Section: "reports", Time: time.Now()}}, c.chain()
	head, err := chain.Head(ctx)
	if err != nil {
		page.Problem = "The destination does not give the reports just now: " + c.explain(err)
	}
	first, err := strconv.ParseInt(r.URL.Query().Get("from"), 10, 64)
	if err != nil || first < 1 || first > head {
		first = head
	}
	var numbers []int64
	for number := first; number > max(first-reportsPerPage, 0); number-- {
		numbers = append(numbers, number)
	}
	// No read fails the others.
	page.Entries, _ = parallel.Map(context.WithoutCancel(ctx), readTogether, numbers, func(_ context.Context, number int64) (entry, error) {
		found, err := c.reports.entry(ctx, chain, number)
		if err != nil {
			found = entry{Number: number, Problem: c.explain(err)}
		}
		return found, nil
	})
	if first < head {
		page.Newer = "reports?from=" + strconv.FormatInt(min(first+reportsPerPage, head), 10)
	}
	if first > reportsPerPage {
		page.Older = "reports?from=" + strconv.FormatInt(first-reportsPerPage, 10)
	}
	show(w, http.StatusOK, "reports.html", page)
}

// reportList remembers entries, since a report never changes and may be large.
type reportList struct {
	mu      sync.Mutex
	entries map[place]entry
}

type place struct {
	warehouse string
	number    int64
}

func (l *reportList) entry(ctx context.Context, chain report.Chain, number int64) (entry, error) {
	l.mu.Lock()
	found, known := l.entries[place{chain.Warehouse, number}]
	l.mu.Unlock()
	if known {
		return found, nil
	}
	r, err := chain.Numbered(ctx, number)
	if err != nil {
		return entry{}, err
	}
	found = entry{Number: number, Kind: reportNames[r.Kind], Summary: r.Summary, Time: r.Ended, Verdict: r.Verdict, Signed: r.Seal.Signed}
	if r.Scope.Level != "" {
		found.Kind += " of " + r.Scope.Level
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries == nil || len(l.entries) >= reportsKept {
		l.entries = map[place]entry{}
	}
	l.entries[place{chain.Warehouse, number}] = found
	return found, nil
}

// serveReportFile takes only a number and an ending from the request, so no path of the caller's reaches the store.
func (c *Console) serveReportFile(w http.ResponseWriter, r *http.Request) {
	file := r.PathValue("file")
	ending := path.Ext(file)
	number, err := strconv.ParseInt(strings.TrimSuffix(file, ending), 10, 64)
	if err != nil || number < 1 || contentTypes[ending] == "" {
		http.NotFound(w, r)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	switch data, err := c.chain().File(ctx, number, ending); {
	case errors.Is(err, store.ErrNotFound):
		http.NotFound(w, r)
	case errors.Is(err, report.ErrNotReport):
		http.Error(w, c.explain(err)+"; run `icemirror report check`", http.StatusConflict)
	case err != nil:
		http.Error(w, "the destination does not give the report just now: "+c.explain(err), http.StatusBadGateway)
	default:
		w.Header().Set("Content-Security-Policy", reportPolicy)
		w.Header().Set("Content-Type", contentTypes[ending])
		_, _ = w.Write(data)
	}
}
