package rawjson_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/iceberg/rawjson"
)

const sample = " {\"a b\" : [1, -0.5e+3,true , false,null,[ ],{}],\r\n\t\"\\u00e9\\\"\":{\"é\\\\\":\"\"}} "

func expectAsCompact(t *testing.T, text []byte) {
	t.Helper()
	var want bytes.Buffer
	wantErr := json.Compact(&want, text)
	got, err := rawjson.Parse(text)
	if (err == nil) != (wantErr == nil) || !bytes.Equal(got, want.Bytes()) {
		t.Fatalf("%.200q gives %.200q, %v; want %.200q, %v", text, got, err, want.Bytes(), wantErr)
	}
}

func TestParseAgreesWithPackageJSONAfterAnyChangeOfOneByte(t *testing.T) {
	for i := range len(sample) {
		before, rest := []byte(sample[:i]), []byte(sample[i:])
		expectAsCompact(t, before)
		expectAsCompact(t, slices.Concat(before, rest[1:]))
		for b := range 256 {
			expectAsCompact(t, slices.Concat(before, []byte{byte(b)}, rest))
			expectAsCompact(t, slices.Concat(before, []byte{byte(b)}, rest[1:]))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{sample, "", "1", "1 2", "1\x00", `"\`, "[1,]", `{"a":1,}`, "01"} {
		f.Add([]byte(text))
	}
	for _, depth := range []int{1000, 1002, 10_000, 10_001} {
		f.Add([]byte(strings.Repeat("[ ", depth) + strings.Repeat("]", depth)))
	}
	f.Fuzz(expectAsCompact)
}
