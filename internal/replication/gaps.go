package replication

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication/filecopy"
)

const snapshotsInErrors = 5

// LackError is snapshots whose files the source has lost.
type LackError struct {
	// needing gives the snapshots that need each file.
	needing map[string][]int64
	// worst is one of the files: one that the current snapshot needs, if current is set.
	worst   string
	current bool
}

func (e *LackError) Error() string { return e.Describe() + ", so nothing was published" }

// Describe names one of the files, and what needs it.
func (e *LackError) Describe() string { return e.describe(e.worst) }

func (e *LackError) describe(path string) string {
	snapshots := e.needing[path]
	var ids []string
	for _, id := range snapshots[:min(len(snapshots), snapshotsInErrors)] {
		ids = append(ids, strconv.FormatInt(id, 10))
	}
	list := strings.Join(ids, ", ")
	if more := len(snapshots) - len(ids); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	if len(snapshots) == 1 {
		return fmt.Sprintf("the source lacks %s, which snapshot %s needs", path, list)
	}
	return fmt.Sprintf("the source lacks %s, which snapshots %s need", path, list)
}

// note takes in the gaps that a step found.
func (p *Pass) note(gaps filecopy.Gaps) error {
	maps.Copy(p.gaps, gaps)
	lack := &LackError{needing: map[string][]int64{}}
	for _, id := range slices.Sorted(maps.Keys(gaps)) {
		missing, ok := errors.AsType[*filecopy.MissingError](gaps[id])
		if !ok {
			continue
		}
		lack.needing[missing.Path] = append(lack.needing[missing.Path], id)
		if current := isCurrent(p.version, id); current || lack.worst == "" {
			lack.worst, lack.current = missing.Path, current
		}
	}
	if lack.worst == "" {
		return nil
	}
	return lack
}

// leftOut returns the snapshots that have lost files, and those for which there was no time.
func (p *Pass) leftOut() (broken, deferred []int64) {
	for _, id := range slices.Sorted(maps.Keys(p.gaps)) {
		if errors.Is(p.gaps[id], filecopy.ErrDeferred) {
			deferred = append(deferred, id)
		} else {
			broken = append(broken, id)
		}
	}
	return broken, deferred
}

// SkipBroken lets a pass go on after a *LackError, if the settings allow it and the current snapshot is whole.
// It returns any other error as it is.
func (p *Pass) SkipBroken(err error, settings config.Settings) error {
	lack, ok := errors.AsType[*LackError](err)
	switch {
	case !ok || lack.current:
		return err
	case !settings.SkipBrokenSnapshots:
		return fmt.Errorf("%w; the current snapshot does not need it, and skip-broken-snapshots would leave out those that do", err)
	}
	for _, path := range slices.Sorted(maps.Keys(lack.needing)) {
		p.files.Warn(lack.describe(path) + "; left out of the replica")
	}
	return nil
}

// handleGaps decides what a step's missing files mean: that the source has moved on, that
// old snapshots are to be left out, or that nothing can be published.
func (s *run) handleGaps(ctx context.Context, pass *Pass, err error) error {
	lack, ok := errors.AsType[*LackError](err)
	if !ok {
		return err
	}
	// Expiry deletes files only after it commits, so the pointer has moved if that is the cause.
	known := slices.ContainsFunc(s.vanished, func(path string) bool { return lack.needing[path] != nil })
	if !known && s.sourceMoved(ctx, pass.version.Pointer) {
		s.vanished = append(s.vanished, lack.worst)
		return replica.ErrChanged
	}
	return pass.SkipBroken(err, s.Settings)
}

func (s *run) sourceMoved(ctx context.Context, from catalog.Pointer) bool {
	now, err := s.from.Catalog.Load(ctx, s.Source)
	return err == nil && !now.Same(from)
}
