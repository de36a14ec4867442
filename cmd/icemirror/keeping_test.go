package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/iceberg/scan"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

var cloneName = regexp.MustCompile(`sales\.orders_drill_\w+`)

func TestAKeptCloneIsRemovedOnlyWhenAskedAndNeverOnAGuess(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	clone := cloneName.FindString(n.run(0, "drill --keep").stdout)
	at, err := n.Destination.Catalog.Load(t.Context(), n.Name(clone))
	must(t, err)
	expectClone := func() {
		t.Helper()
		_, err := n.Disk.Stat(t.Context(), at.Location)
		must(t, err)
	}
	n.rename(n.Destination, clone, "sales.recovered")
	n.run(0, "drill")
	n.run(0, "drill --clean --yes").says(t, "sales.recovered")
	expectClone()

	must(t, n.Destination.Catalog.Drop(t.Context(), n.Name("sales.recovered")))
	must(t, n.Destination.Catalog.Drop(t.Context(), n.Name(ordersTable)))
	n.run(1, "drill --clean --yes").says(t, "wrong catalog")
	n.run(0, "sync")
	n.run(0, "drill")
	expectClone()
	n.run(0, "drill --clean --yes").says(t, "removed "+clone)
}

func TestAPinInDoubtStaysUntilItIsEndedByName(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.run(0, "restore sales.orders --at 0s --as sales.before")
	must(t, n.Destination.Catalog.Drop(t.Context(), n.Name("sales.before")))
	// Its files are outside the warehouse, so they may not be read.
	tabletest.New(t, n.Disk, n.Source.Warehouse+"/theirs", tabletest.Options{Catalog: n.Destination.Catalog, Name: n.Name("other.theirs")})
	const pin = "restore:sales.before:0"
	n.run(0, "prune --yes").says(t, "other.theirs cannot be read", "--pin "+pin)
	n.run(1, "release sales.orders --pin restore:sales.after:0 --yes").says(t, "has no pin")
	n.run(0, "release sales.orders --yes --pin "+pin).says(t, "released")
	if got := n.run(0, "restore sales.orders"); strings.Contains(got.stdout, pin) {
		t.Error(got.stdout)
	}
}

func TestRepairGetsAStuckPruneGoing(t *testing.T) {
	for name, sourceHasIt := range map[string]bool{"from the source": true, "by giving the point up": false} {
		t.Run(name, func(t *testing.T) {
			n := newIncident(t, ordersTable, "guard-rows: 0")
			lost, original := n.open(n.Destination, ordersTable).Files().ManifestLists[0], n.orders.Files().ManifestLists[0]
			content, err := store.ReadAll(t.Context(), n.Disk, original)
			must(t, err)
			n.orders.Compact()
			n.orders.Expire(1)
			n.run(0, "sync")
			must(t, n.Disk.Delete(t.Context(), lost))
			n.run(1, "prune --yes").says(t, "icemirror verify --repair")
			if sourceHasIt {
				must(t, n.Disk.Put(t.Context(), original, content, store.Replace))
				n.run(0, "verify --repair").says(t, "repaired")
			} else {
				n.run(4, "verify --repair").says(t, "is given up")
			}
			n.run(0, "prune --yes")
			n.run(0, "verify --repair")
		})
	}
}

func TestAReplacedReplicaIsNotTakenForALostOne(t *testing.T) {
	n := newIncident(t, "sales.*", "follow-replacements: true\nretain: 1ms")
	n.orders.Purge()
	successor := n.Table(ordersTable, tabletest.Options{})
	successor.Append(1)
	n.run(0, "sync")
	successor.Rename(n.Name("sales.purchases"))
	for _, command := range []string{"sync", "drill", "prune --yes", "drill", "verify", "status --check"} {
		n.run(0, command)
	}
}

func TestACloneThatWasWrittenToOutlivesItsPoint(t *testing.T) {
	n := newIncident(t, ordersTable, "retain: 1ms\nguard-rows: 0")
	n.run(0, "restore sales.orders --at 0s --as sales.kept")
	n.open(n.Destination, "sales.kept").Append(1)
	n.rename(n.Destination, "sales.kept", "sales.renamed")
	promoted := n.failOver()
	promoted.Append(1)
	promoted.Expire(1)
	n.run(0, finishing).says(t, "is given up")
	home := n.open(n.Source, ordersTable)
	home.DeleteAll()
	home.Expire(1)
	n.run(0, "sync")
	n.run(0, "prune --yes").says(t, "pruned")
	table, err := scan.Load(t.Context(), n.Disk, n.Destination.Catalog, n.Name("sales.renamed"))
	must(t, err)
	if rows, err := table.Digest(t.Context(), scan.Current); err != nil || rows.Rows != 3 {
		t.Errorf("the restored table has %+v: %v", rows, err)
	}
}

func TestARenamedCloneWithAListOfItsOwnOutlivesItsPoint(t *testing.T) {
	n := newIncident(t, ordersTable, "retain: 1ms\nguard-rows: 0")
	n.run(0, "restore sales.orders --at 0s --as sales.kept")
	clone := n.open(n.Destination, "sales.kept")
	clone.Append(1)
	// That deletes the point's manifest list, and leaves the clone the point's manifest and data.
	clone.Expire(1)
	n.rename(n.Destination, "sales.kept", "sales.renamed")
	n.orders.DeleteAll()
	n.orders.RewriteManifests()
	n.orders.Expire(1)
	n.run(0, "sync")
	n.run(4, "verify --repair").says(t, "is given up")

	n.run(0, "prune --yes")
	n.expectRows(n.Destination, "sales.renamed", clone.Rows())
}

func TestAnEmptyCatalogEndsNoPinOfAReplacedReplica(t *testing.T) {
	n := newIncident(t, ordersTable, "follow-replacements: true")
	n.run(0, "restore sales.orders --at 0s --as sales.kept")
	n.orders.Purge()
	n.Table(ordersTable, tabletest.Options{}).Append(1)
	n.run(0, "sync")
	n.drop(n.Destination, ordersTable)
	n.drop(n.Destination, "sales.kept")

	n.run(0, "prune --yes").says(t, "the pin restore:sales.kept:0 stays")
}

func TestADroppedTableKeepsItsNewestPointThatIsLeft(t *testing.T) {
	n := newIncident(t, "sales.*", "retain: 1ms")
	first := n.open(n.Destination, ordersTable).MetadataLocation()
	n.orders.Append(1)
	n.run(0, "sync")
	last := n.open(n.Destination, ordersTable).MetadataLocation()
	n.failOver()
	n.drop(n.Destination, ordersTable)
	must(t, n.Disk.Delete(t.Context(), last))
	n.run(0, finishing+" --drop sales.orders").says(t, "is given up")

	n.run(0, "prune --yes")
	_, err := tabletest.Read(n.Disk, first)
	must(t, err)
}
