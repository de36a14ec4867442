// Package lifecycletest takes a table through its whole life between two catalogs, with the real commands and default settings.
// Its own clients write and read through each catalog, as an engine does. A step passes, or is in the table of refusals.
package lifecycletest

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/store"
)

// Command runs icemirror.
type Command func(t *testing.T, args ...string) (code int, stdout, stderr string)

// run is a story in progress.
type run struct {
	story
	t                   *testing.T
	command             Command
	source, destination *Site
	config              string
	name                catalog.Name
	step                string

	// incarnations has what each site must keep until the table is created again.
	incarnations map[*Site]string
	// properties are those that the source's table was given.
	properties map[string]string
	// earlier is the table as its second last recovery point has it, and latest as its last.
	earlier, latest contents
	promoted        bool
	// ended is set after a refusal that no later step can get past.
	ended bool
}

// Run tells the story in a namespace of its own. The sites may hold others, which must stand still meanwhile.
func (c Cell) Run(t *testing.T, command Command, source, destination *Site) {
	namespace := "sales_" + strings.ToLower(rand.Text()[:6]) + c.suffix
	r := &run{
		story: c.story, t: t, command: command, source: source, destination: destination,
		config:       filepath.Join(t.TempDir(), "icemirror.yaml"),
		name:         catalog.Name{Namespace: []string{namespace}, Table: "orders", View: c.isView},
		incarnations: map[*Site]string{},
	}
	must(t, os.WriteFile(r.config, fmt.Appendf(nil,
		"source: {catalog: %s, storage: %s}\ndestination: {catalog: %s, storage: %s, warehouse: %q}\ntables: [%q]\n",
		encode(source.Catalog), encode(source.Storage), encode(destination.Catalog), encode(destination.Storage),
		destination.Warehouse, namespace+".*"), 0o600))
	defer func() {
		if t.Failed() {
			t.Logf("failed in the step %q", r.step)
		}
	}()
	for _, step := range c.steps {
		r.step = step.name
		step.do(r)
		r.noneDropped()
		r.askEngines()
		if r.ended {
			return
		}
	}
}

// result is a table of a command's JSON.
type result struct {
	Table    string
	Status   string
	Stranded []struct {
		Table string
		Side  Role
	}
}

func (r *run) invoke(args []string) (code int, stdout, all string) {
	code, stdout, stderr := r.command(r.t, slices.Concat(args, []string{"--json", "--config", r.config})...)
	return code, stdout, fmt.Sprintf("icemirror %s: exit code %d\n%s%s", strings.Join(args, " "), code, stdout, stderr)
}

// must runs a command that has to succeed for the one table.
func (r *run) must(args ...string) result {
	r.t.Helper()
	code, stdout, all := r.invoke(args)
	if code != 0 {
		r.t.Fatal(all)
	}
	return r.resultIn(stdout)
}

// resultIn passes over other tables. Where a store gives whole seconds, a failback
// also names a table that was restored in the second of the promotion.
func (r *run) resultIn(stdout string) result {
	for _, table := range get[[]result](decode[document](r.t, []byte(stdout)), "tables") {
		if table.Table == r.name.String() {
			return table
		}
	}
	return result{}
}

// attempt runs the command that decides a step, after its dry run if it has one. It reports whether the step goes on.
func (r *run) attempt(args ...string) (result, bool) {
	r.t.Helper()
	says, refused := refusalOf(r.destination.Kind, Destination, r.step, r.format)
	if !refused {
		says, refused = refusalOf(r.source.Kind, Source, r.step, r.format)
	}
	before := r.everything()
	harmless := func(args ...string) {
		r.t.Helper()
		code, stdout, all := r.invoke(args)
		if refused && (code != 1 || !strings.Contains(stdout, says)) {
			r.t.Fatalf("want exit code 1 and the words %q, got %s", says, all)
		}
		if !refused && code != 0 {
			r.t.Fatal(all)
		}
		same(r.t, "the sites after icemirror "+strings.Join(args, " "), before, r.everything())
	}
	if args[0] != "drill" {
		harmless(append(slices.Clone(args), "--dry-run")...)
	}
	if refused {
		harmless(args...)
		return result{}, false
	}
	return r.must(args...), true
}

// everything lists both sites' pointers and files. It leaves out the reports, which a refused command adds to as well,
// and a drill's receipts, which record its pin.
func (r *run) everything() map[string]string {
	all := map[string]string{}
	for role, site := range map[Role]*Site{Source: r.source, Destination: r.destination} {
		for _, namespace := range []string{r.name.Namespace[0], "icemirror_stranded"} {
			for _, name := range site.client.names(r.t, namespace) {
				all[fmt.Sprint(name, " at the ", role)] = site.client.load(r.t, name).Location
			}
		}
		must(r.t, site.files.List(r.t.Context(), site.Warehouse, "", func(file store.Object) error {
			pin := r.step == stepDrill && strings.Contains(file.Path, "/_icemirror/receipts/")
			// A refusal is meant to leave a record of itself.
			record := strings.Contains(file.Path, "/_icemirror/reports/") || strings.Contains(file.Path, "/_icemirror/watch/")
			if !pin && !record {
				all[file.Path] = fmt.Sprint(file.Size, " bytes")
			}
			return nil
		}))
	}
	return all
}

// watch makes noneDropped look at a site's table from now on.
func (r *run) watch(site *Site) { r.incarnations[site] = site.client.incarnation(r.t, r.name) }

func (r *run) noneDropped() {
	for site, incarnation := range r.incarnations {
		if now := site.client.incarnation(r.t, r.name); now != incarnation {
			r.t.Fatalf("%s was dropped from %s: it was %.200s, and is %.200s", r.name, site.Kind.Name, incarnation, now)
		}
	}
}

func (r *run) askEngines() {
	for site := range r.incarnations {
		if site.Engine != nil && !r.isView {
			site.scanTwice(r.t, r.name)
		}
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
