package metadata

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// compared lists the fields that make a table or a view what it is, most telling first.
var compared = []string{
	"table-uuid", "view-uuid", "format-version", "location",
	"current-snapshot-id", "snapshots", "refs",
	"current-version-id", "versions",
	"current-schema-id", "schemas", "default-spec-id", "partition-specs", "default-sort-order-id", "sort-orders",
	"statistics", "partition-statistics", "encryption-keys", "properties", "next-row-id",
}

// counters are ids that a table has used up, and that do no harm if they are ahead.
var counters = []string{"last-column-id", "last-partition-id", "last-sequence-number"}

// bookkeeping is what a catalog writes anew when it rebuilds a metadata file.
var bookkeeping = []string{"last-updated-ms", "metadata-log", "snapshot-log", "version-log"}

// Equivalent returns nil if two plain metadata files describe the same table or
// view, and otherwise names the first difference.
//
// It allows what a catalog that rebuilds the file cannot avoid: got may spell
// defaults out, have logs of its own, lack fields that the format does not
// define, keep schemas, specs, sort orders and view versions that nothing uses,
// and have used up more ids. If want has only its current snapshot, it is SameCurrent.
func Equivalent(want, got []byte) error { return compareWith(want, got) }

// compareWith is Equivalent, on what the filters leave of both files.
func compareWith(want, got []byte, filters ...func(object)) error {
	wanted, err := normalize(want)
	if err != nil {
		return fmt.Errorf("the expected metadata: %w", err)
	}
	found, err := normalize(got)
	if err != nil {
		return fmt.Errorf("the metadata found: %w", err)
	}
	if members(wanted["properties"])[History] == HistoryCurrent {
		filters = append([]func(object){keepCurrent}, filters...)
	}
	for _, filter := range filters {
		filter(wanted)
		filter(found)
	}
	for _, key := range counters {
		if integer(found[key]) > integer(wanted[key]) {
			found[key] = wanted[key]
		}
	}
	if wanted["table-uuid"] == nil && wanted["view-uuid"] == nil {
		delete(found, "table-uuid") // Early v1 tables have none until a catalog assigns one.
	}
	// Whatever uses one of these is compared too, so one that only got has is unused.
	for _, key := range []string{"schemas", "partition-specs", "sort-orders", "versions"} {
		needed := members(wanted[key])
		maps.DeleteFunc(members(found[key]), func(id string, _ node) bool { return needed[id] == nil })
	}
	keys := slices.Concat(compared, counters)
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if found[key] != nil && !slices.Contains(keys, key) && !slices.Contains(bookkeeping, key) {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		if err := difference(key, wanted[key], found[key]); err != nil {
			return err
		}
	}
	return nil
}

// SameJSON reports whether two parts of Normalize's results are equal.
func SameJSON(a, b json.RawMessage) bool {
	left, leftErr := decode(a)
	right, rightErr := decode(b)
	return leftErr == nil && rightErr == nil && difference("", left, right) == nil
}

func difference(path string, want, got node) error {
	if sameText(want, got) {
		return nil
	}
	want, got = decoded(want), decoded(got)
	switch want := want.(type) {
	case object:
		if got, ok := got.(object); ok {
			return objectDifference(path, want, got)
		}
	case []node:
		if got, ok := got.([]node); ok {
			return listDifference(path, want, got)
		}
	case json.Number:
		if got, ok := got.(json.Number); ok && sameNumber(want, got) {
			return nil
		}
	default:
		if want == got {
			return nil
		}
	}
	switch {
	case got == nil:
		return fmt.Errorf("%s is missing", path)
	case want == nil:
		return fmt.Errorf("%s was added", path)
	case strings.HasPrefix(path, "properties["):
		return fmt.Errorf("%s has another value", path) // People keep secrets in properties.
	}
	return fmt.Errorf("%s is %.200v, not %.200v", path, fmt.Sprint(got), fmt.Sprint(want))
}

func objectDifference(path string, want, got object) error {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if err := difference(path+"["+key+"]", want[key], got[key]); err != nil {
			return err
		}
	}
	return nil
}

func listDifference(path string, want, got []node) error {
	if len(want) != len(got) {
		return fmt.Errorf("%s has %d entries, not %d", path, len(got), len(want))
	}
	for i := range want {
		if err := difference(fmt.Sprintf("%s[%d]", path, i), want[i], got[i]); err != nil {
			return err
		}
	}
	return nil
}

// sameNumber is exact: 1.0 is 1, and two longs that round to one float64 differ.
func sameNumber(a, b json.Number) bool {
	if a == b {
		return true
	}
	left, leftOK := new(big.Rat).SetString(a.String())
	right, rightOK := new(big.Rat).SetString(b.String())
	return leftOK && rightOK && left.Cmp(right) == 0
}
