//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog/glue/gluetest"
	iceview "github.com/icemirror/icemirror/internal/iceberg/view"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func startRunUntilTheEnd(t *testing.T, config string) *running {
	r := startRun(t, config)
	t.Cleanup(func() {
		_ = r.Process.Kill()
		_ = r.Wait()
	})
	return r
}

func TestRunWatchesGlueByItsPagesAndOneByOneWhereThatIsDenied(t *testing.T) {
	g := newGlueRegions(t, gluetest.Rules{})
	// The fake's pages hold two tables, so sales.orders is on the third.
	for i := range 4 {
		name := salesTable(fmt.Sprint("a", i))
		tabletest.New(t, g.source.files, "s3://prod/"+name.Table, tabletest.Options{Catalog: g.source.Catalog, Name: name})
	}
	g.run(0, "sync")
	g.configure(nil, "interval: 50ms\n")
	r := startRunUntilTheEnd(t, g.config)
	loads := func() int { return g.home.Calls("GetTable") + g.standby.Calls("GetTable") }
	r.await("five listings without a load", func() bool {
		before, pages := loads(), g.standby.Calls("GetTables")
		r.await("listings", func() bool { return g.standby.Calls("GetTables") >= pages+5*3 })
		return loads() == before
	})
	g.orders.Append(1)
	r.awaitPublish()
	g.wantRows(g.destination, ordersTable, g.orders.Rows())

	g.standby.Follow(gluetest.Rules{Deny: []string{"GetTables"}})
	r.awaitLog("glue:GetTables")
	g.open(g.destination, ordersTable).Append(1)
	r.awaitLog("diverged")
	if warnings := strings.Count(r.logged(), "one by one"); warnings != 1 {
		t.Errorf("%d warnings:\n%s", warnings, r.logged())
	}
}

func TestRunFollowsAViewThatIsListedBesideATable(t *testing.T) {
	l := newLakehouse(t)
	l.addTables(ordersTable)
	defaults := iceview.Defaults{Namespace: []string{"sales"}}
	l.defineView(l.source, "sales.v", defaults, "SELECT 1")
	l.configure(salesAsDR, "interval: 50ms")
	r := startRunUntilTheEnd(t, filepath.Join(l.folder, "icemirror.yaml"))
	r.awaitPublish()
	r.awaitPublish()
	l.defineView(l.source, "sales.v", defaults, "SELECT 2")
	r.awaitPublish()
	if replica := l.readView(l.destination, "dr.v").JSON; !strings.Contains(string(replica), "SELECT 2") {
		t.Errorf("the replica is %s", replica)
	}
}
