// Package status is how each table stands: the one assessment behind the status
// command, its JSON, the console, the metrics, the alerts and a period's report.
package status

import (
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
)

// State is what a table's replication is doing.
type State string

// The states. Their spellings are promised to scripts and alert rules.
const (
	// Starting: the table has not been polled yet.
	Starting State = "starting"
	// InSync: the replica had the source's current version when last polled.
	InSync State = "in-sync"
	// Behind: the source has commits that the replica lacks.
	Behind State = "behind"
	// Seeding: there is no replica yet, or its history is still being copied.
	Seeding State = "seeding"
	// Failed: the last pass could not finish, and will be tried again.
	Failed State = "failed"
	// Held: replication waits for `icemirror release`.
	Held State = "held"
	// Diverged: someone else has committed to the replica.
	Diverged State = "diverged"
	// Promoted: the replica is a primary now.
	Promoted State = "promoted"
	// Unsupported: the table is selected, and no pass can replicate it.
	Unsupported State = "unsupported"
	// Dropped: the source no longer has the table. Its replica is kept.
	Dropped State = "dropped"
)

// Report is all tables at one moment.
type Report struct {
	Time time.Time `json:"time"`
	// Live says that a running replicator gave the report.
	Live         bool   `json:"live"`
	ConfigDigest string `json:"config_digest"`
	// ListingError says why tables that are new at the source may be missing.
	ListingError string `json:"listing_error,omitempty"`
	// ReloadError says why the replicator still runs on an earlier config.
	ReloadError string `json:"reload_error,omitempty"`
	// ReportsRead is the number of the last report that a replicator has read, and whose changes its rows show.
	ReportsRead int64 `json:"reports_read,omitempty"`
	// ReportsError says why the replicator does not know what verifications and drills have found.
	ReportsError string  `json:"reports_error,omitempty"`
	Summary      Summary `json:"summary"`
	// Unselected is nil if the source was not listed as a whole.
	Unselected *Unselected `json:"unselected,omitempty"`
	Tables     []Table     `json:"tables"`

	// together are the tables that tripped together, as of the last assessment.
	together map[string]bool
	// leftOut counts the protected tables that an excerpt has no row for.
	leftOut int
}

// Table is one table. Its texts hold no secret.
type Table struct {
	// Name is the source's name, or a pattern that selects nothing.
	Name string `json:"table"`
	// Replica is the name at the destination.
	Replica string `json:"replica,omitempty"`
	// Protection, Problems and Next are the assessment, which follows from the other fields. Next is the command to run.
	Protection Protection `json:"protection"`
	Problems   []Problem  `json:"problems,omitempty"`
	Next       string     `json:"next,omitempty"`

	// Receipts is the folder of the replica's receipts.
	Receipts string `json:"-"`
	// UUID and Folder are the replica's, if there is one.
	UUID   string `json:"uuid,omitempty"`
	Folder string `json:"folder,omitempty"`
	State  State  `json:"state"`
	// Lifecycle is the replica's state, which says more than State and decides what each command may do.
	Lifecycle replica.State `json:"lifecycle,omitempty"`
	// Warnings are sentences on what makes the lag other than it seems.
	Warnings []string `json:"warnings,omitempty"`
	// Reason says why the table is not being replicated, and what to do.
	Reason string `json:"reason,omitempty"`
	// Hold is zero unless the receipts record one.
	Hold Hold `json:"hold,omitzero"`
	// SourceDown says that the reason is the source as a whole.
	SourceDown bool `json:"source_down,omitempty"`
	// StaleCatalog says what the destination's catalog has lost, if it has gone back. Only a survey of the catalogs finds that.
	StaleCatalog string `json:"stale_catalog,omitempty"`
	// SourceWritten is the time of a commit that the source took after the replica was promoted.
	SourceWritten time.Time `json:"source_written,omitzero"`

	// LagSeconds and Breach are set by Judge. The lag is nil while unknown.
	LagSeconds *float64 `json:"lag_seconds"`
	RPOSeconds float64  `json:"rpo_seconds"`
	Breach     bool     `json:"breach"`
	// BehindSince is the time of the oldest source commit that the replica is known to lack.
	BehindSince time.Time `json:"behind_since,omitzero"`
	// Unknown says that the two sides cannot be compared now. UnknownSince is
	// when they last were, and zero for never.
	Unknown      bool      `json:"-"`
	UnknownSince time.Time `json:"unknown_since,omitzero"`
	// LagAsOf is when the two sides were last compared, if the next poll is late. The lag counts no commit made since.
	LagAsOf time.Time `json:"lag_as_of,omitzero"`

	LastPublish      time.Time `json:"last_publish,omitzero"`
	MetadataLocation string    `json:"metadata_location,omitempty"`
	Pending          Pending   `json:"pending,omitzero"`
	SnapshotsOmitted int       `json:"snapshots_omitted,omitempty"`
	Pins             []Pin     `json:"pins,omitempty"`

	Lock Lock `json:"lock,omitzero"`

	Verification Verification `json:"last_verification,omitzero"`
	// Checks has the last verification at each of Levels at which there was one.
	Checks []Verification `json:"last_checks,omitempty"`
	Damage Damage         `json:"damage,omitzero"`
	// EarlierDamage counts the damaged files that only earlier recovery points need.
	EarlierDamage int   `json:"earlier_damage,omitempty"`
	Drill         Drill `json:"last_drill,omitzero"`
	// ReplicatedSince is a time by which the table had a replica. DrillDeadline is when a drill is overdue, if any is asked for.
	ReplicatedSince time.Time `json:"replicated_since,omitzero"`
	DrillDeadline   time.Time `json:"drill_deadline,omitzero"`
	// FilesCopied and BytesCopied count since the replicator started.
	FilesCopied int64 `json:"files_copied,omitempty"`
	BytesCopied int64 `json:"bytes_copied,omitempty"`
}

