// Package failback ends promotions. A failback brings a promoted table home: it makes the old primary a
// replica of it, copying only the difference, and at last gives the roles back. An undo follows the source again.
//
// Every step can be repeated, and at no moment are both tables primaries.
//
// These words have one meaning throughout:
//   - The promoted table is at the destination, and the old primary is the source's table.
//   - The way out is ordinary replication, and the way back the passes of a failback. Each has its own ledger.
//   - A fence is a promote receipt. It stops the passes of its ledger.
//   - Home is the source, opened as the destination of the way back.
//   - A table is open until it has a status. Later steps skip the others.
package failback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/internal/ui/progress"
)

const maxAttempts = 4

// Operator fails tables back.
type Operator struct {
	recovery.Site
	Source replica.Source
	// WriteSource returns a store that may write to the source, on local disk only below the given folders.
	WriteSource func(roots ...string) (store.Store, error)
	// Sync is the ordinary pass with which an undo ends.
	Sync    replica.SyncFunc
	Display *progress.Display
	// Agreed, if the operator was shown a plan, holds the stranded tables in it. No other is made.
	Agreed map[string]bool
	// Planned is that plan, for a failback. No table is created, renamed or dropped that it does not name.
	Planned []*Result
	Options

	// vacated are the source's names that a dry run's drops and renames would have freed.
	vacated map[string]bool
	// promoted are the receipts' folders of the selected tables that were promoted when the run began.
	promoted []string
}

// Options say how far a failback goes.
type Options struct {
	// Finish gives the roles back. The promoted table's writers must have stopped.
	Finish bool
	// Rehash reads all the files that the old primary still has, and not only those that may have changed.
	Rehash bool
	// Repair overwrites those of them that are damaged.
	Repair bool
	// Drop has the whole names of the promoted tables that were dropped on purpose, and are to be dropped at the source too.
	Drop []string
}

// The statuses, beside those that all commands share.
const (
	// Following: the old primary is a replica of the promoted table, as that was a moment ago.
	Following replica.Status = "following"
	// Finished: the old primary is the primary again.
	Finished replica.Status = "finished"
	// NotPromoted: there is nothing to bring back.
	NotPromoted replica.Status = "not-promoted"
	// Dropped: neither catalog has the table any more. Its files stay on both sides.
	Dropped replica.Status = "dropped"
	// LeftBehind: a table of the destination's that does not go to the source, under its name there. A warning says why.
	LeftBehind replica.Status = "left-behind"
)

// table is one table's failback or undo.
type table struct {
	Result
	op     Operator
	dryRun bool
	// replica is the promoted table.
	replica  *replica.Replica
	progress *progress.Tracker
	// fence is the promotion that is being ended, and old the old primary, or nil if its catalog lacks it.
	fence *ledger.Mark
	old   *replica.Found
	// contents are the promoted table's data files, once they have been read.
	contents map[string]bool
	// giveRolesBack is the kind of finish that the table's last inspection calls for.
	giveRolesBack func(context.Context) error
	// followed says that the replica has been given the source's version.
	followed bool
	// newTable is set for a table that was created at the destination, until it has receipts.
	newTable *newTable
	// planned says that a dry run has planned such a table, and has no receipts to go on with.
	planned bool
	took    time.Duration
}

// argument is the promoted table's name, quoted for a command in a message.
func (t *table) argument() string { return replica.Argument(t.replica.Name.String()) }

func (t *table) lane() *transfer.Lane { return t.op.Pool.Lane(t.replica.Settings.Priority) }

func (o Operator) begin(ctx context.Context, selected replica.Selection, dryRun bool) (tables []*table) {
	for _, r := range selected.All() {
		if r.State.IsPromoted() {
			o.promoted = append(o.promoted, r.Folder())
		}
	}
	for i, r := range slices.Concat(selected.Tables, selected.Former) {
		// With no arguments, the tables that are not promoted would only be noise.
		asked := len(selected.Args) > 0 && i < len(selected.Tables)
		if r.State.IsPromoted() || r.State == replica.Unknown || asked || o.sourceAwaits(ctx, r) != nil {
			tables = append(tables, &table{op: o, dryRun: dryRun, replica: r})
		}
	}
	return tables
}

