package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication/filecopy"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// The requests of a pass beside those for its snapshots' files: reading the receipts
// and the metadata file, and writing the new one and two receipts. A seed also registers the replica,
// and in any other pass the guards read the last version and both versions' manifest lists.
const (
	passRequests  = 6
	seedRequests  = 3
	guardRequests = 3
)

// ErrSourceCatalog marks a pass that could not load the table from the source's catalog.
var ErrSourceCatalog = errors.New("source catalog")

// Sync replicates a table from the source catalog to the destination catalog.
func (e *Engine) Sync(ctx context.Context, request Request) Result {
	s := e.begin(request)
	result := s.repeat(ctx, s.sync)
	if result.Status == Held && !s.DryRun {
		s.forgetSource()
	}
	return result
}

func (s *run) sync(ctx context.Context) error {
	at, source, err := s.readPointers(ctx)
	if err != nil {
		return err
	}
	if settled, err := s.recall(at, source); settled || err != nil {
		return err
	}
	if s.engine.Workers != nil && !s.DryRun && source.err == nil {
		return s.delegate(ctx, source.pointer)
	}
	version, t, err := s.resolve(ctx, at, source)
	if err != nil {
		return err
	}
	stale, err := s.mapView(ctx, t, version)
	if err == nil && (stale || !s.isUpToDate(t, version)) {
		err = s.update(ctx, t, version)
	}
	if err != nil || s.DryRun || s.filling {
		return err
	}
	s.maintain(ctx)
	if err := s.keepRegistered(ctx, t); err != nil || s.workLeft {
		return err
	}
	return s.remember(source.pointer)
}

// readPointers reads the destination first. The other way round, a slow replicator
// could publish an older source version over a quicker one's newer.
func (s *run) readPointers(ctx context.Context) (at *catalog.Pointer, source reading, err error) {
	if at, err = s.to.LoadToCreate(ctx, s.Destination); err != nil {
		return nil, source, err
	}
	if s.vacated {
		at = nil
	}
	if s.limits, err = s.to.Limits(ctx); err != nil {
		return nil, source, err
	}
	if s.captured != nil {
		source = *s.captured
	} else {
		source = s.engine.read(ctx, s.Request)
	}
	if source.err != nil {
		source.err = fmt.Errorf("%w: %w", ErrSourceCatalog, source.err)
	} else {
		s.result.Observed = source.at
	}
	return at, source, nil
}

// resolve reads the source's version, and finds the replica that it belongs in.
func (s *run) resolve(ctx context.Context, at *catalog.Pointer, source reading) (version replica.Version, t *target, err error) {
	// Before the source's error: after a failover, "promoted" is the news.
	current, err := s.identifyCurrent(ctx, at)
	if err = cmp.Or(err, source.err); err != nil {
		return version, nil, err
	}
	version, err = s.from.Version(ctx, s.Source, source.pointer)
	if errors.Is(err, store.ErrNotFound) && s.sourceMoved(ctx, source.pointer) {
		err = replica.ErrChanged
	}
	if err != nil {
		return version, nil, err
	}
	version.Observed = source.at
	if err := s.to.CheckFormat(ctx, version.Document); err != nil {
		return version, nil, err
	}
	if t, err = s.chooseTarget(ctx, current, version); err != nil {
		return version, nil, err
	}
	if t.recordEarlier != nil {
		if err := t.recordEarlier(ctx); err != nil {
			return version, nil, err
		}
		s.result.show(t)
	}
	if uri.Within(version.Properties[metadata.Receipts], t.Folder()) {
		s.warn("the source's table is as an unfinished failback left it, so its catalog may have been put back from a backup; " +
			"`icemirror restore " + replica.Argument(s.name) + "` lists the later versions, and the source is a primary again once " +
			"it has lost its icemirror.* properties and has its gc.enabled back")
	}
	return version, t, s.finishRename(ctx, t)
}

func (s *run) isUpToDate(t *target, version replica.Version) bool {
	last := cmp.Or(t.unconfirmed, t.Summary().Published)
	if !t.registered || !s.satisfiedBy(last) ||
		last.Source.Metadata != version.Pointer.Location || last.Source.MetadataSHA256 != version.SHA256() ||
		!s.hasChosenKey(t, last, version) {
		return false
	}
	s.result.show(t)
	return true
}

