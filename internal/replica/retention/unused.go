package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

// releaseUnused ends the pins of restored tables that have been dropped and of a
// group that the replica has left, and deletes its group's lapsed cuts.
func (p *prune) releaseUnused(ctx context.Context) error {
	for _, pin := range replica.Pins(p.base) {
		switch {
		case pin.Kind == replica.RestorePin && !p.isDropped(ctx, pin):
			// A restore may have died between registering its table and making the pin last.
			pin.Until = time.Time{}
		case pin.Kind == replica.RestorePin && !p.lastsUntil(pin.Until), pin.Kind == replica.GroupPin && p.hasLeft(pin.Label):
			if err := p.unpin(ctx, pin); err != nil {
				return err
			}
			continue
		}
		p.pins = append(p.pins, pin)
	}
	if p.replica.Settings.Group == "" || p.DryRun {
		return nil
	}
	return p.deleteCuts(ctx)
}

func (p *prune) unpin(ctx context.Context, pin replica.Pin) error {
	if p.DryRun {
		return nil
	}
	receipt, check := pin.Ending("nothing uses it any more")
	err := p.record(ctx, receipt, check)
	if errors.Is(err, replica.ErrChanged) {
		return fmt.Errorf("the pin %s has just been set again; prune once more", pin.Name())
	}
	return err
}

func (p *prune) hasLeft(group string) bool {
	return p.replica.Owned && (p.replica.Settings.Group != group || p.replica.State == replica.Replaced)
}

// isDropped reports whether the catalog surely lacks the restored table that a pin is for, under any name.
func (p *prune) isDropped(ctx context.Context, pin replica.Pin) bool {
	found, err := p.destination.LocatePinned(ctx, &p.replica, pin)
	if err != nil {
		p.result.Warn("the pin %s stays, because its table may still exist: %v; %s", pin.Name(), err, p.ifItIsGone(pin))
	}
	return found == nil && err == nil
}

// deleteCuts deletes the records of the cuts that had been replaced when retain began, unless keep holds them.
func (p *prune) deleteCuts(ctx context.Context) error {
	settings := p.replica.Settings
	group := replica.Group{Name: settings.Group, Members: []string{p.replica.Folder()}}
	keep := calendarOf(settings.Keep, p.began)
	var paths []string
	var superseded time.Time
	err := p.destination.VisitCuts(ctx, group, p.began.Add(-settings.Retain), func(cut replica.Cut, path string) bool {
		// The first was still the group's cut at that time.
		if !superseded.IsZero() && len(keep.keeps(cut.Time, superseded)) == 0 {
			paths = append(paths, path)
		}
		superseded = cut.Time
		return true
	})
	if err != nil {
		p.result.Warn("the group's old cuts stay: %v", err)
		return nil
	}
	return deleteAll(ctx, p.store, paths)
}

func deleteAll(ctx context.Context, s store.Store, paths []string) error {
	for _, path := range paths {
		if err := s.Delete(ctx, path); err != nil {
			return err
		}
	}
	return nil
}
