package commit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// snapshot names every field that a server keeps.
type snapshot struct {
	ID           int64             `json:"snapshot-id"`
	ParentID     *int64            `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	TimestampMS  int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list,omitempty"`
	Manifests    []string          `json:"manifests,omitzero"`
	Summary      map[string]string `json:"summary,omitempty"`
	SchemaID     *int64            `json:"schema-id,omitempty"`
	FirstRowID   *int64            `json:"first-row-id,omitempty"`
	AddedRows    *int64            `json:"added-rows,omitempty"`
	KeyID        string            `json:"key-id,omitempty"`
}

// formatVersion is the version of the table when the snapshot was written.
func (s snapshot) formatVersion() int {
	switch {
	case s.FirstRowID != nil:
		return 3
	case s.Sequence > 0:
		return 2
	}
	return 1
}

func parseSnapshot(text json.RawMessage) (parsed snapshot, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&parsed)
	return parsed, err
}

// removeChanged removes the snapshots that are to be added again, since a commit edits none. Their refs and statistics go with them.
func (p *planner) removeChanged() {
	for _, id := range slices.Sorted(maps.Keys(p.base.Snapshots)) {
		old, wanted := p.base.Snapshots[id], p.want.Snapshots[id]
		if wanted == nil || slices.Equal(old, wanted) || metadata.SameJSON(old, wanted) {
			continue
		}
		p.Replaces = true
		p.emit("remove-snapshots", fields{"snapshot-ids": []int64{id}})
		delete(p.base.Snapshots, id)
		delete(p.base.Statistics, id)
		delete(p.base.PartitionStatistics, id)
		maps.DeleteFunc(p.base.Refs, func(_ string, held ref) bool { return held.SnapshotID == id })
	}
}

// newSnapshots returns those that the server lacks, oldest first.
func (p *planner) newSnapshots() (_ []snapshot, err error) {
	ids := missing(p.want.Snapshots, p.base.Snapshots)
	found := make([]snapshot, len(ids))
	for i, id := range ids {
		if found[i], err = parseSnapshot(p.want.Snapshots[id]); err != nil {
			return nil, fmt.Errorf("the catalog would not keep snapshot %d as it is (%w)", id, err)
		}
	}
	slices.SortStableFunc(found, func(a, b snapshot) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.TimestampMS, b.TimestampMS))
	})
	return found, nil
}

func (p *planner) addSnapshot(s snapshot) error {
	var skippedRows int64
	switch {
	case s.formatVersion() < p.formatVersion:
		return fmt.Errorf("snapshot %d was written before the upgrade to format version %d, which the catalog has already made",
			s.ID, p.formatVersion)
	case p.formatVersion < 3:
	case s.AddedRows == nil:
		return fmt.Errorf("snapshot %d has no added-rows, from which the catalog counts row ids", s.ID)
	case *s.FirstRowID < p.nextRowID:
		return fmt.Errorf("snapshot %d has row ids from %d, and the catalog accepts none below %d", s.ID, *s.FirstRowID, p.nextRowID)
	default:
		skippedRows = *s.FirstRowID - p.nextRowID
	}
	// Servers take their sequence number from the snapshot added last, and check it only
	// for one with a parent. So a placeholder also makes room for older history.
	if skippedRows > 0 || p.formatVersion > 1 && s.Sequence <= p.sequence && s.ParentID != nil {
		p.addPlaceholder(s.Sequence-1, skippedRows, s.TimestampMS)
	}
	p.added[s.ID] = s
	p.emitSnapshot(s)
	return nil
}

// addPlaceholder leaves the server at a sequence number, and uses up row ids.
func (p *planner) addPlaceholder(sequence, rows, timestampMS int64) int64 {
	id := int64(1)
	if len(p.placeholders) > 0 {
		id += p.placeholders[len(p.placeholders)-1]
	}
	for p.base.Snapshots[id] != nil || p.want.Snapshots[id] != nil {
		id++
	}
	p.placeholders = append(p.placeholders, id)
	// No such file exists, so a server that cleans up after a removed snapshot finds nothing to delete.
	s := snapshot{
		ID: id, Sequence: sequence, TimestampMS: timestampMS, Summary: map[string]string{"operation": "append"},
		ManifestList: p.want.Location + "/metadata/icemirror-placeholder.avro",
	}
	if p.formatVersion >= 3 {
		s.FirstRowID, s.AddedRows = new(p.nextRowID), &rows
	}
	p.emitSnapshot(s)
	return id
}

