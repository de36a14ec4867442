package guard

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"

	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
)

// filesSampled bounds the memory of a comparison. Up to this many files, it is exact.
const filesSampled = 4096

// fileChanges say how two snapshots' files differ.
type fileChanges struct {
	// gone is the share of the earlier rows whose files have left, and touched adds the share of new deletes.
	gone, touched float64
	// lost is the least share by which the rows have become fewer, if each delete removes one.
	lost float64
	// before and after sum up the manifests that only one of the two has.
	before, after fileTotals
	common        manifests
}

// compareFiles reads only the manifests in which the two current snapshots differ, and none if those hold too few rows to matter.
// It goes by the lists and not by the summaries, which can say anything without a reader minding.
func (c comparison) compareFiles(ctx context.Context) (changes fileChanges, _ error) {
	earlier := c.before.Current()
	old, err := manifestsOf(ctx, c.earlier, earlier)
	if err != nil {
		return changes, err
	}
	added, err := manifestsOf(ctx, c.later, c.Now.Current())
	if err != nil {
		return changes, err
	}
	deletes := old.deletes()
	positions := min(earlier.Summary.TotalPositionDeletes.Value, deletes)
	changes.common = takeCommon(old, added)
	kept := changes.common.rows()
	if !changes.common.counted() {
		kept = max(kept, earlier.Summary.TotalRecords.Value-old.rows())
	}
	if old.counted() && float64(old.rows()+added.deletes()) <= c.limit*float64(max(kept+old.rows()-positions, 0)) {
		return changes, nil
	}

	sample := fileSample{rows: map[uint64]int64{}, least: 1}
	if changes.before, err = c.readManifests(ctx, c.earlier, old, sample.add); err != nil {
		return changes, err
	}
	sampled := sample.total()
	if changes.after, err = c.readManifests(ctx, c.later, added, sample.remove); err != nil {
		return changes, err
	}
	before, after := changes.before, changes.after
	records := kept + before.rows
	if !changes.common.counted() {
		records = max(earlier.Summary.TotalRecords.Value, before.rows)
	}
	if records == 0 {
		return changes, nil
	}
	live := max(records-positions, 1)
	gone := int64(sample.total() / max(sampled, 1) * float64(before.rows))
	newDeletes := max(after.deletes-before.deletes, 0)
	changes.gone = ratio(gone, records)
	changes.touched = min(changes.gone+ratio(newDeletes, live), 1)
	// A compaction drops the records that were deleted before.
	changes.lost = min(ratio(before.rows-after.rows-min(deletes, gone)+newDeletes, live), 1)
	return changes, nil
}

// isSmall reports whether both versions are cheap enough to scan.
func (c comparison) isSmall(ctx context.Context, changes fileChanges) bool {
	files, bytes := max(changes.before.files, changes.after.files), max(changes.before.bytes, changes.after.bytes)
	for _, listed := range changes.common {
		files += max(listed.Entries, 1)
	}
	if files > maxScanFiles || bytes > maxScanBytes {
		return false
	}
	common, err := c.readManifests(ctx, c.earlier, changes.common, func(manifest.Metrics) {})
	return err == nil && bytes+common.bytes <= maxScanBytes
}

// manifests are keyed by their files' names, which are the same on both sides.
type manifests map[string]manifest.Manifest

func manifestsOf(ctx context.Context, s replica.Manifests, snapshot *metadata.Snapshot) (manifests, error) {
	all := manifests{}
	for _, path := range snapshot.Manifests {
		all[uri.Base(path)] = manifest.Manifest{Path: path, Entries: -1}
	}
	if snapshot.ManifestList == "" {
		return all, nil
	}
	file, err := s.Read(ctx, snapshot.ManifestList)
	if err != nil {
		return nil, err
	}
	list, err := manifest.ReadList(file)
	for _, listed := range list {
		all[uri.Base(listed.Path)] = listed
	}
	return all, malformed(err)
}

// takeCommon moves the manifests that two sets share to a set of their own.
func takeCommon(a, b manifests) manifests {
	common := manifests{}
	for name, listed := range a {
		if other, found := b[name]; found && other.Rows == listed.Rows {
			common[name] = listed
			delete(a, name)
			delete(b, name)
		}
	}
	return common
}

func (set manifests) rows() int64    { return set.sum(false) }
func (set manifests) deletes() int64 { return set.sum(true) }

func (set manifests) sum(ofDeletes bool) (rows int64) {
	for _, listed := range set {
		if listed.Deletes == ofDeletes {
			rows += listed.Rows
		}
	}
	return rows
}

// counted reports whether the list gives counts, which v1 need not.
func (set manifests) counted() bool {
	for _, listed := range set {
		if listed.Entries < 0 {
			return false
		}
	}
	return true
}

// fileTotals sums up the live files of some manifests.
type fileTotals struct {
	files, bytes, rows, deletes int64
	columns                     columns
}

func (c comparison) readManifests(ctx context.Context, s replica.Manifests, set manifests, visit func(manifest.Metrics)) (fileTotals, error) {
	sum := fileTotals{columns: newColumns(c.fields)}
	for _, listed := range set {
		content, err := s.Read(ctx, listed.Path)
		if err != nil {
			return sum, err
		}
		for file, err := range manifest.LiveMetrics(content) {
			if err != nil {
				return sum, malformed(fmt.Errorf("%s: %w", listed.Path, err))
			}
			sum.files++
			sum.bytes += file.Size
			if file.Content != manifest.Data {
				sum.deletes += file.Rows
				continue
			}
			sum.rows += file.Rows
			sum.columns.add(file)
			visit(file)
		}
	}
	return sum, nil
}

// fileSample holds every file of at least so many rows, and a smaller one with a chance in proportion to its rows.
type fileSample struct {
	rows  map[uint64]int64
	least float64
}

func keyOf(file manifest.Metrics) uint64 {
	hash := sha256.Sum256(fmt.Append(nil, uri.Base(file.Path), " ", file.Rows, " ", file.Size))
	return binary.BigEndian.Uint64(hash[:])
}

func (s *fileSample) passesOver(key uint64, rows int64) bool {
	return float64(key)/math.MaxUint64 > float64(rows)/s.least
}

func (s *fileSample) add(file manifest.Metrics) {
	if key := keyOf(file); !s.passesOver(key, file.Rows) {
		s.rows[key] = file.Rows
	}
	for len(s.rows) > filesSampled {
		s.least *= 2
		maps.DeleteFunc(s.rows, s.passesOver)
	}
}

func (s *fileSample) remove(file manifest.Metrics) { delete(s.rows, keyOf(file)) }

// total estimates the rows of all the files that the sample stands for.
func (s *fileSample) total() (rows float64) {
	for _, count := range s.rows {
		rows += max(float64(count), s.least)
	}
	return rows
}
