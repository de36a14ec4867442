package follow

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// listsPointers says of the rig's SQL catalog what its spy hides.
type listsPointers struct{ catalog.Catalog }

func (listsPointers) ListedAs(table string) string { return table }

// listed runs a test on the tables s.a and s.b, once they are idle behind listings on both sides.
func listed(t *testing.T, test func(t *testing.T, r *rig, a *tabletest.Table)) {
	inBubble(t, func(t *testing.T, r *rig) {
		a := r.seeded("s.a")
		r.seeded("s.b")
		r.startListing(source, destination)
		test(t, r, a)
	})
}

// startListing starts the loop with catalogs that list pointers on these sides, and waits until it is idle.
func (r *rig) startListing(listing ...side) {
	if slices.Contains(listing, source) {
		r.Engine.Source.Catalog = listsPointers{r.Engine.Source.Catalog}
	}
	if slices.Contains(listing, destination) {
		r.Engine.Destination.Catalog = listsPointers{r.Engine.Destination.Catalog}
	}
	r.start()
	wait(3*r.config.Interval + time.Millisecond)
	r.Reset()
}

func (r *rig) expectLoadsOnlyAtDestination(want int) {
	r.tb.Helper()
	if s, d := count(r.Source.Catalog, "load"), count(r.Destination.Catalog, "load"); s != 0 || d != want {
		r.tb.Fatalf("%d and %d loads, want 0 and %d", s, d, want)
	}
}

func TestIdleTablesCostOneListingANamespaceAndStayKnownToBeInSync(t *testing.T) {
	const namespaces, intervals = 3, 120
	inBubble(t, func(t *testing.T, r *rig) {
		for i := range 4 * namespaces {
			r.seeded(fmt.Sprintf("n%d.t%d", i%namespaces, i))
		}
		r.startListing(source, destination)
		lines := r.logged("\n")
		wait(intervals * r.config.Interval)

		r.expectLoadsOnlyAtDestination(0)
		const listings, minutes = namespaces * intervals, intervals / 6
		searches := count(r.Source.Catalog, "namespaces")
		if len(r.Source.Catalog.Calls()) != listings+searches || len(r.Destination.Catalog.Calls()) != listings || searches > 3*minutes/2 {
			t.Errorf("%d calls to the source, %d of them searches, and %d to the destination",
				len(r.Source.Catalog.Calls()), searches, len(r.Destination.Catalog.Calls()))
		}
		// Every 3 s the next report and one replica, every 15 s the last report, in each interval the last look, and every 5 minutes a mark.
		if calls := len(r.Destination.Store.Calls()); r.storageRequests() > 0 || calls > (2*20+4)*minutes+intervals+minutes/5 {
			t.Errorf("%d storage requests, %d of them for tables", calls, r.storageRequests())
		}
		if all := r.loop.Report(); all.Summary.Protected != 4*namespaces || !all.Tables[0].LagAsOf.IsZero() || r.logged("\n") != lines {
			t.Errorf("%+v\n%s", all, &r.log)
		}
		looks, err := r.Engine.Destination.Watch().Looks(t.Context())
		r.must(err)
		if seen := looks.Of(r.Name("n0.t0"), r.Name("n0.t0"), time.Time{}); time.Since(seen.InSync) > 2*r.config.Interval {
			t.Errorf("the destination's record has the table in sync at %s", seen.InSync)
		}
	})
}

func TestAListingOnlyChoosesTheTableAndItsPassReadsBothPointers(t *testing.T) {
	listed(t, func(t *testing.T, r *rig, a *tabletest.Table) {
		a.Append(1)
		var armed atomic.Bool
		armed.Store(true)
		r.Destination.Catalog.Intercept(func(op string, name catalog.Name, proceed func() error) error {
			if op == "load" && name.Table != "a" {
				t.Errorf("%s was loaded", name)
			}
			if op == "load" && armed.Swap(false) {
				if count(r.Source.Catalog, "load") > 0 {
					t.Error("the source was read first")
				}
				a.Append(1)
			}
			return proceed()
		})
		wait(r.config.Interval)
		r.Destination.Catalog.Intercept(nil)
		r.Expect("s.a", a.State())
		if swaps := count(r.Destination.Catalog, "swap"); swaps != 1 {
			t.Errorf("%d swaps", swaps)
		}
	})
}

func TestACommitDuringAPassIsNotLostToAListingThatCameMeanwhile(t *testing.T) {
	inBubble(t, func(_ *testing.T, r *rig) {
		r.config.Interval = 2 * time.Second
		a := r.seeded("s.a")
		r.seeded("s.b")
		r.startListing(source, destination)
		swapping := make(chan struct{}, 2)
		r.Destination.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
			if op == "swap" {
				swapping <- struct{}{}
				if count(r.Destination.Catalog, "swap") == 1 {
					time.Sleep(r.config.Interval + time.Millisecond)
				}
			}
			return proceed()
		})
		a.Append(1)
		<-swapping
		a.Append(1)
		wait(r.config.Interval + time.Millisecond)
		r.Expect("s.a", a.State())
	})
}

