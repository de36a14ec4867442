package doctor

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
)

func TestPollingIsPricedAndHeldToTheRPO(t *testing.T) {
	for name, test := range map[string]struct {
		catalog string
		denied  bool
		rate    int
		status  Status
		says    string
	}{
		// A month has 259,200 intervals, and 43,200 searches for new tables.
		"sql":        {catalog: "sql", status: OK, says: "2,592,000 to the destination's"},
		"hive":       {catalog: "hive", status: OK, says: "28,512,000 to the destination's"},
		"glue":       {catalog: "glue", status: OK, says: "25,963,200 calls a month to the source catalog, and 25,920,000 to"},
		"denied":     {catalog: "glue", denied: true, rate: 23, status: Warning, says: "glue:GetTables"},
		"one by one": {status: Warning, says: "2,592,000,000 to the destination's; to poll 10,000 tables one by one takes 1000 calls"},
		"limited":    {rate: 23, status: OK, says: "59,616,000 to the destination's"},
		"slow start": {catalog: "glue", rate: 22, status: Warning, says: "raise poll-rate to 23"},
		"listed":     {catalog: "glue", rate: 23, status: OK, says: "25,920,000 to the destination's"},
		"too slow":   {rate: 22, status: Warning, says: "raise poll-rate to 23"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newFixture(t)
			p.doctor.Config.PollRate = test.rate
			p.doctor.Config.Source.Catalog["type"] = cmp.Or(test.catalog, "rest")
			p.doctor.Config.Destination.Catalog["type"] = cmp.Or(test.catalog, "rest")
			if test.denied {
				p.Destination.Catalog.Intercept(func(string, catalog.Name, func() error) error { return catalog.ErrDenied })
			}
			settings := p.Settings
			settings.Interval, settings.RPO = 10*time.Second, 15*time.Minute
			tables := make([]selection.Table, 10_000)
			for i := range tables {
				name := p.Name(fmt.Sprintf("n%d.t%d", i%10, i))
				tables[i] = selection.Table{Source: name, Destination: name, Settings: settings}
			}
			e := &exam{Doctor: p.doctor, redactor: p.doctor.Config.Redactor()}
			e.Report = func(Finding) {}
			e.checkPolling(t.Context(), tables, true)
			if got := e.findings[0]; got.Status != test.status || !strings.Contains(got.Detail+got.Fix, test.says) {
				t.Errorf("%+v", e.findings)
			}
		})
	}
}
