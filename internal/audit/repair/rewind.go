package repair

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/transfer"
)

const replicasAtOnce = 4

// Rewind puts icemirror's own records back as the store had them at a time, by the store's clock, which no holder
// of our credentials can set. It writes old bytes as new versions and hides later files, so it destroys
// nothing, can be run again, and is undone by a rewind to a later time.
type Rewind struct {
	Destination replica.Destination
	// Tables is the config's, and Wanted picks among its replicas.
	Tables *selection.Selector
	Wanted func(catalog.Name) bool
	// Whole says that no table was named, so that later reports are set aside too. They are one chain for all tables.
	Whole  bool
	At     time.Time
	Lane   *transfer.Lane
	DryRun bool
}

// Changes counts the files that a rewind put back and set aside.
type Changes struct{ PutBack, SetAside int64 }

// Rewound is what a rewind did, or would do.
type Rewound struct {
	// Shared counts registrations, cuts and reports.
	Shared Changes
	// Replicas are by the folder of their receipts.
	Replicas map[string]*RewoundReplica
	// Later are the replicas that were registered after the time, also those that someone has deleted since.
	Later []LaterReplica
}

// LaterReplica is one that the time is too early for.
type LaterReplica struct {
	Table string
	// Note says what the store has of it, if it was ever published.
	Note string
}

// RewoundReplica is one replica's part.
type RewoundReplica struct {
	Changes
	// Table is a name that it has had at the destination.
	Table string
	// Notes say what the operator loses sight of, or has still to do.
	Notes []string
	// Err says why it could not be taken back.
	Err error
}

type rewinder struct {
	Rewind
	past  store.Store
	hider retention.Hider
	// names are those that the replicas had then, at the destination.
	names  map[string]bool
	result Rewound
	// later holds the receipts' folders of the replicas that were registered after the time.
	later map[string]string
}

// Run changes nothing unless some wanted replica was there at the time.
func (r Rewind) Run(ctx context.Context) (Rewound, error) {
	run := &rewinder{Rewind: r, past: Past(r.Destination.Store, r.At), names: map[string]bool{}, later: map[string]string{}}
	if err := run.findReplicas(ctx); err != nil {
		return Rewound{}, err
	}
	index, err := ledger.OpenIndex("")
	if err != nil {
		return Rewound{}, err
	}
	defer index.Close()
	then := r.Destination
	then.Store, then.Index = run.past, index
	folders := slices.Sorted(maps.Keys(run.result.Replicas))
	ledgers := replica.MapAtMost(replicasAtOnce, folders, func(folder string) *ledger.Ledger { return run.readThen(ctx, then, folder) })
	ledgers = slices.DeleteFunc(ledgers, func(l *ledger.Ledger) bool { return l == nil })
	if len(ledgers) == 0 {
		return Rewound{}, fmt.Errorf("nothing was changed: %w", run.result.Replicas[folders[0]].Err)
	}
	if !r.DryRun {
		if run.hider, err = retention.NewHider(ctx, r.Destination.Store, r.Destination.Warehouse); err != nil {
			return Rewound{}, fmt.Errorf("nothing was changed: %w", err)
		}
		// The first mark is for a rewind that breaks off, and the second for a pass that ran meanwhile.
		if err := r.Destination.MarkRewind(ctx); err != nil {
			return Rewound{}, fmt.Errorf("nothing was changed: %w", err)
		}
	}
	replica.MapAtMost(replicasAtOnce, ledgers, func(l *ledger.Ledger) error {
		done := run.result.Replicas[l.Folder()]
		done.Err = run.rewindReplica(ctx, l, done)
		return done.Err
	})
	err = run.rewindShared(ctx)
	if !r.DryRun {
		err = errors.Join(err, r.Destination.MarkRewind(ctx))
	}
	return run.result, err
}

func (r *rewinder) findReplicas(ctx context.Context) error {
	entries, _, err := ledger.Registry{Store: r.past, Warehouse: r.Destination.Warehouse}.All(ctx)
	if errors.Is(err, store.ErrNoVersions) {
		return fmt.Errorf("%w, so there is no earlier time to go back to; `icemirror verify --repair` takes files from the source", err)
	} else if err != nil {
		return fmt.Errorf("list the replicas as of %s: %w", replica.Stamp(r.At), err)
	}
	r.result.Replicas = map[string]*RewoundReplica{}
	for _, entry := range entries {
		if r.isWanted(entry) && r.Destination.CheckRegistered(entry.Receipts) == nil {
			r.result.Replicas[entry.Receipts] = &RewoundReplica{Table: entry.Table}
			r.names[entry.Table] = true
		}
	}
	if len(r.result.Replicas) == 0 {
		return fmt.Errorf("nothing was changed: by the store's clock, the warehouse had no replica of these tables at %s, "+
			"or the bucket has not kept the versions of that time", replica.Stamp(r.At))
	}
	return nil
}

