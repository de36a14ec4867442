package failback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/state"
)

// Undo ends the selected tables' promotions, and has them follow the source again. It writes nothing to the source.
func (o Operator) Undo(ctx context.Context, selected replica.Selection, dryRun bool) (results []*recovery.Result) {
	tables := o.begin(ctx, selected, dryRun)
	if slices.ContainsFunc(tables, func(t *table) bool { return t.replica.State.IsPromoted() }) {
		results = o.reportCreated(ctx, selected)
	}
	done := o.Display.Count("undoing", len(tables))
	replica.Each(replica.Units(tables, func(t *table) string { return t.replica.Settings.Group }), func(unit []*table) {
		defer done(len(unit))
		replica.Step(unit, func(t *table) error {
			t.Table = t.replica.Name.String()
			if err := t.inspectForUndo(ctx); err != nil || !t.Open() {
				return err
			}
			return t.checkCatalogCanUndo(ctx)
		})
		keepTogether(unit, selected, "promote %s --undo")
		replica.Step(unit, func(t *table) error { return t.repeat(ctx, t.undo) })
		if !dryRun && slices.ContainsFunc(unit, (*table).Open) {
			o.syncAfterUndo(ctx, unit, selected)
		}
		replica.Step(unit, func(t *table) error {
			t.End(recovery.Undone)
			return nil
		})
	})
	for _, t := range tables {
		t.maintain(ctx)
		result := &recovery.Result{Outcome: t.Outcome, Stranded: t.Stranded}
		summary := t.replica.Summary()
		result.Checked = report.Table{Source: t.replica.Source.String(), Identity: report.Identify(summary, summary.Published)}
		if t.Status == recovery.Undone && !dryRun && summary.Published != nil {
			result.MetadataLocation = summary.Published.Pointer
		}
		results = append(results, result)
	}
	return results
}

// inspectForUndo leaves the table open if it has a promotion that can be undone.
func (t *table) inspectForUndo(ctx context.Context) error {
	promoted, err := t.inspect(ctx, replica.Undo)
	if !promoted {
		t.Status = replica.Unchanged
		return err
	}
	if err == nil {
		err = t.checkUndo(ctx)
	}
	if err == nil {
		err = t.checkReuse(ctx, false)
	}
	if err != nil && !t.dryRun {
		// If this fails, the next undo or promotion does it.
		_ = t.replica.GiveUpUndo(ctx)
	}
	return err
}

// checkCatalogCanUndo plans once before anything is fenced, if the catalog may be unable to take the source's version.
func (t *table) checkCatalogCanUndo(ctx context.Context) error {
	limits, err := t.op.Destination.Limits(ctx)
	if err != nil || !limits.WritesMetadata || t.old == nil {
		return err
	}
	version, err := t.op.Source.Version(ctx, t.old.Name, t.old.Pointer)
	if err == nil {
		_, err = t.planReplica(ctx, t.old.Name, version, t.replica.Settings.History)
	}
	return err
}

func (t *table) undo(ctx context.Context) (err error) {
	if err := t.inspectForUndo(ctx); err != nil || !t.Open() {
		return err
	}
	defer func() {
		if err != nil && !t.dryRun {
			_ = t.replica.GiveUpUndo(ctx)
		}
	}()
	if !t.dryRun {
		if err := t.fenceBothWays(ctx); err != nil {
			return err
		}
	}
	if err := t.followAgain(ctx, t.keepCommits); err != nil || t.dryRun {
		return err
	}
	if t.old == nil && replica.IsNew(t.replica.Summary()) {
		// Neither side has it, and it never had a replica.
		return t.endAsDropped(ctx)
	}
	return t.unfence(ctx, "the promotion was undone")
}

