package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// leastGarbage is how far a small heap may grow between two collections.
	leastGarbage = 32 << 20
	// usualGarbage is the same for one of middling size.
	usualGarbage = 64 << 20
	// roomyGarbage is the same for one that is mostly pointers, as when thousands of tables are selected.
	roomyGarbage = 128 << 20
	// mostGCPercent keeps a small heap small.
	mostGCPercent = 400
)

// limitGarbage has a large heap collected before it doubles, which is what Go waits for, and a small one less often.
// It leaves alone a GOGC that the user has set.
func limitGarbage() {
	if os.Getenv("GOGC") == "" {
		adjustCollector(struct{}{})
	}
}

// adjustCollector runs again after each collection.
func adjustCollector(struct{}) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	// A smaller object might share its block with a live one, and never be collected.
	runtime.AddCleanup(new([32]byte), adjustCollector, struct{}{})
}

// gcPercent lets a large heap grow by a third. The part that holds pointers counts for more, since it is what a collection costs.
func gcPercent(live, withPointers uint64) int {
	withPointers = min(withPointers, live)
	garbage := max((live+withPointers)/3, min(3*withPointers, roomyGarbage), min(live, usualGarbage), leastGarbage)
	return int(min(100*garbage/max(live, 1), mostGCPercent))
}
