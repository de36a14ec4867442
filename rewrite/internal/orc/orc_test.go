package orc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

var wholeFiles = []string{
	"none-dictionary", "zlib-direct", "snappy-direct", "lz4-direct", "zstd-direct",
	"version1-direct", "version1-dictionary", "stripes", "by-id",
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func open(content []byte) (*File, error) {
	return Open(bytes.NewReader(content), int64(len(content)), Column{2147483546, "file_path"}, Column{2147483545, "pos"})
}

func readRows(content []byte) (rows []string, err error) {
	file, err := open(content)
	if err != nil {
		return nil, err
	}
	err = file.Scan(func(text []byte, number int64) error {
		rows = append(rows, fmt.Sprint(string(text), " ", number))
		return nil
	})
	return rows, err
}

func TestReadsWhatTheReferenceWriterWrote(t *testing.T) {
	var want []string
	for line := range strings.Lines(string(fixture(t, "rows.txt"))) {
		words := strings.Fields(line)
		for _, number := range words[1:] {
			want = append(want, words[0]+" "+number)
		}
	}
	for _, name := range wholeFiles {
		got, err := readRows(fixture(t, name+".orc"))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v, rows (-want +got):\n%s", name, err, diff)
		}
	}
	if file, err := open(fixture(t, "stripes.orc")); err != nil || len(file.stripes) < 3 {
		t.Errorf("stripes.orc does not have many stripes (error %v)", err)
	}
	if rows, err := readRows(fixture(t, "empty.orc")); err != nil || len(rows) > 0 {
		t.Errorf("empty.orc gave %v, %v", rows, err)
	}
}

func TestRefusesNullsAndOtherColumns(t *testing.T) {
	for name, want := range map[string]string{"null.orc": "has a null", "wrong-type.orc": "no column pos", "rows.txt": "not an ORC file"} {
		if _, err := readRows(fixture(t, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestRefusesALargeDictionaryByItsLengths(t *testing.T) {
	// One run of 130 lengths of 1 MiB.
	const lengths = "\x7f\x00\x80\x80\x40"
	c := &column{file: &File{src: strings.NewReader(lengths)}, dictionarySize: 130}
	c.streams[streamLength].length = int64(len(lengths))
	if _, err := c.dictionaryStrings(); !errors.Is(err, limit.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestRefusesEveryTruncation(t *testing.T) {
	for _, name := range []string{"none-dictionary.orc", "stripes.orc"} {
		content := fixture(t, name)
		for size := range len(content) {
			if _, err := readRows(content[:size]); err == nil {
				t.Fatalf("%s cut to %d bytes was read", name, size)
			}
		}
	}
}

func TestPresentBits(t *testing.T) {
	for _, c := range []struct {
		stream string
		rows   int64
		want   error
	}{
		{"\x00\xff", 24, nil},
		{"\x00\xff\xff\xe0", 27, nil},
		{"\x00\xff\xff\xe0", 28, errNull},
		{"\x00\xfe", 24, errNull},
		{"\x00\xff", 25, errDamaged},
	} {
		if err := damage(allPresent(strings.NewReader(c.stream), c.rows)); !errors.Is(err, c.want) {
			t.Errorf("%d rows of %q: got %v, want %v", c.rows, c.stream, err, c.want)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, name := range append(wholeFiles, "null", "empty") {
		f.Add(fixture(f, name+".orc"))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := open(content)
		if err != nil {
			return
		}
		var rows int64
		err = file.Scan(func([]byte, int64) error { rows++; return nil })
		if err == nil && rows != file.Rows {
			t.Errorf("read %d of %d rows without an error", rows, file.Rows)
		}
	})
}
