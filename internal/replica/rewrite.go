package replica

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

// Shape is how much of a version a replica is to hold, and in what form.
type Shape struct {
	// History leaves out snapshots that are older than this, unless it is zero.
	History time.Duration
	Limits  catalog.Limits
}

// LeftOut returns the snapshots that a shape has no room for. One that a branch or tag names is never too old.
func (d Document) LeftOut(observed time.Time, shape Shape) (ids []int64) {
	named := map[int64]bool{}
	for _, ref := range d.Refs {
		named[ref.SnapshotID] = true
	}
	for _, snapshot := range d.Snapshots {
		current := d.CurrentSnapshotID != nil && *d.CurrentSnapshotID == snapshot.ID
		tooOld := shape.History > 0 && snapshot.TimestampMS < observed.Add(-shape.History).UnixMilli() && !named[snapshot.ID]
		if !current && (tooOld || shape.Limits.CurrentOnly) {
			ids = append(ids, snapshot.ID)
		}
	}
	return ids
}

// Target is the replica for which a version is rewritten.
type Target struct {
	Folder, Receipts string
	Paths            rewrite.Paths
	// Recent are the versions before the new one.
	Recent []ledger.Version
	Limits catalog.Limits
	// FromCurrentOnly is the CurrentOnly of the source's version.
	FromCurrentOnly bool
	// LostStatistics are the source's statistics files that could not be copied.
	LostStatistics map[string]bool
	// Keys must be set for a table that Iceberg encrypts.
	Keys keyring.Keys
}

// Rewrite makes a recovery point's metadata from the source's. Omit are the snapshots that are left out beside the broken ones.
func (d Document) Rewrite(to Target, point state.Point, omit []int64) (content []byte, err error) {
	if own := d.PutBack(); len(own) > 0 {
		if d.JSON, err = (metadata.Edit{Properties: own}).Apply(d.JSON); err != nil {
			return nil, err
		}
	}
	properties := d.replicaProperties(to, point)
	if len(to.LostStatistics) > 0 {
		var dropped int
		if d.JSON, dropped, err = metadata.WithoutStatistics(d.JSON, to.LostStatistics); err != nil {
			return nil, err
		}
		properties[metadata.LostStatistics] = strconv.Itoa(dropped)
	}
	content, err = rewrite.Metadata(d.JSON, to.Paths, rewrite.Replica{
		Location:   to.Folder,
		Properties: properties,
		Log:        metadataLog(to.Recent, d.LastUpdatedMS),
		Omit:       slices.Concat(omit, point.History.Broken),

		EncryptionKeys: to.Keys.Entries,
	})
	if err != nil {
		return nil, err
	}
	return fit(content, to.Limits)
}

func (d Document) replicaProperties(to Target, point state.Point) map[string]string {
	// A source may be a replica itself, whose keys speak of another pair of tables.
	properties := d.WithoutOurs()
	maps.Copy(properties, to.Keys.Properties)
	properties[metadata.Role] = metadata.RoleReplica
	properties[metadata.Source] = point.Source.Table
	properties[metadata.SourceMetadata] = point.Source.Metadata
	properties[metadata.Receipts] = to.Receipts
	properties[metadata.Point] = point.Metadata
	if point.History.Omitted > 0 || d.FromNessie() || to.FromCurrentOnly {
		properties[metadata.History] = metadata.HistoryPartial
	}
	if to.FromCurrentOnly || d.Properties[metadata.SourceHistory] != "" {
		properties[metadata.SourceHistory] = metadata.HistoryCurrent
	}
	if !point.View {
		properties[metadata.GCEnabled] = "false"
		properties[metadata.SourceGC] = d.Properties[metadata.GCEnabled]
		if d.Properties[metadata.Role] == metadata.RoleReplica {
			properties[metadata.SourceGC] = d.Properties[metadata.SourceGC]
		}
	}
	return properties
}

// metadataLog leaves out versions that would put the log out of order, as after
// the source went back to an older metadata file. Java refuses such a table.
func metadataLog(recent []ledger.Version, lastUpdatedMS int64) (log []rewrite.LogEntry) {
	for _, version := range recent {
		timestamp := version.Committed.UnixMilli()
		if timestamp <= lastUpdatedMS && (len(log) == 0 || timestamp >= log[len(log)-1].TimestampMS) {
			log = append(log, rewrite.LogEntry{TimestampMS: timestamp, File: version.Metadata})
		}
	}
	return log
}

// fit sets aside the properties that the catalog refuses, and the one by which it would delete recovery points.
func fit(content []byte, limits catalog.Limits) ([]byte, error) {
	if !limits.WritesMetadata {
		return content, nil
	}
	document, err := Parse(content)
	if err != nil || document.ViewUUID != "" {
		return content, err
	}
	edits := map[string]string{}
	for _, key := range limits.RefusedProperties {
		maps.Copy(edits, document.SetAside(key, ""))
	}
	if limits.DeletesMetadata || strings.EqualFold(document.Properties[metadata.DeleteAfterCommit], "true") {
		maps.Copy(edits, document.SetAside(metadata.DeleteAfterCommit, "false"))
	}
	if limits.CurrentOnly {
		edits[metadata.History] = metadata.HistoryCurrent
	}
	return metadata.Edit{Properties: edits}.Apply(content)
}

// RewriteDeletes is rewrite.Deletes for a file that may be encrypted. The result has the same key, and no plain byte reaches dst.
func RewriteDeletes(
	dst io.Writer, src io.ReaderAt, size int64, kind rewrite.Kind, paths rewrite.Paths, key encryption.Key,
) (rewrite.DeleteFile, error) {
	if !key.IsSet() {
		return rewrite.Deletes(dst, src, size, kind, paths)
	}
	if kind == rewrite.ParquetDeletes || kind == rewrite.ORCDeletes {
		return rewrite.DeleteFile{}, errors.New("it is an encrypted position delete file, which format v3 has replaced with " +
			"deletion vectors; rewrite the table's deletes, and expire the snapshots that have it")
	}
	in, err := encryption.NewReader(src, size, key)
	if err != nil {
		return rewrite.DeleteFile{}, err
	}
	out, err := encryption.NewWriter(dst, key)
	if err != nil {
		return rewrite.DeleteFile{}, err
	}
	layout, err := rewrite.Deletes(out, in, in.Size(), kind, paths)
	if err != nil {
		return layout, err
	}
	layout.Size = encryption.StoredSize(layout.Size)
	return layout, out.Close()
}
