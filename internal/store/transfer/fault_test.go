package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/retry"
	"github.com/icemirror/icemirror/internal/store/spy"
)

// failing fails every call of these kinds before it takes effect.
func failing(err error, kinds ...observe.Op) observe.Interceptor {
	return func(c spy.Call, proceed func() error) error {
		for _, op := range kinds {
			if c.Op == op {
				return err
			}
		}
		return proceed()
	}
}

func TestOnlyAMissingSourceIsReportedAsOne(t *testing.T) {
	eachSize(t, func(f *fixture) {
		f.to.Intercept(failing(store.ErrNotFound, observe.Put, observe.Part))
		if err := f.wantFailure(store.ErrNotFound, "destination", f.job.Destination); errors.Is(err, ErrSourceMissing) {
			f.Errorf("the destination's failure was blamed on the source: %v", err)
		}
		f.to.Intercept(nil)
		f.from.Intercept(failing(store.ErrNotFound, observe.Open))
		_ = f.wantFailure(ErrSourceMissing, f.job.Source)
		f.from.Intercept(nil)
		f.job.Source += ".gone"
		if err := f.wantFailure(ErrSourceMissing, f.job.Source); !errors.Is(err, store.ErrNotFound) {
			f.Errorf("%v is not store.ErrNotFound", err)
		}
		f.wantDestination(nil)
	})
}

func TestFullDiskFailsAtOnceAndLeavesNothing(t *testing.T) {
	eachSize(t, func(f *fixture) {
		f.job.To = retry.Wrap(f.to, retry.Policy{})
		for _, op := range []observe.Op{observe.Begin, observe.Part, observe.Commit} {
			f.to.Intercept(failing(syscall.ENOSPC, observe.Put, op))
			_ = f.wantFailure(syscall.ENOSPC, "destination", f.job.Destination)
			f.wantDestination(nil)
		}
		f.to.Intercept(nil)
		f.moved = 0
		f.wantCopy(false)
	})
}

func TestCancelAbortsTheUpload(t *testing.T) {
	f := newFixture(t, large)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.job.Progress = func(int64) { cancel() }
	if _, err := f.lane.Copy(ctx, f.job); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.wantDestination(nil)
}

func TestLostReplyEndsInAdoption(t *testing.T) {
	eachSize(t, func(f *fixture) {
		var lost atomic.Bool
		f.to.Intercept(func(c spy.Call, proceed func() error) error {
			if c.Op != observe.Put && c.Op != observe.Commit {
				return proceed()
			}
			if !lost.Swap(true) {
				return errors.Join(proceed(), store.ErrTransient)
			}
			if c.Op == observe.Commit {
				return errors.New("no such upload")
			}
			return proceed()
		})
		f.job.To = retry.Wrap(f.to, retry.Policy{FirstDelay: 1})
		f.wantCopy(true)
	})
}

func TestWriterThatWinsTheRaceIsKept(t *testing.T) {
	eachSize(t, func(f *fixture) {
		f.to.Intercept(func(c spy.Call, proceed func() error) error {
			if c.Op == observe.Put || c.Op == observe.Commit {
				f.write(c.Path, flipped(f.data))
			}
			return proceed()
		})
		_ = f.wantFailure(ErrDiffers)
		f.wantDestination(flipped(f.data))
	})
}

func TestSourceReplacedBetweenRangesIsNeverMixed(t *testing.T) {
	f := newFixture(t, large)
	f.lane = NewPool(Limits{Memory: minPartSize}).Lane(0)
	replace := sync.OnceFunc(func() {
		f.data = append(bytes.Clone(f.data[1:]), 0)
		f.write(f.job.Source, f.data)
	})
	f.job.Progress = func(bytes int64) {
		replace()
		f.moved += bytes
	}
	f.wantCopy(false)
}

// damaging spoils the first ranges that it serves, as only a checksum can show.
type damaging struct {
	store.Store
	checksum store.Checksum
	pending  atomic.Int64
}

func (d *damaging) Stat(ctx context.Context, path string) (store.Object, error) {
	object, err := d.Store.Stat(ctx, path)
	object.Checksum = d.checksum
	return object, err
}

func (d *damaging) Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	if offset == minPartSize && d.pending.Add(-1) >= 0 {
		offset++
	}
	return d.Store.Open(ctx, path, offset, length)
}

func checksumOf(algorithm string, data []byte) store.Checksum {
	hash := store.Checksum{Algorithm: algorithm}.NewHash()
	hash.Write(data)
	return store.Checksum{Algorithm: algorithm, Sum: hash.Sum(nil)}
}

