package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/state"
)

// Newest, as the time of a restore, takes the last version whatever any clock says.
var Newest = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// ParseTime reads RFC 3339, a date, which is its first moment in UTC, or an age such as 2h.
func ParseTime(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339Nano, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	switch age, err := config.ParseDuration(text); {
	case err != nil || age < 0:
		return time.Time{}, errors.New("give a time with its zone, as in 2026-03-01T14:00:00Z, a date, or an age such as 2h")
	case age == 0:
		return Newest, nil
	default:
		return now.Add(-age), nil
	}
}

// candidate is a recovery point of one of the replicas that have had a name.
type candidate struct {
	replica *replica.Replica
	point   state.Point
	// since is when the source came to be at this version.
	since time.Time
	// before is the point that the source gave before this one, if any, and recreated says that it is another table's.
	before    state.Point
	recreated bool
	// guard is why a guard pinned the version that this one replaced.
	guard string
	// Several points in a row may be of one version of the source's. Earlier is the point
	// before the first of them, and seen and guardAtFirst are that first one's.
	earlier      state.Point
	seen         time.Time
	guardAtFirst string
}

// cameFromSource is false for a point that a restore made, or that the catalog may never have had.
func (c candidate) cameFromSource() bool {
	return c.point.RestoredFrom == "" && !c.point.Published.IsZero()
}

// candidatesIn returns the replicas' points, oldest first. Versions give the order. A writer's
// clock is believed only between the times at which the version before, and this one, were seen.
func candidatesIn(replicas []*replica.Replica) (found []candidate, _ error) {
	replicas = slices.Clone(replicas)
	lastPublished := func(r *replica.Replica) time.Time { return cmp.Or(r.Point, &state.Point{}).Published }
	slices.SortStableFunc(replicas, func(a, b *replica.Replica) int { return lastPublished(a).Compare(lastPublished(b)) })
	// The version before may be that of an earlier replica of the same name.
	last := map[string]candidate{}
	for _, r := range replicas {
		points, err := r.Points()
		if err != nil {
			return nil, err
		}
		guards := map[string]string{}
		for _, pin := range replica.Pins(r.Summary(), replica.GuardPin) {
			guards[pin.Metadata] = pin.Reason
		}
		var guard string
		// own is the version before, even if the replica had another name then.
		var own candidate
		for _, point := range points {
			c := candidate{replica: r, point: point, seen: point.Source.Observed, guard: guard, guardAtFirst: guard}
			c.since = replica.Earliest(replica.Committed(point), c.seen)
			if point.RestoredFrom == "" {
				c.follow(own)
				c.follow(last[point.Table])
			}
			if c.cameFromSource() {
				last[point.Table], own = c, c
			}
			if !point.Published.IsZero() {
				guard = guards[point.Metadata]
			}
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return a.since.Compare(b.since) })
	return found, nil
}

func (c *candidate) follow(before candidate) {
	if before.replica == nil {
		return
	}
	c.before, c.recreated = before.point, before.replica != c.replica
	c.since = replica.Latest(c.since, before.since)
	was, is := before.point.Source, c.point.Source
	if was.MetadataSHA256 == is.MetadataSHA256 {
		c.earlier, c.seen, c.guardAtFirst = before.earlier, before.seen, before.guardAtFirst
		return
	}
	c.earlier = before.point
	c.since = replica.Latest(c.since, replica.Earliest(was.Observed, is.Observed))
}

// candidates are newest first. Versions that a restore made only repeat others, and come last.
func (r restoration) candidates(ctx context.Context, t *table) ([]candidate, error) {
	found, err := candidatesIn(r.byName[t.Table])
	if err == nil {
		found, err = r.untaken(ctx, t, found)
	}
	if len(found) == 0 {
		return nil, cmp.Or(err, t.replica.Refusal())
	}
	slices.Reverse(found)
	repeats := func(c candidate) bool { return c.point.RestoredFrom != "" }
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(found), repeats),
		slices.DeleteFunc(found, func(c candidate) bool { return !repeats(c) }),
	), nil
}

