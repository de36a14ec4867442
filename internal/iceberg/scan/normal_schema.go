package scan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// kind is an Iceberg type without its parameters, by the specification's name.
type kind string

const (
	kindBoolean       kind = "boolean"
	kindInt           kind = "int"
	kindLong          kind = "long"
	kindFloat         kind = "float"
	kindDouble        kind = "double"
	kindDecimal       kind = "decimal"
	kindDate          kind = "date"
	kindTime          kind = "time"
	kindTimestamp     kind = "timestamp"
	kindTimestampTZ   kind = "timestamptz"
	kindTimestampNS   kind = "timestamp_ns"
	kindTimestampTZNS kind = "timestamptz_ns"
	kindString        kind = "string"
	kindUUID          kind = "uuid"
	kindFixed         kind = "fixed"
	kindBinary        kind = "binary"
	kindGeometry      kind = "geometry"
	kindGeography     kind = "geography"
	kindVariant       kind = "variant"
	kindUnknown       kind = "unknown"
	kindStruct        kind = "struct"
	kindList          kind = "list"
	kindMap           kind = "map"
)

type field struct {
	ID       int      `json:"id"`
	Name     string   `json:"name"`
	Required bool     `json:"required"`
	Type     dataType `json:"type"`
	// Default is the value in files that were written before the field was added.
	Default json.RawMessage `json:"initial-default"`
}

type dataType struct {
	kind kind
	// parameters is what follows the kind, brackets included.
	parameters string
	// fields are a struct's, or a list's element, or a map's key and value.
	fields []field
}

func (t dataType) String() string { return string(t.kind) + t.parameters }

// equals ignores the names of nested fields.
func (t dataType) equals(other dataType) bool {
	return t.kind == other.kind && t.lastParameter() == other.lastParameter() &&
		slices.EqualFunc(t.fields, other.fields, func(a, b field) bool { return a.ID == b.ID && a.Type.equals(b.Type) })
}

// lastParameter is a decimal's scale, or the length of a fixed.
func (t dataType) lastParameter() int {
	last := t.parameters[strings.LastIndexAny(t.parameters, "([,")+1:]
	number, _ := strconv.Atoi(strings.Trim(last, " )]"))
	return number
}

func (t *dataType) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		var name string
		err := json.Unmarshal(text, &name)
		end := strings.IndexAny(name+"(", "([")
		t.kind, t.parameters = kind(strings.ToLower(strings.TrimSpace(name[:end]))), name[end:]
		if t.kind == kindList || t.kind == kindMap {
			return fmt.Errorf("the type %s does not say what it holds", name)
		}
		return err
	}
	var nested struct {
		Kind            kind     `json:"type"`
		Fields          []field  `json:"fields"`
		ElementID       int      `json:"element-id"`
		Element         dataType `json:"element"`
		ElementRequired bool     `json:"element-required"`
		KeyID           int      `json:"key-id"`
		Key             dataType `json:"key"`
		ValueID         int      `json:"value-id"`
		Value           dataType `json:"value"`
		ValueRequired   bool     `json:"value-required"`
	}
	err := json.Unmarshal(text, &nested)
	t.kind, t.fields = nested.Kind, nested.Fields
	switch t.kind {
	case kindList:
		t.fields = []field{{ID: nested.ElementID, Name: "element", Type: nested.Element, Required: nested.ElementRequired}}
	case kindMap:
		t.fields = []field{
			{ID: nested.KeyID, Name: "key", Type: nested.Key, Required: true},
			{ID: nested.ValueID, Name: "value", Type: nested.Value, Required: nested.ValueRequired},
		}
	}
	return err
}

// withoutDefaults returns the type as the specification writes it in JSON.
func (t dataType) withoutDefaults() any {
	written := map[string]any{"type": t.kind}
	switch t.kind {
	case kindStruct:
		written["fields"] = withoutDefaults(t.fields)
	case kindList, kindMap:
		for _, f := range t.fields {
			written[f.Name], written[f.Name+"-id"], written[f.Name+"-required"] = f.Type.withoutDefaults(), f.ID, f.Required
		}
	default:
		return t.String()
	}
	return written
}

func withoutDefaults(fields []field) []any {
	written := make([]any, len(fields))
	for i, f := range fields {
		written[i] = map[string]any{"id": f.ID, "name": f.Name, "required": f.Required, "type": f.Type.withoutDefaults()}
	}
	return written
}

// pathTo returns the top-level field that is or holds the one with this id, cut down to that one and made optional.
func pathTo(fields []field, id int) (field, bool) {
	for _, f := range fields {
		f.Required = false
		if f.ID == id {
			return f, true
		}
		if f.Type.kind != kindStruct {
			continue
		}
		if inner, found := pathTo(f.Type.fields, id); found {
			f.Type.fields = []field{inner}
			return f, true
		}
	}
	return field{}, false
}

// countFields includes nested ones.
func countFields(fields []field) int {
	count := len(fields)
	for _, f := range fields {
		count += countFields(f.Type.fields)
	}
	return count
}

func highestID(fields []field) (highest int) {
	for _, f := range fields {
		highest = max(highest, f.ID, highestID(f.Type.fields))
	}
	return highest
}
