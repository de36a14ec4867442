package recovery_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

type restorer struct {
	recovery.Restorer
	process
}

func (s site) restorer(at time.Time, as string) restorer {
	p := s.promoter(replica.ErrNotAsked).process
	return restorer{recovery.Restorer{Site: p.recoverySite(), At: at, As: as}, p}
}

func (r restorer) Restore(ctx context.Context, args []string) ([]*recovery.Result, error) {
	selected, err := r.selectTables(ctx, args)
	if err != nil {
		return nil, err
	}
	return r.Restorer.Restore(ctx, selected, false)
}

func (r restorer) Register(ctx context.Context, args []string, file string) ([]*recovery.Result, error) {
	selected, err := r.selectTables(ctx, args)
	return r.Restorer.Register(ctx, selected, file, false), err
}

// moment is later than every commit so far, and earlier than the next.
func moment() time.Time {
	time.Sleep(10 * time.Millisecond)
	defer time.Sleep(2 * time.Millisecond)
	return time.Now()
}

func (s site) release(name string) {
	s.t.Helper()
	releases, err := recovery.Releaser{DropPins: true}.Release(s.t.Context(), s.Select(name), false)
	if err != nil || releases[0].Error != "" {
		s.t.Fatal(releases, err)
	}
}

func (s site) expectRows(name string, want []tabletest.Row) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.Replica(name).Rows()); diff != "" {
		s.t.Fatal(name, diff)
	}
}

func TestRestoreInPlaceHoldsUntilReleased(t *testing.T) {
	s := newSite(t)
	good, before := s.table.State(), moment()
	s.table.DeleteAll()
	s.Sync(orders, replication.Synced)
	s.expect(replica.Failed, "oldest recovery point")(s.restorer(before.Add(-time.Hour), "").Restore(t.Context(), []string{orders}))
	s.expect(recovery.Restored, "held")(s.restorer(before, "").Restore(t.Context(), []string{orders}))
	s.Sync(orders, replication.Held)
	s.Expect(orders, good)
	s.release(orders)
	s.Sync(orders, replication.Synced)
	s.Expect(orders, s.table.State())

	s.expect(recovery.Promoted, "")(s.promoter(errDown).Promote(t.Context(), nil))
	s.expect(replica.Failed, "--as")(s.restorer(before, "").Restore(t.Context(), []string{orders}))
}

func TestRestoreSetsAForeignCommitAside(t *testing.T) {
	s := newSite(t)
	foreign := tabletest.Open(t, s.Disk, s.Destination.Catalog, s.Name(orders))
	foreign.Append(1)
	s.Sync(orders, replication.Diverged)
	s.expect(recovery.Restored, foreign.MetadataLocation())(s.restorer(moment(), "").Restore(t.Context(), []string{orders}))
	if _, err := tabletest.Read(s.Disk, foreign.MetadataLocation()); err != nil {
		t.Error(err)
	}
	s.release(orders)
	s.table.Append(1)
	s.Sync(orders, replication.Synced)
	s.Expect(orders, s.table.State())
}

func TestTheNewestPointIsRestoredOverACommitToACatalogFromABackup(t *testing.T) {
	s := newSite(t)
	backup := s.Pointer(orders)
	s.table.Append(1)
	s.Sync(orders, replication.Synced)
	_, err := s.Destination.Catalog.Swap(t.Context(), s.Name(orders), catalog.Pointer{Location: s.Pointer(orders)}, catalog.Version{Location: backup})
	if err != nil {
		t.Fatal(err)
	}
	tabletest.Open(t, s.Disk, s.Destination.Catalog, s.Name(orders)).Append(1)

	s.expect(recovery.Restored, "sets aside")(s.restorer(recovery.Newest, "").Restore(t.Context(), []string{orders}))
	s.expectRows(orders, s.table.Rows())
}

func TestASnapshotBetweenTwoPointsCanBeRestored(t *testing.T) {
	s := newSite(t)
	s.table.Append(1)
	id, rows, between := s.table.Current(), s.table.Rows(), moment()
	s.table.DeleteAll()
	s.Sync(orders, replication.Synced)
	s.expect(recovery.Restored, fmt.Sprint("--snapshot ", id))(s.restorer(between, "s.near").Restore(t.Context(), []string{orders}))
	r := s.restorer(time.Time{}, "")
	r.Snapshot = &id
	s.expect(recovery.Restored, "")(r.Restore(t.Context(), []string{orders}))
	s.expectRows(orders, rows)
	p := s.promoter(errDown)
	p.dryRun = true
	s.expect(recovery.Promoted, "known to be missing")(p.Promote(t.Context(), nil))
	s.release(orders)
	s.Sync(orders, replication.Synced)
	s.Expect(orders, s.table.State())
}

