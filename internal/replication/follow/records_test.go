package follow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica/watch"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/spy"
)

func (r *rig) lastLook(name string) watch.Sighting {
	r.tb.Helper()
	looks, err := r.Engine.Destination.Watch().Looks(r.tb.Context())
	r.must(err)
	return r.Select(name).Tables[0].LastLook(looks)
}

func TestTheLastLookCostsTheSameForAnyNumberOfTables(t *testing.T) {
	type cost struct{ requests, bytes int64 }
	costs := map[int]cost{}
	for _, tables := range []int{1, 20} {
		t.Run(fmt.Sprint(tables), func(t *testing.T) {
			inOwnBubble(t, func(_ *testing.T, r *rig) {
				for i := range tables {
					r.seeded(fmt.Sprintf("s.t%d", i))
				}
				r.start()
				wait(5 * time.Minute)
				r.Reset()
				wait(5 * time.Minute)
				var sum cost
				for _, call := range r.Destination.Store.Calls() {
					sum.requests++
					if call.Op == observe.Put {
						data, err := store.ReadAll(r.tb.Context(), r.Disk, call.Path)
						r.must(err)
						sum.bytes = int64(len(data))
					}
				}
				costs[tables] = sum
			})
		})
	}
	// The span may catch a round more or fewer, and a time takes more or fewer digits.
	if one, many := costs[1], costs[20]; one.bytes == 0 || many.requests > one.requests+5 || many.bytes > one.bytes+20 {
		t.Errorf("one table costs %+v, and twenty %+v", one, many)
	}
}

func TestTheLastLookOutlivesTheSourceAndARestart(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.seeded("s.idle")
		stuck := r.seeded("s.stuck")
		r.start()
		wait(time.Hour)
		r.Destination.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
			if op == "swap" {
				return errDown
			}
			return proceed()
		})
		stuck.Append(1)
		committed := time.Now()
		wait(5 * time.Minute)
		fail(r.Source.Catalog)
		failed := time.Now()
		wait(time.Hour)
		r.restart()
		wait(time.Hour)

		if idle := r.lastLook("s.idle"); idle.InSync.After(failed) || failed.Sub(idle.InSync) > r.config.Interval {
			t.Errorf("the source failed at %s, and the idle table was last seen at %s", failed, idle.InSync)
		}
		if behind := r.lastLook("s.stuck"); behind.InSync.After(committed) || !behind.BehindSince.Equal(committed) {
			t.Errorf("the table that lacks a commit of %s has %+v", committed, behind)
		}
	})
}

func TestALookSaysNothingOfATableThatTheLoopNeverListed(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.seeded("s.old")
		r.start()
		wait(time.Minute)
		fail(r.Source.Catalog, "list", "namespaces")
		wait(time.Second)
		late := r.seeded("s.new")
		r.Sync("s.new", "synced")
		late.Append(1)
		wait(time.Hour)
		r.Source.Catalog.Intercept(nil)
		if seen := r.lastLook("s.new"); !seen.InSync.IsZero() {
			t.Errorf("it lacks a commit, and is said to have been in sync at %s", seen.InSync)
		}
	})
}

func TestWithoutTheRightToLeaveWordReplicationGoesOn(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.Destination.Store.Intercept(func(c spy.Call, proceed func() error) error {
			if strings.Contains(c.Path, "/_icemirror/watch/") {
				return store.ErrDenied
			}
			return proceed()
		})
		table := r.seeded("s.t")
		r.start()
		wait(time.Hour)
		r.Expect("s.t", table.State())
		if r.logged("cannot save the last look") != 1 || r.logged("cannot record the selected tables") != 1 {
			t.Error(&r.log)
		}
	})
}

func TestACatalogThatHasLostEverythingIsDownAndSaidOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.seeded("s.a")
		r.seeded("s.b")
		r.start()
		wait(time.Minute)
		r.expectProblems("s.a")
		// It answers every question, and has nothing.
		r.Source.Catalog.Intercept(func(op string, _ catalog.Name, _ func() error) error {
			if op == "load" {
				return catalog.ErrNotFound
			}
			return nil
		})
		wait(time.Minute)
		r.expectProblems("s.a", status.SourceDown)
		r.expectLag("s.b", unknown, false)
		wait(r.config.RPO)
		r.expectProblems("s.b", status.SourceDown, status.Breach)
		all := r.loop.Report()
		if causes := all.Causes(); len(causes) != 1 || causes[0].Breaches != 2 || r.logged("level=WARN") > 2 {
			t.Errorf("%d causes:\n%s", len(causes), &r.log)
		}
		r.Source.Catalog.Intercept(nil)
		wait(3 * time.Minute)
		r.expectProblems("s.a")
		if r.logged("the source answers again") != 1 {
			t.Error(&r.log)
		}
	})
}

// drillBy stands in for a drill, and leaves a report with the verdict for the tables that it is given.
func (r *rig) drillBy(next *atomic.Pointer[report.Verdict]) (drilled func() []string) {
	var mu sync.Mutex
	var runs []string
	r.drill = func(ctx context.Context, tables map[string]bool) error {
		mu.Lock()
		defer mu.Unlock()
		runs = append(runs, strings.Join(slices.Sorted(maps.Keys(tables)), " "))
		verdict := *next.Load()
		if verdict == "" {
			return errDown
		}
		made := &report.Report{Kind: report.Drill}
		for name := range tables {
			row := r.row(name)
			made.Tables = append(made.Tables, report.Table{Name: name, Verdict: verdict, Identity: report.Identity{UUID: row.UUID, Folder: row.Folder}})
		}
		publisher, err := report.NewPublisher(r.config, r.Disk, "")
		if err == nil {
			_, err = publisher.Publish(ctx, made)
		}
		return err
	}
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		defer func() { runs = nil }()
		return runs
	}
}

func TestDrillsKeepTheirScheduleAndShowWhenFailedOrOverdue(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.config.Interval, r.config.Drill.Every = time.Minute, time.Hour
		var verdict atomic.Pointer[report.Verdict]
		verdict.Store(new(report.Pass))
		drilled := r.drillBy(&verdict)
		expect := func(want ...string) {
			t.Helper()
			if got := drilled(); !slices.Equal(got, want) {
				t.Fatalf("drilled %q, want %q", got, want)
			}
		}
		r.seeded("s.a")
		r.start()
		wait(3 * time.Minute)
		expect("s.a")
		r.seeded("s.b")
		wait(10 * time.Minute)
		expect("s.b")
		r.restart()
		wait(40 * time.Minute)
		expect()

		verdict.Store(new(report.Fail))
		wait(30 * time.Minute)
		drilled()
		r.expectProblems("s.a", status.DrillFailed)
		verdict.Store(new(report.Pass))
		wait(time.Hour)
		drilled()
		r.expectProblems("s.a")
		verdict.Store(new(report.Verdict))
		wait(90 * time.Minute)
		r.expectProblems("s.a", status.DrillOverdue)
	})
}
