package status

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/state"
)

func surveyOf(p *passtest.Pair) Survey {
	selector := p.Replicas(p.Engine)
	selector.Source.Absent = nil
	return Survey{Selector: selector, Config: config.Default()}
}

func replicated(p *passtest.Pair, name string) *tabletest.Table {
	table := p.Table(name, tabletest.Options{})
	table.Append(3)
	p.Sync(name, replication.Synced)
	return table
}

func expect(t *testing.T, s Survey, args []string, want ...string) Report {
	t.Helper()
	report, err := s.Report(t.Context(), args)
	must(t, err)
	var got []string
	for _, row := range report.Tables {
		words := row.Words(report.Time)
		got = append(got, fmt.Sprintf("%s %s, lag %s, pending %s, alarming %t", row.Name, row.State, words.Lag, words.Pending, row.Alarming()))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
	return report
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryStateIsWorkedOutWithNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := passtest.New(t)
		replicated(p, "s.well")
		late := replicated(p, "s.late")
		replicated(p, "s.dropped").Purge()
		replicated(p, "s.held").Purge()
		replicated(p, "s.diverged")
		tabletest.Open(t, p.Disk, p.Destination.Catalog.Catalog, p.Name("s.diverged")).Append(1)
		replicated(p, "s.lost")
		must(t, p.Destination.Catalog.Drop(t.Context(), p.Name("s.lost")))
		replicated(p, "s.promoted")
		receipts := p.Engine.Destination.Index.Ledger(p.Disk, p.Sync("s.promoted", replication.Unchanged).Receipts)
		must(t, receipts.Append(t.Context(), state.Receipt{Kind: state.Promote}, nil))
		time.Sleep(time.Hour)
		late.Append(1)
		time.Sleep(15 * time.Minute)
		late.Append(1)
		p.Table("s.new", tabletest.Options{})
		p.Table("s.held", tabletest.Options{})
		p.Sync("s.held", replication.Held)
		time.Sleep(time.Minute)

		p.Reset()
		expect(t, surveyOf(p), nil,
			"s.diverged diverged, lag 0s, pending -, alarming true",
			"s.dropped dropped, lag -, pending -, alarming false",
			"s.held held, lag 1m, pending 1 commit, alarming true",
			"s.late behind, lag 16m, pending 2 commits, alarming true",
			"s.lost failed, lag unknown, pending -, alarming true",
			"s.new seeding, lag 1m, pending 1 commit, alarming false",
			// Its promotion broke off, so it is no primary yet.
			"s.promoted promoted, lag -, pending -, alarming true",
			"s.well in-sync, lag 0s, pending -, alarming false")
		for _, call := range p.Destination.Store.Calls() {
			if call.Op != observe.Open && call.Op != observe.List && call.Op != observe.Folders && call.Op != observe.Stat {
				t.Errorf("%s %s", call.Op, call.Path)
			}
		}
		expect(t, surveyOf(p), []string{"s.*ell"}, "s.well in-sync, lag 0s, pending -, alarming false")
		if _, err := surveyOf(p).Report(t.Context(), []string{"s.well", "s.typo"}); !errors.Is(err, selection.ErrBadArgument) {
			t.Errorf("a name that matches nothing: %v", err)
		}
	})
}

// silent never answers.
type silent struct{ catalog.Catalog }

func (silent) Namespaces(ctx context.Context) ([][]string, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func (silent) Load(ctx context.Context, _ catalog.Name) (catalog.Pointer, error) {
	<-ctx.Done()
	return catalog.Pointer{}, ctx.Err()
}

func TestASilentSourceIsWaitedForOnceAndGivesUnknownLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := passtest.New(t)
		survey := func() Survey {
			s := surveyOf(p)
			s.Selector.Source.Source.Catalog = silent{}
			return s
		}
		expect(t, survey(), nil, "* failed, lag unknown, pending -, alarming true")

		replicated(p, "s.old")
		time.Sleep(time.Hour)
		replicated(p, "s.recent")
		report := expect(t, survey(), nil,
			"s.old failed, lag unknown for 1h1m, pending -, alarming true",
			"s.recent failed, lag unknown for 1m, pending -, alarming false")
		if !strings.Contains(report.Tables[0].Reason, "no answer within 1m") {
			t.Error(report.Tables[0].Reason)
		}
	})
}

func TestOnlyAReplicatorOfTheSameConfigIsBelieved(t *testing.T) {
	p := passtest.New(t)
	replicated(p, "s.t")
	s := surveyOf(p)
	cfg := s.Config
	server := httptest.NewUnstartedServer(nil)
	cfg.Listen = server.Listener.Addr().String()
	live := Report{Live: true, ConfigDigest: cfg.Digest(), Tables: []Table{{Name: "s.t", State: Held}, {Name: "s.u"}}}
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(live) })
	server.Start()
	defer server.Close()

	expect(t, s, []string{"s.t"}, "s.t held, lag unknown, pending -, alarming true")
	cfg.RPO++
	expect(t, s, nil, "s.t in-sync, lag 0s, pending -, alarming false")
}

func TestATableWhoseNameIsTakenIsCriticalBeforeItsFirstCopy(t *testing.T) {
	p := passtest.New(t)
	p.Table("s.a", tabletest.Options{}).Append(1)
	tabletest.New(t, p.Disk, p.Destination.Warehouse+"/other", tabletest.Options{Catalog: p.Destination.Catalog, Name: p.Name("s.a")})
	report, err := surveyOf(p).Report(t.Context(), nil)
	must(t, err)
	if row := report.Tables[0]; row.State != Diverged || !row.Alarming() || row.Next != "icemirror sync s.a" {
		t.Errorf("%+v", row)
	}
}
