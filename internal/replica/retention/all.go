package retention

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
)

// replicasAtOnce bounds the marks held in memory.
const replicasAtOnce = 4

// PruneAll prunes the selected replicas, former and retired ones too. One's failure stops no other.
func (p Pruner) PruneAll(ctx context.Context, selected replica.Selection, options Options) ([]*Result, error) {
	options.swept, options.Source = &sync.Map{}, selected.Source
	replicas := slices.Concat(selected.All(), selected.Retired)
	if options.Erase != "" {
		return p.eraseAll(ctx, selected, replicas, options)
	}
	paused := map[string]bool{}
	for _, r := range selected.Tables {
		paused[r.Name.String()] = replica.IsPaused(r.Summary())
	}
	done := selected.Display.Count("pruning", len(replicas))
	results := replica.MapAtMost(replicasAtOnce, replicas, func(r *replica.Replica) *Result {
		defer done(1)
		result := &Result{Outcome: replica.Outcome{Table: r.Source.String(), Status: Skipped}, Replaced: r.State == replica.Replaced, of: r}
		switch {
		case !r.Owned:
			result.Skipped = "this config does not replicate it, and so does not know its retain; prune it with one that does"
		case result.Replaced && paused[r.Name.String()]:
			result.Skipped = "the table that has its name is paused"
		default:
			*result = p.Prune(ctx, *r, options)
		}
		return result
	})
	return slices.DeleteFunc(results, func(result *Result) bool {
		nothingToTell := result.Status == replica.Unchanged && len(result.Warnings) == 0
		return nothingToTell && result.of.State == replica.Retired && len(selected.Args) == 0
	}), nil
}

func (p Pruner) eraseAll(ctx context.Context, selected replica.Selection, replicas []*replica.Replica, options Options) ([]*Result, error) {
	for _, r := range slices.Concat(replicas, selected.Tables) {
		if !slices.ContainsFunc(selected.Args, r.IsCalled) {
			return nil, fmt.Errorf("%w: this takes whole names, such as %s, and no patterns", selection.ErrBadArgument, r.Source)
		}
	}
	defer selected.Display.Begin("erasing")()
	replicas, others := withPredecessors(ctx, selected, replicas)
	results := replica.MapAtMost(replicasAtOnce, replicas, func(r *replica.Replica) *Result { return new(p.Prune(ctx, *r, options)) })
	for i, r := range replicas {
		for _, other := range others[r] {
			if p.mayHoldRows(ctx, other, options) {
				results[i].StillHeld = append(results[i].StillHeld, describeKin(r, other, options.Erase))
			}
		}
		for _, damage := range selected.Damaged {
			results[i].StillHeld = append(results[i].StillHeld, fmt.Sprintf("an earlier replica may have been left out: %v", damage))
		}
	}
	for _, r := range selected.Tables {
		hadItsName := func(other *replica.Replica) bool { return other.WasCalled(r.Name.String()) }
		if r.State == replica.NoReplica && !slices.ContainsFunc(replicas, hadItsName) {
			result := &Result{Outcome: replica.Outcome{Table: r.Source.String()}, of: r}
			result.conclude(replica.ErrNoMatch, options)
			results = append(results, result)
		}
	}
	return results, nil
}

// withPredecessors adds the replicas that the given ones replaced under earlier names, and those that have only object versions left.
// All other kin are someone's to decide on, and are returned under the first replica that they are kin to.
func withPredecessors(
	ctx context.Context, selected replica.Selection, replicas []*replica.Replica,
) (all []*replica.Replica, others map[*replica.Replica][]*replica.Replica) {
	taken := map[string]bool{}
	for _, r := range replicas {
		taken[r.Folder()] = true
	}
	for i := 0; i < len(replicas); i++ {
		origin := replicas[i].Summary().Origin
		for _, kin := range selected.Kin(ctx, replicas[i]) {
			gaveWay := kin.State == replica.Replaced && origin != nil && kin.Summary().Accepted == origin.UUID
			// Two configs that replicate one source each have replicas of their own.
			sameOwner := kin.Owned == replicas[i].Owned
			if !taken[kin.Folder()] && sameOwner && (gaveWay || hasNoFiles(kin)) {
				taken[kin.Folder()] = true
				replicas = append(replicas, kin)
			}
		}
	}
	others = map[*replica.Replica][]*replica.Replica{}
	for _, r := range replicas {
		for _, kin := range selected.Kin(ctx, r) {
			neverBegun := kin.Summary().Origin == nil && kin.Err == nil
			if !taken[kin.Folder()] && !neverBegun {
				taken[kin.Folder()] = true
				others[r] = append(others[r], kin)
			}
		}
	}
	return replicas, others
}

// hasNoFiles is true of a replica of which only older object versions can be left.
func hasNoFiles(r *replica.Replica) bool {
	return r.State == replica.Retired || r.State == replica.Replaced && r.Summary().Files == 0
}

// mayHoldRows looks at a replica that an erasure leaves alone.
func (p Pruner) mayHoldRows(ctx context.Context, r *replica.Replica, options Options) bool {
	if !hasNoFiles(r) {
		return true
	}
	plan := p.Prune(ctx, *r, Options{DryRun: true, Erase: options.Erase, Source: options.Source})
	return plan.Err != nil || plan.Files+plan.Versions > 0 || len(plan.StillHeld) > 0
}

func describeKin(r, kin *replica.Replica, reason string) string {
	return fmt.Sprintf("the replica %s (%s, with receipts in %s) is of the same table or has had one of its names, and was not erased; "+
		"to take it in, run %s", kin.Name, kin.State, kin.Folder(), eraseCommand(reason, r.Name.String(), kin.Name.String()))
}
