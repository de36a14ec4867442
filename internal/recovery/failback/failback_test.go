package failback_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/state"
)

const orders = "sales.orders"

var (
	follow = options{}
	finish = options{Options: failback.Options{Finish: true}}
)

type options struct {
	failback.Options
	dryRun bool
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPair(t *testing.T) *passtest.Pair {
	pair := passtest.New(t)
	pair.KeepDocuments = true
	return pair
}

type outage struct {
	*passtest.Pair
	t             *testing.T
	old, promoted *tabletest.Table
}

// failOver replicates a table with deletes and promotes it, after lastly has had its turn at the source.
func failOver(t *testing.T, format int, lastly func(*tabletest.Table)) *outage {
	o := &outage{Pair: newPair(t), t: t}
	o.old = o.Table(orders, tabletest.Options{Format: format, Properties: map[string]string{"gc.enabled": "true"}})
	o.old.Append(4)
	o.old.AppendAt(3, strings.TrimPrefix(o.old.Location(), "file://")+"/data//spelt bare.parquet")
	o.old.Delete(1, 5)
	o.Sync(orders, replication.Synced)
	lastly(o.old)
	o.promote()
	return o
}

func (o *outage) promote() {
	replicas := o.Select(orders).Tables
	must(o.t, replicas[0].Append(o.t.Context(), state.Receipt{Kind: state.Promote, Point: replicas[0].Point}, nil))
	o.promoted = tabletest.Open(o.t, o.Disk, o.Destination.Catalog.Catalog, o.Name(orders))
	o.promoted.SetProperties(map[string]string{metadata.Role: metadata.RolePrimary, "gc.enabled": "true"})
}

func (o *outage) operator(options failback.Options) failback.Operator {
	e := o.Engine
	return failback.Operator{
		Site: recovery.Site{Destination: e.Destination, Pool: e.Pool, Log: e.Log}, Source: e.Source, Sync: e.SyncTables, Options: options,
		WriteSource: func(...string) (store.Store, error) { return o.Source.Store, nil },
	}
}

func (o *outage) try(options options) *failback.Result {
	return o.operator(options.Options).Failback(o.t.Context(), o.Select(orders), options.dryRun)[0]
}

func (o *outage) run(options options, want replica.Status) *failback.Result {
	o.t.Helper()
	result := o.try(options)
	if result.Status != want {
		o.t.Fatalf("%+v, want %s", result, want)
	}
	return result
}

func (o *outage) document(side passtest.Side, name string) (string, replica.Document) {
	o.t.Helper()
	pointer, err := side.Catalog.Catalog.Load(o.t.Context(), o.Name(name))
	must(o.t, err)
	document, err := replica.ReadFile(o.t.Context(), o.Disk, pointer.Location)
	must(o.t, err)
	return pointer.Location, document
}

func (o *outage) atSource(name string) tabletest.State {
	o.t.Helper()
	location, _ := o.document(o.Source, name)
	got, err := tabletest.ReadWithin(o.Disk, location, o.Source.Warehouse)
	must(o.t, err)
	return got
}

func (o *outage) expectHome(want tabletest.State) {
	o.t.Helper()
	if diff := cmp.Diff(want, o.atSource(orders)); diff != "" {
		o.t.Fatalf("the old primary (-want +got):\n%s", diff)
	}
}

func nothing(*tabletest.Table) {}

func TestATableGoesBackAndForthWithoutCopyingAFileTwice(t *testing.T) {
	for _, format := range []int{1, 2, 3} {
		o := failOver(t, format, nothing)
		for range 2 {
			originals := o.old.Files().Data
			o.promoted.Append(2)
			if result := o.run(follow, failback.Following); result.FilesCopied != 1 || result.FilesAdopted != int64(len(originals)) || result.Stranded != nil {
				t.Errorf("v%d: %+v", format, result)
			}
			o.expectHome(o.promoted.State())
			o.Sync(orders, replication.Promoted)

			o.promoted.Delete(o.promoted.Rows()[0].ID)
			o.run(finish, failback.Finished)
			o.expectHome(o.promoted.State())
			if _, home := o.document(o.Source, orders); !cmp.Equal(home.Properties, map[string]string{"gc.enabled": "true"}) || home.Location != o.old.Location() {
				t.Errorf("at %s with %v", home.Location, home.Properties)
			}
			o.old = tabletest.Open(t, o.Disk, o.Source.Catalog.Catalog, o.Name(orders))
			for _, path := range originals {
				if !slices.Contains(o.old.Files().Data, path) {
					t.Errorf("%s is not among %v", path, o.old.Files().Data)
				}
			}

			o.old.Delete(o.old.Append(2)[0], o.old.Rows()[0].ID)
			if totals := o.Sync(orders, replication.Synced).Totals; format > 1 && totals.Copied != 1 || totals.Adopted != 0 {
				t.Errorf("v%d: %+v", format, totals)
			}
			o.Expect(orders, o.old.State())
			o.run(finish, failback.NotPromoted)
			o.promote()
		}
	}
}

func TestCommitsThatNeverLeftAreKeptAsATableOfTheirOwn(t *testing.T) {
	o := failOver(t, 3, func(old *tabletest.Table) { old.Append(2) })
	o.promoted.Append(5)
	o.Reset()
	plan := o.run(options{finish.Options, true}, failback.Finished)
	o.expectHome(o.old.State())

	first := o.run(follow, failback.Following)
	last := o.run(finish, failback.Finished)
	if len(last.Stranded) != 1 || !cmp.Equal(plan.Stranded, last.Stranded) || plan.FilesCopied != first.FilesCopied || !strings.Contains(last.Stranded[0].Holds, "append") {
		t.Fatalf("planned %+v, then %+v", plan, last)
	}
	stranded := o.atSource(last.Stranded[0].Table)
	_, document := o.document(o.Source, last.Stranded[0].Table)
	if !slices.Equal(stranded.Rows(), o.old.Rows()) || stranded.UUID == o.old.UUID() || document.Properties["gc.enabled"] != "false" {
		t.Errorf("%+v with %v", stranded, document.Properties)
	}
	if choice, err := o.Selector().Choose(t.Context(), o.Source.Catalog, nil); err != nil || len(choice.Tables) != 1 {
		t.Errorf("* selects %v, %v", choice, err)
	}
}

func TestAWriteToTheOldPrimaryDuringFailbackIsKeptToo(t *testing.T) {
	o := failOver(t, 2, nothing)
	o.run(follow, failback.Following)
	stray := tabletest.Open(t, o.Disk, o.Source.Catalog.Catalog, o.Name(orders))
	stray.Append(1)
	result := o.run(finish, failback.Finished)
	if len(result.Stranded) != 1 || !slices.Equal(o.atSource(result.Stranded[0].Table).Rows(), stray.Rows()) {
		t.Errorf("%+v", result)
	}
	o.expectHome(o.promoted.State())
}

func (o *outage) finishDuringACommit() *failback.Result {
	o.Destination.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		if op == "swap" {
			o.promoted.Append(1)
		}
		return proceed()
	})
	defer o.Destination.Catalog.Intercept(nil)
	return o.run(finish, replica.Failed)
}

