package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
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
		Example:           "  icemirror report period --from 2026-01-01 --to 2026-03-31 --report q1",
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
	cmd.Flags().StringVar(&dir, "report", "", "write the report to this `DIR` too")
	cobra.CheckErr(cmd.MarkFlagDirname("report"))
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
	if g.json {
		err = printJSON(cmd, r)
	} else {
		err = printPeriod(cmd, r, published)
	}
	// An auditor's credentials may only read, and the local copy is then all that was asked for.
	if unstored != nil && published.Local.JSON != "" {
		complain(cmd, "icemirror", unstored.Error())
		unstored = nil
	}
	if err = errors.Join(err, unstored); err != nil {
		return err
	}
	return concludePeriod(cmd, r)
}

// concludePeriod goes by whether the evidence could be read, and not by what it shows.
func concludePeriod(cmd *cobra.Command, r *report.Report) error {
	var outcomes []replica.Outcome
	for i := range r.Tables {
		outcomes = append(outcomes, outcomeOf(r.Tables[i].Name, r.Tables[i].Error != "", ""))
	}
	switch {
	case period.Damaged(r):
		cmd.PrintErrln("icemirror: some of the evidence is damaged; the report names the files")
		return exitDamage
	case r.Error != "":
		return errors.New(r.Error)
	}
	return conclude(cmd, outcomes)
}

func printPeriod(cmd *cobra.Command, r *report.Report, published report.Published) error {
	out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for i := range r.Tables {
		table := &r.Tables[i]
		cells := []string{printable(table.Name), string(table.Verdict)}
		if h := table.History; h != nil {
			cells = append(cells, fmt.Sprintf("breaches: %d (%s)\tunobserved: %s\tverifications: %s",
				h.Breaches.Count, h.Breaches.Total, h.Gaps.Total, h.Verifications))
		} else if table.Error != "" {
			cells = append(cells, printable(table.Error))
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	for i := range r.Tables {
		for _, finding := range r.Tables[i].Findings {
			fmt.Fprintf(out, "%s: %s\n", printable(r.Tables[i].Name), printable(finding.Message))
		}
	}
	for _, finding := range r.Findings {
		fmt.Fprintln(out, printable(finding.Message))
	}
	fmt.Fprintln(out, r.Summary)
	if page := published.Page(); page != "" {
		fmt.Fprintln(out, "Report:", printable(page))
	}
	return out.Flush()
}
