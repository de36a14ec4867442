package main

import (
	"strings"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

const eraseFlags = " --erase --reason asked --yes"

func (n *incident) expectNothingHeld(line string) {
	n.t.Helper()
	if got := n.run(0, line); strings.Contains(got.stdout, "still held") {
		n.t.Fatalf("got %s", got.stdout)
	}
}

func (n *incident) lastVerdict(kind report.Kind) (verdict report.Verdict) {
	for stored, err := range (report.Chain{Store: n.Disk, Warehouse: n.Destination.Warehouse}).All(n.t.Context()) {
		if must(n.t, err); stored.Report.Kind == kind {
			verdict = stored.Report.Verdict
		}
	}
	return verdict
}

func TestADroppedTableThatIsRetiredLeavesAllGreen(t *testing.T) {
	for title, tables := range map[string]string{
		"by pattern": "sales.*", "by name": "sales.orders, sales.lines", "in a group": "{match: sales.*, group: shop}",
	} {
		t.Run(title, func(t *testing.T) {
			began := time.Now().Add(-time.Minute).Format(time.RFC3339)
			n := newIncident(t, tables, "")
			last := n.Pointer(ordersTable)
			n.orders.Purge()
			n.run(0, "prune sales.orders"+eraseFlags).says(t, "INCOMPLETE", "`icemirror retire sales.orders --reason asked`")
			if got := n.lastVerdict(report.Erase); got != report.Incomplete {
				t.Errorf("the erasure's verdict is %q", got)
			}
			n.run(0, "retire sales.orders --reason test --dry-run").says(t, "would retire", "its name in the catalog")
			n.run(2, "retire sales.orders --reason test").says(t, "--yes")
			if rowsAt(n.Pair, last) != 2 {
				t.Fatal("it was removed unasked")
			}
			n.expectNothingHeld(retireLine)
			if got := n.lastVerdict(report.Retire); got != report.Pass || rowsAt(n.Pair, last) != -1 {
				t.Fatalf("the verdict is %q", got)
			}
			n.run(0, retireLine).says(t, "unchanged")
			n.expectNothingHeld("prune sales.orders" + eraseFlags)
			n.run(1, "promote sales.orders --without-source --yes").says(t, "retired")
			n.run(1, "verify sales.orders").says(t, "retired")
			for _, line := range []string{
				"drill", "sync", "status --check", "verify", "drill --clean --yes", "prune --yes", "restore --register --yes", "release * --yes",
				promoteLine, finishLine,
			} {
				if got := n.run(0, line); strings.Contains(got.stdout, ordersTable) {
					t.Errorf("%s printed %s", line, got.stdout)
				}
			}
			period := "report period --json --from " + began + " --to " + time.Now().Format(time.RFC3339Nano)
			n.run(0, period).says(t, "removed for good: retired: test", `"retired"`)

			again := n.Table(ordersTable, tabletest.Options{})
			again.Append(1)
			n.run(0, "status").says(t, "icemirror sync sales.orders")
			n.run(0, "sync")
			n.expectRows(n.Destination, ordersTable, again.Rows())
		})
	}
}

func TestARetiredTableThatIsStillSelectedIsNeitherCopiedNorForgotten(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.run(0, retireLine).says(t, "the source still has this table", "!sales.orders")
	n.run(3, "sync").says(t, "retired", "icemirror release sales.orders")
	n.run(3, "verify").says(t, "retired")
	n.run(3, "status --check").says(t, "retired")
	n.run(0, "status sales.orders --json").says(t, `"protection":"unprotected"`, `"state":"held"`, `"lifecycle":"retired"`)
	n.run(0, "release * --yes")
	n.run(3, "promote --without-source --dry-run").says(t, "retired")
	n.run(3, "sync")
	without := n.configFor("source", "destination", `sales.*, "!sales.orders"`, "")
	for _, line := range []string{"sync", "status --check", "verify", "drill"} {
		n.runWith(without, 0, line)
	}
}

func TestRetireRefusesWhatOthersRestOn(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	for _, bad := range []string{"retire sales.orders --yes", "retire sales.* --reason x --yes", "retire --reason x --yes"} {
		n.run(2, bad)
	}
	n.run(1, "retire sales.absent --reason x --yes").says(t, "no replica")
	n.run(0, "restore sales.orders --at 0s --as saved.orders")
	n.run(1, retireLine).says(t, "saved.orders", "drop it without purging")
	n.run(0, "release sales.orders --pin restore:saved.orders:0 --yes")
	n.run(1, retireLine).says(t, "saved.orders shares its files")
	n.expectRows(n.Destination, "saved.orders", n.orders.Rows())
	must(t, n.Destination.Catalog.Drop(t.Context(), n.Name("saved.orders")))
	n.run(0, "drill sales.orders --keep")
	n.run(1, retireLine).says(t, "icemirror drill sales.orders --clean")
	n.run(0, "drill sales.orders --clean --yes")
	n.run(0, promoteLine)
	n.run(1, retireLine).says(t, "promoted", "--undo")
	n.run(0, "promote --undo --yes")

	must(t, n.Destination.Catalog.Drop(t.Context(), n.Name(ordersTable)))
	options := tabletest.Options{Catalog: n.Destination.Catalog.Catalog, Name: n.Name(ordersTable)}
	stranger := tabletest.New(t, n.Disk, n.Destination.Warehouse+"/stranger", options)
	stranger.Append(1)
	n.run(0, retireLine)
	n.expectRows(n.Destination, ordersTable, stranger.Rows())
}

func TestErasureFollowsATableThroughItsNames(t *testing.T) {
	n := newIncident(t, "sales.*", "follow-replacements: true\n")
	earlier := n.Pointer(ordersTable)
	n.orders.Purge()
	successor := n.Table(ordersTable, tabletest.Options{})
	successor.Append(1)
	n.run(0, "sync")
	successor.Rename(n.Name("sales.purchases"))
	n.run(0, "sync")
	n.run(0, "prune sales.orders --erase --reason asked --dry-run").says(t, "the replica sales.purchases")
	trial := n.configFor("source", "destination", "{match: sales.*, as: trial.*}", "")
	n.runWith(trial, 0, "sync")
	n.run(0, "prune sales.purchases"+eraseFlags).says(t, "all of the replaced replica", "the replica trial.purchases")
	if rowsAt(n.Pair, earlier) != -1 {
		t.Fatal("the earlier table's rows are still there")
	}
	n.runWith(trial, 0, "retire trial.purchases --reason done --yes")
	// The rename has pinned the version before it.
	n.run(0, "release sales.purchases --drop-pins --yes")
	n.expectNothingHeld("prune sales.purchases" + eraseFlags)
	successor.Purge()
	n.expectNothingHeld("retire sales.purchases --reason done --yes")
	n.run(0, "verify")
	n.run(0, "drill")
}

func TestErasureNamesStrandedTablesOnBothSides(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.failOver().Append(1)
	stranded := decode[struct {
		Tables []struct{ Stranded []struct{ Table string } }
	}](t, n.run(0, "promote --undo --yes --json")).Tables[0].Stranded[0].Table
	n.run(0, "prune sales.orders"+eraseFlags).says(t, "still held: the table "+stranded)
	must(t, n.Destination.Catalog.Drop(t.Context(), n.Name(stranded)))
	n.run(0, "prune sales.orders"+eraseFlags).says(t, "a stranded table's copies")
	n.orders.Append(1)
	n.failOver().Append(1)
	n.run(0, finishLine)
	n.run(0, "prune sales.orders"+eraseFlags).says(t, "the source's stranded table")
}

func TestErasureNamesWhatARestoreKeptAtTheSource(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.orders.Append(1)
	n.run(0, "restore sales.orders --to-source --yes --point "+n.currentPoint())
	n.run(0, "prune sales.orders"+eraseFlags).says(t, "the source's stranded table")
}
