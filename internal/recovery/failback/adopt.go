package failback

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/state"
)

// A new table is given the receipts that it would have had as a promoted one whose old primary is gone, and
// from then on is failed back like any other. Nothing is committed to it, since its writers may be at work.

// newTable is a table that was created at the destination, and has no receipts yet.
type newTable struct {
	id, location string
	// neighbours are the config's replicas, beside whose tables it goes at the source.
	neighbours []*replica.Replica
	// overlaps names a table whose folder overlaps its own. A replica needs one to itself.
	overlaps string
}

// findOverlaps notes each new table whose folder overlaps another's, where that one's engine or prune could delete its files.
func (c *changes) findOverlaps() {
	taken := map[string]string{}
	isNew := map[string]bool{}
	for _, t := range c.tables {
		if t.newTable != nil {
			isNew[t.replica.Name.String()] = true
		}
	}
	for _, s := range c.unknown {
		if s.err == nil && !isNew[s.Name.String()] {
			taken[s.Location] = s.Name.String()
		}
	}
	for _, r := range c.allReplicas {
		if origin := r.Summary().Origin; origin != nil {
			taken[origin.Folder] = "the replica of " + r.Source.String()
		}
	}
	for _, t := range c.tables {
		if t.newTable == nil {
			continue
		}
		for folder, holder := range taken {
			if uri.Within(folder, t.newTable.location) || uri.Within(t.newTable.location, folder) {
				t.newTable.overlaps = holder
			}
		}
		if t.newTable.overlaps == "" {
			taken[t.newTable.location] = t.replica.Name.String()
		}
	}
}

// adopt gives a new table its receipts, and leaves it open. A dry run writes none, so it only plans the first copy.
func (t *table) adopt(ctx context.Context) error {
	r, d := t.replica, t.op.Destination
	if err := cmp.Or(t.checkAgreed(), t.checkCanCreate()); err != nil {
		return err
	}
	found, err := d.AsSource().Find(ctx, r.Name)
	if err != nil {
		return err
	}
	if found.Identity() != t.newTable.id {
		return errors.New("another table has taken its name meanwhile; run this again")
	}
	version, err := d.AsSource().Version(ctx, r.Name, found.Pointer)
	if err != nil {
		return err
	}
	if err := t.checkSourceLacks(ctx); err != nil || !t.Open() {
		return err
	}
	l, origin, err := t.chooseReceipts(ctx)
	if err != nil {
		return err
	}
	plan, err := t.planNew(ctx, version, origin)
	if err != nil {
		return err
	}
	if t.dryRun {
		t.Warn("its files go to %s", origin.Location)
		t.count(plan.Planned())
		t.newTable, t.planned = nil, true
		return nil
	}
	if err := start(ctx, l, origin); err != nil {
		return err
	}
	if summary := l.Summary(); summary.Promoted == nil && summary.Published == nil {
		fence := state.Receipt{
			Kind: state.Promote, Point: &state.Point{Metadata: found.Pointer.Location}, Reason: "it was created as a primary",
		}
		if err := l.Append(ctx, fence, replica.NoReceiptSince(summary)); err != nil {
			return err
		}
	}
	// The registration comes last, so that no command finds half of this.
	r.Ledger = l
	r.Rename(selection.Table{Source: r.Source, Destination: r.Name, Settings: r.Settings})
	if err := d.Registry().Add(ctx, r.Registration()); err != nil {
		return err
	}
	t.newTable = nil
	d.Inspect(ctx, r)
	return nil
}

func (t *table) checkSourceLacks(ctx context.Context) error {
	name := t.replica.Source
	twin, searchErr := t.op.Source.Search(ctx, func(found replica.Found) bool { return found.Identity() == t.newTable.id })
	if twin != nil {
		t.leaveBehind("the source's %s has its UUID, so it is a copy that icemirror did not make; "+
			"merge its rows with your engine", twin.Name)
		return nil
	}
	taken, err := t.op.sourceHas(ctx, name)
	if err = cmp.Or(err, replica.UnlessDenied(searchErr)); err != nil {
		return fmt.Errorf("read the source: %w", err)
	}
	if taken {
		return nameTaken(name)
	}
	return t.sourceSide().Admit(ctx, name)
}

// planNew finds out what would stop the first copy, while the table can still be left as it is.
func (t *table) planNew(ctx context.Context, version replica.Version, out *state.Origin) (*replication.Pass, error) {
	home, d := t.sourceSide(), t.op.Destination
	limits, err := limitsFor(ctx, home, version.Document)
	if err != nil {
		return nil, err
	}
	origin := &state.Origin{UUID: out.UUID, Folder: out.Location, Location: version.Location}
	job := replication.NewJob(d.AsSource().Access, version, home, d.Ledger(""), origin)
	pass := t.newPass(job, version, replica.Shape{Limits: limits})
	return pass, cmp.Or(t.mapViewBack(pass, version), backward.blame(pass.SkipBroken(pass.Plan(ctx), t.replica.Settings)))
}

// chooseReceipts keeps the table where it is if it can, so that the finish copies none of its files.
func (t *table) chooseReceipts(ctx context.Context) (*ledger.Ledger, *state.Origin, error) {
	r, d, table := t.replica, t.op.Destination, t.newTable
	if d.Managed() {
		return t.openReceipts(ctx, table.location, d.FolderFor(r.Name, table.id))
	}
	var why string
	switch {
	case d.CheckRegistered(table.location) != nil:
		why = "it lies outside destination.warehouse"
	case table.overlaps != "":
		why = "it shares its folder with " + table.overlaps
	default:
		l, origin, err := t.openReceipts(ctx, table.location, table.location)
		if !errors.Is(err, errOthersReceipts) {
			return l, origin, err
		}
		why = err.Error()
	}
	rebuilds, err := d.Rebuilds(ctx)
	if err != nil {
		return nil, nil, err
	}
	if rebuilds && !r.Name.View {
		return nil, nil, fmt.Errorf("%s, and no commit to its catalog can move it; copy its rows into a table that has a folder "+
			"of its own in the warehouse, drop this one, and run this again", why)
	}
	placement, err := d.Place(ctx, r.Name, table.id)
	if err != nil {
		return nil, nil, err
	}
	folder := cmp.Or(placement.Folder, d.FolderFor(r.Name, table.id))
	t.Warn("%s, so the finish copies it from the source to %s, and its present files are then yours to delete", why, folder)
	return t.openReceipts(ctx, folder, folder)
}

var errOthersReceipts = errors.New("its folder has another table's receipts")

// openReceipts opens the ledger of a replica in folder, and carries on with the receipts of a run that broke off.
// They go below receiptsParent, which is the same folder unless the catalog manages that.
func (t *table) openReceipts(ctx context.Context, folder, receiptsParent string) (*ledger.Ledger, *state.Origin, error) {
	r, d := t.replica, t.op.Destination
	d.Expect(r.Name, folder)
	l, err := d.OpenLedger(ctx, uri.Join(receiptsParent, ledger.FolderName))
	if err != nil {
		return nil, nil, err
	}
	if origin := l.Summary().Origin; origin != nil {
		if origin.UUID != t.newTable.id {
			return nil, nil, errOthersReceipts
		}
		return l, origin, nil
	}
	home, err := t.chooseSourceFolder(ctx)
	return l, &state.Origin{UUID: t.newTable.id, Source: r.Source.String(), Folder: folder, Location: home}, err
}
