package main

import (
	stdsql "database/sql"
	"path/filepath"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func TestARenamedPromotedTableHasAWayOnOnceAnotherReplicaHasItsName(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	promoted := n.failOver()
	promoted.Append(1)
	n.rename(n.Destination, ordersTable, refundsTable)
	n.rename(n.Source, ordersTable, refundsTable)
	options := tabletest.Options{Catalog: n.Source.Catalog.Catalog, Name: n.Name(ordersTable)}
	tabletest.New(t, n.Disk, n.orders.Location()+"-later", options).Append(1)
	n.run(0, "sync sales.orders")

	n.run(3, "promote sales.orders --undo --yes").says(t, "`icemirror failback sales.refunds --finish`")
	n.run(0, "failback sales.refunds --finish --yes")
	n.expectRows(n.Source, refundsTable, promoted.Rows())
}

func TestAStrandedTableThatBrokeOffIsMadeAgainAfterARename(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.orders.Append(1)
	promoted := n.failOver()
	promoted.Append(1)
	thaw := n.refuseNewTables("source")
	n.run(1, "failback sales.orders --yes")
	thaw()
	n.rename(n.Destination, ordersTable, refundsTable)

	stranded := strandedName.FindString(n.run(0, "failback sales.refunds --finish --yes").stdout)
	n.expectRows(n.Source, stranded, n.orders.Rows())
	n.expectRows(n.Source, refundsTable, promoted.Rows())
}

func TestADroppedTableThatComesBackUnderAnotherNameHasAWayOn(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	backup := n.failOver().MetadataLocation()
	n.drop(n.Destination, ordersTable)
	n.run(0, finishing+" --drop sales.orders")
	n.register(n.Destination, backup)
	n.rename(n.Destination, ordersTable, refundsTable)
	refunds := n.create(n.Source, refundsTable)

	n.run(1, "sync sales.refunds").says(t, "rename or drop that one")
	n.rename(n.Destination, refundsTable, "kept.orders")
	n.run(0, "sync sales.refunds")
	n.expectRows(n.Destination, refundsTable, refunds.Rows())
}

// refuseNewTables makes a site's catalog do that until thaw is called.
func (n *incident) refuseNewTables(site string) (thaw func()) {
	execute := func(statement string) {
		db, err := stdsql.Open("sqlite", filepath.Join(n.Folder, site+".db"))
		must(n.t, err)
		defer func() { must(n.t, db.Close()) }()
		_, err = db.ExecContext(n.t.Context(), statement)
		must(n.t, err)
	}
	execute("CREATE TRIGGER closed BEFORE INSERT ON iceberg_tables BEGIN SELECT RAISE(ABORT, 'full'); END")
	return func() { execute("DROP TRIGGER closed") }
}

func TestATablePromotedByHandAndRenamedIsInTheWayOfAnother(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.open(n.Destination, ordersTable).SetProperties(map[string]string{metadata.Role: metadata.RolePrimary})
	n.rename(n.Destination, ordersTable, refundsTable)
	n.create(n.Source, refundsTable)

	n.run(1, "sync sales.refunds").says(t, "made a primary by hand", "rename or drop that one")
}

func TestARenamedTableIsToldOfAnUnreadableOneUnderItsName(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	promoted := n.failOver()
	n.rename(n.Destination, ordersTable, refundsTable)
	n.register(n.Destination, n.Destination.Warehouse+"/lost/metadata/00000-lost.metadata.json")

	n.run(1, "restore sales.orders --register --yes").says(t, "rename or drop that one")
	n.drop(n.Destination, ordersTable)
	n.run(0, "restore sales.orders --register --yes")
	n.expectRows(n.Destination, ordersTable, promoted.Rows())
}

func TestADryRunKnowsThatARenameFreesAName(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.orders.Rename(n.Name("sales.archive"))
	n.lines.Rename(n.Name(ordersTable))

	n.run(0, "sync --dry-run")
	n.run(0, "sync")
	n.expectRows(n.Destination, ordersTable, n.lines.Rows())
}

func TestAFailbackNamesANewTableThatABackupHasMadeAPrimaryAgain(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.failOver()
	backup := n.create(n.Destination, refundsTable).MetadataLocation()
	n.run(0, finishing)
	n.drop(n.Destination, refundsTable)
	_, err := n.Destination.Catalog.Create(t.Context(), n.Name(refundsTable), catalog.Version{Location: backup})
	must(t, err)

	n.run(0, "failback --yes").says(t, refundsTable, "put back from a backup")
}

func TestARenamedPromotedTableStaysOursWhenANewReplicaDiesUnderItsName(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	point := n.currentPoint()
	n.failOver()
	n.rename(n.Destination, ordersTable, "sales.archive")
	n.drop(n.Source, ordersTable)
	n.createIn(n.Source, ordersTable, n.orders.Location()+"-again", nil)

	for nth := int64(1); n.dieAt(nth, "sync") && nth < 10; nth++ {
		n.run(0, "restore").says(t, point)
	}
}

func TestARestoreToTheSourceFindsTheTableBehindAnUnreadableNamesake(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.rename(n.Source, ordersTable, "moved.orders")
	namesake := n.createIn(n.Source, ordersTable, n.orders.Location()+"-again", nil)
	n.deleteAll([]string{namesake.MetadataLocation()})

	n.run(1, "restore sales.orders --at 0s --to-source --yes").says(t, "calls it moved.orders now")
}
