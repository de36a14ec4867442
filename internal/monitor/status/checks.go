package status

import (
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
)

// findingsShown bounds what a table's row holds of its damage. The reports have it all.
const findingsShown = 5

// Levels are the keys of a table's Checks, shallowest first.
var Levels = []string{"structure", report.Sampled, "content", "rows"}

// Verification is the outcome of a verification of one table.
type Verification struct {
	Time    time.Time      `json:"time"`
	Level   string         `json:"level"`
	Verdict report.Verdict `json:"verdict"`
	Sampled bool           `json:"sampled,omitempty"`
	// Report is the number of its report, and Why the first thing that went wrong.
	Report int64  `json:"report,omitempty"`
	Why    string `json:"why,omitempty"`
}

// Drill is the outcome of a drill of one table.
type Drill struct {
	Time     time.Time        `json:"time"`
	Verdict  report.Verdict   `json:"verdict"`
	Recovery *report.Recovery `json:"recovery,omitempty"`
	Report   int64            `json:"report"`
	Why      string           `json:"why,omitempty"`
}

// Damage is what checks have found wrong with a replica, and no later one has found gone.
type Damage struct {
	Count int `json:"count"`
	// Since and Report are of the check that found the oldest.
	Since    time.Time        `json:"since"`
	Report   int64            `json:"report"`
	Findings []report.Finding `json:"findings"`
	// Remedy is the command that mends it, or shows whether it has ended.
	Remedy string `json:"remedy"`
}

// Standing is what the reports say of the table.
func (t *Table) Standing(all report.Standings) report.Standing {
	if len(all) == 0 {
		return report.Standing{}
	}
	return all.Of(report.Identity{UUID: t.UUID, Folder: t.Folder}, t.Name, t.Replica)
}

// ShowStandings gives each table what its verifications and drills have found. Every is the config's drill.every.
func (r *Report) ShowStandings(all report.Standings, every time.Duration) {
	for i := range r.Tables {
		r.Tables[i].ShowStanding(all, every)
	}
}

// ShowStanding is ShowStandings for one table.
func (t *Table) ShowStanding(all report.Standings, every time.Duration) {
	t.showStanding(t.Standing(all))
	t.DrillDeadline = drillDeadline(t.Drill.Time, t.ReplicatedSince, every)
}

func (t *Table) showStanding(standing report.Standing) {
	verification := func(last report.Latest) Verification {
		return Verification{Time: last.Time, Level: last.Level, Verdict: last.Verdict, Sampled: last.Sampled, Report: last.Number, Why: last.Why}
	}
	t.Verification, t.Checks, t.Damage = verification(standing.Last[string(report.Verify)]), nil, Damage{}
	for _, level := range Levels {
		if last, made := standing.Last[level]; made {
			t.Checks = append(t.Checks, verification(last))
		}
	}
	drill := standing.Last[string(report.Drill)]
	t.Drill = Drill{Time: drill.Time, Verdict: drill.Verdict, Recovery: drill.Recovery, Report: drill.Number, Why: drill.Why}
	open := slices.DeleteFunc(slices.Clone(standing.Damage), report.Damage.OnlyEarlier)
	t.EarlierDamage = len(standing.Damage) - len(open)
	if len(open) == 0 {
		return
	}
	oldest := open[0]
	t.Damage = Damage{
		Count: len(open), Since: oldest.Found.Time, Report: oldest.Found.Number,
		Remedy: oldest.Remedy(replica.Argument(t.replicaName())),
	}
	for _, damage := range open[:min(len(open), findingsShown)] {
		t.Damage.Findings = append(t.Damage.Findings, damage.Finding)
	}
}

// Depth is the verification's key in Levels.
func (v Verification) Depth() string {
	if v.Sampled {
		return report.Sampled
	}
	return v.Level
}

// drillGrace divides drill.every to give the time by which a drill may be late.
const drillGrace = 2

// drillDeadline is when a table that was last drilled at a time becomes overdue. One that never was is due since its first version.
func drillDeadline(last, replicated time.Time, every time.Duration) time.Time {
	switch {
	case every == 0 || replicated.IsZero():
		return time.Time{}
	case last.IsZero():
		return replicated.Add(every / drillGrace)
	}
	return last.Add(every + every/drillGrace)
}
