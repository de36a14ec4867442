package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/replicate"
)

func printed(t *testing.T, p *page) string {
	var out strings.Builder
	must(t, p.print(&out, &out))
	return out.String()
}

func TestWhatTablesShareIsSaidOnce(t *testing.T) {
	refused := func(table, path string) *entry {
		text := "read " + path + ": cannot connect:\n\tport 9000: refused\n\tport 9000: refused"
		return &entry{table: table, status: "failed", urgency: failing, problem: text}
	}
	held := func(table, argument string) *entry {
		return &entry{table: table, status: "held", urgency: failing, problem: "run `icemirror release " + argument + "`", notes: []string{"shared"}}
	}
	got := printed(t, &page{entries: []*entry{
		refused("s.a", "s3://b/a.avro"), refused("s.b", "s3://b/b.avro"), refused("s.c", "s3://b/a.avro"),
		held("s.d", "s.d"), held("s.my table", "'s.my table'"),
		{table: "s.e", status: "failed", urgency: failing, problem: "read s3://b/e.avro: access denied"},
		{table: "s.f", status: "synced", notes: []string{"its own"}},
	}})
	want := `s.a         failed
s.b         failed
s.c         failed
s.d         held  [1]
s.my table  held  [1]
s.e         failed
s.f         synced
  its own

[1] 2 tables: shared
s.e: read s3://b/e.avro: access denied
One cause for 2 tables (s.d, s.my table):
  run ` + "`icemirror release TABLE`" + `
One cause for 3 tables (s.a, s.b, s.c):
  s.a: read s3://b/a.avro: cannot connect: port 9000: refused
  s.b: the same, with s3://b/b.avro
  s.c: the same

7 tables: 4 failed, 2 held, 1 synced. This needs attention.
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWhatNeedsAttentionAmongManyTablesIsOnTheLastScreen(t *testing.T) {
	results := make([]replicate.Result, 10000)
	for i := range results {
		results[i] = replicate.Result{Table: fmt.Sprintf("s.t%d", i), Status: replicate.Unchanged}
		if i%2 == 1 {
			results[i].Status, results[i].Error = replicate.Failed, fmt.Sprintf("read s3://b/t%d/v1.json: connection refused", i)
		}
	}
	results[0].Alerts = []string{"it lost 90% of its rows"}
	results[1].Error = "the source lacks s3://b/t1/lost.parquet"
	text := printed(t, describeSync(results, false))
	lines := strings.Split(text, "\n")
	outcome{stdout: strings.Join(lines[len(lines)-24:], "\n")}.says(t, "lost.parquet", "One cause for 4,999 tables", "and 4,989 more tables",
		"10,000 tables: 5,000 failed, 5,000 unchanged. This needs attention.", "A guard has raised an alert: s.t0.")
	if strings.Count(text, "connection refused") != 1 || strings.LastIndex(text, "  unchanged") > strings.Index(text, "  failed") {
		t.Error("the cause is repeated, or the failures do not come last")
	}
}

func TestWorkThatIsLeftAtExitCodeZeroDoesNotReadAsDone(t *testing.T) {
	promote, _, err := newRoot().Find([]string{"promote"})
	must(t, err)
	typed := commandLine{promote}
	ended := func(status replica.Status) replica.Outcome { return replica.Outcome{Table: "s.t", Status: status} }
	ungranted := &recovery.Result{Outcome: ended(recovery.Promoted), Loss: &report.Loss{}, Access: access.NotChanged("s.t", errors.New("denied"))}
	erased := &retention.Result{Outcome: ended(retention.Pruned), StillHeld: []string{"a pin"}}
	for words, p := range map[string]*page{
		"Access is not as it should be: s.t.\nNext, to set the grants right:\n  icemirror access apply": describeRecovery(
			recoveryOutput{Tables: []*recovery.Result{ungranted}}, typed),
		"The rows are not all gone": describePrune(pruneOutput{Tables: []*retention.Result{erased}}, typed),
		"Only at the destination": describeFailback(
			failbackOutput{Tables: []*failback.Result{{Outcome: ended(failback.LeftBehind)}}}, typed),
	} {
		outcome{stdout: printed(t, p)}.says(t, "This needs attention.\n"+words)
	}
}

// nextCommand has a shell split the command that the output ends with.
func nextCommand(t *testing.T, o outcome) []string {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(o.stdout), "\n")
	words, err := exec.CommandContext(t.Context(), "sh", "-c", `icemirror() { printf '%s\n' "$@"; }; `+lines[len(lines)-1]).Output()
	if err != nil {
		t.Fatalf("%v: this ends with no command:\n%s", err, o.stdout)
	}
	return strings.Split(strings.TrimSpace(string(words)), "\n")
}

func TestPastingEachNextCommandLeadsThroughAnOutage(t *testing.T) {
	n := newIncident(t, "'*'", "")
	const odd = "-it's.a $(table)"
	table := n.Table(odd, tabletest.Options{})
	table.Append(1)
	n.run(0, "sync")
	got := expect(t, 0, "promote", "-c", n.config, "--without-source", "--reason", "it's down", "--dry-run", "--yes", "--", odd)
	for _, want := range []string{"1 would be promoted", "1 promoted", "1 would be following", "1 following", "1 finished", "3 tables: "} {
		got.says(t, want)
		next := nextCommand(t, got)
		if got = invoke(t.Context(), "y\n", next...); got.code != 0 || strings.Contains(strings.Join(next, " "), "--yes") {
			t.Fatalf("%q: exit code %d\n%s%s", next, got.code, got.stdout, got.stderr)
		}
	}
	got.says(t, "All 3 tables are protected")
	for _, want := range []string{"3 tables: 3 passed", "All 3 tables are protected", "recovered in"} {
		got = expect(t, 0, nextCommand(t, got)...).says(t, want)
	}
}

func TestTheCommandAfterADryRunGoesBackToTheSameTime(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	next := nextCommand(t, n.run(0, "restore sales.orders --at 1ms --dry-run"))
	if _, err := time.Parse(time.RFC3339Nano, next[3]); err != nil || next[2] != "--at" {
		t.Errorf("%q: %v", next, err)
	}
}

func TestAnOutagesCauseIsSaidOnce(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.config = n.configFor("absent/source", "destination", "sales.*", "")
	for _, step := range []struct {
		code int
		line string
	}{{1, "sync"}, {0, "status"}, {1, "verify"}, {1, "promote --planned --yes"}, {0, "promote --yes"}, {1, "failback --yes"}} {
		got := n.run(step.code, step.line)
		if text := got.stdout + got.stderr; strings.Count(text, "no catalog is there") != 1 {
			t.Errorf("%s printed:\n%s", step.line, text)
		}
		must(t, parseWords(nextCommand(t, got)))
	}
}

func TestSyncSaysThatAnIdleTableIsPaused(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.run(0, "pause sales.orders --reason attack")
	n.run(0, "sync").says(t, "sales.orders  paused", "paused: attack", "2 tables: 1 paused, 1 unchanged.")
}

func TestOneReleaseEndsAPauseAndARestore(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	n.run(0, "pause")
	n.run(0, "restore sales.orders --at 0s --yes")
	n.lines.Purge()
	n.Table(linesTable, tabletest.Options{}).Append(1)
	n.orders.Append(1)
	n.run(0, "release sales.orders --yes")
	n.run(0, "sync sales.orders")
	n.expectRows(n.Destination, ordersTable, n.orders.Rows())

	// That another table has taken the name is a decision of its own.
	n.run(0, "release --paused --yes")
	n.run(1, "sync sales.lines")
	n.run(0, "pause sales.lines")
	n.run(0, "release sales.lines --yes").says(t, "This needs attention", "Still held for an earlier reason: sales.lines")
}

func TestACommandBesideAReplicatorDoesNotWarnOfTheStateFile(t *testing.T) {
	n := newIncident(t, "sales.*", "")
	index, err := ledger.OpenIndex(strings.TrimSuffix(n.config, filepath.Ext(n.config)) + ".db")
	must(t, err)
	defer index.Close()
	n.run(0, "sync").lacks(t, "state file")
	n.run(0, "sync --verbose").says(t, "another icemirror has the state file")
}

func TestAFailbackNamesTheSidesAsTheConfigDoes(t *testing.T) {
	n := newIncident(t, ordersTable, "")
	promoted := n.failOver()
	before := promoted.Files().Data
	promoted.Append(1)
	added := slices.DeleteFunc(promoted.Files().Data, func(path string) bool { return slices.Contains(before, path) })[0]
	inTheWay := strings.TrimPrefix(n.orders.Location()+strings.TrimPrefix(added, promoted.Location()), "file://")
	must(t, os.WriteFile(inTheWay, []byte("other bytes"), 0o600))
	n.run(1, "failback --yes").says(t, "at the source: ", inTheWay).lacks(t, "at the destination")

	must(t, os.Remove(inTheWay))
	must(t, os.Remove(strings.TrimPrefix(added, "file://")))
	n.run(1, "failback --yes").says(t, "the destination lacks "+added)
}
