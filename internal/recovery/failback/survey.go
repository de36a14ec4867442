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
	"github.com/icemirror/icemirror/internal/replica/evidence"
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
	// copiedTo is the replica's copy, if the file came from the source.
	copiedTo string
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
	repaired := copied.Modified.After(file.seen.Add(storeClockMargin))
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
	outTimes, outErr := t.receiptTimes(ctx, out)
	backTimes, backErr := t.receiptTimes(ctx, back)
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
			files = append(files, expected{File: record.File, seen: outTimes(record.Receipt), copiedTo: path})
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
			files = append(files, expected{File: record.File, seen: backTimes(record.Receipt)})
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

// receiptTimes gives, for a receipt's number, the time of the first event on record from then on. It is zero if there is none.
func (t *table) receiptTimes(ctx context.Context, l *ledger.Ledger) (func(int64) time.Time, error) {
	points, err := l.Points()
	if err != nil {
		return nil, err
	}
	// A run that died after its swap is confirmed by the next, long after its files were copied.
	prepared := map[int64]time.Time{}
	for _, point := range points {
		prepared[point.Version] = replica.Earliest(prepared[point.Version], point.Prepared)
	}
	var numbers []int64
	var times []time.Time
	for event, err := range evidence.Events(ctx, l, t.op.Destination.Store) {
		if err != nil {
			return nil, err
		}
		if event.Kind == state.Publish {
			event.Time = replica.Earliest(event.Time, prepared[event.Version])
		}
		numbers = append(numbers, max(event.Receipt, event.Through))
		times = append(times, event.Time)
	}
	times = append(times, time.Time{})
	return func(receipt int64) time.Time {
		i, _ := slices.BinarySearch(numbers, receipt)
		return times[i]
	}, nil
}
