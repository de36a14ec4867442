package failback

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// plan finds out what is to be done, and all that stands in its way. It writes nothing.
func (s *sourceRestore) plan(ctx context.Context, agreed []*SourceResult) (err error) {
	atPoint := *s.choice.Replica
	atPoint.Pointer = &s.choice.Version
	atPoint.Document = s.choice.Document
	atPoint.Back = s.newLedger()
	s.replica = &atPoint
	if err := s.findSource(ctx); err != nil {
		return err
	}
	isAgreed := func(planned *SourceResult) bool {
		return planned.Table == s.Table && planned.Status != replica.Failed && planned.Replaces == s.replaces()
	}
	if agreed != nil && !slices.ContainsFunc(agreed, isAgreed) {
		return errors.New("the source's table is no longer as it was in the plan, and stays as it is; " +
			"stop its writers, and run this again")
	}
	if err := s.planFiles(ctx); err != nil {
		return err
	}
	version, err := s.version(ctx)
	if err != nil {
		return err
	}
	s.commits = s.old == nil || metadata.Equivalent(version.Metadata, s.old.JSON) != nil
	r := s.choice.Replica
	hold := r.Summary().Hold
	s.Changes = s.commits || !s.way.faults.none() || hold != nil || !follows(r, s.old.Document)
	if hold != nil {
		s.Warn("its hold ends too: %s", hold.Reason)
	}
	if !s.commits {
		s.Warn("the source is at this recovery point already")
		return nil
	}
	if err := cmp.Or(s.checkCommit(ctx, version), s.checkReplicaCanFollow(ctx)); err != nil {
		return fmt.Errorf("both tables stay as they are, and --as restores the point as a separate table: %w", err)
	}
	return nil
}

// newLedger is for the receipts of what one run writes at the source. No later run trusts them, since anything may happen there.
func (s *sourceRestore) newLedger() *ledger.Ledger {
	return s.op.Destination.Ledger(uri.Join(s.choice.Replica.Folder(), "to-source", strings.ToLower(rand.Text())))
}

// findSource reads the table that is to be replaced, and refuses one that is not this replica's primary.
func (s *sourceRestore) findSource(ctx context.Context) error {
	r := s.replica
	if !r.Owned {
		return errors.New("this config does not replicate it; use the config that made the replica")
	}
	if named, err := s.op.Source.Find(ctx, r.Source); replica.IsLost(err) && named.Pointer.Location != "" {
		s.at = &named.Pointer
		s.Warn("the source's metadata file is lost or damaged, so what it held beyond the replica cannot be kept: %v", err)
		if err := s.findBehindNamesake(ctx, named.Pointer); err != nil {
			return err
		}
	} else if err := s.findOld(ctx); errors.Is(err, errAnotherTable) {
		return fmt.Errorf("the source's %s is now another table; rename or drop that one, and run this again", r.Source)
	} else if err != nil {
		return err
	}
	if upstream := s.upstreamOf(ctx); upstream != "" || s.oldFollows() {
		return fmt.Errorf("the source's %s is itself a replica, of %s; restore the primary with the config that replicates it",
			r.Source, cmp.Or(upstream, r.Name.String()))
	}
	switch {
	case s.old != nil && s.old.Name.String() != r.Source.String():
		return fmt.Errorf("the source calls it %s now; rename it back, or replicate it under that name, and run this again", s.old.Name)
	case s.old != nil:
		s.at = &s.old.Pointer
		return s.checkSameSite()
	case s.at != nil:
		return nil
	case s.sourceSide().Managed():
		return fmt.Errorf("the source has no %s, and S3 Tables gives a new table a new folder, which a restore cannot fill; "+
			"restore the point with --as, and copy its rows with an engine", r.Source)
	}
	s.Warn("the source has no such table, so it is created in %s; what was never replicated is not in it", r.Summary().Origin.Location)
	return nil
}

// findBehindNamesake is for a name whose metadata file is lost. In another folder, that may be another table's.
func (s *sourceRestore) findBehindNamesake(ctx context.Context, lost catalog.Pointer) (err error) {
	if uri.Within(lost.Location, s.replica.Summary().Origin.Location) {
		return nil
	}
	if s.old, err = s.searchSource(ctx); replica.UnlessDenied(err) != nil && !replica.IsLost(err) {
		return fmt.Errorf("whether the source has %s under another name cannot be told: %w", s.replica.Source, err)
	}
	return nil
}

