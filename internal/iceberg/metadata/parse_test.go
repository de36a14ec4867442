package metadata

import (
	"encoding/json"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

const everyField = `{"format-version":3,"table-uuid":"t","view-uuid":"v","location":"s3://b/\u0074","last-updated-ms":5,
"last-sequence-number":2,"properties":{"a":"b"},"current-schema-id":1,"current-snapshot-id":7,
"snapshots":[{"snapshot-id":7,"parent-snapshot-id":6,"schema-id":1,"timestamp-ms":4,"manifest-list":"l","manifests":["m"],"key-id":"k",
"summary":{"operation":"append","total-records":"1","total-files-size":"2","total-position-deletes":"3",
"total-equality-deletes":"4","added-records":"5","source-snapshot-id":"6"}}],
"refs":{"main":{"snapshot-id":7,"type":"branch","max-ref-age-ms":9}},"metadata-log":[{"timestamp-ms":3,"metadata-file":"f"}],
"statistics":[{"snapshot-id":7,"statistics-path":"s","file-size-in-bytes":1}],
"partition-statistics":[{"snapshot-id":7,"statistics-path":"p","file-size-in-bytes":2}],"encryption-keys":[{"key-id":"k"}]}`

func TestParseFillsEveryField(t *testing.T) {
	table, err := Parse([]byte(everyField))
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range []any{*table, table.Snapshots[0], table.Snapshots[0].Summary} {
		for field, value := range reflect.ValueOf(part).Fields() {
			if value.IsZero() {
				t.Errorf("%s is not read", field.Name)
			}
		}
	}
}

func TestParseAgreesWithEncodingJSONOnValuesOfEveryType(t *testing.T) {
	for at, c := range everyField {
		if c != ':' || everyField[at-1] != '"' {
			continue
		}
		for _, value := range []string{`null`, `"x"`, `"8"`, `8`, `-1`, `1.5`, `9223372036854775808`, `true`, `[]`, `[null]`, `[1]`, `{}`} {
			// The member's own value goes to a key that nobody reads.
			text := []byte(everyField[:at+1] + value + `,"ignored":` + everyField[at+1:])
			var want Table
			valid := json.Unmarshal(text, &want) == nil && want.FormatVersion > 0 && want.Location != ""
			if got, err := Parse(text); (err == nil) != valid || valid && !reflect.DeepEqual(*got, want) {
				t.Errorf("%s%s: got %+v and %v, want %+v", everyField[max(at-30, 0):at+1], value, got, err, want)
			}
		}
	}
}

func TestColumnsIncludeNestedFields(t *testing.T) {
	const schema = `{"fields":[{"id":1,"type":"long","initial-default":{"id":9}},
{"type":{"type":"list","element":{"type":"struct","fields":[{"id":3,"type":"int"}]}},"id":2}],"schema-id":4}`
	for _, layout := range []string{`"schema":` + schema, `"schema":{"fields":[{"id":8}]},"schemas":[{"schema-id":0},` + schema + `]`} {
		columns, err := ParseColumns([]byte(`{"current-schema-id":4,` + layout + `}`))
		if got := columns.Of(Snapshot{}); err != nil || !reflect.DeepEqual(got, map[int64]bool{1: true, 2: true, 3: true}) {
			t.Errorf("got %v and %v", got, err)
		}
	}
}

func TestLargeMetadataIsReadWithoutCopyingIt(t *testing.T) {
	var snapshots strings.Builder
	for id := range 1000 {
		fmt.Fprintf(&snapshots, `{"snapshot-id":%d,"manifest-list":"s3://b/t/%0100d","summary":{%s"operation":"append"}},`,
			id+10, id, strings.Repeat(`"an-engine-s-key":"and its value",`, 25))
	}
	plain := edited(t, richTable, `"snapshots":[`, `"snapshots":[`+snapshots.String())
	indented := []byte(strings.ReplaceAll(string(plain), `",`, "\",\n  "))
	for name, read := range map[string]func() error{
		"Parse":        func() error { _, err := Parse(plain); return err },
		"ParseColumns": func() error { _, err := ParseColumns(plain); return err },
		"Serves":       func() error { return Serves(plain, indented) },
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := read()
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err != nil || used > uint64(len(plain)) {
			t.Errorf("%s allocates %d bytes for a file of %d, and gives %v", name, used, len(plain), err)
		}
	}
}
