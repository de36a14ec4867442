package recovery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
)

// ErrAs means that As cannot name the tables that were chosen.
var ErrAs = fmt.Errorf("--as takes a name such as sales.orders_before, or for several tables a namespace, as in before.*%.0w",
	selection.ErrBadArgument)

const listPoints = "icemirror restore"

// Restorer brings recovery points back.
type Restorer struct {
	Site
	Options
	// Point, which is an id, At or Snapshot picks the point. With none it is the newest.
	Point    string
	At       time.Time
	Snapshot *int64
	// As is a new name, or a namespace followed by ".*". Without one the replica itself goes back.
	As string
	// Agreed is the plan that the operator was shown, if any. No other point is restored.
	Agreed []*Result
}

// restoration is one run of a Restorer.
type restoration struct {
	Restorer
	selected replica.Selection
	dryRun   bool
	// agreedPoints are the recovery points in Agreed, by table.
	agreedPoints map[string]string
	// byName has the replicas that have or had each name at the destination.
	byName map[string][]*replica.Replica
	// permitted refuses a point that cannot go where it is to.
	permitted func(context.Context, *table) error
}

func (r Restorer) begin(selected replica.Selection, dryRun bool) restoration {
	run := restoration{
		Restorer: r, selected: selected, dryRun: dryRun,
		agreedPoints: map[string]string{}, byName: map[string][]*replica.Replica{},
	}
	for _, of := range selected.All() {
		name := of.Name.String()
		run.byName[name] = append(run.byName[name], of)
	}
	for _, planned := range r.Agreed {
		run.agreedPoints[planned.Table] = planned.RecoveryPoint
	}
	return run
}

// Restore restores the selected tables. A table's failure is in its result.
func (r Restorer) Restore(ctx context.Context, selected replica.Selection, dryRun bool) ([]*Result, error) {
	tables := tablesOf(selected)
	if err := r.name(tables); err != nil {
		return nil, err
	}
	run := r.begin(selected, dryRun)
	run.permitted = run.checkInPlace
	if r.As != "" {
		run.permitted = run.checkAside
	}
	done := selected.Display.Count("restoring", len(tables))
	eachUnit(unitsOf(tables, selected, r.SplitGroups, listPoints), done, func(unit []*table) { run.restoreUnit(ctx, unit) })
	return resultsOf(tables), nil
}

// Choice is a table's recovery point, picked and checked. If its result is not open, it has none.
type Choice struct {
	*Result
	Replica *replica.Replica
	// Version stands for Document, which is the point's metadata or that taken back to one of its snapshots.
	Version  catalog.Pointer
	Document replica.Document
}

// ChooseForSource picks the points that are to go to the source, for each group or lone table. It changes nothing.
func (r Restorer) ChooseForSource(ctx context.Context, selected replica.Selection) [][]Choice {
	run := r.begin(selected, true)
	run.permitted = func(_ context.Context, t *table) error { return t.replica.Allows(replica.ToSource) }
	return replica.Map(unitsOf(tablesOf(selected), selected, r.SplitGroups, listPoints), func(unit []*table) (choices []Choice) {
		run.choose(ctx, unit)
		for i, result := range resultsOf(unit) {
			t := unit[i]
			choices = append(choices, Choice{Result: result, Replica: t.replica, Version: t.version(), Document: t.document})
		}
		return choices
	})
}

// choose prepares all of a unit or none, and returns the cut that it goes by, if any.
func (r restoration) choose(ctx context.Context, unit []*table) (cut *replica.Cut) {
	if needsCut(unit) {
		var err error
		cut, err = r.findCut(ctx, unit)
		replica.FailAll(unit, err)
		assignCut(unit, cut)
	}
	Together(unit, func(t *table) error { return r.prepare(ctx, t) })
	return cut
}

func (r restoration) restoreUnit(ctx context.Context, unit []*table) {
	cut := r.choose(ctx, unit)
	switch {
	case r.dryRun:
	case r.As != "":
		replica.Step(unit, func(t *table) error { return r.aside(ctx, t) })
	default:
		r.inPlace(ctx, unit, cut)
	}
	replica.Step(unit, func(t *table) error {
		r.maintain(ctx, t)
		t.End(Restored)
		return nil
	})
}

// findCut returns the newest cut that has a retained point of every member, and is what was asked for.
func (r restoration) findCut(ctx context.Context, unit []*table) (*replica.Cut, error) {
	points := map[string]candidate{}
	for _, t := range unit {
		found, err := candidatesIn([]*replica.Replica{t.replica})
		if err == nil {
			found, err = r.untaken(ctx, t, found)
		}
		if err != nil {
			return nil, err
		}
		for _, c := range found {
			points[c.point.Metadata] = c
		}
	}
	// A time must suit every member, and an id or a snapshot is one member's.
	byTime := r.Snapshot == nil && r.Point == ""
	cut, err := r.Destination.FindCut(ctx, r.selected.Group(unit[0].group), func(cut replica.Cut) bool {
		wanted := byTime
		for _, t := range unit {
			member, inCut := cut.Member(t.replica.Folder())
			c, retained := points[member.Metadata]
			if inCut && (!retained || byTime && !r.isAskedFor(c)) {
				return false
			}
			wanted = wanted || r.isAskedFor(c)
		}
		return wanted
	})
	if cut == nil && err == nil && r.Point != "" {
		err = fmt.Errorf("no retained cut of its group %s has a recovery point with the id %q; "+
			"`icemirror restore` lists the points, and %s", unit[0].group, r.Point, splitHint)
	}
	return cut, err
}

// prepare picks the point, and checks it.
func (r restoration) prepare(ctx context.Context, t *table) error {
	if err := r.pick(ctx, t); err != nil {
		return err
	}
	if r.Agreed != nil && r.agreedPoints[t.Table] != t.point.Metadata {
		return errors.New("that time now means another recovery point than the plan showed; run this again")
	}
	if err := r.permitted(ctx, t); err != nil {
		return err
	}
	_, later := t.laterPoints()
	t.Loss = &report.Loss{LastCommit: replica.Committed(t.point), Missing: later[:min(len(later), maxMissing)], Statement: t.hasThrough()}
	return t.examine(ctx, r.Site, t.version(), r.AllowDamage)
}

func (t *table) version() catalog.Pointer {
	if t.rolledBack {
		return catalog.Pointer{Metadata: t.document.JSON}
	}
	return catalog.Pointer{Location: t.point.Metadata}
}
