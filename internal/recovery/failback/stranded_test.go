package failback_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func TestTheSourcesOnlySnapshotIsKeptIfTheDestinationHasNoHistory(t *testing.T) {
	for title, followsFirst := range map[string]bool{"written before the first failback": false, "written after it": true} {
		t.Run(title, func(t *testing.T) {
			o := &outage{Pair: newPair(t), t: t}
			o.Engine.Destination.Catalog = passtest.CurrentOnly{Catalog: o.Destination.Catalog}
			o.old = o.Table(orders, tabletest.Options{})
			first := o.old.Append(1)
			want := o.old.Rows()
			o.Sync(orders, replication.Synced)
			o.promote()
			if followsFirst {
				o.run(follow, failback.Following)
			}
			o.promoted.Append(1)
			o.promoted.Delete(first...)
			o.promoted.Expire(1)
			o.run(follow, failback.Following)
			stranded := o.run(finish, failback.Finished).Stranded
			if len(stranded) != 1 {
				t.Fatalf("got the stranded tables %+v, want one", stranded)
			}
			if diff := cmp.Diff(want, o.atSource(stranded[0].Table).Rows()); diff != "" {
				t.Errorf("the stranded rows (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAStrandedTableThatIsMadeAgainSharesOnlyWhatThePrimaryStillHas(t *testing.T) {
	o := failOver(t, 2, func(old *tabletest.Table) { old.Append(1) })
	want := o.old.Rows()
	o.Source.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		if op == "create" {
			return errors.New("the catalog is down")
		}
		return proceed()
	})
	o.run(follow, replica.Failed)
	o.Source.Catalog.Intercept(nil)
	o.promoted.Compact()
	o.promoted.Expire(1)
	stranded := o.run(follow, failback.Following).Stranded[0].Table
	// The primary reaches none of these any more, so they are orphans.
	for _, path := range o.old.Files().Data {
		must(t, o.Disk.Delete(t.Context(), path))
	}
	if diff := cmp.Diff(want, o.atSource(stranded).Rows()); diff != "" {
		t.Errorf("the stranded rows (-want +got):\n%s", diff)
	}
}
