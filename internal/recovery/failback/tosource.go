package failback

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
)

// A restore to the source is a failback from a recovery point, in which no role changes. All that
// can be refused is found out first. Then files are copied, and one commit changes the table.

// ToSourceMethod says in a report what a restore to the source does.
var ToSourceMethod = []string{
	"Each recovery point was committed at the source, in place of the version that was there, which was kept.",
	"Each of its data files was looked for at the source, and was read if the store said that it had changed since it was replicated. " +
		"Those that were lost or differed were copied from the replica, and checked against their receipts before the commit.",
}

// SourceResult is what a restore to the source did for one table. Its JSON is what the command prints.
type SourceResult struct {
	recovery.Result
	// Replaces is the source's metadata file before the restore. It is empty if the source had no such table.
	Replaces string `json:"replaces,omitempty"`
	// Kept is set if a recovery point keeps the version that was replaced. Otherwise a stranded table does.
	Kept           *KeptPoint `json:"kept,omitempty"`
	FilesCopied    int64      `json:"files_copied"`
	BytesCopied    int64      `json:"bytes_copied"`
	FilesRewritten int64      `json:"files_rewritten"`
	// DamagedFiles had other bytes at the source than were replicated, and are written again.
	DamagedFiles []string `json:"damaged_files,omitempty"`
}

// KeptPoint is a recovery point's id, and the name of the pin that keeps it.
type KeptPoint struct {
	Point string `json:"point"`
	Pin   string `json:"pin"`
}

// Sentence says how to read the version that a table's point keeps, and how to let it go.
func (k KeptPoint) Sentence(table string) string {
	return fmt.Sprintf("The version that it replaces stays as the recovery point %s: `icemirror restore %s --point %[1]s --as NAME` "+
		"makes a table of it, and `icemirror release %[2]s --pin %s` lets it go.", k.Point, replica.Argument(table), k.Pin)
}

// Entry is the result's part of a report.
func (r *SourceResult) Entry() report.Table {
	entry := r.Result.Entry()
	entry.Findings = append(entry.Findings, damageAtSource(r.DamagedFiles, r.Status)...)
	if r.Replaces != "" {
		entry.Facts = append(entry.Facts, report.Fact{Label: "The source's metadata before", Value: r.Replaces})
	}
	if r.Kept != nil {
		entry.Facts = append(entry.Facts, report.Fact{Label: "Kept", Value: r.Kept.Sentence(r.Table)})
	}
	copied := fmt.Sprintf("%d data files (%d bytes), and %d rewritten", r.FilesCopied, r.BytesCopied, r.FilesRewritten)
	entry.Facts = append(entry.Facts, report.Fact{Label: "Copied to the source", Value: copied})
	return entry
}

// sourceRestore is one table's restore to the source.
type sourceRestore struct {
	// table is the way back. Its replica is a copy of the chosen one that stands at the point, as a promoted table would.
	*table
	choice recovery.Choice
	// at is what the source's catalog holds, or nil. It is set without old if that file is lost.
	at   *catalog.Pointer
	way  backPlan
	pass *replication.Pass
	// commits is false if the source is at the point already, and at most lacks files.
	commits bool
	// committed is what the catalog held after the commit.
	committed *catalog.Pointer
	kept      *KeptPoint
	// hold is the one under which the commit is made, and ownHold says that this run began it.
	hold    *ledger.Mark
	ownHold bool
}

