// Package audit is one run of verify: it finds the replicas, has each
// checked and perhaps repaired, accounts for the source's tables, and publishes the report.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/repair"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/internal/ui/progress"
)

// tablesAtOnce bounds the manifests in memory. The pool bounds the requests.
const tablesAtOnce = 4

// Job is what a run works with: the parts of an open link, and what is asked for.
type Job struct {
	Source      replica.Source
	Destination replica.Destination
	Pool        *transfer.Pool
	Config      *config.Config
	Selector    *selection.Selector
	Display     *progress.Display
	// Hasher, if set, gives each check a way to have data files read elsewhere.
	Hasher func(*progress.Tracker) check.Hasher
	// Register gives a replica back to a catalog that has lost it or its last version. Only a run with AsOf needs it.
	Register func(context.Context, *replica.Replica) error
	Options
}

// run is a Job under way.
type run struct {
	Job
	anchors *anchors
	// standings are what earlier reports found, unless standingsErr says why they are unknown.
	standings    report.Standings
	standingsErr error
	// survey is the source's catalog, and sourceErr is why it could not be listed at all.
	survey    []selection.Surveyed
	sourceErr error
	// sourceNames are those in survey.
	sourceNames map[string]bool
	rewound     repair.Rewound
	warehouse   warehouseLocks
	report      *report.Report
}

// Run verifies replicas and publishes a report, also of a run that fails or is
// interrupted. The report has a verdict for each table, and its secrets are hidden.
//
// The report is nil only if the options or the signing key are unusable. With a
// report, an error means that it could not be stored everywhere.
func Run(ctx context.Context, job Job) (*report.Report, report.Published, error) {
	wanted, err := job.settle()
	if err != nil {
		return nil, report.Published{}, err
	}
	publisher, err := report.NewPublisher(job.Config, job.Destination.Store, job.ReportDir)
	if err != nil {
		return nil, report.Published{}, err
	}
	r := &run{Job: job, report: &report.Report{Kind: report.Verify, Started: time.Now(), Scope: job.scope()}}
	err = r.verify(ctx, wanted)
	err = errors.Join(err, r.sourceErr)
	if ctx.Err() != nil {
		r.report.Verdict = report.Interrupted
	} else if err != nil {
		r.report.Error = err.Error()
	}
	// A report from before a rewind would join a chain that may be forged, and one of a preview would speak of the past as if it were now.
	if r.previews() || r.goesBack() && r.rewound.Replicas == nil {
		r.report.Conclude()
		report.Scrub(r.report, job.Config.Redactor())
		return r.report, report.Published{}, nil
	}
	published, err := publisher.Publish(ctx, r.report)
	return r.report, published, err
}

func (r *run) verify(ctx context.Context, wanted func(catalog.Name) bool) error {
	// The state file is a cache that anyone on this machine may have edited, so it is no evidence.
	index, err := ledger.OpenIndex("")
	if err != nil {
		return err
	}
	defer index.Close()
	r.Destination.Index = index
	if r.goesBack() {
		rewound := r.Display.Begin("putting records back")
		err := r.rewind(ctx, wanted)
		rewound()
		if err != nil {
			return err
		}
	}
	r.warehouse = r.newWarehouseLocks(ctx)
	// An anchor must be older than the receipts that are held against it.
	chain := report.ChainOf(r.Destination)
	r.anchors = readAnchors(ctx, chain)
	if r.goesBack() && !r.DryRun && len(r.Tables) > 0 {
		// The later reports that stay record receipts which have been set aside.
		r.anchors = readAnchors(ctx, report.Chain{Store: repair.Past(r.Destination.Store, r.AsOf), Warehouse: chain.Warehouse})
	}
	r.standings, r.standingsErr = chain.Standings(ctx)
	surveyed := r.Display.Begin("listing the source")
	r.surveySource(ctx)
	surveyed()
	selected, err := r.selectReplicas(ctx)
	if err != nil {
		return err
	}
	chosen := r.choose(selected)
	done := r.Display.Count("verifying", len(chosen))
	tables := replica.MapAtMost(tablesAtOnce, chosen, func(of *replica.Replica) *table {
		defer done(1)
		t := &table{run: r, replica: of}
		t.verify(ctx)
		t.forget()
		return t
	})
	for _, t := range tables {
		r.report.Tables = append(r.report.Tables, t.entry)
	}
	r.tellOfNamespaces(tables)
	r.cover(ctx, tables, wanted)
	return errors.Join(r.indexNames(ctx), r.accountForLeftOut(selected), r.repairFormer(ctx, selected.Former), r.rewindFailures(tables))
}

