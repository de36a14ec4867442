package main

import (
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func TestAGroupKnowsARetiredMemberThatABackupBringsBack(t *testing.T) {
	n := newIncident(t, `{match: "sales.*", group: checkout}`, "")
	backup := n.open(n.Destination, ordersTable).MetadataLocation()
	n.run(0, "retire sales.orders --reason request --yes")
	n.register(n.Destination, backup)
	n.lines.Append(1)
	n.run(3, "sync --dry-run").says(t, "retire")
	n.run(3, "sync").says(t, "retire")
	n.expectRows(n.Destination, linesTable, n.lines.Rows())
}

func TestAnErasureLeavesTheReplacedReplicaOfAnotherConfig(t *testing.T) {
	n := newIncident(t, ordersTable, "follow-replacements: true")
	replaced := n.open(n.Destination, ordersTable).MetadataLocation()
	n.drop(n.Source, ordersTable)
	options := tabletest.Options{Catalog: n.Source.Catalog.Catalog, Name: n.Name(ordersTable)}
	tabletest.New(t, n.Disk, n.orders.Location()+"-later", options).Append(1)
	n.run(0, "sync")
	trial := n.configFor("source", "destination", "{match: sales.orders, as: trial.orders}", "")
	n.runWith(trial, 0, "sync")

	erasure := n.runWith(trial, 0, "prune sales.orders --erase --reason asked --yes")
	_, err := tabletest.Read(n.Disk, replaced)
	must(t, err)
	erasure.says(t, "was not erased")
}

func TestARetiredTableIsReleasedAloneWhenAnotherHasItsName(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.run(0, retireLine)
	n.orders.Rename(n.Name("sales.archive"))
	successor := n.create(n.Source, ordersTable)
	release := "release sales.orders --retired " + replica.ShortID(n.orders.UUID())
	n.run(3, "sync").says(t, "`icemirror "+release+"`")
	n.run(0, "pause sales.orders --reason test --yes")
	n.run(1, "release sales.orders --retired 00000000 --yes").says(t, "no retired replica")
	n.run(0, release+" --yes")
	n.run(0, "sync sales.archive")
	n.expectRows(n.Destination, "sales.archive", n.orders.Rows())
	successor.Append(1)
	n.run(1, "sync sales.orders").says(t, "paused")
}

func TestARetirementLeavesTheRetiredReplicaOfAnotherConfig(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	trial := n.configFor("source", "destination", "{match: sales.orders, as: trial.orders}", "")
	n.runWith(trial, 0, "sync")
	stray := n.open(n.Destination, "trial.orders").Location() + "/data/stray.parquet"
	must(t, n.Disk.Put(t.Context(), stray, []byte("rows"), store.CreateOnly))
	n.runWith(trial, 0, retireLine)

	n.run(0, retireLine).says(t, "the replica trial.orders", "was not erased")
	must(t, n.Disk.Delete(t.Context(), stray))
	if again := n.run(0, retireLine); strings.Contains(again.stdout, "trial") {
		t.Errorf("it still speaks of a replica that holds nothing:\n%s", again.stdout)
	}
}

func TestAnErasedReplicaThatABackupBringsBackHasAWayOn(t *testing.T) {
	n := newIncident(t, ordersTable, "follow-replacements: true")
	backup := n.open(n.Destination, ordersTable).MetadataLocation()
	content, err := store.ReadAll(t.Context(), n.Disk, backup)
	must(t, err)
	n.drop(n.Source, ordersTable)
	options := tabletest.Options{Catalog: n.Source.Catalog.Catalog, Name: n.Name(ordersTable)}
	later := tabletest.New(t, n.Disk, n.orders.Location()+"-later", options)
	later.Append(1)
	n.run(0, "sync")
	n.run(0, "prune sales.orders --erase --reason asked --yes")
	must(t, n.Disk.Put(t.Context(), backup, content, store.CreateOnly))
	n.pointAt(n.Destination, backup)

	n.run(1, "status --check").says(t, "no recovery point is left", "drop the replica")
	n.drop(n.Destination, ordersTable)
	n.run(0, "sync")
	n.expectRows(n.Destination, ordersTable, later.Rows())
}

func TestARetiredTableIsReleasedThoughALaterReplicaHasHadItsName(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.run(0, retireLine)
	n.orders.Rename(n.Name("kept.orders"))
	n.create(n.Source, ordersTable)
	n.run(0, "sync")
	n.drop(n.Source, ordersTable)
	n.drop(n.Destination, ordersTable)
	n.orders.Rename(n.Name(ordersTable))

	release := "release sales.orders --retired " + replica.ShortID(n.orders.UUID())
	n.run(3, "sync").says(t, "`icemirror "+release+"`")
	n.run(0, release+" --yes")
	n.run(0, "sync")
	n.expectRows(n.Destination, ordersTable, n.orders.Rows())
}
