package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// usualGarbage is how far a heap of middling size may grow between two collections.
const usualGarbage = 64 << 20

// leastGCPercents keep the collector's work in proportion on the largest heaps. Those of verify, prune and drill hold
// metadata files, which cost the collector little. That of run holds many small objects, which live for good.
var leastGCPercents = map[string]int{"verify": 33, "prune": 33, "drill": 33, "run": 60}

// limitGarbage has a command's large heap collected before it doubles, which is what Go waits for, unless the user has set GOGC.
func limitGarbage(command string) {
	if least, limited := leastGCPercents[command]; limited && os.Getenv("GOGC") == "" {
		adjustCollector(least)
	}
}

// adjustCollector runs again after each collection.
func adjustCollector(leastPercent int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * usualGarbage / max(live[0].Value.Uint64(), usualGarbage)
	debug.SetGCPercent(max(int(percent), leastPercent))
	// A smaller object might share its block with a live one, and never be collected.
	runtime.AddCleanup(new([32]byte), adjustCollector, leastPercent)
}
