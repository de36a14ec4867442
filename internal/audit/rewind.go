package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/audit/repair"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
)

// rewoundCode is the code of the notices that say what --as-of changed.
const rewoundCode = "as-of"

func (o Options) goesBack() bool { return !o.AsOf.IsZero() }

// previews is true of a dry run that reads the store as it was, and so checks what a real one would end with.
func (o Options) previews() bool { return o.goesBack() && o.DryRun }

func (r *run) rewind(ctx context.Context, wanted func(catalog.Name) bool) (err error) {
	began := time.Now()
	r.rewound, err = repair.Rewind{
		Destination: r.Destination, Tables: r.Selector, Wanted: wanted, Whole: len(r.Tables) == 0,
		At: r.AsOf, Lane: r.Pool.Lane(1), DryRun: r.DryRun,
	}.Run(ctx)
	if r.rewound.Replicas == nil {
		return err
	}
	say := func(format string, args ...any) {
		r.report.Findings = append(r.report.Findings, report.Finding{Severity: report.Notice, Code: rewoundCode, Message: fmt.Sprintf(format, args...)})
	}
	say("Of the registrations, cuts and reports, %s.", r.describe(r.rewound.Shared))
	for _, later := range r.rewound.Later {
		say("The replica %s was begun after that time, so its receipts count for nothing: %s. "+
			"To copy it afresh instead, run `icemirror sync`, which says what to do if the catalog still has it.",
			later.Table, cmp.Or(later.Note, "the store has no published version of it"))
	}
	if len(r.Tables) > 0 {
		say("Later reports stay, since they speak of other tables too. With no table named, they are set aside.")
	}
	if r.DryRun {
		r.Destination.Store = repair.Past(r.Destination.Store, r.AsOf)
		r.Destination.Catalog = emptyCatalog{r.Destination.Catalog}
	} else {
		say("No version was destroyed: --as-of %s goes back to how things stood before this run.", replica.Stamp(began))
	}
	return err
}

func (r *run) describe(changes repair.Changes) string {
	verb := "were"
	if r.DryRun {
		verb = "would be"
	}
	return fmt.Sprintf("%d %s put back as of %s, and %d later ones set aside", changes.PutBack, verb, replica.Stamp(r.AsOf), changes.SetAside)
}

// emptyCatalog stands in for the destination's in a preview, since that may point at files of a later time.
type emptyCatalog struct{ catalog.Catalog }

func (emptyCatalog) Load(_ context.Context, name catalog.Name) (catalog.Pointer, error) {
	return catalog.Pointer{}, fmt.Errorf("%s: %w", name, catalog.ErrNotFound)
}

// rewindFailures are those of the replicas that the selection no longer finds. The others' are in their tables.
func (r *run) rewindFailures(tables []*table) error {
	missing := maps.Clone(r.rewound.Replicas)
	for _, t := range tables {
		delete(missing, t.replica.Folder())
	}
	var failures []error
	for _, folder := range slices.Sorted(maps.Keys(missing)) {
		failures = append(failures, missing[folder].Err)
	}
	return errors.Join(failures...)
}

func (t *table) tellRewind() {
	done := t.rewound.Replicas[t.replica.Folder()]
	if done == nil {
		return
	}
	if done.Err != nil {
		t.fail(done.Err)
		return
	}
	message := "of its receipts and other records, " + t.describe(done.Changes)
	if point := t.replica.Summary().Published; point != nil {
		points, _ := t.replica.Points()
		message += fmt.Sprintf("; it has %s, the last published at %s",
			english.Plural(len(points), "recovery point", ""), replica.Stamp(point.Published))
	}
	t.notice(rewoundCode, "", message)
	for _, note := range done.Notes {
		t.notice(rewoundCode, "", note)
	}
}

// register gives a replica that is whole again back to a catalog that has lost it, or that has an earlier version of it.
func (t *table) register(ctx context.Context) {
	lost := t.replica.State == replica.Unregistered
	if !t.goesBack() || t.DryRun || len(t.older.unmended) > 0 || t.older.err != nil || !lost && !t.catalogIsEarlier() {
		return
	}
	if t.registerErr = t.Register(ctx, t.replica); t.registerErr == nil {
		t.registered, t.movedForward = lost, !lost
	}
	t.Destination.Inspect(ctx, t.replica)
}

func (t *table) tellRegistration() {
	switch {
	case t.registered:
		t.notice(rewoundCode, "", "the catalog had lost it, and has it again")
	case t.movedForward:
		t.notice(rewoundCode, "", "the catalog had an earlier version, and now has the last of that time")
	case t.registerErr != nil:
		t.notice(rewoundCode, "", "it could not be registered: "+t.registerErr.Error())
	}
}

// tellOfNamespaces says what a catalog that had lost its tables still lacks.
func (r *run) tellOfNamespaces(tables []*table) {
	if slices.ContainsFunc(tables, func(t *table) bool { return t.registered }) {
		r.report.Findings = append(r.report.Findings, report.Finding{
			Severity: report.Notice, Code: rewoundCode,
			Message: "The bucket holds neither the properties of namespaces nor empty namespaces, so if the catalog has lost those, they are not back. " +
				"While the source lives, `icemirror sync` copies them again; otherwise set them with your engine.",
		})
	}
}

// catalogIsEarlier reports whether the catalog serves a version from before the last of that time, as an earlier rewind leaves it.
func (t *table) catalogIsEarlier() bool { return t.goesBack() && t.replica.IsBehindReceipts() }

func (t *table) wayForwardInCatalog() string {
	name := t.replica.Name
	return "the catalog serves an earlier version than the last of that time; see to what else is named here, or " +
		t.Destination.HowToDrop("the destination's "+name.String(), name) + ", and run this again"
}

// catalogIsLater reports whether the catalog holds, under the name, something that the receipts of that time do not know.
func (t *table) catalogIsLater() bool {
	later := []replica.State{replica.Diverged, replica.Unreadable, replica.NameTaken, replica.Replaced}
	if !t.goesBack() || t.replica.Point == nil || t.replica.Pointer == nil {
		return false
	}
	return slices.Contains(later, t.replica.State) && !t.replica.Pointer.At(t.replica.Point.Pointer)
}

func (t *table) wayBackInCatalog() string {
	name := replica.Argument(t.replica.Name.String())
	if t.replica.State == replica.NameTaken || t.replica.State == replica.Replaced {
		return "the version of that time was checked, and the catalog has another table under its name; rename that one, and run this again"
	}
	return fmt.Sprintf("the version of that time was checked, and the catalog points at a later one; `icemirror restore %s --at 0s` "+
		"moves it back, and `icemirror release %[1]s` then lets replication go on", name)
}