// pick chooses the recovery point that was asked for.
func (r restoration) pick(ctx context.Context, t *table) error {
	if t.inCut != "" {
		return r.pickInCut(ctx, t)
	}
	// To set someone's commit aside must not also undo an earlier restore.
	if t.replica.State == replica.Diverged && r.At.Equal(Newest) {
		return r.pickBeforeCommit(ctx, t)
	}
	found, err := r.candidates(ctx, t)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(found, r.isAskedFor)
	switch {
	case i < 0 && r.Point != "":
		return r.noSuchPoint(t)
	case i < 0 && r.Snapshot != nil:
		return r.pickWithin(ctx, t, found)
	case i < 0:
		oldest := slices.MinFunc(found, func(a, b candidate) int { return a.since.Compare(b.since) })
		return fmt.Errorf("its oldest recovery point is of %s, later than %s%s",
			replica.Stamp(oldest.since), replica.Stamp(r.At), r.closerSnapshot(ctx, oldest.point, nil))
	case i > 0 && !r.At.IsZero():
		if hint := r.closerSnapshot(ctx, found[i-1].point, found[i].point.SnapshotID); hint != "" {
			t.Warn("the source made more commits between this recovery point and that time%s", hint)
		}
	}
	if err := r.checkChoice(ctx, t, found[i], found); err != nil {
		return err
	}
	t.replica = found[i].replica
	return t.take(ctx, r.Destination, found[i].point.Metadata)
}

// pickBeforeCommit chooses the version that a diverged replica would have without the commit.
func (r restoration) pickBeforeCommit(ctx context.Context, t *table) error {
	point, err := t.replica.Version()
	if err != nil {
		return err
	}
	points, err := t.replica.Points()
	if err != nil {
		return err
	}
	for _, later := range points {
		// The catalog had been put back from a backup.
		if !later.Published.IsZero() && later.Version > point.Version {
			point = later
		}
	}
	if err := replica.Retained(t.replica.Ledger, point.Metadata); err != nil {
		return fmt.Errorf("%w; %w", err, t.replica.Refusal())
	}
	return t.take(ctx, r.Destination, point.Metadata)
}

func (r restoration) pickInCut(ctx context.Context, t *table) error {
	found, err := r.candidates(ctx, t)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(found, func(c candidate) bool { return c.point.Metadata == t.inCut }); i >= 0 {
		if err := r.checkChoice(ctx, t, found[i], found); err != nil {
			return err
		}
	}
	return t.take(ctx, r.Destination, t.inCut)
}

func (r restoration) noSuchPoint(t *table) error {
	if _, err := replica.FindPoint(t.replica, r.Point); err != nil {
		return err
	}
	return fmt.Errorf("the recovery point %s has lost files; `icemirror restore %s` lists the others", r.Point, t.argument())
}

func (r restoration) isAskedFor(c candidate) bool {
	if r.Point != "" {
		return strings.EqualFold(replica.PointID(c.point), r.Point)
	}
	if r.Snapshot != nil {
		return c.point.SnapshotID != nil && *c.point.SnapshotID == *r.Snapshot
	}
	return r.At.IsZero() || !c.since.After(r.At)
}

// closerSnapshot names the last of a later point's commits since the given snapshot that is not dated after At.
func (r restoration) closerSnapshot(ctx context.Context, later state.Point, since *int64) string {
	document, err := replica.ReadFile(ctx, r.Destination.Store, later.Metadata)
	if err != nil {
		return ""
	}
	for _, snapshot := range slices.Backward(document.CommitsSince(since)) {
		if snapshot.TimestampMS <= r.At.UnixMilli() {
			return fmt.Sprintf("; --snapshot %d gives the one of %s", snapshot.ID, replica.Stamp(time.UnixMilli(snapshot.TimestampMS)))
		}
	}
	return ""
}

// pickWithin finds a snapshot that was never current at the destination, in the oldest point that holds it.
func (r restoration) pickWithin(ctx context.Context, t *table, found []candidate) (err error) {
	for _, c := range slices.Backward(found) {
		t.replica = c.replica
		if err := t.take(ctx, r.Destination, c.point.Metadata); err != nil {
			t.Warn("%v", err)
			continue
		}
		if line := t.document.Ancestors(r.Snapshot); len(line) > 0 {
			t.rolledBack = true
			if t.point, t.document, err = replica.RollBack(t.point, t.document, *line[0]); err != nil {
				return err
			}
			return t.warnOfOtherColumns(line[0].SchemaID)
		}
	}
	t.point = state.Point{}
	return fmt.Errorf("no recovery point holds snapshot %d; `icemirror restore %s` lists them", *r.Snapshot, t.argument())
}
