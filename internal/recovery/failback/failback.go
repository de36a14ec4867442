// Package failback ends promotions. A failback brings a promoted table home: it makes the old primary a
// replica of it, copying only the difference, and at last gives the roles back. An undo follows the source again.
//
// Every step can be repeated, and at no moment are both tables primaries.
package failback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/replication/filecopy"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/ui/progress"
	"github.com/icemirror/icemirror/state"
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

// Result is what was done for one table, under the old primary's name. Its JSON is what the command prints.
type Result struct {
	replica.Outcome
	// Change is set if the table was created, renamed or dropped while promoted. FormerName is the source's before a rename.
	Change     Change `json:"change,omitempty"`
	FormerName string `json:"former_name,omitempty"`
	// MetadataLocation is the old primary's metadata file afterwards.
	MetadataLocation string `json:"metadata_location"`
	FilesCopied      int64  `json:"files_copied"`
	BytesCopied      int64  `json:"bytes_copied"`
	FilesRewritten   int64  `json:"files_rewritten"`
	FilesAdopted     int64  `json:"files_adopted"`
	// FilesHashed counts the old primary's files that were read to check them, and DamagedFiles are those that failed.
	FilesHashed  int64               `json:"files_hashed"`
	DamagedFiles []string            `json:"damaged_files,omitempty"`
	Stranded     []recovery.Stranded `json:"stranded,omitempty"`
	// Access is how its grants stand, if the config has access on.
	Access *access.Result `json:"access,omitempty"`
	// Checked is what the report says of the table.
	Checked report.Table `json:"-"`
	// names are the table's on the two sides.
	names []catalog.Name
}

// AtDestination is the name that a table has there after it came home.
func (r *Result) AtDestination() catalog.Name { return r.names[1] }

// Answers reports whether an argument selects the table. No replica has the names of one that was created or renamed.
func (r *Result) Answers(arg string) bool {
	wanted, err := selection.Filter([]string{arg})
	return err == nil && slices.ContainsFunc(r.names, wanted)
}

// table is one table's failback or undo.
type table struct {
	Result
	op     Operator
	dryRun bool
	// replica is the promoted table. Its ledger is that of the way out.
	replica  *replica.Replica
	progress *progress.Tracker
	// fence is the promotion that is being ended, and old the old primary, or nil if its catalog lacks it.
	fence *ledger.Mark
	old   *replica.Found
	// contents are the promoted table's data files, once they have been read.
	contents map[string]bool
	// giveRolesBack is the finish that the last look calls for.
	giveRolesBack func(context.Context) error
	// followed says that the replica has been given the source's version.
	followed bool
	// fresh is set for a new table until it has receipts. In a dry run it gets none, and is planned instead.
	fresh   *fresh
	planned bool
	took    time.Duration
}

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
	if t.fresh != nil {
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
	if promoted, err := t.look(ctx, action); errors.As(err, new(*replica.Refusal)) {
		return t.ifDropped(err)
	} else if err != nil {
		return err
	} else if !promoted {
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

// look reads the old primary, and only then the promoted table. The other way round, a slow
// failback could put an old version of the promoted table over a primary that has gone live since.
func (t *table) look(ctx context.Context, action replica.Action) (promoted bool, err error) {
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

// newPass copies a version with the operator's means, and overwrites nothing that it is not told to.
func (t *table) newPass(job filecopy.Job, version replica.Version, shape replica.Shape) *replication.Pass {
	var mu sync.Mutex
	job.Lane, job.Progress = t.op.Pool.Lane(t.replica.Settings.Priority), t.progress
	job.KeepStrays = true
	job.Warn = func(message string) {
		mu.Lock()
		defer mu.Unlock()
		t.Warn("%s", message)
	}
	return replication.NewPass(job, version, shape)
}

// copy makes a planned pass's files and prepares its version.
func (t *table) copy(ctx context.Context, pass *replication.Pass, source, name catalog.Name) (prepared replica.Prepared, err error) {
	defer func() { t.count(pass.Close(ctx)) }()
	if err := pass.Announce(ctx); err != nil {
		return prepared, err
	}
	if err := pass.SkipBroken(pass.Copy(ctx), t.replica.Settings); err != nil {
		return prepared, err
	}
	prepared, err = pass.Prepare(ctx, source.String(), name.String())
	prepared.Live = true
	return prepared, err
}

// checkSwap refuses, before anything is written, a planned pass whose version the catalog could not take.
func (t *table) checkSwap(ctx context.Context, side replica.Destination, pass *replication.Pass, source, name catalog.Name) error {
	preview, err := pass.Preview(source.String(), name.String())
	if err != nil {
		return err
	}
	version := catalog.Version{Location: preview.Point.Metadata, Metadata: preview.Content, Live: true}
	var forecast catalog.Forecast
	if side.AtSource {
		forecast, err = side.CheckSwap(ctx, name, version)
	} else {
		forecast, err = side.CheckSwapOf(ctx, t.replica, version)
	}
	t.warnOfSwap(side, name, forecast)
	return err
}

func (t *table) warnOfSwap(side replica.Destination, name catalog.Name, forecast catalog.Forecast) {
	if forecast.Unconditional {
		t.Warn("the catalog takes this change to %s only by a swap that is not conditional, so nothing else may commit to it meanwhile", name)
	}
	if forecast.CutsLog && side.AtSource {
		t.Warn("the commit ends time travel by timestamp to the source's earlier snapshots, though not by id, branch or tag; " +
			"if its catalog registers with overwrite, swap-mode: overwrite keeps that, and is not conditional")
	}
}

func (t *table) count(work filecopy.Totals) {
	t.FilesCopied += work.Copied
	t.BytesCopied += work.BytesCopied
	t.FilesRewritten += work.Rewritten
}

// start writes a ledger's first receipt, if it has none.
func start(ctx context.Context, l *ledger.Ledger, origin *state.Origin) error {
	if l.Summary().Origin != nil {
		return nil
	}
	return l.Append(ctx, state.Receipt{Kind: state.Start, Origin: origin}, replica.NoReceiptSince(ledger.Summary{}))
}
