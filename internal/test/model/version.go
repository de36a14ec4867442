package model

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

const roleStranded = "stranded"

// version is what an engine could read of one metadata file at one moment. It never changes.
type version struct {
	tabletest.Inspection
	location string
	// err says why not even the metadata file can be read.
	err error
	// generations has each file that was needed, as it then was.
	generations map[string]int64
}

// read decodes a version again only if one of its files has changed.
func (w *world) read(location string) *version {
	if known := w.versions[location]; known != nil && w.unchanged(known) {
		return known
	}
	v := &version{location: location, generations: map[string]int64{location: w.disk.Generation(location)}}
	v.Inspection, v.err = w.inspector.Inspect(location)
	for _, scan := range v.Scans {
		for _, path := range scan.Files {
			v.generations[path] = w.disk.Generation(path)
		}
	}
	w.versions[location] = v
	return v
}

func (w *world) unchanged(v *version) bool {
	for path, generation := range v.generations {
		if w.disk.Generation(path) != generation {
			return false
		}
	}
	return true
}

func (v *version) role() string { return v.Properties[metadata.Role] }

func (v *version) isPrimary() bool {
	return v != nil && v.err == nil && (v.role() == "" || v.role() == metadata.RolePrimary)
}

func (v *version) isReplica() bool { return v != nil && v.role() == metadata.RoleReplica }

// mayDelete reports whether engines may expire its snapshots and remove its orphans.
func (v *version) mayDelete() bool {
	return v.err == nil && v.Properties[metadata.GCEnabled] != "false"
}

func (v *version) scan(snapshotID int64) (scan tabletest.Scan, found bool) {
	i := slices.IndexFunc(v.Scans, func(s tabletest.Scan) bool { return s.SnapshotID == snapshotID })
	if i < 0 {
		return scan, false
	}
	return v.Scans[i], true
}

// faults returns the file that stops each snapshot which cannot be read.
func (v *version) faults() (paths []string) {
	if v.err != nil {
		return []string{v.location}
	}
	for _, scan := range v.Scans {
		if scan.Err != nil {
			paths = append(paths, faultOf(scan))
		}
	}
	return paths
}

func faultOf(scan tabletest.Scan) string { return scan.Files[len(scan.Files)-1] }

func (v *version) whole() bool { return v != nil && len(v.faults()) == 0 }

// files returns what its snapshots were seen to need, and its metadata file, sorted.
func (v *version) files() []string {
	var paths []string
	for path := range v.generations {
		paths = append(paths, uri.Canonical(path))
	}
	slices.Sort(paths)
	return paths
}

// view is every table of every catalog at one moment.
type view map[place]*version

func (w *world) look() view {
	all := view{}
	for _, s := range w.sites {
		for name, location := range s.catalog.Backup() {
			all[place{s, name}] = w.read(location)
		}
	}
	return all
}

// where returns the places whose tables pass a test, in an order that a seed can repeat.
func (all view) where(test func(place, *version) bool) []place {
	places := slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(p place) bool { return !test(p, all[p]) })
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.String(), b.String()) })
	return places
}

// find returns the first table that passes a test, or nil.
func (all view) find(test func(place, *version) bool) *version {
	if places := all.where(test); len(places) > 0 {
		return all[places[0]]
	}
	return nil
}

func (all view) in(s *site, namespace string) []place {
	return all.where(func(p place, _ *version) bool { return p.in(s, namespace) })
}

// garbage is what the model overwrites a file with.
const garbage = "?"

// garbled also knows a faithful copy of a file that the model overwrote.
func (w *world) garbled(path string) bool {
	data, err := store.ReadAll(context.Background(), w.disk, path)
	return err == nil && len(data) > 0 && len(bytes.Trim(data, garbage)) == 0
}

// isNoticeable is false for a faithful copy of a garbled file, since receipts vouch for the bytes that were copied.
func (w *world) isNoticeable(path string) bool {
	return w.destroyed[uri.Canonical(path)] || !w.garbled(path)
}

// noteCopy follows a command's write. If an engine's own file was garbled before its first copy, no receipt knows better.
func (w *world) noteCopy(path string) {
	delete(w.destroyed, uri.Canonical(path))
	w.copies[uri.Canonical(path)] = true
	if !strings.HasSuffix(path, ".parquet") || !w.garbled(path) {
		return
	}
	maps.DeleteFunc(w.destroyed, func(original string, _ bool) bool {
		return uri.Base(original) == uri.Base(path) && !w.copies[original] && w.garbled(original)
	})
}

// brokenByModel reports whether a file is lost or wrong by the act of the model's own engines and admins.
func (w *world) brokenByModel(path string) bool {
	return w.destroyed[uri.Canonical(path)] || w.garbled(path)
}

// at returns nil if the catalog has no such table.
func (w *world) at(p place) *version {
	location, found := p.site.catalog.Backup()[p.name]
	if !found {
		return nil
	}
	return w.read(location)
}

func idsOf(rows []row) string {
	ids := make([]int64, len(rows))
	for i, r := range rows {
		ids[i] = r.ID
	}
	return fmt.Sprint(ids)
}
