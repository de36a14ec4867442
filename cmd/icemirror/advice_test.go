package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/icemirror/icemirror/internal/monitor/status"
)

const plannedLine = "promote --planned --quiet-for 0s --yes"

func (n *incident) expectNext(want string) {
	n.t.Helper()
	if got := n.status(ordersTable).Next; got != want {
		n.t.Errorf("status names %q, want %q", got, want)
	}
}

func TestARenamedRestoredTableIsCalledByItsPresentName(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.run(0, "restore sales.orders --at 0s --as saved.before --yes")
	n.rename(n.Destination, "saved.before", "saved.kept")

	n.run(1, "retire sales.orders --reason request --yes").says(t, "saved.kept shares its files")
	n.run(0, "release sales.orders --pin restore:saved.before:0 --dry-run").says(t, "saved.kept still rests on that pin")
}

func TestACommitThatIsSetAsideIsToldHowLongItLasts(t *testing.T) {
	n := newIncident(t, ordersTable, "retain: 3d\n")
	n.open(n.Destination, ordersTable).Append(1)
	n.run(0, "restore sales.orders --at 0s --yes").says(t, "within 3d")
}

func TestAPrimaryFromABackupIsNotPromotedOverTheLiveSource(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	backup := n.failOver().MetadataLocation()
	n.run(0, finishing)
	live := n.open(n.Source, ordersTable)
	live.Append(1)
	n.run(0, "sync")
	n.pointAt(n.Destination, backup)

	n.expectProblem(status.BothWritten, true)
	n.expectNext("icemirror promote sales.orders --undo")
	n.run(1, "promote --yes").says(t, "put back from a backup", "--allow-damage")
	n.run(0, "promote sales.orders --allow-damage --dry-run")
	n.run(0, "promote sales.orders --undo --yes")
	n.expectRows(n.Destination, ordersTable, live.Rows())
}

func TestABackupOfAPrunedVersionLeadsToARestore(t *testing.T) {
	n := newIncident(t, ordersTable, "retain: 0\n")
	backup := n.open(n.Destination, ordersTable).MetadataLocation()
	n.orders.Append(1)
	n.run(0, "sync")
	n.run(0, "prune --yes")
	n.pointAt(n.Destination, backup)

	n.expectNext("icemirror restore sales.orders --at 0s")
	n.run(1, "sync").says(t, "older than the last prune")
	n.run(4, "verify")
	n.expectNext("icemirror restore sales.orders --at 0s")
	n.run(0, "restore sales.orders --at 0s --yes")
	n.run(0, "release sales.orders --yes")
	n.run(0, "verify")
	n.expectProtected()
}

func TestARetiredTableIsToldOneWayOnAtATime(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.run(0, "retire sales.orders --reason request --yes")
	n.expectProblem(status.NoReplica, false)
	n.run(0, "release sales.orders --yes")
	n.run(0, "status").says(t, "copy it afresh")
}

func TestARenameAtTheSourceDoesNotHideItsWriters(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.failOver()
	n.orders.Rename(n.Name("sales.archive"))
	n.expectProblem(status.BothWritten, false)
	n.orders.Append(1)
	n.expectProblem(status.BothWritten, true)
}

func TestStatusKnowsARenameFromADrop(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.orders.Rename(n.Name("sales.archive"))
	n.run(0, "status").says(t, "renamed it to sales.archive")
	n.expectNext("icemirror sync")
}

func TestAChainOfRenamesIsSyncedBeforeAPromotion(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.orders.Rename(n.Name("sales.archive"))
	n.lines.Rename(n.Name(ordersTable))
	n.run(1, "promote --quiet-for 0s --yes").says(t, "renamed it to sales.orders", "sales.orders: the same, with sales.archive")
	n.run(0, "sync")
	n.run(0, plannedLine).says(t, "nothing is lost")
}

func TestPromotingAgainNoticesThatTheSourceWentOn(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.run(0, plannedLine)
	n.run(0, plannedLine)
	n.orders.Append(1)
	n.run(1, plannedLine).says(t, "lacks a commit that the source took")
	n.run(0, "promote --yes").says(t, "lacks a commit that the source took")
}

func TestAPlannedPromotionNamesThePauseInItsWay(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.run(0, "pause")
	n.orders.Append(1)
	n.run(1, plannedLine).says(t, "paused", "icemirror release sales.orders")
}

func TestStatusDoesNotBelieveAReplicatorThatHasMissedARetirement(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	n := newIncident(t, ordersTable, "listen: "+server.Listener.Addr().String()+"\n")
	var stale status.Report
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(stale) })
	server.Start()
	defer server.Close()
	stale = decode[status.Report](t, n.run(0, "status --json"))
	stale.Live = true

	n.run(0, "verify")
	if now := decode[status.Report](t, n.run(0, "status --json")); !now.Live || now.Tables[0].Verification.Time.IsZero() {
		t.Errorf("want the replicator's answer with the verification, got %+v", now)
	}
	n.run(0, "retire sales.orders --reason request --yes")
	n.run(1, "status --check").says(t, "retired")
}
