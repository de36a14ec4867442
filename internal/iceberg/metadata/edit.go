package metadata

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/rawjson"
)

// Edit changes what a table is, and none of what it holds.
type Edit struct {
	// UUID, if set, makes it another table.
	UUID string
	// Location, if set, is where its writers put new files.
	Location string
	// Properties are set. An empty value removes the key.
	Properties map[string]string
	// ForgetLog empties the metadata log, which lists another table's files once the UUID changes.
	ForgetLog bool
}

// Apply returns the edited metadata. Every other field keeps its place and its text.
func (e Edit) Apply(plain []byte) ([]byte, error) {
	doc, err := Fields(plain)
	if err != nil {
		return nil, err
	}
	if err := e.ApplyTo(&doc); err != nil {
		return nil, err
	}
	return doc.Value(), nil
}

// ApplyTo is Apply for a caller that has more to change.
func (e Edit) ApplyTo(doc *rawjson.Object) error {
	switch {
	case e.UUID != "" && !doc.Get("view-uuid").IsNull():
		doc.Set("view-uuid", rawjson.String(e.UUID))
	case e.UUID != "":
		doc.Set("table-uuid", rawjson.String(e.UUID))
	}
	if e.Location != "" {
		doc.Set("location", rawjson.String(e.Location))
	}
	if e.ForgetLog {
		doc.Delete("metadata-log")
	}
	if len(e.Properties) > 0 && doc.Get("properties").IsNull() {
		doc.Set("properties", rawjson.Object{}.Value())
	}
	return doc.Edit("properties", rawjson.Members(func(all *rawjson.Object) error {
		for _, key := range slices.Sorted(maps.Keys(e.Properties)) {
			if value := e.Properties[key]; value == "" {
				all.Delete(key)
			} else {
				all.Set(key, rawjson.String(value))
			}
		}
		return nil
	}))
}

// RollBack makes one of a table's snapshots the current one, as an engine would at the given time.
func RollBack(plain []byte, snapshotID, atMS int64) ([]byte, error) {
	doc, err := Fields(plain)
	if err != nil {
		return nil, err
	}
	if err := SetCurrent(&doc, snapshotID, atMS); err != nil {
		return nil, err
	}
	return doc.Value(), nil
}

// SetCurrent is RollBack for a caller that has more to change.
func SetCurrent(doc *rawjson.Object, snapshotID, atMS int64) error {
	id, at := rawjson.Int(snapshotID), rawjson.Int(atMS)
	var entry rawjson.Object
	entry.Set("timestamp-ms", at)
	entry.Set("snapshot-id", id)
	if doc.Get("snapshot-log").IsNull() {
		doc.Set("snapshot-log", rawjson.Array(nil))
	}
	doc.Set("current-snapshot-id", id)
	doc.Set("last-updated-ms", at)
	logErr := doc.Edit("snapshot-log", func(log rawjson.Value) (rawjson.Value, error) {
		entries, err := log.Items()
		return rawjson.Array(append(entries, entry.Value())), err
	})
	refErr := doc.Edit("refs", rawjson.Member("main", rawjson.Members(func(main *rawjson.Object) error {
		main.Set("snapshot-id", id)
		return nil
	})))
	if err := cmp.Or(logErr, refErr); err != nil {
		return fmt.Errorf("not Iceberg metadata JSON: %w", err)
	}
	return nil
}

// Fields splits plain metadata for editing.
func Fields(plain []byte) (doc rawjson.Object, err error) {
	value, err := rawjson.Parse(plain)
	if err == nil {
		doc, err = value.Object()
	}
	if err != nil {
		return nil, fmt.Errorf("not Iceberg metadata JSON: %w", err)
	}
	return doc, nil
}
