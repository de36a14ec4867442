package recovery

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/state"
)

const maxMissing = 50

// loss says what the chosen version lacks, by every witness there is.
func (t *table) loss(ctx context.Context, behindSince time.Time) *report.Loss {
	loss := &report.Loss{LastCommit: replica.Committed(t.point)}
	seen, later := t.laterPoints()
	switch s := t.source; {
	case s.Has(t.point):
		seen = s.At
	case s.Err == nil:
		seen, loss.Missing = s.At, t.missingAtSource()
	case !s.At.IsZero():
		seen = s.At
		loss.Missing = slices.Concat(later, []string{"all commits up to " + s.Pointer.Location + ", which the source's catalog points at"})
	default:
		seen = replica.Latest(seen, t.lastLook.InSync)
		behindSince = replica.Earliest(behindSince, t.lastLook.BehindSince)
		loss.Missing = slices.Concat(later, t.unfinishedCopy(ctx))
		if !behindSince.IsZero() && (behindSince.After(loss.LastCommit) || len(loss.Missing) == 0) {
			loss.Missing = append(loss.Missing, "the commit of "+replica.Stamp(behindSince)+", and any later, which the replicator saw")
		}
	}
	sentences := []string{t.hasThrough()}
	if len(loss.Missing) > 0 {
		sentences = append(sentences, "Later commits are known to be missing.")
	}
	if more := len(loss.Missing) - maxMissing; more > 0 {
		loss.Missing = append(loss.Missing[:maxMissing], fmt.Sprintf("and %d more", more))
	}
	if t.source.Err != nil {
		loss.UnknownSince, t.SourceError = seen, t.source.Err.Error()
		sentences = append(sentences, fmt.Sprintf("Nothing is known of the source since %s (%v).", replica.Stamp(seen), t.source.Err))
	} else if len(loss.Missing) == 0 {
		sentences = append(sentences, "The source had no later commit at "+replica.Stamp(seen)+", so nothing is lost.")
	}
	if omitted := t.point.History.Omitted; omitted > 0 {
		sentences = append(sentences, "Its history lacks "+english.Plural(omitted, "older snapshot", "")+".")
	}
	loss.Statement = strings.Join(sentences, " ")
	return loss
}

func (t *table) hasThrough() string {
	return "It has the source's commits through " + describePoint(t.point) + "."
}

func describePoint(point state.Point) string {
	at := replica.Stamp(replica.Committed(point))
	if point.SnapshotID == nil {
		return at
	}
	return fmt.Sprintf("%s (snapshot %d)", at, *point.SnapshotID)
}

// laterPoints describes the later source versions that receipts know, and says when the source was last seen.
func (t *table) laterPoints() (seen time.Time, later []string) {
	points, err := t.replica.Points()
	if err != nil {
		t.Warn("later recovery points could not be listed: %v", err)
	}
	// A restored version stands where the one that it brought back does.
	from := t.point
	for _, point := range slices.Backward(points) {
		if point.Metadata == from.RestoredFrom {
			from = point
		}
	}
	seen = t.point.Source.Observed
	counted := map[string]bool{t.point.Source.MetadataSHA256: true}
	for _, point := range points {
		seen = replica.Latest(seen, point.Source.Observed)
		isLater := point.Version >= from.Version || from.RestoredFrom != "" && point.Source.Observed.After(from.Source.Observed)
		// A failback publishes the same commit again, from other files.
		isLater = isLater && describePoint(point) != describePoint(t.point)
		if isLater && point.RestoredFrom == "" && !counted[point.Source.MetadataSHA256] {
			counted[point.Source.MetadataSHA256] = true
			later = append(later, "the version of "+describePoint(point)+", which the destination holds as a recovery point")
		}
	}
	return seen, later
}

func (t *table) missingAtSource() (missing []string) {
	source := t.source.Document
	if !source.Is(t.replica.Summary().Origin) {
		return []string{"all of the table that now has this name at the source (UUID " + source.Identity() + ")"}
	}
	held, isNew := t.document.SnapshotIDs(), map[int64]bool{}
	for _, snapshot := range source.NewSince(t.point) {
		isNew[snapshot.ID] = true
	}
	for _, snapshot := range source.Snapshots {
		// Snapshots that the history setting left out are older, and no lost commits.
		if isNew[snapshot.ID] && (!held[snapshot.ID] || t.point.RestoredFrom != "") || !held[snapshot.ID] && t.point.History.Omitted == 0 {
			missing = append(missing, replica.DescribeSnapshot(snapshot))
		}
	}
	if len(missing) == 0 {
		return []string{"a change that added no snapshot, in " + t.source.Pointer.Location}
	}
	return missing
}

// unfinishedCopy looks for a pass that copied files and never got to a recovery point.
func (t *table) unfinishedCopy(ctx context.Context) (missing []string) {
	if t.point.History.Filling {
		return nil
	}
	stored, err := t.replica.List(ctx, t.replica.Summary().PublishedAt+1)
	if err == nil {
		err = t.replica.Read(ctx, stored, func(receipts []*state.Receipt) error {
			for _, receipt := range receipts {
				switch receipt.Kind {
				case state.Copy:
					missing = []string{"a commit whose files were being copied at " + replica.Stamp(receipt.Time)}
				case state.Prepare:
					missing = nil
				default:
				}
			}
			return nil
		})
	}
	if err != nil {
		t.Warn("the last receipts could not be read: %v", err)
	}
	return missing
}
