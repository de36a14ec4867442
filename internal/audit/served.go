package audit

import (
	"context"
	"fmt"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
)

// checkServed holds what the catalog sends to engines against the file that it points at, which is what all else checks.
func (t *table) checkServed(ctx context.Context) error {
	r := t.replica
	describer, serves := t.Destination.Catalog.(catalog.Describer)
	if !serves || !r.InCatalog() {
		return nil
	}
	served, err := describer.Describe(ctx, r.Name)
	if err != nil {
		return fmt.Errorf("destination catalog: %w", err)
	}
	if !served.Same(*r.Pointer) {
		// The pass that moved it has compared the two.
		return nil
	}
	if err := metadata.Serves(r.Document.JSON, served.Metadata); err != nil {
		what := fmt.Sprintf("the catalog points at it, and serves engines something else: %v", err)
		t.addFindings([]check.Finding{{Kind: check.Differs, File: served.Location, What: what}}, false)
	}
	return nil
}

// checkCatalogIsCurrent is silent in a rewind, where judgeState holds the catalog against the receipts of that time.
func (t *table) checkCatalogIsCurrent(ctx context.Context) {
	if t.goesBack() {
		return
	}
	stale, err := t.Destination.StaleCatalog(ctx, t.replica)
	t.fail(err)
	if stale != "" {
		t.entry.Findings = append(t.entry.Findings, report.Finding{Severity: report.Problem, Code: replica.StaleCatalogCode, Message: stale})
	}
	if !t.replica.State.IsFullyPromoted() {
		return
	}
	// Only a notice, since the file may be of a commit that failed, or that is under way.
	if lost, err := t.Destination.LostCommit(ctx, t.replica); err != nil {
		t.skip("Whether the catalog has lost commits to the promoted table: %v.", err)
	} else if lost != nil {
		t.notice(replica.StaleCatalogCode, lost.Pointer.Location, t.replica.DescribeLost(lost))
	}
}

// checkView gives notices and no problems, since only an engine knows for sure what SQL means.
func (t *table) checkView(ctx context.Context) {
	if !t.replica.InCatalog() || t.promoted() {
		return
	}
	var source replica.Document
	if t.current != nil {
		source = t.current.Document
	}
	for _, fault := range t.Destination.ViewFaults(ctx, t.replica.Document, source) {
		t.notice(fault.Code, "", fault.String())
	}
}
