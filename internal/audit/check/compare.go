package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// history is the parts of a metadata file that name snapshots.
type history struct {
	Snapshots, Statistics, PartitionStats, Log, Keys []entry
	Refs                                             object
}

// split takes a metadata file apart, and copies none of it.
func split(plain []byte) (object, history, error) {
	all, err := objectOf(plain)
	var h history
	for name, list := range map[string]*[]entry{
		"snapshots": &h.Snapshots, "statistics": &h.Statistics, "partition-statistics": &h.PartitionStats,
		"snapshot-log": &h.Log, "encryption-keys": &h.Keys,
	} {
		if err == nil {
			*list, err = entriesOf(all[name])
		}
	}
	if err == nil {
		h.Refs, err = objectOf(all["refs"])
	}
	return all, h, err
}

// compareDocuments demands that all be equal but paths, icemirror's properties, and snapshots left out on purpose.
func (r *run) compareDocuments(source, replica *document) {
	was, before, sourceErr := split(source.plain)
	is, after, replicaErr := split(replica.plain)
	err := cmp.Or(sourceErr, replicaErr)
	if err != nil {
		r.find(Unreadable, replica.path, "it cannot be compared with %s: %v", source.path, err)
		return
	}
	omitted, faults := r.omitted(source, replica)
	before.omit(omitted)
	before.omitStatistics(after, replica.StatisticsLeftOut())
	faults = append(faults, was.differences(is, "location", "properties", "metadata-log", "last-updated-ms",
		"snapshots", "statistics", "partition-statistics", "snapshot-log", "refs", "versions", "encryption-keys")...)
	for name, same := range map[string]bool{
		"snapshots":            sameEntries(before.Snapshots, after.Snapshots, "manifest-list", "manifests"),
		"statistics":           sameEntries(before.Statistics, after.Statistics, "statistics-path"),
		"partition-statistics": sameEntries(before.PartitionStats, after.PartitionStats, "statistics-path"),
		"snapshot-log":         sameEntries(before.Log, after.Log),
		"refs":                 maps.EqualFunc(before.Refs, after.Refs, func(a, b []byte) bool { return entry(a).same(b) }),
		"versions":             sameVersions(was["versions"], is["versions"]),
		"encryption-keys":      sameKeyEntries(before.Keys, after.Keys, replica.Properties[metadata.KeyID]),
		"last-updated-ms":      replica.LastUpdatedMS >= source.LastUpdatedMS,
		"properties":           maps.Equal(userProperties(source), withSourceKey(userProperties(replica), replica)),
	} {
		if !same {
			faults = append(faults, name)
		}
	}
	if len(faults) > 0 {
		slices.Sort(faults)
		r.find(Differs, replica.path, "it differs from the source's %s in: %s", source.path, strings.Join(faults, ", "))
		return
	}
	statistics := slices.Concat(replica.Statistics, replica.PartitionStats)
	for i, item := range slices.Concat(before.Statistics, before.PartitionStats) {
		var path string
		if json.Unmarshal(item.get("statistics-path"), &path) == nil {
			r.pair(replica.path, path, statistics[i].Path)
		}
	}
}

// omitted returns the source's snapshots that the replica lacks, and faults for those that its receipt does not explain.
func (r *run) omitted(source, replica *document) (ids map[string]bool, faults []string) {
	kept := replica.SnapshotIDs()
	named := map[int64]bool{}
	for _, ref := range source.Refs {
		named[ref.SnapshotID] = true
	}
	ids = map[string]bool{}
	for _, snapshot := range source.Snapshots {
		if kept[snapshot.ID] {
			continue
		}
		ids[fmt.Sprint(snapshot.ID)] = true
		if !r.excused(snapshot, named[snapshot.ID], replica) && len(faults) == 0 {
			faults = append(faults, fmt.Sprintf("snapshot %d, which is missing", snapshot.ID))
		}
	}
	return ids, faults
}

// excused reports whether a snapshot may be missing. One that a branch or a tag names is never too old.
func (r *run) excused(snapshot metadata.Snapshot, named bool, replica *document) bool {
	point := r.result.Point
	if point == nil {
		return replica.Properties[metadata.History] != ""
	}
	limit := time.Duration(point.History.LimitSeconds) * time.Second
	tooOld := limit > 0 && !named && snapshot.TimestampMS < point.Source.Observed.Add(-limit).UnixMilli()+time.Second.Milliseconds()
	currentOnly := replica.Properties[metadata.History] == metadata.HistoryCurrent
	return point.History.Filling || tooOld || currentOnly || slices.Contains(point.History.Broken, snapshot.ID)
}

// omit leaves snapshots out as expiry would, which also cuts off the log before them.
func (h *history) omit(ids map[string]bool) {
	if len(ids) == 0 {
		return
	}
	gone := func(e entry) bool { return ids[string(e.get("snapshot-id"))] }
	h.Snapshots = slices.DeleteFunc(h.Snapshots, gone)
	h.Statistics = slices.DeleteFunc(h.Statistics, gone)
	h.PartitionStats = slices.DeleteFunc(h.PartitionStats, gone)
	maps.DeleteFunc(h.Refs, func(_ string, ref []byte) bool { return gone(ref) })
	for i, logged := range slices.Backward(h.Log) {
		if gone(logged) {
			h.Log = h.Log[i+1:]
			break
		}
	}
}

// omitStatistics leaves out entries that the replica lacks, but no more than it says were lost at the source.
func (h *history) omitStatistics(replica history, lost int) {
	without := func(entries, kept []entry) []entry {
		return slices.DeleteFunc(entries, func(e entry) bool {
			if len(kept) > 0 && e.same(kept[0], "statistics-path") {
				kept = kept[1:]
				return false
			}
			lost--
			return lost >= 0
		})
	}
	h.Statistics = without(h.Statistics, replica.Statistics)
	h.PartitionStats = without(h.PartitionStats, replica.PartitionStats)
}

// sameVersions compares a view's versions but for their defaults, which a replica has of its own.
func sameVersions(was, is []byte) bool {
	if was == nil || is == nil {
		return was == nil && is == nil
	}
	before, beforeErr := entriesOf(was)
	after, afterErr := entriesOf(is)
	return beforeErr == nil && afterErr == nil && sameEntries(before, after, "default-catalog", "default-namespace")
}

// userProperties are those that must be equal. Of a path, only its presence is.
func userProperties(d *document) map[string]string {
	properties := map[string]string{}
	for name, value := range d.OwnProperties() {
		if slices.Contains(pathProperties, name) {
			properties[name] = ""
		} else if name != metadata.GCEnabled && !strings.HasPrefix(name, metadata.Prefix) {
			properties[name] = value
		}
	}
	return properties
}

// pair records that a parent names a file where the source's parent names another.
func (r *run) pair(parent, source, replica string) {
	if !r.files.pair(source, replica) {
		r.find(Differs, parent, "it names %s for the source's %s, but elsewhere one of the two has another partner", replica, source)
	}
}
