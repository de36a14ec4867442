package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
)

// cover accounts for every source table. One that is selected and has no replica keeps the run from passing.
func (r *run) cover(ctx context.Context, tables []*table, wanted func(catalog.Name) bool) {
	if !r.online() {
		r.notChecked("Coverage: without the source, nothing shows whether it has tables that lack a replica.")
		return
	}
	bySource := map[string]*table{}
	for _, t := range tables {
		bySource[t.entry.Source] = t
	}
	var surveyed []selection.Surveyed
	for _, entry := range r.survey {
		if wanted(entry.Name) || bySource[entry.Name.String()] != nil {
			surveyed = append(surveyed, entry)
		}
	}
	coverage := replica.Map(surveyed, func(entry selection.Surveyed) report.Coverage {
		name := entry.Name.String()
		protection, reason := r.protection(ctx, entry, bySource[name])
		return report.Coverage{Table: name, State: protection, Reason: reason}
	})
	for i, covered := range coverage {
		if surveyed[i].Selected && bySource[covered.Table] == nil {
			r.report.Tables = append(r.report.Tables, report.Table{
				Name: covered.Table, Source: covered.Table, Verdict: report.Incomplete,
				Details: report.Details{NotChecked: []string{"Anything: " + covered.Reason + "."}},
			})
		}
	}
	r.report.Coverage = coverage
}

func (r *run) protection(ctx context.Context, entry selection.Surveyed, t *table) (report.Protection, string) {
	switch {
	case entry.Excluded:
		return report.Excluded, "a ! rule leaves it out"
	case !entry.Selected:
		return report.Excluded, "no rule selects it"
	case entry.Foreign != "":
		return report.Unsupported, "it is " + entry.Foreign + ", which icemirror cannot replicate"
	case t != nil:
		return t.protection()
	}
	if now, err := r.readCurrent(ctx, entry.Name); err == nil && now.Replicable() != nil {
		return report.Unsupported, now.Replicable().Error()
	}
	return report.Failed, "it has no replica; run `icemirror sync`"
}

func (t *table) protection() (report.Protection, string) {
	switch problem, hold, lag := t.problem(), t.replica.Summary().Hold, t.entry.Lag; {
	case problem != nil:
		return report.Failed, "its replica did not pass: " + problem.Code
	case t.entry.Error != "" || t.entry.Verdict == report.Interrupted:
		return report.Failed, "its replica could not be checked"
	case t.promoted():
		return report.Held, "its replica was promoted, and follows it no more"
	case hold != nil:
		return report.Held, hold.Reason
	case t.replica.Point == nil:
		return report.Failed, "its replica has no published version"
	case t.unsupported != nil:
		return report.Unsupported, t.unsupported.Error()
	case lag.Breached():
		return report.Late, fmt.Sprintf("its replica is %s behind, and the target is %s",
			time.Duration(*lag.Behind).Round(time.Second), time.Duration(lag.RPO))
	}
	return report.Protected, ""
}
