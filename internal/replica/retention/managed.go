package retention

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

// In a folder that the catalog manages, nobody but the service can delete, and it may
// delete all that the current version does not reach. A prune there only retires points.

// FindTaken is FindMissing for the files that the service may have removed. It looks whatever
// the service's setting says, since that tells nothing of what it was yesterday.
func FindTaken(ctx context.Context, d replica.Destination, r *replica.Replica) (*Damage, error) {
	damage := newDamage(d, r)
	if !d.Managed() || damage.base.Origin == nil {
		return damage, nil
	}
	// Others may be reading the caller's replica.
	whole := *r
	d.Recall(ctx, &whole)
	if whole.InCatalog() {
		current := newMarks(&whole, d.Store, d.Keys, damage.base)
		defer current.close()
		current.addOpened(whole.Pointer.Location, whole.Document.Table)
		// Damage to the current version leaves no file above doubt.
		if current.descend(ctx) == nil {
			damage.sound = current
		}
	}
	err := damage.findMissing(ctx)
	return damage, cmp.Or(damage.sound.err(), err)
}

// giveUpTaken puts what is left of each point that the service has broken in that point's place.
func (p *prune) giveUpTaken(ctx context.Context) error {
	damage, err := FindTaken(ctx, p.destination, &p.replica)
	if err != nil || len(damage.Lost) == 0 {
		return err
	}
	if damage.Breaks(p.base.Published.Metadata) && p.replica.AtPoint {
		return damaged(p.base.Absolute(damage.Lost[0].Path), store.ErrNotFound)
	}
	if len(damage.Points) > 0 {
		p.result.Warn("%s; what is whole of them stays", Taken(len(damage.Points)))
	}
	for _, point := range damage.Points {
		if len(point.pins) > 0 {
			p.result.Warn("%s", point)
		}
	}
	if p.DryRun {
		p.taken = damage.broken
		return nil
	}
	if err := damage.GiveUp(ctx, "the service has removed them", damage.stillLost); err != nil {
		return err
	}
	p.result.PointsRemoved += len(damage.Points)
	p.base = p.replica.Summary()
	return nil
}

// Taken says that so many points are no longer whole.
func Taken(points int) string {
	return "S3 Tables' unreferenced file removal has taken files of " + english.Plural(points, "recovery point", "")
}

// stillLost is a check for Append. A pass lists each file that it has had to copy again.
func (d *Damage) stillLost(now ledger.Summary) error {
	for _, file := range slices.Concat(d.Lost, d.parents) {
		if record, _, err := d.replica.File(file.Path); err != nil {
			return err
		} else if record.Receipt > d.base.Head {
			return fmt.Errorf("a sync has just written %s; prune once more", file.Path)
		}
	}
	return replica.NotPromoted(now)
}

// lostFolder reports whether the managed folder is no longer that of the table under the replica's name.
func (p *prune) lostFolder() bool {
	at := p.replica.Pointer
	return p.destination.Managed() && (at == nil || !uri.Within(at.Location, p.base.Origin.Folder))
}

// checkErasable refuses to give up recovery points for an erasure that would delete nothing.
func (p *prune) checkErasable(ctx context.Context) error {
	if p.Erase == "" || !p.destination.Managed() {
		return nil
	}
	wayOn := "turn the table bucket's unreferenced file removal on"
	if p.destination.AutomaticRemoval(ctx) != "" {
		wayOn = "leave them to the table bucket's unreferenced file removal"
	}
	return fmt.Errorf("it cannot be erased, because S3 Tables lets nobody delete a file; "+
		"expire the rows' snapshots at the source, sync, and %s", wayOn)
}

// countAsRetired keeps a result from claiming that anything was deleted.
func (p *prune) countAsRetired(ctx context.Context) {
	if !p.destination.Managed() || p.result.Files == 0 {
		return
	}
	p.result.FilesRetired = p.result.Files
	p.result.Files, p.result.Bytes = 0, 0
	if p.destination.AutomaticRemoval(ctx) == "" {
		p.result.Warn("the retired files stay, and are paid for, while the table bucket's unreferenced file removal is off")
	}
}