// update plans, copies and publishes. A crash between any two steps leaves a whole replica.
func (s *run) update(ctx context.Context, t *target, version replica.Version) error {
	began := time.Now()
	job := s.job(ctx, t, version)
	job.RecheckIf = s.filesToRecheck(ctx, t)
	pass := NewPass(job, version, s.shape())
	pass.ViewDefaults = s.viewDefaults
	s.warnOfLimits(t, version)
	s.showGap(t, version)
	if err := s.handleGaps(ctx, pass, pass.Plan(ctx)); err != nil {
		return err
	}
	s.warnOfEncryption(t, version)
	if s.DryRun {
		s.showPlan(pass, t)
		return cmp.Or(s.guard(ctx, pass), s.tellOfReplacement(ctx, t, state.Point{}))
	}
	defer func() { s.result.Totals.Add(pass.Close(ctx)) }()
	if err := s.start(ctx, pass, t); err != nil {
		return err
	}
	if err := s.copyFiles(ctx, pass, began); err != nil {
		return err
	}
	if s.mustLookAgain(ctx, pass, began) {
		return filecopy.ErrStale
	}
	prepared, err := s.prepare(ctx, pass)
	if err != nil {
		return err
	}
	if err := t.claimName(ctx, prepared.Point); err != nil {
		return err
	}
	if err := s.tellOfReplacement(ctx, t, prepared.Point); err != nil {
		return err
	}
	err = s.to.PublishPoint(ctx, t.Ledger, s.Destination, t.pointer, prepared)
	if errors.Is(err, catalog.ErrUnsupported) && t.predecessor != nil {
		err = s.publishBeside(ctx, t, prepared)
	}
	if err != nil {
		return err
	}
	s.published(ctx, t)
	if s.result.Point.Metadata != prepared.Point.Metadata {
		// Someone has published since the swap. That version must not be noted, or put in a cut, as this one of the source.
		return replica.ErrChanged
	}
	if history := prepared.Point.History; history.Filling {
		s.engine.Log.Info("published the current snapshot; older ones follow", "table", s.result.Table, "snapshots_to_go", history.Omitted)
		s.filling = true
		s.watch()
	}
	return nil
}

func (s *run) shape() replica.Shape {
	return replica.Shape{History: s.Settings.History, Limits: s.limits}
}

// warnOfLimits says once, when a replica is begun, that it will hold less than the table.
func (s *run) warnOfLimits(t *target, version replica.Version) {
	switch {
	case t.Summary().Published != nil || version.ViewUUID != "":
	case s.limits.CurrentOnly:
		s.advise("the destination catalog keeps only a table's current snapshot, so the replica has no other snapshot, branch or tag",
			"if the replica needs those, use another catalog at the destination")
	case version.CurrentOnly || version.FromNessie():
		s.advise("Nessie gives only the current snapshot on one of its branches, so the replica has no other snapshot, branch or tag",
			"set retain to how far back you need to go, since recovery points are all of the replica's history")
	}
}

func (s *run) job(ctx context.Context, t *target, version replica.Version) filecopy.Job {
	job := NewJob(s.from.AccessTo(s.Source), version, s.to, t.Ledger, t.origin)
	job.Lane, job.Progress, job.Warn = s.lane, s.Progress, s.warnOfFault
	job.Adopt, job.ServerSide = s.engine.Adopt, s.engine.ServerSide
	s.watchReuse(ctx, &job, version)
	// Whoever dropped the table from the catalog may have purged its files.
	if job.Base.Published != nil && !t.registered && t.leftover == nil {
		Recheck(&job)
	}
	return job
}

func (s *run) showGap(t *target, version replica.Version) {
	gap := version.GapTo(t.Summary().Published)
	if gap.Clock != "" {
		s.advise(gap.Clock, "set the writers' clocks right")
	}
	s.result.BehindSince = gap.Since
	s.watch()
}

func (s *run) showPlan(pass *Pass, t *target) {
	effort := pass.files.Effort()
	effort.Bytes += int64(len(pass.version.JSON))
	effort.Requests += passRequests
	if t.origin != nil {
		effort.Requests += seedRequests
	} else {
		effort.Requests += guardRequests
		s.result.Receipts = t.Folder()
	}
	s.result.Status, s.result.Totals, s.result.Effort = Synced, pass.Planned(), effort
}

// start makes the replica findable under its names, and announces the plan.
func (s *run) start(ctx context.Context, pass *Pass, t *target) error {
	base := pass.files.Base
	if last := base.Published; last == nil || last.Table != s.name || last.Source.Table != s.sourceName {
		// Both must come before the first receipt, and neither needs the other.
		var checking errgroup.Group
		checking.Go(func() error { return t.CheckStore(ctx) })
		if err := cmp.Or(s.register(ctx, t, base.Origin), checking.Wait()); err != nil {
			return err
		}
	}
	if err := t.open(ctx); err != nil {
		return err
	}
	return pass.Announce(ctx)
}

func (s *run) prepare(ctx context.Context, pass *Pass) (replica.Prepared, error) {
	if err := s.guard(ctx, pass); err != nil {
		return replica.Prepared{}, err
	}
	return pass.Prepare(ctx, s.sourceName, s.name)
}

// published does what the new version does not depend on.
func (s *run) published(ctx context.Context, t *target) {
	s.result.show(t)
	s.result.Status, s.result.BehindSince = Synced, time.Time{}
	if t.predecessor != nil {
		// If this fails, the pin lapses.
		_ = replica.Pin{Kind: replica.SuccessorPin}.End(ctx, t.predecessor, "")
	}
	if t.leftover != nil {
		s.dropFormer(ctx, *t.leftover)
	}
	if t.Summary().CheckpointDue() {
		if err := t.Checkpoint(ctx); err != nil {
			s.warn(err.Error())
		}
	}
}
