package scan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/test/oversized"
	"github.com/icemirror/icemirror/internal/test/rawtable"
)

const mib = 1 << 20

func openRaw(t *testing.T, table *rawtable.Table) *Table {
	return must(Open(t.Context(), local.New(), table.Save(table.JSON())))
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAWideScanCostsTheSameForEachColumn(t *testing.T) {
	const rows = 100
	perColumn := func(columns int) (allocations float64, held int64) {
		table := rawtable.New(t, t.TempDir())
		table.Commit(table.Wide(columns, rows))
		opened := openRaw(t, table)
		allocations = testing.AllocsPerRun(1, func() { must(opened.Digest(t.Context(), Current)) })
		before := liveHeap()
		must(0, opened.scan(t.Context(), Current, func(iter.Seq[[]byte]) bool {
			held = max(held, liveHeap()-before)
			return true
		}))
		return allocations / float64(columns), held / int64(columns)
	}
	narrow, _ := perColumn(200)
	wide, held := perColumn(wideColumns)
	if wide > 1.2*narrow || held > 8<<10 {
		t.Errorf("a column takes %.0f allocations among few, and among many %.0f and %d bytes", narrow, wide, held)
	}
}

func TestAWideScanSeesEveryValue(t *testing.T) {
	const rows = 3
	table := rawtable.New(t, t.TempDir())
	table.Commit(table.Wide(wideColumns, rows))
	var want rowSum
	for row := range rows {
		var encoded []byte
		for column := range wideColumns {
			encoded = binary.LittleEndian.AppendUint64(append(encoded, present), uint64(column*rows+row))
		}
		want.addRow(encoded)
	}
	if got := must(openRaw(t, table).Digest(t.Context(), Current)); got != want.digest() {
		t.Errorf("got %v, want %v", got, want.digest())
	}
}

// parquetOf writes the column "value" of rawtable's schema.
func parquetOf(values []string, options ...parquet.WriterProperty) []byte {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(values, nil)
	schema := arrow.NewSchema([]arrow.Field{rawtable.Column(2, "value", arrow.BinaryTypes.String)}, nil)
	properties := parquet.NewWriterProperties(append(options, parquet.WithCompression(compress.Codecs.Snappy), parquet.WithStats(false))...)
	var out bytes.Buffer
	w := must(pqarrow.NewFileWriter(schema, &out, properties, pqarrow.DefaultWriterProps()))
	must(0, w.Write(array.NewRecordBatch(schema, []arrow.Array{builder.NewArray()}, int64(len(values)))))
	must(0, w.Close())
	return out.Bytes()
}

func TestBatchesOfLargeRowsAreShort(t *testing.T) {
	const rowBytes, rows = 100_000, 600
	value := strings.Repeat("v", rowBytes)
	table := rawtable.New(t, t.TempDir())
	record := append(binary.AppendVarint(nil, rowBytes), value...)
	schema := `{"type":"record","name":"r","fields":[{"name":"value","field-id":2,"type":"string"}]}`
	table.Commit(
		table.File("repeated.parquet", "PARQUET", parquetOf(slices.Repeat([]string{value}, rows)), rows),
		table.File("repeated.avro", "AVRO", oversized.Avro(schema, "null", record, rows/2), rows/2))
	must(0, openRaw(t, table).scan(t.Context(), Current, func(batch iter.Seq[[]byte]) bool {
		if length := len(slices.Collect(batch)); length*rowBytes > bytesPerBatch+rowBytes {
			t.Errorf("a batch has %d rows", length)
		}
		return true
	}))
}

func TestInputPastALimitIsNotDamage(t *testing.T) {
	schema := `{"type":"record","name":"r","fields":[{"name":"value","field-id":2,"type":"string"}]}`
	for words, entries := range map[string]func(*rawtable.Table) []rawtable.Entry{
		"an Avro block": func(table *rawtable.Table) []rawtable.Entry {
			return []rawtable.Entry{table.File("a.avro", "AVRO", oversized.Avro(schema, "zstandard", oversized.Zstd(65), 1), 1)}
		},
		"the Parquet footer": func(table *rawtable.Table) []rawtable.Entry {
			content := append(binary.LittleEndian.AppendUint32(make([]byte, 65*mib, 66*mib), 64*mib+1), "PAR1"...)
			return []rawtable.Entry{table.File("a.parquet", "PARQUET", content, 1)}
		},
		"a deletion vector": func(table *rawtable.Table) []rawtable.Entry {
			data := table.Data("a.parquet", 1)
			table.Format = 3
			table.Commit(data)
			return []rawtable.Entry{table.Vectors("a.bin", "", data.Path())[0].With("content_size_in_bytes", 3<<30)}
		},
	} {
		table := rawtable.New(t, t.TempDir())
		table.Commit(entries(table)...)
		_, err := openRaw(t, table).Digest(t.Context(), Current)
		if !errors.Is(err, limit.ErrExceeded) || !errors.Is(err, ErrCannotScan) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a refusal of %s", err, words)
		}
	}
}

func TestAPagePastTheLimitIsReadWithMoreMemory(t *testing.T) {
	table := rawtable.New(t, t.TempDir())
	table.Commit(table.File("a.parquet", "PARQUET", parquetOf([]string{strings.Repeat("v", 128*mib)}, parquet.WithDictionaryDefault(false)), 1))
	opened := openRaw(t, table)
	if _, err := opened.Digest(t.Context(), Current); !errors.Is(err, ErrCannotScan) || !strings.Contains(err.Error(), "a Parquet page") {
		t.Errorf("got %v", err)
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(2 << 30))
	if digest, err := opened.Digest(t.Context(), Current); err != nil || digest.Rows != 1 {
		t.Errorf("with 2 GiB, got %v and %v", digest, err)
	}
}

func TestEqualityDeletesPastTheLimitAreNotDamage(t *testing.T) {
	table := rawtable.New(t, t.TempDir())
	table.Commit(table.Data("a.parquet", 1))
	var deletes []rawtable.Fields
	for id := range 260 {
		deletes = append(deletes, rawtable.Fields{"id": id})
	}
	table.Commit(table.Avro("d.avro", `{"name":"id","field-id":1,"type":"long"}`, deletes...).With("content", 2).With("equality_ids", []int{1, 3}))
	// The file lacks this column, so each key has its long default.
	table.Columns += fmt.Sprintf(`,{"id":3,"name":"long","required":false,"type":"string","initial-default":%q}`, strings.Repeat("v", mib))
	if _, err := openRaw(t, table).Digest(t.Context(), Current); !errors.Is(err, ErrCannotScan) || !errors.Is(err, limit.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}
