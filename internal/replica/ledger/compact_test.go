package ledger

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/state"
)

func TestACompactSummaryIsEqualAndHoldsEachPathOnce(t *testing.T) {
	const file = "s3://dr/s/t/metadata/1.json"
	build := func() Summary {
		return Summary{
			Origin: &state.Origin{UUID: "u", Source: "s.old", Folder: "s3://dr/s/t", Location: "s3://src/s/t"},
			Published: &state.Point{
				Metadata: strings.Clone(file), Pointer: strings.Clone(file), Table: "dr.t",
				Source: state.Source{Table: "s.t", Metadata: "s3://src/s/t/metadata/9.json", Home: "s3://src"},
			},
			Recent: []Version{{Metadata: "s3://dr/s/t/metadata/0.json"}, {Metadata: strings.Clone(file)}},
			Homes:  []string{"s3://earlier", "s3://src"},
		}
	}
	original := build()
	compact := original.compact("s3://dr/s/t/_icemirror")
	if diff := cmp.Diff(build(), *compact); diff != "" {
		t.Error(diff)
	}
	copies := func(s *Summary) int {
		places := map[*byte]bool{}
		for _, path := range []string{s.Published.Metadata, s.Published.Pointer, s.Recent[1].Metadata} {
			places[unsafe.StringData(path)] = true
		}
		return len(places)
	}
	// Other goroutines may be reading the original.
	if copies(compact) != 1 || copies(&original) != 3 {
		t.Errorf("the path is held %d times, and %d times in the original", copies(compact), copies(&original))
	}
}
