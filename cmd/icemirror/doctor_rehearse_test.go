package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/glue/gluetest"
	"github.com/icemirror/icemirror/internal/catalog/rest/resttest"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/doctor"
	"github.com/icemirror/icemirror/internal/rehearse"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// smallParts makes a file of 6 MiB a large one.
const smallParts = "transfer: {memory: 8MiB}\n"

// stage is a pair with one replicated table, on which rehearsals run.
type stage struct {
	*passtest.Pair
	t      *testing.T
	config string
	// before is what both sides held at first.
	before map[string]string
	// onStore and onCatalog stand in the way of a rehearsal's calls, and onStep is told of each step that ends.
	onStore   func(side string, call observe.Call) error
	onCatalog func(side, op string, proceed func() error) error
	onStep    func(name string)
}

func newStage(t *testing.T) *stage {
	s := &stage{Pair: passtest.New(t), t: t}
	t.Setenv("TMPDIR", s.Folder)
	s.config = s.ConfigFile(smallParts)
	s.Table("sales.orders", tabletest.Options{}).Append(3)
	expect(t, 0, "sync", "-c", s.config)
	s.before = s.contents()
	s.behave()
	return s
}

func (s *stage) behave() {
	s.onStore = func(string, observe.Call) error { return nil }
	s.onCatalog = func(_, _ string, proceed func() error) error { return proceed() }
	s.onStep = func(string) {}
}

// contents returns each file's digest and each table's pointer, apart from the reports of rehearsals.
func (s *stage) contents() map[string]string {
	all, ctx := map[string]string{}, s.t.Context()
	for _, side := range []passtest.Side{s.Source, s.Destination} {
		must(s.t, filepath.WalkDir(strings.TrimPrefix(side.Warehouse, "file://"), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || filepath.Base(filepath.Dir(path)) == "rehearsals" {
				return err
			}
			content, err := os.ReadFile(path)
			all[path] = store.SHA256(content)
			return err
		}))
		namespaces, err := side.Catalog.Namespaces(ctx)
		must(s.t, err)
		for _, namespace := range namespaces {
			all[fmt.Sprint(side.Warehouse, namespace)] = "a namespace"
			entries, err := side.Catalog.List(ctx, namespace)
			must(s.t, err)
			for _, entry := range entries {
				pointer, err := side.Catalog.Load(ctx, entry.Name)
				must(s.t, err)
				all[side.Warehouse+" "+entry.Name.String()] = pointer.Location
			}
		}
	}
	return all
}

func (s *stage) expectAsBefore() {
	s.t.Helper()
	if diff := cmp.Diff(s.before, s.contents()); diff != "" {
		s.t.Errorf("the sides differ (-before +after):\n%s", diff)
	}
}

// stepWriter calls onStep while the rehearsal waits for its line to be written.
type stepWriter struct {
	bytes.Buffer
	*stage
}

func (w *stepWriter) Write(line []byte) (int, error) {
	if words := strings.Fields(string(line)); len(words) > 1 && words[0] == string(doctor.OK) {
		w.onStep(words[1])
	}
	return w.Buffer.Write(line)
}

func (s *stage) rehearse(ctx context.Context, code int) outcome {
	s.t.Helper()
	ctx = app.WithWrappers(ctx, app.Wrappers{
		Store: func(side string, files store.Store) store.Store {
			return observe.Intercept(files, func(call observe.Call, proceed func() error) error {
				if err := s.onStore(side, call); err != nil {
					return err
				}
				return proceed()
			})
		},
		Catalog: func(side string, c catalog.Catalog) catalog.Catalog {
			spied := &passtest.Catalog{Catalog: c}
			spied.Intercept(func(op string, _ catalog.Name, proceed func() error) error { return s.onCatalog(side, op, proceed) })
			return struct {
				catalog.Catalog
				catalog.NamespaceDropper
			}{spied, c.(catalog.NamespaceDropper)}
		},
	})
	out, root := &stepWriter{stage: s}, newRoot()
	root.SetArgs([]string{"doctor", "--rehearse", "sales", "--yes", "-c", s.config})
	root.SetOut(out)
	root.SetErr(out)
	if got := execute(ctx, root); got != code {
		s.t.Fatalf("exit %d, want %d\n%s", got, code, &out.Buffer)
	}
	return outcome{code: code, stdout: out.String()}
}

