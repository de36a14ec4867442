package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/twmb/avro"
)

// cachedSchemas bounds a process that meets many tables.
const cachedSchemas = 256

// layout is one kind of file. Writers name fields as they like, so each is given
// the specification's name for its id before anything is decoded.
type layout struct {
	name  string
	names map[int]string
	// brief are the fields that every record is decoded to. The others are decoded on request.
	brief, detail, placement []string
	// byName lets a field that has the specification's name keep it, whatever its id.
	byName bool

	mu       sync.Mutex
	compiled map[string]*schemas
}

// schemas decode one writer's records: whole, or to a few fields.
type schemas struct {
	whole, brief, detail *avro.Schema
	// placement is compiled when it is first needed, since only a scan of rows does.
	placement func() (*avro.Schema, error)
	partition []partitionField
}

func (l *layout) compile(text []byte) (*schemas, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.compiled[string(text)]; s != nil {
		return s, nil
	}
	var written any
	if err := json.Unmarshal(text, &written); err != nil {
		return nil, err
	}
	renamed := l.rename(bare(written))
	whole, err := parse(renamed)
	if err != nil {
		return nil, err
	}
	s := &schemas{whole: whole, partition: partitionFields(renamed)}
	s.placement = sync.OnceValues(func() (*avro.Schema, error) { return project(whole, renamed, l.placement) })
	if s.brief, err = project(whole, renamed, l.brief); err != nil {
		return nil, err
	}
	if s.detail, err = project(whole, renamed, l.detail); err != nil {
		return nil, err
	}
	if l.compiled == nil || len(l.compiled) == cachedSchemas {
		l.compiled = map[string]*schemas{}
	}
	l.compiled[string(text)] = s
	return s, nil
}

func parse(schema any) (*avro.Schema, error) {
	text, err := json.Marshal(schema)
	if err != nil {
		return nil, err
	}
	return avro.Parse(string(text), avro.WithLaxNames(func(string) error { return nil }))
}

// bare keeps only what decides a type's bytes, so that values come back as they
// were stored and no default or annotation can be refused.
func bare(schema any) any {
	switch schema := schema.(type) {
	case []any:
		for i := range schema {
			schema[i] = bare(schema[i])
		}
	case map[string]any:
		for key, value := range schema {
			switch key {
			case "type", "fields", "items", "values":
				schema[key] = bare(value)
			case "name", "namespace", "size", "symbols", "field-id":
			default:
				delete(schema, key)
			}
		}
	}
	return schema
}

// editFields copies a type, passing the fields of its outermost records through edit. A nil result drops the field.
func editFields(schema any, edit func(field map[string]any) map[string]any) any {
	switch schema := schema.(type) {
	case []any:
		branches := make([]any, len(schema))
		for i := range schema {
			branches[i] = editFields(schema[i], edit)
		}
		return branches
	case map[string]any:
		edited := maps.Clone(schema)
		if items, isArray := schema["items"]; isArray {
			edited["items"] = editFields(items, edit)
		}
		if fields, isRecord := schema["fields"].([]any); isRecord {
			kept := []any{}
			for _, field := range fields {
				written, isObject := field.(map[string]any)
				if !isObject {
					continue
				}
				if changed := edit(maps.Clone(written)); changed != nil {
					kept = append(kept, changed)
				}
			}
			edited["fields"] = kept
		}
		return edited
	}
	return schema
}

func (l *layout) rename(schema any) any {
	known := slices.Collect(maps.Values(l.names))
	return editFields(schema, func(field map[string]any) map[string]any {
		name, _ := field["name"].(string)
		id, numbered := fieldID(field)
		if l.byName && slices.Contains(known, name) {
			return field
		}
		if numbered && l.names[id] != "" {
			name = l.names[id]
		} else if numbered && slices.Contains(known, name) {
			name += "_" + strconv.Itoa(id)
		}
		// The ids inside other fields, such as a partition or a deleted row, are the table's own.
		field["name"] = name
		if slices.Contains(known, name) && name != partitionName {
			field["type"] = l.rename(field["type"])
		}
		return field
	})
}

func fieldID(field map[string]any) (int, bool) {
	if number, ok := field["field-id"].(float64); ok {
		return int(number), true
	}
	id, err := strconv.Atoi(fmt.Sprint(field["field-id"]))
	return id, err == nil
}

func project(whole *avro.Schema, schema any, names []string) (*avro.Schema, error) {
	var keep func(field map[string]any) map[string]any
	keep = func(field map[string]any) map[string]any {
		name, _ := field["name"].(string)
		if !slices.Contains(names, name) {
			return nil
		}
		if name != partitionName {
			field["type"] = editFields(field["type"], keep)
		}
		return field
	}
	projection, err := parse(editFields(schema, keep))
	if err != nil {
		return nil, err
	}
	return avro.Resolve(whole, projection)
}
