package replication

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// lastSeen spares an idle table every storage request. It holds only facts about
// immutable files, so it cannot mislead however old it is, unless the receipts are taken back: see NoticeRewind.
type lastSeen struct {
	Source, Destination catalog.Pointer
	Receipts            string
	// Warehouse is the one whose registry is known to list the replica.
	Warehouse string
	Point     *state.Point
	// ViewMapping is the digest of the settings by which a view was mapped.
	ViewMapping string `json:",omitempty"`
	// Keys is the destination's choice of keys at that time.
	Keys string `json:",omitempty"`
	// Refusal is set if the destination's pointer is not one of ours.
	Refusal *replica.Refusal
}

// wasInStep reports whether the note is of a pass that left the destination at this pointer.
func (n lastSeen) wasInStep(at catalog.Pointer) bool {
	return n.Warehouse != "" && at.Same(n.Destination)
}

// temporaryRefusal marks a refusal that may end while the pointer stays as it is.
type temporaryRefusal struct{ *replica.Refusal }

func (p temporaryRefusal) Unwrap() error { return p.Refusal }

func (s *run) notes() ledger.Notes[lastSeen] {
	return ledger.NotesOn[lastSeen](s.to.Index, pointersTopic)
}

func bare(pointer catalog.Pointer) catalog.Pointer {
	return catalog.Pointer{Location: pointer.Location, Revision: pointer.Revision}
}

// recall ends the pass if both pointers are as they were when it was last worked out.
func (s *run) recall(at *catalog.Pointer, source reading) (settled bool, err error) {
	seen, err := s.notes().Get(s.name)
	if err != nil || at == nil || !at.Same(seen.Destination) {
		return false, err
	}
	s.result.Receipts, s.result.Point = seen.Receipts, seen.Point
	switch {
	case seen.Refusal != nil:
		return true, seen.Refusal
	case !seen.wasInStep(*at):
		return false, nil
	case source.err != nil:
		return true, source.err
	case s.to.Ledger(seen.Receipts).Summary().Hold != nil:
		// A pause moves neither pointer.
		return false, nil
	}
	unmoved := source.pointer.Location != "" && source.pointer.Same(seen.Source)
	sameSettings := seen.Warehouse == s.to.Warehouse && seen.ViewMapping == s.viewMapping() && seen.Keys == s.to.Keys.Choice()
	s.result.Settled = unmoved && sameSettings && s.satisfiedBy(seen.Point)
	return s.result.Settled, nil
}

// learnOfHold reads the receipts of a noted replica, unless this process has. It is for a member of a group that
// is due a new cut, which one that was retired meanwhile can have no part in. What fails here fails the cut too.
func (s *run) learnOfHold(ctx context.Context) {
	seen, err := s.notes().Get(s.name)
	if err != nil || seen.Receipts == "" {
		return
	}
	if l := s.to.Ledger(seen.Receipts); l.Summary().Origin == nil {
		_ = l.Refresh(ctx)
	}
}

// satisfiedBy reports whether a version has the names and history that are asked for now.
func (s *run) satisfiedBy(point *state.Point) bool {
	return point != nil && point.Source.Table == s.sourceName && point.Table == s.name &&
		!point.History.Filling && point.History.LimitSeconds == seconds(s.Settings.History) &&
		(len(point.History.Broken) == 0 || s.Settings.SkipBrokenSnapshots) &&
		(!s.limits.CurrentOnly || point.Source.Snapshots-point.History.Omitted <= 1)
}

func (s *run) remember(source catalog.Pointer) error {
	point := s.result.Point
	s.result.Settled = s.satisfiedBy(point)
	return s.notes().Put(s.name, lastSeen{
		Source: bare(source), Destination: replica.PointerOf(*point), Receipts: s.result.Receipts, Warehouse: s.to.Warehouse, Point: point,
		ViewMapping: s.viewMapping(), Keys: s.to.Keys.Choice(),
	})
}

// forgetSource makes the next pass look at the receipts, and so end a hold, even if the source goes back to the pointer noted.
func (s *run) forgetSource() {
	if seen, err := s.notes().Get(s.name); err == nil && seen.Source.Location != "" {
		seen.Source = catalog.Pointer{}
		// If this fails, the table's next commit ends the hold.
		_ = s.notes().Put(s.name, seen)
	}
}

// endedByPointer are the states that end only if the destination's pointer moves.
var endedByPointer = []replica.State{replica.Promoted, replica.FailingBack, replica.Diverged, replica.NameTaken}

// rememberRefusal notes an error that stands for as long as the destination's pointer does, and returns it.
func (s *run) rememberRefusal(at catalog.Pointer, err error) error {
	refusal, refused := errors.AsType[*replica.Refusal](err)
	if !refused || s.DryRun || errors.As(err, new(temporaryRefusal)) {
		return err
	}
	if !slices.Contains(endedByPointer, refusal.State) {
		return err
	}
	seen := lastSeen{Destination: bare(at), Receipts: s.result.Receipts, Point: s.result.Point, Refusal: refusal}
	return cmp.Or(s.notes().Put(s.name, seen), err)
}
