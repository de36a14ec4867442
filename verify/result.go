package verify

import (
	"cmp"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/repair"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
)

// Verdict is how a run or a table came out. Only Pass says that a replica is sound.
type Verdict string

// The verdicts.
const (
	// Pass: all that was asked for was checked, and nothing is wrong.
	Pass Verdict = "pass"
	// Fail: a check found damage.
	Fail Verdict = "fail"
	// Incomplete: nothing wrong was found, but not all could be checked.
	Incomplete Verdict = "incomplete"
	// Error: a check could not run, which says nothing about the replica.
	Error Verdict = "error"
	// Interrupted: the run was told to stop.
	Interrupted Verdict = "interrupted"
)

// Result sums up a report. Its JSON is what `verify --json` prints.
type Result struct {
	Verdict Verdict `json:"verdict"`
	Summary string  `json:"summary"`
	// Error is what went wrong for the run as a whole.
	Error string `json:"error,omitempty"`
	// Tables come worst first.
	Tables     []Table  `json:"tables"`
	NotChecked []string `json:"not_checked,omitempty"`
	// Notices are about the warehouse as a whole, such as what Options.AsOf changed there.
	Notices []string `json:"notices,omitempty"`
	// Report and Page are the report's JSON and HTML files: in ReportDir if one was given, and otherwise at the destination.
	Report string `json:"report,omitempty"`
	Page   string `json:"page,omitempty"`
	Signed bool   `json:"signed"`
}

// Table is the outcome for one table, by its name at the destination.
type Table struct {
	Table      string    `json:"table"`
	Verdict    Verdict   `json:"verdict"`
	Error      string    `json:"error,omitempty"`
	Findings   []Finding `json:"findings,omitempty"`
	NotChecked []string  `json:"not_checked,omitempty"`
	// Advice says what to do about files that are lost or damaged.
	Advice string `json:"advice,omitempty"`

	Files       int64 `json:"files"`
	Bytes       int64 `json:"bytes"`
	FilesHashed int64 `json:"files_hashed"`
	// Rows is nil unless the table was scanned.
	Rows *int64 `json:"rows,omitempty"`
	// LagSeconds is nil if the lag is unknown. Late says that it is over the table's rpo.
	LagSeconds *float64 `json:"lag_seconds"`
	Late       bool     `json:"late,omitempty"`
}

// Finding is one thing that a check noticed.
type Finding struct {
	// Code is a stable name, such as lost.
	Code    string `json:"code"`
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
	// Notice is set for what is no damage, and Repaired for damage that the run put right.
	Notice   bool `json:"notice,omitempty"`
	Repaired bool `json:"repaired,omitempty"`
}

func resultOf(r *report.Report, published report.Published) Result {
	result := Result{
		Verdict: Verdict(r.Verdict), Summary: r.Summary, Error: r.Error, Tables: []Table{}, NotChecked: r.NotChecked,
		Report: cmp.Or(published.Local.JSON, published.Destination.JSON), Page: published.Page(), Signed: published.Signed,
	}
	for _, finding := range r.Findings {
		if finding.Severity == report.Notice {
			result.Notices = append(result.Notices, finding.Message)
		}
	}
	for _, table := range r.Tables {
		result.Tables = append(result.Tables, tableOf(table))
	}
	return result
}

func tableOf(t report.Table) Table {
	table := Table{
		Table: t.Name, Verdict: Verdict(t.Verdict), Error: t.Error, NotChecked: t.NotChecked,
		Files: t.Totals.Files, Bytes: t.Totals.Bytes, FilesHashed: t.Totals.FilesHashed, Rows: t.Totals.Rows, Late: t.Lag.Breached(),
	}
	if t.Lag != nil && t.Lag.Behind != nil {
		table.LagSeconds = new(time.Duration(*t.Lag.Behind).Seconds())
	}
	for _, f := range t.Findings {
		table.Findings = append(table.Findings, Finding{f.Code, f.Path, f.Message, f.Severity == report.Notice, f.Repaired})
	}
	for _, tried := range t.Repairs {
		if tried.Error != "" {
			table.Findings = append(table.Findings, Finding{Code: "not-repaired", Path: tried.Path, Message: tried.Error, Notice: true})
		}
	}
	table.Advice = adviceFor(table)
	return table
}

func adviceFor(table Table) string {
	repairable := func(f Finding) bool { return !f.Repaired && repair.Mends(check.Kind(f.Code)) }
	beyondRepair := func(f Finding) bool { return f.Code == "not-repaired" || f.Code == "promoted" }
	archived := func(f Finding) bool { return !f.Repaired && f.Code == string(check.Archived) }
	name := replica.Argument(table.Table)
	switch {
	case !slices.ContainsFunc(table.Findings, repairable):
		return ""
	case slices.ContainsFunc(table.Findings, beyondRepair) && slices.ContainsFunc(table.Findings, archived):
		return "restore the archived files at the store, then run `icemirror verify " + name + "` again"
	case slices.ContainsFunc(table.Findings, beyondRepair):
		return "`icemirror restore " + name + "` lists the recovery points, of which an earlier one may be whole"
	}
	return "`icemirror verify " + name + " --level content --repair` puts files back, from the store's older versions or from the source"
}
