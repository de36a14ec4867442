package commit

import (
	"math"
	"slices"
)

// Time travel by timestamp reads the snapshot log, which a commit cannot write: the
// server adds one entry for where main ends up. A log with a gap answers with the wrong
// snapshot, and one that starts late answers with an error. So where a gap would arise,
// main passes through a placeholder, whose removal takes all earlier entries with it.

const (
	mainBranch = "main"
	// serverTime stands for the moment of the commit, which is after all of the source's entries.
	serverTime = math.MaxInt64
)

type logEntry struct {
	SnapshotID  int64 `json:"snapshot-id"`
	TimestampMS int64 `json:"timestamp-ms"`
}

// predictedLog is the server's log after the commit, if nothing is done about it.
func (p *planner) predictedLog() []logEntry {
	log := slices.Clone(p.base.SnapshotLog)
	if to, ok := p.want.Refs[mainBranch]; ok && to != p.base.Refs[mainBranch] {
		entry := logEntry{to.SnapshotID, serverTime}
		if added, ok := p.added[to.SnapshotID]; ok {
			entry.TimestampMS = added.TimestampMS
		}
		log = append(log, entry)
	}
	for i, entry := range slices.Backward(log) {
		if p.base.Snapshots[entry.SnapshotID] != nil && p.want.Snapshots[entry.SnapshotID] == nil {
			return log[i+1:]
		}
	}
	return log
}

// truthful reports whether every time for which log names a snapshot has the same one in source.
func truthful(log, source []logEntry) bool {
	if len(log) == 0 || len(log) > len(source) {
		return len(log) <= 1 // No server keeps less than the current snapshot.
	}
	tail := source[len(source)-len(log):]
	startsLate := log[0].SnapshotID == tail[0].SnapshotID && log[0].TimestampMS >= tail[0].TimestampMS &&
		(len(log) == 1 || log[0].TimestampMS <= log[1].TimestampMS)
	return (log[0] == tail[0] || startsLate) && slices.Equal(log[1:], tail[1:])
}