// Pending is what the replica lacks. Files and bytes are known once a pass has planned.
type Pending struct {
	Commits int   `json:"commits,omitempty"`
	Files   int64 `json:"files,omitempty"`
	Bytes   int64 `json:"bytes,omitempty"`
}

// Pin keeps a recovery point from being pruned.
type Pin struct {
	Name   string    `json:"name"`
	Reason string    `json:"reason,omitempty"`
	Time   time.Time `json:"time"`
	Until  time.Time `json:"until,omitzero"`
	// Guard marks a pin that a guard set.
	Guard bool `json:"guard,omitempty"`
}

// Judge sets what depends on the time: the lag, the breach, and which pins still hold.
func (t *Table) Judge(now time.Time) {
	t.Pins = slices.DeleteFunc(slices.Clone(t.Pins), func(pin Pin) bool { return !pin.Until.IsZero() && pin.Until.Before(now) })
	t.LagSeconds, t.Breach = nil, false
	// These have no source to keep up with.
	if t.State == Promoted || t.State == Dropped {
		return
	}
	// While the source stands still, no pass comes to see a pause.
	if t.Hold.Cause == ByPause && t.State == InSync {
		t.State, t.Lifecycle = Held, replica.Held
	}
	if t.State == InSync && !t.BehindSince.IsZero() {
		t.State = Behind
	}
	lag := secondsSince(t.BehindSince, now)
	t.Breach = lag > t.RPOSeconds
	if !t.Unknown {
		t.LagSeconds = &lag
	} else if t.UnknownSince.IsZero() || secondsSince(t.UnknownSince, now) > t.RPOSeconds {
		t.Breach = true
	}
}

// secondsSince is never negative, though a writer's clock may be ahead of ours.
func secondsSince(then, now time.Time) float64 {
	if then.IsZero() {
		return 0
	}
	return float64(max(now.Sub(then).Milliseconds(), 0)) / 1000
}

// Guards returns the pins that guards have set.
func (t *Table) Guards() []Pin {
	return slices.DeleteFunc(slices.Clone(t.Pins), func(pin Pin) bool { return !pin.Guard })
}

// Finish judges and assesses the tables at the report's time, and sorts them by name.
func (r *Report) Finish() {
	for i := range r.Tables {
		r.Tables[i].Judge(r.Time)
	}
	slices.SortFunc(r.Tables, func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	r.assess()
}

func (r *Report) assess() {
	r.assessAmong(r.trippedTogether())
}

// assessAmong is for a report that has been narrowed since those tables were found to have tripped together.
func (r *Report) assessAmong(together map[string]bool) {
	r.Summary, r.together = Summary{Protected: r.leftOut}, together
	for i := range r.Tables {
		r.Tables[i].assess(r)
		r.Summary.add(r.Tables[i].Protection)
	}
}

// LeaveOut makes the report an excerpt, if the table is protected and not wanted: the summary then counts it, and the
// caller gives it no row. The table must have its standing, and the report all but its tables. Wanted sees it assessed.
func (r *Report) LeaveOut(t *Table, wanted func(*Table) bool) bool {
	t.Judge(r.Time)
	t.assess(r)
	// Only whether it tripped together with others cannot be told from the table alone.
	if t.Protection != Protected || !t.Tripped().IsZero() || wanted(t) {
		return false
	}
	r.leftOut++
	return true
}

// Find returns the table of a finished report that has a name, or nil.
func (r *Report) Find(name string) *Table {
	i, found := slices.BinarySearchFunc(r.Tables, name, func(t Table, name string) int { return strings.Compare(t.Name, name) })
	if !found {
		return nil
	}
	return &r.Tables[i]
}
