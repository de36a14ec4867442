package ledger

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/icemirror/icemirror/state"
)

// recentPoints is the length of a replica's metadata log.
const recentPoints = 10

// Summary is what a replica's receipts add up to, apart from its files and
// recovery points. Checkpoints store it, so its JSON is a stored format.
// Its maps and slices are shared: read them only.
type Summary struct {
	// Head and Digest identify the last receipt.
	Head   int64  `json:"head"`
	Digest string `json:"digest"`
	// LastCheckpoint is the number of the last checkpoint receipt.
	LastCheckpoint int64 `json:"last_checkpoint,omitempty"`

	// Origin is nil while there are no receipts.
	Origin *state.Origin `json:"origin,omitempty"`
	// Published is the version that the catalog was last known to point at.
	Published *state.Point `json:"published,omitempty"`
	// PublishedAt is the number of the receipt that said so.
	PublishedAt int64 `json:"published_at,omitempty"`
	// Recent are the last published versions that have not been pruned, oldest first.
	Recent []Version `json:"recent,omitempty"`
	// Publishing gives, for each prepared version, when the attempt to publish it ends.
	Publishing map[string]time.Time `json:"publishing,omitempty"`
	// Homes are the buckets or folders that the source table has lived in.
	Homes []string `json:"homes,omitempty"`

	Hold *Mark `json:"hold,omitempty"`
	// Accepted is the UUID of a table that may replace this replica in the catalog.
	Accepted string          `json:"accepted,omitempty"`
	Promoted *Mark           `json:"promoted,omitempty"`
	Pins     map[string]Mark `json:"pins,omitempty"`

	// Removals counts the receipts that removed or replaced files. Work planned
	// under an earlier count may rest on a file that is gone.
	Removals int64 `json:"removals,omitempty"`
	// Doubted is the last receipt from before the catalog lost the replica's name. The table may have been dropped
	// with a purge, so a pass does not take the files of that receipt and earlier ones to be there.
	Doubted int64 `json:"doubted,omitempty"`
	// Pruners gives, for each unfinished prune, when it stops deleting. PruningUntil is the latest.
	Pruners      map[string]time.Time `json:"pruners,omitempty"`
	PruningUntil time.Time            `json:"pruning_until,omitzero"`

	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
	// Goal is what Files and Bytes will be when the long pass under way, if any, is done.
	Goal state.Work `json:"goal,omitzero"`
}

// Version is a published metadata file and its timestamp.
type Version struct {
	Metadata  string    `json:"metadata"`
	Committed time.Time `json:"committed"`
}

// Mark is a hold, a pin or a promotion.
type Mark struct {
	// Receipt is the number of the receipt that made the mark.
	Receipt int64     `json:"receipt"`
	Time    time.Time `json:"time"`
	Subject string    `json:"subject,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	// Metadata is the recovery point that the mark is on.
	Metadata string    `json:"metadata,omitempty"`
	Until    time.Time `json:"until,omitzero"`
}

func markOf(r *state.Receipt) *Mark {
	mark := &Mark{Receipt: r.Number, Time: r.Time, Subject: r.Subject, Reason: r.Reason, Until: r.Until}
	if r.Point != nil {
		mark.Metadata = r.Point.Metadata
	}
	return mark
}

// advance adds a receipt to the summary, copying what it changes.
func (s *Summary) advance(r *state.Receipt) error {
	needsPoint := r.Kind == state.Prepare || r.Kind == state.Publish || r.Kind == state.Pin
	switch {
	case r.Number != s.Head+1 || r.Previous != s.Digest:
		return fmt.Errorf("%w: it does not follow receipt %d, so one of the two has been changed", state.ErrDamaged, s.Head)
	case (r.Kind == state.Start) != (r.Number == 1), r.Kind == state.Start && r.Origin == nil, needsPoint && r.Point == nil:
		return fmt.Errorf("%w: it is not a whole %s receipt", state.ErrDamaged, r.Kind)
	}
	s.Head, s.Digest, s.LastCheckpoint = r.Number, r.Digest, r.LastCheckpoint

	switch r.Kind {
	case state.Start:
		s.Origin = r.Origin
	case state.Plan:
		s.Goal = state.Work{Files: s.Files + r.Work.Files, Bytes: s.Bytes + r.Work.Bytes}
	case state.Prepare:
		s.Doubted = max(s.Doubted, r.Doubted)
		s.Publishing = with(s.Publishing, r.Point.Metadata, r.Until)
		maps.DeleteFunc(s.Publishing, func(_ string, until time.Time) bool { return until.Before(r.Time) })
	case state.Publish:
		s.publish(r)
	case state.Hold:
		s.Hold = markOf(r)
	case state.Release:
		s.Hold, s.Accepted = nil, r.Subject
	case state.Pin:
		s.Pins = with(s.Pins, r.Subject, *markOf(r))
	case state.Unpin:
		s.Pins = without(s.Pins, r.Subject)
	case state.Promote:
		s.Promoted = markOf(r)
	case state.Demote:
		// No pass from before the promotion may go on.
		s.Promoted = nil
		s.Removals++
	case state.Replace:
		s.Removals++
	case state.Prune:
		s.prune(r)
	case state.Pruned:
		s.Pruners, s.PruningUntil = nil, time.Time{}
	case state.Copy, state.Repair, state.Checkpoint:
	default:
		return fmt.Errorf("this icemirror does not know receipts of the kind %q; upgrade it", r.Kind)
	}
	return nil
}

func (s *Summary) publish(r *state.Receipt) {
	point := r.Point
	s.Published, s.PublishedAt, s.Goal = point, r.Number, state.Work{}
	s.Publishing = without(s.Publishing, point.Metadata)
	s.forget(point.Metadata)
	s.Recent = append(s.Recent[max(len(s.Recent)-recentPoints+1, 0):], Version{point.Metadata, point.Source.Committed})
	if !slices.Contains(s.Homes, point.Source.Home) {
		s.Homes = append(slices.Clone(s.Homes), point.Source.Home)
	}
}

func (s *Summary) prune(r *state.Receipt) {
	s.Pruners = with(s.Pruners, r.Lease, r.Until)
	if r.Until.IsZero() {
		delete(s.Pruners, r.Lease)
	}
	if len(r.Files) > 0 || !r.Until.IsZero() {
		s.Removals++
	}
	s.PruningUntil = time.Time{}
	for _, until := range s.Pruners {
		if until.After(s.PruningUntil) {
			s.PruningUntil = until
		}
	}
}

func (s *Summary) forget(metadata string) {
	s.Recent = slices.DeleteFunc(slices.Clone(s.Recent), func(v Version) bool { return v.Metadata == metadata })
}

func with[V any](old map[string]V, key string, value V) map[string]V {
	changed := map[string]V{}
	maps.Copy(changed, old)
	changed[key] = value
	return changed
}

func without[V any](old map[string]V, key string) map[string]V {
	changed := maps.Clone(old)
	delete(changed, key)
	return changed
}

// SourceName is the source table's name when it was last replicated.
func (s Summary) SourceName() string {
	if s.Published != nil {
		return s.Published.Source.Table
	}
	return s.Origin.Source
}
