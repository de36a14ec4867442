package replication

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// target is a replica's ledger, and what the destination catalog holds for it.
type target struct {
	*ledger.Ledger
	// pointer is what the next version is swapped from; nil if the name is free.
	pointer *catalog.Pointer
	// registered says that pointer is this replica's, and not a table's that it replaces.
	registered bool
	// predecessor is the replica that pointer stands for, if this one is to take its name.
	predecessor *ledger.Ledger
	// unconfirmed is the version at pointer, which a dry run would have recorded as the published one.
	unconfirmed *state.Point
	// recordEarlier is set if the catalog has gone back to an earlier version, and records that one as the published one.
	// That hides the loss from a promotion, so it waits until the pass is about to make the loss good.
	recordEarlier func(context.Context) error
	// origin is set for a replica that has no receipts yet.
	origin *state.Origin
	// leftover is a former name that still points at this replica.
	leftover *formerName
	// superseded says that pointer is a leftover's: the replica has gone on under another name.
	superseded bool
}

// open writes a new replica's first receipt.
func (t *target) open(ctx context.Context) error {
	if t.origin == nil {
		return nil
	}
	return t.Append(ctx, state.Receipt{Kind: state.Start, Origin: t.origin}, replica.NoReceiptSince(ledger.Summary{}))
}

// claimName orders the swap with a promotion or a restore of the replica that has the name, whose fence is in its own receipts.
func (t *target) claimName(ctx context.Context, point state.Point) error {
	if t.predecessor == nil {
		return nil
	}
	claim := replica.Pin{
		Kind: replica.SuccessorPin, Metadata: t.predecessor.Summary().Published.Metadata,
		Reason: "its name is going to the table with UUID " + t.Summary().Origin.UUID, Until: point.Prepared.Add(replica.PublishLease),
	}
	return claim.SetIf(ctx, t.predecessor, replica.Writable)
}

// identifyCurrent returns the replica that has the name which is asked for, or nil if the name is free.
func (s *run) identifyCurrent(ctx context.Context, at *catalog.Pointer) (*target, error) {
	if at == nil {
		return nil, nil
	}
	current, err := s.identify(ctx, s.Destination, *at)
	switch {
	case err != nil:
		return nil, s.rememberRefusal(*at, err)
	case current.superseded:
		s.result.Receipts, s.result.Point = "", nil
		return current, nil
	}
	s.result.show(current)
	if s.overtaken(current) {
		return nil, errOvertaken
	}
	return current, nil
}

// identify finds the replica behind a destination pointer. It fails with a
// *replica.Refusal unless the pointer is a version that icemirror published.
func (s *run) identify(ctx context.Context, name catalog.Name, at catalog.Pointer) (*target, error) {
	seen, err := s.notes().Get(name.String())
	if err != nil {
		return nil, err
	}
	if seen.wasInStep(at) && s.to.CheckRegistered(seen.Receipts) == nil {
		l, err := s.to.OpenLedger(ctx, seen.Receipts)
		if err != nil {
			return nil, err
		}
		if published := l.Summary().Published; published != nil && at.Same(replica.PointerOf(*published)) {
			return &target{Ledger: l, pointer: &at, registered: true}, nil
		}
	}

	document, err := s.readDestination(ctx, name, at)
	if err != nil {
		return nil, err
	}
	folder, role := document.Properties[metadata.Receipts], document.Properties[metadata.Role]
	if folder == "" {
		// A table that was created while others were promoted has none of our properties until its failback ends.
		if folder, err = s.to.FindNew(ctx, document); err != nil {
			return nil, err
		}
		role = metadata.RolePrimary
	}
	if folder == "" || role != metadata.RoleReplica && role != metadata.RolePrimary {
		return nil, s.refuseTakenName(ctx, name)
	}
	if role == metadata.RolePrimary {
		s.result.Receipts = folder
		return nil, s.refusal(ctx, folder, name, replica.Promoted)
	}
	if document.Properties[replica.Upstream+metadata.Receipts] != "" || replica.IsWayBack(folder) {
		// The receipts that it names are those of another config's failback, and may be out of reach.
		return nil, errors.New(replica.Refuse(replica.Unknown, s.sourceName, name.String(), replica.ErrInOtherFailback.Error()).Reason)
	}
	l, err := s.to.OpenLedger(ctx, folder)
	if err != nil {
		return nil, err
	}
	found := &target{Ledger: l, pointer: &at, registered: true}
	s.result.show(found)
	return found, s.recognise(ctx, name, found, document)
}

// refuseTakenName does not advise dropping a table that was made in place of a promoted one, and may have the only copy of its rows.
func (s *run) refuseTakenName(ctx context.Context, name catalog.Name) error {
	entries, err := s.to.Registry().Named(ctx, []string{name.String()})
	if err != nil {
		return fmt.Errorf("the destination's %s is not a replica, and whether one was promoted under that name cannot be told: %w", name, err)
	}
	for _, entry := range entries {
		if entry.Table != name.String() || entry.Source != s.sourceName {
			continue
		}
		r := replica.Replica{Ledger: s.to.Ledger(entry.Receipts), Source: s.Source, Name: name}
		if s.to.Inspect(ctx, &r); r.State == replica.PromotedLost {
			s.result.Receipts = entry.Receipts
			return r.Refusal()
		}
	}
	return replica.Refuse(replica.NameTaken, s.sourceName, name.String(), "")
}

