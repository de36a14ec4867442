package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
)

const splitHint = "--split-group treats each table by itself"

// unitsOf sorts tables into groups, unless those are to be split, and refuses a group that was named only in part.
// Look is the command that the refusal suggests for the whole group, and changes nothing.
func unitsOf(tables []*table, selected replica.Selection, split bool, look string) [][]*table {
	units := replica.Units(tables, func(t *table) string {
		switch group := t.replica.Settings.Group; {
		case group == "" || t.replica.State == replica.NoReplica:
		case split:
			t.Warn("it was split from its group %s, and may not agree with the other members", group)
		default:
			t.group = group
		}
		return t.group
	})
	for _, unit := range units {
		var others []string
		for _, member := range selected.OtherMembers {
			if member.Settings.Group == unit[0].group {
				others = append(others, member.Name.String())
			}
		}
		if len(others) == 0 {
			continue
		}
		command := []string{look}
		for _, member := range selected.Members(unit[0].group) {
			command = append(command, replica.Argument(member.Name.String()))
		}
		replica.FailAll(unit, fmt.Errorf("its group %s also holds %s; name them too, as in `%s`, or %s",
			unit[0].group, strings.Join(others, ", "), strings.Join(command, " "), splitHint))
	}
	return units
}

// needsCut reports whether the unit is a group that is still being worked on.
func needsCut(unit []*table) bool {
	return unit[0].group != "" && slices.ContainsFunc(unit, (*table).Open)
}

// Together is a step that the whole unit must get through, or none of it goes on.
func Together[T replica.Result](unit []T, step func(T) error) {
	failed := func(t T) bool { return t.Common().Status == replica.Failed }
	if !slices.ContainsFunc(unit, failed) {
		replica.Step(unit, step)
	}
	if i := slices.IndexFunc(unit, failed); i >= 0 {
		replica.FailAll(unit, fmt.Errorf("it waits for %s, which is in the same group; %s", unit[i].Common().Table, splitHint))
	}
}

// assignCut gives each member its part in a cut.
func assignCut(unit []*table, cut *replica.Cut) {
	Together(unit, func(t *table) error {
		if cut == nil {
			return fmt.Errorf("its group %s has no complete cut to go by; %s", t.group, splitHint)
		}
		t.Cut = cut.String()
		if member, found := cut.Member(t.replica.Folder()); found {
			t.inCut = member.Metadata
			return nil
		}
		if last := t.replica.Point; last == nil || last.Source.Observed.After(cut.Captured) {
			return fmt.Errorf("it joined the group %s after the last complete cut; %s", t.group, splitHint)
		}
		t.Warn("it is not in the cut, because the source did not list it then; its last version is taken")
		return nil
	})
}

// followCut takes the group's last cut, or the one with which a promotion that broke off began. It returns that one's id.
func (p promotion) followCut(ctx context.Context, unit []*table) (id string) {
	var begun *table
	for _, t := range unit {
		if fence := t.replica.Summary().Promoted; t.replica.State == replica.Promoting && fence.Subject != "" {
			begun, id = t, fence.Subject
		}
	}
	group := p.selected.Group(unit[0].group)
	cut, err := p.Destination.FindCut(ctx, group, func(c replica.Cut) bool { return id == "" || idOf(c) == id })
	replica.FailAll(unit, err)
	assignCut(unit, cut)
	if cut == nil {
		return ""
	}
	if begun != nil {
		p.checkNoneFailedBack(ctx, unit, begun)
	}
	return idOf(*cut)
}

// checkNoneFailedBack keeps a promotion that broke off from taking a member back to before its failback.
// No pass completes a cut while a member is fenced, so one that was captured since is a failback's.
func (p promotion) checkNoneFailedBack(ctx context.Context, unit []*table, begun *table) {
	last, err := p.Destination.LastCut(ctx, p.selected.Group(begun.group))
	replica.FailAll(unit, err)
	if last == nil || !last.Captured.After(begun.replica.Summary().Promoted.Time) {
		return
	}
	Together(unit, func(t *table) error {
		member, found := last.Member(t.replica.Folder())
		if !found || member.Metadata == t.inCut || t.replica.State.IsPromoted() {
			return nil
		}
		return fmt.Errorf("the unfinished promotion of %s goes by a cut from before the group's last failback, and would undo "+
			"what this table has had since; end it with `icemirror promote %s --undo`, or %s", begun.Table, begun.argument(), splitHint)
	})
}

func idOf(cut replica.Cut) string { return "cut:" + cut.Time.Format(time.RFC3339Nano) }

func (p promotion) goBackToCut(ctx context.Context, t *table) error {
	ahead := t.point
	switch fence := t.replica.Summary().Promoted; {
	case t.replica.State == replica.Finishing:
		t.Warn("it keeps what was written during its last promotion, which no cut of its group has yet")
		return nil
	case fence != nil && fence.Metadata == ahead.Metadata:
		// This promotion chose the version before its fence hid the reason.
		t.Warn("it is promoted at a later version than its group's cut")
		return nil
	case !t.replica.AtPoint || ahead.RestoredFrom != "":
		return fmt.Errorf("it was written to or restored apart from its group, and the cut would undo that; restore the group, or %s",
			splitHint)
	}
	if inCut, known, _ := t.replica.Ledger.Point(t.inCut); known && inCut.Version > ahead.Version {
		t.Warn("the catalog had gone back from its group's cut, which is promoted")
	} else {
		t.Warn("it ran ahead of its group, and goes back from the version of %s", replica.Stamp(replica.Committed(ahead)))
	}
	if err := t.take(ctx, p.Destination, t.inCut); err != nil {
		return err
	}
	// Before any member is fenced, so that the group does not stop half promoted.
	_, err := p.Destination.CheckSwapOf(ctx, t.replica, catalog.Version{Location: t.point.Metadata, Metadata: t.document.JSON})
	if errors.Is(err, catalog.ErrUnsupported) {
		return fmt.Errorf("it ran ahead of its group, and cannot go back to the cut (%w); or %s", err, splitHint)
	}
	return err
}

// pinPassedOver keeps a version that ran ahead of the cut, if the source may never give it back.
func (t *table) pinPassedOver(ctx context.Context) error {
	ahead, err := t.replica.Version()
	if err != nil || ahead.Metadata == t.point.Metadata || t.source.Err == nil && !t.isGuarded() {
		return err
	}
	pin := replica.Pin{
		Kind: replica.DivergedPin, Version: ahead.Version, Metadata: ahead.Metadata,
		Reason: "a promotion went back from it to its group's cut",
	}
	t.Warn("that version stays a recovery point until `icemirror release %s --pin %s`", t.argument(), pin.Name())
	return pin.Set(ctx, t.replica.Ledger)
}
