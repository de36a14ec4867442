package follow

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store/spy"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// await polls on the real clock.
func await(done func() bool) {
	for !done() {
		time.Sleep(50 * time.Millisecond)
	}
}

func (r *rig) inSync() (tables int) {
	for _, table := range r.loop.Report().Tables {
		if table.State == status.InSync {
			tables++
		}
	}
	return tables
}

// BenchmarkCommitToReplica commits about once a second, with a 1 s interval and
// 10 ms added to each storage request. One iteration is one commit: use -benchtime 100x.
func BenchmarkCommitToReplica(b *testing.B) {
	b.Run("alone", func(b *testing.B) { commitToReplica(b, false) })
	b.Run("beside a seed", func(b *testing.B) { commitToReplica(b, true) })
}

func commitToReplica(b *testing.B, seeding bool) {
	r := newRig(b)
	r.config.Interval = time.Second
	stream := r.seeded("s.stream")
	r.Sync("s.stream", replication.Synced)
	for _, side := range []*spy.Store{r.Source.Store, r.Destination.Store} {
		side.Intercept(func(_ spy.Call, proceed func() error) error {
			time.Sleep(10 * time.Millisecond)
			return proceed()
		})
	}
	if seeding {
		// The seed wants every slot and all the bandwidth, for over three minutes.
		r.Engine.Pool.SetLimits(transfer.Limits{Bandwidth: 1 << 20})
		r.Table("s.seed", tabletest.Options{}).AppendSynthetic(tabletest.Synthetic{Files: 3200, FileSize: 64 << 10})
	}

	var mu sync.Mutex
	var waiting []time.Time
	var latencies []time.Duration
	loop := New(r.setup(r.Engine))
	loop.Passed = func(result replication.Result, _ time.Duration, _ bool) {
		mu.Lock()
		defer mu.Unlock()
		// Each commit adds a snapshot to the one that the table began with.
		for result.Table == "s.stream" && result.Point != nil && len(latencies) < result.Point.Source.Snapshots-1 {
			latencies = append(latencies, result.Point.Published.Sub(waiting[len(latencies)]))
		}
	}
	r.run(loop)
	await(func() bool { return r.inSync() == 1 && (!seeding || r.row("s.seed").BytesCopied > 0) })
	// Slightly over a second, so that commits fall at every phase of the polls.
	ticker := time.NewTicker(1030 * time.Millisecond)
	defer ticker.Stop()
	for b.Loop() {
		<-ticker.C
		mu.Lock()
		stream.Append(1)
		waiting = append(waiting, time.Now())
		mu.Unlock()
	}
	await(func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(latencies) == len(waiting)
	})
	if seeding && r.row("s.seed").State != status.Seeding {
		b.Fatal("the seed ended before the commits did")
	}
	r.stop()
	slices.Sort(latencies)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(latencies[len(latencies)/2].Seconds(), "p50-s")
	b.ReportMetric(latencies[(len(latencies)*99+99)/100-1].Seconds(), "p99-s")
}