func TestRangesAreCheckedAgainstTheStoresChecksum(t *testing.T) {
	for _, algorithm := range []string{"sha256", "crc32c"} {
		t.Run(algorithm, func(t *testing.T) { checkRanges(t, algorithm) })
	}
}

func checkRanges(t *testing.T, algorithm string) {
	f := newFixture(t, large)
	source := &damaging{Store: f.from, checksum: checksumOf(algorithm, f.data)}
	f.job.From = source
	source.pending.Store(readAttempts)
	_ = f.wantFailure(store.ErrTransient, "checksum", f.job.Source)
	f.wantDestination(nil)

	source.pending.Store(1)
	f.moved = 0
	f.wantCopy(false)
}

type copier struct {
	store.Store
	checksum store.Checksum
}

func (c copier) CopyFrom(ctx context.Context, from, to string, mode store.Mode) (store.Object, error) {
	data, err := os.ReadFile(from)
	if err != nil {
		return store.Object{}, fmt.Errorf("%w: %w", store.ErrNotFound, err)
	}
	return store.Object{Size: int64(len(data)), Checksum: c.checksum}, c.Put(ctx, to, data, mode)
}

func TestServerSideCopy(t *testing.T) {
	eachSize(t, func(f *fixture) {
		server := copier{f.to, store.Checksum{Algorithm: "crc32c", Sum: []byte{1, 2, 3, 0xff}}}
		f.job.To, f.job.ServerSide = retry.Wrap(spy.New(server), retry.Policy{}), true
		got, err := f.lane.Copy(f.Context(), f.job)
		if want := (Result{Size: int64(len(f.data)), Checksum: "crc32c:010203ff"}); err != nil || got != want {
			f.Errorf("got %+v, %v; want %+v", got, err, want)
		}
		f.wantOps(f.from, map[observe.Op]int{})

		f.moved = 0
		f.wantCopy(true)

		f.job.Source += ".gone"
		_ = f.wantFailure(ErrSourceMissing)
	})
}

func TestServerSideCopyAlwaysEndsWithADigest(t *testing.T) {
	for name, arrange := range map[string]func(f *fixture){
		"the store cannot copy":       func(*fixture) {},
		"the store gives no checksum": func(f *fixture) { f.job.To = copier{Store: f.to} },
		"a digest is wanted": func(f *fixture) {
			f.job.To, f.job.WantSHA256 = copier{f.to, store.Checksum{Algorithm: "md5"}}, resultOf(f.data).SHA256
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, small)
			f.job.ServerSide = true
			arrange(f)
			f.wantCopy(false)
		})
	}
}

func TestALostUploadIsBegunAgain(t *testing.T) {
	for _, op := range []observe.Op{observe.Part, observe.Commit} {
		f := newFixture(t, large)
		var lost atomic.Bool
		f.to.Intercept(func(c spy.Call, proceed func() error) error {
			if c.Op == op && !lost.Swap(true) {
				return store.ErrUploadLost
			}
			return proceed()
		})
		f.wantCopy(false)
		must(t, os.Remove(f.job.Destination))
		lost.Store(false)
		got, err := f.lane.Write(t.Context(), f.to, f.job.Destination, bytes.NewReader(f.data), large, store.CreateOnly)
		f.wantResult(got, err, false)
		if begun := ops(f.to)[observe.Begin]; begun != 4 {
			t.Errorf("two files took %d uploads", begun)
		}
	}
}

func TestADeniedLookLeavesItToTheWrite(t *testing.T) {
	f := newFixture(t, large)
	f.to.Intercept(failing(store.ErrDenied, observe.Stat))
	f.wantCopy(false)
	f.write(f.job.Destination, flipped(f.data))
	_ = f.wantFailure(ErrDiffers)
}

func TestARefusedCopyIsToldOnce(t *testing.T) {
	for cause, want := range map[error]int{store.ErrCopyRefused: 1, store.ErrCannotCopy: 0} {
		f, told := newFixture(t, small), 0
		f.lane.pool.OnCopyRefused = func(error) { told++ }
		server := spy.New(copier{Store: f.to})
		server.Intercept(failing(cause, observe.Copy))
		f.job.To, f.job.ServerSide = server, true
		f.from.Intercept(failing(store.ErrNotFound, observe.Open))
		if _ = f.wantFailure(ErrSourceMissing); told > 0 {
			t.Error("a missing file was told as a refusal")
		}
		f.from.Intercept(nil)
		f.wantCopy(false)
		f.moved = 0
		f.wantCopy(true)
		if told != want {
			t.Errorf("told %d times, want %d", told, want)
		}
	}
}
