package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication/catalogcopy"
	"github.com/icemirror/icemirror/internal/store"
)

// Result is one table's result in a Command.
type Result interface {
	replica.Result
	Fail(error)
}

// Command is work on selected replicas. Run takes every command through the same steps.
type Command[R Result] struct {
	// Args are the names and patterns that were given.
	Args []string
	// NoSource, if set, says why the source is not to be asked.
	NoSource error
	// KeepDocuments and ByName are as in replica.Selector.
	KeepDocuments, ByName bool
	// MakesTables says that the command works on tables of its own making, so that none is selected.
	MakesTables bool
	// Answers, if set, reports whether a result is for an argument that selected no replica.
	Answers func(result R, arg string) bool
	// IfNone, if set, is the error for finding no table at all.
	IfNone error
	// Work does the command, or in a dry run says what it would do. Agreed is the plan that the operator said yes to, if any.
	Work func(ctx context.Context, selected replica.Selection, dryRun bool, agreed []R) ([]R, error)
	// CopyCatalog, if set, follows Work, and copies what the catalog holds around its tables.
	CopyCatalog func(ctx context.Context, args []string, results []R, dryRun bool) []catalogcopy.Change
	// Ask, if set, shows a plan that changes something, and returns nil if the operator agrees to it.
	Ask    func(plan Output[R]) error
	DryRun bool
	// RunHook, if set, comes last, once all results are known.
	RunHook HookFunc

	// Kind, if set, is that of the report which a real run leaves, with Method and an Entry for each table.
	Kind   report.Kind
	Method []string
	Entry  func(R) report.Table
	// OnlyChanges leaves no report of a run that changed nothing.
	OnlyChanges bool
	// ReportsNoChange leaves one even if the plan has nothing to ask about, since what it found is the evidence.
	ReportsNoChange bool
	// MayNotReport only warns if the destination denies the report, for a job whose policy does not cover reports.
	MayNotReport bool
	// ReportDir is a local folder that gets the report too.
	ReportDir string
	// Reason is the operator's own, for the report of a change of role.
	Reason string
}

// HookFunc runs a hook, or in a dry run says that it would. It returns nil if the config has none.
type HookFunc func(ctx context.Context, selected replica.Selection, results []replica.Result, dryRun bool) *Hook

// Output is what a command did, with no secret in it. Its JSON is what the command prints.
type Output[R Result] struct {
	Tables []R              `json:"tables"`
	DryRun bool             `json:"dry_run,omitempty"`
	Hook   *Hook            `json:"hook,omitempty"`
	Report report.Published `json:"report,omitzero"`
	// CatalogChanges are the changes to namespaces, owners and descriptions.
	CatalogChanges []catalogcopy.Change `json:"-"`
	// Unstored says that the report did not get everywhere.
	Unstored error `json:"-"`
}

// Outcomes returns what all commands have to say of each table.
func (o Output[R]) Outcomes() (outcomes []replica.Outcome) {
	for _, result := range o.Tables {
		outcomes = append(outcomes, *result.Common())
	}
	return outcomes
}

// Failure says why tables failed, or else that the report was not stored. It is nil if all went well.
func (o Output[R]) Failure() error {
	var failures []error
	for _, outcome := range o.Outcomes() {
		if outcome.Status == replica.Failed {
			failures = append(failures, fmt.Errorf("%s failed: %s", outcome.Table, outcome.Error))
		}
	}
	return cmp.Or(errors.Join(failures...), o.Unstored)
}

func (o Output[R]) changes() bool {
	if o.Hook != nil && o.Hook.Status != HookSkipped {
		return true
	}
	return slices.ContainsFunc(o.Outcomes(), func(outcome replica.Outcome) bool { return outcome.Changes })
}

// Run selects, plans, asks, looks again, acts, hides secrets and reports. A table's failure is in its result.
func Run[T any, R interface {
	*T
	Result
}](ctx context.Context, link *Link, command Command[R]) (Output[R], error) {
	r := runner[R]{Command: command, link: link, newResult: func() R { return new(T) }}
	if command.Kind != "" {
		var err error
		if r.publisher, err = report.NewPublisher(link.Config, link.Destination.Store, command.ReportDir); err != nil {
			return Output[R]{}, err
		}
	}
	return r.run(ctx)
}

type runner[R Result] struct {
	Command[R]
	link      *Link
	publisher *report.Publisher
	newResult func() R
}

func (r runner[R]) selectReplicas(ctx context.Context) (replica.Selection, error) {
	if r.MakesTables {
		return replica.Selection{}, nil
	}
	selector := r.link.Replicas(r.NoSource)
	selector.KeepDocuments, selector.ByName = r.KeepDocuments, r.ByName
	return selector.Select(ctx, r.Args)
}

