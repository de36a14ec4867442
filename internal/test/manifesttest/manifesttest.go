// Package manifesttest compares package manifest with rewrite's reader, which shares no code and no Avro library with it.
//
// Prune deletes any file that package manifest overlooks. Verify reads with that package too, so it would not notice.
package manifesttest

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/rewrite"
)

var anyPaths = rewrite.NewMapping("/source", "/replica", nil)

// AgreedList returns the manifests of a list, and fails the test unless rewrite reads the same.
func AgreedList(t *testing.T, path string, file []byte) []manifest.Manifest {
	t.Helper()
	manifests, err := manifest.ReadList(file)
	other, otherErr := rewrite.ManifestList(file, anyPaths)
	if err != nil || otherErr != nil {
		t.Fatalf("%s: %v, and by rewrite: %v", path, err, otherErr)
	}
	var got []rewrite.File
	for _, m := range manifests {
		got = append(got, rewrite.File{Path: m.Path, Size: m.Length, Entries: m.Entries})
	}
	if diff := cmp.Diff(other.Manifests, got); diff != "" {
		t.Errorf("%s (-rewrite +manifest):\n%s", path, diff)
	}
	return manifests
}

// AgreedEntries is AgreedList for a manifest.
func AgreedEntries(t *testing.T, path string, file []byte) []manifest.Entry {
	t.Helper()
	var entries []manifest.Entry
	for entry, err := range manifest.Entries(file) {
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		entries = append(entries, entry)
	}
	other, err := rewrite.ScanManifest(file, anyPaths)
	if err != nil {
		t.Fatalf("%s, by rewrite: %v", path, err)
	}
	kinds := map[string]rewrite.Kind{
		"PARQUET": rewrite.ParquetDeletes, "AVRO": rewrite.AvroDeletes, "ORC": rewrite.ORCDeletes, "PUFFIN": rewrite.DeletionVectors,
	}
	var live []rewrite.File
	for _, entry := range entries {
		named := rewrite.File{Path: entry.Path, Size: entry.Size}
		if entry.Content == manifest.PositionDeletes {
			named.Kind = kinds[entry.Format]
		}
		if entry.Live() {
			live = append(live, named)
		}
	}
	if diff := cmp.Diff(other.Live, live); diff != "" || other.Count != int64(len(entries)) {
		t.Errorf("%s has %d entries, and by rewrite %d. The live ones (-rewrite +manifest):\n%s", path, len(entries), other.Count, diff)
	}
	return entries
}