func TestARehearsalTouchesNothingElse(t *testing.T) {
	s := newStage(t)
	var inParts atomic.Bool
	s.onStore = func(side string, call observe.Call) error {
		reads := slices.Contains([]observe.Op{observe.Open, observe.Stat, observe.List, observe.Folders}, call.Op)
		if !reads && pattern.RehearsalIn(call.Path) == "" {
			t.Errorf("%s %s", call.Op, call.Path)
		}
		if side == "destination" && call.Op == observe.Commit && strings.HasSuffix(call.Path, ".parquet") {
			inParts.Store(true)
		}
		return nil
	}
	s.rehearse(t.Context(), 0).says(t, "0 failures", "0 skipped", "Report: ")
	s.expectAsBefore()
	if !inParts.Load() {
		t.Error("no data file was sent in parts")
	}
}

func TestOtherCommandsDoNotSeeARehearsal(t *testing.T) {
	s := newStage(t)
	onward := filepath.Join(s.Folder, "onward.yaml")
	must(t, os.WriteFile(onward, []byte(`source: {catalog: {uri: "sqlite:///destination.db"}}
destination: {catalog: {uri: "sqlite:///far.db"}, warehouse: far}
tables: ["*"]`), 0o600))
	look := func() {
		for _, command := range []string{"sync", "status", "verify", "promote --dry-run --quiet-for 0s", "failback --dry-run", "prune --yes",
			"report period --from 2020-01-01 --to " + time.Now().Add(time.Second).Format(time.RFC3339), "sync -c " + onward} {
			got := invoke(t.Context(), "", append([]string{"-c", s.config, "--json"}, strings.Fields(command)...)...)
			if said := got.stdout + got.stderr; got.code != 0 && !strings.HasPrefix(command, "report") || got.stdout == "" ||
				strings.Contains(said, "rehearsal") {
				t.Errorf("%s: exit %d\n%s", command, got.code, said)
			}
		}
	}
	looks := 0
	s.onStep = func(name string) {
		if name == "failback" || name == "clean-up" {
			looks++
			look()
		}
	}
	if s.rehearse(t.Context(), 0); looks != 2 {
		t.Errorf("looked %d times", looks)
	}
}

func TestARehearsalAsksFirst(t *testing.T) {
	s := newStage(t)
	args := []string{"doctor", "--rehearse", "sales", "-c", s.config}
	for answer, code := range map[string]int{"n\n": 1, "": 2} {
		if got := invoke(t.Context(), answer, args...).says(t, "Write to the source", s.Source.Warehouse); got.code != code {
			t.Errorf("answered %q, it gave %+v", answer, got)
		}
	}
	plan := decode[rehearse.Report](t, expect(t, 0, append(args, "--dry-run", "--json")...))
	if !plan.DryRun || len(plan.Plan) == 0 || len(plan.Checks) > 0 || len(plan.Files) > 0 {
		t.Errorf("the plan is %+v", plan)
	}
	s.expectAsBefore()

	folder := t.TempDir()
	done := decode[rehearse.Report](t, invoke(t.Context(), "y\n", append(args, "--json", "--report", folder)...))
	content, err := os.ReadFile(filepath.Join(folder, pattern.RehearsalIn(done.Source)+".json"))
	must(t, err)
	var stored rehearse.Report
	must(t, json.Unmarshal(content, &stored))
	if !done.OK || done.DryRun || len(done.Files) != 2 || !slices.Equal(stored.Checks, done.Checks) {
		t.Errorf("it printed %+v\nand stored %+v", done, stored)
	}
	s.expectAsBefore()
}

func TestRehearsalUsage(t *testing.T) {
	s := newStage(t)
	for _, args := range []string{"--yes", "--dry-run", "--location x", "--rehearse=", "--rehearse sales.*", "--rehearse sales --read-only"} {
		expect(t, 2, append([]string{"doctor", "-c", s.config}, strings.Fields(args)...)...)
	}
	expect(t, 1, "doctor", "-c", s.config, "--rehearse", "empty", "--yes").says(t, "failed   plan", "--location")
	s.expectAsBefore()
}

func TestARehearsalBeforeTheFirstSync(t *testing.T) {
	pair := passtest.New(t)
	pair.Table("sales.orders", tabletest.Options{})
	s := &stage{Pair: pair, t: t, config: pair.ConfigFile(smallParts)}
	s.behave()
	s.stopEarly().says(t, "ok       clean-up")
	s.behave()
	s.rehearse(t.Context(), 0).says(t, "0 warnings")
	if namespaces, err := s.Destination.Catalog.Namespaces(t.Context()); len(namespaces) > 0 || err != nil {
		t.Errorf("the destination has the namespaces %q: %v", namespaces, err)
	}
}

func TestARehearsalWritesNothingAtTheSourceIfACatalogIsDown(t *testing.T) {
	s := newStage(t)
	s.onCatalog = func(side, _ string, proceed func() error) error {
		if side == "destination" {
			return errors.New("connection refused")
		}
		return proceed()
	}
	s.rehearse(t.Context(), 1).says(t, "failed   plan", "destination catalog: connection refused", "Report: ")
	s.expectAsBefore()
}

