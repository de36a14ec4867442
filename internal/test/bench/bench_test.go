//go:build interop

// Package bench_test measures icemirror against the tools that it replaces, and against
// itself at other sizes. It asserts no time. See docs/dev/performance.md.
package bench_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
)

var (
	scale    = flag.Float64("scale", 1, "multiplies the size of every table")
	rounds   = flag.Int("rounds", 3, "how many times each contender runs")
	lockFile = flag.String("lock", "", "a `file` to hold locked during each round, on a machine that others use too")
)

func scaled(full int) int { return max(int(float64(full)**scale), 1) }

// contender is one side of a comparison. Run checks that the work was done.
type contender struct {
	name string
	run  func(testing.TB) usage
}

// compare runs the contenders in turn, in reverse order every other round, and
// prints how many times as long each took as the first did in the same round.
// It returns each contender's usage in each round.
func compare(b *testing.B, title string, contenders ...contender) [][]usage {
	results := make([][]usage, len(contenders))
	for round := range *rounds {
		order := slices.All(contenders)
		if round%2 == 1 {
			order = slices.Backward(contenders)
		}
		exclusively(b, func() {
			for i, c := range order {
				within(b, func(t testing.TB) { results[i] = append(results[i], c.run(t)) })
			}
		})
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "\n%s\nmedian (least-most) of %d\tseconds\ttime ratio\tCPU s\tservers' CPU s\tpeak MiB\tload average\n", title, *rounds)
	for i, c := range contenders {
		column := func(format string, value func(u, first usage) float64) string {
			values := make([]float64, *rounds)
			for round, u := range results[i] {
				values[round] = value(u, results[0][round])
			}
			return spread(format, values)
		}
		fmt.Fprintln(out, strings.Join([]string{
			c.name,
			column("%.3g", func(u, _ usage) float64 { return u.wall.Seconds() }),
			column("%.2f", func(u, first usage) float64 { return u.wall.Seconds() / first.wall.Seconds() }),
			column("%.3g", func(u, _ usage) float64 { return u.cpu.Seconds() }),
			column("%.3g", func(u, _ usage) float64 { return u.serversCPU.Seconds() }),
			column("%.0f", func(u, _ usage) float64 { return float64(u.peak) / mib }),
			column("%.1f", func(u, _ usage) float64 { return u.load }),
		}, "\t"))
	}
	must(b, out.Flush())
	b.ReportMetric(0, "ns/op")
	return results
}

// printRatio prints a figure that is worked out within each round, beside its target.
func printRatio(name, target string, ratio func(round int) float64) {
	values := make([]float64, *rounds)
	for round := range values {
		values[round] = ratio(round)
	}
	fmt.Printf("%s: %s; target: %s\n", name, spread("%.2f", values), target)
}

func spread(format string, values []float64) string {
	slices.Sort(values)
	n := len(values)
	median := fmt.Sprintf(format, (values[(n-1)/2]+values[n/2])/2)
	least, most := fmt.Sprintf(format, values[0]), fmt.Sprintf(format, values[n-1])
	if least == most {
		return median
	}
	return median + " (" + least + "-" + most + ")"
}

func exclusively(t testing.TB, work func()) {
	if *lockFile != "" {
		lock, err := os.OpenFile(*lockFile, os.O_CREATE|os.O_RDONLY, 0o666)
		must(t, err)
		defer lock.Close()
		must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	}
	work()
}

// scope ends servers, removes folders and resets variables after one run, and not after the whole benchmark.
type scope struct {
	testing.TB
	cleanups []func()
}

func within(t testing.TB, work func(testing.TB)) {
	s := &scope{TB: t}
	defer func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
	}()
	work(s)
}

func (s *scope) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *scope) Setenv(key, value string) {
	before := os.Getenv(key)
	s.TB.Setenv(key, value)
	s.Cleanup(func() { must(s, os.Setenv(key, before)) })
}

func (s *scope) TempDir() string {
	folder := s.TB.TempDir()
	s.Cleanup(func() { must(s, os.RemoveAll(folder)) })
	return folder
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