func TestARestoredTableIsPinnedUntilItIsDropped(t *testing.T) {
	s := newSite(t)
	rows, before := s.table.Rows(), moment()
	s.table.DeleteAll()
	s.table.Expire(1)
	s.Settings.Retain, s.Settings.GuardRows, s.Settings.GuardHistory = 0, 0, 0
	s.Sync(orders, replication.Synced)
	s.expect(recovery.Restored, "")(s.restorer(before, "old.*").Restore(t.Context(), []string{orders}))
	s.expect(replica.Failed, "already has")(s.restorer(before, orders).Restore(t.Context(), []string{orders}))
	pins := func() int {
		if _, err := (retention.Pruner{Destination: s.Engine.Destination}).PruneAll(t.Context(), s.Select(), retention.Options{}); err != nil {
			t.Fatal(err)
		}
		return len(s.Select().Tables[0].Summary().Pins)
	}
	if pins() != 1 || s.Replica("old.orders").UUID == s.table.UUID() || s.properties("old.orders")["gc.enabled"] != "false" {
		t.Error("it is not a pinned table of its own")
	}
	s.expectRows("old.orders", rows)

	if err := s.Destination.Catalog.Rename(t.Context(), s.Name("old.orders"), s.Name("kept.orders")); err != nil || pins() != 1 {
		t.Error("the pin did not outlive a rename", err)
	}
	s.expect(recovery.Restored, "")(s.restorer(time.Time{}, "old.*").Restore(t.Context(), []string{orders}))
	if pins() != 2 {
		t.Error("the name's next table has taken the pin")
	}
	s.expectRows("kept.orders", rows)

	s.Destination.Catalog.Intercept(failing("namespaces"))
	if err := s.Destination.Catalog.Drop(t.Context(), s.Name("kept.orders")); err != nil || pins() != 2 {
		t.Error("the pin ended though the catalog could not be searched", err)
	}
	s.Destination.Catalog.Intercept(nil)
	if pins() != 1 {
		t.Error("the pin outlives a table whose name is used again")
	}
	if err := s.Destination.Catalog.Drop(t.Context(), s.Name("old.orders")); err != nil || pins() != 0 {
		t.Error("the pin outlives the table", err)
	}
}

func TestAReplacedReplicaCanBeRestoredAside(t *testing.T) {
	s := newSite(t)
	rows, before := s.table.Rows(), moment()
	s.table.Purge()
	_ = s.Source.Catalog.Drop(t.Context(), s.Name(orders))
	s.Table(orders, tabletest.Options{}).Append(5)
	s.Settings.FollowReplacements = true
	s.Sync(orders, replication.Synced)
	s.expect(replica.Failed, "--as")(s.restorer(before, "").Restore(t.Context(), []string{orders}))
	s.expect(recovery.Restored, "")(s.restorer(before, "s.old").Restore(t.Context(), []string{orders}))
	s.expectRows("s.old", rows)
}

func TestALostCatalogIsFilledFromReceipts(t *testing.T) {
	s := newSite(t)
	lose := func() restorer {
		if err := s.Destination.Catalog.Drop(t.Context(), s.Name(orders)); err != nil {
			t.Fatal(err)
		}
		return s.restorer(time.Time{}, "")
	}
	r := lose()
	s.expect(replica.Failed, "--register")(s.promoter(errDown).Promote(t.Context(), nil))
	s.expect(recovery.Registered, "")(r.Register(t.Context(), nil, ""))
	s.Sync(orders, replication.Unchanged)
	s.expect(recovery.Promoted, "")(s.promoter(errDown).Promote(t.Context(), nil))
	moment()
	primary := tabletest.Open(t, s.Disk, s.Destination.Catalog, s.Name(orders))
	primary.Append(1)
	s.expect(replica.Failed, primary.MetadataLocation())(lose().Register(t.Context(), nil, ""))
	s.expect(recovery.Registered, "")(r.Register(t.Context(), []string{orders}, primary.MetadataLocation()))
	s.Expect(orders, primary.State())
}

func newGroup(t *testing.T) (s site, other *tabletest.Table, sync func()) {
	s = newSite(t)
	s.Settings.Group, other = "shop", s.Table(lines, tabletest.Options{})
	other.Append(1)
	sync = func() { s.Engine.SyncTogether(t.Context(), []replication.Request{s.Request(orders), s.Request(lines)}) }
	sync()
	return s, other, sync
}

func TestPromoteTakesAGroupBackToItsLastCompleteCut(t *testing.T) {
	s, other, sync := newGroup(t)
	wantOrders, wantLines := s.table.State(), other.State()
	s.table.Append(1)
	other.Append(1)
	s.Destination.Catalog.Intercept(func(op string, name catalog.Name, proceed func() error) error {
		if name.Table == "lines" {
			return failing("swap")(op, name, proceed)
		}
		return proceed()
	})
	sync()
	s.Expect(orders, s.table.State())
	s.expect(replica.Failed, "--split-group")(s.promoter(errDown).Promote(t.Context(), []string{orders}))
	if results, _ := s.promoter(errDown).Promote(t.Context(), nil); results[0].Status != replica.Failed || results[1].Cut == "" {
		t.Fatal(results)
	}
	s.Destination.Catalog.Intercept(nil)
	if results, _ := s.promoter(errDown).Promote(t.Context(), nil); results[0].Status != recovery.Promoted {
		t.Fatal(results)
	}
	s.Expect(orders, wantOrders)
	s.Expect(lines, wantLines)
}

func TestPromoteAfterAGroupsRestoreKeepsWhatWasRestored(t *testing.T) {
	s, other, sync := newGroup(t)
	wantOrders, wantLines, before := s.table.State(), other.State(), moment()
	s.table.DeleteAll()
	other.Append(1)
	sync()
	s.expect(replica.Failed, "--split-group")(s.restorer(before, "").Restore(t.Context(), []string{orders}))
	s.expect(recovery.Restored, "")(s.restorer(before, "").Restore(t.Context(), []string{"s.*"}))
	s.expect(recovery.Promoted, "known to be missing")(s.promoter(errDown).Promote(t.Context(), nil))
	s.Expect(orders, wantOrders)
	s.Expect(lines, wantLines)
}
