package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

// Recorder keeps the source's grants at the destination.
type Recorder struct {
	Source      replica.Source
	Destination replica.Destination
	// Service is the source's.
	Service Service
	// DryRun writes nothing.
	DryRun bool
}

// Recording is how it went for one replica.
type Recording struct {
	// Outcome has the replica's name at the source, and a warning for what the operator should know.
	replica.Outcome
	receipts string
	// unwritten is what a dry run would have stored, if anything.
	unwritten *record
}

// Record brings the replicas' records up to date.
//
// A promoted table's record stays as it is: a source that is being rebuilt has no grants, and must not take away the destination's.
func (c Recorder) Record(ctx context.Context, replicas []*replica.Replica) []Recording {
	list := sync.OnceValues(func() (Listing, error) { return c.Service.List(ctx) })
	return replica.Map(replicas, func(r *replica.Replica) Recording {
		outcome := Recording{Outcome: replica.Outcome{Table: r.Source.String()}, receipts: r.Folder()}
		if !r.Owned || r.Point == nil || r.State.IsPromoted() || r.Allows(replica.Grant) != nil {
			return outcome
		}
		if err := c.record(ctx, r, list, &outcome); err != nil {
			outcome.Warn("the source's grants were not recorded: %v", err)
		}
		return outcome
	})
}

// errOtherTable keeps a new table's grants from reaching an old one's rows, and a drop from emptying the record.
var errOtherTable = errors.New("the source no longer has this table under its name")

func (c Recorder) record(ctx context.Context, r *replica.Replica, list func() (Listing, error), outcome *Recording) error {
	files := recordsOf(c.Destination, r)
	last, err := files.latest(ctx)
	if err != nil {
		return err
	}
	next, readErr := c.read(ctx, r, list, last)
	switch {
	case errors.Is(readErr, errOtherTable):
		return nil
	case readErr != nil && (last.Service == "" || !last.UnreadSince.IsZero()):
		return readErr
	case readErr != nil:
		next = last
		next.UnreadSince = time.Now().UTC()
	case sameSource(last, next):
		return nil
	case r.State == replica.Held && last.Service != "":
		// A hold may be the answer to an attack, in which the source's grants are no better than its rows.
		outcome.Warn("the source's grants may have changed, and neither grants nor revocations are followed until `icemirror release %s`",
			replica.Argument(r.Name.String()))
		return nil
	case len(last.Rights.Table) > 0 && len(next.Rights.Table) == 0:
		outcome.Warn("the source now grants nothing on it; what it granted before is in %s", files.path(last.number))
	}
	if c.DryRun {
		outcome.unwritten = &next
		return readErr
	}
	if _, err = files.append(ctx, next); errors.Is(err, store.ErrExists) {
		err = errors.New("another icemirror wrote the record at the same time; the next `icemirror sync` tries again")
	}
	return errors.Join(readErr, err)
}

func sameSource(a, b record) bool {
	return a.Service == b.Service && a.UnreadSince.Equal(b.UnreadSince) && maps.Equal(a.Columns, b.Columns) &&
		slices.Equal(a.Rights.Tags, b.Rights.Tags) &&
		slices.EqualFunc(a.Rights.Table, b.Rights.Table, Grant.equal) &&
		slices.EqualFunc(a.Rights.Namespace, b.Rights.Namespace, Grant.equal)
}

// read returns the last record with the source's present grants in it.
func (c Recorder) read(ctx context.Context, r *replica.Replica, list func() (Listing, error), last record) (record, error) {
	listing, err := list()
	if err != nil {
		return record{}, err
	}
	rights, err := listing.On(ctx, r.Source)
	if errors.Is(err, catalog.ErrNotFound) {
		return record{}, errOtherTable
	} else if err != nil {
		return record{}, err
	}
	next := last
	next.Service, next.Recorded = c.Service.Kind(), time.Now().UTC()
	next.UnreadSince, next.Columns = time.Time{}, nil
	next.Rights = Rights{Table: union(rights.Table), Namespace: union(rights.Namespace), Tags: rights.Tags}
	byColumn := slices.ContainsFunc(rights.Table, func(grant Grant) bool { return len(grant.Columns) > 0 })
	if sameSource(last, next) && !byColumn {
		return next, nil
	}
	// This comes after the grants, so that they cannot be those of a table that took the name in between.
	document, err := c.sourceTable(ctx, r)
	if err == nil && byColumn {
		next.Columns = columnsOf(document)
	}
	return next, err
}

func (c Recorder) sourceTable(ctx context.Context, r *replica.Replica) (replica.Document, error) {
	pointer, err := c.Source.Catalog.Load(ctx, r.Source)
	if errors.Is(err, catalog.ErrNotFound) {
		return replica.Document{}, errOtherTable
	} else if err != nil {
		return replica.Document{}, fmt.Errorf("source catalog: %w", err)
	}
	document, err := c.Source.Read(ctx, r.Source, pointer)
	if err != nil {
		return replica.Document{}, err
	}
	if origin := r.Summary().Origin; origin == nil || origin.UUID != document.UUID() {
		return replica.Document{}, errOtherTable
	}
	return document, nil
}
