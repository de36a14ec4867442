package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica"
)

// Reach is how much a Granter changes.
type Reach int

// From least to most.
const (
	// CompareOnly changes nothing.
	CompareOnly Reach = iota
	// RevokeOnly takes back what icemirror granted and should no longer.
	RevokeOnly
	// GrantAndRevoke also makes what is missing.
	GrantAndRevoke
)

// Method says in a report what applying does.
var Method = []string{
	"The grants that were recorded from the source were made on each replica through the map of principals, " +
		"and those that icemirror had made and the source no longer gives were revoked.",
	"Writes and grant options were given only on promoted tables. Whether the service enforces the grants was not tried.",
}

// CompareMethod says in a report what comparing does.
var CompareMethod = []string{
	"The grants that reach each replica were compared, through the map of principals, with those that were last recorded from the source.",
	"Whether the service enforces the grants was not tried.",
}

// Granter compares the destination's grants with the recorded ones, and changes them. It needs no source.
type Granter struct {
	Destination replica.Destination
	// Service is the destination's, or nil if its catalog has none that icemirror knows.
	Service  Service
	Settings config.Access
	Reach    Reach
	// DryRun gives the results as if every change had succeeded.
	DryRun bool
	// Agreed, if not nil, is the plan that the operator said yes to. Nothing beyond it is granted.
	Agreed []*Result
	// Recordings are those that were made just before, if any. Their warnings join the results.
	Recordings []Recording
}

// table is the work on one replica.
type table struct {
	Granter
	Result
	replica    *replica.Replica
	principals principals
	files      records
	record     record
	// sameColumn reports whether a recorded name means the same column in the replica.
	sameColumn func(name string) bool
	// rights are the destination's. They follow the changes as those are made.
	rights Rights
	// formers are the records of replicas that had this name before. What was granted on them may have stayed with the name.
	formers []records
	// inherited are the grants that icemirror made on those.
	inherited []Grant
}

// Run gives a result for each of the selected tables, in their order. One whose access still differs afterwards has failed.
func (g Granter) Run(ctx context.Context, selected replica.Selection) []*Result {
	list := sync.OnceValues(func() (Listing, error) { return g.Service.List(ctx) })
	principals := newPrincipals(g.Settings)
	done := selected.Display.Count("reading grants", len(selected.Tables))
	tables := replica.Map(selected.Tables, func(r *replica.Replica) *table {
		defer done(1)
		t := &table{Granter: g, replica: r, principals: principals}
		t.Table, t.Source = r.Name.String(), r.Source.String()
		if err := t.load(ctx, selected.Former, list); err != nil {
			t.Fail(t.withAdvice(err))
			return t
		}
		err := t.change(ctx)
		r.Forget()
		t.compareTable()
		t.Fail(t.withAdvice(err))
		return t
	})
	var results []*Result
	// A namespace's differences are told once, with its first table.
	told := map[string]bool{}
	for _, t := range tables {
		pair := fmt.Sprintf("%q %q", t.replica.Source.Namespace, t.replica.Name.Namespace)
		if !t.Recorded.IsZero() && t.sameService() && !told[pair] {
			told[pair] = true
			t.compareNamespace()
		}
		t.conclude()
		results = append(results, &t.Result)
	}
	return results
}

func (t *table) withAdvice(err error) error {
	_, refused := errors.AsType[*replica.Refusal](err)
	if err == nil || refused || t.Reach == CompareOnly || !t.replica.Owned || errors.Is(err, errChanged) {
		return err
	}
	return fmt.Errorf("%w; once that is mended, run `icemirror access apply %s`", err, replica.Argument(t.Table))
}

func (t *table) load(ctx context.Context, formers []*replica.Replica, list func() (Listing, error)) (err error) {
	r := t.replica
	if err := r.Allows(replica.Grant); err != nil {
		return err
	}
	switch {
	case !r.Owned:
		return errors.New("another config makes this replica; use that one, which has its map of principals")
	case !r.InCatalog():
		return r.Refusal()
	}
	t.files = recordsOf(t.Destination, r)
	if t.record, err = t.files.latest(ctx); err != nil {
		return err
	}
	t.applyRecording()
	// A copy, since a dry run supposes a state that the replica does not have yet.
	whole := *r
	if t.Destination.Recall(ctx, &whole); !whole.InCatalog() {
		return errChanged
	}
	t.sameColumn = sameColumns(t.record.Columns, whole.Document)
	for _, former := range formers {
		if former.Name.String() != r.Name.String() {
			continue
		}
		files := recordsOf(t.Destination, former)
		last, err := files.latest(ctx)
		if err != nil {
			return err
		}
		if len(last.Made) > 0 {
			t.formers = append(t.formers, files)
			t.inherited = union(t.inherited, last.Made)
		}
	}
	if t.Service != nil {
		listing, err := list()
		if err == nil {
			t.rights, err = listing.On(ctx, r.Name)
		}
		if err != nil {
			return fmt.Errorf("read the destination's grants: %w", err)
		}
	}
	t.Recorded = t.record.Recorded
	return nil
}

// applyRecording takes over the warnings of the replica's recording, and in a dry run the record that it would have stored.
func (t *table) applyRecording() {
	i := slices.IndexFunc(t.Recordings, func(made Recording) bool { return made.receipts == t.replica.Folder() })
	if i < 0 {
		return
	}
	t.Warnings = slices.Clone(t.Recordings[i].Warnings)
	if unwritten := t.Recordings[i].unwritten; unwritten != nil {
		t.record = *unwritten
	}
}

// sameService reports whether the record's grants are in the destination's own words.
func (t *table) sameService() bool { return t.Service != nil && t.Service.Kind() == t.record.Service }

func (t *table) promoted() bool { return t.replica.State.IsFullyPromoted() }

func (t *table) plan() plan {
	p := plan{
		principals:  t.principals,
		destination: t.rights.Table,
		made:        union(t.record.Made, t.inherited),
		promoted:    t.promoted(),
		sameColumn:  t.sameColumn,
	}
	if t.sameService() {
		p.vocabulary = vocabularies[t.record.Service]
		p.source = p.expand(t.principals.withoutIgnored(t.record.Rights.Table))
	}
	return p
}

func (t *table) conclude() {
	switch {
	case t.Status == replica.Failed:
	case t.Recorded.IsZero():
		t.Fail(errors.New("the source's grants on it have not been recorded; run `icemirror sync " +
			replica.Argument(t.Source) + "` while the source answers, and heed its warnings"))
	case t.differs():
		t.Outcome.Fail(errors.New("its access differs from the source's for " + strings.Join(t.differing(), ", ")))
	case t.Changes:
		t.Status = Applied
	default:
		t.Status = Matches
	}
}

func (t *table) differing() (names []string) {
	for _, difference := range slices.Concat(t.Lacking, t.Excess) {
		names = append(names, difference.Principal)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
