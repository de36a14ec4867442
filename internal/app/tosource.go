package app

import (
	"context"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
)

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
