package transfer

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/spy"
	"github.com/icemirror/icemirror/internal/test/model/memory"
)

const (
	small = 20_000
	// Under tightBudget a large file goes in three parts.
	large       = 2*minPartSize + 12345
	tightBudget = 10 * mib
)

var noise = sync.OnceValue(func() []byte {
	data := make([]byte, large)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

func resultOf(data []byte) Result {
	sum := sha256.Sum256(data)
	return Result{Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:])}
}

func flipped(data []byte) []byte {
	other := bytes.Clone(data)
	other[len(other)/2] ^= 1
	return other
}

// fixture is one file to copy on local disk, with a spy on each side.
type fixture struct {
	*testing.T
	data     []byte
	from, to *spy.Store
	lane     *Lane
	job      Job
	moved    int64
}

func newFixture(t *testing.T, size int) *fixture {
	f := &fixture{T: t, data: noise()[:size], from: spy.New(local.New()), to: spy.New(local.New())}
	f.lane = NewPool(Limits{Memory: tightBudget}).Lane(0)
	f.job = Job{
		From: f.from, Source: filepath.Join(t.TempDir(), "in.parquet"),
		To: f.to, Destination: filepath.Join(t.TempDir(), "out.parquet"),
		SizeHint: int64(size), Progress: func(bytes int64) { f.moved += bytes },
	}
	f.write(f.job.Source, f.data)
	t.Cleanup(func() {
		if used := f.lane.pool.used; used != (usage{}) {
			t.Errorf("the pool still lends %+v", used)
		}
	})
	return f
}

func eachSize(t *testing.T, test func(f *fixture)) {
	for name, size := range map[string]int{"small": small, "large": large} {
		t.Run(name, func(t *testing.T) { test(newFixture(t, size)) })
	}
}

func (f *fixture) write(path string, data []byte) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
		f.Error(err)
	}
}

func (f *fixture) wantCopy(adopted bool) {
	f.Helper()
	got, err := f.lane.Copy(f.Context(), f.job)
	f.wantResult(got, err, adopted)
	if f.moved != got.Size {
		f.Errorf("progress adds up to %d of %d bytes", f.moved, got.Size)
	}
}

func (f *fixture) wantResult(got Result, err error, adopted bool) {
	f.Helper()
	want := resultOf(f.data)
	want.Adopted = adopted
	if err != nil || got != want {
		f.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
	f.wantDestination(f.data)
}

// wantDestination also fails on anything else in the folder; nil wants it empty.
func (f *fixture) wantDestination(want []byte) {
	f.Helper()
	got, err := os.ReadFile(f.job.Destination)
	if !bytes.Equal(got, want) || errors.Is(err, fs.ErrNotExist) != (want == nil) {
		f.Errorf("the destination has the wrong content: %d bytes, %v", len(got), err)
	}
	entries, _ := os.ReadDir(filepath.Dir(f.job.Destination))
	for _, entry := range entries {
		if entry.Name() != filepath.Base(f.job.Destination) {
			f.Errorf("%s was left behind", entry.Name())
		}
	}
}

func (f *fixture) wantFailure(cause error, mentions ...string) error {
	f.Helper()
	_, err := f.lane.Copy(f.Context(), f.job)
	if err == nil || cause != nil && !errors.Is(err, cause) {
		f.Fatalf("got %v, want %v", err, cause)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			f.Errorf("%q does not mention %q", err, text)
		}
	}
	return err
}

func ops(s *spy.Store) map[observe.Op]int {
	counts := map[observe.Op]int{}
	for _, call := range s.Calls() {
		counts[call.Op]++
	}
	return counts
}

func (f *fixture) wantOps(s *spy.Store, want map[observe.Op]int) {
	f.Helper()
	if diff := cmp.Diff(want, ops(s)); diff != "" {
		f.Errorf("requests (-want +got):\n%s", diff)
	}
}

func TestSmallFileCostsOneReadAndOneWrite(t *testing.T) {
	for _, hint := range []int64{small, 0, -1, math.MinInt64, 1, 4 * mib} {
		f := newFixture(t, small)
		f.job.SizeHint = hint
		f.wantCopy(false)
		f.wantOps(f.from, map[observe.Op]int{observe.Open: 1})
		f.wantOps(f.to, map[observe.Op]int{observe.Put: 1})
	}
}

func TestLargeFileGoesInParts(t *testing.T) {
	f := newFixture(t, large)
	f.wantCopy(false)
	f.wantOps(f.from, map[observe.Op]int{observe.Stat: 1, observe.Open: 3})
	f.wantOps(f.to, map[observe.Op]int{observe.Stat: 1, observe.Begin: 1, observe.Part: 3, observe.Commit: 1})
}

