//go:build interop

package deploy_test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/internal/test/testbed"
)

// admin may do anything. It stands for the engines, and for the test's own looks.
const admin = "admin"

// login returns the properties of an identity that has exactly these policies.
type login func(policies ...string) map[string]string

func always(props map[string]string) login { return func(...string) map[string]string { return props } }

// site is one side of a config.
type site struct {
	warehouse        string
	catalog, storage login
}

func hadoopSite(warehouse string, storage login) site {
	return site{warehouse, always(map[string]string{"type": "hadoop", "warehouse": warehouse}), storage}
}

func localSite(t *testing.T, catalog func(warehouse string) login) site {
	warehouse := "file://" + t.TempDir()
	return site{warehouse, catalog(warehouse), always(map[string]string{})}
}

func (s site) open(t *testing.T, policies ...string) replica.Destination {
	t.Helper()
	side := config.Destination{Catalog: s.catalog(policies...), Storage: s.storage(policies...), Warehouse: s.warehouse}
	link, err := app.Open(t.Context(), &config.Config{Destination: side}, app.Options{})
	must(t, err)
	t.Cleanup(func() { _ = link.Close() })
	return link.Destination
}

// job is a row of the first table in docs/reference/rights.md.
type job struct{ source, destination []string }

var (
	replicating = job{[]string{"source-reader"}, []string{"replicator"}}
	auditing    = job{[]string{"source-reader"}, []string{"auditor"}}
	drilling    = job{[]string{"source-reader"}, []string{"driller"}}
	pruning     = job{[]string{"source-reader"}, []string{"pruner"}}
	promoting   = job{[]string{"source-reader"}, []string{"promoter"}}
	failingBack = job{[]string{"source-failback"}, []string{"failback"}}
	rehearsing  = job{[]string{"source-failback", "source-rehearsal"}, []string{"replicator", "pruner"}}
)

// world is two sites, between which jobs run.
type world struct {
	t                   *testing.T
	source, destination site
}

// try runs a command with a job's rights, and returns its output and exit code.
func (w world) try(j job, command string) (stdout, stderr string, code int) {
	w.t.Helper()
	type section = map[string]any
	text, err := json.Marshal(section{
		"source": section{"catalog": w.source.catalog(j.source...), "storage": w.source.storage(j.source...)},
		"destination": section{
			"catalog": w.destination.catalog(j.destination...), "storage": w.destination.storage(j.destination...),
			"warehouse": w.destination.warehouse,
		},
		"tables": []section{{"match": "sales.*", "group": "shop"}}, "retain": "0s",
		// Files of 6 MiB then go in parts.
		"transfer": section{"memory": "8MiB"},
	})
	must(w.t, err)
	folder := w.t.TempDir()
	file := write(w.t, filepath.Join(folder, "icemirror.yaml"), string(text))
	cmd := testbed.Command(testbed.Binary(w.t), append(strings.Fields(command), "-c", file)...)
	var out, log strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &log
	cmd.Env = append(cmd.Env, "TMPDIR="+folder)
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	return out.String(), log.String(), cmd.ProcessState.ExitCode()
}

// do fails the test unless each command passes, with no word of a denial.
func (w world) do(j job, commands ...string) (stdout string) {
	w.t.Helper()
	for _, command := range commands {
		out, log, code := w.try(j, command)
		if stdout = out; code != 0 || strings.Contains(out+log, "denied") {
			w.t.Fatalf("as %v, icemirror %s: exit %d\n%s%s", j, command, code, out, log)
		}
	}
	return stdout
}

func sales(table string) catalog.Name {
	return catalog.Name{Namespace: []string{"sales"}, Table: table}
}

var orders = sales("orders")

func (w world) create(name catalog.Name) {
	at := w.source.open(w.t, admin)
	folder := uri.Join(at.Warehouse, name.Levels()...)
	if at.Managed() {
		placed, err := at.Place(w.t.Context(), name, "")
		must(w.t, err)
		folder = placed.Folder
	}
	table := tabletest.New(w.t, at.Store, folder, tabletest.Options{Catalog: at.Catalog, Name: name})
	table.DeletePositions(table.Append(3)[0])
}

