package replica

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/store"
)

// Work on a small table mostly waits for replies, so many go at once. A larger one takes more of the same slots.
const (
	slots = 256
	// metadataPerSlot allows for the several copies, raw and parsed, that a command makes of a metadata file.
	metadataPerSlot = 32 << 10
	// A table takes a slot more for each filesPerSlot, up to the share of one in tablesAtOnce. Its manifests are streamed.
	filesPerSlot = 100
	// inspectionsAtOnce is lower than slots, because some catalogs send the metadata before its size is known.
	inspectionsAtOnce = 128
)

func slotsForMetadata(size int64) int64 { return min(1+size/metadataPerSlot, slots) }

func (r *Replica) slots() int64 {
	return slotsForMetadata(r.metadataSize) + min(r.Summary().Files/filesPerSlot, slots/tablesAtOnce-1)
}

// ByPriority works on items, each of which stands for some replicas. It begins with those of the highest
// priority, and takes as many at once as their sizes allow.
func ByPriority[T any](items []T, replicasOf func(T) []*Replica, work func(T)) {
	type job struct {
		item     T
		priority int
		slots    int64
	}
	jobs := make([]job, len(items))
	for i, item := range items {
		jobs[i] = job{item: item, priority: math.MinInt}
		for _, r := range replicasOf(item) {
			jobs[i].priority = max(jobs[i].priority, r.Settings.Priority)
			jobs[i].slots = min(jobs[i].slots+r.slots(), slots)
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(b.priority, a.priority) })

	free := semaphore.NewWeighted(slots)
	var running sync.WaitGroup
	for _, next := range jobs {
		// Each item gets a result, so an interruption is for work to notice.
		_ = free.Acquire(context.Background(), next.slots)
		running.Go(func() {
			defer free.Release(next.slots)
			work(next.item)
		})
	}
	running.Wait()
}

// inspectEach is like ByPriority for replicas whose sizes are not known yet. Inspect is given the destination to use.
func (d Destination) inspectEach(replicas []*Replica, inspect func(Destination, *Replica)) {
	free := semaphore.NewWeighted(slots)
	parallel.Each(inspectionsAtOnce, replicas, func(r *Replica) {
		gate := &metadataGate{Store: d.Store, free: free}
		defer func() { free.Release(gate.taken) }()
		gated := d
		gated.metadataStore = gate
		inspect(gated, r)
	})
}

// metadataGate has one inspection wait for slots before it reads its metadata file.
type metadataGate struct {
	store.Store
	free  *semaphore.Weighted
	taken int64
}

func (g *metadataGate) Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	body, object, err := g.Store.Open(ctx, path, offset, length)
	// To wait a second time, with slots in hand, could block all inspections for good.
	if err != nil || g.taken > 0 {
		return body, object, err
	}
	wanted := slotsForMetadata(object.Size)
	if err := g.free.Acquire(ctx, wanted); err != nil {
		_ = body.Close()
		return nil, object, err
	}
	g.taken = wanted
	return body, object, nil
}

// tablesAtOnce bounds the metadata held in memory. The pool bounds the transfers.
const tablesAtOnce = 16

// Units splits items into groups, and units of one for those in no group, in order of first appearance.
func Units[T any](items []T, groupOf func(T) string) (units [][]T) {
	position := map[string]int{}
	for _, item := range items {
		group := groupOf(item)
		if i, seen := position[group]; seen && group != "" {
			units[i] = append(units[i], item)
			continue
		}
		position[group] = len(units)
		units = append(units, []T{item})
	}
	return units
}

// Each works on a bounded number of tables at once.
func Each[T any](items []T, work func(T)) { parallel.Each(tablesAtOnce, items, work) }

// Map is Each, and returns the results in the items' order.
func Map[T, R any](items []T, work func(T) R) []R { return MapAtMost(tablesAtOnce, items, work) }

// MapAtMost is Map with a bound of the caller's.
func MapAtMost[T, R any](atOnce int, items []T, work func(T) R) []R {
	// No work fails, so none is cancelled.
	results, _ := parallel.Map(context.Background(), atOnce, items, func(_ context.Context, item T) (R, error) { return work(item), nil })
	return results
}
