package monitor

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/monitor/status"
)

// tableSeries is one number about a table. Where read finds none, the series is absent.
type tableSeries struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	read func(*status.Table) (float64, bool)
}

func series(name, help string, read func(*status.Table) (float64, bool)) tableSeries {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	return tableSeries{prometheus.NewDesc(name, help, []string{"table"}, nil), kind, read}
}

var allTableSeries = []tableSeries{
	series("icemirror_table_protected", "Whether the table has a replica within its rpo, and no known problem.",
		func(t *status.Table) (float64, bool) { return bit(t.Protection == status.Protected), true }),
	series("icemirror_table_lag_seconds", "Age of the oldest source commit that the replica lacks. Absent while unknown.",
		func(t *status.Table) (float64, bool) {
			if t.LagSeconds == nil {
				return 0, false
			}
			return *t.LagSeconds, true
		}),
	series("icemirror_table_lag_known", "Whether the lag is known.",
		func(t *status.Table) (float64, bool) { return bit(t.LagSeconds != nil), true }),
	series("icemirror_table_rpo_seconds", "The table's rpo setting.",
		func(t *status.Table) (float64, bool) { return t.RPOSeconds, true }),
	series("icemirror_table_rpo_breached", "Whether the lag is over the rpo, or has been unknown for longer than the rpo.",
		func(t *status.Table) (float64, bool) { return bit(t.Breach), true }),
	series("icemirror_table_last_publish_timestamp_seconds", "When the replica's pointer last moved.",
		func(t *status.Table) (float64, bool) { return timestamp(t.LastPublish) }),
	series("icemirror_table_pending_commits", "Source commits that the replica is known to lack.",
		func(t *status.Table) (float64, bool) { return float64(t.Pending.Commits), true }),
	series("icemirror_table_pending_files", "Files that a sync has planned and not yet written.",
		func(t *status.Table) (float64, bool) { return float64(t.Pending.Files), true }),
	series("icemirror_table_pending_bytes", "Bytes that a sync has planned and not yet written.",
		func(t *status.Table) (float64, bool) { return float64(t.Pending.Bytes), true }),
	series("icemirror_table_omitted_snapshots", "Source snapshots that the replica leaves out.",
		func(t *status.Table) (float64, bool) { return float64(t.SnapshotsOmitted), true }),
	series("icemirror_table_pins", "Pins that keep recovery points from pruning.",
		func(t *status.Table) (float64, bool) { return float64(len(t.Pins)), true }),
	series("icemirror_table_guard_pins", "Pins that guards have set.",
		func(t *status.Table) (float64, bool) { return float64(len(t.Guards())), true }),
	series("icemirror_table_locked_until_timestamp_seconds",
		"When the first of the replica's locks runs out. Absent if unknown, or if a file has none.",
		func(t *status.Table) (float64, bool) { return timestamp(t.Lock.Until) }),
	series("icemirror_table_copied_files_total", "Files written to the replica, copied or rewritten.",
		func(t *status.Table) (float64, bool) { return float64(t.FilesCopied), true }),
	series("icemirror_table_copied_bytes_total", "Bytes written to the replica, copied or rewritten.",
		func(t *status.Table) (float64, bool) { return float64(t.BytesCopied), true }),
	series("icemirror_table_last_verification_timestamp_seconds", "When the replica was last verified.",
		func(t *status.Table) (float64, bool) { return timestamp(t.Verification.Time) }),
	series("icemirror_table_last_drill_timestamp_seconds", "When the replica was last drilled.",
		func(t *status.Table) (float64, bool) { return timestamp(t.Drill.Time) }),
	series("icemirror_table_last_drill_passed", "Whether the last drill passed.",
		func(t *status.Table) (float64, bool) {
			return bit(t.Drill.Verdict == report.Pass), !t.Drill.Time.IsZero()
		}),
	series("icemirror_table_last_drill_recovery_seconds", "The recovery time that the last drill measured.",
		func(t *status.Table) (float64, bool) {
			if t.Drill.Recovery == nil {
				return 0, false
			}
			return time.Duration(t.Drill.Recovery.Took).Seconds(), true
		}),
	series("icemirror_table_last_verification_passed", "Whether the last verification passed, and no damage stands.",
		func(t *status.Table) (float64, bool) {
			return bit(t.Verification.Verdict == report.Pass && t.Damage.Count == 0), !t.Verification.Time.IsZero()
		}),
}

var (
	stateDesc   = prometheus.NewDesc("icemirror_table_state", "1 for the state that the table is in.", []string{"table", "state"}, nil)
	problemDesc = prometheus.NewDesc("icemirror_table_problem", "1 for each problem that the table has.", []string{"table", "kind"}, nil)
	checkDesc   = prometheus.NewDesc("icemirror_table_last_check_timestamp_seconds", "When the replica was last verified at a level.",
		[]string{"table", "level"}, nil)
	tablesDesc   = prometheus.NewDesc("icemirror_tables", "Tables, by their protection.", []string{"protection"}, nil)
	problemsDesc = prometheus.NewDesc("icemirror_tables_with_problem", "Tables that have a kind of problem.", []string{"kind"}, nil)
	lateDesc     = prometheus.NewDesc("icemirror_tables_polled_late",
		"Tables whose lag is as of a poll that is older than their interval.", nil, nil)
	sourceDesc     = prometheus.NewDesc("icemirror_source_up", "Whether the source as a whole answers.", nil, nil)
	unselectedDesc = prometheus.NewDesc("icemirror_unselected_tables", "Tables at the source that no pattern selects or excludes.", nil, nil)
	listingDesc    = prometheus.NewDesc("icemirror_listing_success", "Whether the last search for new tables succeeded.", nil, nil)
	reloadDesc     = prometheus.NewDesc("icemirror_config_reload_success", "Whether the last load of the config succeeded.", nil, nil)
)

