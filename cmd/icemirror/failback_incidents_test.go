package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/scan"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

const finishing = "failback --finish --yes"

func TestAFailbackThatWaitedDoesNotRollTheLivePrimaryBack(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.failOver().Append(1)
	var live *tabletest.Table
	got := n.answerLate("failback", func() {
		n.run(0, finishing)
		live = n.open(n.Source, ordersTable)
		live.Append(1)
	})
	if got.says(t, "nothing was changed"); got.code != 1 {
		t.Errorf("exit %d", got.code)
	}
	n.expectRows(n.Source, ordersTable, live.Rows())
}

func TestAFinishKeepsWhatIsWholeOfEachPoint(t *testing.T) {
	n := newIncident(t, ordersTable, "retain: 1ms")
	first, firstRows := n.orders.Current(), n.orders.Rows()
	n.orders.DeleteAll()
	n.orders.Expire(1)
	n.orders.Append(1)
	n.run(0, "sync")
	n.run(0, fmt.Sprint("restore sales.orders --as sales.whole --snapshot ", first))
	n.run(0, "restore sales.orders --as sales.trimmed --at 0s")
	promoted := n.failOver()
	promoted.Append(1)
	promoted.Expire(2)
	n.run(0, "failback --finish --dry-run").says(t, "is kept without 1 snapshot")
	n.run(0, finishing)
	n.run(0, "sync")
	n.run(0, "prune --yes")
	n.expectRows(n.Destination, "sales.whole", firstRows)
	// Its oldest snapshot has expired, so only a reader of the current one can say.
	table, err := scan.Load(t.Context(), n.Disk, n.Destination.Catalog, n.Name("sales.trimmed"))
	must(t, err)
	if rows, err := table.Digest(t.Context(), scan.Current); err != nil || rows.Rows != 1 {
		t.Errorf("the restored table has %+v: %v", rows, err)
	}
	n.run(0, "verify --repair")
}

func TestAFinishChecksTheOldPrimaryAndListsAllThatIsDamaged(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.orders.Append(1)
	n.orders.Append(1)
	n.run(0, "sync")
	promoted := n.failOver()
	promoted.Append(1)
	n.run(0, "failback --yes")
	files := n.orders.Files().Data
	must(t, n.Disk.Delete(t.Context(), files[0]))
	for _, file := range files[1:] {
		data, err := store.ReadAll(t.Context(), n.Disk, file)
		must(t, err)
		data[10] ^= 1
		must(t, n.Disk.Put(t.Context(), file, data, store.Replace))
		// A file system's clock may be coarser than the receipts'.
		must(t, os.Chtimes(strings.TrimPrefix(file, "file://"), time.Time{}, time.Now()))
	}
	result := decode[failbackOutput](t, n.run(1, finishing+" --json")).Tables[0]
	if !slices.Equal(result.DamagedFiles, slices.Sorted(slices.Values(files[1:]))) || !strings.Contains(result.Error, "--repair") {
		t.Fatalf("%+v", result)
	}
	n.run(0, "failback --repair --yes")
	if result := decode[failbackOutput](t, n.run(0, "failback --rehash --yes --json")).Tables[0]; result.FilesHashed < 4 {
		t.Errorf("a rehash after a failback hashed %d files", result.FilesHashed)
	}
	n.run(0, finishing)
	n.expectRows(n.Source, ordersTable, promoted.Rows())
}

func TestStrandedCommitsOutliveThePrimarysCleanUp(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.orders.Delete(n.orders.Append(2)[0], 1)
	promoted := n.failOver()
	promoted.Append(1)
	kept := strandedName.FindString(n.run(0, "failback --yes").stdout)
	n.removeOrphans(n.Source)
	n.expectRows(n.Source, kept, n.orders.Rows())

	// Now the primary lets go of the files that the two shared.
	promoted.Compact()
	promoted.Expire(1)
	n.run(0, finishing).says(t, kept)
	n.removeOrphans(n.Source)
	n.expectRows(n.Source, kept, n.orders.Rows())
	n.expectRows(n.Source, ordersTable, promoted.Rows())
}

func TestAFailbackFollowsARenameAtTheSource(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.orders.Rename(n.Name("sales.purchases"))
	promoted := n.failOver()
	promoted.Append(1)
	n.run(0, finishing).says(t, "renamed it to sales.purchases")
	if _, err := n.Source.Catalog.Load(t.Context(), n.Name(ordersTable)); !errors.Is(err, catalog.ErrNotFound) {
		t.Errorf("the source has a twin under the old name: %v", err)
	}
	n.run(0, "sync")
	n.expectRows(n.Source, "sales.purchases", promoted.Rows())
	n.expectRows(n.Destination, "sales.purchases", promoted.Rows())
}

func TestAChainGoesBackOneLinkAtATime(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	far, second := n.site("far"), n.configFor("destination", "far", ordersTable, "")
	n.runWith(second, 0, "sync")
	n.runWith(second, 0, "promote --without-source --yes")
	promoted := n.open(far, ordersTable)
	promoted.Append(1)
	n.runWith(second, 1, finishing).says(t, "second primary")
	n.failOver()
	n.runWith(second, 0, finishing)
	n.run(0, finishing)
	n.expectRows(n.Source, ordersTable, promoted.Rows())
	n.run(0, "sync")
	n.runWith(second, 0, "sync")
	n.runWith(second, 0, "verify --level rows")
}

