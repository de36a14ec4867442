// Package check examines one version of one replica: by itself, against its
// receipts, and against the source version that it was made from.
//
// It reads through package manifest and pairs files by walking both tables in step.
// It never computes where a file belongs, so it cannot repeat a mistake of the rewriter's.
package check

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/internal/ui/progress"
)

// ErrPruned means that the version was pruned while it was checked. What was found says nothing.
var ErrPruned = errors.New("the version was pruned while it was being checked")

// Request asks for a check of one version.
type Request struct {
	// Store and Keys are the destination's.
	Store store.Store
	Keys  keyring.Side
	// Ledger has been refreshed since Pointer was read. It is nil if the receipts
	// cannot be used, and all that does not need them is checked all the same.
	Ledger *ledger.Ledger
	// Pointer names any metadata file of the replica, or a catalog's copy of one.
	Pointer catalog.Pointer
	// Known may hold that file as the caller has read it. The file is still read and checked, but no second copy is kept.
	Known Metadata
	// Source is nil for a check of the destination alone.
	Source *Source
	Lane   *transfer.Lane

	// Content is the share of data files whose digests are compared with their
	// receipts: 0 for a check of structure alone, and 1 for all. Seed picks them.
	Content float64
	Seed    uint64
	// Suspects are files to compare with their receipts whatever Content says.
	Suspects []string
	// CurrentOnly leaves out all other snapshots, and earlier metadata files.
	CurrentOnly bool
	// SkipLog leaves out the earlier metadata files, for a folder from which a service removes them.
	SkipLog  bool
	Progress *progress.Tracker
	// Elsewhere, if set, reads the data files in this process's stead.
	Elsewhere Hasher
}

// Source is the table that the replica was made from.
type Source struct {
	scope.Access
	// Current is its present metadata, if at hand. Some catalogs send metadata whose file cannot be read.
	Current Metadata
}

// run is one Request under way.
type run struct {
	Request
	*notes
	summary ledger.Summary
	folder  string
	// foreign says that icemirror did not write this version, so that it may have files without receipts.
	foreign bool
	abort   context.CancelCauseFunc
	// sameFile is set by Compare, which looks at no data file.
	sameFile func(path, sourcePath string) bool

	// source is nil if there is none, or once it has failed.
	source atomic.Pointer[scope.Table]
	files  *fileSet
	// Each side's files are opened only by its own keys.
	keys, sourceKeys *keyring.Keyring
	// leaves checks data and delete files, while manifests are still being read.
	leaves       errgroup.Group
	deleteMemory *semaphore.Weighted
	deletesMu    sync.Mutex
	deletes      map[[2]string]func() *deleteFile
}

func newRun(request Request, abort context.CancelCauseFunc) *run {
	r := &run{Request: request, notes: newNotes(), abort: abort, deleteMemory: semaphore.NewWeighted(openBytes)}
	r.leaves.SetLimit(r.Lane.Width())
	return r
}

// Version checks a version. An error means that some check could not run; the
// result then holds what was found before, and is never a pass.
func Version(ctx context.Context, request Request) (Result, error) {
	walking, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := newRun(request, abort)
	if r.Ledger != nil {
		r.summary = r.Ledger.Summary()
	}
	var readFrom map[string]string
	if origin := r.summary.Origin; origin != nil {
		r.folder, readFrom = origin.Folder, origin.ReadFrom
	} else {
		r.Ledger = nil
		r.skip("files against their receipts", "the receipts cannot be used", "")
		if r.Source != nil {
			readFrom = r.Source.ReadFrom
		}
	}
	r.files = newFileSet(readFrom)
	defer r.files.close()

	r.walk(walking)
	if err := r.files.err(); err != nil {
		r.withdraw(func(Finding) bool { return true })
		r.result.Earlier, r.result.Rechecked = nil, false
		abort(err)
	}
	if walking.Err() == nil {
		r.lookAgain(walking)
	}
	r.result.Respelled = r.files.respelled
	result, err := r.finish()
	return result, cmp.Or(context.Cause(walking), err)
}

// walk goes level by level. Deletes come last, when every data file's two names are known.
func (r *run) walk(ctx context.Context) {
	v := r.readVersion(ctx)
	if v == nil {
		return
	}
	manifests := r.readLists(ctx, v)
	r.list(ctx, manifests)
	r.readManifests(ctx, manifests, false)
	r.sideFiles(ctx, v)
	r.readManifests(ctx, manifests, true)
	_ = r.leaves.Wait()
	r.collect(ctx)
	r.recheck(ctx)
}

// fail records that the destination would not give a file. A refusal may concern
// that file alone, but after an outage every other request would wait just as long.
func (r *run) fail(err error) {
	if errors.Is(err, store.ErrDenied) {
		r.keepError(err)
	} else {
		r.abort(err)
	}
}

// lookAgain withdraws what a prune that ran meanwhile explains.
func (r *run) lookAgain(ctx context.Context) {
	if r.Ledger == nil || len(r.result.Findings) == 0 {
		return
	}
	if err := r.Ledger.Refresh(ctx); err != nil {
		r.keepError(err)
		return
	}
	if r.Ledger.Summary().Removals == r.summary.Removals {
		return
	}
	if point := r.result.Point; point != nil {
		if _, kept, err := r.Ledger.Point(point.Metadata); err != nil || !kept {
			r.withdraw(func(Finding) bool { return true })
			r.abort(cmp.Or(err, ErrPruned))
			return
		}
	}
	r.withdraw(func(f Finding) bool {
		_, listed := r.receipt(f.File)
		return f.Kind == Lost && r.prunable[f.File] && !listed
	})
}

// rewrote reports whether icemirror made a manifest from the source's. Otherwise an engine wrote it while the table was promoted.
func (r *run) rewrote(manifest string) bool {
	record, recorded := r.receipt(manifest)
	return r.sameFile == nil && (!recorded || record.Source != "")
}

// receipt looks up what the receipts say of a file.
func (r *run) receipt(path string) (ledger.Record, bool) {
	if r.Ledger == nil {
		return ledger.Record{}, false
	}
	record, found, err := r.Ledger.File(r.summary.Relative(path))
	if err != nil {
		r.abort(err)
	}
	return record, found
}

// expected is receipt for a file that the version needs.
func (r *run) expected(path string) (ledger.Record, bool) {
	record, found := r.receipt(path)
	switch {
	case found || r.Ledger == nil:
	case r.foreign:
		r.skip("files against their receipts", "icemirror did not write them", path)
	default:
		r.find(Unrecorded, path, "the table needs it, but no receipt lists it")
	}
	return record, found
}