// doEachJob takes two tables through a recovery, each step with the policy of its job alone.
func (w world) doEachJob() {
	t := w.t
	source, destination := w.source.open(t, admin), w.destination.open(t, admin)
	on := func(side replica.Destination) *tabletest.Table {
		return tabletest.Open(t, side.Store, side.Catalog, orders)
	}
	w.create(orders)
	w.create(sales("lines"))
	w.do(replicating, "sync")
	on(source).Append(1)
	if err := source.Catalog.Rename(t.Context(), sales("lines"), sales("items")); !errors.Is(err, catalog.ErrUnsupported) {
		must(t, err)
	}
	w.do(replicating, "sync")
	// It warns that this identity may not delete.
	if out, log, code := w.try(replicating, "doctor"); code != 0 {
		t.Fatalf("doctor: exit %d\n%s%s", code, out, log)
	}
	w.do(auditing, "verify", "verify --level rows", "status")
	if !destination.Managed() {
		w.do(drilling, "drill", "drill --keep", "drill --clean --yes")
	} else if out, log, _ := w.try(drilling, "drill"); !strings.Contains(out, "  incomplete") || strings.Contains(out+log, "denied") {
		t.Errorf("a drill with no clone printed:\n%s%s", out, log)
	}
	w.do(promoting, "restore sales.* --at 0s --as before.*", "restore sales.* --at 0s --yes", "release sales.* --yes")
	w.do(promoting, "promote --yes --quiet-for 0s")
	on(destination).Append(1)
	w.do(promoting, "promote --undo --yes", "promote --yes --without-source")
	on(destination).Append(2)
	on(source).Append(1)
	want := on(destination).Rows()
	if out := w.do(failingBack, "failback --yes", "failback --finish --yes"); !strings.Contains(out, "icemirror_stranded.") {
		t.Errorf("no commit was stranded:\n%s", out)
	}
	if diff := cmp.Diff(want, on(source).Rows()); diff != "" {
		t.Errorf("the source's rows differ (-want +got):\n%s", diff)
	}
	on(source).Append(1)
	w.do(replicating, "sync")
	if out := w.do(pruning, "prune --yes"); !strings.Contains(out, "pruned") {
		t.Errorf("nothing was pruned:\n%s", out)
	}
	w.do(promoting, "pause", "release --paused --yes")
	if !destination.Managed() {
		// The pruner may not write the erasure's report, and is warned of that.
		if out, log, code := w.try(pruning, "prune sales.orders --erase --reason asked --yes"); code != 0 {
			t.Errorf("an erasure: exit %d\n%s%s", code, out, log)
		}
	}
	w.do(auditing, "verify --level rows")
}

func (w world) rehearse() (stdout string) {
	defer w.expectNoRehearsalsFiles()
	return w.do(rehearsing, "doctor --rehearse sales --yes")
}

func (w world) expectNoRehearsalsFiles() {
	for _, s := range []site{w.source, w.destination} {
		paths, err := store.Paths(w.t.Context(), s.open(w.t, admin).Store, s.warehouse, "")
		must(w.t, err)
		for _, path := range paths {
			if id := pattern.RehearsalIn(path); id != "" && !strings.HasSuffix(path, "/rehearsals/"+id+".json") {
				w.t.Errorf("%s stays", path)
			}
		}
	}
}

// expectStorageLimits tries, with each policy, what the second table in docs/reference/rights.md does not give it.
func (w world) expectStorageLimits() {
	t := w.t
	for _, c := range []struct {
		site     site
		policies []string
		writes   bool
		deletes  bool
	}{
		{w.destination, replicating.destination, true, false},
		{w.destination, promoting.destination, true, false},
		{w.destination, failingBack.destination, true, false},
		{w.destination, auditing.destination, false, false},
		{w.destination, drilling.destination, false, false},
		{w.destination, pruning.destination, false, true},
		{w.source, replicating.source, false, false},
		{w.source, rehearsing.source, true, false},
	} {
		all, limited := c.site.open(t, admin), c.site.open(t, c.policies...).Store
		file := tabletest.Open(t, all.Store, all.Catalog, orders).Files().Data[0]
		beside := file + "." + c.policies[0]
		if err := limited.Put(t.Context(), beside, []byte("x"), store.CreateOnly); (err == nil) != c.writes || !isNilOr(err, store.ErrDenied) {
			t.Errorf("%s writing beside a data file: %v", c.policies, err)
		}
		if c.deletes {
			must(t, all.Store.Put(t.Context(), beside, []byte("x"), store.CreateOnly))
			file = beside
		}
		if err := limited.Delete(t.Context(), file); (err == nil) != c.deletes || !isNilOr(err, store.ErrDenied) {
			t.Fatalf("%s deleting %s: %v", c.policies, file, err)
		}
	}
}

// expectNoDrops fails the test if one of these policies can drop a real table.
func (w world) expectNoDrops(identities ...[]string) {
	for _, policies := range identities {
		at := w.destination
		if strings.HasPrefix(policies[0], "source-") {
			at = w.source
		}
		if err := at.open(w.t, policies...).Catalog.Drop(w.t.Context(), orders); !errors.Is(err, catalog.ErrDenied) {
			w.t.Fatalf("%s dropping a table: %v", policies, err)
		}
	}
}

func isNilOr(err, cause error) bool { return err == nil || errors.Is(err, cause) }

// documented returns, from the row for a policy in a section of docs/reference/rights.md, each further cell's words in backticks.
func documented(t *testing.T, section, policy string) (cells [][]string) {
	t.Helper()
	_, text, _ := strings.Cut(read(t, "../docs/reference/rights.md"), "## "+section+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	for line := range strings.Lines(text) {
		cells = nil
		for cell := range strings.SplitSeq(strings.Trim(line, "|\n"), "|") {
			cells = append(cells, strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune("`, ", r) }))
		}
		if strings.HasPrefix(line, "|") && slices.Contains(cells[0], policy) {
			return cells[1:]
		}
	}
	t.Fatalf("docs/reference/rights.md has no row for %s under %s", policy, section)
	return nil
}