// Failback fails the selected tables back. One's failure stops only the finish of its group.
func (o Operator) Failback(ctx context.Context, selected replica.Selection, dryRun bool) (results []*Result) {
	o.vacated = map[string]bool{}
	tables, selected := o.applyChanges(ctx, o.begin(ctx, selected, dryRun), selected, dryRun)
	done := o.Display.Count("failing back", len(tables))
	replica.Each(replica.Units(tables, func(t *table) string { return t.replica.Settings.Group }), func(unit []*table) {
		defer done(len(unit))
		replica.Step(unit, func(t *table) error {
			if o.Finish && t.replica.State.IsPromoted() {
				return t.replica.Allows(replica.Finish)
			}
			return nil
		})
		o.finishTogether(unit, selected)
		replica.Step(unit, func(t *table) error { return t.repeat(ctx, t.catchUp) })
		o.finishTogether(unit, selected)
		replica.Step(unit, func(t *table) error { return t.repeat(ctx, t.finishOrRetry) })
		o.resume(ctx, unit, selected, dryRun)
	})
	for _, t := range tables {
		t.maintain(ctx)
		t.describe()
		results = append(results, &t.Result)
	}
	return results
}

// repeat makes attempts while one of the two tables changes under them.
func (t *table) repeat(ctx context.Context, attempt func(context.Context) error) error {
	began := time.Now()
	t.progress = t.op.Display.Track(t.Table)
	defer t.progress.Close()
	err := attempt(ctx)
	for n := 1; replication.WorthAnotherAttempt(err) && n < maxAttempts; n++ {
		err = attempt(ctx)
	}
	t.took += time.Since(began)
	return err
}

// catchUp does all that comes before the roles change. It leaves open a table that is to be finished.
func (t *table) catchUp(ctx context.Context) error {
	action := replica.Failback
	if t.op.Finish {
		action = replica.Finish
	}
	if t.newTable != nil {
		if err := t.adopt(ctx); err != nil || !t.Open() {
			return err
		}
	}
	if t.planned {
		t.giveRolesBack = func(context.Context) error { return nil }
		if !t.op.Finish {
			t.End(Following)
		}
		return nil
	}
	promoted, err := t.inspect(ctx, action)
	switch _, refused := errors.AsType[*replica.Refusal](err); {
	case refused:
		return t.ifDropped(err)
	case err != nil:
		return err
	case !promoted:
		t.Status = NotPromoted
		return nil
	}
	if t.Change == "" && replica.IsNew(t.replica.Summary()) {
		t.Change = WasCreated
	}
	defer t.listStranded(ctx)
	switch t.replica.State {
	case replica.Finishing:
		t.giveRolesBack = t.finishAgain
		return nil
	case replica.PromotedLost:
		t.giveRolesBack = t.finishLost
		return t.checkLost(ctx)
	}
	if err := cmp.Or(t.checkCanCreate(), t.checkOldPrimary(ctx)); err != nil {
		return err
	}
	returned, err := t.bringBack(ctx)
	if err != nil {
		return err
	}
	t.giveRolesBack = func(ctx context.Context) error { return t.finish(ctx, returned) }
	if !t.op.Finish {
		t.warnOfLostCommits(ctx)
		t.End(Following)
	}
	return nil
}

// finishOrRetry leaves a table open if it has given the roles back, and the fence is yet to come down.
func (t *table) finishOrRetry(ctx context.Context) error {
	if t.giveRolesBack == nil {
		if err := t.catchUp(ctx); err != nil || !t.Open() {
			return err
		}
	}
	defer t.listStranded(ctx)
	finish := t.giveRolesBack
	// A further attempt must look again.
	t.giveRolesBack = nil
	return finish(ctx)
}

// inspect reads the old primary, and only then the promoted table. The other way round, a slow
// failback could put an old version of the promoted table over a primary that has gone live since.
func (t *table) inspect(ctx context.Context, action replica.Action) (promoted bool, err error) {
	r := t.replica
	if r.State == replica.Unknown {
		t.op.Destination.Inspect(ctx, r)
	}
	if !r.State.IsPromoted() {
		return false, cmp.Or(r.Err, t.op.sourceAwaits(ctx, r))
	}
	oldErr := t.findOld(ctx)
	t.op.Destination.Inspect(ctx, r)
	t.fence, t.contents = r.Summary().Promoted, nil
	if !r.State.IsPromoted() {
		return false, r.Err
	}
	// Another table in the old primary's place is in the way only of a promoted table that is to go there.
	if errors.Is(oldErr, errAnotherTable) && (action == replica.Undo || !r.InCatalog() || !r.Owned) {
		oldErr = nil
	}
	return true, cmp.Or(r.Allows(action), oldErr)
}
