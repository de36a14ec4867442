package rewrite

import (
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/rawjson"
)

// Replica says how the replica's metadata differs from the source's, beyond paths.
type Replica struct {
	// Location is the replica's folder.
	Location string
	// Properties are set after paths are mapped. An empty value removes the key.
	Properties map[string]string
	// Log replaces a table's metadata-log. Views have none.
	Log []LogEntry
	// Omit lists snapshots to leave out as if they had expired, with their refs,
	// statistics and snapshot-log entries. It may not hold the current snapshot.
	Omit []int64
	// EncryptionKeys is the JSON array that replaces an encrypted table's encryption-keys.
	// Such a table is refused without it, since the keys record the lengths of the manifest lists.
	EncryptionKeys []byte
}

// LogEntry is an earlier metadata file of the replica.
type LogEntry struct {
	TimestampMS int64
	File        string
}

// Metadata rewrites a table's or a view's metadata file, plain or compressed, to
// plain JSON. It refuses format versions after 3.
func Metadata(src []byte, paths Paths, replica Replica) ([]byte, error) {
	if replica.Location == "" {
		return nil, errors.New("the replica has no location")
	}
	doc, table, err := openMetadata(src)
	if err != nil {
		return nil, err
	}
	if err := replaceKeys(&doc, table, replica.EncryptionKeys); err != nil {
		return nil, err
	}
	omit, err := newOmission(replica.Omit, table)
	if err != nil {
		return nil, err
	}
	statistics := rawjson.Each(omit.or(rawjson.Member("statistics-path", rawjson.Text(paths.Copied))))
	for _, field := range []struct {
		name string
		edit rawjson.Edit
	}{
		{"snapshots", rawjson.Each(omit.or(snapshotPaths(paths)))},
		{"statistics", statistics},
		{"partition-statistics", statistics},
		{"refs", rawjson.Members(omit.refs)},
		{"snapshot-log", omit.snapshotLog},
		{"properties", propertyPaths(paths)},
	} {
		if err := doc.Edit(field.name, field.edit); err != nil {
			return nil, fmt.Errorf("rewriting the metadata: %w", err)
		}
	}
	if err := (metadata.Edit{Location: replica.Location, Properties: replica.Properties}).ApplyTo(&doc); err != nil {
		return nil, fmt.Errorf("rewriting the metadata: %w", err)
	}
	if table.ViewUUID == "" && (len(replica.Log) > 0 || !doc.Get("metadata-log").IsNull()) {
		doc.Set("metadata-log", metadataLog(replica.Log))
	}
	rewritten := doc.Value()
	return rewritten, readable(limit.Metadata, rewritten)
}

// openMetadata returns a table without its history, which would take longer to
// decode than all the rest of the rewrite.
func openMetadata(src []byte) (rawjson.Object, *metadata.Table, error) {
	plain, err := metadata.Plain(src)
	if err != nil {
		return nil, nil, err
	}
	doc, err := metadata.Fields(plain)
	if err != nil {
		return nil, nil, err
	}
	head := slices.Clone(doc)
	for _, history := range []string{"snapshots", "snapshot-log", "metadata-log", "schemas", "statistics", "partition-statistics"} {
		head.Delete(history)
	}
	table, err := metadata.Parse(head.Value())
	if err != nil {
		return nil, nil, err
	}
	return doc, table, table.Replicable()
}

func snapshotPaths(paths Paths) rawjson.Edit {
	path := rawjson.Text(paths.Rewritten)
	inline := rawjson.Each(path)
	return rawjson.Members(func(snapshot *rawjson.Object) error {
		return errors.Join(snapshot.Edit("manifest-list", path), snapshot.Edit("manifests", inline))
	})
}

// propertyPaths maps the folders that, left alone, would send writers back to the failed region after a promotion.
func propertyPaths(paths Paths) rawjson.Edit {
	folder := rawjson.Text(func(recorded string) (string, error) {
		if recorded == "" {
			return "", nil
		}
		// The slash that ends a folder's name is not an empty segment to escape.
		trimmed := trimFolder(recorded)
		mapped, err := paths.Copied(trimmed)
		return mapped + recorded[len(trimmed):], err
	})
	return rawjson.Members(func(all *rawjson.Object) error {
		for _, key := range metadata.PathProperties {
			if err := all.Edit(key, folder); err != nil {
				return err
			}
		}
		return nil
	})
}

func metadataLog(log []LogEntry) rawjson.Value {
	items := make([]rawjson.Value, len(log))
	for i, entry := range log {
		var item rawjson.Object
		item.Set("timestamp-ms", rawjson.Int(entry.TimestampMS))
		item.Set("metadata-file", rawjson.String(entry.File))
		items[i] = item.Value()
	}
	return rawjson.Array(items)
}

// omission is the set of snapshots that a replica leaves out.
type omission map[int64]bool

func newOmission(ids []int64, table *metadata.Table) (omission, error) {
	omit := make(omission, len(ids))
	main, hasMain := table.Refs["main"]
	for _, id := range ids {
		if table.CurrentSnapshotID != nil && id == *table.CurrentSnapshotID || hasMain && id == main.SnapshotID {
			return nil, fmt.Errorf("snapshot %d cannot be left out: it is the table's current snapshot", id)
		}
		omit[id] = true
	}
	return omit, nil
}

// covers reports whether a snapshot, ref, statistics file or log entry is left out.
func (o omission) covers(item rawjson.Value) bool {
	if len(o) == 0 {
		return false
	}
	object, err := item.Object()
	id, ok := object.Get("snapshot-id").Int()
	return err == nil && ok && o[id]
}

// or drops an item that is left out, and edits any other.
func (o omission) or(edit rawjson.Edit) rawjson.Edit {
	return func(item rawjson.Value) (rawjson.Value, error) {
		if o.covers(item) {
			return nil, nil
		}
		return edit(item)
	}
}

func (o omission) refs(refs *rawjson.Object) error {
	refs.DeleteValues(o.covers)
	return nil
}

// snapshotLog also drops all that precedes an omitted snapshot. With a gap in the
// log, a query as of a time in the gap would read an older snapshot without a word.
func (o omission) snapshotLog(log rawjson.Value) (rawjson.Value, error) {
	entries, err := log.Items()
	for i, entry := range slices.Backward(entries) {
		if o.covers(entry) {
			return rawjson.Array(entries[i+1:]), nil
		}
	}
	return log, err
}
