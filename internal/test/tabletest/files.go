package tabletest

import "slices"

// Files are what a table's retained snapshots reach, as recorded, each list sorted.
type Files struct {
	Metadata      string
	ManifestLists []string
	Manifests     []string
	Data          []string
	// PositionDeletes are in Parquet or Avro, and Vectors in Puffin.
	PositionDeletes []string
	Vectors         []string
	EqualityDeletes []string
	Statistics      []string

	// Written are the files of every kind that the last commit wrote.
	Written []string
}

// All returns every reachable file, sorted.
func (f Files) All() []string {
	return sortedSet(slices.Concat([]string{f.Metadata}, f.ManifestLists, f.Manifests, f.Data,
		f.PositionDeletes, f.Vectors, f.EqualityDeletes, f.Statistics))
}

// Files lists the table's files, from the model.
func (t *Table) Files() Files {
	f := Files{Metadata: t.pointer.Location, Written: slices.Clone(t.written)}
	seen := map[*manifest]bool{}
	for _, s := range t.meta.Snapshots {
		if s.ManifestList != "" {
			f.ManifestLists = append(f.ManifestLists, s.ManifestList)
		}
		for _, m := range t.contents[s.ID].manifests {
			if !seen[m] {
				seen[m] = true
				f.addManifest(m)
			}
		}
	}
	for _, s := range slices.Concat(t.meta.Statistics, t.meta.PartitionStats) {
		f.Statistics = append(f.Statistics, s.Path)
	}
	kinds := []*[]string{
		&f.ManifestLists, &f.Manifests, &f.Data, &f.PositionDeletes, &f.Vectors, &f.EqualityDeletes, &f.Statistics, &f.Written,
	}
	for _, kind := range kinds {
		*kind = sortedSet(*kind)
	}
	return f
}

func (f *Files) addManifest(m *manifest) {
	f.Manifests = append(f.Manifests, m.Path)
	for _, e := range m.live() {
		kind := &f.Data
		switch {
		case e.File.Format == formatPuffin:
			kind = &f.Vectors
		case e.File.Content == contentPositions:
			kind = &f.PositionDeletes
		case e.File.Content == contentEquality:
			kind = &f.EqualityDeletes
		}
		*kind = append(*kind, e.File.Path)
	}
}

func sortedSet(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}