func TestFinishRefusesWhileThePromotedTableIsWrittenTo(t *testing.T) {
	o := failOver(t, 2, nothing)
	if result := o.finishDuringACommit(); !strings.Contains(result.Error, "still being written to") {
		t.Error(result.Error)
	}
	o.Expect(orders, o.promoted.State())
	if result := o.run(finish, failback.Finished); result.Stranded != nil {
		t.Errorf("%+v", result)
	}
	o.expectHome(o.promoted.State())
}

func TestAnotherConfigsTableGoesBackOnlyIfItIsNamed(t *testing.T) {
	o := failOver(t, 2, nothing)
	selector := o.Replicas(o.Engine)
	selector.KeepDocuments = true
	var err error
	selector.Tables, err = selection.New([]config.Rule{{Match: "hr.*"}})
	must(t, err)
	for arg, want := range map[string]int{"*": 0, "sales.*": 0, orders: 1} {
		selected, err := selector.Select(t.Context(), []string{arg})
		must(t, err)
		if results := o.operator(follow.Options).Failback(t.Context(), selected, true); len(results) != want {
			t.Errorf("%s chooses %d tables, want %d", arg, len(results), want)
		}
	}
}

func TestASourceThatLostEverythingGetsTheWholeTable(t *testing.T) {
	o := failOver(t, 2, (*tabletest.Table).Purge)
	plan := o.run(options{dryRun: true}, failback.Following)
	if result := o.run(finish, failback.Finished); result.FilesCopied != 2 || plan.FilesCopied != 2 || plan.BytesCopied != result.BytesCopied {
		t.Errorf("planned %+v, then %+v", plan, result)
	}
	o.expectHome(o.promoted.State())
}

func TestADamagedOriginalIsFoundAndNeverOverwritten(t *testing.T) {
	o := failOver(t, 2, nothing)
	path := strings.TrimPrefix(o.old.Files().Data[0], "file://")
	data, err := os.ReadFile(path)
	must(t, err)
	data[20] ^= 1
	must(t, os.WriteFile(path, data, 0o600))
	if result := o.run(options{Options: failback.Options{Rehash: true}}, replica.Failed); !strings.Contains(result.Error, path) {
		t.Error(result.Error)
	}
	must(t, os.Remove(path))
	o.run(finish, failback.Finished)
	o.expectHome(o.promoted.State())
}

