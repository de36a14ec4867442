package follow

import (
	"slices"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/ui/progress"
	"github.com/icemirror/icemirror/state"
)

// table is what the loop knows of one table.
type table struct {
	name string
	// polledBy and listings are guarded by the loop's lock. A side that no listing watches has nil.
	polledBy *unit
	listings [len(sides)]*listing
	// pruned is used by the schedule of prunes alone.
	pruned *notedPrune

	mu sync.Mutex
	// settled is zero unless the last pass left nothing to do. Every listing reads it, so it lies beside the lock.
	settled  settlement
	selected selection.Table
	// replicaName is selected.Destination as text.
	replicaName string
	last        passEnd
	row         row
	receipts    string
	published   *state.Point
	// compared is when the two sides were last compared, or else when the table was found. See also lastCompared.
	compared time.Time
	gap      measured
	// aheadOfCut is since when it has had commits that its group's last cut lacks.
	aheadOfCut time.Time
	// receiptsRead is when they were last read for the sake of the pins.
	receiptsRead time.Time
	// reported says that another command has worked on the replica since then.
	reported bool
	// changedBy is the number of the report of an operator's command that no poll has taken in yet, or zero.
	changedBy int64
	// inSync is when the source was last seen to have nothing that the replica lacks.
	inSync time.Time
	// judged is the source's pointer for which row.SourceWritten was worked out, if the table is promoted.
	judged *catalog.Pointer
	// patrolled is when the replica was last looked for at the destination, and fault what was found then.
	patrolled time.Time
	fault     *fault
	locks     locks
	// everCompared says that compared is more than the time at which the table was found.
	everCompared bool
	// refusal is the reason that the last pass gave.
	refusal string
	// tracker counts the pass under way, and before is what earlier passes copied.
	tracker *progress.Tracker
	before  progress.Snapshot
}

// measured is a gap, and what it was measured between.
type measured struct {
	replica.Gap
	// version is the published metadata file, and source the pointer, if its metadata was read.
	version string
	source  catalog.Pointer
	read    time.Time
}

func versionOf(point *state.Point) string {
	if point == nil {
		return ""
	}
	return point.Metadata
}

func newTable(selected selection.Table) *table {
	t := &table{
		name: selected.Source.String(), last: passEnd{state: status.Starting},
		row: row{State: status.Starting, Unknown: true}, compared: time.Now().UTC(),
	}
	t.setSelection(selected)
	return t
}

// setSelection needs the table's lock.
func (t *table) setSelection(selected selection.Table) {
	t.selected, t.replicaName = selected, selected.Destination.String()
}

// edit runs change under the table's lock.
func (t *table) edit(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *table) selection() (selected selection.Table) {
	t.edit(func() { selected = t.selected })
	return selected
}

func (t *table) status() (row status.Table) {
	t.edit(func() { t.show(&row, time.Now()) })
	return row
}

// show fills in an empty row. The caller holds t.mu.
func (t *table) show(row *status.Table, now time.Time) {
	if t.tracker != nil {
		t.countProgress()
	}
	t.row.fill(row)
	row.Name, row.Replica, row.Receipts, row.RPOSeconds = t.name, t.replicaName, t.receipts, t.selected.Settings.RPO.Seconds()
	row.ShowPoint(t.published)
	row.ShowGap(t.gap.Gap, t.aheadOfCut)
	t.showLateness(row, now)
	if row.Unknown {
		row.UnknownSince = t.lastCompared()
	}
	if t.fault != nil && t.fault.version == versionOf(t.published) {
		t.fault.showIn(row)
	}
}

// lastCompared counts the listings since the last pass too. The caller holds t.mu.
func (t *table) lastCompared() time.Time { return replica.Latest(t.compared, t.settled.inSync()) }

// showLateness keeps a table that has not been looked at from passing for one that has not changed.
func (t *table) showLateness(row *status.Table, now time.Time) {
	if slices.Contains(t.settled.silent[:], true) {
		row.Unknown = true
	}
	settings, compared := &t.selected.Settings, t.lastCompared()
	age := now.Sub(compared)
	usual := settings.Interval
	if t.last.state != status.InSync {
		usual = max(slowInterval(usual), maxRetry)
	}
	switch {
	case row.Unknown || age <= usual+slowAfter || row.State == status.Promoted || row.State == status.Dropped:
	case age > settings.RPO:
		row.Unknown = true
		row.Warnings = append(row.Warnings, "it has not been polled within its rpo; `icemirror doctor` says what poll-rate it needs")
	default:
		row.LagAsOf = compared
	}
}

func (t *table) countProgress() {
	now := t.tracker.Snapshot()
	if now.FoundFiles > 0 {
		t.row.Pending.Files, t.row.Pending.Bytes = max(now.FoundFiles-now.DoneFiles, 0), max(now.FoundBytes-now.DoneBytes, 0)
	}
	// A transfer that starts over takes its bytes back, and a counter must not fall.
	t.row.FilesCopied = max(t.row.FilesCopied, t.before.DoneFiles+now.DoneFiles)
	t.row.BytesCopied = max(t.row.BytesCopied, t.before.DoneBytes+now.DoneBytes)
}

// track counts a pass, or with nil ends the counting.
func (t *table) track(tracker *progress.Tracker) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.countProgress()
	t.tracker.Close()
	t.tracker, t.before = tracker, progress.Snapshot{DoneFiles: t.row.FilesCopied, DoneBytes: t.row.BytesCopied}
}

// compare records a comparison of the two sides. The caller holds t.mu.
func (t *table) compare(next measured) {
	if next.version != versionOf(t.published) {
		return
	}
	if earlier := t.gap; next.Since.IsZero() {
		t.row.Pending = status.Pending{}
	} else if earlier.version == next.version && !earlier.Since.IsZero() {
		// The source forgets old commits, and the replica lacks them all the same.
		next.Commits = max(next.Commits, earlier.Commits)
		if earlier.Since.Before(next.Since) {
			next.Since = earlier.Since
		}
	}
	t.gap, t.compared, t.everCompared, t.row.Unknown = next, time.Now().UTC(), true, false
}
