package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
)

// A source that is down is often silent, and requests to it are retried for minutes.
const (
	sourceTimeout = 30 * time.Second
	surveyTimeout = 5 * time.Minute
)

func (r *run) surveySource(ctx context.Context) {
	if r.Offline {
		return
	}
	source := r.Source.Catalog
	probe, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	if _, err := source.Namespaces(probe); err != nil {
		r.sourceErr = fmt.Errorf("the source cannot be reached, so the replicas were checked by themselves, as --offline would: %w", err)
		return
	}
	ctx, cancel = context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	var err error
	if r.survey, err = r.Selector.Survey(ctx, source); err != nil {
		r.notChecked("Coverage of the parts of the source's catalog that could not be listed: %v.", err)
	}
	r.sourceNames = map[string]bool{}
	for _, entry := range r.survey {
		r.sourceNames[entry.Name.String()] = true
	}
}

func (r *run) online() bool { return !r.Offline && r.sourceErr == nil }

// current is a source table as it is now.
type current struct {
	replica.Document
	pointer  catalog.Pointer
	observed time.Time
}

func (r *run) readCurrent(ctx context.Context, name catalog.Name) (*current, error) {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	pointer, err := r.Source.Catalog.Load(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("source catalog: %w", err)
	}
	now := &current{pointer: pointer, observed: time.Now()}
	if now.Document, err = r.Source.Read(ctx, name, pointer); err != nil {
		return nil, err
	}
	return now, nil
}

// lookAtSource measures the lag, and readies the source for comparing if it answers.
func (t *table) lookAtSource(ctx context.Context) {
	rpo := t.replica.Settings.RPO
	t.source, t.current, t.unsupported = nil, nil, nil
	switch {
	case t.promoted():
		t.entry.Lag = report.UnknownLag("the table was promoted, and follows no source", rpo)
		return
	case t.Offline:
		t.entry.Lag = report.UnknownLag("the source was not consulted", rpo)
		return
	case t.sourceErr != nil:
		t.entry.Lag = report.UnknownLag("the source cannot be reached", rpo)
		t.incomplete("Anything against the source: it cannot be reached.")
		return
	}
	now, err := t.readCurrent(ctx, t.replica.Source)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		t.entry.Lag = report.UnknownLag("the source's table cannot be read", rpo)
		t.fail(err)
		return
	}
	t.source = &check.Source{Access: t.Source.AccessTo(t.replica.Source)}
	if now == nil {
		t.entry.Lag = report.UnknownLag("the source's catalog no longer has the table", rpo)
		return
	}
	t.source.Current = check.Metadata{JSON: now.JSON, Table: now.Table}
	point, origin := t.replica.Point, t.replica.Summary().Origin
	switch {
	case origin == nil || t.ledgerDamaged():
		t.entry.Lag = report.UnknownLag("the receipts cannot be used", rpo)
		return
	case now.Is(origin):
		t.current, t.unsupported = now, now.Replicable()
	default:
		point = nil
	}
	gap := now.GapTo(point)
	if gap.Clock != "" {
		t.notice("clock", "", gap.Clock)
	}
	since := replica.Earliest(gap.Since, replica.AheadOfCutSince(t.replica.Ledger, t.replica.Settings.Group))
	t.entry.Lag = report.LagSince(since, rpo, now.observed)
}
