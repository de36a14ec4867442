package limit_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/twmb/avro/ocf"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/test/oversized"
	"github.com/icemirror/icemirror/rewrite"
)

const mib = 1 << 20

var paths = rewrite.NewMapping("/source", "/replica", nil)

// setMemory stands for GOMEMLIMIT.
func setMemory(t *testing.T, bytes int64) {
	before := debug.SetMemoryLimit(bytes)
	t.Cleanup(func() { debug.SetMemoryLimit(before) })
}

// wantCheapRefusal also wants that reading allocates far less than the limit, since many inputs may be met at once.
func wantCheapRefusal(t *testing.T, name, words string, read func() error) {
	t.Helper()
	var err error
	allocated := oversized.Allocated(func() { err = read() })
	if !errors.Is(err, limit.ErrExceeded) || !strings.Contains(err.Error(), words) || !strings.Contains(err.Error(), "GOMEMLIMIT=") {
		t.Errorf("%s: got %v, want a refusal that says %q", name, err, words)
	}
	if allocated > 32*mib {
		t.Errorf("%s: %d MiB were allocated", name, allocated/mib)
	}
}

func TestARefusalNamesTheMemoryThatLiftsIt(t *testing.T) {
	const size = 300 * mib
	if err := limit.File.Check(size); !strings.Contains(fmt.Sprint(err), "limit of 128 MiB") || !strings.Contains(err.Error(), "GOMEMLIMIT=3GiB") {
		t.Errorf("got %v", err)
	}
	for memory, want := range map[int64]int64{200 * mib: 128 * mib, 3 << 30: 384 * mib} {
		setMemory(t, memory)
		if limit.File.Check(want) != nil || limit.File.Check(want+1) == nil {
			t.Errorf("with %d MiB, the limit is not %d MiB", memory/mib, want/mib)
		}
	}
}

func TestAFilePastTheLimitIsNotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 128*mib+1)); err != nil {
		t.Fatal(err)
	}
	wantCheapRefusal(t, "file", path, func() error {
		_, err := store.ReadAll(t.Context(), local.New(), path)
		return err
	})
}

func TestCompressedMetadata(t *testing.T) {
	// A frame of 3 GiB in one segment, which a decoder would keep whole as its window.
	oneSegment := binary.LittleEndian.AppendUint64([]byte("\x28\xb5\x2f\xfd\xe0"), 3<<30)
	for name, file := range map[string][]byte{"gzip": oversized.Gzip(3000), "zstd": oversized.Zstd(3000), "one segment": oneSegment} {
		wantCheapRefusal(t, name, "the metadata is larger than the limit of 128 MiB", func() error {
			_, err := metadata.Plain(file)
			return err
		})
	}
	if plain, err := metadata.Plain(oversized.Zstd(128)); err != nil || len(plain) != 128*mib {
		t.Errorf("at the limit, got %d bytes and %v", len(plain), err)
	}
}

