package follow

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func (r *rig) emptyTables(namespace string, tables int) {
	for i := range tables {
		r.Table(fmt.Sprintf("%s.t%d", namespace, i), tabletest.Options{})
	}
}

func TestPollsKeepToTheRateTheMostUrgentFirstAndStarveNone(t *testing.T) {
	const length = 3 * time.Minute
	inBubble(t, func(t *testing.T, r *rig) {
		r.config.Interval, r.config.RPO, r.config.PollRate = time.Second, 2*time.Minute, 1
		// By themselves, the urgent tables would take twice the rate.
		urgent := r.rule("urgent.*")
		urgent.RPO = 10 * time.Second
		r.config.Tables = []config.Rule{r.rule("other.*"), urgent}
		r.emptyTables("urgent", 2)
		r.emptyTables("other", 20)
		r.start()
		wait(time.Minute)

		r.Reset()
		var mu sync.Mutex
		last, longest := map[string]time.Time{}, map[string]time.Duration{}
		r.Source.Catalog.Intercept(func(op string, name catalog.Name, proceed func() error) error {
			mu.Lock()
			defer mu.Unlock()
			if before, polled := last[name.String()]; op == "load" && polled {
				longest[name.Namespace[0]] = max(longest[name.Namespace[0]], time.Since(before))
			}
			if op == "load" {
				last[name.String()] = time.Now()
			}
			return proceed()
		})
		wait(length)
		r.stop()
		for _, calls := range []int{count(r.Source.Catalog, "load"), len(r.Destination.Catalog.Calls())} {
			if want := int(length.Seconds()); calls < want-1 || calls > want+1 {
				t.Errorf("%d calls in %s", calls, length)
			}
		}
		if len(last) != 22 || longest["urgent"] > urgent.RPO*2/3 || longest["other"] > r.config.RPO*2/3 || longest["other"] == 0 {
			t.Errorf("%d tables were polled, after at most %v", len(last), longest)
		}
	})
}

func TestATableThatIsPolledSeldomSaysSoAndIsInBreachAfterItsRPO(t *testing.T) {
	const tables = 30
	inBubble(t, func(t *testing.T, r *rig) {
		r.config.Interval, r.config.RPO, r.config.PollRate = time.Second, 20*time.Second, 1
		r.emptyTables("s", tables)
		r.start()
		wait(2*time.Minute + time.Second/2)
		var fresh, late, breached int
		for _, row := range r.loop.Report().Tables {
			switch {
			case row.Breach && row.LagSeconds == nil && time.Since(row.UnknownSince) > r.config.RPO:
				breached++
			case row.Protection == status.Protected && row.LagAsOf.IsZero():
				fresh++
			case row.Protection == status.Protected && time.Since(row.LagAsOf) <= r.config.RPO:
				late++
			}
		}
		// One table was polled in each of the last 30 seconds.
		if fresh != 6 || late != 14 || breached != 10 {
			t.Errorf("%d fresh, %d late and %d in breach", fresh, late, breached)
		}

		r.config.PollRate = 0
		r.loop.Reload(r.setup(r.Engine))
		wait(2 * time.Second)
		if all := r.loop.Report(); all.Summary.Protected != tables {
			t.Errorf("with no limit: %+v", all.Summary)
		}
	})
}

func TestTheRateHoldsBackNoCommitThatTheSourcesListingShows(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.config.Interval, r.config.PollRate = time.Second, 1
		r.emptyTables("s", 10)
		table := r.seeded("s.busy")
		r.startListing(source)
		wait(time.Minute)
		r.Reset()
		wait(20 * time.Second)
		r.expectLoadsOnlyAtDestination(20)
		for range 3 {
			table.Append(1)
			wait(r.config.Interval)
			r.Expect("s.busy", table.State())
		}
	})
}

func TestTheRateDoesNotHoldBackWhatAnOperatorHasChanged(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.config.Interval, r.config.PollRate = time.Second, 1
		r.emptyTables("s", 30)
		r.start()
		wait(2 * time.Minute)
		_, selected := r.selectElsewhere("s.*")
		var entries []report.Table
		for _, paused := range recovery.PauseAll(t.Context(), selected, "attack", false) {
			entries = append(entries, paused.Entry())
		}
		r.Destination.Catalog.Intercept(func(_ string, _ catalog.Name, proceed func() error) error {
			time.Sleep(reportsEvery)
			return proceed()
		})
		r.leaveReport(report.Pause, entries...)

		wait(reportsEvery)
		if read := r.loop.Report().ReportsRead; read != 0 {
			t.Errorf("report %d counts as read while the polls are under way", read)
		}
		wait(4 * reportsEvery)
		all := r.loop.Report()
		if all.ReportsRead != 1 || slices.ContainsFunc(all.Tables, func(row status.Table) bool { return row.State != status.Held }) {
			t.Errorf("not all show the pause: %+v", all)
		}
	})
}
