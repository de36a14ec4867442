package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// A retirement holds the replica, waits for passes, drops its name, and then erases all of it.
// The hold comes first and stays, so that after a crash at any call the replica is whole or says that it is retiring.

var errNotRetired = errors.New("it was released, restored or promoted meanwhile, so the retirement has stopped; see `icemirror status`")

// RetireAll removes the selected replicas for good, with those that they replaced. If one is refused, none is touched.
func (p Pruner) RetireAll(
	ctx context.Context, selected replica.Selection, reason string, dryRun bool, log *slog.Logger,
) ([]*Result, error) {
	options := Options{DryRun: true, Erase: reason, retire: true, log: log}
	plan, err := p.PruneAll(ctx, selected, options)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(plan, func(result *Result) bool { return result.Status == replica.Failed }) {
		for _, result := range plan {
			cause := cmp.Or(result.Err, errors.New("it stays, because another replica of the table cannot be retired"))
			*result = Result{Outcome: replica.Outcome{Table: result.Table}, Folder: result.Folder, Replaced: result.Replaced, of: result.of}
			result.conclude(cause, options)
		}
		return plan, nil
	}
	if dryRun {
		return plan, nil
	}
	options.DryRun = false
	return p.PruneAll(ctx, selected, options)
}

// retired reports whether the replica is to keep nothing.
func (p *prune) retired() bool { return p.retire || p.replica.State == replica.Retired }

// beginRetirement does all that comes before the files are deleted.
func (p *prune) beginRetirement(ctx context.Context) error {
	if p.base.Origin == nil {
		return errors.New("its first copy never began, so there is nothing to remove; to be rid of it, leave it out of tables")
	}
	if err := cmp.Or(p.checkPins(ctx), p.checkUnshared(ctx), p.checkDroppable()); err != nil {
		return err
	}
	p.warnOfSource(ctx)
	p.result.Dropped = p.replica.HasEntry()
	p.result.Changes = p.replica.State != replica.Retired
	for _, pin := range replica.Pins(p.base) {
		p.result.PinsEnded = append(p.result.PinsEnded, pin.Name())
	}
	if p.DryRun {
		return nil
	}
	if err := p.holdForGood(ctx); err != nil {
		return err
	}
	for _, pin := range replica.Pins(p.base) {
		receipt, unchanged := pin.Ending("the replica is retired")
		if err := p.record(ctx, receipt, unchanged); err != nil {
			return fmt.Errorf("end the pin %s: %w", pin.Name(), err)
		}
	}
	if err := p.dropEntry(ctx); err != nil {
		return err
	}
	p.generation, p.base = p.replica.Generation(), p.replica.Summary()
	return nil
}

// checkDroppable refuses a retirement that could only get stuck after its hold.
func (p *prune) checkDroppable() error {
	if !p.destination.Managed() || !p.replica.HasEntry() {
		return nil
	}
	return fmt.Errorf("S3 Tables deletes a table's files with it, which icemirror never asks for; run `icemirror pause %s`, "+
		"delete the replica with `aws s3tables delete-table`, and run %s", p.argument(), p.again())
}

