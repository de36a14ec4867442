package report

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// Table is what a run did to, and found in, one table.
type Table struct {
	// Name is the table's name at the destination, and Source its name at the source.
	Name     string   `json:"name"`
	Source   string   `json:"source,omitempty"`
	Verdict  Verdict  `json:"verdict"`
	Error    string   `json:"error,omitempty"`
	Identity Identity `json:"identity,omitzero"`
	Totals   Totals   `json:"totals,omitzero"`
	// Lag is nil in a run that has nothing to do with lag.
	Lag     *Lag     `json:"lag,omitempty"`
	Repairs []Repair `json:"repairs,omitempty"`
	Loss    *Loss    `json:"loss,omitempty"`
	// History is in period reports.
	History *History `json:"history,omitempty"`
	Details
}

// Details may be given for a table or for a whole run.
type Details struct {
	Findings []Finding `json:"findings,omitempty"`
	// NotChecked says, a sentence each, what was left unexamined.
	NotChecked []string  `json:"not_checked,omitempty"`
	Steps      []Step    `json:"steps,omitempty"`
	Recovery   *Recovery `json:"recovery,omitempty"`
	Facts      []Fact    `json:"facts,omitempty"`
}

// Identity pins down the version of a table that a report is about.
type Identity struct {
	UUID string `json:"uuid,omitempty"`
	// Folder holds the replica's files.
	Folder string `json:"folder,omitempty"`
	// SnapshotID is written as a string, because JSON readers round large numbers.
	SnapshotID           *int64 `json:"snapshot_id,omitempty,string"`
	Metadata             string `json:"metadata,omitempty"`
	MetadataSHA256       string `json:"metadata_sha256,omitempty"`
	SourceMetadata       string `json:"source_metadata,omitempty"`
	SourceMetadataSHA256 string `json:"source_metadata_sha256,omitempty"`
	// ReceiptsHead and ReceiptsDigest are the number and digest of the last receipt.
	ReceiptsHead   int64  `json:"receipts_head,omitempty"`
	ReceiptsDigest string `json:"receipts_digest,omitempty"`
}

// Identify describes a replica at one of its recovery points, which may be nil.
func Identify(receipts ledger.Summary, point *state.Point) Identity {
	id := Identity{ReceiptsHead: receipts.Head, ReceiptsDigest: receipts.Digest}
	if receipts.Origin != nil {
		id.UUID, id.Folder = receipts.Origin.UUID, receipts.Origin.Folder
	}
	if point != nil {
		id.SnapshotID, id.Metadata, id.MetadataSHA256 = point.SnapshotID, point.Metadata, point.MetadataSHA256
		id.SourceMetadata, id.SourceMetadataSHA256 = point.Source.Metadata, point.Source.MetadataSHA256
	}
	return id
}

// ReplicaKey stands for one replica under all its names. Neither half would do: a table that is
// registered twice has one UUID, and a catalog may give a dropped table's folder to the next.
type ReplicaKey string

// Key is the same in all reports of a replica.
func (id Identity) Key() ReplicaKey { return ReplicaKey(id.UUID + " " + id.Folder) }

// Totals count what was examined.
type Totals struct {
	Snapshots int64 `json:"snapshots"`
	Files     int64 `json:"files"`
	Bytes     int64 `json:"bytes"`
	// FilesHashed and BytesHashed count the files whose every byte was checked.
	FilesHashed int64 `json:"files_hashed"`
	BytesHashed int64 `json:"bytes_hashed"`
	// Rows is nil unless the table was scanned.
	Rows       *int64 `json:"rows,omitempty"`
	RowsDigest string `json:"rows_digest,omitempty"`
}

// Lag is the age of the oldest source commit that a replica lacks.
type Lag struct {
	// Behind is nil if the lag is unknown, and Note then says why.
	Behind *Duration `json:"seconds"`
	RPO    Duration  `json:"rpo_seconds,omitempty"`
	// Observed is when the source was looked at: by default, the start of the run.
	Observed time.Time `json:"observed,omitzero"`
	Note     string    `json:"note,omitempty"`
}

// LagSince is the lag of a replica that lacks the commits since a time, or with a zero time none.
func LagSince(since time.Time, rpo time.Duration, observed time.Time) *Lag {
	behind := max(observed.Sub(cmp.Or(since, observed)), 0)
	return &Lag{Behind: new(Duration(behind)), RPO: Duration(rpo), Observed: observed}
}

// UnknownLag is a lag that could not be measured.
func UnknownLag(why string, rpo time.Duration) *Lag { return &Lag{RPO: Duration(rpo), Note: why} }

// Breached reports whether the lag is known to be over its target.
func (l *Lag) Breached() bool { return l != nil && l.Behind != nil && l.RPO > 0 && *l.Behind > l.RPO }

// Severity says what a finding means for a verdict.
type Severity string

// A Problem makes the verdict Fail. A Notice leaves it alone.
const (
	Problem Severity = "problem"
	Notice  Severity = "notice"
)

// Finding is one thing that a check noticed.
type Finding struct {
	Severity Severity `json:"severity"`
	// Code is a short, stable name for scripts, such as lost.
	Code    string `json:"code"`
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
	// Repaired says that the run put this right, so that it no longer fails the table.
	Repaired bool `json:"repaired,omitempty"`
}

func (f Finding) open() bool { return f.Severity != Notice && !f.Repaired }

// Repair is a file that a run put back, or tried to.
type Repair struct {
	Path   string `json:"path"`
	From   string `json:"from,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// Error is empty if the file was put back.
	Error string `json:"error,omitempty"`
}

// Step is a timed part of a run.
type Step struct {
	Name    string   `json:"name"`
	Verdict Verdict  `json:"verdict"`
	Took    Duration `json:"seconds"`
	Detail  string   `json:"detail,omitempty"`
}

// Recovery is a measured recovery time. RTO is zero if no target is set.
type Recovery struct {
	Took Duration `json:"seconds"`
	RTO  Duration `json:"rto_seconds,omitempty"`
}

// Missed reports whether recovery took longer than its target.
func (r *Recovery) Missed() bool { return r != nil && r.RTO > 0 && r.Took > r.RTO }

// Loss says what a promoted or restored table lacks.
type Loss struct {
	// Statement says it all in plain sentences.
	Statement string `json:"statement"`
	// LastCommit is the time of the last source commit that is present.
	LastCommit time.Time `json:"last_commit,omitzero"`
	// Missing describes each source commit that is known to be absent.
	Missing []string `json:"missing,omitempty"`
	// UnknownSince is when the source was last seen. It is zero if nothing is unknown.
	UnknownSince time.Time `json:"unknown_since,omitzero"`
}

// Fact is anything else worth recording.
type Fact struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Duration is a length of time, which JSON gives in seconds.
type Duration time.Duration

// MarshalJSON writes seconds.
func (d Duration) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(d)/float64(time.Second), 'f', -1, 64), nil
}

// UnmarshalJSON reads seconds.
func (d *Duration) UnmarshalJSON(data []byte) error {
	seconds, err := strconv.ParseFloat(string(data), 64)
	*d = Duration(math.Round(seconds * float64(time.Second)))
	return err
}

// Fact returns the value of the first fact with a label, or nothing.
func (d *Details) Fact(label string) string {
	for _, fact := range d.Facts {
		if fact.Label == label {
			return fact.Value
		}
	}
	return ""
}