func (r *rewinder) isWanted(entry ledger.Registration) bool {
	source, name, owned := replica.OwnsRegistration(r.Tables, entry)
	return owned && (r.Wanted(source) || r.Wanted(name))
}

// readThen returns nil if a replica's receipts of that time are not whole. Its present ones then stay.
func (r *rewinder) readThen(ctx context.Context, then replica.Destination, folder string) *ledger.Ledger {
	l, err := then.OpenLedger(ctx, folder)
	if err == nil && l.Summary().Origin == nil {
		err = errors.New("the store has none")
	}
	if err != nil {
		r.result.Replicas[folder].Err = fmt.Errorf("the receipts of %s as of %s cannot be used: %w; if the attack had begun by then, "+
			"give an earlier time, and if their locks have run out, a later one", r.result.Replicas[folder].Table, replica.Stamp(r.At), err)
		return nil
	}
	return l
}

func (r *rewinder) rewindReplica(ctx context.Context, then *ledger.Ledger, done *RewoundReplica) (err error) {
	summary := then.Summary()
	if summary.Published != nil {
		done.Table = summary.Published.Table
	}
	if done.Notes, err = r.describeLater(ctx, then); err != nil {
		return err
	}
	if done.Changes, err = r.rewindFolder(ctx, then.Folder(), everything); err != nil {
		return err
	}
	if err = r.rewindGrants(ctx, then, done); err != nil || summary.Promoted == nil {
		return err
	}
	return r.rewindPrimary(ctx, then, done)
}

// A filter says whether a file's content is the rewind's business. The store holds that content under the path.
type filter func(ctx context.Context, s store.Store, path string) (bool, error)

func everything(context.Context, store.Store, string) (bool, error) { return true, nil }

// rewindFolder makes the files that pass a filter as they were.
func (r *rewinder) rewindFolder(ctx context.Context, folder string, concerns filter) (Changes, error) {
	return r.changeEach(ctx, folder, func(ctx context.Context, history store.History) (change, error) {
		if _, existed := history.At(r.At); existed {
			return r.putBack(ctx, history, concerns)
		}
		return r.setAside(ctx, history, concerns)
	})
}

type change int

const (
	unchanged change = iota
	wasPutBack
	wasSetAside
)

// changer does a rewind's work on one file.
type changer func(context.Context, store.History) (change, error)

func (r *rewinder) changeEach(ctx context.Context, folder string, do changer) (Changes, error) {
	var counts [3]atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.Lane.Width())
	listErr := r.Destination.Store.ListVersions(ctx, folder, "", func(history store.History) error {
		group.Go(func() error {
			made, err := do(ctx, history)
			if err == nil {
				counts[made].Add(1)
			}
			return err
		})
		return ctx.Err()
	})
	err := group.Wait()
	if err == nil {
		err = listErr
	}
	return Changes{PutBack: counts[wasPutBack].Load(), SetAside: counts[wasSetAside].Load()}, err
}

func (r *rewinder) putBack(ctx context.Context, history store.History, concerns filter) (change, error) {
	files, path := r.Destination.Store, history.Path
	version, existed, err := versionAt(ctx, files, history, r.At)
	if err != nil || !existed || version.Current {
		return unchanged, err
	}
	older := oneVersion{files, version.ID}
	if ours, err := concerns(ctx, older, path); !ours {
		return unchanged, err
	}
	was, err := r.Lane.Hash(ctx, older, path)
	if err != nil {
		return unchanged, err
	}
	if current, exists := history.Current(); exists && current.Size == version.Size {
		// One that cannot be read, as under an attacker's key, is replaced.
		if now, err := r.Lane.Hash(ctx, files, path); err == nil && now.SHA256 == was.SHA256 {
			return unchanged, nil
		}
	}
	return wasPutBack, Job{Store: files, Lane: r.Lane, DryRun: r.DryRun}.copyBack(ctx, older, path, path, version.Size, was.SHA256)
}

func (r *rewinder) setAside(ctx context.Context, history store.History, concerns filter) (change, error) {
	if _, exists := history.Current(); !exists {
		return unchanged, nil
	}
	if ours, err := concerns(ctx, r.Destination.Store, history.Path); !ours {
		return unchanged, err
	}
	if r.DryRun {
		return wasSetAside, nil
	}
	return wasSetAside, r.hider.Hide(ctx, history.Path)
}

func (r *rewinder) sharedFolder(name string) string {
	return uri.Join(r.Destination.Warehouse, ledger.FolderName, name)
}

func (c *Changes) add(more Changes) {
	c.PutBack += more.PutBack
	c.SetAside += more.SetAside
}
