package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/state"
)

// attempts bounds how often a replica is checked again because it moved meanwhile.
const attempts = 3

// table is the verification of one replica.
type table struct {
	*run
	replica *replica.Replica
	lane    *transfer.Lane
	// source is nil if it cannot be compared with. Current is nil also if it is another table now.
	source  *check.Source
	current *current
	// unsupported is why current cannot be replicated, if it cannot.
	unsupported error
	entry       report.Table
	older       olderVersions
	// registered says that this run gave it back to the catalog, and registerErr why it could not.
	registered  bool
	registerErr error
	// movedForward says that this run took the catalog from an earlier version to the last.
	movedForward bool
}

func (t *table) verify(ctx context.Context) {
	t.lane = t.Pool.Lane(t.replica.Settings.Priority)
	t.repairFromVersions(ctx)
	for attempt := 1; ; attempt++ {
		// Other tables may have taken hours since the replica was found.
		if ctx.Err() == nil {
			t.Destination.Inspect(ctx, t.replica)
			t.register(ctx)
		}
		t.entry = report.Table{Name: t.replica.Name.String(), Source: t.replica.Source.String(), Verdict: report.Pass}
		if settled := t.examine(ctx, attempt == attempts); settled {
			break
		}
	}
	if ctx.Err() != nil {
		t.entry.Verdict, t.entry.Error = report.Interrupted, ""
	}
}

// forget lets go of both sides' metadata, which the rest of the run has no use for.
func (t *table) forget() {
	t.replica.Forget()
	t.source, t.current = nil, nil
}

// examine reports false if what it found may be the work of a pass or a prune that ran meanwhile.
func (t *table) examine(ctx context.Context, last bool) (settled bool) {
	t.entry.Identity = report.Identify(t.replica.Summary(), t.replica.Point)
	if t.replica.State == replica.NoReplica || errors.Is(t.replica.Err, replica.ErrInOtherFailback) {
		t.incomplete("Anything: %v.", t.replica.Refusal())
		return true
	}
	t.tellRewind()
	t.tellRegistration()
	t.tellOlderVersions()
	t.checkReceipts(ctx)
	t.judgeState()
	t.checkCatalogIsCurrent(ctx)
	t.lookAtSource(ctx)
	pointer := t.pointer()
	if pointer == nil {
		t.fail(t.unexplained())
		return true
	}
	result, err := t.check(ctx, *pointer)
	if !last && (errors.Is(err, check.ErrPruned) || len(result.Findings) > 0 && t.moved(ctx)) {
		return false
	}
	if t.Repair && len(result.Findings) > 0 {
		result, err = t.repair(ctx, *pointer, result, err)
	}
	t.record(*pointer, result)
	t.fail(cmp.Or(err, t.unexplained(), t.checkServed(ctx)))
	if t.Repair && !t.blamesCurrentVersion() && t.entry.Error == "" && t.obstacle(result) == nil {
		t.fail(t.repairEarlier(ctx, result))
		t.fail(t.repairEarlierPoints(ctx))
	}
	if t.Level == Rows {
		t.scanRows(ctx, *pointer, result)
	}
	t.checkView(ctx)
	t.carryDamage(result)
	t.checkLocks(ctx)
	return true
}

func (t *table) ledgerDamaged() bool { return errors.Is(t.replica.Err, state.ErrDamaged) }

func (t *table) promoted() bool {
	return t.replica.State.IsPromoted() || t.replica.Summary().Promoted != nil
}

// unexplained is what kept the replica from being inspected, unless a finding says why.
func (t *table) unexplained() error {
	if t.problem() != nil {
		return nil
	}
	return t.replica.Err
}

// pointer is the version to check: the catalog's if it is this replica's, and otherwise the last that was published.
func (t *table) pointer() *catalog.Pointer {
	if !t.catalogIsLater() && (t.replica.InCatalog() || t.replica.Pointer != nil && t.replica.Err != nil) {
		return t.replica.Pointer
	}
	if t.replica.Point != nil {
		return &catalog.Pointer{Location: t.replica.Point.Metadata}
	}
	return nil
}

func (t *table) moved(ctx context.Context) bool {
	now, err := t.Destination.Catalog.Load(ctx, t.replica.Name)
	return err == nil && (t.replica.Pointer == nil || !now.Same(*t.replica.Pointer))
}

