package failback

import (
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
)

// Method says in a report what a failback with these options does.
func (o Options) Method() []string {
	method := []string{
		"Each old primary was made a replica of its promoted table, under its original paths.",
		"When it began to follow, and before the roles went back, each file that it had already was looked for. A file was compared " +
			"by the store's checksum or by its size, and was read if the store said that it had changed since it was replicated.",
	}
	if o.Rehash {
		method[1] = "The files that it had already were read, and compared with the digests on their receipts."
	}
	if o.Finish {
		method = append(method, "The promoted table then became a replica again, "+
			"provided that nothing had been committed to it meanwhile, and after that the old primary became the primary.")
	}
	return method
}

func (t *table) describe() {
	summary := t.replica.Summary()
	t.names = []catalog.Name{t.replica.Source, t.replica.Name}
	t.Checked = report.Table{Name: t.replica.Name.String(), Source: t.Table, Identity: report.Identify(summary, summary.Published)}
	step := report.Step{Name: "failback", Verdict: report.Pass, Took: report.Duration(t.took)}
	if t.Status == replica.Failed {
		step.Verdict = report.Error
	}
	step.Detail = fmt.Sprintf("%d data files copied (%d bytes), %d already there, %d rewritten, %d hashed",
		t.FilesCopied, t.BytesCopied, t.FilesAdopted, t.FilesRewritten, t.FilesHashed)
	t.Checked.Steps = []report.Step{step}
	t.Checked.Totals.FilesHashed = t.FilesHashed
}

// Entry is the result's part of a report.
func (r *Result) Entry() report.Table {
	entry := recovery.Entry(r.Checked, r.Outcome, r.Stranded)
	entry.Facts = []report.Fact{{Label: "Status", Value: string(r.Status)}}
	if r.Change != "" {
		entry.Facts = append(entry.Facts, report.Fact{Label: "While promoted", Value: r.DescribeChange()})
	}
	if r.MetadataLocation != "" {
		entry.Facts = append(entry.Facts, report.Fact{Label: "Old primary's metadata", Value: r.MetadataLocation})
	}
	entry.Findings = append(entry.Findings, damageAtSource(r.DamagedFiles, r.Status)...)
	r.Access.AddTo(&entry)
	return entry
}

// DescribeChange puts Change into words.
func (r *Result) DescribeChange() string {
	if r.Change == WasRenamed {
		return "renamed from " + r.FormerName
	}
	return string(r.Change)
}

func damageAtSource(paths []string, status replica.Status) (findings []report.Finding) {
	for _, path := range paths {
		findings = append(findings, report.Finding{
			Severity: report.Problem, Code: string(check.WrongBytes), Path: path,
			Message: "the old primary's file is not as it was replicated", Repaired: status != replica.Failed,
		})
	}
	return findings
}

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

// Answers reports whether an argument selects the table. The selection cannot tell that for one that was created or renamed.
func (r *Result) Answers(arg string) bool {
	wanted, err := selection.Filter([]string{arg})
	return err == nil && slices.ContainsFunc(r.names, wanted)
}