func TestAnInterruptedRehearsalClearsUp(t *testing.T) {
	for _, step := range []string{"create", "failback"} {
		s := newStage(t)
		ctx, interrupt := context.WithCancel(t.Context())
		s.onStep = func(name string) {
			if name == step {
				interrupt()
			}
		}
		s.rehearse(ctx, int(exitInterrupted)).says(t, "1 failure", "was interrupted", "skipped  prune", "ok       clean-up", "Report: ")
		interrupt()
		s.expectAsBefore()
	}
}

// kill leaves what a rehearsal would that died once a stranded table's files were written, and before it was registered.
func (s *stage) kill() {
	var doomed, dead atomic.Bool
	errDead := errors.New("killed")
	s.onStep = func(name string) { doomed.Store(name == "strand") }
	s.onStore = func(string, observe.Call) error {
		if dead.Load() {
			return errDead
		}
		return nil
	}
	s.onCatalog = func(_, op string, proceed func() error) error {
		if dead.Load() || doomed.Load() && op == "create" {
			dead.Store(true)
			return errDead
		}
		return proceed()
	}
	s.rehearse(s.t.Context(), 1).says(s.t, "failed   failback", "failed   clean-up", "Left behind: ")
	s.behave()
}

// stopEarly lets a rehearsal remove leftovers, and do little else.
func (s *stage) stopEarly() outcome {
	s.t.Helper()
	s.onCatalog = func(_, op string, proceed func() error) error {
		if op == "create" {
			return catalog.ErrDenied
		}
		return proceed()
	}
	return s.rehearse(s.t.Context(), 1).says(s.t, "failed   create", "the grants that docs/reference/rights.md lists")
}

func (s *stage) editRecord(edit func(record map[string]any)) {
	paths, _ := filepath.Glob(filepath.Join(s.Folder, "destination/_icemirror/rehearsals/*/places.json"))
	if len(paths) != 1 {
		s.t.Fatalf("the records are %q", paths)
	}
	content, err := os.ReadFile(paths[0])
	must(s.t, err)
	var record map[string]any
	must(s.t, json.Unmarshal(content, &record))
	edit(record)
	content, _ = json.Marshal(record)
	must(s.t, os.WriteFile(paths[0], content, 0o600))
}

func TestAKilledRehearsalIsClearedUpByTheNext(t *testing.T) {
	s := newStage(t)
	s.kill()
	notes, _ := filepath.Glob(filepath.Join(s.Folder, "destination/_icemirror/rehearsals/*/folders"))
	id := pattern.RehearsalIn(notes[0])
	for i, wrong := range []string{s.Source.Warehouse, s.Source.Warehouse + "/" + id + "/..", ""} {
		must(t, os.WriteFile(filepath.Join(notes[0], fmt.Sprint(i, ".json")), fmt.Appendf(nil, `{"side": "source", "path": %q}`, wrong), 0o600))
	}
	expect(t, 0, "doctor", "-c", s.config).says(t, "has left tables or files")
	expect(t, 0, "doctor", "-c", s.config, "--rehearse", "sales", "--dry-run").says(t, "It first removes")
	s.stopEarly().says(t, "ok       leftovers")
	s.expectAsBefore()
}

func TestAnotherMachinesRehearsalStaysUntilItIsOld(t *testing.T) {
	s := newStage(t)
	s.kill()
	t.Setenv("TMPDIR", t.TempDir())
	left := s.contents()
	s.stopEarly().says(t, "it may still be running")
	if !maps.Equal(left, s.contents()) {
		t.Error("its tables or files were changed")
	}

	var catalogs any
	s.editRecord(func(record map[string]any) {
		catalogs = record["catalogs"]
		record["started"], record["catalogs"] = "2020-01-01T00:00:00Z", "others"
	})
	s.stopEarly().says(t, "it used other catalogs")
	s.editRecord(func(record map[string]any) { record["catalogs"] = catalogs })
	s.stopEarly().says(t, "ok       leftovers")
	s.expectAsBefore()
}

