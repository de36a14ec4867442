package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// usualGarbage is how far a heap of middling size may grow between two collections.
	usualGarbage = 64 << 20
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

// gcPercent lets a large heap grow by a third. The part that holds pointers counts twice, since it is what a collection costs.
func gcPercent(live, withPointers uint64) int {
	garbage := max((live+min(withPointers, live))/3, usualGarbage)
	return int(min(100*garbage/max(live, 1), mostGCPercent))
}
