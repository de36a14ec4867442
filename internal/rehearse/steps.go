package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/audit"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/scan"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
)

// step is one check of a rehearsal. Its detail is shown only if it passes.
type step struct {
	name string
	// policy is that of the job whose rights it needs.
	policy policy
	// optional says that the later steps can do without it.
	optional bool
	run      func(*rehearsal, context.Context) (detail string, _ error)
}

var steps = []step{
	{name: "destination.files", policy: replicator, run: (*rehearsal).tryDestination},
	{name: "source.files", policy: sourceRehearsal, run: (*rehearsal).trySource},
	{name: "create", policy: sourceRehearsal, run: (*rehearsal).create},
	{name: "destination.uploads", policy: replicator, run: (*rehearsal).uploadToDestination, optional: true},
	{name: "source.uploads", policy: sourceFailback, run: (*rehearsal).uploadToSource, optional: true},
	{name: "sync", policy: replicator, run: (*rehearsal).sync},
	{name: "commit", policy: replicator, run: (*rehearsal).commitAndSync},
	{name: "verify", policy: auditor, run: (*rehearsal).verify, optional: true},
	{name: "drill", policy: driller, run: (*rehearsal).drill, optional: true},
	{name: "restore", policy: promoter, run: (*rehearsal).restoreAside, optional: true},
	{name: "restore-in-place", policy: promoter, run: (*rehearsal).restoreInPlace, optional: true},
	{name: "release", policy: promoter, run: (*rehearsal).release},
	{name: "promote", policy: promoter, run: (*rehearsal).promote},
	{name: "write", policy: promoter, run: (*rehearsal).writeToPromoted},
	{name: "strand", policy: sourceFailback, run: (*rehearsal).strand},
	{name: "failback", policy: failbacker, run: (*rehearsal).failBack},
	{name: "finish", policy: failbacker, run: (*rehearsal).finish},
	{name: "sync-again", policy: replicator, run: (*rehearsal).commitAndSync},
	{name: "prune", policy: pruner, run: (*rehearsal).prune},
}

// runCommand runs one of the program's commands on the table, and fails unless that passes.
func runCommand[T any, R interface {
	*T
	app.Result
}](ctx context.Context, r *rehearsal, command app.Command[R]) (R, error) {
	command.Args = []string{r.table.Source.String()}
	output, err := app.Run(ctx, r.link, command)
	if len(output.Tables) != 1 {
		return new(T), cmp.Or(err, fmt.Errorf("the command gave %d results for one table", len(output.Tables)))
	}
	r.noteWarnings(output.Tables[0].Common().Warnings)
	return output.Tables[0], cmp.Or(err, output.Failure())
}

func (r *rehearsal) create(ctx context.Context) (string, error) {
	definition := scan.Definition{Location: r.report.Location, Schema: iceberg.NewSchema(0, columns...)}
	table, err := scan.Create(ctx, r.sourceFiles, r.link.Source.Catalog, r.table.Source, definition)
	count := r.plan.largeFile / largeRow
	if err == nil {
		err = r.appendTo(ctx, table, count, largeRow)
	}
	// Nessie answers a commit with another location than it then serves.
	if err == nil {
		table, err = r.load(ctx, source, r.table.Source)
	}
	if err == nil {
		err = table.Delete(ctx, iceberg.LessThanEqual(iceberg.Reference("id"), int64(deletedRows)))
	}
	if err != nil {
		return "", fmt.Errorf("at the source: %w", err)
	}
	r.rows.primary, err = r.count(ctx, source, r.table.Source, count-deletedRows)
	return fmt.Sprintf("wrote %d rows to %s in one file of %s, and deleted %d of them",
		count, r.table.Source, humanize.IBytes(uint64(r.plan.largeFile)), deletedRows), err
}

func (r *rehearsal) sync(ctx context.Context) (string, error) {
	choice, err := r.link.Selector.Choose(ctx, r.link.Source.Catalog, nil)
	if err != nil {
		return "", err
	}
	results := r.link.Engine.SyncAll(ctx, choice, false, nil)
	for _, result := range results {
		if result.Err != nil {
			return "", result.Err
		}
		r.noteWarnings(result.Warnings)
	}
	if err := r.expectReplica(ctx); err != nil {
		return "", err
	}
	if r.rows.firstSnapshot == nil {
		r.rows.first, r.rows.firstSnapshot = r.rows.primary, results[0].Point.SnapshotID
	}
	work := results[0].Totals
	return fmt.Sprintf("copied %s (%s); the replica has the source's %d rows",
		english.Plural(int(work.Copied), "file", ""), humanize.IBytes(uint64(work.BytesCopied)), r.rows.primary.Rows), nil
}

func (r *rehearsal) commitAndSync(ctx context.Context) (detail string, err error) {
	if r.rows.primary, err = r.commitTo(ctx, source, r.rows.primary); err != nil {
		return "", err
	}
	detail, err = r.sync(ctx)
	return fmt.Sprintf("added %d rows at the source, and %s", smallCommit, detail), err
}

func (r *rehearsal) verify(ctx context.Context) (string, error) {
	link := r.link
	verified, _, err := audit.Run(ctx, audit.Job{
		Source: link.Source, Destination: link.Destination, Pool: link.Pool, Config: link.Config, Selector: link.Selector,
		Options: audit.Options{Tables: []string{r.table.Source.String()}, Level: audit.Rows},
	})
	if err != nil || verified.Verdict == report.Pass {
		return "every file matches its receipt, and every row the source's", err
	}
	reasons := []string{verified.Error}
	for _, table := range verified.Tables {
		reasons = append(reasons, table.Error, explain(table.Details))
	}
	return "", fmt.Errorf("the verdict is %s: %s", verified.Verdict, strings.TrimSpace(strings.Join(reasons, " ")))
}

