package scan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/icemirror/icemirror/internal/iceberg/manifest"
)

// avroBatches gives an Avro file the form that Parquet is read in, so that one projection serves both.
func avroBatches(_ context.Context, in *io.SectionReader, entry liveFile, yield func(arrow.RecordBatch) bool) error {
	in, err := decrypted(in, entry.key)
	if err != nil {
		return err
	}
	stream, err := manifest.NewStream(in)
	if err != nil {
		return err
	}
	layout, err := avroTypes{}.convert(stream.Schema)
	record, isRecord := layout.(*arrow.StructType)
	if err == nil && !isRecord {
		err = errors.New("its rows are not records")
	}
	if err != nil {
		return cannotRead(entry, err)
	}
	builder := array.NewStructBuilder(memory.DefaultAllocator, record)
	var rows int64
	for ended := false; !ended; {
		if ended, err = fillBatch(builder, stream); err != nil {
			return err
		}
		rows += int64(builder.Len())
		if !yield(array.RecordFromStructArray(builder.NewStructArray(), nil)) {
			return nil
		}
	}
	// Avro has no footer, so a file that is cut between two blocks looks whole.
	if rows < entry.Rows && in.Size() < entry.Size {
		return fmt.Errorf("it is cut short: it has %d of %d rows, and %d of %d bytes", rows, entry.Rows, in.Size(), entry.Size)
	}
	return nil
}

func fillBatch(builder *array.StructBuilder, stream *manifest.Stream) (ended bool, err error) {
	full := stream.Inflated + bytesPerBatch
	for builder.Len() < batchRows(builder.NumField()) && stream.Inflated < full {
		value, err := stream.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped one is a record that is cut short.
			return true, nil
		} else if err != nil {
			return false, err
		}
		appendAvro(builder, value)
	}
	return false, nil
}

var avroPrimitives = map[string]arrow.DataType{
	"null": arrow.Null, "boolean": arrow.FixedWidthTypes.Boolean,
	"int": arrow.PrimitiveTypes.Int32, "long": arrow.PrimitiveTypes.Int64,
	"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String, "enum": arrow.BinaryTypes.String,
	"bytes": arrow.BinaryTypes.Binary, "fixed": arrow.BinaryTypes.Binary,
}

// avroTimes are the logical types whose unit matters, since it may not be the column's.
var avroTimes = map[string]arrow.DataType{
	"int date":              arrow.FixedWidthTypes.Date32,
	"int time-millis":       arrow.FixedWidthTypes.Time32ms,
	"long timestamp-millis": arrow.FixedWidthTypes.Timestamp_ms,
	"long timestamp-micros": arrow.FixedWidthTypes.Timestamp_us,
	"long timestamp-nanos":  arrow.FixedWidthTypes.Timestamp_ns,
}

// avroTypes holds the named types that a schema has defined so far.
type avroTypes map[string]arrow.DataType

func (named avroTypes) convert(schema any) (arrow.DataType, error) {
	switch schema := schema.(type) {
	case string:
		if found := avroPrimitives[schema]; found != nil {
			return found, nil
		}
		if found := named[shortName(schema)]; found != nil {
			return found, nil
		}
	case []any:
		switch branches := slices.DeleteFunc(slices.Clone(schema), func(branch any) bool { return branch == "null" }); len(branches) {
		case 0:
			return arrow.Null, nil
		case 1:
			return named.convert(branches[0])
		}
	case map[string]any:
		converted, err := named.convertObject(schema)
		if name, isNamed := schema["name"].(string); isNamed {
			named[shortName(name)] = converted
		}
		return converted, err
	}
	return nil, fmt.Errorf("the Avro type %.80s has no match in Iceberg", fmt.Sprint(schema))
}

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (named avroTypes) convertObject(schema map[string]any) (arrow.DataType, error) {
	switch schema["type"] {
	case "record":
		written, _ := schema["fields"].([]any)
		fields := make([]arrow.Field, len(written))
		for i := range written {
			var err error
			if fields[i], err = named.convertField(written[i]); err != nil {
				return nil, err
			}
		}
		return arrow.StructOf(fields...), nil
	case "array":
		items, err := named.convert(schema["items"])
		if err != nil {
			return nil, err
		}
		return arrow.ListOf(items), nil
	case "map":
		values, err := named.convert(schema["values"])
		if err != nil {
			return nil, err
		}
		return arrow.MapOf(arrow.BinaryTypes.String, values), nil
	}
	logical, _ := schema["logicalType"].(string)
	if found := avroTimes[fmt.Sprint(schema["type"], " ", strings.TrimPrefix(logical, "local-"))]; found != nil {
		return found, nil
	}
	return named.convert(schema["type"])
}

func (named avroTypes) convertField(schema any) (converted arrow.Field, err error) {
	written, _ := schema.(map[string]any)
	converted.Name, _ = written["name"].(string)
	converted.Nullable = true
	id, _ := written["field-id"].(string)
	if number, isNumber := written["field-id"].(float64); isNumber {
		id = strconv.Itoa(int(number))
	}
	converted.Metadata = arrow.NewMetadata([]string{fieldIDKey}, []string{id})
	converted.Type, err = named.convert(written["type"])
	return converted, err
}

// appendAvro relies on the decoder to give each Avro type as the Go type that stands for it.
func appendAvro(to array.Builder, value any) {
	if value == nil {
		to.AppendNull()
		return
	}
	switch to := to.(type) {
	case *array.StructBuilder:
		to.Append(true)
		layout := to.Type().(*arrow.StructType)
		for i := range to.NumField() {
			appendAvro(to.FieldBuilder(i), value.(map[string]any)[layout.Field(i).Name])
		}
	case *array.MapBuilder:
		to.Append(true)
		for key, item := range value.(map[string]any) {
			appendAvro(to.KeyBuilder(), key)
			appendAvro(to.ItemBuilder(), item)
		}
	case *array.ListBuilder:
		to.Append(true)
		for _, item := range value.([]any) {
			appendAvro(to.ValueBuilder(), item)
		}
	case *array.BooleanBuilder:
		to.Append(value.(bool))
	case *array.Int32Builder:
		to.Append(value.(int32))
	case *array.Date32Builder:
		to.Append(arrow.Date32(value.(int32)))
	case *array.Time32Builder:
		to.Append(arrow.Time32(value.(int32)))
	case *array.Int64Builder:
		to.Append(value.(int64))
	case *array.TimestampBuilder:
		to.Append(arrow.Timestamp(value.(int64)))
	case *array.Float32Builder:
		to.Append(value.(float32))
	case *array.Float64Builder:
		to.Append(value.(float64))
	case *array.StringBuilder:
		to.Append(value.(string))
	case *array.BinaryBuilder:
		to.Append(value.([]byte))
	}
}
