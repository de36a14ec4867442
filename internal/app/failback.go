package app

import (
	"context"
	"slices"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
)

// Undo is the command that ends promotions and follows the source again.
func (l *Link) Undo() Command[*recovery.Result] {
	return Command[*recovery.Result]{
		Kind: report.Promote, Entry: (*recovery.Result).Entry, KeepDocuments: true,
		Method: []string{"Each promotion was undone: the table follows its source again, which was only read."},
		Work: func(ctx context.Context, selected replica.Selection, dryRun bool, agreed []*recovery.Result) ([]*recovery.Result, error) {
			operator := l.operator(failback.Options{})
			operator.Agreed = strandedIn(agreed, func(result *recovery.Result) []recovery.Stranded { return result.Stranded })
			return l.revokeAtUndo(ctx, selected, dryRun, operator.Undo(ctx, selected, dryRun)), checkSomeReplica(selected)
		},
	}
}

// Failback is the command that brings promoted tables home.
func (l *Link) Failback(options failback.Options) Command[*failback.Result] {
	return Command[*failback.Result]{
		Kind: report.Failback, Entry: (*failback.Result).Entry, Method: options.Method(), Answers: (*failback.Result).Answers,
		CopyCatalog: l.copyCatalogBack, KeepDocuments: true,
		Work: func(ctx context.Context, selected replica.Selection, dryRun bool, agreed []*failback.Result) ([]*failback.Result, error) {
			operator := l.operator(options)
			operator.Agreed = strandedIn(agreed, func(result *failback.Result) []recovery.Stranded { return result.Stranded })
			operator.Planned = agreed
			results := l.revokeAtFinish(ctx, selected, dryRun, operator.Failback(ctx, selected, dryRun))
			if slices.ContainsFunc(results, func(result *failback.Result) bool { return result.Change != "" }) {
				return results, nil
			}
			return results, checkSomeReplica(selected)
		},
	}
}

// ToSource is the form of Restore that puts recovery points back at the source. With rehash it reads all the files that are there.
func (l *Link) ToSource(restorer recovery.Restorer, rehash bool) Command[*failback.SourceResult] {
	return Command[*failback.SourceResult]{
		Kind: report.Restore, Entry: (*failback.SourceResult).Entry, Method: failback.ToSourceMethod,
		IfNone: errNoReplicas, NoSource: replica.ErrNotAsked, KeepDocuments: true,
		Work: func(
			ctx context.Context, selected replica.Selection, dryRun bool, agreed []*failback.SourceResult,
		) ([]*failback.SourceResult, error) {
			return l.operator(failback.Options{Rehash: rehash}).ToSource(ctx, restorer, selected, dryRun, agreed), nil
		},
	}
}

// strandedIn returns the stranded tables that a plan names, or nil if none was shown.
func strandedIn[R any](plan []R, of func(R) []recovery.Stranded) map[string]bool {
	if plan == nil {
		return nil
	}
	names := map[string]bool{}
	for _, result := range plan {
		for _, kept := range of(result) {
			names[kept.Table] = true
		}
	}
	return names
}

// checkSomeReplica keeps an empty or wrong warehouse from passing for one in which nothing is promoted.
func checkSomeReplica(selected replica.Selection) error {
	if len(selected.All())+len(selected.LeftOut) == 0 {
		return errNoReplicas
	}
	return nil
}

func (l *Link) operator(options failback.Options) failback.Operator {
	return failback.Operator{
		Site: l.Site(), Source: l.sourceInFailback(), WriteSource: l.WriteSource,
		Sync: l.Engine.SyncTables, Display: l.Display, Options: options,
	}
}
