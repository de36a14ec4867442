// Package drill rehearses a recovery on a throwaway clone of a replica, while replication goes on.
package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/scan"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/state"
)

const cleanUpTimeout = time.Minute

var errDamaged = errors.New("the replica is damaged; `icemirror verify --level content --repair` can put files back")

// Method says in a report what a drill does.
var Method = []string{
	"Each replica's current snapshot was compared with its receipts. " +
		"A clone on its files was then scanned, written to with iceberg-go, and read again.",
	"The recovery time runs from the check of structure to the last step before cleaning up. " +
		"It leaves out the time that people take to decide.",
}

// Driller runs drills.
type Driller struct {
	recovery.Site
	Check config.Drill
	// Keep leaves each clone in the catalog.
	Keep bool
}

// Result is one table's drill. Its JSON is what the command prints.
type Result struct {
	replica.Outcome
	Verdict report.Verdict `json:"verdict"`
	Rows    *int64         `json:"rows,omitempty"`
	Lag     *report.Lag    `json:"lag,omitempty"`
	// Replaced says that the replica of a newer table has the name now.
	Replaced bool `json:"replaced,omitempty"`
	// Kept is the clone that was left in the catalog, and Removed are earlier drills' that were taken away.
	Kept    string   `json:"kept,omitempty"`
	Removed []string `json:"removed,omitempty"`
	report.Details
	// Access is how its grants stand, if the config has access on.
	Access *access.Result `json:"access,omitempty"`
	// Checked is what the report says of the version, and of its check.
	Checked report.Table `json:"-"`
}

// Done is the status of a drill that passed. Any other has failed.
const Done replica.Status = "done"

// Fail gives a table that was not drilled its verdict too.
func (r *Result) Fail(err error) {
	r.Outcome.Fail(err)
	r.Verdict = report.Worst(r.Verdict, report.Error)
}

// Entry is the result's part of a report.
func (r *Result) Entry() report.Table {
	entry := r.Checked
	entry.Name, entry.Verdict, entry.Error = r.Table, r.Verdict, r.Error
	entry.Lag, entry.Details, entry.Totals.Rows = r.Lag, r.Details, r.Rows
	r.Access.AddTo(&entry)
	return entry
}

// rehearsal is one table's drill under way.
type rehearsal struct {
	Driller
	Result
	replica *replica.Replica
	source  *replica.Probe
	cuts    lastCuts
	point   state.Point
	clone   *clone
	// table is the clone as the engine has it, and rows what it held at first. Either is nil if the engine cannot tell.
	table *scan.Table
	rows  *scan.Digest
	// leftToCheck says that the rows are in a format which only drill.check can read.
	leftToCheck bool
	// written says that the clone has taken the probe.
	written bool
}

// Drill rehearses the selected tables.
func (d Driller) Drill(ctx context.Context, selected replica.Selection) []*Result {
	done := selected.Display.Count("drilling", len(selected.Tables))
	cuts := d.lastCuts(ctx, selected)
	all := d.each(ctx, selected.Tables, func(r *rehearsal) error {
		defer done(1)
		r.source, r.cuts = selected.Source, cuts
		return r.run(ctx)
	})
	if d.Check.Together && (d.Keep || len(d.Check.Check) > 0) {
		d.checkTogether(ctx, all, selected.LeftOut)
	}
	return resultsOf(all)
}

// Clean removes kept clones, and the leftovers of drills that were killed, from former replicas too.
func (d Driller) Clean(ctx context.Context, selected replica.Selection, dryRun bool) []*Result {
	replicas := slices.DeleteFunc(selected.All(), func(r *replica.Replica) bool {
		return r.State == replica.Replaced && len(replica.Pins(r.Summary(), replica.DrillPin)) == 0
	})
	defer selected.Display.Begin("removing clones")()
	return resultsOf(d.each(ctx, replicas, func(r *rehearsal) error { return cmp.Or(r.sweep(ctx, true, dryRun), r.replica.Err) }))
}

func (d Driller) each(ctx context.Context, replicas []*replica.Replica, work func(*rehearsal) error) []*rehearsal {
	return replica.Map(replicas, func(of *replica.Replica) *rehearsal {
		r := &rehearsal{Driller: d, replica: of}
		r.Table, r.Checked.Source = of.Name.String(), of.Source.String()
		r.Replaced = of.State == replica.Replaced
		r.Status, r.Verdict = Done, report.Pass
		r.end(ctx, work(r))
		// Memory must not grow with the number of tables.
		r.table = nil
		return r
	})
}

// end takes in how a part of the drill ended. The first error is the one that is told.
func (r *rehearsal) end(ctx context.Context, err error) {
	if err != nil {
		r.Error = cmp.Or(r.Error, err.Error())
		r.Verdict = report.Worst(r.Verdict, r.judge(ctx, err))
	}
}

func resultsOf(all []*rehearsal) (results []*Result) {
	for _, r := range all {
		if r.Verdict != report.Pass {
			r.Status = replica.Failed
		}
		results = append(results, &r.Result)
	}
	return results
}

