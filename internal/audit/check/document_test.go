package check_test

import (
	"bytes"
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// withKnownMetadata is a request whose caller has read both sides' metadata, of about 4 MB.
func withKnownMetadata(t *testing.T) (*passtest.Pair, check.Request) {
	p := passtest.New(t)
	table := p.Table(name, tabletest.Options{})
	table.Append(1)
	table.EditMetadata(func(fields map[string]json.RawMessage) {
		fields["x-large"] = []byte("[" + strings.Repeat(`{"id":1,"name":"a"},`, 200_000) + "{}]")
	})
	p.Sync(name, replication.Synced)
	read := func(path string) check.Metadata {
		document, err := replica.ReadFile(t.Context(), p.Disk, path)
		must(t, err)
		return check.Metadata{JSON: document.JSON, Table: document.Table}
	}
	r := request(t, p)
	r.Known, r.Source.Current, r.Content = read(r.Pointer.Location), read(table.MetadataLocation()), 0
	return p, r
}

func TestKnownMetadataIsComparedWithoutACopy(t *testing.T) {
	_, r := withKnownMetadata(t)
	// The first check compiles the Avro schemas.
	sound(t, r)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := sound(t, r)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(len(r.Known.JSON)) || result.SourceMetadata == "" {
		t.Errorf("it allocates %d bytes for a file of %d, and compares it with %q", used, len(r.Known.JSON), result.SourceMetadata)
	}
}

func TestKnownMetadataDoesNotStandInForTheFile(t *testing.T) {
	p, r := withKnownMetadata(t)
	expect := func(kind check.Kind) {
		t.Helper()
		result, err := check.Version(t.Context(), r)
		if err != nil || len(result.Findings) != 1 || result.Findings[0].Kind != kind {
			t.Errorf("want %s, got %+v and %v", kind, result.Findings, err)
		}
	}
	lastByteChanged := bytes.Clone(r.Known.JSON)
	lastByteChanged[len(lastByteChanged)-1] = ' '
	must(t, p.Disk.Put(t.Context(), r.Pointer.Location, lastByteChanged, store.Replace))
	expect(check.WrongBytes)
	must(t, p.Disk.Put(t.Context(), r.Pointer.Location, append(bytes.Clone(r.Known.JSON), ' '), store.Replace))
	expect(check.WrongSize)
	must(t, p.Disk.Delete(t.Context(), r.Pointer.Location))
	expect(check.Lost)
}
