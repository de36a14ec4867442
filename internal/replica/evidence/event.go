// Package evidence keeps what happened to a replica after its receipts have been
// pruned, and reads that history back as one stream.
package evidence

import (
	"cmp"
	"time"

	"github.com/icemirror/icemirror/state"
)

// Lost is the kind of an event that stands for receipts which are gone and were
// never archived. It is not stored.
const Lost state.Kind = "lost"

// Event is what is worth keeping of one receipt. Its JSON is a stored format.
type Event struct {
	Receipt int64      `json:"receipt"`
	Kind    state.Kind `json:"kind"`
	// Time is the receipt's, or for a Publish when the catalog had taken the version.
	Time    time.Time `json:"time"`
	Subject string    `json:"subject,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Until   time.Time `json:"until,omitzero"`

	// These are of the recovery point, if the receipt has one.
	Version     int64     `json:"version,omitempty"`
	SnapshotID  *int64    `json:"snapshot_id,omitempty,string"`
	BehindSince time.Time `json:"behind_since,omitzero"`
	Committed   time.Time `json:"committed,omitzero"`
	Observed    time.Time `json:"observed,omitzero"`

	Files int   `json:"files,omitempty"`
	Bytes int64 `json:"bytes,omitempty"`
	// Paths are kept for repairs, and for prunes that have a Subject, as erasures do.
	Paths []string `json:"paths,omitempty"`

	// Through is the last receipt of a Lost run.
	Through int64 `json:"-"`
}

// eventsOf leaves out the bookkeeping of passes.
func eventsOf(receipts []*state.Receipt) (events []Event) {
	for _, r := range receipts {
		switch r.Kind {
		case state.Plan, state.Copy, state.Replace, state.Prepare, state.Checkpoint:
			continue
		}
		event := Event{
			Receipt: r.Number, Kind: r.Kind, Time: r.Time, Subject: r.Subject, Reason: r.Reason, Until: r.Until, Files: len(r.Files),
		}
		if p := r.Point; p != nil {
			event.Version, event.SnapshotID = p.Version, p.SnapshotID
			if r.Kind == state.Publish {
				event.Time = cmp.Or(p.Published, r.Time)
				event.BehindSince, event.Committed, event.Observed = p.BehindSince, p.Source.Committed, p.Source.Observed
			}
		}
		for _, file := range r.Files {
			event.Bytes += file.Size
			if r.Kind == state.Repair || r.Kind == state.Prune && r.Subject != "" {
				event.Paths = append(event.Paths, file.Path)
			}
		}
		events = append(events, event)
	}
	return events
}
