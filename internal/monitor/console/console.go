// Package console is the pages that a running replicator serves. They only read, and load nothing from elsewhere.
package console

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/version"
)

// readTimeout is how long a page waits for the destination, before it goes without.
const readTimeout = 8 * time.Second

// Subject is the replicator that is shown. No method makes a request.
type Subject interface {
	Report() status.Report
	Standings() report.Standings
	Destination() (replica.Destination, *config.Redactor)
}

// Console serves a subject's pages.
type Console struct {
	subject   Subject
	history   history
	timelines timelines
	reports   reportList
}

// New returns a console, which does not call the subject until it serves.
func New(subject Subject) *Console { return &Console{subject: subject} }

// Record adds a moment to the charts of lag.
func (c *Console) Record(now status.Report) { c.history.record(now) }

// Charts reports whether Record needs a table's row: it has some lag now, or had within the time that a chart shows.
func (c *Console) Charts(t *status.Table) bool { return slotOf(t) != slot{} || c.history.has(t.Name) }

//go:embed assets
var assets embed.FS

// Register adds the console's routes. Its links are relative, so that a proxy may put it below a path.
func (c *Console) Register(routes *http.ServeMux) {
	routes.HandleFunc("GET /{$}", c.serveOverview)
	routes.HandleFunc("GET /table", c.serveTable)
	routes.HandleFunc("GET /reports", c.serveReports)
	routes.HandleFunc("GET /reports/{file}", c.serveReportFile)
	routes.Handle("GET /assets/{file}", http.FileServerFS(assets))
}

//go:embed pages
var pageFiles embed.FS

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"ago":     status.Ago,
	"stamp":   func(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05") },
	"comma":   func(number int) string { return humanize.Comma(int64(number)) },
	"count":   status.Count,
	"linkTo":  func(table string) string { return "table?" + url.Values{"name": {table}}.Encode() },
	"answer":  func(p status.Protection) string { return answers[p] },
	"prose":   prose,
	"version": version.String,
}).ParseFS(pageFiles, "pages/*"))

// answers have a sign each, so that no meaning rests on colour.
var answers = map[status.Protection]string{
	status.Protected: "✓ Protected", status.AtRisk: "! At risk", status.Unprotected: "✕ Unprotected", status.Primary: "⇄ Promoted",
}

// phrase is part of a sentence: plain words, or a command.
type phrase struct {
	Text   string
	IsCode bool
}

// prose finds the commands that a message has in backquotes.
func prose(text string) (phrases []phrase) {
	parts := strings.Split(text, "`")
	if len(parts)%2 == 0 {
		return []phrase{{Text: text}}
	}
	for i, part := range parts {
		phrases = append(phrases, phrase{Text: part, IsCode: i%2 == 1})
	}
	return phrases
}

// frame is what every page has around it.
type frame struct {
	Title string
	// Section is the entry of the menu that the page belongs to.
	Section string
	Time    time.Time
}

func show[T any](w http.ResponseWriter, code int, page string, content T) {
	var out bytes.Buffer
	if err := pages.ExecuteTemplate(&out, page, content); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = out.WriteTo(w)
}

// notice is a page that only says why there is no other.
type notice struct {
	frame
	Text string
}
