package access

import (
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
)

// The statuses of a table that has not failed.
const (
	Matches replica.Status = "matches"
	Applied replica.Status = "applied"
)

// Result is how one table's access stands. Its JSON is what the commands print.
type Result struct {
	replica.Outcome
	Source string `json:"source,omitempty"`
	// Recorded is when the source's grants were first seen to be as they are compared.
	Recorded time.Time `json:"recorded,omitzero"`
	Granted  []Grant   `json:"granted,omitempty"`
	Revoked  []Grant   `json:"revoked,omitempty"`
	// Lacking is what principals could do at the source, and could not after a failover.
	Lacking []Difference `json:"lacking,omitempty"`
	// Excess is what they can do at the destination, and not at the source.
	Excess []Difference `json:"excess,omitempty"`
	// AtPromotion is held back until the table is promoted.
	AtPromotion []Difference `json:"at_promotion,omitempty"`
	// broke says that Error tells of a failure to compare or change, and not only of differences.
	broke bool
}

// NotChanged is the result for a table whose grants could not be looked at after its role had changed.
func NotChanged(table string, cause error) *Result {
	result := &Result{Outcome: replica.Outcome{Table: table}}
	result.Fail(fmt.Errorf("its grants are as they were: %w; run `icemirror access apply`", cause))
	return result
}

// Fail ends the work on a table that could not be compared or changed.
func (r *Result) Fail(err error) {
	r.Outcome.Fail(err)
	if err != nil {
		r.broke = true
	}
}

func (r *Result) differs() bool { return len(r.Lacking)+len(r.Excess) > 0 }

// Findings says how the sides differ, and what could not be told. Each is a notice, since none is damage to the replica.
func (r *Result) Findings() (findings []report.Finding) {
	add := func(code string, messages ...string) {
		for _, message := range messages {
			findings = append(findings, report.Finding{Severity: report.Notice, Code: code, Message: message})
		}
	}
	if r.broke {
		add("access-error", r.Error)
	}
	add("access-excess", sentences("has, beyond what the source gives,", r.Excess)...)
	add("access-lacking", sentences("lacks at the destination", r.Lacking)...)
	add("access-warning", r.Warnings...)
	return findings
}

// Changed describes what was revoked and granted.
func (r *Result) Changed() []string {
	return slices.Concat(sentences("loses", asDifferences(r.Revoked)), sentences("gets", asDifferences(r.Granted)))
}

// HeldBack describes what a promotion will grant.
func (r *Result) HeldBack() []string { return sentences("gets", r.AtPromotion) }

func (r *Result) facts() (facts []report.Fact) {
	add := func(label string, values ...string) {
		for _, value := range values {
			facts = append(facts, report.Fact{Label: label, Value: value})
		}
	}
	if !r.Recorded.IsZero() {
		add("Access compared with", "the source's grants as recorded at "+replica.Stamp(r.Recorded))
	}
	add("Access changed", r.Changed()...)
	add("Access at promotion", r.HeldBack()...)
	return facts
}

func asDifferences(grants []Grant) (differences []Difference) {
	for _, grant := range slices.SortedFunc(slices.Values(grants), compareGrants) {
		differences = append(differences, Difference{Grant: grant})
	}
	return differences
}

// AddTo puts the result into another command's part of a report. A nil result adds nothing.
func (r *Result) AddTo(entry *report.Table) {
	if r != nil {
		entry.Findings = slices.Concat(entry.Findings, r.Findings())
		entry.Facts = slices.Concat(entry.Facts, r.facts())
	}
}

// Trouble says what kept the table from being compared or changed, if anything did.
func (r *Result) Trouble() string {
	if r.broke {
		return r.Error
	}
	return ""
}

// Entry is the result's part of a report.
func (r *Result) Entry() report.Table {
	entry := report.Table{Name: r.Table, Source: r.Source, Verdict: report.Pass, Error: r.Trouble()}
	r.AddTo(&entry)
	if r.Status == replica.Failed {
		entry.Verdict = report.Incomplete
	}
	return entry
}
