// Package passtest sets up a source and a destination on local disk, with
// SQLite catalogs, and an engine between them whose every call can be watched.
package passtest

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/sql"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/internal/store/spy"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// TB is the part of testing.TB that rapid.T has too.
type TB interface {
	tabletest.TB
	Cleanup(func())
}

// Side is one end. The engine goes through the spies; tests write and read through Disk and Catalog.Catalog.
type Side struct {
	Warehouse string
	Store     *spy.Store
	Catalog   *Catalog
}

// Pair is a source, a destination and a replicator.
type Pair struct {
	tb                  TB
	Folder              string
	Disk                store.Store
	Source, Destination Side
	Engine              *replication.Engine
	// Settings apply to every table.
	Settings config.Settings
	// KeepDocuments is for Select, in tests of a failback.
	KeepDocuments bool
}

// New makes an empty pair in a temporary folder.
func New(tb TB) *Pair {
	tb.Helper()
	folder, err := os.MkdirTemp(scratch(), "icemirror-test-")
	p := &Pair{tb: tb, Folder: folder, Disk: local.New(), Settings: config.Default().Settings}
	p.must(err)
	tb.Cleanup(func() { _ = os.RemoveAll(folder) })
	p.Source, p.Destination = p.side("source"), p.side("destination")
	p.Engine = p.NewEngine(p.StateFile())
	return p
}

// scratch prefers memory, where the stores' many fsyncs cost nothing.
func scratch() string {
	if info, err := os.Stat("/dev/shm"); err == nil && info.IsDir() && os.Getenv("TMPDIR") == "" {
		return "/dev/shm"
	}
	return ""
}

func (p *Pair) must(err error) {
	p.tb.Helper()
	if err != nil {
		p.tb.Fatalf("%v", err)
	}
}

func (p *Pair) catalogURI(side string) string {
	return "sqlite:///" + filepath.Join(p.Folder, side+".db")
}

func (p *Pair) side(name string) Side {
	c, err := sql.Open(p.tb.Context(), map[string]string{"uri": p.catalogURI(name)})
	p.must(err)
	p.tb.Cleanup(func() { _ = c.Close() })
	return Side{Warehouse: "file://" + filepath.Join(p.Folder, name), Store: spy.New(p.Disk), Catalog: &Catalog{Catalog: c}}
}

// StateFile is the first engine's bbolt file.
func (p *Pair) StateFile() string { return filepath.Join(p.Folder, "icemirror.db") }

// NewEngine returns a replicator as another process would have it. With no state file, its index starts empty.
func (p *Pair) NewEngine(stateFile string) *replication.Engine {
	p.tb.Helper()
	index, err := ledger.OpenIndex(stateFile)
	p.must(err)
	p.tb.Cleanup(func() { _ = index.Close() })
	return &replication.Engine{
		Source: replica.Source{
			Catalog: p.Source.Catalog, Access: scope.Access{Store: p.Source.Store, Keys: keyring.Side{AtSource: true}},
		},
		Destination: replica.Destination{
			Catalog: p.Destination.Catalog, Store: p.Destination.Store, Warehouse: p.Destination.Warehouse, Index: index,
		},
		Tables: p.Selector(),
		Pool:   transfer.NewPool(transfer.Limits{}),
		Log:    slog.New(slog.DiscardHandler),
	}
}

// Restart stands for a new process with the same state file, which between is free to damage.
func (p *Pair) Restart(between func(stateFile string)) {
	p.tb.Helper()
	p.must(p.Engine.Destination.Index.Close())
	between(p.StateFile())
	p.Engine = p.NewEngine(p.StateFile())
}

// ConfigFile writes a config for the pair, with further top-level YAML, for tests of whole commands.
func (p *Pair) ConfigFile(more string) string {
	p.tb.Helper()
	path := filepath.Join(p.Folder, "icemirror.yaml")
	p.must(os.WriteFile(path, fmt.Appendf(nil, `source:
  catalog: {type: sql, uri: %q}
destination:
  catalog: {type: sql, uri: %q}
  warehouse: %q
tables: ["*"]
state: command.db
%s`, p.catalogURI("source"), p.catalogURI("destination"), p.Destination.Warehouse, more), 0o600))
	return path
}

