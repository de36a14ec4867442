// Package doctor finds out, before anything is copied, what would stop replication.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/store"
)

// Status is how a check ended.
type Status string

// The statuses. Only Failed stands in the way of replication.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Finding is one result of a check. A warning or a failure always has a Fix.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Table  string `json:"table,omitempty"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Doctor examines one config.
type Doctor struct {
	Config   *config.Config
	Warnings []config.Warning
	// Engine should have a temporary index, so that the state file can be looked at as it is.
	Engine   *replication.Engine
	Selector *selection.Selector
	// Grants opens the grants of "source" or "destination". It gives nil for a catalog that has none which icemirror knows.
	Grants func(ctx context.Context, side string) (access.Service, error)
	// Timeout bounds each probe, but not the planning of a table, which takes as long as its metadata is large.
	Timeout time.Duration
	// ReadOnly leaves out the checks that write to the destination.
	ReadOnly bool
	// Report is told of each finding as it is made, with the config's secrets hidden.
	Report func(Finding)
}

// exam holds the state of one Run.
type exam struct {
	Doctor
	redactor *config.Redactor
	findings []Finding
}

// Run makes every check that the earlier ones leave possible. It never writes to the source.
func (d Doctor) Run(ctx context.Context) {
	e := &exam{Doctor: d, redactor: d.Config.Redactor()}
	e.checkConfig()
	e.checkState()
	e.checkSigningKey()
	e.checkListen()
	e.checkHooks()

	// Side by side, so that dead endpoints cost one timeout and not three.
	storeReach, catalogReach := make(chan error, 1), make(chan error, 1)
	go func() { storeReach <- e.withTimeout(ctx, e.reachStore) }()
	go func() { catalogReach <- e.withTimeout(ctx, e.reachCatalog) }()
	choice, listed := e.listSource(ctx)
	samples := e.readSource(ctx, choice.Tables)
	apart := e.checkOverlap(samples)
	hasStore := e.judge("destination.storage", <-storeReach, "listed "+e.Engine.Destination.Warehouse, Failed,
		advice{"destination.storage", "listing and reading in the warehouse"})
	hasCatalog := e.judge("destination.catalog", <-catalogReach, "it answers", Failed, advice{"destination.catalog", "loading tables"})

	if hasCatalog {
		e.checkDestinationName(ctx)
	}

	switch {
	case d.ReadOnly:
		e.skipWrites(ctx, hasCatalog, "--read-only was given")
	case !apart:
		e.skipWrites(ctx, hasCatalog, "a write could land in a source table")
	case !hasStore:
		e.skipWrites(ctx, hasCatalog, "the warehouse cannot be listed")
	default:
		e.checkWrites(ctx, hasCatalog, choice.Tables)
	}
	if hasStore {
		e.checkRehearsals(ctx)
	}
	if hasStore && hasCatalog {
		e.checkSafety(ctx)
	}
	if listed {
		e.checkProtocol(ctx, "source", e.Engine.Source.Catalog, samples)
	}
	if hasCatalog {
		e.checkProtocol(ctx, "destination", e.Engine.Destination.Catalog, samples)
	}
	e.checkRecovery(ctx, samples)
	e.checkGrants(ctx)
	if hasCatalog {
		e.checkMaintenance(ctx, choice.Tables)
		e.checkDefaultGrants(ctx, choice.Tables)
	}
	if listed {
		e.checkPolling(ctx, choice.Tables, hasCatalog)
		e.checkTables(ctx, choice, samples, hasStore && hasCatalog)
		e.checkViews(ctx, samples)
	} else {
		e.note("tables", Skipped, "the source catalog cannot be listed", "")
	}
}

func (e *exam) note(check string, status Status, detail, fix string) {
	e.add(Finding{Check: check, Status: status, Detail: detail, Fix: fix})
}

func (e *exam) add(finding Finding) {
	finding.Detail, finding.Fix = e.redactor.Redact(finding.Detail), e.redactor.Redact(finding.Fix)
	e.findings = append(e.findings, finding)
	e.Report(finding)
}

// judge reports a probe's outcome, as passed or with the status otherwise, and returns whether it passed.
func (e *exam) judge(check string, err error, passed string, otherwise Status, about advice) bool {
	if err != nil {
		e.note(check, otherwise, err.Error(), about.on(err))
	} else {
		e.note(check, OK, passed, "")
	}
	return err == nil
}

var errNoAnswer = errors.New("no answer")

// withTimeout gives a probe the timeout.
func (e *exam) withTimeout(ctx context.Context, probe func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	err := probe(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w in %s: %w", errNoAnswer, e.Timeout, err)
	}
	return err
}

// fetch is withTimeout, for a probe that has a result.
func fetch[T any](ctx context.Context, e *exam, probe func(context.Context) (T, error)) (value T, err error) {
	err = e.withTimeout(ctx, func(ctx context.Context) (err error) {
		value, err = probe(ctx)
		return err
	})
	return value, err
}

// advice is the part of the config behind a probe, and the permission that the probe needs.
type advice struct{ section, permission string }

func (a advice) on(err error) string {
	switch {
	case errors.Is(err, store.ErrDenied), errors.Is(err, catalog.ErrDenied):
		return fmt.Sprintf("check the credentials of %s, and allow them %s; "+
			"docs/reference/rights.md has a policy for each job", a.section, a.permission)
	case errors.Is(err, errNoAnswer), errors.Is(err, store.ErrTransient):
		return fmt.Sprintf("check the address and region in %s, and the network and proxy; if it is only slow, raise --timeout", a.section)
	}
	return fmt.Sprintf("check the settings in %s, and that they allow %s", a.section, a.permission)
}
