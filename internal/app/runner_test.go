package app

import (
	"runtime"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/replica"
)

func TestManyFailuresAreWordedInOnePass(t *testing.T) {
	const tables = 2000
	var output Output[*replica.Outcome]
	for range tables {
		output.Tables = append(output.Tables, &replica.Outcome{Table: "s.orders", Status: replica.Failed, Error: "the region is down"})
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	text := output.Failure().Error()
	runtime.ReadMemStats(&after)
	if got := strings.Count(text, "s.orders failed"); got != tables {
		t.Errorf("%d failures are named", got)
	}
	// An error that is joined to the last, table after table, takes a thousand times its length.
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 100*uint64(len(text)) {
		t.Errorf("%d bytes were allocated for a text of %d", allocated, len(text))
	}
}
