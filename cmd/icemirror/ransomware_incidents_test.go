package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func TestWhatWasWrittenToAPromotedTableIsLockedOnceItIsAReplicaAgain(t *testing.T) {
	v := newMemoryVault(t)
	v.Table(ordersTable, tabletest.Options{}).Append(2)
	v.run(0, "sync")
	v.run(0, "promote --without-source --yes")
	c := v.catalog()
	tabletest.Open(t, v.Store, c, v.Name(ordersTable)).Append(3)
	must(t, c.Close())
	v.run(0, finishing)
	v.expectLocked(v.needed())
}

func TestARewindOfOneTableIsNotStoppedByAnothersSpoiledRegistration(t *testing.T) {
	v := newMemoryVault(t)
	v.Table(ordersTable, tabletest.Options{}).Append(1)
	v.Table(linesTable, tabletest.Options{}).Append(1)
	v.run(0, "sync")
	want, before := v.read(v.pointer(ordersTable)), v.Moment()
	for _, path := range v.Files("") {
		v.Spoil(path)
	}
	v.loseAllButTheBucket()
	v.run(0, "verify sales.orders --repair --as-of "+before)
	v.expectState(ordersTable, want)
}

func TestARewindMendsThePointsOfATableThatWasPromotedByHand(t *testing.T) {
	v := newMemoryVault(t)
	v.Table(ordersTable, tabletest.Options{}).Append(2)
	v.run(0, "sync")
	point := v.pointer(ordersTable)
	want := v.read(point)
	c := v.catalog()
	tabletest.Open(t, v.Store, c, v.Name(ordersTable)).SetProperties(map[string]string{metadata.Role: metadata.RolePrimary})
	must(t, c.Close())
	before := v.Moment()
	for _, path := range append(v.Files(".parquet"), point) {
		v.Spoil(path)
	}
	v.run(0, "verify --repair --as-of "+before)
	if diff := cmp.Diff(want, v.read(point)); diff != "" {
		t.Errorf("the recovery point differs (-want +got):\n%s", diff)
	}
}

func TestARewindMendsARegistrationThatWasDamagedBeforeItsTime(t *testing.T) {
	v := newMemoryVault(t)
	v.Table(ordersTable, tabletest.Options{}).Append(1)
	v.run(0, "sync")
	want := v.read(v.pointer(ordersTable))
	v.Spoil(v.Files("/_icemirror/replicas")[0])
	before := v.Moment()
	v.loseAllButTheBucket()
	v.run(0, "verify --repair --dry-run --as-of "+before)
	v.run(0, "verify --repair --as-of "+before)
	v.expectState(ordersTable, want)
}

func TestARepairMendsTheRegistrationOfATableThatTheCatalogHasLost(t *testing.T) {
	v := newMemoryVault(t)
	v.Table(ordersTable, tabletest.Options{}).Append(1)
	v.run(0, "sync")
	want := v.read(v.pointer(ordersTable))
	v.Spoil(v.Files("/_icemirror/replicas")[0])
	c := v.catalog()
	must(t, c.Drop(v.ctx, v.Name(ordersTable)))
	must(t, c.Close())
	v.run(4, "verify --repair").says(t, "the destination catalog has lost it")
	v.run(0, "restore sales.orders --register --yes")
	v.expectState(ordersTable, want)
}

func TestTheRegistrationOfATableThatWasFirstCopiedWithoutLocksIsLocked(t *testing.T) {
	v := newMemoryVault(t)
	v.Table(ordersTable, tabletest.Options{}).Append(1)
	v.run(0, "sync")
	v.Table(linesTable, tabletest.Options{}).Append(1)
	v.configure("", `tables: ["*"]`)
	v.run(0, "sync")
	v.configure(lockedFor, `tables: ["*"]`)
	v.run(0, "sync")
	want := v.read(v.pointer(linesTable))

	before := v.Moment()
	v.Attack(ordersTable)
	v.loseAllButTheBucket()
	v.run(0, "verify --repair --as-of "+before)
	v.expectState(linesTable, want)
}
