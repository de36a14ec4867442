package follow

import (
	"log/slog"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
)

// selectElsewhere selects as another process would.
func (r *rig) selectElsewhere(name string) (replica.Destination, replica.Selection) {
	other := r.NewEngine("")
	selected, err := r.Replicas(other).Select(r.tb.Context(), []string{name})
	r.must(err)
	return other.Destination, selected
}

func (r *rig) leaveReport(kind report.Kind, entries ...report.Table) {
	publisher, err := report.NewPublisher(r.config, r.Disk, "")
	r.must(err)
	_, err = publisher.Publish(r.tb.Context(), &report.Report{Kind: kind, Started: time.Now(), Tables: entries})
	r.must(err)
}

func TestTheLoopObeysAndShowsAPause(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		table := r.seeded("sales.orders")
		r.start()
		wait(time.Minute)
		before := table.State()
		_, selected := r.selectElsewhere("sales.orders")
		r.leaveReport(report.Pause, recovery.PauseAll(t.Context(), selected, "attack", false)[0].Entry())
		wait(2 * time.Minute)
		r.expectStates(states{"sales.orders": status.Held})
		table.DeleteAll()
		wait(5 * time.Minute)
		r.Expect("sales.orders", before)

		_, selected = r.selectElsewhere("sales.orders")
		_, err := recovery.Releaser{Paused: true}.Release(t.Context(), selected, false)
		r.must(err)
		wait(5 * time.Minute)
		r.Expect("sales.orders", table.State())
	})
}

func TestTheLoopForgetsADroppedTableOnceItIsRetired(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.config.Tables = append(r.config.Tables, r.rule("sales.orders"), r.rule("sales.lines"))
		table := r.seeded("sales.orders")
		r.seeded("sales.lines")
		r.start()
		wait(time.Minute)
		table.Purge()
		wait(5 * time.Minute)
		destination, selected := r.selectElsewhere("sales.orders")
		results, err := retention.Pruner{Destination: destination}.RetireAll(t.Context(), selected, "dropped", false, slog.New(slog.DiscardHandler))
		r.must(err)
		r.must(results[0].Err)
		wait(5 * time.Minute)
		r.expectStates(states{"sales.lines": status.InSync})
		r.restart()
		wait(5 * time.Minute)
		r.expectStates(states{"sales.lines": status.InSync})
	})
}
