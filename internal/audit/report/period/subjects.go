package period

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
)

// subject is a table that the period speaks of, and what is known of it apart from its receipts.
type subject struct {
	*replica.Replica
	identity report.Identity
	record
}

// subjects finds the table that an entry of a report or of the history is about.
type subjects struct {
	all     []*subject
	byKey   map[report.ReplicaKey]*subject
	byNames map[names]*subject
	// foreign are the replicas of other configs.
	foreign map[report.ReplicaKey]bool
	job     Job
	wanted  func(catalog.Name) bool
}

type names struct{ source, name string }

func newSubjects(job Job) *subjects {
	s := &subjects{
		byKey: map[report.ReplicaKey]*subject{}, byNames: map[names]*subject{}, foreign: map[report.ReplicaKey]bool{}, job: job,
	}
	s.wanted, _ = selection.Filter(job.Selected.Args) // The selector has taken these arguments.
	for _, of := range slices.Concat(job.Selected.Tables, job.Selected.Former, job.Selected.Retired) {
		s.add(of)
	}
	for _, other := range job.Selected.Others {
		s.foreign[report.Identify(other.Summary(), nil).Key()] = true
	}
	return s
}

// add leaves a name to the first that has it.
func (s *subjects) add(of *replica.Replica) *subject {
	added := &subject{Replica: of, identity: report.Identify(of.Summary(), nil)}
	s.all = append(s.all, added)
	if added.identity.Folder != "" {
		s.byKey[added.identity.Key()] = added
	}
	key := names{of.Source.String(), of.Name.String()}
	s.byNames[key] = cmp.Or(s.byNames[key], added)
	return added
}

// learnFormerNames keeps a table that was renamed from counting as another, which has no replica.
func (s *subjects) learnFormerNames(ctx context.Context) error {
	registrations, _, err := s.job.Destination.Registry().All(ctx)
	byFolder := map[string]*subject{}
	for _, known := range s.all {
		byFolder[known.Folder()] = known
	}
	for _, entry := range registrations {
		key := names{entry.Source, entry.Table}
		s.byNames[key] = cmp.Or(s.byNames[key], byFolder[entry.Receipts])
	}
	return err
}

// named returns a table of the config, which need have no replica today. It is nil if it was not asked for.
func (s *subjects) named(table selection.Table) *subject {
	known := s.byNames[names{table.Source.String(), table.Destination.String()}]
	if known != nil || !s.wanted(table.Source) && !s.wanted(table.Destination) {
		return known
	}
	return s.add(&replica.Replica{
		Ledger: s.job.Destination.Ledger(""), Source: table.Source, Name: table.Destination,
		Settings: table.Settings, State: replica.NoReplica,
	})
}

// find returns the subject of a report's entry, or nil if that is another's. It goes by the names where the
// identity is of no use: the receipts may have been unreadable then, or may be gone now.
func (s *subjects) find(r *report.Report, entry *report.Table) *subject {
	identified := entry.Identity.Folder != ""
	if found := s.byKey[entry.Identity.Key()]; found != nil || identified && s.foreign[entry.Identity.Key()] {
		return found
	}
	sourceName := cmp.Or(entry.Source, entry.Name)
	if found := s.byNames[names{sourceName, entry.Name}]; found != nil {
		return found
	}
	source, err := catalog.ParseName(sourceName)
	table, selected := s.job.Tables.Match(source)
	// An entry without a replica has the source's name for both.
	owned := err == nil && selected && (table.Destination.String() == entry.Name || lacksReplica(r, entry))
	// Where tables were named, an unknown replica may only have been renamed since.
	removed := identified && len(s.job.Selected.Args) == 0
	if owned && within(s.job.Span, r.Ended) && (entry.Verdict == report.Fail || lacksReplica(r, entry) || removed) {
		return s.named(table)
	}
	return nil
}

// lacksReplica reports whether a verification found a source table to have none.
func lacksReplica(r *report.Report, entry *report.Table) bool {
	return r.Kind == report.Verify && entry.Verdict == report.Incomplete && entry.Source != "" && entry.Identity == report.Identity{}
}

func (s *subject) hasNoReplica() bool { return s.Err == nil && s.identity.Folder == "" }

// absent notes a time without a replica. A zero end means that it still lasts.
func (c *record) absent(from, to time.Time) {
	c.absences = append(c.absences, report.Span{From: from, To: cmp.Or(to, from.Add(longest))})
}
