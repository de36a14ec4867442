package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// formerName is a name that a replica is leaving, and what the catalog held under it.
type formerName struct {
	name catalog.Name
	at   catalog.Pointer
	// unconfirmed is as in target.
	unconfirmed *state.Point
}

// followRename moves the replica's name at the destination, if it has another.
func (s *run) followRename(ctx context.Context, t *target, registrations []ledger.Registration, replaced *catalog.Pointer) error {
	former, err := s.findFormer(ctx, t, registrations)
	if former == nil {
		return err
	}
	if err := s.checkWritable(ctx, t); err != nil {
		return err
	}
	if s.DryRun {
		t.registered, t.unconfirmed = true, former.unconfirmed
		return nil
	}
	if replaced == nil {
		// First, so that the replica is found under its new name if this pass gets no further.
		if err := s.register(ctx, t, t.Summary().Origin); err != nil {
			return err
		}
		if err := s.rename(ctx, t, *former); !errors.Is(err, catalog.ErrUnsupported) {
			return err
		}
	}
	t.leftover = former
	return nil
}

// findFormer returns nil unless another name than the one asked for points at the replica. That is the
// last published one, unless a pass ended between giving the replica a name and recording that.
func (s *run) findFormer(ctx context.Context, t *target, registrations []ledger.Registration) (*formerName, error) {
	var names []string
	if last := t.Summary().Published; last != nil {
		names = append(names, last.Table)
	}
	for _, registration := range registrations {
		if registration.Receipts == t.Folder() && !slices.Contains(names, registration.Table) {
			names = append(names, registration.Table)
		}
	}
	for _, name := range names {
		if former, err := s.formerAt(ctx, t, name); former != nil || err != nil {
			return former, err
		}
	}
	return nil, nil
}

// loadFormer gives no pointer for the name that is asked for now.
func (s *run) loadFormer(ctx context.Context, text string) (catalog.Name, *catalog.Pointer, error) {
	name, err := catalog.ParseName(text)
	if err != nil || text == s.name {
		return name, nil, err
	}
	name.View = s.Destination.View
	at, err := s.to.Load(ctx, name)
	return name, at, err
}

func (s *run) formerAt(ctx context.Context, t *target, text string) (*formerName, error) {
	name, at, err := s.loadFormer(ctx, text)
	if at == nil {
		return nil, err
	}
	if last := t.Summary().Published; last == nil || !at.Same(replica.PointerOf(*last)) {
		// Whatever other table has the name now is no concern of this one.
		document, err := s.readDestination(ctx, name, *at)
		if errors.As(err, new(*replica.Refusal)) || err == nil && document.Properties[metadata.Receipts] != t.Folder() {
			return nil, nil
		}
		// Nor is a lost file under a name that the replica has left, which a backup may bring back.
		if errors.Is(err, replica.ErrUnreadable) && last != nil && last.Table != text {
			return nil, nil
		}
	}
	found, err := s.identify(ctx, name, *at)
	if err == nil && found.recordEarlier != nil {
		err = found.recordEarlier(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("under its former name %s: %w", name, err)
	}
	return &formerName{name: name, at: *at, unconfirmed: found.unconfirmed}, nil
}

// rename always ends the attempt, since the pointers tell best what happened.
func (s *run) rename(ctx context.Context, t *target, former formerName) error {
	err := s.to.Catalog.Rename(ctx, former.name, s.Destination)
	if err == nil {
		if err := s.giveBackIfAnothers(ctx, t, former); err != nil {
			return err
		}
	}
	if err != nil && !errors.Is(err, catalog.ErrConflict) {
		if now, _ := s.to.Load(ctx, s.Destination); now == nil {
			return fmt.Errorf("destination catalog: rename %s to %s: %w", former.name, s.Destination, err)
		}
	}
	return errors.Join(replica.ErrChanged, err)
}

// giveBackIfAnothers follows a rename, which no catalog makes conditional: a new table's replica may just have taken the former name.
func (s *run) giveBackIfAnothers(ctx context.Context, t *target, former formerName) error {
	now, err := s.to.Load(ctx, s.Destination)
	if err != nil || now == nil || now.Same(former.at) {
		return err
	}
	document, err := s.to.Read(ctx, s.Destination, *now)
	if err != nil || document.Properties[metadata.Receipts] == t.Folder() {
		return err
	}
	if err := s.to.Catalog.Rename(ctx, s.Destination, former.name); err != nil {
		return fmt.Errorf("destination catalog: another table had just taken the name %s, and is called %s now; rename it back: %w",
			former.name, s.Destination, err)
	}
	return nil
}

// publishBeside serves a catalog that cannot give a name to another table. The replica that has the name is renamed, and not dropped.
func (s *run) publishBeside(ctx context.Context, t *target, prepared replica.Prepared) error {
	aside := s.Destination
	aside.Table += "_replaced_" + replica.ShortID(t.predecessor.Summary().Origin.UUID)
	if now, err := s.to.Load(ctx, s.Destination); err != nil || now == nil || !now.Same(*t.pointer) {
		return cmp.Or(err, replica.ErrChanged)
	}
	if err := s.to.Catalog.Rename(ctx, s.Destination, aside); err != nil {
		return fmt.Errorf("destination catalog: give the name to the re-created table: %w", err)
	}
	s.warn(fmt.Sprintf("the replica of the earlier table is called %s now, and has kept the table's own grants", aside))
	return s.to.PublishPoint(ctx, t.Ledger, s.Destination, nil, prepared)
}

// dropFormer spares a name that has had a commit, or gone to another table, while the pass was copying.
func (s *run) dropFormer(ctx context.Context, former formerName) {
	now, err := s.to.Load(ctx, former.name)
	switch {
	case now == nil:
	case now.Same(former.at):
		err = s.to.Catalog.Drop(ctx, former.name)
	default:
		s.warn(fmt.Sprintf("the replica's former name %s changed during the sync, and is left as it is", former.name))
	}
	if err != nil {
		s.workLeft = true
		s.warn(fmt.Sprintf("the replica's former name %s is still in the destination catalog; %s: %v",
			former.name, s.to.HowToDrop("it", former.name), err))
	}
	if folder := s.to.FolderOf(former.name); folder != "" {
		s.warn(fmt.Sprintf("its files stay in %s, which an engine deletes when it drops any later table called %s", folder, former.name))
	}
}

// finishRename drops a former name that was left by a pass which ended just after it published under the new one.
func (s *run) finishRename(ctx context.Context, t *target) error {
	recent := t.Summary().Recent
	if len(recent) < 2 || !t.registered || s.DryRun {
		return nil
	}
	before, found, err := t.Point(recent[len(recent)-2].Metadata)
	if !found || before.Table == "" {
		return err
	}
	name, at, err := s.loadFormer(ctx, before.Table)
	if at != nil && at.Same(replica.PointerOf(before)) {
		s.dropFormer(ctx, formerName{name: name, at: *at})
	}
	if errors.Is(err, catalog.ErrHidden) {
		// Nothing rests on that name's being gone.
		return nil
	}
	return err
}