func TestAnySizeUnderAnyHintAndLimits(t *testing.T) {
	for _, c := range []struct {
		size   int
		hint   int64
		limits Limits
	}{
		{0, 0, Limits{}},
		{0, math.MaxInt64, Limits{}},
		{small, math.MaxInt64, Limits{Bandwidth: 1 << 30}},
		{small, 0, Limits{Memory: 1, Slots: 1}},
		{large, 0, Limits{}},
		{large, 7, Limits{Memory: 1, Slots: 1}},
		{minPartSize, 0, Limits{Memory: mib}},
		{minPartSize + 1, minPartSize, Limits{Memory: mib}},
		{2 * minPartSize, large, Limits{Memory: tightBudget}},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			f := newFixture(t, c.size)
			f.lane, f.job.SizeHint = NewPool(c.limits).Lane(0), c.hint
			f.wantCopy(false)
		})
	}
}

func TestPartsStayWithinWhatStoresTake(t *testing.T) {
	for _, size := range []int64{large, 80_000 * mib, 80_000*mib + 1, 5 << 40} {
		for _, budget := range []int64{1, 13*mib + 1, defaultMemory} {
			part := partSize(size, budget)
			if part%mib != 0 || part < minPartSize || ceilDiv(size, part) >= maxParts {
				t.Errorf("%d bytes under a budget of %d go in parts of %d", size, budget, part)
			}
		}
	}
}

func TestExistingFileIsJudgedByContent(t *testing.T) {
	for _, lookFirst := range []bool{false, true} {
		eachSize(t, func(f *fixture) {
			f.job.LookFirst = lookFirst
			for _, other := range [][]byte{flipped(f.data), f.data[1:]} {
				f.write(f.job.Destination, other)
				_ = f.wantFailure(ErrDiffers, f.job.Destination)
				f.wantDestination(other)
			}
			f.write(f.job.Destination, f.data)
			f.wantCopy(true)
			if sent := ops(f.to); sent[observe.Begin] > 0 || lookFirst && sent[observe.Put] > 0 {
				f.Errorf("bytes were sent for nothing: %v", sent)
			}
		})
	}
}

func TestALargeFileThatIsInPlaceIsNotSentWhateverItsHint(t *testing.T) {
	for _, hint := range []int64{0, large} {
		f := newFixture(t, large)
		f.job.SizeHint = hint
		f.write(f.job.Destination, f.data)
		f.wantCopy(true)
		f.wantOps(f.to, map[observe.Op]int{observe.Stat: 1, observe.Open: 1})
	}
}

func TestReplaceOverwrites(t *testing.T) {
	eachSize(t, func(f *fixture) {
		f.write(f.job.Destination, flipped(f.data))
		f.job.Mode, f.job.LookFirst = store.Replace, true
		f.wantCopy(false)
	})
}

func TestWrongDigestWritesNothing(t *testing.T) {
	eachSize(t, func(f *fixture) {
		f.job.WantSHA256 = resultOf(flipped(f.data)).SHA256
		_ = f.wantFailure(nil, f.job.Source, f.job.WantSHA256)
		f.wantDestination(nil)

		f.write(f.job.Destination, f.data)
		_ = f.wantFailure(nil, f.job.WantSHA256)

		f.job.WantSHA256, f.moved = resultOf(f.data).SHA256, 0
		f.wantCopy(true)
	})
}

func TestWriteHashAndDownload(t *testing.T) {
	eachSize(t, func(f *fixture) {
		write := func(data []byte) (Result, error) {
			return f.lane.Write(f.Context(), f.to, f.job.Destination, bytes.NewReader(data), int64(len(f.data)), store.CreateOnly)
		}
		if _, err := write(f.data[1:]); err == nil {
			f.Error("content shorter than its size was written")
		}
		for _, adopted := range []bool{false, true} {
			got, err := write(f.data)
			f.wantResult(got, err, adopted)
		}
		if _, err := write(flipped(f.data)); !errors.Is(err, ErrDiffers) {
			f.Errorf("other bytes gave %v", err)
		}
		got, err := f.lane.Hash(f.Context(), f.to, f.job.Destination)
		f.wantResult(got, err, false)

		var saved bytes.Buffer
		size, err := f.lane.Download(f.Context(), f.to, f.job.Destination, &saved)
		if err != nil || size != int64(len(f.data)) || !bytes.Equal(saved.Bytes(), f.data) {
			f.Errorf("downloaded %d bytes, %v", size, err)
		}
	})
}

func TestACopyGetsTheLockOfItsMode(t *testing.T) {
	eachSize(t, func(f *fixture) {
		lock := store.Lock{Mode: store.Compliance, Until: time.Now().Add(time.Hour)}
		f.job.To, f.job.Mode = memory.NewVersionedStore(time.Now), store.Mode{Lock: lock}
		if _, err := f.lane.Copy(f.Context(), f.job); err != nil {
			f.Fatal(err)
		}
		if got, err := f.job.To.LockOf(f.Context(), f.job.Destination, ""); got != lock {
			f.Errorf("the copy has the lock %+v: %v", got, err)
		}
	})
}
