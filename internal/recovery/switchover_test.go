package recovery_test

import (
	"bytes"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// Far away, each call costs a round trip for each table.
func TestTheCallsThatOneMoreTableAddsToAPromotion(t *testing.T) {
	calls := func(sourceProblem error, more ...string) (source, destination int) {
		s := newSite(t)
		for _, name := range more {
			s.Table(name, tabletest.Options{}).Append(1)
			s.Sync(name, replication.Synced)
		}
		p := s.promoter(sourceProblem)
		p.Planned = sourceProblem == nil
		s.Reset()
		s.expect(recovery.Promoted, "")(p.Promote(t.Context(), nil))
		return len(s.Source.Store.Calls()) + len(s.Source.Catalog.Calls()),
			len(s.Destination.Store.Calls()) + len(s.Destination.Catalog.Calls())
	}
	for name, c := range map[string]struct {
		sourceProblem       error
		source, destination int
	}{"planned": {nil, 4, 25}, "outage": {errDown, 0, 27}} {
		sourceOfOne, destinationOfOne := calls(c.sourceProblem)
		source, destination := calls(c.sourceProblem, lines)
		if source, destination = source-sourceOfOne, destination-destinationOfOne; source > c.source || destination > c.destination {
			t.Errorf("%s: %d calls to the source and %d to the destination, want at most %d and %d", name, source, destination, c.source, c.destination)
		}
	}
}

func TestASourceThatNeedsNoSyncMustStillStandStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		p := s.promoter(nil)
		p.Quiet = time.Minute
		time.AfterFunc(p.Quiet/2, func() { s.table.Append(1) })
		s.expect(replica.Failed, "still being written to")(p.Promote(t.Context(), nil))
	})
}

func TestACommitBeforeATablesTurnIsNotTakenForAStillSource(t *testing.T) {
	s := newSite(t)
	p := s.promoter(nil)
	selected, err := p.selectTables(t.Context(), nil)
	var committed atomic.Bool
	s.Source.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) error {
		err := proceed()
		if op == "load" && !committed.Swap(true) {
			s.table.Append(1)
		}
		return err
	})
	p.Site, p.Sync = p.recoverySite(), p.engine.SyncTables
	s.expect(replica.Failed, "still being written to")(p.Promoter.Promote(t.Context(), selected, false), err)
}

func TestASwitchoverBringsTheHistoryThatTheConfigNowAsksFor(t *testing.T) {
	s := newSite(t)
	s.Settings.History = time.Nanosecond
	s.table.Append(1)
	time.Sleep(2 * time.Millisecond)
	s.table.Append(1)
	if point := s.Sync(orders, replication.Synced).Point; point.History.Omitted == 0 {
		t.Fatal("the replica has all its history already")
	}
	s.Settings.History = 0
	s.expect(recovery.Promoted, "nothing is lost")(s.promoter(nil).Promote(t.Context(), nil))
	s.Expect(orders, s.table.State())
}

func TestMetadataThatWasReadWhileDamagedIsNotPromoted(t *testing.T) {
	s := newSite(t)
	path := strings.TrimPrefix(s.Pointer(orders), "file://")
	sound, err := os.ReadFile(path)
	write := func(data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	write(bytes.Replace(sound, []byte(`"properties":{`), []byte(`"properties":{"damaged":"yes",`), 1))
	s.KeepDocuments = true
	selected := s.Select()
	if selected.Tables[0].Document.Properties["damaged"] == "" {
		t.Fatal("the damage was not read")
	}
	write(sound)
	promoter := recovery.Promoter{Site: process{engine: s.Engine}.recoverySite()}
	s.expect(recovery.Promoted, "")(promoter.Promote(t.Context(), selected, false), nil)
	if s.properties(orders)["damaged"] != "" {
		t.Error("the check passed the repaired file, and the damaged one was promoted")
	}
}