func TestMetadataThatCouldNotBeReadBackIsNotMade(t *testing.T) {
	snapshot := `{"snapshot-id":1,"manifest-list":"/source/list"}`
	source := `{"format-version":2,"location":"/source","snapshots":[` + strings.Repeat(snapshot+",", 2300) + snapshot + `]}`
	far := "/" + strings.Repeat("x", 60_000)
	_, err := rewrite.Metadata([]byte(source), rewrite.NewMapping("/source", far, nil), rewrite.Replica{Location: far})
	if !errors.Is(err, limit.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}

const (
	listSchema = `{"type":"record","name":"r","fields":[
		{"name":"manifest_path","type":"string"},{"name":"manifest_length","type":"long"}]}`
	manifestSchema = `{"type":"record","name":"r","fields":[{"name":"status","type":"int"},
		{"name":"data_file","type":{"type":"record","name":"f","fields":[
		{"name":"file_path","type":"string"},{"name":"file_format","type":"string"},{"name":"file_size_in_bytes","type":"long"}]}}]}`
	deletesSchema = `{"type":"record","name":"r","fields":[{"name":"file_path","type":"string"},{"name":"pos","type":"long"}]}`
)

func lastError[T any](all func(func(T, error) bool)) (last error) {
	for _, err := range all {
		last = err
	}
	return last
}

func errorOf[T any](_ T, err error) error { return err }

func rewriteDeletes(file []byte, kind rewrite.Kind) error {
	return errorOf(rewrite.Deletes(io.Discard, bytes.NewReader(file), int64(len(file)), kind, paths))
}

func stream(file []byte) error {
	records, err := manifest.NewStream(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
	if err != nil {
		return err
	}
	return errorOf(records.Next())
}

// avroReaders are all that read Avro, each with a schema that it accepts.
var avroReaders = map[string]struct {
	schema string
	read   func([]byte) error
}{
	"rewritten list":     {listSchema, func(file []byte) error { return errorOf(rewrite.ManifestList(file, paths)) }},
	"rewritten manifest": {manifestSchema, func(file []byte) error { return errorOf(rewrite.Manifest(file, paths)) }},
	"rewritten deletes":  {deletesSchema, func(file []byte) error { return rewriteDeletes(file, rewrite.AvroDeletes) }},
	"checked list":       {listSchema, func(file []byte) error { return errorOf(manifest.ReadList(file)) }},
	"checked manifest":   {manifestSchema, func(file []byte) error { return lastError(manifest.Entries(file)) }},
	"checked deletes":    {deletesSchema, func(file []byte) error { return lastError(manifest.Positions(file)) }},
	"rows":               {deletesSchema, stream},
}

func TestAvroBlocks(t *testing.T) {
	for codec, block := range oversized.AvroBlocks(65) {
		for name, reader := range avroReaders {
			file := oversized.Avro(reader.schema, codec, block, 1)
			wantCheapRefusal(t, name+" in "+codec, "an Avro block is larger than the limit of 64 MiB", func() error { return reader.read(file) })
		}
	}
}

func TestAvroBlocksAndHeadersThatAreStoredLarge(t *testing.T) {
	largeBlock := oversized.Avro(deletesSchema, "null", make([]byte, 64*mib+1), 1)
	largeHeader := oversized.Avro(deletesSchema+strings.Repeat(" ", 16*mib), "null", nil, 1)
	for _, name := range []string{"rewritten deletes", "checked deletes", "rows"} {
		for words, file := range map[string][]byte{"an Avro block": largeBlock, "the Avro header": largeHeader} {
			if err := avroReaders[name].read(file); !errors.Is(err, limit.ErrExceeded) || !strings.Contains(err.Error(), words) {
				t.Errorf("%s: got %v, want a refusal of %s", name, err, words)
			}
		}
	}
}

func TestManyBlocksOfLongPaths(t *testing.T) {
	path := "/source/" + strings.Repeat("x", 60_000)
	encoded := string(binary.AppendVarint(nil, int64(len(path)))) + path
	records := map[string]string{listSchema: encoded + "\x02", manifestSchema: "\x02" + encoded + "\x08AVRO\x02"}
	for _, name := range []string{"rewritten list", "rewritten manifest", "checked list", "checked manifest"} {
		reader := avroReaders[name]
		block, _ := ocf.MustZstdCodec(nil, nil).Compress([]byte(records[reader.schema]))
		if err := reader.read(oversized.Avro(reader.schema, "zstandard", block, 100)); err != nil {
			t.Errorf("%s: within the limit, got %v", name, err)
		}
		if err := reader.read(oversized.Avro(reader.schema, "zstandard", block, 4500)); !errors.Is(err, limit.ErrExceeded) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestATallyRefusesLongBeforeItIsFull(t *testing.T) {
	addAll := func(tally *limit.Tally) (added int, err error) {
		for ; err == nil; added += 1000 {
			err = tally.Add(1000)
		}
		return added, err
	}
	added, err := addAll(limit.Entries.NewFileTally(1000, func(tally *limit.Tally) error { return errorOf(addAll(tally)) }))
	if !errors.Is(err, limit.ErrExceeded) || added > 4*mib {
		t.Errorf("got %v after %d bytes", err, added)
	}
}

func TestCompressedFooters(t *testing.T) {
	payload := oversized.LZ4(65)
	puffin := slices.Concat([]byte("PFA1PFA1"), payload, binary.LittleEndian.AppendUint32(nil, uint32(len(payload))), []byte("\x01\x00\x00\x00PFA1"))
	wantCheapRefusal(t, "Puffin", "the Puffin footer", func() error { return rewriteDeletes(puffin, rewrite.DeletionVectors) })

	chunk := oversized.Deflate(1)
	footer := slices.Repeat(append(binary.LittleEndian.AppendUint32(nil, uint32(len(chunk))<<1)[:3], chunk...), 3000)
	// The postscript gives the footer's length, the codec zlib, and chunks of 1 MiB.
	postscript := append(binary.AppendUvarint([]byte{0x08}, uint64(len(footer))), "\x10\x01\x18\x80\x80\x40"...)
	orc := slices.Concat([]byte("ORC"), footer, postscript, []byte{byte(len(postscript))})
	wantCheapRefusal(t, "ORC", "an ORC footer", func() error { return rewriteDeletes(orc, rewrite.ORCDeletes) })
}

func TestParquetThatClaimsMoreThanItHas(t *testing.T) {
	// Field 2 of a footer is its schema, here a list of 100,000,000 elements.
	footer := binary.AppendUvarint([]byte("\x29\xfc"), 100_000_000)
	file := slices.Concat([]byte("PAR1"), footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
	reads := map[string]func() error{"footer": func() error { return rewriteDeletes(file, rewrite.ParquetDeletes) }}
	for kind, page := range map[compress.Compression][]byte{
		compress.Codecs.Zstd: oversized.Zstd(129), compress.Codecs.Snappy: oversized.Snappy(129), compress.Codecs.Gzip: oversized.Gzip(129),
	} {
		codec, _ := compress.GetCodec(kind)
		reads[kind.String()] = func() error { return errorOf(compress.Decode(codec, make([]byte, 100), page)) }
		reads[kind.String()+" of no size"] = func() error { return errorOf(compress.Decode(codec, nil, page)) }
	}
	for name, read := range reads {
		var err error
		if allocated := oversized.Allocated(func() { err = read() }); err == nil || allocated > 32*mib {
			t.Errorf("%s: got %v, with %d MiB allocated", name, err, allocated/mib)
		}
	}
}

func TestAStreamIsReadUpToTheLimit(t *testing.T) {
	content := bytes.Repeat([]byte("0123456"), 16*mib/7+1)
	for _, size := range []int{0, 4*mib - 1, 4 * mib, 8 * mib, 16 * mib} {
		if got, err := limit.AvroHeader.ReadAll(t.Context(), bytes.NewReader(content[:size]), -1); err != nil || !bytes.Equal(got, content[:size]) {
			t.Errorf("of %d bytes, got %d and %v", size, len(got), err)
		}
	}
	wantCheapRefusal(t, "stated length", "128 MiB", func() error { return errorOf(limit.Reply.ReadAll(t.Context(), nil, 3<<30)) })
	if _, err := limit.AvroHeader.ReadAll(t.Context(), bytes.NewReader(content), -1); !errors.Is(err, limit.ErrExceeded) {
		t.Errorf("past the limit, got %v", err)
	}
}
