package monitor

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/version"
)

// Metrics count a replicator's work. Only what a report holds is labelled by table.
type Metrics struct {
	registry *prometheus.Registry

	passes, storageRequests, storageBytes   *prometheus.CounterVec
	prunes, verifications, drills, webhooks *prometheus.CounterVec
	passSeconds                             *prometheus.HistogramVec
	prunedFiles, prunedBytes                prometheus.Counter
}

// newMetrics returns metrics whose per-table series come from current.
func newMetrics(current func() status.Report) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(gauges(current), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	// A counter that first appears at 1 shows no increase, so known outcomes start at 0.
	outcomes := func(name, help string, results ...string) *prometheus.CounterVec {
		vector := counter(name, help, "result")
		for _, result := range results {
			vector.WithLabelValues(result)
		}
		return vector
	}
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "icemirror_build_info", Help: "1, labelled with the version.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	return &Metrics{
		registry: registry,
		passes:   outcomes("icemirror_passes_total", "Syncs of a table, by how they ended.", "synced", "unchanged", "failed", "held", "diverged", "promoted"),
		passSeconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "icemirror_pass_duration_seconds", Help: "Length of syncs, by how they ended.",
			Buckets: []float64{.01, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600},
		}, []string{"result"}),
		storageRequests: counter("icemirror_storage_requests_total", "Attempts at storage requests.", "side", "op", "class"),
		storageBytes:    counter("icemirror_storage_bytes_total", "Bytes read from and sent to storage.", "side", "op"),
		prunes:          outcomes("icemirror_prunes_total", "Scheduled prunes of a table.", "ok", "failed"),
		prunedFiles:     counter("icemirror_pruned_files_total", "Files that scheduled prunes deleted.").WithLabelValues(),
		prunedBytes:     counter("icemirror_pruned_bytes_total", "Bytes that scheduled prunes deleted.").WithLabelValues(),
		verifications:   outcomes("icemirror_verifications_total", "Scheduled verifications of a table.", "passed", "damaged", "failed"),
		drills:          outcomes("icemirror_drills_total", "Scheduled drills of a table.", "passed", "incomplete", "failed"),
		webhooks:        outcomes("icemirror_webhook_deliveries_total", "Webhook messages that were delivered, or given up.", "ok", "failed"),
	}
}

// Passed counts a pass that ended with a status.
func (m *Metrics) Passed(result string, took time.Duration) {
	m.passes.WithLabelValues(result).Inc()
	m.passSeconds.WithLabelValues(result).Observe(took.Seconds())
}

// Idle counts tables that were found unchanged with no pass, as the passes that would have found the same.
func (m *Metrics) Idle(tables int) { m.passes.WithLabelValues("unchanged").Add(float64(tables)) }

// Stored counts an attempt at a storage request.
func (m *Metrics) Stored(side string, call observe.Call) {
	m.storageRequests.WithLabelValues(side, string(call.Op), call.Class()).Inc()
	if call.Bytes > 0 {
		m.storageBytes.WithLabelValues(side, string(call.Op)).Add(float64(call.Bytes))
	}
}

// Pruned counts a prune of one table, and what it deleted.
func (m *Metrics) Pruned(files, bytes int64, err error) {
	result := "ok"
	if err != nil {
		result = "failed"
	}
	m.prunes.WithLabelValues(result).Inc()
	m.prunedFiles.Add(float64(files))
	m.prunedBytes.Add(float64(bytes))
}

// Verified counts a verification of one table.
func (m *Metrics) Verified(verdict report.Verdict) {
	result := cmp.Or(map[report.Verdict]string{report.Pass: "passed", report.Fail: "damaged"}[verdict], "failed")
	m.verifications.WithLabelValues(result).Inc()
}

// Drilled counts a drill of one table.
func (m *Metrics) Drilled(verdict report.Verdict) {
	result := cmp.Or(map[report.Verdict]string{report.Pass: "passed", report.Incomplete: "incomplete"}[verdict], "failed")
	m.drills.WithLabelValues(result).Inc()
}
