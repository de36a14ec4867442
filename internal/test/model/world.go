package model

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/test/model/memory"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// world is the sites of one history, and all that the model has on record of them.
// One goroutine acts on it at a time: the history's own, or that of the process which it waits for.
type world struct {
	// limits are those that all its catalogs claim. With some, a finish keeps manifest lists and a clone copies them.
	limits  catalog.Limits
	t       *testing.T
	product Product
	random  *rand.Rand
	// home holds the configs and state files. Tables are in disk.
	home      string
	disk      *memory.Store
	inspector *tabletest.Inspector
	versions  map[string]*version
	sites     []*site
	configs   []*config
	// clock is the time in nanoseconds since 1970.
	clock atomic.Int64
	// waiting are the processes that stand at a call or at their prompt.
	waiting []*process
	// unregistered says that a registration is damaged for the moment.
	unregistered bool
	// lockPeriod is zero unless the warehouses are buckets with versions and locks.
	lockPeriod time.Duration
	// attacked says that the operator has yet to recover from ransomware.
	attacked bool
	// serial makes new names.
	serial int
	record

	log []string
	// told is the length of the log once the step that broke a rule was over.
	told  int
	tally map[string]int
	// broken is the first rule that the product broke.
	broken string
}

func newWorld(t *testing.T, product Product, seed uint64) *world {
	w := &world{t: t, product: product, versions: map[string]*version{}, record: newRecord(), tally: map[string]int{}}
	w.random = rand.New(rand.NewPCG(seed, 0))
	w.limits = catalog.Limits{WritesMetadata: seed%2 == 0, Confined: seed%4 == 0}
	w.disk = memory.NewStore(w.now)
	if seed%3 == 0 {
		w.disk = memory.NewVersionedStore(w.now)
		w.lockPeriod = oneOf(w, 3*day, 30*day)
	}
	w.inspector = tabletest.NewInspector(w.disk)
	// The hour matters to the thinning of recovery points.
	w.reach(time.Date(2030, time.March, 1, 0, w.random.IntN(24*60), 0, 0, time.UTC))
	var err error
	w.home, err = os.MkdirTemp("", "model-")
	w.must(err)
	return w
}

func (w *world) close() {
	for _, p := range w.waiting {
		p.kill()
	}
	w.must(os.RemoveAll(w.home))
	// The test holds on to each process that has run, and through it to the world.
	w.disk, w.inspector, w.versions = nil, nil, nil
}

// must is for errors of the model's own.
func (w *world) must(err error) {
	if err != nil {
		w.violate("the model itself failed", "%v", err)
	}
}

func (w *world) now() time.Time { return time.Unix(0, w.clock.Load()).UTC() }

// reach moves the clock, but never back.
func (w *world) reach(moment time.Time) { w.clock.Store(max(w.clock.Load(), moment.UnixNano())) }

func (w *world) pass(d time.Duration) { w.reach(w.now().Add(d)) }

func (w *world) newName(prefix string) string {
	w.serial++
	return fmt.Sprintf("%s%d", prefix, w.serial)
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func oneOf[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// say adds a step to the log.
func (w *world) say(format string, args ...any) {
	if w.broken != "" && w.told == 0 {
		w.told = len(w.log)
	}
	w.log = append(w.log, w.now().Format("Jan 02 15:04:05 ")+fmt.Sprintf(format, args...))
}

// detail adds to the log below a step.
func (w *world) detail(format string, args ...any) {
	const indent = "                  "
	w.log = append(w.log, indent+strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n"+indent))
}

// violate ends the history once its step is over. What follows from the first violation is not kept.
func (w *world) violate(rule, format string, args ...any) {
	if w.broken == "" {
		w.broken = rule
		w.detail("BROKEN, %s: %s", rule, fmt.Sprintf(format, args...))
	}
}

func (w *world) story() string {
	lines := w.log[:cmp.Or(w.told, len(w.log))]
	return strings.NewReplacer("file://"+w.home+"/", "", w.home+"/", "").Replace(strings.Join(lines, "\n"))
}
