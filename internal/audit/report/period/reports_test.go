package period

import (
	"testing"

	"github.com/icemirror/icemirror/internal/audit/report"
)

func TestARunThatWasReportedInPartsCountsOnce(t *testing.T) {
	b := &builder{report: &report.Report{Period: &report.Window{}}}
	for _, minute := range []int{1, 2, 1, 2} {
		part := &report.Report{Kind: report.Verify, Verdict: report.Pass, Started: at(minute), Tables: []report.Table{{Verdict: report.Pass}}}
		part.Facts = []report.Fact{{Label: report.PartLabel, Value: "of 2"}}
		b.cite(report.Stored{Report: part}, part.Tables)
	}
	if got := b.report.Period.Verifications; got.Passed != 2 {
		t.Errorf("two runs of two parts each count as %+v", got)
	}
}
