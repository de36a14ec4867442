package tabletest

import (
	"slices"
	"strconv"
)

// Compact writes the live rows to one data file, and drops all other data and delete files.
func (t *Table) Compact() {
	t.tb.Helper()
	c := change{operation: operationReplace, remove: func(f contentFile) bool { return !f.opaque() }}
	t.addData(&c, t.dataPath(".parquet"), t.head().rows)
	t.commit(c)
}

// CompactData is Compact, but leaves the delete files dangling, as Spark's rewrite_data_files can.
func (t *Table) CompactData() {
	t.tb.Helper()
	c := change{operation: operationReplace, remove: func(f contentFile) bool { return f.Content == contentData }}
	t.addData(&c, t.dataPath(".parquet"), t.head().rows)
	t.commit(c)
}

// DropDanglingDeletes drops the delete files that CompactData has just left, as rewrite_position_delete_files does.
func (t *Table) DropDanglingDeletes() {
	t.tb.Helper()
	isDelete := func(f contentFile) bool { return f.Content != contentData }
	t.commit(change{operation: operationReplace, rows: t.head().rows, remove: isDelete})
}

// RewriteManifests merges the manifests into one of data and one of deletes.
func (t *Table) RewriteManifests() {
	t.tb.Helper()
	t.commit(change{operation: operationReplace, merge: true, rows: t.head().rows})
}

// Expire keeps the last keepLast snapshots of each branch and those that are
// tagged, and deletes the files that only the others reached.
func (t *Table) Expire(keepLast int) {
	t.tb.Helper()
	before := t.Files()
	kept := t.retained(keepLast)
	expired := func(s statisticsFile) bool { return !kept[s.SnapshotID] }
	t.meta.Snapshots = slices.DeleteFunc(t.meta.Snapshots, func(s snapshot) bool { return !kept[s.ID] })
	t.meta.Statistics = slices.DeleteFunc(t.meta.Statistics, expired)
	t.meta.PartitionStats = slices.DeleteFunc(t.meta.PartitionStats, expired)
	for i, item := range slices.Backward(t.meta.SnapshotLog) {
		if !kept[item.SnapshotID] {
			t.meta.SnapshotLog = t.meta.SnapshotLog[i+1:]
			break
		}
	}
	t.save()

	after := t.Files().All()
	t.deleteFiles(slices.DeleteFunc(before.All(), func(path string) bool {
		_, reached := slices.BinarySearch(after, path)
		return reached || path == before.Metadata
	}))
}

func (t *Table) retained(keepLast int) map[int64]bool {
	parents := map[int64]int64{}
	for _, s := range t.meta.Snapshots {
		parents[s.ID] = s.Parent
	}
	kept := map[int64]bool{}
	for _, r := range t.meta.Refs {
		kept[r.SnapshotID] = true
		if r.Type != refBranch {
			continue
		}
		id := parents[r.SnapshotID]
		for n := 1; n < keepLast && id != 0; n++ {
			kept[id] = true
			id = parents[id]
		}
	}
	return kept
}

// Purge drops the table from its catalog, if it has one, and deletes its files.
func (t *Table) Purge() {
	t.tb.Helper()
	if t.Options.Catalog != nil {
		t.check(t.Options.Catalog.Drop(t.tb.Context(), t.Options.Name))
	}
	t.deleteFiles(t.Files().All())
	for _, item := range t.meta.MetadataLog {
		t.check(t.store.Delete(t.tb.Context(), item.File))
	}
}

func (t *Table) deleteFiles(paths []string) {
	for _, path := range paths {
		t.check(t.store.Delete(t.tb.Context(), path))
	}
}

// Day returns one day's routine jobs on a v2 table of at least 100 rows, each of which commits once. They keep ids up to date.
func (t *Table) Day(day int, ids *[]int64) []func() {
	tenth := func() (some []int64) {
		for i := day % 10; i < len(*ids); i += 10 {
			some = append(some, (*ids)[i])
		}
		return some
	}
	merges := []func(){
		func() { t.Update(Update{IDs: tenth()}) },
		func() { t.UpdatePositions(tenth()...) },
		func() { t.Upsert(tenth()...) },
	}
	name := "added_" + strconv.Itoa(day/2)
	alterations := []func(){func() { t.AddColumn(name) }, func() { t.RenameColumn(name, "re"+name) }}
	return []func(){
		merges[day%len(merges)],
		func() { *ids = append(*ids, t.Append(10)...) },
		// The day's partition is overwritten, and the oldest rows age out.
		func() { t.Update(Update{IDs: (*ids)[len(*ids)-10:]}) },
		func() {
			t.Delete((*ids)[:5]...)
			*ids = (*ids)[5:]
		},
		alterations[day%len(alterations)],
		t.CompactData,
		t.DropDanglingDeletes,
		t.RewriteManifests,
		func() { t.Expire(1) },
	}
}
