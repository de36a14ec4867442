package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
)

func (t *table) addFindings(findings []check.Finding, repaired bool) {
	for _, f := range findings {
		t.entry.Findings = append(t.entry.Findings, report.Finding{
			Severity: report.Problem, Code: string(f.Kind), Path: f.File, Message: f.What, Repaired: repaired,
		})
	}
}

// problem returns the first finding that fails the table, if any.
func (t *table) problem() *report.Finding {
	for i, finding := range t.entry.Findings {
		if finding.Severity == report.Problem && !finding.Repaired {
			return &t.entry.Findings[i]
		}
	}
	return nil
}

// fail keeps the first error. Nil is none.
func (t *table) fail(err error) {
	if err != nil && t.entry.Error == "" {
		t.entry.Error = err.Error()
	}
}

// skip says what was not checked, and leaves the verdict alone.
func (t *table) skip(format string, args ...any) {
	t.entry.NotChecked = append(t.entry.NotChecked, fmt.Sprintf(format, args...))
}

// incomplete is skip for something that was asked for.
func (t *table) incomplete(format string, args ...any) {
	t.skip(format, args...)
	t.entry.Verdict = report.Incomplete
}

func (t *table) record(pointer catalog.Pointer, result check.Result) {
	if blamesReceipts(result) {
		// Without its receipts, a version of our own looks like someone else's.
		t.entry.Findings = slices.DeleteFunc(t.entry.Findings, func(f report.Finding) bool { return f.Code == string(replica.Diverged) })
	}
	t.addFindings(result.Findings, false)
	if result.MoreFindings > 0 {
		t.skip("The list of findings is cut short: there are %d more.", result.MoreFindings)
	}
	for _, gap := range result.Unchecked {
		t.skip("%s", sentence(gap))
	}
	if points, _ := t.replica.Points(); len(points) > 1 {
		t.skip("Files that only earlier recovery points reach (%s).", english.Plural(len(points)-1, "point", ""))
	}
	id, totals := &t.entry.Identity, result.Totals
	if result.Table != nil {
		if result.Point == nil {
			id.SourceMetadata, id.SourceMetadataSHA256 = "", ""
		}
		id.UUID = cmp.Or(id.UUID, result.Table.UUID())
		id.Metadata, id.MetadataSHA256 = pointer.Location, result.MetadataSHA256
		id.SnapshotID = nil
		if snapshot := result.Table.Current(); snapshot != nil {
			id.SnapshotID = &snapshot.ID
		}
	}
	if point := result.Point; point != nil && point.History.Omitted > 0 {
		t.notice("partial-history", "", fmt.Sprintf("the replica leaves out %d of the source's %d snapshots, as its receipt says",
			point.History.Omitted, point.Source.Snapshots))
	} else if point != nil && result.Table.FromNessie() {
		t.notice("partial-history", "", "Nessie gives only the current snapshot on one of its branches, so the replica has no other")
	}
	t.noteSourceFaults(result)
	t.entry.Totals = report.Totals{
		Snapshots: int64(totals.Snapshots), Files: totals.Files, Bytes: totals.Bytes, FilesHashed: totals.HashedFiles,
		BytesHashed: totals.HashedBytes,
	}
	t.entry.Facts = append(t.entry.Facts, report.Fact{
		Label: "Manifest entries", Value: fmt.Sprintf("%d, of which %d were compared with the source's",
			totals.Entries, totals.ComparedEntries),
	})
}

// noteSourceFaults says where a replica differs from its source because of a fault in that.
func (t *table) noteSourceFaults(result check.Result) {
	if result.Respelled != "" {
		t.notice("respelled-deletes", result.Respelled, "the source's deletes spell this data file otherwise than its manifests do, "+
			"so those rows are deleted in the replica, while most engines still read them at the source")
	}
	if result.Table != nil && result.Table.StatisticsLeftOut() > 0 {
		t.notice("lost-statistics", "", "the replica leaves out "+
			english.Plural(result.Table.StatisticsLeftOut(), "statistics file", "")+" that the source had lost")
	}
}

func sentence(gap check.Gap) string {
	text := strings.ToUpper(gap.What[:1]) + gap.What[1:] + ": " + gap.Why
	switch gap.Files {
	case 0:
		return text + "."
	case 1:
		return fmt.Sprintf("%s (%s).", text, gap.Example)
	}
	return fmt.Sprintf("%s (%d files, such as %s).", text, gap.Files, gap.Example)
}

func (t *table) notice(code, path, message string) {
	t.entry.Findings = append(t.entry.Findings, report.Finding{Severity: report.Notice, Code: code, Path: path, Message: message})
}
