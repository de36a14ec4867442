package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
)

const marker = "0123456789abcdef"

func longs(values ...int64) string {
	var buf []byte
	for _, value := range values {
		buf = binary.AppendVarint(buf, value)
	}
	return string(buf)
}

func sized(text string) string { return longs(int64(len(text))) + text }

func header(schema, codec string) string {
	return magic + longs(2) + sized("avro.schema") + sized(schema) + sized("avro.codec") + sized(codec) + longs(0) + marker
}

func block(count int64, records string) string { return longs(count) + sized(records) + marker }

// schemaAfter puts the path after a field of some type, which must be skipped to find it.
func schemaAfter(typ string) string {
	return `{"type":"record","name":"r","namespace":"n","fields":[{"name":"a b","type":` + typ + `},{"name":"p","field-id":7,"type":"string"}]}`
}

// splice adds a suffix to the path of every record.
func splice(src, suffix string) (string, error) {
	file, err := Open(strings.NewReader(src), int64(len(src)))
	if err != nil {
		return "", err
	}
	record := NewRecord(file.Schema)
	path := record.Required(ID{Number: 7, Name: "path"}, Bytes)
	var out bytes.Buffer
	writer, err := file.Rewrite(&out)
	if err == nil {
		err = record.Err()
	}
	for reader, found := file.Records(), true; found && err == nil; {
		if found, err = reader.Next(record); found {
			record.SetBytes(path, string(record.Bytes(path))+suffix)
			err = writer.Append(record)
		}
	}
	if err == nil {
		err = writer.Flush()
	}
	return out.String(), err
}

var encodings = []struct{ typ, value string }{
	{`"null"`, ""},
	{`"boolean"`, "\x01"},
	{`"float"`, "\x01\x00\x80\x7f"},
	{`"double"`, "12345678"},
	{`"long"`, longs(-1 << 63)},
	{`"int"`, "\x82\x80\x00"},
	{`{"type":"bytes","logicalType":"decimal"}`, sized("\xff")},
	{`{"type":{"type":"long"}}`, longs(300)},
	{`{"type":"enum","name":"e","symbols":["x","y"]}`, longs(1)},
	{`["long","string","null"]`, longs(1) + sized("x")},
	{`{"type":"map","values":"double"}`, longs(1) + sized("k") + "12345678" + longs(0)},
	{`{"type":"array","items":"long"}`, longs(1, 5, -2, 3, 6, 700, 0)},
	{`{"type":"array","items":"null"}`, longs(1<<62, 0)},
	{`{"type":"record","name":"empty","fields":[]}`, ""},
	{`{"type":"record","name":"o.in","fields":[{"name":"a","type":{"type":"fixed","name":"f","size":2}},{"name":"b","type":"f"},{"name":"c","type":"o.f"}]}`, "aabbcc"},
}

func TestEveryEncodingKeepsItsBytes(t *testing.T) {
	for _, e := range encodings {
		head := header(schemaAfter(e.typ), "null")
		got, err := splice(head+block(1, e.value+sized("a"))+block(0, "")+block(1, e.value+sized("b")), "!")
		if want := head + block(2, e.value+sized("a!")+e.value+sized("b!")); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", e.typ, got, err, want)
		}
	}
}

func TestEditsAMapWrittenInSizedBlocks(t *testing.T) {
	schema, err := parseSchema([]byte(schemaAfter(`{"type":"array","items":{"type":"record","name":"kv","fields":[
		{"name":"key","type":"int"},{"name":"value","type":"long"}]}}`)))
	if err != nil {
		t.Fatal(err)
	}
	record := NewRecord(schema)
	pairs := record.OptionalMap(ID{Number: 1, Name: "a b"}, ID{Number: 2, Name: "key"}, ID{Number: 3, Name: "value"}, Long)
	if _, err := record.Read([]byte(longs(-2, 4, 1, 10, 2, 20, 1, 3, 30, 0) + sized("p"))); err != nil {
		t.Fatal(err)
	}
	err = record.EditMap(pairs, func(key int64, pair *Record, value Slot) bool {
		pair.SetLong(value, key*1000)
		return key != 2
	})
	if got, want := string(record.AppendTo(nil)), longs(2, 1, 1000, 3, 3000, 0)+sized("p"); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestRefusesDamageAndExcess(t *testing.T) {
	with := func(typ string) string { return header(schemaAfter(typ), "null") }
	head, record := with(`"null"`), sized("path")
	snappy := header(schemaAfter(`"null"`), "snappy")
	chain := `{"type":"fixed","name":"t0","size":1}`
	for i := range maxDepth {
		chain += fmt.Sprintf(`,{"type":"record","name":"t%d","fields":[{"name":"f","type":"t%d"}]}`, i+1, i)
	}
	for _, c := range []struct{ src, want string }{
		{"PAR1", "not an Avro file"},
		{head[:len(head)-1], "cut short"},
		{head + block(1, record)[:9], "cut short"},
		{head + block(1, record) + "\x00", "cut short"},
		{head + block(-1, record), "cut short"},
		{head + longs(1) + sized(record) + strings.ToUpper(marker), "sync marker"},
		{head + block(2, record), "does not match"},
		{head + block(1, record+record), "after its last record"},
		{head + block(0, record), "after its last record"},
		{head + block(1, longs(-1)), "does not match"},
		{head + longs(1, 3<<30), "cut short"},
		{with(`["null","long"]`) + block(1, longs(2)+record), "does not match"},
		{with(`{"type":"array","items":"long"}`) + block(1, longs(-1, 2, 5, 0)+record), "does not match"},
		{with(`{"type":"array","items":"long"}`) + block(1, longs(1<<62)+record), "does not match"},
		{snappy + block(1, "\x05\x10"+record+"crc?"), "checksum"},
		{snappy + block(1, "\xff\xff\xff\xff\x07crc?"), "too short"},
		{header(schemaAfter(`"null"`), "bzip2"), `codec "bzip2"`},
		{with(`["null","r"]`), "recursive"},
		{with(strings.Repeat("[", 300) + strings.Repeat("]", 300)), "deeper"},
		{with("[" + chain + "]"), "deeper"},
		{header(`"string"`, "null"), "not a record"},
		{header(`{"type":"record","fields":[{"name":"path","field-id":8,"type":"string"}]}`, "null"), "is missing"},
		{header(`{"type":"record","fields":[{"name":"path","type":"long"}]}`, "null"), "unexpected type"},
	} {
		if _, err := splice(c.src, ""); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.300q: got %v, want %q", c.src, err, c.want)
		}
	}
}

func FuzzSplice(f *testing.F) {
	for _, e := range encodings {
		f.Add(header(schemaAfter(e.typ), "null") + block(1, e.value+sized("a")))
	}
	for name, codec := range codecs {
		stored, err := codec.deflate(nil, []byte(sized("path")))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(header(schemaAfter(`"null"`), name) + block(1, string(stored)))
	}
	f.Fuzz(func(t *testing.T, src string) {
		once, err := splice(src, "")
		if err != nil {
			return
		}
		if twice, err := splice(once, ""); err != nil || twice != once {
			t.Errorf("%q became %q, %v", once, twice, err)
		}
	})
}
