package scan

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
)

// fieldIDKey is where Arrow keeps a field's id.
const fieldIDKey = "PARQUET:field_id"

// projection finds a schema's fields among the columns that one file stores, by the specification's rules.
type projection struct {
	mapping   map[int][]string
	constants map[int]any
	// anyID finds a field by its name even under another id, as in a delete file.
	anyID bool
	// err is the first value that could not be encoded.
	err error
}

// storedID returns -1 for a column that has no id.
func storedID(stored arrow.Field) int {
	text, _ := stored.Metadata.GetValue(fieldIDKey)
	id, err := strconv.Atoi(text)
	if err != nil {
		return -1
	}
	return id
}

func (p *projection) rows(fields []field, batch arrow.RecordBatch) (encoder, error) {
	stored := batch.Schema().Fields()
	found := p.match(fields, stored)
	if p.mapping == nil && !p.anyID {
		matchByPosition(fields, stored, found)
	}
	return p.each(fields, found, batch.Column)
}

// match returns the index of each field's column, or -1.
func (p *projection) match(fields []field, stored []arrow.Field) []int {
	byID, byName := map[int]int{}, map[string]int{}
	for i, column := range stored {
		id := storedID(column)
		if id >= 0 {
			byID[id] = i
		}
		if id < 0 || p.anyID {
			byName[column.Name] = i
		}
	}
	found := make([]int, len(fields))
	for i, f := range fields {
		names := p.mapping[f.ID]
		if p.mapping == nil || p.anyID {
			names = append([]string{f.Name}, names...)
		}
		found[i] = -1
		if index, numbered := byID[f.ID]; numbered {
			found[i] = index
			continue
		}
		for _, name := range names {
			if index, named := byName[name]; named {
				found[i] = index
				break
			}
		}
	}
	return found
}

// matchByPosition finds columns that were renamed since. With no id and no mapping, Java numbers a file's columns from 1.
func matchByPosition(fields []field, stored []arrow.Field, found []int) {
	taken := make([]bool, len(stored))
	for _, at := range found {
		if at >= 0 {
			taken[at] = true
		}
	}
	for i, f := range fields {
		if at := f.ID - 1; found[i] < 0 && at >= 0 && at < len(stored) && storedID(stored[at]) < 0 && !taken[at] {
			found[i], taken[at] = at, true
		}
	}
}

func (p *projection) each(fields []field, found []int, column func(int) arrow.Array) (encoder, error) {
	encoders := make([]encoder, len(fields))
	for i, f := range fields {
		var err error
		if found[i] < 0 {
			encoders[i], err = p.absent(f)
		} else {
			encoders[i], err = p.column(f, column(found[i]))
		}
		if err != nil {
			return nil, fmt.Errorf("the column %s: %w", f.Name, err)
		}
	}
	return func(to []byte, row int) []byte {
		for _, encode := range encoders {
			to = encode(to, row)
		}
		return to
	}, nil
}

// absent gives a field that the file does not store its partition value, its default, or null.
func (p *projection) absent(f field) (encoder, error) {
	var value []byte
	var err error
	if constant, isConstant := p.constants[f.ID]; isConstant {
		value, err = appendValue(nil, f.Type, constant)
	} else {
		value, err = appendDefault(nil, f.Type, f.Default)
		if err == nil && f.Required && value[0] == null {
			err = errors.New("it is required, and the file lacks it")
		}
	}
	return func(to []byte, _ int) []byte { return append(to, value...) }, err
}

func (p *projection) column(f field, stored arrow.Array) (encoder, error) {
	if extension, ok := stored.(array.ExtensionArray); ok {
		stored = extension.Storage()
	}
	if f.Type.kind == kindUnknown || stored.DataType().ID() == arrow.NULL {
		return func(to []byte, _ int) []byte { return append(to, null) }, nil
	}
	encode, err := p.values(f.Type, stored)
	if encode == nil && err == nil {
		err = fmt.Errorf("it is stored as %s, which cannot be read as %s", stored.DataType(), f.Type)
	}
	return func(to []byte, row int) []byte {
		if stored.IsNull(row) {
			return append(to, null)
		}
		return encode(append(to, present), row)
	}, err
}

// values returns nil if the column cannot hold the type.
func (p *projection) values(t dataType, stored arrow.Array) (encoder, error) {
	switch stored := stored.(type) {
	case *array.Struct:
		layout := stored.DataType().(*arrow.StructType)
		switch t.kind {
		case kindStruct:
			return p.each(t.fields, p.match(t.fields, layout.Fields()), stored.Field)
		case kindVariant:
			return p.variants(stored, layout)
		}
	case array.ListLike:
		return p.items(t, stored)
	}
	return primitives(t, stored), nil
}

// items encodes lists and maps. Their parts are found by position, as writers name and number them in many ways.
func (p *projection) items(t dataType, stored array.ListLike) (encoder, error) {
	var item encoder
	var err error
	switch pairs, isPairs := stored.ListValues().(*array.Struct); {
	case t.kind == kindList:
		item, err = p.column(t.fields[0], stored.ListValues())
	case t.kind == kindMap && isPairs && pairs.NumField() == 2:
		var pair encoder
		pair, err = p.each(t.fields, []int{0, 1}, pairs.Field)
		item = func(to []byte, row int) []byte { return pair(append(to, present), row) }
	default:
		return nil, nil
	}
	return func(to []byte, row int) []byte {
		start, end := stored.ValueOffsets(row)
		return appendItems(to, t, int(start), int(end), item)
	}, err
}

// variants encodes each as its metadata and its value, put together again if it was shredded.
func (p *projection) variants(stored *array.Struct, layout *arrow.StructType) (encoder, error) {
	if _, shredded := layout.FieldByName("typed_value"); !shredded {
		binary := dataType{kind: kindBinary}
		parts := []field{{ID: -1, Name: "metadata", Type: binary, Required: true}, {ID: -1, Name: "value", Type: binary}}
		byName := &projection{anyID: true}
		return byName.each(parts, byName.match(parts, layout.Fields()), stored.Field)
	}
	variantType, err := extensions.NewVariantType(layout)
	if err != nil {
		return nil, err
	}
	whole := array.NewExtensionArrayWithStorage(variantType, stored).(*extensions.VariantArray)
	return func(to []byte, row int) []byte {
		value, err := whole.Value(row)
		if err == nil {
			value, err = sortedVariant(value)
		}
		p.err = cmp.Or(p.err, err)
		return appendVariant(to, value.Metadata().Bytes(), value.Bytes())
	}, nil
}
