package monitor

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store/observe"
)

const hostile = `s.<img src=x onerror="document.title='run'"> <!channel>`

// scene is a subject whose tables a test sets.
type scene struct {
	mu     sync.Mutex
	tables []status.Table
	log    strings.Builder
}

func (s *scene) set(tables ...status.Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tables = tables
}

func (s *scene) Report() status.Report { return s.at(time.Now().UTC()) }

func (s *scene) at(now time.Time) status.Report {
	return s.excerptAt(now, func(*status.Table) bool { return true })
}

func (s *scene) Excerpt(wanted func(*status.Table) bool) status.Report {
	return s.excerptAt(time.Now().UTC(), wanted)
}

func (s *scene) excerptAt(now time.Time, wanted func(*status.Table) bool) status.Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := status.Report{Time: now, Unselected: &status.Unselected{}}
	for _, row := range s.tables {
		if !r.LeaveOut(&row, wanted) {
			r.Tables = append(r.Tables, row)
		}
	}
	r.Finish()
	return r
}

func (*scene) Standings() report.Standings { return nil }

func (*scene) Destination() (replica.Destination, *config.Redactor) {
	return replica.Destination{}, nil
}

func (s *scene) Log() *slog.Logger { return slog.New(slog.NewTextHandler(s, nil)) }

func (s *scene) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func table(name string, state status.State) status.Table {
	return status.Table{Name: name, State: state, RPOSeconds: 900, MetadataLocation: "v1.metadata.json"}
}

func many(count int) (tables []status.Table) {
	for i := range count {
		tables = append(tables, table(fmt.Sprintf("s.t%04d", i), status.InSync))
	}
	return tables
}

func request(m *Monitor, method, path string) (code int, body string) {
	recorder := httptest.NewRecorder()
	m.Handler().ServeHTTP(recorder, httptest.NewRequest(method, path, nil))
	return recorder.Code, recorder.Body.String()
}

func expectMetrics(t *testing.T, m *Monitor, present, absent []string) string {
	t.Helper()
	code, body := request(m, http.MethodGet, "/metrics")
	for _, text := range slices.Concat(present, absent) {
		if want := slices.Contains(present, text); code != http.StatusOK || strings.Contains(body, text) != want {
			t.Errorf("status %d; want %q there: %t", code, text, want)
		}
	}
	return body
}

func TestMetricsFollowTheReport(t *testing.T) {
	s := &scene{}
	m := New(s)
	late, blind := table("s.late", status.Behind), table("s.\xff\"", status.Failed)
	late.BehindSince, blind.Unknown, blind.UnknownSince = time.Now().Add(-1000*time.Hour), true, time.Now()
	s.set(late, blind)
	expectMetrics(t, m, []string{
		`icemirror_table_lag_seconds{table="s.late"} 3.6`, `icemirror_table_rpo_breached{table="s.late"} 1`,
		`icemirror_table_state{state="behind",table="s.late"} 1`, `icemirror_table_lag_known{table="\"s.\\xff\\\"\""} 0`,
	}, []string{`icemirror_table_lag_seconds{table="\"`, "icemirror_table_last_verification_passed{"})
	s.set(blind)
	expectMetrics(t, m, nil, []string{"s.late"})
}

func TestTheManualListsExactlyTheMetricsThatAreServed(t *testing.T) {
	s, full := &scene{}, table("s.t", status.InSync)
	full.LastPublish, full.Verification = time.Now(), status.Verification{Time: time.Now(), Verdict: report.Pass}
	full.Checks, full.DrillDeadline = []status.Verification{full.Verification}, time.Now().Add(-time.Hour)
	full.Drill = status.Drill{Time: time.Now(), Verdict: report.Pass, Recovery: &report.Recovery{}}
	full.Lock.Until = time.Now().Add(time.Hour)
	s.set(full)
	m := New(s)
	m.Passed("synced", time.Second)
	m.Stored("source", observe.Call{Op: observe.Open, Bytes: 5})
	m.Pruned(2, 7, io.EOF)
	m.Verified(report.Fail)
	served := expectMetrics(t, m, []string{
		`icemirror_storage_requests_total{class="ok",op="open",side="source"} 1`, `icemirror_prunes_total{result="failed"} 1`,
		"icemirror_pruned_bytes_total 7", `icemirror_verifications_total{result="damaged"} 1`, `icemirror_passes_total{result="held"} 0`,
	}, nil)
	manual, err := os.ReadFile("../../docs/reference/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	names := func(before, text string) (found []string) {
		for _, match := range regexp.MustCompile(before+`(icemirror_\w+)`).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		slices.Sort(found)
		return slices.Compact(found)
	}
	if got, want := names("# TYPE ", served), names("`", string(manual)); !slices.Equal(got, want) {
		t.Errorf("served %v\ndocumented %v", got, want)
	}
}

