package replicate

import (
	"errors"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
)

// Status is how a table's pass ended.
type Status string

// The statuses. After any but the first two, the replica is as it was.
const (
	// Synced means that a new version of the replica was published.
	Synced Status = "synced"
	// Unchanged means that the replica had the source's current version already.
	Unchanged Status = "unchanged"
	// Failed means that the pass could not finish. The next one carries on.
	Failed Status = "failed"
	// Held means that replication waits for `icemirror release`.
	Held Status = "held"
	// Diverged means that someone else has committed to the replica.
	Diverged Status = "diverged"
	// Promoted means that the replica is a primary now.
	Promoted Status = "promoted"
)

// Result is what a pass did for one table, or in a plan what it would do.
type Result struct {
	// Table is the name at the source.
	Table  string `json:"table"`
	Status Status `json:"status"`
	// MetadataLocation is the replica's last published metadata file, if it has one.
	MetadataLocation string `json:"metadata_location"`
	// FilesCopied and BytesCopied count the files copied byte for byte.
	FilesCopied int64 `json:"files_copied"`
	BytesCopied int64 `json:"bytes_copied"`
	// FilesRewritten counts metadata files, manifest lists, manifests and position delete files.
	FilesRewritten int64 `json:"files_rewritten"`
	// FilesAdopted counts files that were at the destination already, and proved to have the right bytes.
	FilesAdopted int64 `json:"files_adopted,omitempty"`
	// PlannedBytes and PlannedRequests estimate, in a plan, the size of all files to be
	// written and the requests to both stores, if every file is streamed.
	PlannedBytes    int64 `json:"planned_bytes,omitempty"`
	PlannedRequests int64 `json:"planned_requests,omitempty"`
	// SnapshotsOmitted counts the source's snapshots that the replica leaves out.
	SnapshotsOmitted int      `json:"snapshots_omitted,omitempty"`
	Warnings         []string `json:"warnings,omitempty"`
	// Alerts say that the source lost most of its rows or history, and which recovery point was pinned.
	Alerts []string `json:"alerts,omitempty"`
	// Pause is the reason of an Unchanged replica that is known to be paused. It will be Held once the source changes.
	Pause string `json:"-"`
	// Error says why the status is neither Synced nor Unchanged, and what to do.
	Error string `json:"error,omitempty"`
	// Unsupported marks a failure that no further pass can mend, such as a table in format v4.
	Unsupported bool `json:"unsupported,omitempty"`
}

func resultOf(r replication.Result, redactor *config.Redactor) Result {
	result := Result{
		Table: r.Table, Status: Status(r.Status),
		FilesCopied: r.Totals.Copied, BytesCopied: r.Totals.BytesCopied,
		FilesRewritten: r.Totals.Rewritten, FilesAdopted: r.Totals.Adopted,
		PlannedBytes: r.Effort.Bytes, PlannedRequests: r.Effort.Requests,
		Alerts: r.Alerts,
	}
	if r.Point != nil {
		result.MetadataLocation, result.SnapshotsOmitted = r.Point.Pointer, r.Point.History.Omitted
	}
	for _, warning := range r.Warnings {
		result.Warnings = append(result.Warnings, redactor.Redact(warning))
	}
	if r.Err != nil {
		result.Error = redactor.Redact(r.Err.Error())
		_, result.Unsupported = errors.AsType[*replica.UnsupportedError](r.Err)
	}
	return result
}
