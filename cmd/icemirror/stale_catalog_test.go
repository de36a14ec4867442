package main

import (
	"testing"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// expectStale checks that no command takes the catalog's table for the last that was published.
func (n *incident) expectStale(says string) {
	n.t.Helper()
	n.expectProblem(status.StaleCatalog, true)
	n.run(4, "verify --offline").says(n.t, says)
	n.run(1, "drill").says(n.t, says)
	n.run(0, "restore sales.orders --register --yes").says(n.t, says)
	n.run(1, promoteLine).says(n.t, says)
}

func (n *incident) expectCurrent(rows []tabletest.Row) {
	n.t.Helper()
	n.expectRows(n.Destination, ordersTable, rows)
	n.expectProblem(status.StaleCatalog, false)
	n.run(0, "verify --offline")
	n.run(0, "drill")
	n.run(0, promoteLine)
}

// loseLastVersion puts the destination's catalog back by one sync.
func (n *incident) loseLastVersion() {
	backup := n.Pointer(ordersTable)
	n.orders.Append(1)
	n.run(0, "sync")
	n.pointAt(n.Destination, backup)
}

// loseSecondCommit commits twice to the promoted table, and puts the catalog back to the first.
func (n *incident) loseSecondCommit(promoted *tabletest.Table) {
	promoted.Append(1)
	backup := promoted.MetadataLocation()
	promoted.Append(1)
	n.pointAt(n.Destination, backup)
}

// recreateOrders has a new table take the name on both sides.
func (n *incident) recreateOrders() *tabletest.Table {
	n.drop(n.Source, ordersTable)
	next := n.createIn(n.Source, ordersTable, n.Source.Warehouse+"/next", nil)
	next.Append(2)
	n.run(0, "sync")
	return next
}

func TestASyncMendsACatalogFromABackup(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.loseLastVersion()
	n.expectStale("earlier version")
	n.expectNext("icemirror sync sales.orders")
	n.run(0, "sync")
	n.expectCurrent(n.orders.Rows())
}

func TestASyncThatFailsDoesNotHideACatalogFromABackup(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.loseLastVersion()
	rows := n.orders.Rows()
	n.takeSourceAway()
	n.run(1, "sync")
	n.expectStale("earlier version")
	n.run(0, "restore sales.orders --at 0s --yes")
	n.expectCurrent(rows)
}

func TestASyncOfAPausedTableDoesNotHideACatalogFromABackup(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.loseLastVersion()
	n.run(0, "pause")
	n.run(1, "sync")
	n.expectStale("earlier version")
}

func TestATableThatWasReplacedIsNotPromotedFromABackup(t *testing.T) {
	n := newIncident(t, ordersTable, "follow-replacements: true\n")
	backup := n.Pointer(ordersTable)
	rows := n.recreateOrders().Rows()
	n.pointAt(n.Destination, backup)
	n.takeSourceAway()
	n.run(1, "sync")
	n.expectStale("earlier table")

	n.drop(n.Destination, ordersTable)
	n.run(0, "restore sales.orders --register --yes")
	n.expectCurrent(rows)
}

func TestASyncReplacesATableAgainThatABackupBroughtBack(t *testing.T) {
	n := newIncident(t, ordersTable, "follow-replacements: true\n")
	backup := n.Pointer(ordersTable)
	next := n.recreateOrders()
	n.pointAt(n.Destination, backup)
	n.expectStale("earlier table")
	n.run(0, "sync")
	n.expectCurrent(next.Rows())
}

func TestATableThatTheSourceTakesBackIsNotStale(t *testing.T) {
	n := newIncident(t, ordersTable, "follow-replacements: true\n")
	first, rows := n.orders.MetadataLocation(), n.orders.Rows()
	n.recreateOrders()
	n.pointAt(n.Source, first)
	n.run(0, "sync")
	n.expectCurrent(rows)
}

func TestAVerificationTellsOfCommitsThatAPrimaryHasLost(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	live := n.failOver()
	n.loseSecondCommit(live)
	n.run(0, "verify").says(t, "the catalog lacks those commits", live.MetadataLocation())
}