func TestListingsShowARenameADropAndANewTable(t *testing.T) {
	listed(t, func(_ *testing.T, r *rig, a *tabletest.Table) {
		a.Rename(r.Name("s.c"))
		r.must(r.Source.Catalog.Drop(context.Background(), r.Name("s.b")))
		wait(r.config.Interval)
		r.expectProblems("s.b", status.IsDropped)
		wait(2 * r.config.Interval)
		r.expectStates(states{"s.b": status.Dropped, "s.c": status.InSync})
		d := r.seeded("s.d")
		wait(slowInterval(r.config.Interval) + r.config.Interval)
		r.Expect("s.d", d.State())
		d.Append(1)
		wait(r.config.Interval)
		r.Expect("s.d", d.State())
	})
}

func TestListingsShowWithinAnIntervalWhatStopsAReplica(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*rig, *tabletest.Table)
		want   status.State
	}{
		"a re-creation": {func(r *rig, a *tabletest.Table) {
			a.Purge()
			r.seeded("s.a")
		}, status.Held},
		"a commit to the replica": {func(r *rig, _ *tabletest.Table) {
			tabletest.Open(r.tb, r.Disk, r.Destination.Catalog.Catalog, r.Name("s.a")).Append(1)
		}, status.Diverged},
		"a promotion that leaves no report": {func(r *rig, _ *tabletest.Table) {
			replica := tabletest.Open(r.tb, r.Disk, r.Destination.Catalog.Catalog, r.Name("s.a"))
			replica.SetProperties(map[string]string{metadata.Role: metadata.RolePrimary})
		}, status.Promoted},
		"a pause": {func(r *rig, _ *tabletest.Table) {
			_, selected := r.selectElsewhere("s.a")
			r.leaveReport(report.Pause, recovery.PauseAll(r.tb.Context(), selected, "attack", false)[0].Entry())
		}, status.Held},
		"a pause that only a later reading of the receipts shows": {func(r *rig, _ *tabletest.Table) {
			_, selected := r.selectElsewhere("s.a")
			recovery.PauseAll(r.tb.Context(), selected, "attack", false)
			r.must(r.Engine.Destination.Ledger(r.row("s.a").Receipts).Refresh(r.tb.Context()))
		}, status.Held},
		"a view in the table's place": {func(r *rig, _ *tabletest.Table) {
			name := r.Name("s.a")
			pointer, err := r.Source.Catalog.Load(r.tb.Context(), name)
			r.must(err)
			r.must(r.Source.Catalog.Drop(r.tb.Context(), name))
			name.View = true
			_, err = r.Source.Catalog.Create(r.tb.Context(), name, catalog.Version{Location: pointer.Location})
			r.must(err)
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			listed(t, func(t *testing.T, r *rig, a *tabletest.Table) {
				test.change(r, a)
				wait(r.config.Interval)
				if row := r.row("s.a"); row.Protection == status.Protected || test.want != "" && row.State != test.want {
					t.Errorf("%+v", row)
				}
				r.expectProblems("s.b")
			})
		})
	}
}

func TestAReplicaThatTheDestinationDropsIsRegisteredAgain(t *testing.T) {
	listed(t, func(t *testing.T, r *rig, a *tabletest.Table) {
		r.must(r.Destination.Catalog.Drop(t.Context(), r.Name("s.a")))
		wait(r.config.Interval)
		r.Expect("s.a", a.State())
	})
}

func TestAnOutageNeverLooksIdle(t *testing.T) {
	for name, begin := range map[string]func(*rig){
		"refused": func(r *rig) { fail(r.Source.Catalog) },
		"hung": func(r *rig) {
			r.Source.Catalog.Intercept(func(string, catalog.Name, func() error) error {
				time.Sleep(time.Minute)
				return context.DeadlineExceeded
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			listed(t, func(_ *testing.T, r *rig, a *tabletest.Table) {
				begin(r)
				a.Append(1)
				wait(r.config.Interval + slowAfter)
				r.expectLag("s.b", unknown, false)
				wait(r.config.RPO)
				r.expectLag("s.b", unknown, true)

				r.Source.Catalog.Intercept(nil)
				wait(3 * maxRetry)
				r.Expect("s.a", a.State())
				r.Reset()
				wait(time.Minute)
				r.expectProblems("s.b")
				r.expectLoadsOnlyAtDestination(0)
			})
		})
	}
}

func failListings(c *passtest.Catalog, err error) {
	c.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		if op == "list" {
			return err
		}
		return proceed()
	})
}

func TestWithoutListingsEachTableIsPolledAndThatIsSaidOnce(t *testing.T) {
	for _, err := range []error{catalog.ErrDenied, errDown} {
		t.Run(err.Error(), func(t *testing.T) {
			listed(t, func(t *testing.T, r *rig, a *tabletest.Table) {
				failListings(r.Destination.Catalog, err)
				wait(2 * r.config.Interval)
				r.Reset()
				wait(30 * r.config.Interval)
				r.expectLoadsOnlyAtDestination(2 * 30)
				r.expectProblems("s.a")
				tabletest.Open(t, r.Disk, r.Destination.Catalog.Catalog, r.Name("s.b")).Append(1)
				a.Append(1)
				wait(r.config.Interval)
				r.Expect("s.a", a.State())
				r.expectStates(states{"s.a": status.InSync, "s.b": status.Diverged})
				if r.logged("one by one") != 1 {
					t.Errorf("%s", &r.log)
				}
			})
		})
	}
}

