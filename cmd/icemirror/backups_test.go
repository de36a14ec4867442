package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// expectStranded wants a table among a finish's stranded ones, on that side, with just these rows.
func (n *incident) expectStranded(output failbackOutput, sideName string, side passtest.Side, want []tabletest.Row) {
	n.t.Helper()
	stranded := output.Tables[0].Stranded
	if !slices.ContainsFunc(stranded, func(kept recovery.Stranded) bool {
		return kept.Side == sideName && cmp.Equal(want, n.open(side, kept.Table).Rows())
	}) {
		n.t.Errorf("none of %+v has the rows %v", stranded, want)
	}
}

func TestACommitThatOnlyTheFollowingSourceHasIsKept(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	promoted := n.failOver()
	backup := promoted.MetadataLocation()
	promoted.Append(1)
	want := promoted.Rows()
	n.run(0, "failback --yes")
	n.pointAt(n.Destination, backup)
	n.open(n.Destination, ordersTable).Append(2)
	n.expectStranded(decode[failbackOutput](t, n.run(0, finishing+" --json")), "source", n.Source, want)
}

func TestEveryLineOfCommitsThatACatalogLostIsKept(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	backup := n.failOver().MetadataLocation()
	var lost [][]tabletest.Row
	for rows := 1; rows <= 3; rows++ {
		table := n.open(n.Destination, ordersTable)
		table.Append(rows)
		lost = append(lost, table.Rows())
		n.pointAt(n.Destination, backup)
	}
	n.run(0, "failback --yes").says(t, "the catalog has lost it")
	finished := decode[failbackOutput](t, n.run(0, finishing+" --json"))
	for _, want := range lost {
		n.expectStranded(finished, "destination", n.Destination, want)
	}
}

func TestADestinationFromABackupDoesNotRollBackTheLiveSource(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.failOver().Append(1)
	n.run(0, "failback --yes")
	warehouse := filepath.Join(n.Folder, "destination")
	backup, pointer := t.TempDir(), n.open(n.Destination, ordersTable).MetadataLocation()
	must(t, os.CopyFS(backup, os.DirFS(warehouse)))
	n.run(0, finishing)
	live := n.open(n.Source, ordersTable)
	live.Append(1)
	must(t, os.RemoveAll(warehouse))
	must(t, os.CopyFS(warehouse, os.DirFS(backup)))
	n.pointAt(n.Destination, pointer)

	n.run(1, finishing).says(t, "--undo")
	n.run(0, "promote --undo --yes")
	n.expectRows(n.Source, ordersTable, live.Rows())
	n.expectRows(n.Destination, ordersTable, live.Rows())
}

func TestTheMiddleOfAChainHasAWayOnFromABackupMadeDuringAFailback(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	onward := n.chain()
	n.failOver()
	n.runWith(onward, 0, "promote --without-source --yes")
	n.runWith(onward, 0, "failback --yes")
	backup := n.open(n.Destination, ordersTable).MetadataLocation()
	n.runWith(onward, 0, finishing)
	middle := n.open(n.Destination, ordersTable)
	middle.Append(1)
	n.runWith(onward, 0, "sync")
	n.pointAt(n.Destination, backup)

	n.run(1, "sync").says(t, "promote the table again and fail it back")
	n.runWith(onward, 0, "promote --without-source --yes")
	n.runWith(onward, 0, finishing)
	n.run(0, finishing)
	n.expectRows(n.Source, ordersTable, middle.Rows())
}

func TestAReplicaThatWasRenamedAndWrittenToDoesNotFollowAgain(t *testing.T) {
	const moved = "live.orders"
	n := newIncident(t, ordersTable, "")
	n.rename(n.Destination, ordersTable, moved)
	live := n.open(n.Destination, moved)
	live.SetProperties(map[string]string{metadata.Role: metadata.RolePrimary, metadata.GCEnabled: "true"})
	live.Append(1)
	for _, command := range []string{"sync --dry-run", "sync", "restore --register --yes", "restore sales.orders --at 0s --yes"} {
		n.run(1, command).says(t, moved+" has this table's UUID and folder")
	}
	n.rename(n.Destination, moved, ordersTable)
	n.run(0, "promote --without-source --yes")
	n.run(0, finishing)
	n.expectRows(n.Source, ordersTable, live.Rows())
}

func TestAHeldReplicaFromABackupIsNotPromotedUnasked(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	backup := n.open(n.Destination, ordersTable).MetadataLocation()
	n.orders.Append(1)
	n.run(0, "sync")
	n.run(0, "pause")
	n.pointAt(n.Destination, backup)
	for _, command := range []string{"promote --dry-run", "promote --yes"} {
		n.run(1, command).says(t, "gone back to an earlier version")
	}
}

func TestSettingACommitAsideBringsBackWhatTheCatalogHadLost(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	backup := n.open(n.Destination, ordersTable).MetadataLocation()
	n.orders.Append(1)
	n.run(0, "sync")
	n.run(0, "pause")
	n.pointAt(n.Destination, backup)
	n.run(1, "sync")
	n.open(n.Destination, ordersTable).Append(1)

	n.run(0, "restore sales.orders --at 0s --yes")
	n.expectRows(n.Destination, ordersTable, n.orders.Rows())
}

func TestPromotingAgainAfterABackupTakesTheVersionThatWasPromoted(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	backup := n.open(n.Destination, ordersTable).MetadataLocation()
	n.orders.Append(1)
	n.run(0, "sync")
	n.failOver()
	n.pointAt(n.Destination, backup)

	n.run(0, promoteLine).says(t, "gone back")
	n.expectRows(n.Destination, ordersTable, n.orders.Rows())
}

func TestAnErasedFileUnderAFormerNameDoesNotStopANewCopy(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	backup := n.open(n.Destination, ordersTable).MetadataLocation()
	n.orders.Rename(n.Name("sales.archive"))
	n.run(0, "sync")
	n.run(0, "retire sales.archive --reason request --yes")
	_, err := n.Destination.Catalog.Create(t.Context(), n.Name(ordersTable), catalog.Version{Location: backup})
	must(t, err)

	n.run(0, "release sales.archive --yes")
	n.run(0, "sync")
	n.expectRows(n.Destination, "sales.archive", n.orders.Rows())
}