func TestRoutesOnlyRead(t *testing.T) {
	s := &scene{}
	m := New(s)
	expect := func(method, path string, want int) {
		t.Helper()
		if code, _ := request(m, method, path); code != want {
			t.Errorf("%s %s: %d, want %d", method, path, code, want)
		}
	}
	expect(http.MethodGet, "/healthz", http.StatusOK)
	expect(http.MethodGet, "/readyz", http.StatusServiceUnavailable)
	expect(http.MethodGet, "/", http.StatusOK)
	s.set(table("*", status.Failed))
	for _, path := range []string{"/", "/metrics", "/healthz", "/readyz", status.Route, "/assets/page.css"} {
		expect(http.MethodGet, path, http.StatusOK)
		expect(http.MethodPost, path, http.StatusMethodNotAllowed)
	}
	expect(http.MethodGet, "/page.html", http.StatusNotFound)
}

func TestALargeEstateSharesItsReportAndHasSeriesForEachKindOfTrouble(t *testing.T) {
	tables := many(manyTables + 1)
	for i := range 2 * tablesPerKind {
		tables[i].State = status.Dropped
	}
	tables[9000].State = status.Diverged
	tables[9001].Verification = status.Verification{Time: time.Now().Add(-time.Hour), Verdict: report.Pass}
	tables[9002].Verification = status.Verification{Time: time.Now(), Verdict: report.Pass}
	tables[9003].LagAsOf = time.Now()
	synctest.Test(t, func(t *testing.T) {
		s := &scene{tables: tables}
		m := New(s)
		body := expectMetrics(t, m, []string{
			`icemirror_tables{protection="protected"} 9000`, `icemirror_tables_with_problem{kind="dropped"} 1000`,
			`icemirror_table_problem{kind="diverged",table="s.t9000"} 1`, `last_verification_timestamp_seconds{table="s.t9001"}`,
			"icemirror_tables_polled_late 1\n",
		}, []string{"s.t9002"})
		if got := strings.Count(body, "\nicemirror_table_protected{"); got != tablesPerKind+2 {
			t.Errorf("%d tables have series", got)
		}
		m.subject.Report()
		s.set()
		shared := len(m.subject.Report().Tables)
		time.Sleep(3 * time.Second)
		if later := len(m.subject.Report().Tables); shared != len(tables) || later != 0 {
			t.Errorf("reports of %d tables, and then of %d", shared, later)
		}
	})
}

func TestALargeEstatesAlertsComeInTimeAndItsPagesAreNoOlder(t *testing.T) {
	receive(t, func(t *testing.T, r *receiver) {
		tables := many(manyTables + 1)
		for _, step := range []struct {
			state  status.State
			detail string
		}{{status.Diverged, "diverged"}, {status.InSync, "no longer diverged; the state is in-sync"}} {
			time.Sleep(1500 * time.Millisecond)
			r.subject.Report()
			tables = slices.Clone(tables)
			tables[7].State = step.state
			r.set(tables...)
			changed := time.Now()
			time.Sleep(2 * time.Second)
			if shown := r.subject.Report(); shown.Find("s.t0007").State != step.state {
				t.Errorf("the pages do not show %s", step.state)
			}
			posted := r.show(tables...)
			if len(posted) != 1 || len(posted[0].Events) != 1 {
				t.Fatalf("%+v", posted)
			}
			if e := posted[0].Events[0]; !strings.Contains(e.Detail, step.detail) || e.Time.Sub(changed) > 2*time.Second {
				t.Errorf("%+v, after a change at %s", e, changed)
			}
		}
	})
}

func TestAChartKeepsTheLagOfATableThatStayedProtected(t *testing.T) {
	receive(t, func(t *testing.T, r *receiver) {
		behind, calm := table("s.t", status.Behind), table("s.t", status.InSync)
		behind.BehindSince, calm.LagSeconds = time.Now(), new(0.0)
		r.show(calm)
		if r.console.Charts(&calm) {
			t.Error("a table with no lag has a track")
		}
		r.show(behind)
		r.show(calm)
		if !r.console.Charts(&calm) {
			t.Error("the lag was not recorded, or has been forgotten")
		}
	})
}

func TestTheJSONIsTheWholeReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{}
		s.set(append(many(2), table(hostile, status.Failed))...)
		want, err := json.Marshal(s.Report())
		if _, got := request(New(s), http.MethodGet, status.Route); err != nil || got != string(want)+"\n" {
			t.Errorf("got %s\nwant %s (%v)", got, want, err)
		}
	})
}
