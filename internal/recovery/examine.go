package recovery

import (
	"context"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
)

// Examine checks one version's current snapshot, hashing the given share of its
// data files, and adds what it finds to a report's table.
func (s Site) Examine(
	ctx context.Context, r *replica.Replica, version catalog.Pointer, content float64, entry *report.Table,
) ([]check.Finding, error) {
	standing, unknown := s.standing(ctx, r)
	request := check.Request{
		Store: s.Destination.Store, Keys: s.Destination.Keys, Ledger: r.Ledger, Pointer: version,
		Lane: s.Pool.Lane(r.Settings.Priority), CurrentOnly: true, Content: content, Suspects: standing.Suspects(),
	}
	// The properties of any other version may have been edited in memory, to recognise it.
	if r.AtPoint && r.Pointer.At(version.Location) {
		request.Known = check.Metadata{JSON: r.Document.JSON, Table: r.Document.Table}
	}
	result, err := check.Version(ctx, request)
	totals := result.Totals
	entry.Totals = report.Totals{
		Snapshots: int64(totals.Snapshots), Files: totals.Files, Bytes: totals.Bytes,
		FilesHashed: totals.HashedFiles, BytesHashed: totals.HashedBytes,
	}
	entry.Findings, entry.NotChecked = nil, nil
	for _, f := range result.Findings {
		entry.Findings = append(entry.Findings, report.Finding{Severity: report.Problem, Code: string(f.Kind), Path: f.File, Message: f.What})
	}
	for _, gap := range result.Unchecked {
		entry.NotChecked = append(entry.NotChecked, gap.What+": "+gap.Why)
	}
	if unknown != nil {
		entry.NotChecked = append(entry.NotChecked, "damage that earlier checks found: their reports could not be read: "+unknown.Error())
	}
	return result.Findings, err
}

// examine checks a version's structure, once, and fails on damage unless that is allowed.
func (t *table) examine(ctx context.Context, site Site, version catalog.Pointer, allowDamage bool) error {
	if t.checked != "" && t.checked == version.Location {
		return nil
	}
	damage, err := site.Examine(ctx, t.replica, version, 0, &t.Checked)
	t.Damaged = len(damage) > 0
	notArchived := func(f check.Finding) bool { return f.Kind != check.Archived }
	switch {
	// Nothing is lost, so an earlier point is no cure.
	case t.Damaged && !slices.ContainsFunc(damage, notArchived):
		what := fmt.Sprintf("queries will fail until its archived files are restored at the store (%s; found in all: %d)",
			damage[0].File, len(damage))
		if !allowDamage {
			return fmt.Errorf("%s; restore them and run this again, or go ahead meanwhile with --allow-damage", what)
		}
		t.Warn("%s", what)
	case t.Damaged:
		what := fmt.Sprintf("this version is damaged (%s: %s; findings in all: %d)", damage[0].File, damage[0].What, len(damage))
		if !allowDamage {
			return fmt.Errorf("%s; `icemirror restore %s` lists other recovery points, and --allow-damage takes this one as it is",
				what, t.argument())
		}
		t.Warn("%s, and was taken as it is", what)
	case err != nil && allowDamage && ctx.Err() == nil:
		t.Warn("its check could not finish: %v", err)
	case err != nil:
		return fmt.Errorf("its check could not finish (--allow-damage goes ahead without it): %w", err)
	}
	t.checked = version.Location
	t.warnOfDeeperDamage(ctx, site)
	return nil
}

// warnOfDeeperDamage tells of what a check of the replica by itself cannot see again.
func (t *table) warnOfDeeperDamage(ctx context.Context, site Site) {
	standing, err := site.standing(ctx, t.replica)
	if err != nil {
		t.Warn("whether earlier checks found damage is unknown: %v", err)
	}
	if i := slices.IndexFunc(standing.Damage, report.Damage.IsDeep); i >= 0 {
		damage := standing.Damage[i]
		t.Warn("report %d found damage that this check cannot see, and none since has found it gone: %s: %s",
			damage.Found.Number, damage.Path, damage.Message)
	}
}

// take chooses a recovery point, and reads its metadata.
func (t *table) take(ctx context.Context, d replica.Destination, metadata string) (err error) {
	if err := replica.Retained(t.replica.Ledger, metadata); err != nil {
		return err
	}
	if t.point, _, err = t.replica.Ledger.Point(metadata); err != nil {
		return err
	}
	if t.document, err = replica.ReadFile(ctx, d.Store, metadata); err != nil {
		return fmt.Errorf("read the recovery point: %w", err)
	}
	return nil
}
