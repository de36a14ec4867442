package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/catalogtest"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/router"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// awsSide is one region's catalog and storage.
type awsSide struct {
	catalog.Catalog
	files          store.Store
	props, storage map[string]string
}

func newAWSSide(t *testing.T, open catalogtest.Opener, props, storage map[string]string) awsSide {
	files, err := router.New(storage)
	must(t, err)
	return awsSide{open.Open(t, props), keepingFiles{files}, props, storage}
}

// keepingFiles lets an engine expire snapshots where it cannot delete their files.
type keepingFiles struct{ store.Store }

func (keepingFiles) Delete(context.Context, string) error { return nil }

// awsPair replicates sales.orders, with receipts in the destination's bucket "standby".
type awsPair struct {
	t                   *testing.T
	source, destination awsSide
	config              string
	orders              *tabletest.Table
}

func newAWSPair(t *testing.T, source, destination awsSide, settings string) *awsPair {
	p := &awsPair{t: t, source: source, destination: destination, config: filepath.Join(t.TempDir(), "icemirror.yaml")}
	p.configure(nil, settings)
	folder := "s3://prod/orders"
	if placer, ok := source.Catalog.(catalog.Placer); ok {
		placed, err := placer.Place(t.Context(), salesTable("orders"), "")
		must(t, err)
		folder = placed.Folder
	}
	p.orders = tabletest.New(t, source.files, folder, tabletest.Options{Catalog: source.Catalog, Name: salesTable("orders")})
	p.orders.Append(3)
	return p
}

// configure lays further properties over the destination's storage.
func (p *awsPair) configure(storage map[string]string, settings string) {
	flow := func(props map[string]string) []byte {
		text, err := json.Marshal(props)
		must(p.t, err)
		return text
	}
	all := maps.Clone(p.destination.storage)
	maps.Copy(all, storage)
	text := fmt.Sprintf("source:\n  catalog: %s\n  storage: %s\ndestination:\n  catalog: %s\n  storage: %s\n",
		flow(p.source.props), flow(p.source.storage), flow(p.destination.props), flow(all))
	must(p.t, os.WriteFile(p.config, []byte(text+"  warehouse: s3://standby/warehouse\ntables: ['sales.*']\n"+settings), 0o600))
}

func (p *awsPair) run(code int, line string) outcome {
	p.t.Helper()
	return expect(p.t, code, append(strings.Fields(line), "--config", p.config)...)
}

func (p *awsPair) open(side awsSide, name string) *tabletest.Table {
	p.t.Helper()
	parsed, err := catalog.ParseName(name)
	must(p.t, err)
	return tabletest.Open(p.t, side.files, side.Catalog, parsed)
}

func (p *awsPair) wantRows(side awsSide, name string, want []tabletest.Row) {
	p.t.Helper()
	if diff := cmp.Diff(want, p.open(side, name).Rows()); diff != "" {
		p.t.Errorf("%s differs (-want +got):\n%s", name, diff)
	}
}

// points returns the listed recovery points, each of which must read.
func (p *awsPair) points() (metadata []string) {
	p.t.Helper()
	for _, point := range decode[pointsOutput](p.t, p.run(0, "restore --json")).Points {
		_, err := tabletest.Read(p.destination.files, point.MetadataLocation)
		must(p.t, err)
		metadata = append(metadata, point.MetadataLocation)
	}
	return metadata
}

// stranded returns the one stranded table that a command's JSON names.
func (p *awsPair) stranded(o outcome) string {
	p.t.Helper()
	var kept []recovery.Stranded
	for _, table := range decode[failbackOutput](p.t, o).Tables {
		kept = append(kept, table.Stranded...)
	}
	if len(kept) != 1 {
		p.t.Fatalf("want one stranded table in %s", o.stdout)
	}
	return kept[0].Table
}

func (o outcome) omits(t *testing.T, word string) {
	t.Helper()
	if o.has(word) {
		t.Errorf("%q is in:\n%s%s", word, o.stdout, o.stderr)
	}
}
