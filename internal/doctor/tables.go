package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/replication/filecopy"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/state"
)

// lookUp asks the destination catalog for a name under the timeout, which a dry run lacks.
func (e *exam) lookUp(ctx context.Context, name catalog.Name) error {
	if _, err := (timedCatalog{e.Engine.Destination.Catalog, e}).Load(ctx, name); !errors.Is(err, catalog.ErrNotFound) &&
		!errors.Is(err, catalog.ErrHidden) {
		return err
	}
	return nil
}

// checkTables reports each table that a pass would refuse, and the work that the rest would take.
func (e *exam) checkTables(ctx context.Context, choice selection.Choice, samples []sample, hasDestination bool) {
	results := replication.Unselectable(choice)
	if hasDestination {
		results = append(results, e.plan(ctx, samples)...)
	} else {
		for _, s := range samples {
			if s.err != nil {
				results = append(results, failure(s, s.err))
			}
		}
	}
	slices.SortStableFunc(results, func(a, b replication.Result) int { return cmp.Compare(a.Table, b.Table) })
	var work filecopy.Totals
	ready := 0
	for _, result := range results {
		for _, warning := range result.Warnings {
			e.add(Finding{"table", Warning, result.Table, warning, result.Advice[warning]})
		}
		switch {
		case result.Err == nil:
			work.Add(result.Totals)
			ready++
		case result.Status == replication.Promoted:
			e.add(Finding{"table", Warning, result.Table, result.Err.Error(), "fail back, or " + exclusion(result.Table)})
		case errors.Is(result.Err, errNotTried):
			e.add(Finding{"table", Skipped, result.Table, result.Err.Error(), ""})
		default:
			e.add(Finding{"table", Failed, result.Table, result.Err.Error(), e.tableAdvice(result)})
		}
	}
	switch {
	case !hasDestination:
		e.skip("without the destination, no sync can be planned", "tables")
	case ready == 0:
		e.note("tables", Failed, "nothing would be replicated", "see to the tables above, or select others with tables")
	default:
		e.note("tables", OK, fmt.Sprintf("%d of %d can be replicated; a sync would copy %s (%s) and rewrite %d", ready, len(results),
			english.Plural(int(work.Copied), "file", ""), humanize.IBytes(uint64(work.BytesCopied)), work.Rewritten), "")
	}
}

func failure(s sample, err error) replication.Result {
	return replication.Result{Table: s.Source.String(), Status: replication.Failed, Err: err}
}

// plan adds to a dry run what only a real pass would meet: a data file, and new names that clash with each other.
func (e *exam) plan(ctx context.Context, samples []sample) (results []replication.Result) {
	refusals := e.refusals(ctx, samples)
	var planned selection.Choice
	unread := map[string]error{}
	for i, s := range samples {
		if refusals[i] != nil {
			results = append(results, failure(s, refusals[i]))
		} else {
			planned.Tables = append(planned.Tables, s.Table)
			unread[s.Source.String()] = s.err
		}
	}
	for _, result := range e.Engine.SyncAll(ctx, planned, true, nil) {
		if err := unread[result.Table]; result.Err == nil && err != nil {
			result.Status, result.Err = replication.Failed, err
		}
		results = append(results, result)
	}
	return results
}

// refusals gives, for each sample, the reason why it is not worth planning, if any.
func (e *exam) refusals(ctx context.Context, samples []sample) []error {
	refusals := make([]error, len(samples))
	foldsCase := slices.Contains([]string{"glue", "hive"}, e.Config.Destination.Catalog["type"])
	taken := map[string]catalog.Name{}
	var toLookUp []int
	for i, s := range samples {
		folded := strings.ToLower(s.Destination.String())
		switch rival, clash := taken[folded]; {
		case s.unanswered():
			refusals[i] = s.err
		case clash && foldsCase:
			refusals[i] = fmt.Errorf("its name is %w: the destination catalog ignores case, "+
				"and %s would have the same one; give it another with `as`", catalog.ErrUnsupported, rival)
		default:
			toLookUp = append(toLookUp, i)
		}
		taken[folded] = s.Source
	}
	parallel.Each(tablesAtOnce, toLookUp, func(i int) {
		if err := e.lookUp(ctx, samples[i].Destination); err != nil {
			refusals[i] = fmt.Errorf("%w: %w", errDestinationCatalog, err)
		}
	})
	return refusals
}

func exclusion(table string) string {
	return fmt.Sprintf("leave it out, by adding %q to tables", "!"+table)
}

func (e *exam) tableAdvice(result replication.Result) string {
	err := result.Err
	refused, outOfReach := errors.AsType[*scope.RefusedError](err)
	switch {
	case result.Status == replication.Held:
		return "make sure that the change at the source was meant, then run `icemirror release " + replica.Argument(result.Table) + "`"
	case result.Status == replication.Diverged:
		return "decide which side is right, and do as the message says; until then icemirror leaves the table alone"
	case errors.Is(err, replica.ErrUnreadable):
		return "the replica is damaged, not the source: run `icemirror verify --repair`, " +
			"with `--as-of TIME` after an attack (docs/guides/runbook.md)"
	case errors.Is(err, state.ErrDamaged), errors.Is(err, replica.ErrReceiptsGone):
		return "the replica's records are damaged, not the source: " +
			"if the bucket keeps versions, run `icemirror verify --repair --as-of TIME` " +
			"with a time at which they were whole; otherwise `icemirror verify --repair` says what can be mended"
	case outOfReach && len(refused.Roots) > 0:
		return "add to source.allow: " + strings.Join(refused.Roots, ", ")
	case errors.Is(err, selection.ErrNoMatch):
		return e.adviceOnNoMatch()
	case errors.Is(err, keyring.ErrKey):
		return "give each side a kms section whose credentials may use its key, " +
			"as docs/reference/encryption.md shows, or " + exclusion(result.Table)
	case errors.Is(err, limit.ErrExceeded):
		return "bring it within the limit, which docs/reference/limits.md describes, or " + exclusion(result.Table)
	case errors.Is(err, store.ErrArchived):
		return "restore the table's files from the archive tier"
	case errors.Is(err, catalog.ErrUnsupported):
		return "use a name or a catalog that can hold it, or " + exclusion(result.Table)
	case errors.Is(err, errDestinationCatalog):
		return destinationCatalog("loading tables").on(err)
	case errors.Is(err, catalog.ErrDenied), errors.Is(err, selection.ErrUnseen):
		return sourceCatalog.on(err)
	case errors.Is(err, store.ErrDenied), errors.Is(err, store.ErrTransient), errors.Is(err, errNoAnswer):
		return sourceAdvice(err)
	case errors.As(err, new(*replica.UnsupportedError)):
		return exclusion(result.Table)
	}
	return "repair it at the source, say with source.read-from where its files have moved to, or " + exclusion(result.Table)
}
