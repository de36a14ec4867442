package replica

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// waves returns the priorities of the replicas that ByPriority works on together, when each takes a second.
func waves(t *testing.T, count int, metadataSize int64, priorityOf func(int) int) (waves [][]int) {
	t.Helper()
	index, err := ledger.OpenIndex("")
	if err != nil {
		t.Fatal(err)
	}
	defer index.Close()
	var replicas []*Replica
	for i := range count {
		settings := config.Settings{Priority: priorityOf(i)}
		replicas = append(replicas, &Replica{Ledger: index.Ledger(nil, ""), Settings: settings, metadataSize: metadataSize})
	}
	synctest.Test(t, func(*testing.T) {
		var mu sync.Mutex
		began := time.Now()
		ByPriority(replicas, func(r *Replica) []*Replica { return []*Replica{r} }, func(r *Replica) {
			mu.Lock()
			wave := int(time.Since(began) / time.Second)
			if wave == len(waves) {
				waves = append(waves, nil)
			}
			waves[wave] = append(waves[wave], r.Settings.Priority)
			mu.Unlock()
			time.Sleep(time.Second)
		})
	})
	return waves
}

func TestTablesOfHigherPriorityGoFirst(t *testing.T) {
	got := waves(t, 512, 2<<10, func(i int) int { return 1 + i%2 })
	if len(got) != 2 || slices.Min(got[0]) != 2 || slices.Max(got[1]) != 1 {
		t.Errorf("they went as %v", got)
	}
}

func TestFewerTablesGoAtOnceTheLargerTheirMetadata(t *testing.T) {
	for size, want := range map[int64]int{2 << 10: 256, 500 << 10: 16, 100 << 20: 1} {
		if got := len(waves(t, 300, size, func(int) int { return 1 })[0]); got != want {
			t.Errorf("with %d bytes of metadata, %d went at once, want %d", size, got, want)
		}
	}
}
