package lock

import (
	"context"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

// batchSize is how many versions a sweep that is killed may have to lock again.
const batchSize = 500

// progress is how far a sweep has come. It is a note in the state file.
type progress struct {
	Record record
	After  string
}

// chooser returns those of a file's versions that must stay locked.
type chooser func(store.History) ([]store.Version, error)

type version struct {
	path string
	store.Version
}

// sweep locks the chosen versions below a folder. It takes up a sweep of this generation that
// broke off, and then returns that one's record in place of the given one.
func (r *renewal) sweep(ctx context.Context, folder string, covered record, choose chooser) (record, error) {
	notes := ledger.NotesOn[progress](r.Destination.Index, "lock-sweeps")
	at := progress{Record: covered}
	if earlier, _ := notes.Get(folder); earlier.After != "" && r.mayRelyOn(earlier.Record) {
		at = earlier
	}
	var batch []version
	err := r.Destination.Store.ListVersions(ctx, folder, at.After, func(history store.History) error {
		chosen, err := choose(history)
		for _, v := range chosen {
			batch = append(batch, version{history.Path, v})
		}
		if err != nil || len(batch) < batchSize {
			return err
		}
		if err := r.lockAll(ctx, batch); err != nil {
			return err
		}
		batch, at.After = nil, strings.TrimPrefix(history.Path, uri.Join(folder, ""))
		at.Record = r.reached(at.Record)
		return notes.Put(folder, at)
	})
	if err == nil {
		err = r.lockAll(ctx, batch)
	}
	if err == nil && at.After != "" {
		err = notes.Put(folder, progress{})
	}
	return at.Record, err
}

func (r *renewal) lockAll(ctx context.Context, versions []version) error {
	found, err := parallel.Map(ctx, requestsAtOnce, versions, func(ctx context.Context, v version) (store.Lock, error) {
		if r.Again || Wanted(r.Destination.Lock, v.Created).Covers(r.wanted) {
			return r.confirm(ctx, v.path, v.ID)
		}
		return r.wanted, r.extend(ctx, v.path, v.ID)
	})
	r.noteUnlocked(found)
	return err
}

// neededBy chooses every version that has the size on the file's receipt, and not only the current one:
// if someone has overwritten or deleted the file unnoticed, the good version is an older one.
func (r *renewal) neededBy(l *ledger.Ledger) chooser {
	summary := l.Summary()
	return func(history store.History) ([]store.Version, error) {
		relative := summary.Relative(history.Path)
		if number, isReceipt := l.NumberOf(history.Path); isReceipt && number >= summary.LastCheckpoint && number <= summary.Head {
			// No prune has folded this one, so it is needed even if someone has deleted it.
			return readable(history), nil
		}
		if strings.HasPrefix(relative, ledger.FolderName+"/") {
			return r.versionsOfRecord(history)
		}
		file, listed, err := l.File(relative)
		// A promoted table's engines delete files that its receipts still list.
		if _, exists := history.Current(); !listed || !exists && summary.Promoted != nil {
			return nil, err
		}
		return slices.DeleteFunc(readable(history), func(v store.Version) bool { return v.Size != file.Size }), nil
	}
}

// versionsOfRecord chooses all versions of a receipt, a registration, a cut or a report, unless it has been removed.
func (r *renewal) versionsOfRecord(history store.History) ([]store.Version, error) {
	if _, exists := history.Current(); !exists || !isLasting(r.Destination.Warehouse, history.Path) {
		return nil, nil
	}
	return readable(history), nil
}

func readable(history store.History) []store.Version {
	return slices.DeleteFunc(history.Versions, func(v store.Version) bool { return !v.Readable() })
}
