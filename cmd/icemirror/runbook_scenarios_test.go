package main

import (
	"os"
	"regexp"
	"strings"

	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func outage(n *night) {
	replicated := n.orders.Rows()
	n.orders.Append(1)
	n.loseSource()
	must(n.t, os.Remove("command.db"))
	before := n.Pointer(ordersTable)
	n.run(0, "promote --dry-run", "would be promoted", "Nothing is known of the source since")
	if n.Pointer(ordersTable) != before {
		n.t.Error("the dry run changed the replica")
	}
	n.run(0, "promote --yes --report reports", "promoted").says(n.t, "Report: ")
	n.run(0, "status", "promoted")
	n.expectRows(n.Destination, ordersTable, replicated)
}

func outageWithHalfASource(n *night) {
	replicated := n.orders.Rows()
	lost := n.Source.Warehouse + "/" + ordersTable + "/data/lost.parquet"
	n.orders.AppendAt(1, lost)
	n.hide(strings.TrimPrefix(lost, "file://"))
	n.run(1, "promote --yes --report reports").says(n.t, "--without-source")
	n.run(0, "promote --without-source --yes", "promoted")
	n.expectRows(n.Destination, ordersTable, replicated)
}

func outageWithALostCatalog(n *night) {
	replicated := n.orders.Rows()
	n.loseSource()
	must(n.t, n.Destination.Catalog.Drop(n.t.Context(), n.Name(ordersTable)))
	n.run(1, "promote --yes --report reports").says(n.t, "restore sales.orders --register")
	n.run(0, "restore --register").says(n.t, "registered")
	n.run(0, "promote --yes --report reports", "promoted")
	n.expectRows(n.Destination, ordersTable, replicated)
}

func outageWithDamage(n *night) {
	n.loseSource()
	newer := n.dataFiles()[1]
	n.hide(newer)
	n.run(4, "promote --yes --report reports").says(n.t, newer)
	n.run(0, "restore sales.orders").says(n.t, n.point)
	n.run(0, "restore sales.orders --point POINT --yes")
	n.run(0, "promote --yes --report reports", "promoted").says(n.t, "missing: ")
	n.expectRows(n.Destination, ordersTable, n.earlier)
}

func outageWithDamageThroughout(n *night) {
	n.loseSource()
	older := n.dataFiles()[0]
	n.hide(older)
	n.run(4, "restore sales.orders --point POINT --yes")
	n.run(0, "promote sales.orders --allow-damage --yes", "promoted").says(n.t, older)
}

// emptySource is a job's mistake, which is then replicated. The point before it is the one to go back to.
func (n *night) emptySource() {
	n.markPoint()
	n.orders.DeleteAll()
	expect(n.t, 0, "sync")
}

func badData(n *night) {
	n.emptySource()
	n.run(0, "pause sales.orders", "paused")
	n.run(0, "restore sales.orders", "POINT").says(n.t, n.point, "guard")
	n.run(0, "restore sales.orders --point POINT --as sales.orders_before", "restored as sales.orders_before")
	n.expectRows(n.Destination, "sales.orders_before", n.earlier)
	n.run(0, "restore sales.orders --point POINT --to-source --yes")
	n.expectRows(n.Source, ordersTable, n.earlier)
	n.orders = n.open(n.Source, ordersTable)
	n.resume("unchanged")
}

func badDataRepairedByHand(n *night) {
	n.emptySource()
	n.run(0, "pause sales.orders")
	n.run(0, "restore sales.orders --point POINT --yes", "restored")
	n.orders.Rollback(n.snapshot)
	n.orders.Append(1)
	n.run(1, "sync", "held")
	n.expectRows(n.Destination, ordersTable, n.earlier)
	n.resume("synced")
}

func (n *night) resume(status string) {
	n.run(0, "release sales.orders --drop-pins --yes", "released")
	n.run(0, "sync", status)
	n.run(0, "status --check", "in-sync")
	n.Expect(ordersTable, n.orders.State())
}

func badDataBeyondRepair(n *night) {
	n.emptySource()
	n.run(0, "restore sales.orders --point POINT --yes", "restored")
	n.run(0, "promote sales.orders --without-source --yes").says(n.t, "promoted")
	n.expectRows(n.Destination, ordersTable, n.earlier)
}

func badDataAtTheReplica(n *night) {
	n.open(n.Destination, ordersTable).Append(1)
	n.run(1, "status --check", "diverged")
	n.run(0, "restore sales.orders --at 0s --yes", "restored")
	n.expectRows(n.Destination, ordersTable, n.orders.Rows())
	n.resume("unchanged")
}

func switchover(n *night) {
	n.orders.Append(1)
	restore := n.loseSource()
	n.run(1, "promote --planned --yes --report reports")
	restore()
	n.run(0, "promote --planned --dry-run", "would be promoted")
	n.run(0, "promote --planned --yes --report reports", "promoted", "nothing is lost")
	n.Expect(ordersTable, n.orders.State())
}

var strandedName = regexp.MustCompile(`icemirror_stranded\.\w+`)

// failOver promotes the replica while the source has a commit that never left, and writes to it.
func (n *night) failOver() (promoted *tabletest.Table) {
	n.orders.Append(1)
	expect(n.t, 0, "promote", "--without-source", "--yes")
	promoted = n.open(n.Destination, ordersTable)
	promoted.DeletePositions(promoted.Append(4)[0])
	return promoted
}

func comingHome(n *night) {
	promoted := n.failOver()
	stranded := n.orders.Rows()
	restore := n.loseSource()
	n.run(1, "failback --yes")
	restore()

	rotten := n.firstFile
	data, err := os.ReadFile(rotten)
	must(n.t, err)
	data[len(data)/2] ^= 1
	must(n.t, os.WriteFile(rotten, data, 0o600))
	n.run(1, "failback --dry-run", "damaged at the source").says(n.t, rotten, "--repair")
	n.run(0, "failback --repair --yes", "following", "icemirror_stranded")
	n.run(0, "failback --rehash --yes", "following")

	promoted.Append(1)
	kept := strandedName.FindString(n.run(0, "failback --yes", "following").says(n.t, "1 file copied").stdout)
	n.expectRows(n.Source, kept, stranded)
	n.run(0, "failback --finish --yes --report reports", "finished").says(n.t, "0 files copied")
	n.expectRows(n.Source, ordersTable, promoted.Rows())
	home := n.open(n.Source, ordersTable)
	home.Append(1)
	n.run(0, "sync").says(n.t, "1 file copied")
	n.run(0, "verify --level rows", "pass")
	n.run(0, "status --check", "in-sync")
	n.Expect(ordersTable, home.State())
}

func rehearsal(n *night) {
	n.run(0, "keygen audit.key")
	n.ConfigFile("signing-key: audit.key\n")
	// Other sections' steps leave reports too, and not all of them in the folder.
	expect(n.t, 0, "verify", "--report", "reports")
	expect(n.t, 0, "restore", ordersTable, "--at", "0s", "--as", "sales.orders_before")
	n.run(0, "status --check", "in-sync")
	n.run(0, "drill --report reports", "pass", "recovered")
	n.run(0, "report check WAREHOUSE/_icemirror/reports --key audit.key.pub", "pass")

	n.ConfigFile("signing-key: audit.key\nrpo: 1us\n")
	n.orders.Append(1)
	n.run(1, "status --check", "behind")
	n.run(1, "drill --report reports", "rpo-missed")
	n.run(0, "sync").says(n.t, "synced")

	n.hide(n.dataFiles()[0])
	n.run(4, "drill --report reports")
	n.run(0, "verify --level content --repair")
	n.run(0, "drill sales.orders --keep", "pass").says(n.t, "kept as sales.orders_drill_")
	n.run(0, "drill --clean --yes").says(n.t, "removed sales.orders_drill_")
	n.Expect(ordersTable, n.orders.State())
}

func falseAlarm(n *night) {
	expect(n.t, 0, "promote", "--without-source", "--yes")
	promoted := n.open(n.Destination, ordersTable)
	promoted.Append(1)
	n.orders.Append(2)
	n.run(0, "promote --undo --dry-run", "would be undone")
	kept := strandedName.FindString(n.run(0, "promote --undo --yes --report reports", "undone", "icemirror_stranded").stdout)
	n.run(0, "status --check", "in-sync")
	n.expectRows(n.Destination, kept, promoted.Rows())
	n.Expect(ordersTable, n.orders.State())
}

func promotedTableRenamed(n *night) {
	expect(n.t, 0, "promote", "--without-source", "--yes")
	must(n.t, n.Destination.Catalog.Rename(n.t.Context(), n.Name(ordersTable), n.Name("sales.elsewhere")))
	n.run(1, "promote --undo --yes --report reports").says(n.t, "sales.elsewhere")
	n.run(0, "restore sales.orders --register")
	n.run(0, "promote --undo --yes --report reports", "undone")
	n.Expect(ordersTable, n.orders.State())
}