func (r *rehearsal) run(ctx context.Context) error {
	if err := r.sweep(ctx, false, false); err != nil {
		r.note(report.Notice, "leftovers", "an earlier drill's clone could not be removed: "+err.Error())
	}
	if err := r.replica.Allows(replica.Drill); err != nil {
		return err
	}
	if r.replica.Point == nil {
		return errors.New("its receipts record no published version")
	}
	if r.replica.State == replica.Diverged {
		r.note(report.Notice, "diverged", "the replica has "+r.replica.Divergence()+"; the last version on record was drilled")
	}
	if stale, err := r.Destination.StaleCatalog(ctx, r.replica); err != nil {
		return err
	} else if stale != "" {
		r.note(report.Problem, replica.StaleCatalogCode, stale)
	}
	r.point = *r.replica.Point
	r.Checked.Identity = report.Identify(r.replica.Summary(), &r.point)
	r.measureLag(ctx)

	r.clone = newClone(r.Destination, r.replica)
	release, err := r.clone.hold(ctx)
	if err == nil {
		err = r.rehearse(ctx)
	}
	release()
	// Of a drill of tables together, the later clones are kept, unless this table gets none.
	return cmp.Or(err, r.keepOrRemove(ctx, r.Keep && (!r.Check.Together || err != nil)))
}

func (r *rehearsal) keepOrRemove(ctx context.Context, keep bool) error {
	// Even an interrupted drill takes its clone away.
	tidying, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	defer r.clone.unlock()
	if keep && r.clone.registered && ctx.Err() == nil {
		r.Kept = r.clone.Name.String()
		r.Facts = append(r.Facts, report.Fact{Label: "Clone kept as", Value: r.Kept})
		return r.clone.Pin.Set(tidying, r.replica.Ledger)
	}
	return r.step(tidying, "clean up", func(ctx context.Context) (string, error) {
		return "", retention.RemoveClone(ctx, r.Destination, r.replica, r.clone.Clone)
	})
}

func (r *rehearsal) rehearse(ctx context.Context) error {
	// An audit of every byte is no part of a real recovery, and so is not timed as one.
	if err := r.step(ctx, "compare with receipts", r.examine(1)); err != nil {
		return err
	}
	audited, began := r.Checked.Totals, time.Now()
	steps := []struct {
		name string
		work func(context.Context) (string, error)
		due  bool
	}{
		{"check structure", r.examine(0), true},
		{"register clone", r.register, true},
		{"scan", r.scan, !r.point.View},
		{"write", r.write, !r.point.View},
		{"read back", r.readBack, !r.point.View},
		{checkStep, r.runCheck, len(r.Check.Check) > 0 && !r.Check.Together},
	}
	defer func() {
		r.Checked.Totals.FilesHashed, r.Checked.Totals.BytesHashed = audited.FilesHashed, audited.BytesHashed
	}()
	for _, s := range steps {
		if !s.due {
			continue
		}
		if err := r.step(ctx, s.name, s.work); err != nil {
			return err
		}
	}
	r.timeRecovery(time.Since(began))
	return nil
}

func (r *rehearsal) timeRecovery(took time.Duration) {
	r.Recovery = &report.Recovery{Took: report.Duration(took), RTO: report.Duration(r.replica.Settings.RTO)}
	if r.Recovery.Missed() {
		took = took.Round(time.Millisecond)
		r.note(report.Problem, "rto-missed", fmt.Sprintf("recovery took %s, and the target is %s", took, r.replica.Settings.RTO))
	}
}

// step times a step. One that cannot be made here leaves the drill incomplete, and lets it go on.
func (r *rehearsal) step(ctx context.Context, name string, work func(context.Context) (detail string, err error)) error {
	began := time.Now()
	detail, err := work(ctx)
	return r.record(ctx, name, report.Duration(time.Since(began)), detail, err)
}

func (r *rehearsal) record(ctx context.Context, name string, took report.Duration, detail string, err error) error {
	verdict := r.judge(ctx, err)
	if err != nil {
		detail = cmp.Or(detail, err.Error())
		err = fmt.Errorf("%s: %w", name, err)
	}
	r.Steps = append(r.Steps, report.Step{Name: name, Verdict: verdict, Took: took, Detail: detail})
	r.Verdict = report.Worst(r.Verdict, verdict)
	if verdict == report.Incomplete {
		r.NotChecked = append(r.NotChecked, err.Error())
		return nil
	}
	return err
}

func (r *rehearsal) judge(ctx context.Context, err error) report.Verdict {
	switch {
	case err == nil:
		return report.Pass
	case errors.Is(err, errDamaged), errors.Is(err, scan.ErrDamaged), errors.Is(err, errOutside), errors.Is(err, state.ErrDamaged):
		r.Damaged = true
		return report.Fail
	case ctx.Err() != nil:
		return report.Interrupted
	case errors.Is(err, errWrong):
		return report.Fail
	case errors.Is(err, scan.ErrCannotScan), errors.Is(err, scan.ErrCannotWrite), errors.Is(err, errNotHere):
		return report.Incomplete
	}
	return report.Error
}

func (r *rehearsal) note(severity report.Severity, code, message string) {
	r.Findings = append(r.Findings, report.Finding{Severity: severity, Code: code, Message: message})
	if severity == report.Problem {
		r.Verdict = report.Fail
	}
}

func (r *rehearsal) examine(content float64) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		var found report.Table
		damage, err := r.Examine(ctx, r.replica, catalog.Pointer{Location: r.point.Metadata}, content, &found)
		r.Checked.Totals = found.Totals
		r.Findings = append(r.Findings, found.Findings...)
		if content > 0 {
			r.NotChecked = append(r.NotChecked, found.NotChecked...)
		}
		if len(damage) > 0 {
			return "", fmt.Errorf("%s: %s: %w", damage[0].File, damage[0].What, errDamaged)
		}
		return "", err
	}
}