func (r runner[R]) run(ctx context.Context) (Output[R], error) {
	started := time.Now()
	selected, err := r.selectReplicas(ctx)
	if r.DryRun || r.Ask != nil {
		if err != nil {
			return Output[R]{}, err
		}
		plan, err := r.work(ctx, selected, true, nil)
		if err != nil || r.DryRun || !plan.changes() {
			plan.DryRun = r.DryRun
			if r.ReportsNoChange && !r.DryRun {
				return r.report(ctx, started, plan, err)
			}
			return plan, err
		}
		return r.runIfAgreed(ctx, selected, plan)
	}
	var output Output[R]
	if err == nil {
		output, err = r.work(ctx, selected, false, nil)
	}
	return r.report(ctx, started, output, err)
}

func (r runner[R]) runIfAgreed(ctx context.Context, planned replica.Selection, plan Output[R]) (Output[R], error) {
	before := premisesOf(planned)
	if err := r.Ask(plan); err != nil {
		return Output[R]{}, err
	}
	// The answer may have taken hours, in which others were at work.
	started := time.Now()
	selected, err := r.selectReplicas(ctx)
	if err != nil {
		return Output[R]{}, err
	}
	for name, now := range premisesOf(selected) {
		if now != before[name] {
			return Output[R]{}, fmt.Errorf("nothing was changed, because %s is no longer as it was in the plan; "+
				"run this again to see how it stands", now.table)
		}
	}
	output, err := r.work(ctx, selected, false, plan.Tables)
	return r.report(ctx, started, output, err)
}

// premises are what an operator's yes rests on. A replica's next version is not among them, or a busy one could never be promoted.
type premises struct {
	table string
	state replica.State
	// fence and hold are the numbers of their receipts, and pins is the sum of the pins'.
	fence, hold, pins int64
}

func premisesOf(selected replica.Selection) map[string]premises {
	all := map[string]premises{}
	for _, r := range selected.All() {
		summary := r.Summary()
		m := premises{table: r.Name.String(), state: r.State}
		m.fence = cmp.Or(summary.Promoted, &ledger.Mark{}).Receipt
		m.hold = cmp.Or(summary.Hold, &ledger.Mark{}).Receipt
		for _, pin := range replica.Pins(summary, replica.GuardPin, replica.DrillPin, replica.RestorePin, replica.LegalPin) {
			if pin.Until.IsZero() {
				m.pins += pin.Receipt
			}
		}
		all[r.Folder()] = m
	}
	return all
}

func (r runner[R]) work(ctx context.Context, selected replica.Selection, dryRun bool, agreed []R) (Output[R], error) {
	results, err := r.Work(ctx, selected, dryRun, agreed)
	output := Output[R]{Tables: append([]R{}, results...), DryRun: dryRun}
	if r.CopyCatalog != nil {
		output.CatalogChanges = r.CopyCatalog(ctx, r.Args, results, dryRun)
		report.Scrub(&output.CatalogChanges, r.link.Redactor)
	}
	for _, leftOut := range selected.LeftOut {
		if r.Answers != nil && slices.ContainsFunc(results, func(result R) bool { return r.Answers(result, leftOut.Table) }) {
			continue
		}
		result := r.newResult()
		result.Common().Table = leftOut.Table
		result.Fail(errors.New(leftOut.Error))
		output.Tables = append(output.Tables, result)
	}
	if len(output.Tables) == 0 {
		err = cmp.Or(err, r.IfNone)
	}
	slices.SortStableFunc(output.Tables, func(a, b R) int { return cmp.Compare(a.Common().Table, b.Common().Table) })
	report.Scrub(&output.Tables, r.link.Redactor)
	if r.RunHook != nil && err == nil {
		var results []replica.Result
		for _, result := range output.Tables {
			results = append(results, result)
		}
		output.Hook = r.RunHook(ctx, selected, results, dryRun)
		report.Scrub(&output.Hook, r.link.Redactor)
	}
	return output, err
}

// report also tells of a run that failed as a whole, unless its arguments were at fault.
func (r runner[R]) report(ctx context.Context, started time.Time, output Output[R], failure error) (Output[R], error) {
	idle := !output.changes() && (r.OnlyChanges || failure == nil && len(output.Tables) == 0)
	if r.publisher == nil || idle || errors.Is(failure, selection.ErrBadArgument) {
		return output, cmp.Or(failure, ctx.Err())
	}
	account := &report.Report{Kind: r.Kind, Started: started, Scope: report.Scope{Requested: r.Args, Method: r.Method}}
	if r.Kind.HasOperator() {
		account.Facts = append(report.Operator(r.Reason), output.Hook.facts()...)
	}
	account.Facts = append(account.Facts, factsOf(output.CatalogChanges)...)
	for _, result := range output.Tables {
		account.Tables = append(account.Tables, r.Entry(result))
	}
	if ctx.Err() != nil {
		account.Verdict = report.Interrupted
	} else if failure != nil {
		account.Error = failure.Error()
	}
	output.Report, output.Unstored = r.publisher.Publish(ctx, account)
	if r.MayNotReport && errors.Is(output.Unstored, store.ErrDenied) && (r.ReportDir == "" || output.Report.Page() != "") {
		r.link.Log.Warn("only the receipts record this at the destination; for a report there, add the policy auditor", "error", output.Unstored)
		output.Unstored = nil
	}
	return output, cmp.Or(failure, ctx.Err())
}