// Name parses a table's name.
func (p *Pair) Name(text string) catalog.Name {
	p.tb.Helper()
	name, err := catalog.ParseName(text)
	p.must(err)
	return name
}

// Table creates an empty table at the source.
func (p *Pair) Table(name string, options tabletest.Options) *tabletest.Table {
	p.tb.Helper()
	options.Catalog, options.Name = p.Source.Catalog.Catalog, p.Name(name)
	return tabletest.New(p.tb, p.Disk, p.Source.Warehouse+"/"+replica.Segment(name), options)
}

// Selector selects every table, with the pair's settings.
func (p *Pair) Selector() *selection.Selector {
	p.tb.Helper()
	selector, err := selection.New([]config.Rule{{Match: "*", Settings: p.Settings}})
	p.must(err)
	return selector
}

// Replicas selects replicas as an engine's process would, without asking the source.
func (p *Pair) Replicas(e *replication.Engine) replica.Selector {
	source := &replica.Probe{Source: e.Source, Timeout: time.Minute, Absent: replica.ErrNotAsked}
	return replica.Selector{Destination: e.Destination, Tables: p.Selector(), Defaults: p.Settings, Source: source}
}

// Group takes every replica for a member of a group, to find its cuts by.
func (p *Pair) Group(name string) replica.Group {
	p.tb.Helper()
	entries, _, err := ledger.Registry{Store: p.Disk, Warehouse: p.Destination.Warehouse}.All(p.tb.Context())
	p.must(err)
	group := replica.Group{Name: name}
	for _, entry := range entries {
		group.Members = append(group.Members, entry.Receipts)
	}
	return group
}

// Select fails the test unless the pair's engine can select the named tables, or all.
func (p *Pair) Select(args ...string) replica.Selection {
	p.tb.Helper()
	selector := p.Replicas(p.Engine)
	selector.KeepDocuments = p.KeepDocuments
	selected, err := selector.Select(p.tb.Context(), args)
	p.must(err)
	return selected
}

// Request asks for a table under the same name on both sides.
func (p *Pair) Request(name string) replication.Request {
	return replication.Request{Table: selection.Table{Source: p.Name(name), Destination: p.Name(name), Settings: p.Settings}}
}

// Sync makes a pass, and fails the test unless it ends with the given status.
func (p *Pair) Sync(name string, want replication.Status) replication.Result {
	p.tb.Helper()
	result := p.Engine.Sync(p.tb.Context(), p.Request(name))
	if result.Status != want {
		p.tb.Fatalf("sync %s: %s (%v), want %s", name, result.Status, result.Err, want)
	}
	return result
}

// Pointer is the replica's metadata file, by the destination catalog.
func (p *Pair) Pointer(name string) string {
	p.tb.Helper()
	pointer, err := p.Destination.Catalog.Catalog.Load(p.tb.Context(), p.Name(name))
	p.must(err)
	return pointer.Location
}

// Replica reads every snapshot of a replica, refusing any path outside the destination.
func (p *Pair) Replica(name string) tabletest.State {
	p.tb.Helper()
	state, err := tabletest.ReadWithin(p.Disk, p.Pointer(name), p.Destination.Warehouse)
	p.must(err)
	return state
}

// Expect fails the test unless the replica reads as the given state.
func (p *Pair) Expect(name string, want tabletest.State) {
	p.tb.Helper()
	if diff := cmp.Diff(want, p.Replica(name)); diff != "" {
		p.tb.Fatalf("the replica of %s differs (-want +got):\n%s", name, diff)
	}
}

// Reset forgets the calls made so far, on both sides.
func (p *Pair) Reset() {
	for _, side := range []Side{p.Source, p.Destination} {
		side.Store.Reset()
		side.Catalog.Reset()
	}
}
