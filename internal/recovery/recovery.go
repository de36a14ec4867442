// Package recovery promotes replicas, restores recovery points and releases holds. It needs
// only the destination; a source that answers makes its statements more exact.
package recovery

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/watch"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/state"
)

// swapAttempts bounds the swaps that someone else's may beat.
const swapAttempts = 8

// The statuses, beside those that all commands share.
const (
	Promoted   replica.Status = "promoted"
	Undone     replica.Status = "undone"
	Restored   replica.Status = "restored"
	Registered replica.Status = "registered"
	Released   replica.Status = "released"
)

// NoReplicaWhilePromoted is said of every promotion, since an operator who has just recovered may feel safe.
const NoReplicaWhilePromoted = "A promoted table has no replica: what is written to it exists only at the destination until a failback. " +
	"To protect it meanwhile, replicate it with a second config, as under \"A third site\" in the runbook."

// Site is what recovery needs of the destination.
type Site struct {
	Destination replica.Destination
	Pool        *transfer.Pool
	Log         *slog.Logger
	// Records is what others have left at the destination. Without it, a command knows only the receipts.
	Records *Records
}

// Options are those that promote and restore share.
type Options struct {
	// AllowDamage goes ahead with a version that fails its check.
	AllowDamage bool
	// SplitGroups treats the members of a group as tables by themselves.
	SplitGroups bool
}

// Result is one table's outcome, under its name at the destination. Its JSON is what the commands print.
type Result struct {
	replica.Outcome
	// As is the separate table that a restore made.
	As               string `json:"as,omitempty"`
	MetadataLocation string `json:"metadata_location,omitempty"`
	// Point is the id of the recovery point, and RecoveryPoint its metadata file.
	Point         string       `json:"point,omitempty"`
	RecoveryPoint string       `json:"recovery_point,omitempty"`
	SnapshotID    *int64       `json:"snapshot_id,omitempty,string"`
	Loss          *report.Loss `json:"loss,omitempty"`
	Cut           string       `json:"cut,omitempty"`
	Stranded      []Stranded   `json:"stranded,omitempty"`
	// SourceError says why the source was not read, in the words of Loss.
	SourceError string `json:"-"`
	// Access is how its grants stand, if the config has access on.
	Access *access.Result `json:"access,omitempty"`
	// Checked is what the report says of the version, and of its check.
	Checked report.Table `json:"-"`
}

// Stranded is a version that a change of roles left behind, kept as a table of its own.
type Stranded struct {
	// Table is its name, in the catalog that had the version.
	Table            string `json:"table"`
	MetadataLocation string `json:"metadata_location"`
	// Holds says what it has that the primary lacks.
	Holds string `json:"holds"`
	// Side is "source" or "destination".
	Side string `json:"side"`
	// OwnFiles says that it has its own copy of all that only it reaches.
	OwnFiles bool `json:"own_files"`
}

func (s Stranded) String() string {
	files := "It has its own copy of their files and shares older ones, so take what you need from it before you expire snapshots"
	if !s.OwnFiles {
		files = "Its files are in the primary's folder, so take what you need from it before you remove orphan files or expire snapshots"
	}
	return fmt.Sprintf("Commits that the primary lacks are kept in %s at the %s: %s. %s, and drop it without purging.",
		s.Table, s.Side, s.Holds, files)
}

// Lossless reports whether the source was seen to have nothing that the table lacks.
func (r *Result) Lossless() bool {
	return r.Loss != nil && len(r.Loss.Missing) == 0 && r.Loss.UnknownSince.IsZero()
}

// Entry is the result's part of a report.
func (r *Result) Entry() report.Table {
	entry := Entry(r.Checked, r.Outcome, r.Stranded)
	entry.Loss = r.Loss
	for _, fact := range []report.Fact{
		{Label: "Outcome", Value: string(r.Status)}, {Label: "Point", Value: r.Point}, {Label: "Restored as", Value: r.As},
		{Label: "Metadata file", Value: r.MetadataLocation}, {Label: "Group", Value: r.Cut},
	} {
		if fact.Value != "" {
			entry.Facts = append(entry.Facts, fact)
		}
	}
	r.Access.AddTo(&entry)
	return entry
}

// Entry adds to a report's table what all changes of role have to say.
func Entry(entry report.Table, outcome replica.Outcome, stranded []Stranded) report.Table {
	entry.Name = cmp.Or(entry.Name, outcome.Table)
	entry.Verdict, entry.Error = report.Pass, outcome.Error
	for _, kept := range stranded {
		entry.Findings = append(entry.Findings, report.Finding{
			Severity: report.Notice, Code: "stranded-commits", Path: kept.MetadataLocation, Message: kept.String(),
		})
	}
	for _, warning := range outcome.Warnings {
		entry.Findings = append(entry.Findings, report.Finding{Severity: report.Notice, Code: "warning", Message: warning})
	}
	return entry
}

// table is a replica that a promotion or a restore is working on.
type table struct {
	Result
	replica *replica.Replica
	// point is the version that was chosen, and document its metadata.
	point    state.Point
	document replica.Document
	// checked is the metadata file that was last checked.
	checked string
	source  replica.Sighting
	// firstSeen is the source's pointer when the command began, if it answered then.
	firstSeen *catalog.Pointer
	// lastLook is what a replicator last saw of a source that does not answer now.
	lastLook watch.Sighting
	syncErr  error
	// wouldSync says that a dry run left out a sync which a real run begins with, and which would bring all.
	wouldSync bool
	// group is empty if it is in none, or is split from it. InCut is its recovery point in the group's cut.
	group, inCut string
	// rolledBack says that document is the point's, taken back to an earlier snapshot.
	rolledBack bool
}

func tablesOf(selected replica.Selection) (tables []*table) {
	for _, r := range selected.Tables {
		t := &table{replica: r}
		t.Table = r.Name.String()
		if r.State == replica.NoReplica {
			t.Fail(r.Refusal())
		}
		tables = append(tables, t)
	}
	return tables
}

func resultsOf(tables []*table) (results []*Result) {
	for _, t := range tables {
		if t.point.Metadata != "" {
			t.Point = replica.PointID(t.point)
			t.RecoveryPoint, t.SnapshotID = t.point.Metadata, t.point.SnapshotID
			t.Checked.Identity = report.Identify(t.replica.Summary(), &t.point)
		}
		t.Checked.Source = t.replica.Source.String()
		results = append(results, &t.Result)
	}
	return results
}

// argument is the table's name in a command.
func (t *table) argument() string { return replica.Argument(t.Table) }
