package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/access/lakeformation"
	"github.com/icemirror/icemirror/internal/access/polaris"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica"
)

// refreshGrantsTimeout keeps a source whose grants do not answer from holding up a promotion.
const refreshGrantsTimeout = 30 * time.Second

// Grants opens the grants of "source" or "destination". It gives nil for a catalog that has none which icemirror knows.
func (l *Link) Grants(ctx context.Context, side string) (access.Service, error) {
	opened, props := l.Destination.Catalog, l.Config.Destination.Catalog
	if side == "source" {
		opened, props = l.Source.Catalog, l.Config.Source.Catalog
	}
	if props["type"] == "glue" {
		return lakeformation.Open(ctx, props)
	}
	server, isREST := opened.(polaris.Server)
	if !isREST {
		return nil, nil
	}
	if _, err := server.PolarisCatalog(ctx); errors.Is(err, catalog.ErrUnsupported) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s.catalog: %w", side, err)
	}
	return polaris.New(server), nil
}

func (l *Link) recordGrants(ctx context.Context, replicas []*replica.Replica, dryRun bool) []access.Recording {
	service, err := l.Grants(ctx, "source")
	if err == nil && service == nil {
		err = errors.New("icemirror reads only Lake Formation's and Polaris's; set access.mode to off")
	}
	if err != nil {
		service = access.Unavailable(err)
	}
	return access.Recorder{Source: l.Source, Destination: l.Destination, Service: service, DryRun: dryRun}.Record(ctx, replicas)
}

// refreshGrants records the grants of a source that answers, so that nothing is granted which it has revoked since the last sync.
func (l *Link) refreshGrants(ctx context.Context, selected replica.Selection, dryRun bool) []access.Recording {
	if !l.Config.Access.IsOn() || selected.ListingErr != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, refreshGrantsTimeout)
	defer cancel()
	return l.recordGrants(ctx, selected.Tables, dryRun)
}

func (l *Link) runGranter(ctx context.Context, granter access.Granter, selected replica.Selection) []*access.Result {
	service, err := l.Grants(ctx, "destination")
	if err != nil {
		service = access.Unavailable(err)
	}
	granter.Destination, granter.Service, granter.Settings = l.Destination, service, l.Config.Access
	return granter.Run(ctx, selected)
}

// CheckAccessOn refuses the access commands for a config that records no grants.
func (l *Link) CheckAccessOn() error {
	if l.Config.Access.IsOn() {
		return nil
	}
	return &SettingsError{"access.mode", errors.New("it is off; set it to record or apply, and run `icemirror sync` to record the grants")}
}

// AccessDiff is the command that compares the destination's grants with the recorded ones.
func (l *Link) AccessDiff(withReport bool) Command[*access.Result] {
	command := Command[*access.Result]{
		IfNone: errNoReplicas, NoSource: replica.ErrNotAsked,
		Work: infallible(func(ctx context.Context, selected replica.Selection, _ bool) []*access.Result {
			return l.runGranter(ctx, access.Granter{Reach: access.CompareOnly}, selected)
		}),
	}
	if withReport {
		command.Kind, command.Entry, command.Method = report.Access, (*access.Result).Entry, access.CompareMethod
	}
	return command
}

// AccessApply is the command that makes the recorded grants, and takes back those that the source no longer gives.
func (l *Link) AccessApply() Command[*access.Result] {
	return Command[*access.Result]{
		Kind: report.Access, Entry: (*access.Result).Entry, Method: access.Method, IfNone: errNoReplicas,
		Work: func(ctx context.Context, selected replica.Selection, dryRun bool, agreed []*access.Result) ([]*access.Result, error) {
			granter := access.Granter{Reach: access.GrantAndRevoke, DryRun: dryRun, Agreed: agreed}
			granter.Recordings = l.refreshGrants(ctx, selected, dryRun)
			return l.runGranter(ctx, granter, selected), nil
		},
	}
}

// FollowGrants records the source's grants and, in the mode apply, makes them. It fails nothing, and returns
// warnings under the tables' names at the source. One that concerns all tables has no name.
func (l *Link) FollowGrants(ctx context.Context, args []string) (outcomes []replica.Outcome) {
	defer report.Scrub(&outcomes, l.Redactor)
	selected, err := l.Replicas(replica.ErrNotAsked).Select(ctx, args)
	if err != nil {
		return []replica.Outcome{{Warnings: []string{"no grants were recorded: " + err.Error()}}}
	}
	// A pass takes in the other members of a group. What else is wrong with a replica is the pass's to say.
	selected.Tables = slices.DeleteFunc(slices.Concat(selected.Tables, selected.OtherMembers), func(r *replica.Replica) bool {
		return !r.Owned || r.Allows(replica.Grant) != nil
	})
	for _, recording := range l.recordGrants(ctx, selected.Tables, false) {
		outcomes = append(outcomes, recording.Outcome)
	}
	if l.Config.Access.Mode != config.AccessApply {
		return outcomes
	}
	for i, result := range l.runGranter(ctx, access.Granter{Reach: access.GrantAndRevoke}, selected) {
		for _, change := range result.Changed() {
			l.Log.Info("changed access", "table", result.Table, "change", change)
		}
		if result.Status == replica.Failed {
			outcomes[i].Warn("%s; `icemirror access diff %s` says more", result.Error, replica.Argument(result.Table))
		}
	}
	return outcomes
}
