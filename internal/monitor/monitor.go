// Package monitor shows a running replicator to people and to other programs:
// Prometheus metrics, health routes, the console and a webhook.
package monitor

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor/console"
	"github.com/icemirror/icemirror/internal/monitor/status"
)

const sampleEvery = time.Second

// loggedElsewhere are the alerts that a pass logs when it finds them.
var loggedElsewhere = []status.Kind{status.IsHeld, status.IsDiverged, status.IsDropped, status.Guard}

// Subject is what is monitored.
type Subject interface {
	console.Subject
	// Excerpt is Report with no row for a protected table that is not wanted. Its summary counts all.
	Excerpt(wanted func(*status.Table) bool) status.Report
	Log() *slog.Logger
}

// Monitor watches a subject's reports.
type Monitor struct {
	*Metrics
	subject *sharedReports
	console *console.Console
	webhook *webhook
}

// New returns a monitor, which does not call the subject until it runs or serves.
func New(subject Subject) *Monitor {
	shared := &sharedReports{Subject: subject}
	metrics := newMetrics(shared.forMetrics)
	return &Monitor{Metrics: metrics, subject: shared, console: console.New(shared), webhook: newWebhook(subject.Log, metrics)}
}

// SetWebhook says where alerts go from now on. With no URL, they are only logged.
func (m *Monitor) SetWebhook(target config.Webhook) { m.webhook.target.Store(&target) }

// Run records the lag and raises alerts until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() { m.webhook.run(ctx) })
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	alerts := alerts{}
	var due time.Time
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if time.Now().Before(due) {
			continue
		}
		// An alert that ends says how its table now stands.
		began, alerting := time.Now(), alerts.tables()
		report := m.subject.Excerpt(func(t *status.Table) bool { return alerting[t.Name] || m.console.Charts(t) })
		// Half a tick early, so that a tick which comes a moment too soon does not cost a whole one.
		due = began.Add(lifetime(&report) - sampleEvery/2)
		m.console.Record(report)
		events := alerts.update(report)
		for _, line := range tell(events) {
			switch {
			case slices.Contains(loggedElsewhere, line.Alert):
			case line.Firing:
				m.subject.Log().Warn(line.Detail, "table", line.subject)
			default:
				m.subject.Log().Info(line.Detail, "table", line.subject)
			}
		}
		m.webhook.add(events)
	}
}

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; " +
	"img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Handler serves the routes. None of them changes anything.
func (m *Monitor) Handler() http.Handler {
	routes := http.NewServeMux()
	m.console.Register(routes)
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET "+status.Route, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		// Unless the loop is stuck, the caller learns that an answer is coming, which for a large estate takes seconds.
		m.subject.recentExcerpt()
		_ = http.NewResponseController(w).Flush()
		report := m.subject.Report()
		_ = report.Encode(w)
	})
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		// This waits for the loop's locks, so a stuck loop fails the probe.
		m.subject.recentExcerpt()
		_, _ = io.WriteString(w, "ok\n")
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		// A source that is down leaves it ready: that is when the page is wanted most.
		if now := m.subject.recentExcerpt(); now.Summary.Tables() == 0 {
			http.Error(w, "still looking for tables", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		routes.ServeHTTP(w, r)
	})
}
