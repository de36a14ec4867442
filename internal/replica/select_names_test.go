package replica_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func estateOf(t *testing.T, tables int) *passtest.Pair {
	t.Helper()
	pair := passtest.New(t)
	for i := range tables {
		name := fmt.Sprint("s.t", i)
		pair.Table(name, tabletest.Options{}).Append(1)
		pair.Sync(name, replication.Synced)
	}
	pair.Engine.IndexNames(t.Context())
	return pair
}

// described is what a command would work on, by the folders of the receipts.
type described struct {
	Tables, Former, OtherMembers, LeftOut []string
}

func selectAs(t *testing.T, pair *passtest.Pair, byName bool, args ...string) (d described, requests int) {
	t.Helper()
	selector := pair.Replicas(pair.NewEngine(""))
	selector.ByName, selector.Source.Absent = byName, nil
	pair.Reset()
	selected, err := selector.Select(t.Context(), args)
	if err != nil || selected.ListingErr != nil {
		t.Fatal(err, selected.ListingErr)
	}
	describe := func(replicas []*replica.Replica) (all []string) {
		for _, r := range replicas {
			all = append(all, fmt.Sprint(r.Name, r.State, r.Folder()))
		}
		return all
	}
	d = described{Tables: describe(selected.Tables), Former: describe(selected.Former), OtherMembers: describe(selected.OtherMembers)}
	for _, leftOut := range selected.LeftOut {
		d.LeftOut = append(d.LeftOut, leftOut.Error)
	}
	for _, side := range []passtest.Side{pair.Source, pair.Destination} {
		requests += len(side.Store.Calls()) + len(side.Catalog.Calls())
	}
	return d, requests
}

func TestOneTableIsFoundWithTheSameRequestsInAnyEstate(t *testing.T) {
	_, few := selectAs(t, estateOf(t, 2), true, "s.t1")
	large := estateOf(t, 12)
	found, many := selectAs(t, large, true, "s.t1")
	if few != many || len(found.Tables) != 1 {
		t.Errorf("%d requests among 2 tables, and %d among 12, which found %v", few, many, found)
	}
	// A listing is one call here, and has a page for each hundred tables in Glue.
	if calls := large.Source.Catalog.Calls(); !reflect.DeepEqual(calls, []string{"load"}) {
		t.Errorf("the source got %v", calls)
	}
}

func TestTheIndexOfNamesNeverChangesWhatIsSelected(t *testing.T) {
	remove := func(t *testing.T, pair *passtest.Pair, pattern string) {
		paths, _ := filepath.Glob(pair.Folder + "/destination/_icemirror/" + pattern)
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			if err := os.RemoveAll(path); err != nil {
				t.Fatal(err)
			}
		}
	}
	recreate := func(t *testing.T, pair *passtest.Pair) {
		for _, side := range []passtest.Side{pair.Source, pair.Destination} {
			if err := side.Catalog.Drop(t.Context(), pair.Name("s.t0")); err != nil {
				t.Fatal(err)
			}
		}
		options := tabletest.Options{Catalog: pair.Source.Catalog, Name: pair.Name("s.t0")}
		tabletest.New(t, pair.Disk, pair.Source.Warehouse+"/again", options).Append(1)
		pair.Engine = pair.NewEngine("")
		pair.Sync("s.t0", replication.Synced)
	}
	for name, c := range map[string]struct {
		change func(*testing.T, *passtest.Pair)
		former int
	}{
		"re-created": {recreate, 1},
		"re-created since a release with no index": {func(t *testing.T, pair *passtest.Pair) {
			remove(t, pair, "names")
			recreate(t, pair)
		}, 1},
		"indexed after that": {func(t *testing.T, pair *passtest.Pair) {
			remove(t, pair, "names")
			recreate(t, pair)
			pair.Engine.IndexNames(t.Context())
		}, 1},
		"entries lost":       {change: func(t *testing.T, pair *passtest.Pair) { remove(t, pair, "names/*/*") }},
		"registrations lost": {change: func(t *testing.T, pair *passtest.Pair) { remove(t, pair, "replicas") }},
		"in a group":         {change: func(_ *testing.T, pair *passtest.Pair) { pair.Settings.Group = "all" }},
	} {
		t.Run(name, func(t *testing.T) {
			pair := estateOf(t, 2)
			c.change(t, pair)
			for _, args := range [][]string{{"s.t0"}, {"s.t0", "s.absent"}, {"s.t0", "s.t*"}} {
				want, _ := selectAs(t, pair, false, args...)
				if got, _ := selectAs(t, pair, true, args...); !reflect.DeepEqual(got, want) || len(got.Former) != c.former {
					t.Errorf("%v selects\n%v by name, and otherwise\n%v", args, got, want)
				}
			}
		})
	}
}

func TestASelectionHoldsNoMetadataUntilItIsRecalled(t *testing.T) {
	pair := estateOf(t, 1)
	r := pair.Select().Tables[0]
	if _, hasBase := r.Base(); r.Document.Table != nil || r.Document.JSON != nil || !r.InCatalog() || !hasBase {
		t.Fatalf("selected as %+v", r)
	}
	pair.Engine.Destination.Recall(t.Context(), r)
	if r.Document.Current().ManifestList == "" || r.State != replica.Following {
		t.Fatalf("recalled as %+v", r)
	}
}
