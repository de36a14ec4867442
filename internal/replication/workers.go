package replication

import (
	"context"
	"errors"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication/filecopy"
	"github.com/icemirror/icemirror/rewrite"
)

// sharedFlushEvery is long because all workers take turns at one sequence of receipts.
const sharedFlushEvery = time.Minute

// Workers are other processes that make a pass together: one calls Divide, many
// call Contribute, and one calls Sync, which finds the files in place and publishes.
type Workers interface {
	Sync(ctx context.Context, request Request) Result
}

// Capture is a version of a source table, and when it was seen to be current.
type Capture struct {
	Location string    `json:"location"`
	Revision string    `json:"revision,omitempty"`
	Observed time.Time `json:"observed"`
}

// Division is what a worker needs to do part of a table's pass without reading its metadata.
type Division struct {
	Receipts string   `json:"receipts"`
	Homes    []string `json:"homes"`
}

// Divide begins a pass, and tells lacking of each file and manifest to be made
// instead of making it. If the status is Synced, the totals are the plan's, and nothing is published yet.
func (e *Engine) Divide(ctx context.Context, request Request, lacking func(file rewrite.File, isManifest bool) error) (Division, Result) {
	s := e.begin(request)
	var division Division
	result := s.repeat(ctx, func(ctx context.Context) error {
		at, source, err := s.readPointers(ctx)
		if err != nil {
			return err
		}
		version, t, err := s.resolve(ctx, at, source)
		if err != nil {
			return err
		}
		if s.isUpToDate(t, version) {
			return s.keepRegistered(ctx, t)
		}
		job := s.job(ctx, t, version)
		job.Lacking = lacking
		if version.IsEncrypted() {
			// What has to be decrypted stays with the worker that publishes, so that no batch needs a key.
			job.Lacking = func(file rewrite.File, isManifest bool) error {
				if isManifest || file.Kind != rewrite.Copy {
					return nil
				}
				return lacking(file, false)
			}
		}
		pass := NewPass(job, version, s.shape())
		s.showGap(t, version)
		if err := s.handleGaps(ctx, pass, pass.Plan(ctx)); err != nil {
			return err
		}
		division = Division{Receipts: t.Folder(), Homes: append([]string{version.Home}, job.Base.Homes...)}
		s.result.Status, s.result.Totals, s.result.Receipts = Synced, pass.Planned(), t.Folder()
		return s.start(ctx, pass, t)
	})
	return division, result
}

// Contribute makes some of the files and manifests that Divide named. It is safe
// to do twice, at once or late: files are create-only, and nothing is published.
func (e *Engine) Contribute(ctx context.Context, request Request, division Division, files, manifests []rewrite.File) Result {
	s := e.begin(request)
	return s.repeat(ctx, func(ctx context.Context) error {
		l, err := s.to.OpenLedger(ctx, division.Receipts)
		if err != nil {
			return err
		}
		base := l.Summary()
		if base.Origin == nil {
			return errors.New("the replica's receipts are gone from " + division.Receipts)
		} else if err := replica.Writable(base); err != nil {
			return err
		}
		job := s.job(ctx, &target{Ledger: l, registered: true}, replica.Version{})
		job.Source = s.from.AccessTo(s.Source).Table(division.Homes...)
		job.FlushEvery = sharedFlushEvery
		copier := filecopy.New(job)
		err = errors.Join(copier.CopyPart(ctx, files, manifests), copier.Flush(ctx))
		s.result.Totals.Add(copier.Done())
		return err
	})
}

// delegate has the workers make the pass. What they publish is noted here, so that idle polls stay local.
func (s *run) delegate(ctx context.Context, source catalog.Pointer) error {
	observed, request := s.result.Observed, s.Request
	if s.captured != nil {
		request.At = &Capture{source.Location, source.Revision, observed}
	}
	s.result = s.engine.Workers.Sync(ctx, request)
	s.result.Observed = observed
	if point := s.result.Point; s.result.Err == nil && point != nil && source.Same(replica.SourcePointer(*point)) {
		return s.remember(source)
	}
	return s.result.Err
}