// planFiles looks for the point's files at the source. Those that are there and right stay, manifests included.
func (s *sourceRestore) planFiles(ctx context.Context) (err error) {
	if err := s.replica.Back.Refresh(ctx); err != nil {
		return err
	}
	if s.way.origin, err = s.homeOrigin(); err != nil {
		return err
	}
	if s.way.home, err = s.home(); err != nil {
		return err
	}
	if s.way.faults, err = s.survey(ctx, s.way.home, s.way.origin, false); err != nil {
		return err
	}
	if err := s.checkSourceReuse(ctx, false, s.contents); err != nil {
		return fmt.Errorf("%w; or restore the point as a separate table with --as", err)
	}
	if s.way.kept, _, err = s.keptAtSource(ctx, s.way.origin); err != nil {
		return err
	}
	if s.pass, err = s.planBack(ctx, s.way); err != nil {
		return fmt.Errorf("plan the copy, for which the replica is the source: %w", err)
	}
	if count := len(s.DamagedFiles); count > 0 {
		s.Warn("good copies are written over %s at the source, whose present bytes are not kept", english.Plural(count, "file", ""))
	}
	if s.choice.Document.Properties[metadata.History] != "" && s.old != nil {
		s.Warn("the recovery point lacks some of the source's history, which only the version that is kept will have")
	}
	return nil
}

// version is the point as the source's next version.
func (s *sourceRestore) version(ctx context.Context) (version catalog.Version, _ error) {
	r := s.choice.Replica
	preview, err := s.pass.Preview(r.Name.String(), r.Source.String())
	if err != nil {
		return version, err
	}
	document, err := replica.Parse(preview.Content)
	if err != nil {
		return version, err
	}
	limits, err := s.way.home.Limits(ctx)
	if err != nil {
		return version, err
	}
	content, err := asPrimary(document, limits)
	if err != nil {
		return version, err
	}
	// Of a table that is gone, the replica knows best which ids it had used.
	later, laterFile := content, ""
	if s.old != nil {
		later, laterFile = s.old.JSON, s.old.Pointer.Location
	} else if r.InCatalog() {
		later = r.Document.JSON
	}
	content, err = metadata.Revive(content, later, laterFile, time.Now().UnixMilli())
	// Engines number their next file by this one's name.
	next := replica.NextPoint(ledger.Summary{Origin: s.way.origin, Recent: []ledger.Version{{Metadata: s.replaces()}}}, nil)
	return catalog.Version{Location: next.Metadata, Metadata: content, Live: true}, err
}

func (s *sourceRestore) checkCommit(ctx context.Context, version catalog.Version) error {
	home, name := s.way.home, s.replica.Source
	if s.at == nil {
		return home.Admit(ctx, name)
	}
	forecast, err := home.CheckSwap(ctx, name, version)
	if err != nil {
		return err
	}
	limits, err := home.Limits(ctx)
	// A catalog that writes the metadata itself has several ways to swap, and its forecast tells of the one that it takes.
	if err == nil && !limits.WritesMetadata {
		var conditional bool
		conditional, err = home.Catalog.Conditional(ctx)
		forecast.Unconditional = forecast.Unconditional || !conditional
	}
	s.warnOfSwap(home, name, forecast)
	return err
}

// checkReplicaCanFollow refuses a change after which replication would stop.
func (s *sourceRestore) checkReplicaCanFollow(ctx context.Context) error {
	r := s.choice.Replica
	if !r.InCatalog() {
		return nil
	}
	content, err := metadata.Revive(s.choice.Document.JSON, r.Document.JSON, "", time.Now().UnixMilli())
	if err == nil {
		_, err = s.op.Destination.CheckSwapOf(ctx, r, catalog.Version{Location: s.choice.RecoveryPoint, Metadata: content, Live: true})
	}
	if err != nil {
		return fmt.Errorf("the replica could not follow the restored source: %w", err)
	}
	return nil
}