// checkPins refuses the pins that someone rests on. The others end with the replica.
func (p *prune) checkPins(ctx context.Context) error {
	for _, pin := range replica.Pins(p.base) {
		switch {
		case pin.Kind == replica.LegalPin && p.holds(pin):
			return errors.New(p.describePin(pin))
		case pin.Kind == replica.SuccessorPin && p.holds(pin):
			return errors.New("a sync is giving its name to another table's replica; run this again in a minute")
		case pin.KeepsClone():
			if err := p.checkCloneGone(ctx, pin); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkCloneGone offers to end the pin only if its table is not known to be there.
func (p *prune) checkCloneGone(ctx context.Context, pin replica.Pin) error {
	switch found, err := p.destination.LocatePinned(ctx, &p.replica, pin); {
	case err != nil:
		return fmt.Errorf("%s; whether it still exists, under any name, cannot be told (%w); %s", p.describePin(pin), err, p.ifItIsGone(pin))
	case found == nil && p.lastsUntil(pin.Until):
		return fmt.Errorf("%s; %s", p.describePin(pin), p.ifItIsGone(pin))
	case found == nil:
		return nil
	case pin.Kind == replica.DrillPin && found.Name.String() == pin.Reason:
		return errors.New(p.describePin(pin))
	default:
		return p.refuseShared(found.Name)
	}
}

func (p *prune) refuseShared(table catalog.Name) error {
	return fmt.Errorf("the table %s shares its files; copy out what you need of it, %s, and run %s",
		table, p.destination.HowToDrop("it", table), p.again())
}

// checkUnshared looks for the tables that no pin tells of.
func (p *prune) checkUnshared(ctx context.Context) error {
	tables, err := p.separateTables(ctx)
	if err != nil {
		return fmt.Errorf("other tables may share its files, since the catalog cannot be searched: %w", err)
	}
	inFolder := func(path string) bool { return uri.Within(path, p.base.Origin.Folder) }
	for _, table := range tables {
		shares := p.restsOnFolder(table)
		if !shares {
			contents, err := table.Contents(ctx, p.store, p.destination.Keys)
			shares = err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(contents)), inFolder)
		}
		if shares {
			return p.refuseShared(table.Name)
		}
	}
	return nil
}

// warnOfSource says what becomes of a table that the config still selects.
func (p *prune) warnOfSource(ctx context.Context) {
	r := &p.replica
	if !r.Owned || r.State == replica.Replaced {
		return
	}
	outcome := fmt.Sprintf("sync, status and verify fail for it until you add %q to tables, "+
		"or `icemirror release %s` lets it be copied afresh", "!"+r.Source.String(), p.argument())
	switch seen := p.lookAtSource(ctx); {
	case errors.Is(seen.Err, catalog.ErrNotFound) && !errors.Is(seen.Err, replica.ErrSourceDown):
	case seen.Err != nil:
		p.result.Warn("the source cannot be asked (%v), so this may be the only copy; if the source still has the table, %s",
			seen.Err, outcome)
	case !seen.Document.Is(p.base.Origin):
		p.result.Warn("the source's %s is another table now, which gets a replica of its own", r.Source)
	default:
		p.result.Warn("the source still has this table, which is left without a replica; %s", outcome)
		// A pass learns of the hold only at its next receipt, and what it writes until then is in none.
		if !replica.IsRetired(p.base) && (!r.AtPoint || r.Point.History.Filling || !seen.Has(*r.Point)) {
			p.held("a sync may still be copying files into its folder; in a few minutes, run %s", p.again())
		}
	}
}

// holdForGood finds out first that it may delete. Passes may come between, and nothing else that the checks rest on.
func (p *prune) holdForGood(ctx context.Context) error {
	if replica.IsRetired(p.base) {
		return nil
	}
	if err := p.probe(ctx); err != nil {
		return err
	}
	return p.record(ctx, replica.Retirement(p.Erase), func(now ledger.Summary) error {
		for _, pin := range replica.Pins(now) {
			if pin.Receipt > p.base.Head {
				return fmt.Errorf("nothing was changed, because the pin %s has just been set; run this again", pin.Name())
			}
		}
		return replica.NotPromoted(now)
	})
}

// dropEntry leaves alone a name that has gone to another table.
func (p *prune) dropEntry(ctx context.Context) error {
	// No catalog would refuse a pass that creates the name anew, so all are waited for: none has the empty name.
	if err := p.destination.AwaitPasses(ctx, p.replica.Ledger, catalog.Name{}, p.log); err != nil {
		return err
	}
	if err := p.inspect(ctx); err != nil {
		return err
	}
	if summary := p.replica.Summary(); !replica.IsRetired(summary) {
		return errNotRetired
	} else if pins := replica.Pins(summary); len(pins) > 0 {
		return fmt.Errorf("the pin %s has just been set, so nothing was deleted; run this again", pins[0].Name())
	}
	p.result.Dropped = p.replica.HasEntry()
	if !p.result.Dropped {
		return nil
	}
	// A lost reply looks like a failure, so the catalog has the last word.
	dropErr := p.destination.Catalog.Drop(ctx, p.replica.Name)
	if err := p.inspect(ctx); err != nil {
		return err
	}
	if p.replica.HasEntry() {
		p.result.Dropped = false
		return fmt.Errorf("it is held, and nothing was deleted, because the catalog still has it; "+
			"use credentials that may drop it or %s, and run this again: %w", p.destination.HowToDrop("it", p.replica.Name),
			cmp.Or(dropErr, replica.ErrChanged))
	}
	return nil
}