func TestARunningRehearsalIsLeftAlone(t *testing.T) {
	s := newStage(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	s.onStep = func(name string) {
		if name == "create" {
			s.editRecord(func(record map[string]any) { record["started"] = "2020-01-01T00:00:00Z" })
			expect(t, 0, "doctor", "-c", s.config, "--rehearse", "sales", "--dry-run").says(t, "it may still be running")
			interrupt()
		}
	}
	s.rehearse(ctx, int(exitInterrupted))
}

func TestARehearsalsTableThatCannotBeDroppedKeepsItsFiles(t *testing.T) {
	s := newStage(t)
	s.onCatalog = func(side, op string, proceed func() error) error {
		if side == "source" && op == "drop" {
			return catalog.ErrDenied
		}
		return proceed()
	}
	got := s.rehearse(t.Context(), 1).says(t, "failed   clean-up", "Left behind: the table sales."+pattern.RehearsalPrefix)
	left := tabletest.Open(t, s.Disk, s.Source.Catalog.Catalog, s.Name("sales."+pattern.RehearsalIn(got.stdout)))
	if len(left.Files().Data) == 0 {
		t.Error("the table has no files")
	}
	s.stopEarly()
	s.expectAsBefore()
}

func TestARehearsalThatCouldNotClearUpMakesNothing(t *testing.T) {
	for _, denied := range []string{"source", "destination"} {
		s := newStage(t)
		s.onStore = func(side string, call observe.Call) error {
			if side == denied && call.Op == observe.Delete {
				return store.ErrDenied
			}
			return nil
		}
		s.rehearse(t.Context(), 1).says(t, "failed   "+denied+".files", "skipped  create")
		s.expectAsBefore()
	}
}

func TestARehearsalNoticesACommitThatWasLost(t *testing.T) {
	s := newStage(t)
	var losing atomic.Bool
	s.onStep = func(name string) { losing.Store(name == "promote") }
	s.onCatalog = func(_, op string, proceed func() error) error {
		if losing.Load() && op == "swap" {
			return nil
		}
		return proceed()
	}
	s.rehearse(t.Context(), 1).says(t, "failed   write", "rows, and should have")
	s.expectAsBefore()
}

func TestRehearsalOnOtherCatalogs(t *testing.T) {
	with := func(kind string, props map[string]string) map[string]string {
		props["type"] = kind
		return props
	}
	for name, start := range map[string]func(t *testing.T, warehouse string) map[string]string{
		"hadoop": func(_ *testing.T, warehouse string) map[string]string {
			return with("hadoop", map[string]string{"warehouse": warehouse})
		},
		"glue": func(t *testing.T, _ string) map[string]string {
			server := gluetest.Start(t)
			server.Follow(gluetest.Rules{Enrol: []string{"compaction"}, Deny: []string{"CreateTableOptimizer", "UpdateTableOptimizer"}})
			return with("glue", server.Properties)
		},
		"rest": func(t *testing.T, _ string) map[string]string {
			return with("rest", resttest.Start(t, resttest.Options{}).Props())
		},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			source, destination := filepath.Join(folder, "source"), filepath.Join(folder, "destination")
			must(t, errors.Join(os.Mkdir(source, 0o700), os.Mkdir(destination, 0o700)))
			from, _ := json.Marshal(start(t, source))
			to, _ := json.Marshal(start(t, destination))
			config := filepath.Join(folder, "icemirror.yaml")
			text := fmt.Sprintf("source: {catalog: %s}\ndestination: {catalog: %s, warehouse: %q}\n", from, to, destination)
			must(t, os.WriteFile(config, []byte(text+"tables: [{match: sales.*, as: dr.*}]\n"+smallParts), 0o600))

			args := []string{"doctor", "-c", config, "--rehearse", "sales", "--yes", "--json", "--location", filepath.Join(source, "sales")}
			done := decode[rehearse.Report](t, expect(t, 0, args...))
			// In Glue new databases stay, and here a sync goes on without the right to turn compaction off.
			syncWarns := slices.ContainsFunc(done.Checks, func(f doctor.Finding) bool { return f.Check == "sync" && f.Status == doctor.Warning })
			if glue := name == "glue"; !strings.HasPrefix(done.Replica, "dr.") || glue != (len(done.LeftBehind) > 0) || glue != syncWarns {
				t.Errorf("it printed %+v", done)
			}
			must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
				if pattern.RehearsalIn(path) != "" && "file://"+path != done.Files[0] {
					t.Errorf("%s stays", path)
				}
				return err
			}))
		})
	}
}

func TestRehearsalOnVendedCredentialsAlone(t *testing.T) {
	for _, profile := range []resttest.Profile{resttest.Polaris, resttest.Lakekeeper} {
		t.Run(string(profile), func(t *testing.T) {
			v := newVended(t, profile)
			config, err := os.ReadFile(v.config)
			must(t, err)
			must(t, os.WriteFile(v.config, append(config, smallParts...), 0o600))
			before := v.source.paths()
			got := v.run(0, "doctor", "--rehearse", "sales", "--yes").says(t, "0 skipped", "warning  source.uploads")
			after, left := v.source.paths(), v.destination.paths()
			if !slices.Equal(before, after) || len(left) != 1 || strings.Contains(got.stdout, "Left behind") {
				t.Errorf("the source has %q, and the destination %q\n%s", after, left, got.stdout)
			}
		})
	}
}