// refusal asks the lifecycle why a replica takes no pass. What the pass has seen stands if that tells no more.
func (s *run) refusal(ctx context.Context, receipts string, name catalog.Name, seen replica.State) error {
	r := replica.Replica{Ledger: s.to.Ledger(receipts), Source: s.Source, Name: name}
	s.to.Inspect(ctx, &r)
	if r.State == seen || r.State.IsPromoted() {
		return r.Refusal()
	}
	if seen == replica.Promoted && replica.IsDropped(r.Summary()) {
		// No failback is left to run.
		return replica.Refuse(replica.NameTaken, s.sourceName, name.String(),
			"it is a promoted table whose drop a failback has taken to the source")
	}
	if seen == replica.Promoted && r.Err == nil && r.Name.String() != name.String() {
		return replica.Refuse(replica.NameTaken, s.sourceName, name.String(),
			"it was the replica "+r.Name.String()+", has been made a primary by hand, and may have the only copy of its commits")
	}
	return replica.Refuse(seen, s.sourceName, name.String(), "")
}

// readDestination refuses a table on local disk outside the warehouse, where nothing can be read.
func (s *run) readDestination(ctx context.Context, name catalog.Name, at catalog.Pointer) (replica.Document, error) {
	document, err := s.to.Read(ctx, name, at)
	inside := uri.Within(at.Location, s.to.Warehouse)
	switch {
	case err == nil:
		return document, nil
	case errors.Is(err, store.ErrDenied) && uri.Parse(at.Location).Scheme == uri.File && !inside:
		refusal := replica.Refuse(replica.NameTaken, s.sourceName, name.String(), "")
		refusal.Reason += "; if it is one, correct destination.warehouse, which does not hold " + at.Location
		return document, temporaryRefusal{refusal}
	case replica.IsLost(err) && inside:
		// A failure, which a repair may end at any time, and no refusal that is to be remembered.
		return document, fmt.Errorf("%s%.0w%.0w", s.whyUnreadable(ctx, name, at, err), err, replica.ErrUnreadable)
	}
	return document, fmt.Errorf("read the metadata of the destination's %s: %w", name, err)
}

// whyUnreadable asks the receipts in the lost file's folder, since the way on depends on whether they know that file.
func (s *run) whyUnreadable(ctx context.Context, name catalog.Name, at catalog.Pointer, err error) string {
	receipts := uri.Join(uri.Dir(uri.Dir(at.Location)), ledger.FolderName)
	r := replica.Replica{Ledger: s.to.Ledger(receipts), Source: s.Source, Name: name}
	if s.to.Inspect(ctx, &r); r.State == replica.Unreadable {
		return r.Refusal().Error()
	}
	return replica.Refuse(replica.Unreadable, s.sourceName, name.String(), err.Error()).Reason
}

func (s *run) recognise(ctx context.Context, name catalog.Name, t *target, document replica.Document) error {
	before, at := t.Summary(), *t.pointer
	if before.Origin == nil {
		return fmt.Errorf("%w from %s; %s", replica.ErrReceiptsGone, t.Folder(), s.to.WithoutReceipts(name))
	}
	if before.Published != nil && at.Same(replica.PointerOf(*before.Published)) {
		return nil
	}
	point, ours, err := s.to.PointAt(ctx, t.Ledger, at, document)
	if err != nil {
		return err
	}
	// A replicator that is ahead of us makes what we read look old, and a prune then makes it look foreign.
	if now, err := s.to.Load(ctx, name); err != nil {
		return err
	} else if now == nil || !now.Same(at) {
		return replica.ErrChanged
	}
	if !ours && before.Promoted == nil && document.IsAheadOf(t.Ledger) {
		return temporaryRefusal{s.to.RefuseAhead(t.Ledger, name)}
	}
	if !ours {
		return s.refusal(ctx, t.Folder(), name, replica.Diverged)
	}
	if before.Promoted != nil {
		return s.refusal(ctx, t.Folder(), name, replica.Promoting)
	}
	last := before.Published
	t.superseded = last != nil && point.Version < last.Version && point.Table == name.String() && !strings.EqualFold(last.Table, point.Table)
	if s.DryRun {
		t.unconfirmed = &point
	}
	if t.superseded || s.DryRun {
		return nil
	}
	confirm := func(ctx context.Context) error {
		return replica.Confirm(ctx, t.Ledger, point, at, replica.NoPublishSince(before))
	}
	if last != nil && point.Version < last.Version {
		t.recordEarlier = confirm
		return nil
	}
	// A pass ended between its swap and the receipt for it.
	return confirm(ctx)
}
