package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
)

func (t *table) standing() report.Standing {
	return t.standings.Of(report.Identify(t.replica.Summary(), nil), t.entry.Source, t.entry.Name)
}

// carryDamage keeps a shallow verification from passing what a deeper one has failed.
func (t *table) carryDamage(result check.Result) {
	if t.standingsErr != nil {
		t.incomplete("Damage that earlier checks found: their reports could not be read: %v.", t.standingsErr)
		return
	}
	standing := t.standing()
	if result.Rechecked && len(standing.Suspects()) > 0 {
		t.notice(report.Rechecked, "", fmt.Sprintf("earlier checks found damage in %s, so this one looked there too",
			english.Plural(len(standing.Suspects()), "file", "")))
	}
	for _, f := range result.Earlier {
		if !slices.ContainsFunc(t.entry.Repairs, func(done report.Repair) bool { return done.Path == f.File && done.Error == "" }) {
			t.notice(string(f.Kind), f.File, "only an earlier recovery point needs it, and "+f.What)
		}
	}
	for _, damage := range standing.Damage {
		seenAgain := slices.ContainsFunc(t.entry.Findings, func(f report.Finding) bool { return f.Code == damage.Code && f.Path == damage.Path })
		if damage.InFile() || seenAgain || damage.ShowsTo(t.report.Scope, &t.entry) {
			continue
		}
		needs := "with the source"
		if damage.InRows() {
			needs = "at the level rows"
		}
		t.entry.Findings = append(t.entry.Findings, report.Finding{
			Severity: report.Problem, Code: report.Stands, Path: damage.Path,
			Message: fmt.Sprintf("report %d found that %s; that stands until a verification %s passes: run `%s`",
				damage.Found.Number, damage.Message, needs, damage.Remedy(replica.Argument(t.entry.Name))),
		})
	}
}

// anchors are the receipts' heads that each replica's last verification recorded.
// Whoever rewrites a replica's whole chain must then rewrite a signed report too.
type anchors struct {
	heads map[report.ReplicaKey]check.Head
	err   error
}

func readAnchors(ctx context.Context, chain report.Chain) *anchors {
	numbers, err := chain.Anchors(ctx)
	a := &anchors{heads: map[report.ReplicaKey]check.Head{}, err: err}
	for _, number := range numbers {
		earlier, err := chain.Numbered(ctx, number)
		if err != nil {
			a.err = err
			continue
		}
		for _, table := range earlier.Tables {
			if id := table.Identity; id.ReceiptsHead > 0 {
				a.heads[id.Key()] = check.Head{Number: id.ReceiptsHead, Digest: id.ReceiptsDigest}
			}
		}
	}
	return a
}
