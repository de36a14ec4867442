// Package guard tells a disaster from routine work, by what a table has lost between two versions.
package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/state"
)

const (
	// leastSnapshotsLost spares tables that keep only a snapshot or two an alert on every commit.
	leastSnapshotsLost = 3
	// changedWithHistory is the percentage of rows whose loss or replacement makes an expiry more than routine.
	changedWithHistory = 33
	// off is a percentage that nothing exceeds.
	off = 100
)

// Judge compares a source's new version with a recovery point.
type Judge struct {
	Settings config.Settings
	// Source takes the paths that Now records, and Destination those of a recovery point.
	Source, Destination         store.Store
	SourceKeys, DestinationKeys keyring.Side
	Lane                        *transfer.Lane
	Now                         replica.Document
	// Judged, if set, is a later point up to which the commits are not to be counted again.
	Judged *state.Point
}

// Losses says what the table has lost since a recovery point, if that makes a guard fire.
func (j Judge) Losses(ctx context.Context, good state.Point) (string, error) {
	settings := j.Settings
	if good.View || settings.GuardRows == 0 && settings.GuardHistory == 0 && !settings.GuardColumns {
		return "", nil
	}
	rows, outline, err := j.readPoint(ctx, good)
	if isPermanent(err) {
		return j.count(good, 0).losses(), nil
	} else if err != nil {
		return "", fmt.Errorf("read the last version, for the guards: %w", err)
	}
	after, err := metadata.ParseOutline(j.Now.JSON)
	if err != nil {
		return "", err
	}
	var positions int64
	if current := rows.before.Current(); current != nil {
		positions = current.Summary.TotalPositionDeletes.Value
	}
	counts := j.count(good, positions)
	if limit := counts.worthComparing(); limit < off {
		rows.limit = float64(limit) / 100
		removed, replaced, err := rows.shares(ctx)
		if err != nil {
			return "", fmt.Errorf("compare the rows with the last version's, for the guards: %w", err)
		}
		counts.removed, counts.replaced = max(counts.removed, removed), replaced
	}
	found := []string{counts.losses()}
	if settings.GuardColumns {
		found = append(found, named("column", "columns", droppedColumns(outline, after)))
	}
	if settings.GuardHistory > 0 {
		found = append(found, named("tag or branch", "tags or branches", removedRefs(outline, rows.before, j.Now)))
	}
	return join(found), nil
}

func (j Judge) count(good state.Point, positions int64) counts {
	counts := count(good, positions, j.Now, j.Settings)
	if j.Judged != nil && counts.losses() != "" {
		return count(*j.Judged, 0, j.Now, j.Settings)
	}
	return counts
}

// CountedLosses is the part of Losses that needs no file.
func CountedLosses(good state.Point, now replica.Document, settings config.Settings) string {
	return count(good, 0, now, settings).losses()
}

func (j Judge) readPoint(ctx context.Context, good state.Point) (c comparison, outline metadata.Outline, err error) {
	c = comparison{Judge: j, good: good}
	if c.plain, err = store.ReadAll(ctx, j.Destination, good.Metadata); err != nil {
		return c, outline, err
	}
	if c.before, err = metadata.Parse(c.plain); err != nil {
		return c, outline, malformed(err)
	}
	c.earlier = replica.Document{Table: c.before}.Manifests(j.Destination, j.DestinationKeys)
	c.later = j.Now.Manifests(j.Source, j.SourceKeys)
	outline, err = metadata.ParseOutline(c.plain)
	c.fields = outline.Fields
	return c, outline, malformed(err)
}

var errMalformed = errors.New("malformed")

func malformed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w%.0w", err, errMalformed)
}

// isPermanent reports whether a file would be unreadable at the next pass too. Such a file must not stop replication.
func isPermanent(err error) bool {
	// The pass has just used both KMSs, so a key that fails now is an earlier one.
	causes := []error{errMalformed, encryption.ErrDamaged, keyring.ErrKey, store.ErrNotFound, store.ErrDenied, store.ErrArchived}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// counts are the losses of rows and snapshots.
type counts struct {
	settings config.Settings
	// removed and replaced are shares of the rows.
	removed, replaced float64
	// expired of so many snapshots are gone.
	expired, snapshots int
}

// count compares source with source, so what the replica leaves out plays no part.
// Positions are the point's position deletes, if they are known.
func count(good state.Point, positions int64, now replica.Document, settings config.Settings) counts {
	had := good.Source.Snapshots
	// Counting only the snapshots of that time keeps new commits from hiding an expiry.
	left := len(now.Snapshots) - len(now.NewSince(good))
	return counts{settings: settings, removed: 1 - rowsLeft(good, positions, now), expired: had - left, snapshots: had}
}

func (c counts) wipedHistory() bool {
	return c.settings.GuardHistory > 0 && c.expired >= leastSnapshotsLost && 100*c.expired > c.settings.GuardHistory*c.snapshots
}

// limit is the percentage of rows above which a guard with this setting, or else the one for history, fires.
func (c counts) limit(setting int) int {
	// A table that may lose its rows may also have them replaced.
	if setting == 0 || c.settings.GuardRows == 0 {
		setting = off
	}
	if c.wipedHistory() {
		return min(setting, changedWithHistory)
	}
	return setting
}

func exceeds(share float64, percentage int) bool { return share > float64(percentage)/100+1e-9 }

// worthComparing is the percentage of removed or replaced rows above which comparing files could change the alert.
func (c counts) worthComparing() int {
	if exceeds(c.removed, c.limit(c.settings.GuardRows)) {
		return off
	}
	return min(c.limit(c.settings.GuardRows), c.limit(c.settings.GuardReplaced))
}

func (c counts) losses() string {
	var rows string
	switch {
	case exceeds(c.removed, c.limit(c.settings.GuardRows)):
		rows = fmt.Sprintf("about %.0f%% of its rows", 100*c.removed)
	case exceeds(c.replaced, c.limit(c.settings.GuardReplaced)):
		rows = fmt.Sprintf("about %.0f%% of its rows (others took their place)", 100*c.replaced)
	default:
		return ""
	}
	if c.wipedHistory() {
		return fmt.Sprintf("%s and %d of its %d snapshots", rows, c.expired, c.snapshots)
	}
	return rows
}

func join(losses []string) string {
	return strings.Join(slices.DeleteFunc(losses, func(loss string) bool { return loss == "" }), " and ")
}
