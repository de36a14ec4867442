// Package commit works out the one REST commit that turns a catalog's metadata
// into a given file's, or why there is none. It makes no call.
//
// A server takes no ids or counters from a commit: it derives them from what is
// added. Where the source has since removed what used them up, the commit adds
// a placeholder in its stead and removes it again. No reader ever sees one.
package commit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

type byID = map[int64]json.RawMessage

// tableMetadata is a table or a view as metadata.Normalize writes it.
type tableMetadata struct {
	FormatVersion int               `json:"format-version"`
	TableUUID     string            `json:"table-uuid"`
	ViewUUID      string            `json:"view-uuid"`
	Location      string            `json:"location"`
	Properties    map[string]string `json:"properties"`
	LastUpdatedMS int64             `json:"last-updated-ms"`

	LastColumnID    int64 `json:"last-column-id"`
	LastPartitionID int64 `json:"last-partition-id"`
	LastSequence    int64 `json:"last-sequence-number"`
	NextRowID       int64 `json:"next-row-id"`

	Schemas     byID  `json:"schemas"`
	SchemaID    int64 `json:"current-schema-id"`
	Specs       byID  `json:"partition-specs"`
	SpecID      int64 `json:"default-spec-id"`
	SortOrders  byID  `json:"sort-orders"`
	SortOrderID int64 `json:"default-sort-order-id"`

	Snapshots           byID                       `json:"snapshots"`
	Refs                map[string]ref             `json:"refs"`
	SnapshotLog         []logEntry                 `json:"snapshot-log"`
	Statistics          byID                       `json:"statistics"`
	PartitionStatistics byID                       `json:"partition-statistics"`
	EncryptionKeys      map[string]json.RawMessage `json:"encryption-keys"`

	Versions  byID  `json:"versions"`
	VersionID int64 `json:"current-version-id"`
}

type planner struct {
	Request
	base, want tableMetadata

	// The server's state after the updates so far.
	formatVersion       int
	schemaID            int64
	sequence, nextRowID int64
	added               map[int64]snapshot
	placeholders        []int64
}

// Plan returns the commit that makes current, which is the server's plain
// metadata, equivalent to wanted. It has no updates if nothing differs.
func Plan(current, wanted []byte) (Request, error) {
	return plan(current, wanted, (*planner).table, (*planner).view)
}

func plan(current, wanted []byte, table, view func(*planner) error) (Request, error) {
	base, err := parse(current)
	if err != nil {
		return Request{}, fmt.Errorf("the catalog's metadata is unreadable: %w", err)
	}
	want, err := parse(wanted)
	if err != nil {
		return Request{}, fmt.Errorf("the new metadata is unreadable: %w", err)
	}
	if err := reachable(base, want); err != nil {
		return Request{}, err
	}
	// A counter that is ahead only leaves some ids unused.
	want.LastSequence = max(want.LastSequence, base.LastSequence)
	want.LastColumnID = max(want.LastColumnID, base.LastColumnID)
	want.LastPartitionID = max(want.LastPartitionID, base.LastPartitionID)
	p := &planner{
		base: base, want: want, added: map[int64]snapshot{},
		formatVersion: base.FormatVersion, schemaID: base.SchemaID, sequence: base.LastSequence, nextRowID: base.NextRowID,
	}
	if want.ViewUUID != "" {
		err = view(p)
	} else {
		err = errors.Join(p.require(current), table(p))
	}
	if err != nil {
		return Request{}, err
	}
	p.settings()
	return p.Request, nil
}

func parse(plain []byte) (tableMetadata, error) {
	var parsed tableMetadata
	normal, err := metadata.Normalize(plain)
	if err == nil {
		err = json.Unmarshal(normal, &parsed)
	}
	return parsed, err
}

