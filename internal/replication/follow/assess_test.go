package follow

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func noTable(*status.Table) bool { return false }

func TestAnExcerptLacksOnlyProtectedTablesThatNobodyWants(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.config.Tables = []config.Rule{r.rule("s.*"), r.rule("s.missing")}
		for _, name := range []string{"s.calm", "s.diverged", "s.wanted"} {
			r.seeded(name)
		}
		r.startListing(source, destination)
		tabletest.Open(t, r.Disk, r.Destination.Catalog.Catalog, r.Name("s.diverged")).Append(1)
		wait(r.config.Interval)

		whole := r.loop.Report()
		excerpt := r.loop.Excerpt(func(row *status.Table) bool { return row.Name == "s.wanted" })
		want := slices.DeleteFunc(whole.Tables, func(row status.Table) bool { return row.Name == "s.calm" })
		if diff := cmp.Diff(want, excerpt.Tables); diff != "" || len(want) != 3 || excerpt.Summary != whole.Summary {
			t.Errorf("%+v and %+v; rows (-want +got):\n%s", whole.Summary, excerpt.Summary, diff)
		}
	})
}

func TestAnExcerptOfProtectedTablesHasNoStandInWhenTheSearchFails(t *testing.T) {
	listed(t, func(t *testing.T, r *rig, _ *tabletest.Table) {
		fail(r.Source.Catalog, "namespaces")
		wait(2 * slowInterval(r.config.Interval))
		if got := r.loop.Excerpt(noTable); got.ListingError == "" || len(got.Tables) > 0 || got.Summary != (status.Summary{Protected: 2}) {
			t.Errorf("%+v", got)
		}
	})
}

// standingStill is a catalog whose listings cost nothing once it has given one. Package sql guards what its own cost.
type standingStill struct{ listsPointers }

func (c standingStill) Relist(ctx context.Context, namespace []string, earlier []catalog.Entry) ([]catalog.Entry, error) {
	if earlier != nil {
		return earlier, nil
	}
	return c.List(ctx, namespace)
}

func allocatedBytes(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// idleInterval returns the bytes that an interval's listings and an assessment allocate.
func idleInterval(t *testing.T, tables int) (least uint64) {
	inOwnBubble(t, func(t *testing.T, r *rig) {
		for i := range tables {
			r.Table(fmt.Sprintf("s.t%d", i), tabletest.Options{})
		}
		r.Engine.Source.Catalog = standingStill{listsPointers{r.Engine.Source.Catalog}}
		r.Engine.Destination.Catalog = standingStill{listsPointers{r.Engine.Destination.Catalog}}
		loop, idle := New(r.setup(r.Engine)), make(chan int, 100)
		loop.Idle = func(tables int) { idle <- tables }
		r.run(loop)
		wait(3 * r.config.Interval)
		for len(idle) > 0 {
			<-idle
		}

		// The clock stands still, so nothing else runs.
		samples := make([]uint64, 5)
		for i := range samples {
			var summary status.Summary
			samples[i] = allocatedBytes(func() {
				for _, ls := range loop.listings {
					loop.list(t.Context(), ls, time.Hour)
				}
				summary = loop.Excerpt(noTable).Summary
			})
			if found := <-idle; found != tables || summary.Protected != tables {
				t.Fatalf("%d tables were idle: %+v", found, summary)
			}
		}
		least = slices.Min(samples)
	})
	return least
}

func TestAnIdleIntervalAllocatesNextToNothingForATable(t *testing.T) {
	// The 8 bytes of a row's lag are all that a table needs. The race detector makes them 16.
	const few, many, perTable = 2, 42, 24
	small, large := idleInterval(t, few), idleInterval(t, many)
	if large > small+(many-few)*perTable {
		t.Errorf("%d bytes for %d tables, and %d for %d", small, few, large, many)
	}
}
