//go:build interop

package bench_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// estate is many tables of one data file each, replicated. Every tenth is in the namespace urgent.
type estate struct {
	config string
	// source is the folder of the source's files.
	source string
	tables int
}

// newEstate pads each table's metadata with properties, which are parsed and held as snapshots are, and need no files.
func newEstate(t testing.TB, tables, metadataKiB int) estate {
	pair := passtest.New(t)
	var padding strings.Builder
	for i := range metadataKiB * 4 {
		fmt.Fprintf(&padding, `"padding.%06d":"%s",`, i, strings.Repeat("x", 236))
	}
	names := make([]string, tables)
	for i := range names {
		names[i] = strings.Replace(fmt.Sprintf("n%d.t%d", i%10, i), "n9", "urgent", 1)
	}
	replica.Each(names, func(name string) {
		table := pair.Table(name, tabletest.Options{Properties: map[string]string{"padded": "yes"}})
		table.Append(1)
		// To have the writer encode the padding would take as long as the sync.
		path := strings.TrimPrefix(table.MetadataLocation(), "file://")
		text, err := os.ReadFile(path)
		must(t, err)
		before, after, found := strings.Cut(string(text), `"padded"`)
		if !found {
			t.Fatalf("%s has no place for the padding", path)
		}
		must(t, os.WriteFile(path, []byte(before+padding.String()+`"padded"`+after), 0o600))
	})
	e := estate{pair.ConfigFile(""), strings.TrimPrefix(pair.Source.Warehouse, "file://"), tables}
	text, err := os.ReadFile(e.config)
	must(t, err)
	rules := strings.Replace(string(text), `tables: ["*"]`, `tables: [{match: "urgent.*", priority: 10}, "n*.*"]`, 1)
	must(t, os.WriteFile(e.config, []byte(rules), 0o600))
	e.run(t, "sync")
	return e
}

// run fails unless the command exits 0, and has a result for each table.
func (e estate) run(t testing.TB, args ...string) usage {
	u, output := icemirror[struct{ Tables []struct{} }](t, e.config, args...)
	if len(output.Tables) != e.tables {
		t.Fatalf("%v has %d results for %d tables", args, len(output.Tables), e.tables)
	}
	return u
}

// BenchmarkEstate runs each command once at each size, whatever -rounds says, since a table is promoted only once.
func BenchmarkEstate(b *testing.B) {
	small, large := newEstate(b, scaled(1000), 500), newEstate(b, scaled(10_000), 500)
	for _, args := range [][]string{{"status"}, {"verify"}, {"prune", "--yes"}, {"drill"}, {"promote", "--yes", "--without-source"}} {
		b.Run(args[0], func(b *testing.B) {
			if args[0] == "promote" {
				// The outage also makes room for the promoted tables' metadata.
				must(b, os.RemoveAll(small.source))
				must(b, os.RemoveAll(large.source))
			}
			exclusively(b, func() {
				few, many := small.run(b, args...), large.run(b, args...)
				fmt.Printf("\n%s of %d and %d tables: %.1f s and %.1f s (%.1fx); CPU %.1f s and %.1f s (%.1fx); %d MiB and %d MiB\n",
					args[0], small.tables, large.tables, few.wall.Seconds(), many.wall.Seconds(), many.wall.Seconds()/few.wall.Seconds(),
					few.cpu.Seconds(), many.cpu.Seconds(), many.cpu.Seconds()/few.cpu.Seconds(), few.peak/mib, many.peak/mib)
			})
		})
	}
}

// farCalls delays every call to a store or a catalog, and notes when each table's pointer moved.
type farCalls struct {
	count atomic.Int64
	mu    sync.Mutex
	moved []catalog.Name
}

func (f *farCalls) wait() {
	f.count.Add(1)
	time.Sleep(20 * time.Millisecond)
}

func (f *farCalls) around(ctx context.Context) context.Context {
	return app.WithWrappers(ctx, app.Wrappers{
		Store: func(_ string, s store.Store) store.Store {
			return observe.Intercept(s, func(_ observe.Call, proceed func() error) error {
				f.wait()
				return proceed()
			})
		},
		Catalog: func(_ string, c catalog.Catalog) catalog.Catalog {
			far := &passtest.Catalog{Catalog: c}
			far.Intercept(func(op string, name catalog.Name, proceed func() error) error {
				if f.wait(); op == "swap" {
					f.mu.Lock()
					f.moved = append(f.moved, name)
					f.mu.Unlock()
				}
				return proceed()
			})
			return far
		},
	})
}

func BenchmarkFarPromotion(b *testing.B) {
	for name, noSource := range map[string]error{"outage": replica.ErrNotAsked, "planned": nil} {
		b.Run(name, func(b *testing.B) {
			e := newEstate(b, scaled(10_000), 0)
			cfg, err := config.Load(e.config)
			must(b, err)
			// The state file is gone with the region.
			cfg.State = ""
			var calls farCalls
			link, err := app.Open(calls.around(b.Context()), cfg, app.Options{})
			must(b, err)
			defer link.Close()
			command := link.Promote(recovery.Promoter{Quiet: 2 * time.Second, Planned: noSource == nil})
			command.NoSource = noSource
			exclusively(b, func() {
				u := measureSelf(b, func() {
					output, err := app.Run(b.Context(), link, command)
					must(b, err)
					must(b, output.Failure())
				})
				if len(calls.moved) != e.tables {
					b.Fatalf("%d of %d tables were promoted", len(calls.moved), e.tables)
				}
				slices.Reverse(calls.moved)
				after := slices.IndexFunc(calls.moved, func(name catalog.Name) bool { return name.Namespace[0] == "urgent" })
				fmt.Printf("\npromote of %d tables (%s): %.1f s, CPU %.1f s, %d MiB, %d calls; the %d urgent ones were among the first %d\n",
					e.tables, name, u.wall.Seconds(), u.cpu.Seconds(), u.peak/mib, calls.count.Load(), e.tables/10, e.tables-after)
			})
		})
	}
}
