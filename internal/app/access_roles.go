package app

import (
	"context"
	"slices"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/drill"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
)

// promoteWithGrants gives promoted tables the writes that were held back. A grant that fails undoes no promotion.
func (l *Link) promoteWithGrants(ctx context.Context, promoter recovery.Promoter, selected replica.Selection, dryRun bool) []*recovery.Result {
	granter := access.Granter{DryRun: dryRun, Recordings: l.refreshGrants(ctx, selected, dryRun)}
	if l.Config.Access.Mode == config.AccessApply {
		granter.Reach = access.GrantAndRevoke
	}
	results := promoter.Promote(ctx, selected, dryRun)
	places := map[string]**access.Result{}
	for _, result := range results {
		if result.Status != replica.Failed {
			places[result.Table] = &result.Access
		}
	}
	l.afterChangeOfRole(ctx, granter, selected, replica.Promoted, byName, places)
	return results
}

// revokeAtUndo does so in the mode record too, where `access apply` may have given the writes.
func (l *Link) revokeAtUndo(ctx context.Context, selected replica.Selection, dryRun bool, results []*recovery.Result) []*recovery.Result {
	places := map[string]**access.Result{}
	for _, result := range results {
		// One that failed may have got as far as being a replica again.
		if result.Status != replica.Failed || !dryRun {
			places[result.Table] = &result.Access
		}
	}
	l.afterChangeOfRole(ctx, access.Granter{Reach: access.RevokeOnly, DryRun: dryRun}, selected, replica.Following, byName, places)
	return results
}

func (l *Link) revokeAtFinish(ctx context.Context, selected replica.Selection, dryRun bool, results []*failback.Result) []*failback.Result {
	places := map[string]**access.Result{}
	for _, result := range results {
		if result.Status == failback.Finished || result.Status == replica.Failed && !dryRun {
			places[result.Table] = &result.Access
		}
		if result.Change != "" {
			// The arguments may give a name that the table no longer has.
			selected.Args = nil
		}
	}
	l.afterChangeOfRole(ctx, access.Granter{Reach: access.RevokeOnly, DryRun: dryRun}, selected, replica.Following, bySource, places)
	return results
}

func byName(r *replica.Replica) string   { return r.Name.String() }
func bySource(r *replica.Replica) string { return r.Source.String() }

// afterChangeOfRole runs a granter on the replicas that places has a name for, and puts each result in its place.
// A real run looks at them afresh, and a dry run takes them to be in the given state.
func (l *Link) afterChangeOfRole(
	ctx context.Context, granter access.Granter, selected replica.Selection, state replica.State,
	nameOf func(*replica.Replica) string, places map[string]**access.Result,
) {
	if !l.Config.Access.IsOn() || len(places) == 0 {
		return
	}
	if !granter.DryRun {
		var err error
		if selected, err = l.Replicas(replica.ErrNotAsked).Select(ctx, selected.Args); err != nil {
			for name, place := range places {
				*place = access.NotChanged(name, err)
			}
			return
		}
	}
	var tables []*replica.Replica
	for _, r := range selected.Tables {
		if places[nameOf(r)] == nil {
			continue
		}
		if granter.DryRun {
			supposed := *r
			supposed.State = state
			r = &supposed
		}
		tables = append(tables, r)
	}
	selected.Tables = tables
	for i, result := range l.runGranter(ctx, granter, selected) {
		*places[nameOf(tables[i])] = result
	}
}

// compareInDrill leaves the verdicts alone, which are about the replicas' rows.
func (l *Link) compareInDrill(ctx context.Context, selected replica.Selection, results []*drill.Result) []*drill.Result {
	if !l.Config.Access.IsOn() {
		return results
	}
	selected.Tables = slices.DeleteFunc(slices.Clone(selected.Tables), func(r *replica.Replica) bool { return r.Allows(replica.Drill) != nil })
	compared := map[string]*access.Result{}
	for _, result := range l.runGranter(ctx, access.Granter{Reach: access.CompareOnly}, selected) {
		compared[result.Table] = result
	}
	for _, result := range results {
		result.Access = compared[result.Table]
	}
	return results
}
