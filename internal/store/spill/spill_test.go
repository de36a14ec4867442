package spill

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/store/spill/spilltest"
)

// keyOf sorts as n does. Some keys are longer than a page, and differ only at their ends.
func keyOf(n int) string {
	if n%500 < 2 {
		return fmt.Sprintf("s3://bucket/table/data/%08d%s%d", n-n%500, strings.Repeat("-", pageSize), n%500)
	}
	return fmt.Sprintf("s3://bucket/table/data/%08d.parquet", n)
}

func increment(t *testing.T, m *Map, n int) {
	t.Helper()
	m.Update(keyOf(n), func(value []byte) { value[1]++ })
	if err := m.Err(); err != nil {
		t.Fatal(err)
	}
}

// refuseWrites leaves the file readable, as a full disk does.
func refuseWrites(t *testing.T, p *pages) {
	t.Helper()
	content := make([]byte, p.offset(len(p.all)))
	_, _ = p.file.ReadAt(content, 0)
	path := filepath.Join(t.TempDir(), "copy")
	err := os.WriteFile(path, content, 0o600)
	if p.close(); err == nil {
		p.file, err = os.Open(path)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// inEveryPlace runs a test with room on disk, with no folder for the file, and with a disk that fills up at halfway.
func inEveryPlace(t *testing.T, test func(t *testing.T, halfway func(*pages)) *pages) {
	for _, place := range []string{"room", "no folder", "fills up"} {
		t.Run(place, func(t *testing.T) {
			folder := t.TempDir()
			t.Setenv("TMPDIR", folder)
			if place == "no folder" {
				t.Setenv("TMPDIR", filepath.Join(folder, "absent"))
			}
			p := test(t, func(p *pages) {
				if place == "fills up" {
					refuseWrites(t, p)
				}
			})
			_, closed := p.file.Stat()
			if left, _ := os.ReadDir(folder); len(left) > 0 || (closed == nil) != (place == "room") {
				t.Errorf("the folder holds %v, and the file gives %v", left, closed)
			}
			p.close()
		})
	}
}

func TestMapAgreesWithGosOwn(t *testing.T) {
	inEveryPlace(t, func(t *testing.T, halfway func(*pages)) *pages {
		const keys = 10_000
		m, want, random := NewMap(2, 4*pageSize), map[int]byte{}, rand.New(rand.NewPCG(1, 2))
		for step := range keys {
			if step == keys/2 {
				halfway(&m.pages)
			}
			n := random.IntN(keys)
			increment(t, m, n)
			want[n]++
		}
		for n := range keys {
			if got, err := m.Get(keyOf(n)), m.Err(); err != nil || got[0] != 0 || got[1] != want[n] {
				t.Fatalf("key %d has %v, want %d: %v", n, got, want[n], err)
			}
		}
		return &m.pages
	})
}

func TestSorterAgreesWithASortInMemory(t *testing.T) {
	inEveryPlace(t, func(t *testing.T, halfway func(*pages)) *pages {
		const names = 5000
		s, random := NewSorter(50_000), rand.New(rand.NewPCG(1, 2))
		var want, got []string
		for step := range names {
			if step == names/2 {
				halfway(&s.pages)
			}
			name := fmt.Sprint(random.IntN(names), strings.Repeat("é", random.IntN(120)))
			if step%500 == 0 {
				name = strings.Repeat(name, random.IntN(3)*500)
			}
			want = append(want, name)
			s.Add(want[step])
		}
		for name, err := range s.Sorted() {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, name)
		}
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("got %d names, which are not the %d in order", len(got), len(want))
		}
		return &s.pages
	})
}

func TestAFileThatLosesAWriteGivesNoAnswer(t *testing.T) {
	const keys = 4000
	for name, damage := range map[string]func(file *os.File, earlier []byte) error{
		"cut":    func(file *os.File, _ []byte) error { return file.Truncate(pageSize) },
		"zeroed": func(file *os.File, _ []byte) error { _, err := file.WriteAt(make([]byte, pageSize), 0); return err },
		"stale":  func(file *os.File, earlier []byte) error { _, err := file.WriteAt(earlier, 0); return err },
	} {
		m, earlier := NewMap(2, 0), make([]byte, pageSize)
		defer m.Close()
		for n := range 2 * keys {
			if n == keys {
				_, _ = m.file.ReadAt(earlier, 0)
			}
			increment(t, m, n%keys)
		}
		if err := damage(m.file, earlier); err != nil {
			t.Fatal(err)
		}
		for n := range keys {
			if got, err := m.Get(keyOf(n)), m.Err(); err == nil && got[1] != 2 {
				t.Fatalf("%s: key %d has %v", name, n, got)
			}
		}
		if m.Err() == nil {
			t.Errorf("%s: the damage was not noticed", name)
		}
	}
}

func TestSorterWithADamagedFileFails(t *testing.T) {
	s := NewSorter(50_000)
	defer s.Close()
	for n := range 5000 {
		s.Add(fmt.Sprintf("%020d", n))
	}
	if _, err := s.file.WriteAt([]byte("x"), 2*pageSize); err != nil {
		t.Fatal(err)
	}
	for _, err := range s.Sorted() {
		if err != nil {
			return
		}
	}
	t.Error("the damage was not noticed")
}

func TestMapFillsItsPagesInAnyOrder(t *testing.T) {
	const keys = 10_000
	for name, nth := range map[string]func(int) int{
		"rising":  func(n int) int { return n },
		"falling": func(n int) int { return keys - n },
		"inward":  func(n int) int { return n%2*keys + (1-n%2*2)*n/2 },
	} {
		m, size := NewMap(2, keys*pageSize), 0
		for n := range keys {
			increment(t, m, nth(n))
			size += len(shorten(keyOf(nth(n))))
		}
		if len(m.all) > 3*size/pageSize {
			t.Errorf("%s: %d bytes of keys take %d pages", name, size, len(m.all))
		}
	}
}

func TestKeysInOrderUseTheFileByThePage(t *testing.T) {
	const keys = 20_000
	m := NewMap(2, 0)
	defer m.Close()
	calls := spilltest.Calls(t, func() {
		for n := range 2 * keys {
			increment(t, m, n%keys)
		}
	})
	if calls > keys/20 {
		t.Errorf("%d keys take %d reads and writes", keys, calls)
	}
}

func TestMapTakesAboutAByteOfMemoryForAKey(t *testing.T) {
	const keys = 100_000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, m := heap(), NewMap(24, 0)
	defer m.Close()
	for n := range keys {
		increment(t, m, n)
	}
	if used := heap() - before; used > 2*keys {
		t.Errorf("%d keys take %d bytes", keys, used)
	}
}