// selectReplicas mends their registrations, if that is asked for.
func (r *run) selectReplicas(ctx context.Context) (replica.Selection, error) {
	source := &replica.Probe{Source: r.Source, Timeout: sourceTimeout}
	if !r.online() {
		source.Absent = replica.ErrNotAsked
	}
	selector := replica.Selector{Destination: r.Destination, Tables: r.Selector, Defaults: r.Config.Settings, Source: source, Display: r.Display}
	selected, err := selector.Select(ctx, r.Tables)
	if err != nil || len(selected.Damaged)+len(selected.Unlisted) == 0 || !r.Repair || r.DryRun {
		return selected, err
	}
	mended, err := repair.Registrations(ctx, r.Destination, selected)
	for _, path := range mended {
		r.report.Findings = append(r.report.Findings, report.Finding{
			Severity: report.Problem, Code: string(check.BadReceipt), Path: path, Message: "the registration was lost or damaged", Repaired: true,
		})
	}
	if err != nil {
		return selected, err
	}
	return selector.Select(ctx, r.Tables)
}

// indexNames makes up for what the index of names has lost, which no check looks at.
func (r *run) indexNames(ctx context.Context) error {
	if !r.Repair || r.DryRun {
		return nil
	}
	const consequence = "the index of names may have a gap, so that a command for one table can overlook another replica of that name"
	switch err := r.Destination.Registry().IndexNames(ctx); {
	case errors.Is(err, store.ErrDenied):
		// A policy from before the index may not cover it.
		r.report.Findings = append(r.report.Findings, report.Finding{
			Severity: report.Notice, Code: "warning",
			Message: fmt.Sprintf("%s; run `icemirror verify --repair` with the replicator's rights: %v", consequence, err),
		})
	case err != nil:
		return fmt.Errorf("%s; run `icemirror verify --repair` again: %w", consequence, err)
	}
	return nil
}

// choose leaves out the replicas whose place another has taken, and other configs', and says so.
func (r *run) choose(selected replica.Selection) (chosen []*replica.Replica) {
	skip := func(replicas []*replica.Replica, why string) {
		for _, of := range replicas {
			r.notChecked("The replica of %s whose receipts are in %s: %s.", of.Source, of.Folder(), why)
		}
	}
	skip(selected.Former, "a newer replica has taken its place")
	skip(selected.Others, "the config no longer selects it, or it is another config's")
	return slices.DeleteFunc(slices.Clone(selected.Tables), func(of *replica.Replica) bool {
		// Coverage accounts for those that the source lists.
		return of.State == replica.NoReplica && r.sourceNames[of.Source.String()]
	})
}

func (r *run) notChecked(format string, args ...any) {
	r.report.NotChecked = append(r.report.NotChecked, fmt.Sprintf(format, args...))
}

// accountForLeftOut fails the arguments that neither a replica nor a selected source table answers to.
func (r *run) accountForLeftOut(selected replica.Selection) error {
	var failures []error
	for _, of := range selected.Unlisted {
		if errors.Is(of.Err, replica.ErrReceiptsGone) {
			// A registration is made from the receipts, and the table's own finding says what to do without them.
			continue
		}
		failures = append(failures, fmt.Errorf("%s has lost its registration, so a promotion with no source may miss it; "+
			"run `icemirror verify --repair`", of.Name))
	}
	for _, leftOut := range selected.LeftOut {
		if leftOut.Table == replica.Unnamed {
			failures = append(failures, errors.New(leftOut.Error))
			continue
		}
		matches, _ := selection.Filter([]string{leftOut.Table})
		if !slices.ContainsFunc(r.survey, func(s selection.Surveyed) bool { return s.Selected && matches(s.Name) }) {
			r.report.Tables = append(r.report.Tables, report.Table{Name: leftOut.Table, Error: leftOut.Error})
		}
	}
	if len(r.report.Tables) == 0 {
		r.report.Summary = cmp.Or(r.report.Summary, "The destination has no replica to check.")
	}
	return errors.Join(failures...)
}