func (t *table) checkUndo(ctx context.Context) error {
	r := t.replica
	name := t.argument()
	switch {
	case t.oldFollows():
		return fmt.Errorf("a failback has made the source follow this table, so it is no primary to follow; "+
			"run `icemirror failback %s --finish`", name)
	case t.old == nil && (r.InCatalog() || r.Err != nil):
		return fmt.Errorf("the source no longer has this table to follow; `icemirror failback %s` creates it there. "+
			"To follow a new table of that name instead, %s, and run this again",
			name, t.op.Destination.HowToDrop("the promoted one", r.Name))
	case r.InCatalog():
		return nil
	}
	renamed, err := t.op.Destination.FindRenamed(ctx, r)
	if renamed != nil && r.CheckNameFree() != nil {
		return fmt.Errorf("the promoted table is called %s now, and another table has its earlier name; take it to the source with "+
			"`icemirror failback %s --finish`, or %s, and run this again",
			renamed.Name, replica.Argument(renamed.Name.String()), t.op.Destination.HowToDrop("the promoted one", renamed.Name))
	}
	if renamed != nil {
		return fmt.Errorf("the promoted table is called %s now; give it its name back with `icemirror restore %s --register`, "+
			"or %s, and run this again", renamed.Name, name, t.op.Destination.HowToDrop("it", renamed.Name))
	}
	if err == nil && t.old != nil {
		err = r.CheckNameFree()
	}
	if err != nil {
		return err
	}
	return t.op.Destination.CheckFolderFree(ctx, r)
}

// fenceBothWays keeps passes away from a table that was made a primary by hand, and any failback from the source.
func (t *table) fenceBothWays(ctx context.Context) error {
	r := t.replica
	if t.fence == nil {
		version, err := r.Version()
		if err != nil {
			return err
		}
		// The next attempt finds the fence, and the way back that goes with it.
		return cmp.Or(r.Fence(ctx, version, ""), replica.ErrChanged)
	}
	if err := r.ConfirmBase(ctx); err != nil {
		return err
	}
	origin, err := t.homeOrigin()
	if err != nil {
		// Then no failback can run either.
		return nil
	}
	if err := start(ctx, r.Back, origin); err != nil {
		return err
	}
	if err := r.Back.Append(ctx, state.Receipt{Kind: state.Promote, Subject: replica.Undoing}, nil); err != nil {
		return err
	}
	// No swap of ours at the source would stop a failback's. The empty name waits for all passes.
	if err := t.op.Destination.AwaitPasses(ctx, r.Back, catalog.Name{}, t.op.Log); err != nil {
		return err
	}
	if err := t.findOld(ctx); err != nil && !errors.Is(err, errAnotherTable) {
		return err
	}
	if err := t.checkUndo(ctx); err != nil {
		return err
	}
	// The source may have had a commit since the first look.
	return t.checkSourceReuse(ctx, true, nil)
}

// keepCommits keeps all that was written to the promoted table, whether or not its catalog still knows of it.
func (t *table) keepCommits(ctx context.Context) error {
	r := t.replica
	primary := replica.Document{Table: &metadata.Table{}}
	if t.old != nil {
		primary = t.old.Document
	}
	if r.InCatalog() {
		written, err := t.op.Destination.HasCommits(ctx, r.Document)
		// A source that was put back from a backup lacks commits that it had.
		if err == nil && (written && !r.AtPoint || primary.WentBackFrom(r.Document) && r.IsPrimary()) {
			err = t.keepAtDestination(ctx, replica.Found{Name: r.Name, Pointer: *r.Pointer, Document: r.Document}, primary)
		}
		if err != nil {
			return err
		}
	}
	return t.keepLostCommits(ctx, "", primary)
}

// syncAfterUndo is an ordinary pass, which gives a group its next cut, and a table that the source has created anew its replica.
func (o Operator) syncAfterUndo(ctx context.Context, unit []*table, selected replica.Selection) {
	members := []*replica.Replica{unit[0].replica}
	if group := members[0].Settings.Group; group != "" {
		members = selected.Members(group)
	} else if unit[0].followed || !members[0].Owned {
		return
	}
	if len(members) == 0 {
		return
	}
	var tables []selection.Table
	for _, r := range members {
		tables = append(tables, selection.Table{Source: r.Source, Destination: r.Name, Settings: r.Settings})
	}
	results := o.Sync(ctx, tables, false)
	replica.Step(unit, func(t *table) error {
		if i := slices.Index(members, t.replica); i >= 0 && results[i].Err != nil {
			t.Warn("the promotion has ended, and the sync after it failed: %v", results[i].Err)
		}
		return nil
	})
}
