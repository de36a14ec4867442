package failback

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/state"
)

// prepare keeps the version that is to be replaced, and brings the point's files to the source.
func (s *sourceRestore) prepare(ctx context.Context) error {
	if s.commits {
		if err := s.keepReplaced(ctx); err != nil {
			return err
		}
	}
	switch {
	case !s.commits && s.way.faults.none():
		return nil
	case s.dryRun:
		s.count(s.pass.Planned())
		return nil
	}
	if err := s.copyFiles(ctx); err != nil {
		return fmt.Errorf("nothing was committed, because the copy to the source failed; run this again: %w", err)
	}
	return s.checkCopies(ctx)
}

func (s *sourceRestore) copyFiles(ctx context.Context) error {
	if err := start(ctx, s.replica.Back, s.way.origin); err != nil {
		return err
	}
	defer func() { s.count(s.pass.Close(ctx)) }()
	if err := s.pass.Announce(ctx); err != nil {
		return err
	}
	return backward.blame(s.pass.SkipBroken(s.pass.Copy(ctx), s.replica.Settings))
}

// checkCopies surveys the source again, with no regard for this run's receipts, so that it reads what was just written.
func (s *sourceRestore) checkCopies(ctx context.Context) error {
	if s.way.faults.none() {
		return nil
	}
	atPoint := *s.replica
	atPoint.Back = s.newLedger()
	again := &table{op: s.op, replica: &atPoint, contents: s.contents}
	again.op.Rehash = false
	found, err := again.survey(ctx, s.way.home, s.way.origin, false)
	if err != nil {
		return err
	}
	// A snapshot that was left out for a file which both sides have lost needs none of its files.
	if s.replica.Settings.SkipBrokenSnapshots {
		maps.DeleteFunc(found.missing, func(path string, _ bool) bool {
			_, copied, err := s.replica.Back.File(s.replica.Back.Summary().Relative(path))
			return !copied && err == nil
		})
	}
	if found.none() {
		return nil
	}
	maps.Copy(found.damaged, found.missing)
	return fmt.Errorf("nothing was committed, because %s is lost or wrong at the source even after the copy; "+
		"stop whatever changes its files, and run this again", slices.Min(slices.Collect(maps.Keys(found.damaged))))
}

// keepReplaced pins the source's version if the replica has all of it, and otherwise makes a stranded table of it.
func (s *sourceRestore) keepReplaced(ctx context.Context) error {
	r := s.choice.Replica
	if s.old == nil {
		// The last version that was replicated is the nearest that there is.
		point, err := s.lastPoint(func(point state.Point) bool { return point.RestoredFrom == "" })
		if point == nil {
			return err
		}
		return s.pin(ctx, *point)
	}
	digest := s.old.SHA256()
	point, err := s.lastPoint(func(point state.Point) bool { return point.Source.MetadataSHA256 == digest })
	if err != nil {
		return err
	}
	if point != nil && s.canKeep(ctx, *point) {
		return s.pin(ctx, *point)
	}
	chosen, _, err := r.Ledger.Point(s.choice.RecoveryPoint)
	if err != nil {
		return err
	}
	kept := newStranded(*s.old, r.Source, atSource, s.old.Lacks(chosen, s.choice.Document))
	if err = s.placeAtSource(ctx, &kept, s.way.origin); err == nil {
		err = s.keepStranded(ctx, &kept, nil)
	}
	if err != nil {
		return fmt.Errorf("%w; run this again or, if that version is beyond saving, first %s",
			err, s.way.home.HowToDrop("the source's table", r.Source))
	}
	return nil
}

// lastPoint returns the newest published point that is wanted, or nil.
func (s *sourceRestore) lastPoint(wanted func(state.Point) bool) (*state.Point, error) {
	points, err := s.choice.Replica.Points()
	for _, point := range slices.Backward(points) {
		if !point.Published.IsZero() && wanted(point) {
			return &point, nil
		}
	}
	return nil, err
}

// canKeep reports whether a point is all of its version, and a pin would keep it so.
func (s *sourceRestore) canKeep(ctx context.Context, point state.Point) bool {
	if point.History.Omitted > 0 || s.op.Destination.AutomaticRemoval(ctx) != "" {
		return false
	}
	damage, err := s.op.Examine(ctx, s.choice.Replica, catalog.Pointer{Location: point.Metadata}, 0, &report.Table{})
	return err == nil && len(damage) == 0 && s.checkOnlyCopies(ctx, point) == nil
}

// checkOnlyCopies reads the data files of a point that the restored table will not have.
// They become orphans at the source, so the replica's copies are all that will be left of their rows.
func (s *sourceRestore) checkOnlyCopies(ctx context.Context, point state.Point) error {
	r, files := s.choice.Replica, s.op.Destination.Store
	document, err := replica.ReadFile(ctx, files, point.Metadata)
	if err != nil {
		return err
	}
	leaving, err := document.Contents(ctx, files, s.op.Destination.Keys)
	if err != nil {
		return err
	}
	maps.DeleteFunc(leaving, func(path string, _ bool) bool { return s.contents[path] })
	lane := s.op.Pool.Lane(r.Settings.Priority)
	paths := slices.Collect(maps.Keys(leaving))
	_, err = parallel.Map(ctx, lane.Width(), paths, func(ctx context.Context, path string) (intact bool, _ error) {
		record, listed, err := r.File(r.Summary().Relative(path))
		if listed {
			record.Path = path
			intact, err = check.Intact(ctx, files, lane, record.File)
		}
		if err == nil && !intact {
			err = fmt.Errorf("no receipt vouches for the bytes of %s", path)
		}
		return intact, err
	})
	return err
}

func (s *sourceRestore) pin(ctx context.Context, point state.Point) error {
	// The source is about to have all that the chosen point has.
	if point.Metadata == s.choice.RecoveryPoint && s.choice.Version.Location != "" {
		return nil
	}
	pin := replica.Pin{
		Kind: replica.DivergedPin, Version: point.Version, Metadata: point.Metadata,
		Reason: "the source's version before a restore to the point " + s.choice.Point,
	}
	s.kept = &KeptPoint{Point: replica.PointID(point), Pin: pin.Name()}
	if s.dryRun {
		return nil
	}
	return pin.Set(ctx, s.choice.Replica.Ledger)
}