func TestAFileOverwrittenBeforeItsFailbackWasConfirmedIsFound(t *testing.T) {
	o := failOver(t, 2, nothing)
	o.promoted.Append(1)
	o.Source.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		if op == "swap" {
			o.Destination.Store.Intercept(func(observe.Call, func() error) error { return errors.New("the process died") })
		}
		return proceed()
	})
	o.run(follow, replica.Failed)
	o.Source.Catalog.Intercept(nil)
	o.Destination.Store.Intercept(nil)

	originals := o.old.Files().Data
	all := tabletest.Open(t, o.Disk, o.Source.Catalog.Catalog, o.Name(orders)).Files().Data
	returned := slices.DeleteFunc(all, func(path string) bool { return slices.Contains(originals, path) })[0]
	content, err := store.ReadAll(t.Context(), o.Disk, returned)
	must(t, err)
	// A file system's clock ticks more coarsely than ours.
	time.Sleep(50 * time.Millisecond)
	must(t, o.Disk.Put(t.Context(), returned, make([]byte, len(content)), store.Replace))

	o.run(follow, failback.Following)
	if result := o.run(finish, replica.Failed); !strings.Contains(result.Error, "with other bytes") {
		t.Error(result.Error)
	}
}

func TestARepairedCopyDoesNotVouchForItsOriginal(t *testing.T) {
	o := failOver(t, 2, nothing)
	original := strings.TrimPrefix(o.old.Files().Data[0], "file://")
	content, err := os.ReadFile(original)
	must(t, err)
	must(t, os.WriteFile(original, make([]byte, len(content)), 0o600))
	// As if it was overwritten before a pass listed its copy again, and a repair then put the copies back.
	must(t, os.Chtimes(original, time.Time{}, time.Now().Add(-time.Hour)))
	for _, copied := range o.promoted.Files().Data {
		must(t, os.Chtimes(strings.TrimPrefix(copied, "file://"), time.Time{}, time.Now().Add(time.Minute)))
	}
	if result := o.run(finish, replica.Failed); !strings.Contains(result.Error, original) {
		t.Error(result.Error)
	}
}

func TestThePromotedTableCannotMakeFailbackWriteElsewhere(t *testing.T) {
	o := failOver(t, 2, nothing)
	o.promoted.AppendAt(1, o.promoted.Location()+"/_external/file/~"+o.Folder+"/elsewhere/x.parquet")
	result := o.try(follow)
	if _, err := os.Stat(o.Folder + "/elsewhere"); !os.IsNotExist(err) || !strings.Contains(result.Error, "outside the old primary") {
		t.Errorf("%v, %+v", err, result)
	}
}

func TestPointsThatTheTableBrokeAsAPrimaryAreGivenUp(t *testing.T) {
	o := failOver(t, 2, nothing)
	// A finish that a commit stops leaves a point of its own, prepared after the promotion.
	o.finishDuringACommit()
	o.promoted.Compact()
	o.promoted.Expire(1)
	o.run(finish, failback.Finished)
	o.Sync(orders, replication.Synced)
	replicas := o.Select().Tables
	points, err := replicas[0].Points()
	must(t, err)
	for _, point := range points {
		_, err := tabletest.Read(o.Disk, point.Metadata)
		must(t, err)
	}
	for record, err := range replicas[0].Files() {
		must(t, err)
		_, err = o.Disk.Stat(t.Context(), replicas[0].Summary().Absolute(record.Path))
		must(t, err)
	}
	if len(points) != 2 {
		t.Errorf("%d points", len(points))
	}
}

func TestACopyThatARepairHasListedAgainDoesNotVouchForItsOriginal(t *testing.T) {
	o := failOver(t, 2, nothing)
	original := strings.TrimPrefix(o.old.Files().Data[0], "file://")
	content, err := os.ReadFile(original)
	must(t, err)
	must(t, os.WriteFile(original, make([]byte, len(content)), 0o600))
	r := o.Select().Tables[0]
	receipt := state.Receipt{Kind: state.Repair}
	for _, copied := range o.promoted.Files().Data {
		record, _, err := r.File(r.Summary().Relative(copied))
		must(t, err)
		receipt.Files = append(receipt.Files, record.File)
		must(t, os.Chtimes(strings.TrimPrefix(copied, "file://"), time.Time{}, time.Now()))
	}
	must(t, r.Append(t.Context(), receipt, nil))
	if result := o.run(finish, replica.Failed); !strings.Contains(result.Error, original) {
		t.Error(result.Error)
	}
}
