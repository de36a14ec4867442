// Package rehearse takes a throwaway table through a whole recovery, on a config's own catalogs, stores and credentials.
//
// Each table and folder that it makes has its id in the name. That keeps them out of other commands' patterns,
// and is the proof that it needs before it deletes one. Its registry and reports are in a folder of its own.
package rehearse

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/doctor"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	// stepsTimeout and removalTimeout end a rehearsal well before another takes it for dead.
	stepsTimeout   = 30 * time.Minute
	removalTimeout = 5 * time.Minute
	abandonedAfter = time.Hour
)

// Options say where to rehearse, and whom to ask and tell.
type Options struct {
	// Namespace is the one at the source that gets the table.
	Namespace []string
	// Location, if set, is the folder at the source below which the table's own goes.
	Location string
	// Timeout bounds each of the plan's calls to a side.
	Timeout time.Duration
	DryRun  bool
	// ReportDir is a local folder that gets the report too.
	ReportDir string
	// Ask, if set, is shown the plan, and returns nil if the operator agrees to it.
	Ask func(*Report) error
	// Tell is given each step of a real run as it ends, with the config's secrets hidden.
	Tell func(doctor.Finding)
	Link app.Options
}

// rehearsal is one Run.
type rehearsal struct {
	Options
	id    id
	table selection.Table
	link  *app.Link
	// sourceFiles may write to the source.
	sourceFiles store.Store
	report      *Report
	folders     folders
	denials     denials
	// deniedWarnings are the current step's warnings that a right was denied.
	deniedWarnings []string
	plan           plan
	rows           rows
	// touched are the sides that may hold something of this rehearsal's.
	touched []side
}

// id is the name of a rehearsal's table at the source.
type id string

// Run rehearses. A step's failure is in the report, which is nil only if nothing was tried.
func Run(ctx context.Context, cfg *config.Config, options Options) (_ *Report, err error) {
	r := &rehearsal{Options: options, id: id(fmt.Sprintf("%s%08x", pattern.RehearsalPrefix, rand.Uint32()))}
	if err := r.open(ctx, cfg); err != nil {
		return nil, err
	}
	defer func() { err = r.link.Redactor.Error(errors.Join(err, r.link.Close())) }()

	command := app.Command[*Report]{
		MakesTables: true, DryRun: r.DryRun,
		Work: func(ctx context.Context, _ replica.Selection, dryRun bool, agreed []*Report) ([]*Report, error) {
			r.report = r.newReport(cfg, dryRun)
			return []*Report{r.report}, r.work(ctx, agreed)
		},
	}
	if r.Ask != nil {
		command.Ask = func(plan app.Output[*Report]) error { return r.Ask(plan.Tables[0]) }
	}
	output, err := app.Run(ctx, r.link, command)
	if len(output.Tables) == 0 {
		return nil, err
	}
	return output.Tables[0], err
}

// open connects the config's two sides, with the throwaway table in place of its tables, groups, checks and state file.
func (r *rehearsal) open(ctx context.Context, cfg *config.Config) error {
	selector, err := selection.New(cfg.Tables)
	if err != nil {
		return err
	}
	r.table = selection.Table{
		Source:      catalog.Name{Namespace: r.Namespace, Table: string(r.id)},
		Destination: catalog.Name{Namespace: selector.DestinationOf(r.Namespace), Table: string(r.id) + "_replica"},
		Settings:    config.Default().Settings,
	}
	// This gives the last step, a prune, something to delete.
	r.table.Settings.Retain = 0
	own := config.Config{
		Source: cfg.Source, Destination: cfg.Destination, Transfer: cfg.Transfer, Settings: r.table.Settings, FormerSecrets: cfg.Secrets(),
		Tables: []config.Rule{{Match: r.table.Source.String(), As: r.table.Destination.String(), Settings: r.table.Settings}},
	}
	// A lock would keep the throwaway table for weeks.
	own.Destination.Lock = config.Lock{}
	options := r.Link
	options.Observe, options.Permit = r.denials.note, r.permit
	if r.link, err = app.Open(ctx, &own, options); err != nil {
		return err
	}
	records := r.folderOf(r.id)
	r.link.Destination.Records, r.link.Engine.Destination.Records = records, records
	// The commands' reports go to the config's warehouse.
	own.Destination.Warehouse = records
	return nil
}

func (r *rehearsal) rehearsals() string { return doctor.RehearsalsIn(r.link.Destination.Warehouse) }

func (r *rehearsal) work(ctx context.Context, agreed []*Report) error {
	err := r.makePlan(ctx)
	if err == nil && len(agreed) > 0 && agreed[0].Location != r.report.Location {
		err = withFix{errors.New("the table would no longer go where the plan showed"), "run this again"}
	}
	if err != nil {
		r.addOutcome(step{name: "plan", policy: replicator}, "", err)
		return r.publish(ctx)
	}
	r.report.Changes = true
	for _, finding := range r.plan.leftAlone {
		r.add(finding)
	}
	if r.report.DryRun {
		return nil
	}
	if err := r.link.UnlockSourceCatalog(ctx); err != nil {
		return err
	}
	if r.sourceFiles, err = r.link.WriteSource(); err != nil {
		return err
	}
	running := lock(r.id)
	// Without the lock, a later rehearsal goes by this one's age.
	_, _ = running.TryLock()
	defer running.Close()

	r.removeEarlier(ctx)
	r.takeSteps(ctx)
	r.removeOwn(ctx)
	return r.publish(ctx)
}

func (r *rehearsal) takeSteps(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, stepsTimeout)
	defer cancel()
	for i, s := range steps {
		var detail string
		err := ctx.Err()
		if err == nil {
			detail, err = s.run(r, ctx)
		}
		stopped := err != nil && ctx.Err() != nil
		if stopped {
			err = whyStopped(ctx)
		}
		r.addOutcome(s, detail, err)
		if stopped || err != nil && !s.optional {
			for _, later := range steps[i+1:] {
				r.add(doctor.Finding{Check: later.name, Status: doctor.Skipped, Detail: "the step " + s.name + " did not pass"})
			}
			return
		}
	}
}

func (r *rehearsal) passed(step string) bool {
	return slices.ContainsFunc(r.report.Checks, func(f doctor.Finding) bool { return f.Check == step && f.Status == doctor.OK })
}

func (r *rehearsal) touch(s side) {
	if !slices.Contains(r.touched, s) {
		r.touched = append(r.touched, s)
	}
}