// gauges reads a fresh report at each scrape, so lag grows between polls and a table that goes takes its series along.
type gauges func() status.Report

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, s := range allTableSeries {
		out <- s.desc
	}
	for _, desc := range []*prometheus.Desc{
		stateDesc, problemDesc, checkDesc, tablesDesc, problemsDesc, lateDesc, sourceDesc, unselectedDesc, listingDesc, reloadDesc,
	} {
		out <- desc
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	now := g()
	out <- prometheus.MustNewConstMetric(listingDesc, prometheus.GaugeValue, bit(now.ListingError == ""))
	out <- prometheus.MustNewConstMetric(reloadDesc, prometheus.GaugeValue, bit(now.ReloadError == ""))
	out <- prometheus.MustNewConstMetric(sourceDesc, prometheus.GaugeValue, bit(!now.SourceIsDown()))
	if now.Unselected != nil {
		out <- prometheus.MustNewConstMetric(unselectedDesc, prometheus.GaugeValue, float64(now.Unselected.Count))
	}
	collectTotals(out, now)
	for _, table := range tablesWithSeries(now) {
		collectTable(out, table)
	}
}

func collectTotals(out chan<- prometheus.Metric, now status.Report) {
	for protection, count := range map[status.Protection]int{
		status.Protected: now.Summary.Protected, status.AtRisk: now.Summary.AtRisk,
		status.Unprotected: now.Summary.Unprotected, status.Primary: now.Summary.Promoted,
	} {
		out <- prometheus.MustNewConstMetric(tablesDesc, prometheus.GaugeValue, float64(count), string(protection))
	}
	problems, late := map[status.Kind]int{}, 0.0
	for i := range now.Tables {
		late += bit(!now.Tables[i].LagAsOf.IsZero())
		for _, problem := range now.Tables[i].Problems {
			problems[problem.Kind]++
		}
	}
	out <- prometheus.MustNewConstMetric(lateDesc, prometheus.GaugeValue, late)
	for kind, count := range problems {
		out <- prometheus.MustNewConstMetric(problemsDesc, prometheus.GaugeValue, float64(count), string(kind))
	}
}

// tablesPerKind is how many of a large estate's tables have series for each kind of problem.
const tablesPerKind = 500

// tablesWithSeries returns all tables, unless there are so many that no scrape could take their series.
// It then returns enough for each alert rule to fire: some with each kind of problem, and the one that was verified longest ago.
func tablesWithSeries(now status.Report) (chosen []*status.Table) {
	counts := map[status.Kind]int{}
	var stalest *status.Table
	for i := range now.Tables {
		table := &now.Tables[i]
		wanted := now.Summary.Tables() <= manyTables
		for _, problem := range table.Problems {
			counts[problem.Kind]++
			wanted = wanted || counts[problem.Kind] <= tablesPerKind
		}
		switch verified := table.Verification.Time; {
		case wanted:
			chosen = append(chosen, table)
		case !verified.IsZero() && (stalest == nil || verified.Before(stalest.Verification.Time)):
			stalest = table
		}
	}
	if stalest != nil {
		chosen = append(chosen, stalest)
	}
	return chosen
}

// measuredTables returns a test for the protected tables that count in a large estate's metrics:
// those that were polled late, and each that was verified longer ago than all before it.
func measuredTables() func(*status.Table) bool {
	var stalest time.Time
	return func(table *status.Table) bool {
		verified := table.Verification.Time
		if !verified.IsZero() && (stalest.IsZero() || verified.Before(stalest)) {
			stalest = verified
			return true
		}
		return !table.LagAsOf.IsZero()
	}
}

func collectTable(out chan<- prometheus.Metric, table *status.Table) {
	label := labelValue(table.Name)
	out <- prometheus.MustNewConstMetric(stateDesc, prometheus.GaugeValue, 1, label, string(table.State))
	for _, problem := range table.Problems {
		out <- prometheus.MustNewConstMetric(problemDesc, prometheus.GaugeValue, 1, label, string(problem.Kind))
	}
	for _, check := range table.Checks {
		at, _ := timestamp(check.Time)
		out <- prometheus.MustNewConstMetric(checkDesc, prometheus.GaugeValue, at, label, check.Depth())
	}
	for _, s := range allTableSeries {
		if value, ok := s.read(table); ok {
			out <- prometheus.MustNewConstMetric(s.desc, s.kind, value, label)
		}
	}
}

// labelValue escapes a name that is not UTF-8, which a folder's may be and a label's may not.
func labelValue(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.Quote(name)
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func timestamp(t time.Time) (float64, bool) { return float64(t.UnixMilli()) / 1000, !t.IsZero() }
