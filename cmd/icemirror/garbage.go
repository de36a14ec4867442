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
	// leastGCPercent keeps the collector's work in proportion on the largest heaps.
	leastGCPercent = 33
)

// limitGarbage has a large heap collected before it doubles, which is what Go waits for, unless the user has set GOGC.
// It suits verify and prune, whose heaps are large only when they hold metadata files. Those cost the collector little.
func limitGarbage() {
	if os.Getenv("GOGC") == "" {
		adjustCollector(struct{}{})
	}
}

// adjustCollector runs again after each collection.
func adjustCollector(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * usualGarbage / max(live[0].Value.Uint64(), usualGarbage)
	debug.SetGCPercent(max(int(percent), leastGCPercent))
	// A smaller object might share its block with a live one, and never be collected.
	runtime.AddCleanup(new([32]byte), adjustCollector, struct{}{})
}
