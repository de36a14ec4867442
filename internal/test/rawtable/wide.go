package rawtable

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// Wide gives the table so many columns of longs, and writes a file whose values count up from zero, column by column.
func (t *Table) Wide(columns, rows int) Entry {
	definitions, fields, values := make([]string, columns), make([]arrow.Field, columns), make([]arrow.Array, columns)
	builder := array.NewInt64Builder(memory.DefaultAllocator)
	for i := range columns {
		definitions[i] = fmt.Sprintf(`{"id":%d,"name":"c%d","required":false,"type":"long"}`, i+1, i)
		fields[i] = Column(i+1, fmt.Sprint("c", i), arrow.PrimitiveTypes.Int64)
		for row := range rows {
			builder.Append(int64(i*rows + row))
		}
		values[i] = builder.NewArray()
	}
	t.Columns, t.Metadata["last-column-id"] = strings.Join(definitions, ","), columns
	schema := arrow.NewSchema(fields, nil)
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(schema, &out, nil, pqarrow.DefaultWriterProps())
	t.must(err)
	t.must(w.Write(array.NewRecordBatch(schema, values, int64(rows))))
	t.must(w.Close())
	return t.File("wide.parquet", "PARQUET", out.Bytes(), rows)
}