// reachable refuses what no commit can undo.
func reachable(base, want tableMetadata) error {
	if from, to := base.TableUUID+base.ViewUUID, want.TableUUID+want.ViewUUID; to != "" && from != to {
		return fmt.Errorf("the UUID would change from %q to %q", from, to)
	}
	if want.FormatVersion < base.FormatVersion {
		return fmt.Errorf("format-version would go back from %d to %d", base.FormatVersion, want.FormatVersion)
	}
	// Left ahead, this one would make the server refuse the snapshots that come next.
	if want.NextRowID < base.NextRowID {
		return fmt.Errorf("next-row-id would go back from %d to %d", base.NextRowID, want.NextRowID)
	}
	return nil
}

// require asserts all that the protocol can, whether or not the commit touches it.
func (p *planner) require(current []byte) error {
	// The server compares with the counter that it recorded, not with its normal form.
	var recorded struct {
		LastPartitionID *int64 `json:"last-partition-id"`
	}
	if err := json.Unmarshal(current, &recorded); err != nil {
		return err
	}
	p.assert("assert-last-assigned-field-id", fields{"last-assigned-field-id": p.base.LastColumnID})
	p.assert("assert-current-schema-id", fields{"current-schema-id": p.base.SchemaID})
	p.assert("assert-default-spec-id", fields{"default-spec-id": p.base.SpecID})
	p.assert("assert-default-sort-order-id", fields{"default-sort-order-id": p.base.SortOrderID})
	if p.base.TableUUID != "" {
		p.assert("assert-table-uuid", fields{"uuid": p.base.TableUUID})
	}
	if recorded.LastPartitionID != nil {
		p.assert("assert-last-assigned-partition-id", fields{"last-assigned-partition-id": *recorded.LastPartitionID})
	}
	names := map[string]ref{mainBranch: {}}
	maps.Copy(names, p.base.Refs)
	maps.Copy(names, p.want.Refs)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		var id *int64 // Null says that the ref must not exist.
		if held, ok := p.base.Refs[name]; ok {
			id = &held.SnapshotID
		}
		p.assert("assert-ref-snapshot-id", fields{"ref": name, "snapshot-id": id})
	}
	return nil
}

func (p *planner) table() error {
	p.removeChanged()
	p.encryptionKeys()
	pending, err := p.newSnapshots()
	if err != nil {
		return err
	}
	// A snapshot is accepted only under the format version that it was written in.
	for p.formatVersion < p.want.FormatVersion {
		for ; len(pending) > 0 && pending[0].formatVersion() <= p.formatVersion; pending = pending[1:] {
			if err := p.addSnapshot(pending[0]); err != nil {
				return err
			}
		}
		p.formatVersion++
		p.emit("upgrade-format-version", fields{"format-version": p.formatVersion})
	}
	if err := p.layout(); err != nil {
		return err
	}
	for _, next := range pending {
		if err := p.addSnapshot(next); err != nil {
			return err
		}
	}
	if err := p.history(); err != nil {
		return err
	}
	p.statistics()
	return nil
}

// settings sends the location and only those properties that differ. A promotion changes only properties,
// which no requirement can assert, so this at least never undoes one that happens meanwhile.
func (p *planner) settings() {
	if p.want.Location != p.base.Location {
		p.emit("set-location", fields{"location": p.want.Location})
	}
	changed := maps.Clone(p.want.Properties)
	maps.DeleteFunc(changed, func(key, value string) bool {
		old, had := p.base.Properties[key]
		return had && old == value
	})
	if len(changed) > 0 {
		p.emit("set-properties", fields{"updates": changed})
	}
	if gone := missing(p.base.Properties, p.want.Properties); len(gone) > 0 {
		p.emit("remove-properties", fields{"removals": gone})
	}
}

// missing returns the sorted keys of from that other lacks.
func missing[K string | int64, V any](from, other map[K]V) []K {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(from)), func(key K) bool {
		_, found := other[key]
		return found
	})
}

// additions returns the ids that only want has. What both have must agree, since a commit edits nothing.
func additions(kind string, base, want byID) ([]int64, error) {
	for _, id := range slices.Sorted(maps.Keys(want)) {
		if old, found := base[id]; found && !slices.Equal(old, want[id]) && !metadata.SameJSON(old, want[id]) {
			return nil, fmt.Errorf("the catalog already has a different %s %d", kind, id)
		}
	}
	return missing(want, base), nil
}
