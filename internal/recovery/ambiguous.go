package recovery

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
)

// A time or a snapshot may stand for more than one recovery point. Then the operator picks one by its id.

// commitDelay is how long a commit may take to reach the catalog after its writer has dated it.
const commitDelay = 10 * time.Second

// checkChoice refuses a point that the time or the snapshot does not surely mean. Found are the table's points, newest first.
func (r restoration) checkChoice(ctx context.Context, t *table, chosen candidate, found []candidate) error {
	switch {
	case r.Snapshot != nil && r.isAskedFor(chosen):
		return r.checkSnapshot(ctx, t, found)
	case !r.At.IsZero():
		return r.checkTime(t, chosen)
	}
	return nil
}

// checkTime looks at a version that is from before the time only by its writer's word.
func (r restoration) checkTime(t *table, c candidate) error {
	if !c.seen.After(r.At) || c.earlier.Metadata == "" {
		return nil
	}
	dated := replica.Committed(c.point)
	times := fmt.Sprintf("its writer dated the recovery point %s at %s, and icemirror first saw it at %s, after %s",
		replica.PointID(c.point), replica.Stamp(dated), replica.Stamp(c.seen), replica.Stamp(r.At))
	var doubt string
	switch rpo := c.replica.Settings.RPO; {
	case c.guardAtFirst != "":
		doubt = "A guard fired on it: " + c.guardAtFirst
	case c.earlier.Source.Observed.Sub(dated) > commitDelay:
		doubt = "That date is false, since the source still had the version before at " + replica.Stamp(c.earlier.Source.Observed)
	case c.seen.Sub(dated) > rpo:
		doubt = fmt.Sprintf("The two are further apart than the rpo of %s, so the date may be false", rpo)
	default:
		t.Warn("%s", times)
		return nil
	}
	return fmt.Errorf("that time may mean either of two recovery points: %s. %s. Take the one before with --point %s, "+
		"or this one with --point %s", times, doubt, replica.PointID(c.earlier), replica.PointID(c.point))
}

// checkSnapshot refuses a snapshot whose points do not all show it in the same columns.
func (r restoration) checkSnapshot(ctx context.Context, t *table, found []candidate) error {
	var choices []string
	var newer columns
	count := 0
	for _, c := range found {
		if !r.isAskedFor(c) || c.point.RestoredFrom != "" {
			continue
		}
		count++
		shown, err := r.columnsAt(ctx, c)
		if err != nil {
			t.Warn("the recovery point %s has that snapshot too, and cannot be compared: %v", replica.PointID(c.point), err)
			continue
		}
		choice := fmt.Sprintf("--point %s of %s", replica.PointID(c.point), replica.Stamp(replica.Committed(c.point)))
		if newer == nil {
			choices = append(choices, choice)
		} else if changes := newer.changesSince(shown); len(changes) > 0 {
			choices = append(choices, choice+", after which the source "+strings.Join(changes, " and "))
		}
		newer = shown
	}
	if len(choices) > 1 {
		return fmt.Errorf("snapshot %d is in recovery points with different columns; take one of them: %s",
			*r.Snapshot, strings.Join(choices, "; "))
	}
	if count > 1 {
		t.Warn("%d recovery points have that snapshot in the same columns; --point takes one with other history, refs or properties", count)
	}
	return nil
}

// warnOfOtherColumns is for a snapshot that is shown in the columns of a later version.
func (t *table) warnOfOtherColumns(schemaID *int) error {
	then, err := columnsOf(t.document, schemaID)
	if err != nil || len(then) == 0 {
		return err
	}
	now, err := columnsOf(t.document, nil)
	if changes := now.changesSince(then); err == nil && len(changes) > 0 {
		t.Warn("the table has the columns of a later version, in which the source %s; query the snapshot by its id to get its own",
			strings.Join(changes, " and "))
	}
	return err
}
