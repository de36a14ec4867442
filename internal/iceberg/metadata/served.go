package metadata

import (
	"fmt"
	"maps"
	"strings"
)

// NessiePrefix starts the properties that Nessie adds to a table.
const NessiePrefix = "nessie."

// FromNessie reports whether this version came from Nessie, and so lacks all but the current snapshot.
// Nessie marks what it serves, but not the files that it writes.
func (t *Table) FromNessie() bool {
	return t.Properties[NessiePrefix+"catalog.content-id"] != "" || t.Properties[SourceHistory] == HistoryCurrent
}

// Serves returns nil if what a catalog sends to engines gives the same rows as a metadata file,
// at every snapshot, branch and tag. Otherwise it names the first difference.
func Serves(file, served []byte) error { return compareWith(file, served, keepRows) }

// SameCurrent is Equivalent for a catalog that keeps only a table's current snapshot.
func SameCurrent(want, got []byte) error { return compareWith(want, got, keepCurrent) }

// ServesCurrent is Serves for such a catalog.
func ServesCurrent(file, served []byte) error {
	return compareWith(file, served, keepCurrent, keepRows)
}

// keepRows drops what servers add to or tidy up, and what no query's result depends on.
func keepRows(root object) {
	for _, key := range []string{"properties", "statistics", "partition-statistics", "sort-orders", "default-sort-order-id"} {
		delete(root, key)
	}
	for _, key := range counters {
		delete(root, key)
	}
	editSnapshots(root, func(snapshot object) { delete(snapshot, "summary") })
}

// keepCurrent leaves what Nessie does: see NessieModelIceberg.nessieTableSnapshotToIceberg.
func keepCurrent(root object) {
	current := fmt.Sprint(root["current-snapshot-id"])
	maps.DeleteFunc(members(root["snapshots"]), func(id string, _ node) bool { return id != current })
	version := fmt.Sprint(root["current-version-id"])
	maps.DeleteFunc(members(root["versions"]), func(id string, _ node) bool { return id != version })
	for _, key := range []string{"refs", "statistics", "partition-statistics", "last-sequence-number"} {
		delete(root, key)
	}
	editSnapshots(root, func(snapshot object) {
		delete(snapshot, "parent-snapshot-id")
		delete(snapshot, "schema-id")
	})
	properties := members(root["properties"])
	maps.DeleteFunc(properties, func(key string, _ node) bool { return strings.HasPrefix(key, NessiePrefix) })
	fill(properties, GCEnabled, "false")
}

func editSnapshots(root object, change func(object)) {
	for _, snapshot := range members(root["snapshots"]) {
		edit(snapshot, change)
	}
}
