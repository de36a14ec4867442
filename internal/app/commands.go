package app

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/drill"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
)

// Replicas is the selector of the link's replicas. NoSource, if set, says why the source is not to be asked.
func (l *Link) Replicas(noSource error) replica.Selector {
	source := &replica.Probe{Source: l.Source, Timeout: replica.SourceTimeout, Absent: cmp.Or(noSource, l.Config.SourceProblem)}
	return replica.Selector{Destination: l.Destination, Tables: l.Selector, Defaults: l.Config.Settings, Source: source, Display: l.Display}
}

// Site is the destination as recovery needs it.
func (l *Link) Site() recovery.Site {
	return recovery.Site{Destination: l.Destination, Pool: l.Pool, Log: l.Log, Records: &recovery.Records{}}
}

var errNoReplicas = errors.New("the destination has no replica of a configured table; is destination.warehouse right?")

// Promote is the command that makes replicas primaries.
func (l *Link) Promote(promoter recovery.Promoter) Command[*recovery.Result] {
	promoter.Site, promoter.Sync = l.Site(), l.Engine.SyncTables
	return Command[*recovery.Result]{
		Kind: report.Promote, Entry: (*recovery.Result).Entry, IfNone: errNoReplicas, ByName: true,
		Work: func(ctx context.Context, selected replica.Selection, dryRun bool, agreed []*recovery.Result) ([]*recovery.Result, error) {
			promoter.Agreed = agreed
			return l.promoteWithGrants(ctx, promoter, selected, dryRun), nil
		},
	}
}

// Restore is the command that brings recovery points back.
func (l *Link) Restore(restorer recovery.Restorer) Command[*recovery.Result] {
	restorer.Site = l.Site()
	return Command[*recovery.Result]{
		Kind: report.Restore, Entry: (*recovery.Result).Entry, IfNone: errNoReplicas, NoSource: replica.ErrNotAsked, ByName: true,
		Work: func(ctx context.Context, selected replica.Selection, dryRun bool, agreed []*recovery.Result) ([]*recovery.Result, error) {
			restorer.Agreed = agreed
			return restorer.Restore(ctx, selected, dryRun)
		},
	}
}

// Release is the command that ends holds and pins.
func (l *Link) Release(releaser recovery.Releaser) Command[*recovery.Release] {
	releaser.Destination = l.Destination
	return Command[*recovery.Release]{
		Kind: report.Release, Entry: (*recovery.Release).Entry, OnlyChanges: true, NoSource: replica.ErrNotAsked,
		Work: fallible(releaser.Release),
	}
}

// Pause is the command that stops passes and prunes until a release.
func (l *Link) Pause(reason string) Command[*recovery.Pause] {
	return Command[*recovery.Pause]{
		Kind: report.Pause, Entry: (*recovery.Pause).Entry, OnlyChanges: true, IfNone: errNoReplicas, NoSource: replica.ErrNotAsked,
		Work: infallible(func(ctx context.Context, selected replica.Selection, dryRun bool) []*recovery.Pause {
			return recovery.PauseAll(ctx, selected, reason, dryRun)
		}),
	}
}

// Pin is the command that sets a legal hold.
func (l *Link) Pin(pinner recovery.Pinner) Command[*recovery.Pinning] {
	pinner.Destination = l.Destination
	return Command[*recovery.Pinning]{
		Kind: report.Pin, Entry: (*recovery.Pinning).Entry, OnlyChanges: true, NoSource: replica.ErrNotAsked, Work: fallible(pinner.Pin),
	}
}

// Drill is the command that rehearses a recovery. With keep, the clones stay.
func (l *Link) Drill(keep bool) Command[*drill.Result] {
	driller := drill.Driller{Site: l.Site(), Check: l.Config.Drill, Keep: keep}
	return Command[*drill.Result]{
		Kind: report.Drill, Entry: (*drill.Result).Entry, Method: drill.Method, ByName: true,
		IfNone: errors.New("the destination has no replica of a configured table; run `icemirror sync` first"),
		Work: infallible(func(ctx context.Context, selected replica.Selection, _ bool) []*drill.Result {
			return l.compareInDrill(ctx, selected, driller.Drill(ctx, selected))
		}),
	}
}

// ScheduledDrill is Drill for the tables with these source names, which may be too many to pass as patterns.
func (l *Link) ScheduledDrill(due map[string]bool) Command[*drill.Result] {
	command := l.Drill(false)
	drillAll := command.Work
	command.Method = append(slices.Clone(command.Method), "The replicator ran this on its schedule, for the tables that were due.")
	command.Work = func(ctx context.Context, selected replica.Selection, dryRun bool, agreed []*drill.Result) ([]*drill.Result, error) {
		var tables []*replica.Replica
		for _, r := range selected.Tables {
			// A check of all clones at once needs those that are not due too.
			if (due[r.Source.String()] || l.Config.Drill.Together) && !r.State.IsPromoted() {
				tables = append(tables, r)
			} else {
				selected.OtherMembers = append(selected.OtherMembers, r)
			}
		}
		selected.Tables = tables
		return drillAll(ctx, selected, dryRun, agreed)
	}
	return command
}

// Clean is the command that removes the clones which drills have kept.
func (l *Link) Clean() Command[*drill.Result] {
	return Command[*drill.Result]{NoSource: replica.ErrNotAsked, Work: infallible(drill.Driller{Site: l.Site()}.Clean)}
}

// Prune is the command that deletes what has lapsed. Erase, if not empty, is the reason for an erasure.
func (l *Link) Prune(erase string) Command[*retention.Result] {
	command := Command[*retention.Result]{
		Work: fallible(func(ctx context.Context, selected replica.Selection, dryRun bool) ([]*retention.Result, error) {
			return retention.Pruner{Destination: l.Destination}.PruneAll(ctx, selected, retention.Options{DryRun: dryRun, Erase: erase})
		}),
	}
	if erase == "" {
		command.NoSource = replica.ErrNotAsked
	} else {
		command.Kind, command.Entry, command.Method = report.Erase, erasureEntry, erasureMethod
		command.ReportsNoChange, command.MayNotReport = true, true
	}
	return command
}

type work[R any] = func(ctx context.Context, selected replica.Selection, dryRun bool, agreed []R) ([]R, error)

func fallible[R any](do func(context.Context, replica.Selection, bool) ([]R, error)) work[R] {
	return func(ctx context.Context, selected replica.Selection, dryRun bool, _ []R) ([]R, error) {
		return do(ctx, selected, dryRun)
	}
}

func infallible[R any](do func(context.Context, replica.Selection, bool) []R) work[R] {
	return func(ctx context.Context, selected replica.Selection, dryRun bool, _ []R) ([]R, error) {
		return do(ctx, selected, dryRun), nil
	}
}
