package failback

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// storeClockMargin is how far a store's clock may be ahead of ours before a survey reads more files than it must.
const storeClockMargin = 10 * time.Second

// faults are the files, by their full paths at the source, that the old primary should have and does not.
type faults struct{ missing, damaged map[string]bool }

func (f faults) none() bool { return len(f.missing)+len(f.damaged) == 0 }

// expected is a file that receipts say is at the source, and the time by which it was known to be right.
type expected struct {
	state.File
	seen time.Time
	// If the file came from the source, copiedTo is the replica's copy, and out the timeline of the replica's receipts.
	copiedTo string
	out      *timeline
}

// survey checks the files at the source that a failback would rely on without copying them. Each is looked
// for, and is read only if the store has no checksum for it and says that it changed after it was copied.
func (t *table) survey(ctx context.Context, home replica.Destination, origin *state.Origin, withManifests bool) (faults, error) {
	files, err := t.expectedFiles(ctx, home, origin, withManifests)
	if err != nil {
		return faults{}, err
	}
	found := faults{missing: map[string]bool{}, damaged: map[string]bool{}}
	lane := t.lane()
	var mu sync.Mutex
	t.FilesHashed, t.DamagedFiles = 0, nil
	_, err = parallel.Map(ctx, lane.Width(), files, func(ctx context.Context, file expected) (bool, error) {
		object, err := home.Store.Stat(ctx, file.Path)
		sound, known := file.matches(object)
		hash := err == nil && sound && (t.op.Rehash || !known && t.mayHaveChanged(ctx, file, object.Modified))
		if hash {
			sound, err = check.Intact(ctx, home.Store, lane, file.File)
		}
		mu.Lock()
		defer mu.Unlock()
		if hash {
			t.FilesHashed++
		}
		switch {
		case errors.Is(err, store.ErrNotFound):
			found.missing[file.Path] = true
			return false, nil
		case err == nil && !sound:
			found.damaged[file.Path] = true
		}
		return sound, err
	})
	if err != nil {
		return found, fmt.Errorf("check the old primary's files: %w", err)
	}
	t.DamagedFiles = slices.Sorted(maps.Keys(found.damaged))
	return found, nil
}

// mayHaveChanged reports whether a file at the source was written after it was copied. Its receipt alone
// does not settle that, because a pass that only looks for the replica's files lists them again.
func (t *table) mayHaveChanged(ctx context.Context, file expected, modified time.Time) bool {
	if modified.After(file.seen) {
		return true
	}
	if file.copiedTo == "" {
		return false
	}
	copied, err := t.op.Destination.Store.Stat(ctx, file.copiedTo)
	if err != nil {
		return true
	}
	// A copy that a repair has put back no longer shows when it was first made.
	repaired := copied.Modified.After(file.seen.Add(storeClockMargin)) || file.out.wasRepairing(copied.Modified)
	return repaired || modified.After(copied.Modified)
}

// matches compares what a store says of a file with its receipt. Known is set if that settles the file's content.
func (e expected) matches(object store.Object) (sound, known bool) {
	stored := object.Checksum.Algorithm + ":" + hex.EncodeToString(object.Checksum.Sum)
	for _, recorded := range []string{e.Checksum, "sha256:" + e.SHA256} {
		if algorithm, sum, _ := strings.Cut(recorded, ":"); sum != "" && algorithm == object.Checksum.Algorithm {
			return stored == recorded, true
		}
	}
	return object.Size == e.Size, false
}

// checkDamage refuses to overwrite a damaged file without --repair.
func (t *table) checkDamage() error {
	count := english.Plural(len(t.DamagedFiles), "file", "")
	switch {
	case len(t.DamagedFiles) == 0:
		return nil
	case t.op.Repair:
		t.Warn("good copies are written over %s at the source", count)
		return nil
	}
	command := "icemirror failback " + t.argument() + " --repair"
	if t.op.Finish {
		command += " --finish"
	}
	return fmt.Errorf("the old primary has %s with other bytes than were replicated, such as %s; "+
		"to write good copies over them, run `%s`", count, t.DamagedFiles[0], command)
}

// expectedFiles are the promoted table's data files that came from the source or went back to it.
// WithManifests adds manifests and delete files, for when there is no promoted table to compare them with.
func (t *table) expectedFiles(
	ctx context.Context, home replica.Destination, origin *state.Origin, withManifests bool,
) (files []expected, _ error) {
	out, back := t.replica.Ledger, t.replica.Back
	atHome, err := t.pathsAtSource(ctx, home, origin)
	if err != nil {
		return nil, err
	}
	outTimes, outErr := t.timelineOf(ctx, out)
	backTimes, backErr := t.timelineOf(ctx, back)
	if err := cmp.Or(outErr, backErr); err != nil {
		return nil, err
	}
	outSummary, backSummary := out.Summary(), ledger.Summary{Origin: origin}
	returned := map[string]bool{}
	for target, path := range atHome {
		returned[backSummary.Relative(target)] = true
		_, listed, err := back.File(backSummary.Relative(target))
		if err != nil {
			return nil, err
		}
		if listed {
			continue
		}
		record, listed, err := out.File(outSummary.Relative(path))
		if err != nil {
			return nil, err
		}
		if listed && record.Kind == state.Data {
			record.Path = target
			files = append(files, expected{File: record.File, seen: outTimes.timeOf(record.Receipt), copiedTo: path, out: &outTimes})
		}
	}
	for record, err := range back.Files() {
		if err != nil {
			return nil, err
		}
		// Engines delete earlier metadata files, and the current one has just been read.
		rewritten := record.Kind != state.Data && record.Kind != state.Metadata && record.Receipt > back.Summary().Doubted
		if returned[record.Path] || rewritten && withManifests {
			record.Path = backSummary.Absolute(record.Path)
			files = append(files, expected{File: record.File, seen: backTimes.timeOf(record.Receipt)})
		}
	}
	return files, nil
}

// pathsAtSource maps each data file that the old primary must have to its path in the promoted table, if that is still there.
func (t *table) pathsAtSource(ctx context.Context, home replica.Destination, origin *state.Origin) (map[string]string, error) {
	atHome := map[string]string{}
	if !t.replica.InCatalog() {
		contents, err := t.old.Contents(ctx, home.Store, home.Keys)
		for path := range contents {
			atHome[path] = ""
		}
		return atHome, err
	}
	if t.contents == nil {
		contents, err := t.replica.Document.Contents(ctx, t.op.Destination.Store, t.op.Destination.Keys)
		if err != nil {
			return nil, fmt.Errorf("read the promoted table: %w", t.ifFilesLost(err))
		}
		t.contents = contents
	}
	paths := newBackPaths(t.replica.Ledger, origin)
	for path := range t.contents {
		target, err := paths.Copied(path)
		if err != nil {
			return nil, err
		}
		atHome[target] = path
	}
	return atHome, nil
}