// distorted changes what a catalog's listings give.
type distorted struct {
	catalog.Catalog
	distort func([]catalog.Entry) []catalog.Entry
}

func (d distorted) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	entries, err := d.Catalog.List(ctx, namespace)
	return d.distort(entries), err
}

func TestATableThatAListingLeavesOutIsPolledAndNotDropped(t *testing.T) {
	inBubble(t, func(_ *testing.T, r *rig) {
		a := r.seeded("s.a")
		r.seeded("s.b")
		var skip atomic.Int32
		r.Engine.Source.Catalog = distorted{r.Source.Catalog, func(all []catalog.Entry) []catalog.Entry { return all[skip.Load():] }}
		r.startListing(source, destination)
		skip.Store(1)
		wait(2 * time.Minute)
		a.Append(1)
		wait(r.config.Interval)
		r.Expect("s.a", a.State())
		r.expectProblems("s.a")
	})
}

func TestAStaleListingHidesACommitOnlyUntilTheNextWholePass(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.config.Interval = 10 * time.Millisecond
		a := r.seeded("s.a")
		r.seeded("s.b")
		first, err := r.Source.Catalog.List(t.Context(), []string{"s"})
		r.must(err)
		r.Engine.Source.Catalog = distorted{r.Source.Catalog, func([]catalog.Entry) []catalog.Entry { return first }}
		r.startListing(source, destination)
		wait(time.Second + time.Millisecond)
		a.Append(1)
		wait(passInterval(r.config.Interval))
		r.Expect("s.a", a.State())
	})
}

func TestAFewTablesOfALargeNamespaceArePolledAndNotListed(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.seeded("s.a")
		r.seeded("s.b")
		others := make([]catalog.Entry, 20*catalog.EntriesPerCall)
		r.Engine.Destination.Catalog = distorted{r.Destination.Catalog, func(all []catalog.Entry) []catalog.Entry {
			return append(all, others...)
		}}
		r.startListing(source, destination)
		wait(21 * r.config.Interval)
		r.expectLoadsOnlyAtDestination(2 * 21)
		if listings := count(r.Destination.Catalog, "list"); listings != 1 {
			t.Errorf("%d listings", listings)
		}
	})
}

// lowerCase is a catalog that, like Glue, lists every name in lower case.
type lowerCase struct{ distorted }

func (lowerCase) ListedAs(table string) string { return strings.ToLower(table) }

func TestReplicasUnderOtherNamesAreFoundInTheDestinationsListing(t *testing.T) {
	inBubble(t, func(_ *testing.T, r *rig) {
		r.seeded("s.Orders")
		r.seeded("s.Items")
		rule := r.rule("s.*")
		rule.As = "dr.*"
		r.config.Tables = []config.Rule{rule}
		r.Engine.Destination.Catalog = lowerCase{distorted{r.Destination.Catalog, func(all []catalog.Entry) []catalog.Entry {
			for i := range all {
				all[i].Name.Table = strings.ToLower(all[i].Name.Table)
			}
			return all
		}}}
		r.startListing(source)
		wait(time.Minute)
		r.expectLoadsOnlyAtDestination(0)
		r.expectProblems("s.Orders")
	})
}

func TestAnIdleGroupIsListedAndOneMembersCommitMakesACut(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.config.Group = "sales"
		a := r.seeded("m.a")
		for _, name := range []string{"m.b", "n.a", "n.b"} {
			r.seeded(name)
		}
		r.startListing(source, destination)
		wait(time.Minute)
		r.expectLoadsOnlyAtDestination(0)
		a.Append(1)
		wait(r.config.Interval)
		r.Expect("m.a", a.State())
		cut, err := r.Engine.Destination.LastCut(t.Context(), r.Group("sales"))
		r.must(err)
		if !slices.ContainsFunc(cut.Members, func(m replica.CutMember) bool { return m.Metadata == r.Pointer("m.a") }) {
			t.Errorf("%+v", cut)
		}
	})
}

func TestAReloadAndARewindGiveEachIdleTableAPass(t *testing.T) {
	listed(t, func(t *testing.T, r *rig, _ *tabletest.Table) {
		r.loop.Reload(r.setup(r.Engine))
		wait(r.config.Interval)
		if loads := count(r.Source.Catalog, "load"); loads < 2 {
			t.Errorf("%d loads after a reload", loads)
		}
		wait(time.Minute)
		r.hide(r.row("s.a").Receipts)
		r.must(r.Engine.Destination.MarkRewind(t.Context()))
		wait(rewindsEvery + r.config.Interval)
		r.expectStates(states{"s.a": status.Failed, "s.b": status.InSync})
	})
}
