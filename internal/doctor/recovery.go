package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

// job is a part of a recovery, and the name of the check that says whether the set-up could do it.
type job string

const (
	drillJob    job = "drill"
	promoteJob  job = "promote"
	failbackJob job = "failback"
)

// obstacle is one reason why a job could not be done. It is only a warning, since replication goes on.
type obstacle struct {
	job      job
	why, fix string
}

var publishChecks = []string{
	"destination.storage", "destination.catalog", "destination.write", "destination.read", "destination.create-only", "destination.swap",
}

// jobs gives the earlier checks that each job rests on, and what is said of it if nothing is in its way.
var jobs = []struct {
	job    job
	needs  []string
	status Status
	detail string
}{
	{drillJob, slices.Concat(publishChecks, []string{"destination.create", "destination.drop"}),
		OK, "these credentials can register a clone, write to it and remove it"},
	{promoteJob, publishChecks,
		OK, "these credentials can write receipts and move a replica's pointer"},
	{failbackJob, slices.Concat(publishChecks, []string{"source.catalog", "source.storage"}),
		Skipped, "nothing that reading shows is in its way; only `icemirror doctor --rehearse NAMESPACE` tries writing to the source"},
}

// checkRecovery says which of the jobs this set-up could not do.
func (e *exam) checkRecovery(ctx context.Context, samples []sample) {
	obstacles := slices.Concat(e.cloneObstacles(ctx, samples), e.sourceObstacles(ctx, samples))
	for _, j := range jobs {
		in := slices.DeleteFunc(slices.Clone(obstacles), func(o obstacle) bool { return o.job != j.job })
		// Later checks fail for the same cause, so only the first is named.
		if failed, found := e.firstOf(j.needs, Failed, Warning); found {
			in = slices.Insert(in, 0, obstacle{j.job, failed.Check + " did not pass", failed.Fix})
		}
		for _, o := range in {
			e.note(string(j.job), Warning, "could not be done: "+o.why, o.fix)
		}
		if len(in) > 0 {
			continue
		}
		if untried, found := e.firstOf(j.needs, Skipped); found {
			e.skip(untried.Check+" was not tried: "+untried.Detail, string(j.job))
		} else {
			e.note(string(j.job), j.status, j.detail, "")
		}
	}
}

func (e *exam) firstOf(checks []string, statuses ...Status) (Finding, bool) {
	for _, finding := range e.findings {
		if slices.Contains(checks, finding.Check) && slices.Contains(statuses, finding.Status) {
			return finding, true
		}
	}
	return Finding{}, false
}

// cloneObstacles deletes a file that is not there, in a folder like a clone's: the policy for drills allows no other delete.
func (e *exam) cloneObstacles(ctx context.Context, samples []sample) []obstacle {
	destination := e.Engine.Destination
	if destination.Managed() {
		return []obstacle{{drillJob, "this catalog cannot drop a table and keep its files, so a drill makes no clone and ends incomplete",
			"prove the replicas with `icemirror verify --level rows`"}}
	}
	if _, wrote := e.firstOf([]string{"destination.write"}, OK); !wrote || len(samples) == 0 {
		return nil
	}
	clone := catalog.Name{Namespace: samples[0].Destination.Namespace, Table: throwawayPrefix + "clone"}
	folder := destination.FolderFor(clone, "doctor")
	destination.Expect(clone, folder)
	path := uri.Join(folder, replica.DrillSubfolder, "absent")
	err := e.withTimeout(ctx, func(ctx context.Context) error { return destination.Store.Delete(ctx, path) })
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrDenied):
		return []obstacle{{drillJob, "these credentials may not delete a clone's files",
			"run drills with the policy driller; docs/reference/rights.md has it for each cloud"}}
	}
	return []obstacle{{drillJob, err.Error(), destinationStorage("deleting a clone's files").on(err)}}
}

// sourceObstacles finds, by reading alone, what would keep a failback from writing to the source.
func (e *exam) sourceObstacles(ctx context.Context, samples []sample) (obstacles []obstacle) {
	if len(samples) == 0 {
		return nil
	}
	add := func(why, fix string) { obstacles = append(obstacles, obstacle{failbackJob, why, fix}) }
	some := func(has func(sample) bool, format, fix string) {
		if i := slices.IndexFunc(samples, has); i >= 0 {
			count := len(slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !has(s) }))
			add(fmt.Sprintf("for %s, such as %s, %s", english.Plural(count, "table", ""), samples[i].Source, format), fix)
		}
	}
	some(func(s sample) bool { return s.redirected }, "source.read-from leads to a copy that no engine writes to",
		"after a promotion, replicate to a new home with a config of its own")
	some(func(s sample) bool { return s.isReplica }, "the source is itself a replica, and would become a second primary",
		"before a failback, promote it with the config that replicates to it")
	some(func(s sample) bool { return isReadOnlyFolder(s.location) }, "this user may not write to the table's folder",
		"run failback as a user who may, on a disk that is not mounted read-only")

	source := e.Engine.Source.Catalog
	if asker, ok := source.(catalog.RightsAsker); ok {
		if err := e.withTimeout(ctx, asker.MayWrite); errors.Is(err, catalog.ErrDenied) {
			add("source.catalog may not be written to: "+err.Error(),
				"run failback as a user who has the grants that docs/reference/rights.md lists for it")
		}
	}
	if admitter, ok := source.(catalog.Admitter); ok {
		name := catalog.Name{Namespace: []string{pattern.StrandedNamespace}, Table: throwawayPrefix + "absent"}
		err := e.withTimeout(ctx, func(ctx context.Context) error { return admitter.Admit(ctx, name) })
		if errors.Is(err, catalog.ErrUnsupported) {
			add("source.catalog cannot hold a table for stranded commits: "+err.Error(),
				"failback keeps their files, and names a metadata file that you can register in another catalog")
		}
	}
	return obstacles
}
