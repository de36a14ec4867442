// Package rawtable builds a table file by file, so that a test can give it the oddities of other writers.
// Unlike package tabletest it keeps no model, and prevents no mistake.
package rawtable

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/uuid"
)

// Fields are the members of a JSON object or of an Avro record.
type Fields = map[string]any

// Table is on local disk. Its fields may be changed between commits.
type Table struct {
	// Folder is where its files are, and Location is where it says that they are.
	Folder, Location string
	Format           int
	// Columns and Spec are the JSON of its schema's fields and of its partition fields.
	Columns, Spec string
	// Partition is the JSON of the Avro fields of an entry's partition.
	Partition string
	// Metadata overrides members of the metadata file. Nil removes one.
	Metadata Fields
	// Header, unless nil, replaces the headers of manifests and lists.
	Header map[string][]byte
	// NullableList makes each field of a list a union, as DuckDB does.
	NullableList bool

	// Snapshots are those that the next version has, and Manifests those that the next snapshot inherits.
	Snapshots, Manifests []Fields

	tb       testing.TB
	uuid     string
	sequence int64
}

// New starts a v2 table with the columns id and value.
func New(tb testing.TB, folder string) *Table {
	return &Table{
		tb: tb, uuid: uuid.NewString(), Folder: folder, Location: folder, Format: 2, Metadata: Fields{},
		Columns: `{"id":1,"name":"id","required":false,"type":"long"},{"id":2,"name":"value","required":false,"type":"string"}`,
	}
}

func (t *Table) must(err error) {
	t.tb.Helper()
	if err != nil {
		t.tb.Fatal(err)
	}
}

// Put writes a file, and returns its path as the table records it.
func (t *Table) Put(name string, content []byte) string {
	path := filepath.Join(t.Folder, name)
	t.must(os.MkdirAll(filepath.Dir(path), 0o755))
	t.must(os.WriteFile(path, content, 0o644))
	return t.Location + "/" + name
}

// Commit adds a snapshot with one new manifest.
func (t *Table) Commit(entries ...Entry) { t.CommitListed(nil, entries...) }

// CommitListed is Commit with a list that says these things of the manifest.
func (t *Table) CommitListed(listed Fields, entries ...Entry) {
	t.sequence++
	id := t.sequence
	t.Manifests = slices.Insert(t.Manifests, 0, t.manifest(id, entries))
	maps.Copy(t.Manifests[0], listed)
	snapshot := Fields{
		"snapshot-id": id, "sequence-number": id, "timestamp-ms": t.now(), "summary": Fields{"operation": "append"},
		"manifest-list": t.Put("metadata/snap-"+uuid.NewString()+".avro", t.avro(t.listSchema(), t.header(), t.Manifests)),
	}
	if id > 1 {
		snapshot["parent-snapshot-id"] = id - 1
	}
	if t.Format == 3 {
		snapshot["first-row-id"], snapshot["added-rows"] = id*rowsPerCommit, rowsPerCommit
	}
	t.Snapshots = append(t.Snapshots, snapshot)
}

const rowsPerCommit = 100

func (t *Table) now() int64 { return 1_700_000_000_000 + t.sequence }

func (t *Table) schema() string {
	return `{"type":"struct","schema-id":0,"fields":[` + t.Columns + `]}`
}

// JSON returns the table's metadata.
func (t *Table) JSON() []byte {
	doc := Fields{
		"format-version":        t.Format,
		"table-uuid":            t.uuid,
		"location":              t.Location,
		"last-sequence-number":  t.sequence,
		"last-updated-ms":       t.now(),
		"last-column-id":        999,
		"schemas":               []json.RawMessage{[]byte(t.schema())},
		"current-schema-id":     0,
		"partition-specs":       json.RawMessage(`[{"spec-id":0,"fields":[` + t.Spec + `]}]`),
		"default-spec-id":       0,
		"last-partition-id":     1999,
		"sort-orders":           json.RawMessage(`[{"order-id":0,"fields":[]}]`),
		"default-sort-order-id": 0,
		"snapshots":             t.Snapshots,
		"current-snapshot-id":   t.sequence,
		"refs":                  Fields{"main": Fields{"snapshot-id": t.sequence, "type": "branch"}},
	}
	if t.Format == 3 {
		doc["next-row-id"] = (t.sequence + 1) * rowsPerCommit
	}
	maps.Copy(doc, t.Metadata)
	maps.DeleteFunc(doc, func(_ string, value any) bool { return value == nil })
	text, err := json.Marshal(doc)
	t.must(err)
	return text
}

// Save writes a metadata file with this content, and returns where it really is.
func (t *Table) Save(content []byte) string {
	name := fmt.Sprintf("metadata/%05d-%s.metadata.json", t.sequence, uuid.NewString())
	t.Put(name, content)
	return filepath.Join(t.Folder, name)
}
