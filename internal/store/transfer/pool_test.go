package transfer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
)

// gauge remembers the most that was held at once.
type gauge struct {
	mu        sync.Mutex
	now, peak int64
}

func (g *gauge) add(n int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
}

func (g *gauge) takePeak() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	peak := g.peak
	g.peak = g.now
	return peak
}

// keepBusy repeats work on many goroutines until the returned function is called,
// which says how often it succeeded.
func keepBusy(t *testing.T, goroutines int, work func(context.Context) error) func() int64 {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	var done atomic.Int64
	for range goroutines {
		running.Go(func() {
			for work(ctx) == nil {
				done.Add(1)
			}
		})
	}
	stop := func() int64 {
		count := done.Load()
		cancel()
		running.Wait()
		return count
	}
	t.Cleanup(func() { stop() })
	return stop
}

func holding(l *Lane, memory int64, held *gauge) func(context.Context) error {
	return func(ctx context.Context) error {
		return l.Do(ctx, memory, func() error {
			held.add(1)
			defer held.add(-1)
			time.Sleep(time.Second)
			return nil
		})
	}
}

func wantNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > want/10 {
		t.Errorf("%s is %.2f, want about %.2f", what, got, want)
	}
}

func TestLanesShareByPriority(t *testing.T) {
	for name, limits := range map[string]Limits{"one slot": {Slots: 1}, "slots": {Slots: 8}, "memory": {Memory: 8 * mib}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool := NewPool(limits)
				stopLow := keepBusy(t, 100, holding(pool.Lane(0), mib, &gauge{}))
				stopHigh := keepBusy(t, 20, holding(pool.Lane(3), mib, &gauge{}))
				time.Sleep(200 * time.Second)
				wantNear(t, "the ratio of work done", float64(stopHigh())/float64(stopLow()), 3)
			})
		})
	}
}

func TestWorkLargerThanTheBudgetRunsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, held := NewPool(Limits{Memory: 8 * mib}), &gauge{}
		keepBusy(t, 20, holding(pool.Lane(100), mib, held))
		synctest.Wait()
		err := pool.Lane(0).Do(t.Context(), math.MaxInt64, func() error {
			synctest.Wait()
			held.takePeak()
			if others := held.takePeak(); others != 0 {
				t.Errorf("%d others run beside it", others)
			}
			return io.EOF
		})
		if !errors.Is(err, io.EOF) {
			t.Errorf("got %v, want the work's error", err)
		}
	})
}

func TestThrottlingCutsConcurrencyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, held := NewPool(Limits{Slots: 32}), &gauge{}
		keepBusy(t, 64, holding(pool.Lane(0), 0, held))
		peakAfter := func(wait time.Duration) float64 {
			time.Sleep(wait)
			held.takePeak()
			time.Sleep(time.Second / 7)
			return float64(held.takePeak())
		}
		wantNear(t, "concurrency at first", peakAfter(time.Second/4), 32)
		for range 20 {
			pool.Throttled()
		}
		wantNear(t, "concurrency after one burst of throttling", peakAfter(time.Second), 17)
		wantNear(t, "concurrency later", peakAfter(30*time.Second), 32)
		pool.SetLimits(Limits{Slots: 4})
		wantNear(t, "concurrency under a lower limit", peakAfter(time.Second), 4)
		pool.SetLimits(Limits{Slots: 50})
		wantNear(t, "concurrency under a higher limit", peakAfter(time.Second), 50)
	})
}

// void serves blank files of one size, and takes a second to discard each write.
type void struct {
	store.Store
	size     int64
	buffered *gauge
	written  atomic.Int64
}

type blanks struct{}

func (blanks) Read(p []byte) (int, error) { return len(p), nil }

func (v *void) Stat(_ context.Context, path string) (store.Object, error) {
	if path != "in" {
		return store.Object{}, store.ErrNotFound
	}
	return store.Object{Size: v.size}, nil
}

func (v *void) Open(_ context.Context, _ string, _, length int64) (io.ReadCloser, store.Object, error) {
	if length == store.ToEnd {
		length = v.size
	}
	return io.NopCloser(io.LimitReader(blanks{}, length)), store.Object{Size: v.size}, nil
}

func (v *void) Put(ctx context.Context, _ string, data []byte, _ store.Mode) error {
	return v.Part(ctx, 0, data)
}

func (v *void) Begin(context.Context, string, int64, store.Mode) (store.Upload, error) { return v, nil }
func (v *void) Commit(context.Context) error                                           { return nil }
func (v *void) Abort(context.Context) error                                            { return nil }

func (v *void) Part(_ context.Context, _ int, data []byte) error {
	v.buffered.add(int64(cap(data)))
	defer v.buffered.add(-int64(cap(data)))
	time.Sleep(time.Second)
	v.written.Add(int64(len(data)))
	return nil
}

func (v *void) copying(l *Lane, hint int64) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := l.Copy(ctx, Job{From: v, To: v, Source: "in", Destination: "out", SizeHint: hint})
		return err
	}
}

func TestBuffersNeverExceedTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const budget = 20 * mib
		pool, buffered := NewPool(Limits{Memory: budget}), &gauge{}
		var stops []func() int64
		for _, size := range []int64{small, 3 * mib, 11 * mib} {
			for _, hint := range []int64{0, size} {
				stops = append(stops, keepBusy(t, 4, (&void{size: size, buffered: buffered}).copying(pool.Lane(0), hint)))
			}
		}
		time.Sleep(15 * time.Second)
		for lane, stop := range stops {
			if stop() == 0 {
				t.Errorf("lane %d copied nothing", lane)
			}
		}
		if peak := buffered.takePeak(); peak > budget || peak < budget/2 {
			t.Errorf("buffers peaked at %d bytes under a budget of %d", peak, budget)
		}
	})
}

func TestALargeFileWaitsForThreeRoundTripsBesideItsParts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = maxPut + 1
		// A void's parts take a second by themselves.
		far := observe.Intercept(&void{size: size, buffered: &gauge{}}, func(call observe.Call, proceed func() error) error {
			if call.Op != observe.Open && call.Op != observe.Part {
				time.Sleep(time.Minute)
			}
			return proceed()
		})
		began := time.Now()
		_, err := NewPool(Limits{}).Lane(0).Copy(t.Context(), Job{From: far, To: far, Source: "in", Destination: "out", SizeHint: size})
		must(t, err)
		if trips := int(time.Since(began).Minutes()); trips != 3 {
			t.Errorf("%d round trips in a row, want one each to look at both sides, to begin and to commit", trips)
		}
	})
}

type slowWriter struct{}

func (slowWriter) Write(p []byte) (int, error) {
	time.Sleep(time.Second * time.Duration(len(p)) / usualPartSize)
	return len(p), nil
}

func TestHugeFilesYieldWithinOnePart(t *testing.T) {
	huge := &void{size: 10 << 30, buffered: &gauge{}}
	for name, seed := range map[string]func(*Lane) func(context.Context) error{
		"copy": func(l *Lane) func(context.Context) error { return huge.copying(l, huge.size) },
		"download": func(l *Lane) func(context.Context) error {
			return func(ctx context.Context) error {
				_, err := l.Download(ctx, huge, "in", slowWriter{})
				return err
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool := NewPool(Limits{Slots: 2})
				keepBusy(t, 50, seed(pool.Lane(10)))
				time.Sleep(1500 * time.Millisecond)
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if err := pool.Lane(1).Do(ctx, mib, func() error { return nil }); err != nil {
					t.Errorf("the other lane had no turn in a part's time: %v", err)
				}
			})
		})
	}
}

func TestBandwidthIsLimitedAndShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const bandwidth, seconds = mib, 100
		pool := NewPool(Limits{Bandwidth: bandwidth})
		seed, stream := &void{size: 1 << 30, buffered: &gauge{}}, &void{size: small, buffered: &gauge{}}
		keepBusy(t, 50, seed.copying(pool.Lane(3), seed.size))
		keepBusy(t, 50, stream.copying(pool.Lane(1), 0))
		time.Sleep(seconds * time.Second)
		wantNear(t, "the seed's share", float64(seed.written.Load())/bandwidth/seconds, 0.75)
		wantNear(t, "the stream's share", float64(stream.written.Load())/bandwidth/seconds, 0.25)
	})
}

func TestBandwidthCoversWritesAndReadsUntilItIsLifted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Limits{Bandwidth: mib / 100})
		lane, files := pool.Lane(0), &void{size: mib, buffered: &gauge{}}
		secondsForBoth := func() float64 {
			start := time.Now()
			_, readErr := lane.Hash(t.Context(), files, "in")
			_, writeErr := lane.Write(t.Context(), files, "out", bytes.NewReader(noise()), mib, store.CreateOnly)
			if err := errors.Join(readErr, writeErr); err != nil {
				t.Fatal(err)
			}
			return time.Since(start).Seconds()
		}
		wantNear(t, "the time under the limit", secondsForBoth(), 200)
		pool.SetLimits(Limits{})
		wantNear(t, "the time without it", secondsForBoth(), 1)
	})
}

type instant struct{ *void }

func (instant) Put(context.Context, string, []byte, store.Mode) error { return nil }

func TestSmallFileAllocatesLittle(t *testing.T) {
	files := instant{&void{size: 16 << 10}}
	lane, job := NewPool(Limits{}).Lane(0), Job{From: files, To: files, SizeHint: files.size}
	allocations := testing.AllocsPerRun(100, func() {
		_, err := lane.Copy(t.Context(), job)
		must(t, err)
	})
	if allocations > 16 {
		t.Errorf("%.0f allocations for a file", allocations)
	}
}

func BenchmarkSmallFile(b *testing.B) {
	files := instant{&void{size: 16 << 10}}
	lane, job := NewPool(Limits{}).Lane(0), Job{From: files, To: files, SizeHint: files.size}
	b.ReportAllocs()
	b.SetBytes(files.size)
	for b.Loop() {
		if _, err := lane.Copy(b.Context(), job); err != nil {
			b.Fatal(err)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