// ToSource puts the recovery points that a restorer picks back at the source. Agreed is the plan that was shown, if any.
func (o Operator) ToSource(
	ctx context.Context, restorer recovery.Restorer, selected replica.Selection, dryRun bool, agreed []*SourceResult,
) []*SourceResult {
	restorer.Site = o.Site
	for _, planned := range agreed {
		restorer.Agreed = append(restorer.Agreed, &planned.Result)
	}
	defer o.Display.Begin("restoring at the source")()
	restoreChoices := func(choices []recovery.Choice) (results []*SourceResult) {
		var unit []*sourceRestore
		for _, choice := range choices {
			t := &table{op: o, dryRun: dryRun, replica: choice.Replica, progress: o.Display.Track(choice.Table)}
			defer t.progress.Close()
			t.Outcome = choice.Outcome
			unit = append(unit, &sourceRestore{table: t, choice: choice})
		}
		o.restoreUnit(ctx, unit, selected, agreed)
		for _, s := range unit {
			results = append(results, s.result())
		}
		return results
	}
	return slices.Concat(replica.Map(restorer.ChooseForSource(ctx, selected), restoreChoices)...)
}

func (o Operator) restoreUnit(ctx context.Context, unit []*sourceRestore, selected replica.Selection, agreed []*SourceResult) {
	recovery.Together(unit, func(s *sourceRestore) error { return s.plan(ctx, agreed) })
	recovery.Together(unit, func(s *sourceRestore) error { return s.prepare(ctx) })
	if !unit[0].dryRun {
		recovery.Together(unit, func(s *sourceRestore) error { return s.holdReplica(ctx) })
		recovery.Together(unit, func(s *sourceRestore) error { return s.checkUnmoved(ctx) })
		replica.Step(unit, func(s *sourceRestore) error { return s.commit(ctx) })
		replica.Step(unit, func(s *sourceRestore) error { return s.follow(ctx) })
		replica.Each(unit, func(s *sourceRestore) { s.endHold(ctx) })
		o.cutAfterRestore(ctx, unit, selected)
	}
	failed := slices.IndexFunc(unit, func(s *sourceRestore) bool { return s.Status == replica.Failed })
	replica.Step(unit, func(s *sourceRestore) error {
		if failed >= 0 {
			s.Warn("its group is restored only in part, since %s failed; keep the writers stopped, and run this again", unit[failed].Table)
		}
		s.Status = replica.Unchanged
		if s.Changes {
			s.End(recovery.Restored)
		}
		s.maintain(ctx)
		return nil
	})
}

// checkUnmoved runs for all of a group before any commit, so that a write to one member stops them all.
func (s *sourceRestore) checkUnmoved(ctx context.Context) error {
	now, err := s.way.home.Load(ctx, s.replica.Source)
	if err == nil && ((now == nil) != (s.at == nil) || now != nil && !now.Same(*s.at)) {
		return errWriter
	}
	return err
}

var errWriter = errors.New("the source's table has had a commit meanwhile, and stays as that left it; " +
	"stop its writers, and run this again")

func (s *sourceRestore) commit(ctx context.Context) error {
	if !s.commits {
		s.MetadataLocation = s.at.Location
		return nil
	}
	// The copy may have found snapshots to leave out that the plan did not.
	version, err := s.version(ctx)
	if err != nil {
		return err
	}
	at, err := s.way.home.Publish(ctx, s.replica.Source, s.at, version)
	if errors.Is(err, replica.ErrChanged) {
		return errWriter
	} else if err != nil {
		return fmt.Errorf("the commit at the source is not known to have been made; run this again: %w", err)
	}
	s.committed, s.MetadataLocation = &at, at.Location
	return nil
}

func (s *sourceRestore) result() *SourceResult {
	result := &SourceResult{
		Result:         *s.choice.Result,
		Replaces:       s.replaces(),
		Kept:           s.kept,
		FilesCopied:    s.FilesCopied,
		BytesCopied:    s.BytesCopied,
		FilesRewritten: s.FilesRewritten,
		DamagedFiles:   s.DamagedFiles,
	}
	result.Outcome = s.Outcome
	result.Stranded = s.Stranded
	result.MetadataLocation = s.MetadataLocation
	// A plan in which all is refused needs no question.
	result.Changes = s.Changes && s.Status != replica.Failed
	return result
}

func (s *sourceRestore) replaces() string {
	if s.at == nil {
		return ""
	}
	return s.at.Location
}