func (t *table) check(ctx context.Context, pointer catalog.Pointer) (check.Result, error) {
	tracker := t.Display.Track(t.entry.Name)
	defer tracker.Close()
	request := check.Request{
		Store: t.Destination.Store, Keys: t.Destination.Keys, Ledger: t.replica.Ledger, Pointer: pointer, Source: t.source,
		Lane: t.lane, Content: t.share(), Seed: t.Seed, Progress: tracker, SkipLog: t.Destination.Managed(),
		Suspects: t.suspects(),
	}
	// The properties of any other version may have been edited in memory, to recognise it.
	if t.replica.AtPoint {
		request.Known = check.Metadata{JSON: t.replica.Document.JSON, Table: t.replica.Document.Table}
	}
	if t.Hasher != nil {
		request.Elsewhere = t.Hasher(tracker)
	}
	// Receipts that were read in part would make sound files look unrecorded.
	if t.replica.Err != nil && t.replica.Refresh(ctx) != nil {
		request.Ledger = nil
	}
	return check.Version(ctx, request)
}

// suspects are the files to read whatever the level.
func (t *table) suspects() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.standing().Suspects(), t.older.unmended))))
}

func (t *table) checkReceipts(ctx context.Context) {
	anchor := t.anchors.heads[report.Identify(t.replica.Summary(), nil).Key()]
	findings, read, err := check.Receipts(ctx, check.Audit{Store: t.Destination.Store, Ledger: t.replica.Ledger, Lane: t.lane, Anchor: anchor})
	// A head that was not checked must not become the next run's anchor.
	if err != nil || t.ledgerDamaged() {
		t.entry.Identity.ReceiptsHead, t.entry.Identity.ReceiptsDigest = anchor.Number, anchor.Digest
	}
	if file, named := errors.AsType[*ledger.FileError](t.replica.Err); named && t.ledgerDamaged() && len(findings) == 0 {
		findings = append(findings, check.Finding{Kind: check.BadReceipt, File: file.Path, What: "it is " + file.Err.Error()})
	}
	t.addFindings(findings, false)
	t.fail(err)
	t.entry.Facts = append(t.entry.Facts, report.Fact{Label: "Receipts read", Value: fmt.Sprint(read)})
	if err := t.anchors.err; err != nil {
		t.skip("The receipts against the last report, which could not be read: %v.", err)
	}
}

func (t *table) judgeState() {
	say := func(severity report.Severity, code, message string) {
		finding := report.Finding{Severity: severity, Code: code, Message: message}
		if t.replica.Pointer != nil {
			finding.Path = t.replica.Pointer.Location
		}
		t.entry.Findings = append(t.entry.Findings, finding)
	}
	if t.catalogIsLater() {
		say(report.Problem, string(replica.Diverged), t.wayBackInCatalog())
		return
	}
	if t.catalogIsEarlier() {
		say(report.Problem, string(replica.Diverged), t.wayForwardInCatalog())
	}
	switch state := t.replica.State; state {
	case replica.Promoted, replica.FailingBack, replica.PromotedByHand:
		say(report.Notice, "promoted", "the table was promoted, so it was checked by itself and not against its former source")
	case replica.Promoting, replica.Finishing:
		t.incomplete("Anything against the source: %v.", t.replica.Refusal())
	case replica.Unregistered:
		if t.previews() {
			break
		}
		say(report.Problem, string(state), t.replica.Refusal().Error()+"; if it was dropped on purpose, leave it out of tables")
	case replica.Diverged, replica.Replaced:
		say(report.Problem, string(state), t.replica.Refusal().Error())
	case replica.NameTaken:
		say(report.Problem, string(replica.Replaced), t.replica.Refusal().Error())
	case replica.PromotedLost:
		say(report.Problem, string(replica.Unregistered), t.replica.Refusal().Error())
	case replica.Seeding:
		if t.replica.Summary().Origin == nil {
			t.incomplete("Anything: the replica has no receipts, so it was removed or its first copy never began.")
		} else {
			t.incomplete("Anything: the first copy has not been published yet.")
		}
	default:
	}
	if hold := t.replica.Summary().Hold; hold != nil {
		say(report.Notice, "held", "replication is on hold: "+hold.Reason)
	}
}
