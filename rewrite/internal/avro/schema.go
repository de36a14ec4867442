package avro

import (
	"errors"
	"fmt"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/rawjson"
)

const maxDepth = 200

// Kind is how a value is encoded. Types that share an encoding share a kind.
type Kind uint8

// The kinds of field that a Record can read and change.
const (
	Long  Kind = iota + 1 // also int and enum
	Bytes                 // also string
	Array

	null
	fixed // also boolean, float and double
	record
	union
)

// Type is a writer's schema, reduced to what it takes to find values in encoded bytes.
type Type struct {
	kind  Kind
	size  int // of a fixed
	depth int
	// fields are those of a record.
	fields []field
	// parts are a union's branches, an array's item, or those of a record's field types that take up bytes.
	parts []*Type
}

// ID names a field. The name counts only where the writer gave the field no id.
type ID struct {
	Number int64
	Name   string
	// NameFirst makes the name decide, for a field that writers are known to give other ids.
	NameFirst bool
}

type field struct {
	id       ID
	numbered bool
	typ      *Type
}

func (f field) is(id ID) bool {
	return f.numbered && f.id.Number == id.Number || !f.numbered && f.id.Name == id.Name
}

var primitives = map[string]*Type{
	"null": {kind: null}, "int": {kind: Long}, "long": {kind: Long}, "bytes": {kind: Bytes}, "string": {kind: Bytes},
	"boolean": {kind: fixed, size: 1}, "float": {kind: fixed, size: 4}, "double": {kind: fixed, size: 8},
}

var errTooDeep = fmt.Errorf("types nest deeper than the limit of %d", maxDepth)

// namedTypes gains a type only once it is complete, which refuses recursive types. Iceberg has none.
type namedTypes map[string]*Type

// parseSchema checks no more than finding values needs: Iceberg writers use names
// and defaults that strict Avro libraries refuse.
func parseSchema(text []byte) (*Type, error) {
	value, err := rawjson.Parse(text)
	if err != nil {
		return nil, err
	}
	return namedTypes{}.parse(value, "", 0)
}

func (named namedTypes) parse(value rawjson.Value, namespace string, depth int) (*Type, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch {
	case value.IsNull():
		return nil, errors.New("a type is missing")
	case value[0] == '"':
		return named.lookUp(text(value), namespace)
	case value[0] == '[':
		branches, err := value.Items()
		parts := make([]*Type, len(branches))
		for i := 0; i < len(parts) && err == nil; i++ {
			parts[i], err = named.parse(branches[i], namespace, depth+1)
		}
		if err != nil {
			return nil, err
		}
		return compose(union, parts...)
	}
	object, err := value.Object()
	if err != nil {
		return nil, err
	}
	return named.parseComplex(object, namespace, depth+1)
}

func (named namedTypes) lookUp(name, namespace string) (*Type, error) {
	for _, t := range []*Type{primitives[name], named[namespace+"."+name], named[name], named["."+name]} {
		if t != nil {
			return t, nil
		}
	}
	return nil, fmt.Errorf("the type %.80q is unknown or recursive", name)
}

func (named namedTypes) parseComplex(object rawjson.Object, namespace string, depth int) (*Type, error) {
	switch text(object.Get("type")) {
	case "array":
		item, err := named.parse(object.Get("items"), namespace, depth)
		if err != nil {
			return nil, err
		}
		return compose(Array, item)
	case "map":
		// A map is encoded as an array of pairs.
		value, err := named.parse(object.Get("values"), namespace, depth)
		if err != nil {
			return nil, err
		}
		return compose(Array, &Type{kind: record, parts: []*Type{primitives["string"], value}, depth: value.depth})
	case "record", "enum", "fixed":
		return named.define(object, namespace, depth)
	}
	return named.parse(object.Get("type"), namespace, depth)
}

func (named namedTypes) define(object rawjson.Object, namespace string, depth int) (t *Type, err error) {
	name := text(object.Get("name"))
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	} else if own := object.Get("namespace"); !own.IsNull() {
		namespace = text(own)
	}
	switch text(object.Get("type")) {
	case "enum":
		t = primitives["int"]
	case "fixed":
		size, ok := object.Get("size").Int()
		if !ok || size < 0 || size > limit.AvroBlock.Bytes() {
			return nil, fmt.Errorf("the fixed type %.80q has no valid size", name)
		}
		t = &Type{kind: fixed, size: int(size)}
	default:
		t, err = named.parseRecord(object.Get("fields"), namespace, depth)
	}
	named[namespace+"."+name] = t
	return t, err
}

func (named namedTypes) parseRecord(list rawjson.Value, namespace string, depth int) (*Type, error) {
	items, err := list.Items()
	if err != nil {
		return nil, err
	}
	fields := make([]field, len(items))
	var parts []*Type
	for i, item := range items {
		object, err := item.Object()
		if err != nil {
			return nil, err
		}
		f := &fields[i]
		f.id.Name = text(object.Get("name"))
		f.id.Number, f.numbered = rawjson.Value(strings.Trim(string(object.Get("field-id")), `"`)).Int()
		if f.typ, err = named.parse(object.Get("type"), namespace, depth); err != nil {
			return nil, err
		}
		if !f.typ.isEmpty() {
			parts = append(parts, f.typ)
		}
	}
	t, err := compose(record, parts...)
	t.fields = fields
	return t, err
}

// compose tracks depth by itself because names let a flat text describe a deep type.
func compose(kind Kind, parts ...*Type) (*Type, error) {
	t := &Type{kind: kind, parts: parts}
	for _, part := range parts {
		t.depth = max(t.depth, part.depth+1)
	}
	if t.depth > maxDepth {
		return t, errTooDeep
	}
	return t, nil
}

// isEmpty reports whether values take up no bytes. Walking those could take any amount of time.
func (t *Type) isEmpty() bool {
	return t.kind == null || t.kind == fixed && t.size == 0 || t.kind == record && len(t.parts) == 0
}

// text is empty for a value that is not a string.
func text(value rawjson.Value) string {
	s, _ := value.Text()
	return s
}
