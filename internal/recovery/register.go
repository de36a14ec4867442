package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
)

// Register puts replicas that the catalog has lost back into it. Receipts do not
// know a promoted table's own commits, so its metadata file must be given.
func (r Restorer) Register(ctx context.Context, selected replica.Selection, file string, dryRun bool) []*Result {
	run := r.begin(selected, dryRun)
	tables := tablesOf(selected)
	byPriority(tables, selected.Display.Count("registering", len(tables)), func(t *table) error {
		r.Destination.Recall(ctx, t.replica)
		defer t.forget()
		err := t.replica.Allows(replica.Register)
		switch {
		case err != nil:
		case t.replica.Summary().Promoted != nil && t.replica.State != replica.Finishing:
			err = run.registerPrimary(ctx, t, file)
		case file != "":
			err = errors.New("it is not promoted, so its receipts say which version to register; leave --metadata out")
		case t.replica.State == replica.Unregistered:
			err = run.registerPoint(ctx, t, t.replica.Point.Metadata)
		default:
			t.leaveAsItIs()
			err = run.warnIfStale(ctx, t)
		}
		if err == nil && t.Open() {
			run.maintain(ctx, t)
			t.End(Registered)
		}
		return err
	})
	run.warnOfNewTables(ctx, tables)
	return resultsOf(tables)
}

// warnOfNewTables says once that a catalog which has lost a promoted table may have lost others, which no receipt knows.
func (r restoration) warnOfNewTables(ctx context.Context, tables []*table) {
	i := slices.IndexFunc(tables, func(t *table) bool { return t.Status != replica.Unchanged && t.replica.Summary().Promoted != nil })
	if i < 0 {
		return
	}
	warnings, err := r.Destination.Unaccounted(ctx, r.selected.All())
	for _, warning := range warnings {
		tables[i].Warn("%s", warning)
	}
	if err != nil {
		tables[i].Warn("%v", err)
	}
}

// MoveForward points the catalog at a replica's last published version, from the earlier recovery point that it has.
func (r Restorer) MoveForward(ctx context.Context, selected replica.Selection) []*Result {
	run := r.begin(selected, false)
	tables := tablesOf(selected)
	replica.Step(tables, func(t *table) error {
		last := t.replica.Summary().Published
		if last.Table != t.replica.Name.String() {
			return fmt.Errorf("its last version is called %s, and the catalog has it as %s", last.Table, t.replica.Name)
		}
		err := run.registerPoint(ctx, t, last.Metadata)
		if err == nil {
			t.End(Registered)
		}
		return err
	})
	return resultsOf(tables)
}

func (t *table) leaveAsItIs() {
	t.Status, t.MetadataLocation = replica.Unchanged, t.replica.Pointer.Location
}

func (r restoration) registerPoint(ctx context.Context, t *table, file string) error {
	before := t.replica.Summary()
	if err := r.Destination.CheckNotInUse(ctx, t.replica.Ledger); err != nil {
		return err
	}
	if err := t.take(ctx, r.Destination, file); err != nil {
		return err
	}
	at, err := r.pointAt(ctx, t, t.point.Metadata)
	if err != nil || r.dryRun {
		return err
	}
	err = replica.ConfirmAgain(ctx, t.replica.Ledger, t.point, at, replica.NoPublishSince(before))
	if errors.Is(err, replica.ErrChanged) {
		// A pass has published since.
		return nil
	}
	return err
}

// pointAt checks the chosen document, which is in the given file, and gives it the table's name.
func (r restoration) pointAt(ctx context.Context, t *table, file string) (at catalog.Pointer, err error) {
	if err := t.examine(ctx, r.Site, catalog.Pointer{Location: file}, r.AllowDamage); err != nil || r.dryRun {
		return at, err
	}
	at, err = r.Destination.Point(ctx, t.replica.Name, t.replica.Pointer, catalog.Version{Location: file, Metadata: t.document.JSON})
	if err != nil {
		return at, fmt.Errorf("%w; running this again is safe", err)
	}
	t.MetadataLocation = at.Location
	return at, nil
}

func (r restoration) registerPrimary(ctx context.Context, t *table, file string) (err error) {
	current := t.replica
	if err := current.CheckNameFree(); err != nil {
		return err
	}
	if !current.InCatalog() {
		// A second name for the same files would make two primaries.
		if renamed, err := r.Destination.FindRenamed(ctx, current); err != nil {
			return err
		} else if renamed != nil {
			return r.renameBack(ctx, t, renamed)
		}
		if err := r.Destination.CheckFolderFree(ctx, current); err != nil {
			return err
		}
	}
	if file == "" {
		return r.suggestFile(ctx, t)
	}
	if t.document, err = replica.ReadFile(ctx, r.Destination.Store, file); err != nil {
		return err
	}
	t.document = current.Recognise(t.document)
	switch {
	case t.document.Properties[metadata.Receipts] != current.Folder():
		return fmt.Errorf("%s is not a metadata file of this table", file)
	case current.InCatalog() && current.Pointer.Location == file:
		t.leaveAsItIs()
		return nil
	case current.InCatalog() && !current.AtPoint && !t.document.ComesFrom(current.Document.CurrentSnapshotID, current.Pointer.Location):
		return fmt.Errorf("the catalog's table has commits that %s lacks; register that file under another name with your engine, "+
			"and merge the two", file)
	case t.document.Properties[metadata.Role] != metadata.RolePrimary:
		t.Warn("that file is from before the promotion; `icemirror promote %s` makes it a primary", t.argument())
	}
	t.Warn("the catalog may also have lost tables that were created during the promotion; " +
		"only those in destination.warehouse can be found and named, so check for others before the failback")
	_, err = r.pointAt(ctx, t, file)
	return err
}

func (r restoration) renameBack(ctx context.Context, t *table, renamed *replica.Found) error {
	if t.replica.Pointer != nil {
		return fmt.Errorf("it is called %s now, and a table that cannot be read has its name; rename or drop that one, and run this again",
			renamed.Name)
	}
	t.MetadataLocation = renamed.Pointer.Location
	t.Warn("it had been renamed to %s, and gets its name back", renamed.Name)
	if r.dryRun {
		return nil
	}
	return r.Destination.Catalog.Rename(ctx, renamed.Name, t.replica.Name)
}

// suggestFile leaves the choice to the operator, since the newest file may be of a commit that failed.
func (r restoration) suggestFile(ctx context.Context, t *table) error {
	find := r.Destination.LastWritten
	if t.replica.InCatalog() {
		find = r.Destination.LostCommit
	}
	last, err := find(ctx, t.replica)
	switch {
	case err != nil:
		return err
	case last != nil:
		return fmt.Errorf("it was promoted, and only the catalog knew its last commit; make sure of the file, and run "+
			"`icemirror restore %s --register --metadata %s`", t.argument(), replica.Argument(last.Pointer.Location))
	case t.replica.InCatalog():
		t.leaveAsItIs()
		return nil
	}
	return fmt.Errorf("it was promoted, and none of its metadata files since then can be found; give one with --metadata, "+
		"or follow the source again with `icemirror promote %s --undo`", t.argument())
}
