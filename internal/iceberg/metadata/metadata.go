// Package metadata reads the few fields of Iceberg's metadata JSON that
// icemirror decides by. Nothing is ever written back from these types, because
// that would drop every field that they do not name.
package metadata

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Table is a table's or a view's metadata file.
type Table struct {
	FormatVersion     int               `json:"format-version"`
	TableUUID         string            `json:"table-uuid"`
	ViewUUID          string            `json:"view-uuid"`
	Location          string            `json:"location"`
	LastUpdatedMS     int64             `json:"last-updated-ms"`
	LastSequence      Count             `json:"last-sequence-number"`
	Properties        map[string]string `json:"properties"`
	CurrentSchemaID   int               `json:"current-schema-id"`
	CurrentSnapshotID *int64            `json:"current-snapshot-id"`
	Snapshots         []Snapshot        `json:"snapshots"`
	Refs              map[string]Ref    `json:"refs"`
	MetadataLog       []LogEntry        `json:"metadata-log"`
	Statistics        []StatisticsFile  `json:"statistics"`
	PartitionStats    []StatisticsFile  `json:"partition-statistics"`
	EncryptionKeys    []json.RawMessage `json:"encryption-keys"`
}

// Snapshot is one retained snapshot. Format v1 may list manifests in place of a manifest list.
type Snapshot struct {
	ID           int64    `json:"snapshot-id"`
	ParentID     *int64   `json:"parent-snapshot-id"`
	SchemaID     *int     `json:"schema-id"`
	TimestampMS  int64    `json:"timestamp-ms"`
	ManifestList string   `json:"manifest-list"`
	Manifests    []string `json:"manifests"`
	Summary      Summary  `json:"summary"`
	// KeyID names the entry of encryption-keys that holds the manifest list's key, if the list is encrypted.
	KeyID string `json:"key-id"`
}

// Summary holds the totals that writers may record for a snapshot.
type Summary struct {
	Operation            string `json:"operation"`
	TotalRecords         Count  `json:"total-records"`
	TotalFilesSize       Count  `json:"total-files-size"`
	TotalPositionDeletes Count  `json:"total-position-deletes"`
	TotalEqualityDeletes Count  `json:"total-equality-deletes"`
	AddedRecords         Count  `json:"added-records"`
	// SourceSnapshotID is the snapshot that this one was cherry-picked from.
	SourceSnapshotID Count `json:"source-snapshot-id"`
}

// Rows is the records less the position deletes. It does not allow for equality deletes.
func (s Summary) Rows() int64 { return max(s.TotalRecords.Value-s.TotalPositionDeletes.Value, 0) }

// Count is a total in a snapshot's summary, which is free text to Iceberg.
type Count struct {
	Value int64
	Known bool
}

// UnmarshalJSON takes what is not a number as unknown: a hint is no reason to refuse a table.
func (c *Count) UnmarshalJSON(text []byte) error {
	*c = countOf(text)
	return nil
}

func countOf(text []byte) Count {
	value, err := strconv.ParseInt(string(bytes.Trim(text, `"`)), 10, 64)
	return Count{Value: value, Known: err == nil}
}

// Ref is a branch or a tag.
type Ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
	MaxAgeMS   Count  `json:"max-ref-age-ms"`
}

// LogEntry is an earlier metadata file.
type LogEntry struct {
	TimestampMS int64  `json:"timestamp-ms"`
	File        string `json:"metadata-file"`
}

// StatisticsFile holds table or partition statistics for one snapshot.
type StatisticsFile struct {
	SnapshotID int64  `json:"snapshot-id"`
	Path       string `json:"statistics-path"`
	Size       int64  `json:"file-size-in-bytes"`
}

// UUID identifies the table or view. Early v1 tables have none.
func (t *Table) UUID() string { return t.TableUUID + t.ViewUUID }

// Current returns the main branch's snapshot, or nil for a table that has none.
func (t *Table) Current() *Snapshot {
	for i, snapshot := range t.Snapshots {
		if t.CurrentSnapshotID != nil && snapshot.ID == *t.CurrentSnapshotID {
			return &t.Snapshots[i]
		}
	}
	return nil
}

// Replicable says why icemirror must refuse the table, if it must.
func (t *Table) Replicable() error {
	newest := 3
	if t.ViewUUID != "" {
		newest = 1
	}
	if t.FormatVersion > newest {
		return fmt.Errorf("format version %d is not supported: it may hold paths where icemirror does not look", t.FormatVersion)
	}
	return nil
}

// Properties that icemirror sets on a replica.
const (
	// Prefix starts every key of ours.
	Prefix = "icemirror."

	// Role is RoleReplica, or RolePrimary once the table is promoted.
	Role = "icemirror.role"
	// Source is the name of the table that the replica follows.
	Source = "icemirror.source"
	// SourceMetadata is the source's metadata file that this version was made from.
	SourceMetadata = "icemirror.source-metadata"
	// SourceGC is the source's gc.enabled, if it sets one; promotion puts it back.
	SourceGC = "icemirror.source-gc-enabled"
	// Receipts is the folder of the replica's receipts.
	Receipts = "icemirror.receipts"
	// Point is the metadata file that we wrote for this version. It survives in
	// catalogs that rebuild the metadata into a file of their own.
	Point = "icemirror.recovery-point"
	// History is HistoryPartial while the replica lacks some of the source's snapshots,
	// and HistoryCurrent if its catalog holds only the current one.
	History        = "icemirror.history"
	HistoryPartial = "partial"
	HistoryCurrent = "current"
	// SourceHistory is HistoryCurrent if the source's catalog gives only the current snapshot.
	SourceHistory = "icemirror.source-history"
	// LostStatistics is how many of the source's statistics entries the replica leaves out, since their files were gone.
	LostStatistics = "icemirror.lost-statistics"

	// GCEnabled, when false, stops engines from expiring snapshots or purging files.
	GCEnabled = "gc.enabled"
)

// Values of Role.
const (
	RoleReplica = "replica"
	RolePrimary = "primary"
	// RoleRestored and RoleDrill are separate tables on a replica's files.
	RoleRestored = "restored"
	RoleDrill    = "drill"
	// RoleStranded is a separate table that keeps commits which a change of roles left behind.
	RoleStranded = "stranded"
)

// PathProperties tell writers where to put files.
var PathProperties = []string{"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"}

// WithoutOurs returns the property edits that remove every key of ours.
func (t *Table) WithoutOurs() map[string]string {
	edits := map[string]string{}
	for key := range t.Properties {
		if strings.HasPrefix(key, Prefix) {
			edits[key] = ""
		}
	}
	return edits
}