func TestALostTableIsNotRegisteredBesideWhatAChainMadeOfIt(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.site("far")
	second := n.configFor("destination", "far", ordersTable, "")
	n.runWith(second, 0, "sync")
	n.runWith(second, 0, "promote --without-source --yes")
	last := n.failOver().MetadataLocation()
	must(t, n.Destination.Catalog.Drop(t.Context(), n.Name(ordersTable)))
	n.runWith(second, 0, finishing)
	n.open(n.Destination, ordersTable).Rename(n.Name("sales.elsewhere"))
	n.run(1, "restore sales.orders --register --metadata "+last).says(t, "sales.elsewhere")
	n.run(1, "promote sales.orders --undo --yes").says(t, "sales.elsewhere")
	must(t, n.Destination.Catalog.Drop(t.Context(), n.Name("sales.elsewhere")))
	n.run(0, "promote sales.orders --undo --yes")
}

func TestCommitsThatACatalogHasLostAreNeverPassedOver(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	beforePromotion := n.Pointer(ordersTable)
	promoted := n.failOver()
	beforeCommit := promoted.MetadataLocation()
	promoted.Append(1)
	n.pointAt(n.Destination, beforePromotion)
	n.run(1, "promote --without-source --yes").says(t, "--register --metadata "+promoted.MetadataLocation())
	n.run(0, "restore sales.orders --register --metadata "+promoted.MetadataLocation())
	n.expectRows(n.Destination, ordersTable, promoted.Rows())

	n.pointAt(n.Destination, beforeCommit)
	n.expectRows(n.Destination, strandedName.FindString(n.run(0, finishing).stdout), promoted.Rows())
}

func TestAPurgedPromotedTableCanBeUndoneOrFinished(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	promoted := n.failOver()
	promoted.Append(1)
	n.run(0, "failback sales.orders --yes")
	want := promoted.Rows()
	promoted.Purge()
	n.open(n.Destination, linesTable).Purge()
	n.lines.Append(1)
	n.run(3, "promote --undo --yes").says(t, "sales.lines  undone", "icemirror failback sales.orders --finish")
	n.run(0, finishing)
	n.run(0, "sync")
	n.run(0, "verify --level rows")
	n.expectRows(n.Destination, ordersTable, want)
	n.expectRows(n.Destination, linesTable, n.lines.Rows())
}

func TestAnUndoOnlyReadsTheSourceAndItsKeptTableOutlivesAPrune(t *testing.T) {
	n := newIncident(t, ordersTable, "retain: 1ms\nguard-rows: 0")
	promoted := n.failOver()
	promoted.Delete(promoted.Append(2)[0], 1)
	n.orders.DeleteAll()
	n.orders.Expire(1)
	before, err := store.Paths(t.Context(), n.Disk, n.Source.Warehouse, "")
	must(t, err)
	planned := decode[recoveryOutput](t, n.run(0, "promote --undo --dry-run --json")).Tables[0].Stranded
	kept := decode[recoveryOutput](t, n.run(0, "promote --undo --yes --json")).Tables[0].Stranded
	after, err := store.Paths(t.Context(), n.Disk, n.Source.Warehouse, "")
	if err != nil || !slices.Equal(before, after) || len(kept) != 1 || !slices.Equal(planned, kept) {
		t.Fatalf("planned %v and kept %v; the source had %v and has %v (%v)", planned, kept, before, after, err)
	}
	n.run(0, "prune --yes")
	n.Expect(ordersTable, n.orders.State())
	n.expectRows(n.Destination, kept[0].Table, promoted.Rows())
}

func TestACommitOnTopOfABackupHidesNoLostOne(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	promoted := n.failOver()
	n.loseSecondCommit(promoted)
	n.open(n.Destination, ordersTable).Append(2)
	n.expectRows(n.Destination, strandedName.FindString(n.run(0, finishing).stdout), promoted.Rows())
}

func TestPromoteRefusesACatalogThatHasGoneBack(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	n.loseLastVersion()
	n.run(1, "promote --without-source --yes").says(t, "icemirror restore sales.orders --at 0s")
	n.run(0, "restore sales.orders --at 0s --yes")
	n.failOver()
	n.expectRows(n.Destination, ordersTable, n.orders.Rows())
}

func TestAPromotedTableIsFoundWithoutItsRegistrationOrOurProperties(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	promoted := n.failOver()
	promoted.EditMetadata(func(fields map[string]json.RawMessage) { fields["properties"] = json.RawMessage("{}") })
	promoted.Append(1)
	entries, err := filepath.Glob(n.Folder + "/destination/_icemirror/replicas/*/*.json")
	must(t, err)
	for _, entry := range entries {
		if data, _ := os.ReadFile(entry); bytes.Contains(data, []byte(linesTable)) {
			must(t, os.Remove(entry))
		}
	}
	n.run(0, finishing).says(t, "sales.lines  finished", "sales.orders  finished")
	n.expectRows(n.Source, ordersTable, promoted.Rows())
	n.run(1, "verify").says(t, "sales.lines has lost its registration")
	n.run(0, "verify --repair")
	n.run(0, "promote --dry-run --without-source").says(t, linesTable)
}

func TestALostStrandedFileLeavesTheOthersProtected(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	lost := n.orders.Location() + "/data/lost.parquet"
	n.orders.AppendAt(1, lost)
	n.orders.Append(1)
	data, err := store.ReadAll(t.Context(), n.Disk, lost)
	must(t, err)
	must(t, n.Disk.Delete(t.Context(), lost))
	n.failOver().Append(1)
	kept := strandedName.FindString(n.run(0, finishing).says(t, lost, "its own copy").stdout)
	n.removeOrphans(n.Source)
	must(t, n.Disk.Put(t.Context(), lost, data, store.CreateOnly))
	n.expectRows(n.Source, kept, n.orders.Rows())
}
