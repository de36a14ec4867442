package demo

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/icemirror/icemirror/internal/catalog"
)

// shopTable is a table of a made-up online shop.
type shopTable struct {
	name    catalog.Name
	format  string
	columns []iceberg.NestedField
	// partition is the table's one partition field.
	partition iceberg.PartitionField
	// addRow makes up the values that follow a row's id.
	addRow func(s *shop, columns []array.Builder)
}

var (
	types = iceberg.PrimitiveTypes

	customers = shopTable{
		name: catalog.Name{Namespace: []string{"sales"}, Table: "customers"}, format: "3",
		columns: []iceberg.NestedField{
			column(1, "customer_id", types.Int64), column(2, "country", types.String), column(3, "email", types.String),
		},
		partition: partitionBy(2, "country", iceberg.IdentityTransform{}),
		addRow: func(s *shop, columns []array.Builder) {
			columns[0].(*array.StringBuilder).Append(s.oneOf("BR", "DE", "JP", "US"))
			columns[1].(*array.StringBuilder).Append(fmt.Sprintf("%08x@example.com", s.random.Uint32()))
		},
	}
	orders = shopTable{
		name: catalog.Name{Namespace: []string{"sales"}, Table: "orders"}, format: "2",
		columns: []iceberg.NestedField{
			column(1, "order_id", types.Int64), column(2, "ordered_at", types.TimestampTz), column(3, "customer_id", types.Int64),
			column(4, "total", iceberg.DecimalTypeOf(9, 2)), column(5, "status", types.String),
		},
		partition: partitionBy(2, "ordered_on", iceberg.DayTransform{}),
		addRow: func(s *shop, columns []array.Builder) {
			columns[0].(*array.TimestampBuilder).Append(s.moment())
			columns[1].(*array.Int64Builder).Append(1 + s.random.Int64N(customerCount))
			columns[2].(*array.Decimal128Builder).Append(decimal128.FromI64(499 + s.random.Int64N(25000)))
			columns[3].(*array.StringBuilder).Append(s.oneOf("paid", "paid", "paid", "shipped", "shipped", "shipped", "shipped", abandoned))
		},
	}
	pageViews = shopTable{
		name: catalog.Name{Namespace: []string{"web"}, Table: "page_views"}, format: "2",
		columns: []iceberg.NestedField{
			column(1, "view_id", types.Int64), column(2, "viewed_at", types.TimestampTz), column(3, "page", types.String),
		},
		partition: partitionBy(2, "viewed_on", iceberg.DayTransform{}),
		addRow: func(s *shop, columns []array.Builder) {
			columns[0].(*array.TimestampBuilder).Append(s.moment())
			columns[1].(*array.StringBuilder).Append(s.oneOf("/", "/search", "/product", "/cart", "/checkout"))
		},
	}

	shopTables = []shopTable{customers, orders, pageViews}
)

const abandoned = "abandoned"

func column(id int, name string, kind iceberg.Type) iceberg.NestedField {
	return iceberg.NestedField{ID: id, Name: name, Type: kind, Required: true}
}

func partitionBy(columnID int, name string, transform iceberg.Transform) iceberg.PartitionField {
	return iceberg.PartitionField{SourceIDs: []int{columnID}, FieldID: iceberg.PartitionDataIDStart, Name: name, Transform: transform}
}

const day = 24 * time.Hour

// shop makes up the same rows on every run, but for their dates.
type shop struct {
	random *rand.Rand
	today  time.Time
	lastID map[string]int64
}

// newShop opens early enough for all of its days to be over by now.
func newShop(now time.Time) *shop {
	return &shop{random: rand.New(rand.NewPCG(1, 2)), today: now.Truncate(day).Add(-(firstDays + 1) * day), lastID: map[string]int64{}}
}

func (s *shop) fill(b *array.RecordBuilder, t shopTable, rows int) {
	for range rows {
		s.lastID[t.name.Table]++
		b.Field(0).(*array.Int64Builder).Append(s.lastID[t.name.Table])
		t.addRow(s, b.Fields()[1:])
	}
}

func (s *shop) oneOf(choices ...string) string { return choices[s.random.IntN(len(choices))] }

func (s *shop) moment() arrow.Timestamp {
	return arrow.Timestamp(s.today.UnixMicro() + s.random.Int64N(day.Microseconds()))
}