func explain(details report.Details) string {
	var reasons []string
	for _, finding := range details.Findings {
		reasons = append(reasons, finding.Message)
	}
	return strings.Join(append(reasons, details.NotChecked...), "; ")
}

func (r *rehearsal) drill(ctx context.Context) (string, error) {
	result, err := runCommand(ctx, r, r.link.Drill(false))
	switch {
	case result.Verdict == report.Incomplete:
		return "", limit{
			errors.New("a drill here is incomplete: " + explain(result.Details)), "prove the replicas with `icemirror verify --level rows`",
		}
	case err != nil && result.Error == "":
		return "", fmt.Errorf("%w: %s", err, explain(result.Details))
	case err != nil:
		return "", err
	}
	return "a clone was read, written to and removed, and the replica is as it was", r.expectReplica(ctx)
}

func (r *rehearsal) restoredName() catalog.Name {
	return catalog.Name{Namespace: r.table.Destination.Namespace, Table: string(r.id) + "_restored"}
}

func (r *rehearsal) restoreAside(ctx context.Context) (string, error) {
	return r.restore(ctx, r.restoredName(), r.restoredName().String())
}

func (r *rehearsal) restoreInPlace(ctx context.Context) (string, error) {
	return r.restore(ctx, r.table.Destination, "")
}

func (r *rehearsal) restore(ctx context.Context, name catalog.Name, as string) (string, error) {
	_, err := runCommand(ctx, r, r.link.Restore(recovery.Restorer{Snapshot: r.rows.firstSnapshot, As: as}))
	if err != nil && mentions(err, catalog.ErrUnsupported) {
		return "", limit{err, "this catalog cannot restore in this way; use the other of `restore --as` and a restore in place"}
	} else if err != nil {
		return "", err
	}
	err = r.expect(ctx, destination, name, r.rows.first)
	return fmt.Sprintf("%s has the %d rows of the first recovery point", name, r.rows.first.Rows), err
}

func (r *rehearsal) release(ctx context.Context) (string, error) {
	if _, err := runCommand(ctx, r, r.link.Release(recovery.Releaser{})); err != nil {
		return "", err
	}
	_, err := r.sync(ctx)
	return fmt.Sprintf("the replica follows the source, and has its %d rows", r.rows.primary.Rows), err
}

func (r *rehearsal) promote(ctx context.Context) (string, error) {
	command := r.link.Promote(recovery.Promoter{})
	// As in an outage.
	command.NoSource = replica.ErrNotAsked
	if _, err := runCommand(ctx, r, command); err != nil {
		return "", err
	}
	return fmt.Sprintf("the replica is a primary, with %d rows", r.rows.primary.Rows), r.expectReplica(ctx)
}

func (r *rehearsal) writeToPromoted(ctx context.Context) (_ string, err error) {
	r.rows.stranded = r.rows.primary
	r.rows.primary, err = r.commitTo(ctx, destination, r.rows.primary)
	return fmt.Sprintf("added %d rows to the promoted table", smallCommit), err
}

func (r *rehearsal) strand(ctx context.Context) (_ string, err error) {
	r.rows.stranded, err = r.commitTo(ctx, source, r.rows.stranded)
	return fmt.Sprintf("added %d other rows to the old primary, as a writer would that was not stopped", smallCommit), err
}

func (r *rehearsal) failBack(ctx context.Context) (string, error) {
	kept, err := r.runFailback(ctx, failback.Options{})
	return fmt.Sprintf("the source has the promoted table's %d rows, and its own last commit is kept in %s", r.rows.primary.Rows, kept), err
}

func (r *rehearsal) finish(ctx context.Context) (string, error) {
	if _, err := r.runFailback(ctx, failback.Options{Finish: true}); err != nil {
		return "", err
	}
	return "the source is the primary again, and both sides have the same rows", r.expectReplica(ctx)
}

// runFailback runs a failback, checks the rows of the old primary and of the stranded table, and returns the latter's name.
func (r *rehearsal) runFailback(ctx context.Context, options failback.Options) (kept catalog.Name, _ error) {
	result, err := runCommand(ctx, r, r.link.Failback(options))
	if err != nil {
		return kept, err
	}
	if len(result.Stranded) != 1 {
		return kept, wrongRows("the source had one commit that the promoted table lacks, and %d tables were set aside: %s",
			len(result.Stranded), strings.Join(result.Warnings, "; "))
	}
	if kept, err = catalog.ParseName(result.Stranded[0].Table); err != nil {
		return kept, err
	}
	return kept, errors.Join(r.expect(ctx, source, r.table.Source, r.rows.primary), r.expect(ctx, source, kept, r.rows.stranded))
}

func (r *rehearsal) prune(ctx context.Context) (string, error) {
	result, err := runCommand(ctx, r, r.link.Prune(""))
	if err != nil {
		return "", err
	}
	if result.PointsRemoved == 0 {
		return "", fmt.Errorf("no recovery point was removed, though all but the last had lapsed: %s",
			strings.Join(append(result.Warnings, result.Skipped), "; "))
	}
	err = r.expectReplica(ctx)
	if err == nil && r.passed("restore") {
		err = r.expect(ctx, destination, r.restoredName(), r.rows.first)
	}
	return fmt.Sprintf("removed %s and %s, and no row that is kept",
		english.Plural(result.PointsRemoved, "recovery point", ""), english.Plural(int(result.Files), "file", "")), err
}