func (p *planner) emitSnapshot(s snapshot) {
	p.emit("add-snapshot", fields{"snapshot": s})
	p.sequence = s.Sequence
	if p.formatVersion >= 3 {
		p.nextRowID += *s.AddedRows
	}
}

// history brings the counters level, moves the refs and removes what has expired.
func (p *planner) history() error {
	if p.nextRowID > p.want.NextRowID || p.sequence > p.want.LastSequence {
		return fmt.Errorf("the snapshots go past last-sequence-number %d or next-row-id %d", p.want.LastSequence, p.want.NextRowID)
	}
	latest := max(p.base.LastUpdatedMS, p.want.LastUpdatedMS)
	for _, name := range missing(p.base.Refs, p.want.Refs) {
		p.emit("remove-snapshot-ref", fields{"ref-name": name})
	}
	for _, name := range slices.Sorted(maps.Keys(p.want.Refs)) {
		if name != mainBranch && p.base.Refs[name] != p.want.Refs[name] {
			p.setRef(name, p.want.Refs[name])
		}
	}
	predicted := p.predictedLog()
	p.CutsLog = !truthful(predicted, p.want.SnapshotLog)
	if log := p.want.SnapshotLog; len(log) > 1 && slices.Contains(p.base.SnapshotLog, log[0]) {
		p.ShortensLog = p.CutsLog || !slices.Contains(predicted, log[0])
	}
	if p.CutsLog || p.sequence != p.want.LastSequence || p.nextRowID != p.want.NextRowID {
		id := p.addPlaceholder(p.want.LastSequence, p.want.NextRowID-p.nextRowID, latest)
		if p.CutsLog {
			p.setRef(mainBranch, ref{SnapshotID: id, Type: "branch"})
		}
	}
	// Main moves last, so that a server which dates the commit by it stays ahead of its own log.
	switch to, wanted := p.want.Refs[mainBranch]; {
	case wanted && (p.CutsLog || to != p.base.Refs[mainBranch]):
		p.setRef(mainBranch, to)
	case p.CutsLog:
		p.emit("remove-snapshot-ref", fields{"ref-name": mainBranch})
	}
	p.Backdated = p.backdated()
	if p.Backdated {
		p.addPlaceholder(p.want.LastSequence, 0, latest)
	}
	// Older Java servers take only one id in each update: https://github.com/apache/iceberg/pull/12670.
	for _, id := range append(missing(p.base.Snapshots, p.want.Snapshots), p.placeholders...) {
		p.emit("remove-snapshots", fields{"snapshot-ids": []int64{id}})
	}
	return nil
}

// backdated reports whether a snapshot is well older than the catalog's last commit. Older Java
// servers date a commit by the snapshot touched last, and reject one that goes back a minute.
// See https://github.com/apache/iceberg/pull/14504.
func (p *planner) backdated() bool {
	const toleranceMS = 30_000
	for _, s := range p.added {
		if s.TimestampMS < p.base.LastUpdatedMS-toleranceMS {
			return true
		}
	}
	return false
}

func (p *planner) statistics() {
	for _, id := range missing(p.base.Statistics, p.want.Statistics) {
		p.emit("remove-statistics", fields{"snapshot-id": id})
	}
	for _, id := range missing(p.base.PartitionStatistics, p.want.PartitionStatistics) {
		p.emit("remove-partition-statistics", fields{"snapshot-id": id})
	}
	for _, id := range p.staleStatistics(p.base.Statistics, p.want.Statistics) {
		p.emit("set-statistics", fields{"snapshot-id": id, "statistics": p.want.Statistics[id]})
	}
	for _, id := range p.staleStatistics(p.base.PartitionStatistics, p.want.PartitionStatistics) {
		p.emit("set-partition-statistics", fields{"partition-statistics": p.want.PartitionStatistics[id]})
	}
}

// staleStatistics includes those that the source kept but the server drops along with their snapshot.
func (p *planner) staleStatistics(base, want byID) []int64 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(id int64) bool {
		expired := p.base.Snapshots[id] != nil && p.want.Snapshots[id] == nil
		return !expired && metadata.SameJSON(base[id], want[id])
	})
}
