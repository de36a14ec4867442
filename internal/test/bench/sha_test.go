//go:build interop

package bench_test

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/test/testbed"
)

// processor is a way to run a Go program on this machine. The zero value uses all its instructions.
type processor struct{ suffix, godebug string }

// processors are this machine's as it is and, if it has x86's SHA instructions, without them.
func processors() []processor {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if !slices.Contains(strings.Fields(string(info)), "sha_ni") {
		return []processor{{}}
	}
	return []processor{{}, {suffix: ", no SHA instructions", godebug: "cpu.sha=off"}}
}

var (
	hashFiles = flag.Int("hash-files", 0, "only hash this many files of -hash-size, and print the nanoseconds that it took")
	hashSize  = flag.Int("hash-size", 0, "see -hash-files")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *hashFiles > 0 {
		fmt.Println(timeHashing(*hashFiles, *hashSize).Nanoseconds())
		return
	}
	m.Run()
}

// bareSHA256 hashes in another process, since Go chooses its instructions when it starts.
func bareSHA256(p processor, files int, size int64) contender {
	return contender{"SHA-256 alone" + p.suffix, func(t testing.TB) usage {
		t.Setenv("GODEBUG", p.godebug)
		u, printed := measure(t, testbed.Command(os.Args[0], "-hash-files", fmt.Sprint(files), "-hash-size", fmt.Sprint(size)))
		// The process's start is no part of the floor.
		_, err := fmt.Sscan(string(printed), &u.wall)
		must(t, err)
		return u
	}}
}

// timeHashing spreads files that are already in memory over the cores.
func timeHashing(files, size int) time.Duration {
	content := bytes.Repeat([]byte{1}, size)
	var cores errgroup.Group
	cores.SetLimit(runtime.GOMAXPROCS(0))
	began := time.Now()
	for range files {
		cores.Go(func() error {
			sha256.Sum256(content)
			return nil
		})
	}
	_ = cores.Wait()
	return time.Since(began)
}
