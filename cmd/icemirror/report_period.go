package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/audit/report/period"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
)

func newReportPeriod(g *globals) *cobra.Command {
	var dates periodFlags
	var dir string
	cmd := &cobra.Command{
		Use:   "period [TABLE...] --from T --to T",
		Short: "Put the evidence of a quarter, or any period, on one page",
		Long: `Period reads the receipts and reports at the destination, and shows each table's
lag against its target, the breaches, the gaps in observation, and the
verifications, drills, promotions, restores and holds. It adds what status says of
the tables today. It needs no source.`,
		Example: examples(`
# Sum up a quarter
icemirror report period --from 2026-01-01 --to 2026-03-31 --report q1

# One table's month
icemirror report period sales.orders --from 2026-03-01 --to 2026-03-31`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			span, err := dates.span()
			if err != nil {
				return err
			}
			return g.atSite(cmd, func(link *app.Link) error {
				publisher, err := report.NewPublisher(link.Config, link.Destination.Store, dir)
				if err != nil {
					return err
				}
				return g.reportPeriod(cmd, link, publisher, span, tables)
			})
		},
	}
	dates.register(cmd)
	reportFlag(cmd, &dir, reportUsage)
	return cmd
}

// periodFlags are the ends of a period.
type periodFlags struct{ from, to string }

func (f *periodFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.from, "from", "", "the first day, or an RFC 3339 `TIME`")
	cmd.Flags().StringVar(&f.to, "to", "", "the last day, which is included, or an RFC 3339 `TIME`")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to")))
}

func (f *periodFlags) span() (report.Span, error) {
	span, err := period.Parse(f.from, f.to, time.Now())
	if err != nil {
		return span, usageError{err}
	}
	return span, nil
}

func buildPeriod(ctx context.Context, link *app.Link, span report.Span, tables []string) (*report.Report, report.Extent, error) {
	defer link.Display.Clear()
	defer link.Display.Begin("reading the period")()
	selected, err := link.Replicas(replica.ErrNotAsked).Select(ctx, tables)
	if err != nil {
		return nil, report.Extent{}, err
	}
	for _, leftOut := range selected.LeftOut {
		if leftOut.Table != replica.Unnamed {
			return nil, report.Extent{}, usageError{fmt.Errorf("no replica matches %q: %s", leftOut.Table, leftOut.Error)}
		}
	}
	r, extent := period.Build(ctx, period.Job{
		Destination: link.Destination, Tables: link.Selector, ConfigDigest: link.Config.Digest(), Selected: selected, Span: span,
	})
	now, err := status.Survey{Selector: link.Replicas(nil), Config: link.Config}.Report(ctx, tables)
	if err != nil {
		r.NotChecked = append(r.NotChecked, "How the tables stand today: "+err.Error()+".")
	} else {
		now.AddTo(r, r.Started.Sub(span.To) < time.Minute)
	}
	return r, extent, nil
}

func (g *globals) reportPeriod(cmd *cobra.Command, link *app.Link, publisher *report.Publisher, span report.Span, tables []string) error {
	r, _, err := buildPeriod(cmd.Context(), link, span, tables)
	if err != nil {
		return err
	}
	published, unstored := publisher.Publish(cmd.Context(), r)
	p := describePeriod(r, published, commandLine{cmd})
	// An auditor's credentials may only read, and the local copy is then all that was asked for.
	if unstored != nil && published.Local.JSON != "" {
		complain(cmd, unstored.Error())
		unstored = nil
	}
	if err := errors.Join(show(cmd, g.json, r, p), unstored); err != nil {
		return err
	}
	return concludePeriod(cmd, r)
}

// concludePeriod goes by whether the evidence could be read, and not by what it shows.
func concludePeriod(cmd *cobra.Command, r *report.Report) error {
	var outcomes []replica.Outcome
	for i := range r.Tables {
		outcomes = append(outcomes, outcomeOf(r.Tables[i].Error != ""))
	}
	switch {
	case period.Damaged(r):
		cmd.PrintErrln("icemirror: some of the evidence is damaged; the report names the files")
		return exitDamage
	case r.Error != "":
		return errors.New(r.Error)
	}
	return exitFor(outcomes)
}

func describePeriod(r *report.Report, published report.Published, typed commandLine) *page {
	p := &page{summary: r.Summary, next: toStatus(typed)}
	for i := range r.Tables {
		table := &r.Tables[i]
		e := &entry{table: table.Name, status: string(table.Verdict), problem: table.Error}
		if table.Verdict != report.Pass {
			e.urgency = unfinished
		}
		if h := table.History; h != nil {
			e.cells = []string{
				fmt.Sprintf("breaches: %d (%s)", h.Breaches.Count, h.Breaches.Total),
				fmt.Sprintf("unobserved: %s", h.Gaps.Total),
				fmt.Sprintf("verifications: %s", h.Verifications),
			}
		}
		for _, finding := range table.Findings {
			e.warn("", finding.Message)
		}
		p.add(e)
	}
	for _, finding := range r.Findings {
		p.remark("%s", finding.Message)
	}
	if file := published.Page(); file != "" {
		p.remark("Report: %s", file)
	}
	return p
}
