package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
)

const (
	smallestPart = 5 << 20
	// Stores give times in whole seconds, so less than this is noise.
	tolerableSkew = 5 * time.Second
)

var (
	firstContent, secondContent = []byte("written by icemirror doctor\n"), []byte("this should have been refused\n")

	errOverwrote = errors.New("a create-only write replaced a file that was there")
)

func destinationStorage(permission string) advice { return advice{"destination.storage", permission} }

func (e *exam) reachStore(ctx context.Context) error {
	_, err := e.Engine.Destination.Store.Folders(ctx, e.runsFolder())
	return err
}

func (e *exam) skipWrites(ctx context.Context, hasCatalog bool, why string) {
	e.skip(why, "destination.write")
	e.skipAfterWrite(ctx, hasCatalog, why)
}

func (e *exam) skipAfterWrite(ctx context.Context, hasCatalog bool, why string) {
	e.skip(why, "destination.read", "destination.create-only", "destination.multipart", "clock", "destination.delete")
	e.skipThrowaway(ctx, hasCatalog, why)
}

func (e *exam) skip(why string, checks ...string) {
	for _, check := range checks {
		e.note(check, Skipped, why, "")
	}
}

func (e *exam) checkWrites(ctx context.Context, hasCatalog bool, tables []selection.Table) {
	files, current := e.Engine.Destination.Store, e.newScratch(time.Now())
	path := uri.Join(current.folder, "whole")
	before := time.Now()
	err := e.withTimeout(ctx, func(ctx context.Context) error { return e.create(ctx, path, firstContent) })
	after := time.Now()
	if !e.judge("destination.write", err, "wrote a file", Failed, destinationStorage("creating files in the warehouse")) {
		e.skipAfterWrite(ctx, hasCatalog, "nothing can be written")
		return
	}
	written, err := fetch(ctx, e, func(ctx context.Context) (store.Object, error) { return e.readBack(ctx, path) })
	readable := e.judge("destination.read", err, "read it back, and found it in a listing", Failed,
		destinationStorage("reading and listing files in the warehouse"))

	e.judgeCreateOnly(e.withTimeout(ctx, func(ctx context.Context) error {
		return refused(files.Put(ctx, path, secondContent, store.CreateOnly))
	}))
	e.checkMultipart(ctx, uri.Join(current.folder, "parts"), readable)
	if readable {
		e.checkClock(written.Modified, before, after)
	} else {
		e.skip("the file's time cannot be read", "clock")
	}
	e.checkLocks(ctx, current.folder)
	// Even an interrupted run clears up, and each step of that has the timeout.
	uncancelled := context.WithoutCancel(ctx)
	e.judge("destination.delete", e.withTimeout(uncancelled, func(ctx context.Context) error { return e.deleteAll(ctx, current.folder) }),
		"deleted the files, and can look for abandoned uploads", Warning,
		destinationStorage(deleteRights(current.folder)))
	e.checkCatalog(ctx, hasCatalog, current, tables)
	e.removeLeftovers(ctx, hasCatalog)
}

func deleteRights(folder string) string {
	if uri.Parse(folder).Scheme == uri.GCS {
		return "deleting files, if they are to prune; " +
			"with no right to delete in .icemirror-tmp-*, a large file is stored twice until a prune"
	}
	return "deleting files and listing unfinished uploads, if they are to prune"
}

// create takes a file that is there for its own earlier attempt, since no one else knows the path.
func (e *exam) create(ctx context.Context, path string, content []byte) error {
	return store.Ensure(ctx, e.Engine.Destination.Store, path, content)
}

func (e *exam) readBack(ctx context.Context, path string) (store.Object, error) {
	files := e.Engine.Destination.Store
	content, err := store.ReadAll(ctx, files, path)
	if err != nil {
		return store.Object{}, err
	}
	if !bytes.Equal(content, firstContent) {
		return store.Object{}, fmt.Errorf("%s reads back with other bytes than were written", path)
	}
	paths, err := store.Paths(ctx, files, uri.Dir(path), "")
	if err != nil {
		return store.Object{}, err
	}
	if !slices.Contains(paths, path) {
		return store.Object{}, fmt.Errorf("%s is missing from a listing made after it was written; "+
			"receipts need a store whose listings are up to date", path)
	}
	return files.Stat(ctx, path)
}

// refused turns the outcome of a create-only write over a file into a probe's.
func refused(err error) error {
	switch {
	case err == nil:
		return errOverwrote
	case errors.Is(err, store.ErrExists):
		return nil
	}
	return err
}

func (e *exam) judgeCreateOnly(err error) {
	const check = "destination.create-only"
	if errors.Is(err, errOverwrote) {
		e.note(check, Failed, err.Error()+", so two icemirror processes could overwrite each other's receipts",
			"use a store that honours If-None-Match, or upgrade this one; a proxy in front of it may be dropping that header")
		return
	}
	e.judge(check, err, "a second write to the same name was refused", Failed, destinationStorage("conditional writes"))
}

func (e *exam) checkMultipart(ctx context.Context, path string, readable bool) {
	const check = "destination.multipart"
	err := e.withTimeout(ctx, func(ctx context.Context) error {
		err := e.upload(ctx, path, firstContent)
		if err == nil && readable {
			_, err = e.readBack(ctx, path)
		}
		return err
	})
	if err == nil {
		err = e.withTimeout(ctx, func(ctx context.Context) error { return refused(e.upload(ctx, path, secondContent)) })
	}
	if errors.Is(err, errOverwrote) {
		e.note(check, Warning, "for a file sent in parts, "+err.Error()+"; receipts are not sent so, but large data files are",
			"upgrade the store, or let only one icemirror write to this warehouse")
		return
	}
	e.judge(check, err, "wrote a file in parts, and a second to the same name was refused", Failed,
		destinationStorage("uploads in parts (on GCS, creating and reading temporary objects beside the file)"))
}

func (e *exam) upload(ctx context.Context, path string, content []byte) error {
	upload, err := e.Engine.Destination.Store.Begin(ctx, path, smallestPart, store.CreateOnly)
	if err != nil {
		return err
	}
	if err = upload.Part(ctx, 0, content); err == nil {
		err = upload.Commit(ctx)
	}
	if err != nil {
		_ = e.withTimeout(context.WithoutCancel(ctx), upload.Abort) // What this leaves, deleteAll finds.
	}
	return err
}

// checkClock compares a file's time at the store with when it was written by our clock.
func (e *exam) checkClock(stored, before, after time.Time) {
	const check = "clock"
	const fix = "synchronise this machine's clock, and the store's if it is your own; " +
		"leases and retention compare times across machines"
	skew, direction := max(stored.Sub(after), 0), "behind"
	if ahead := before.Sub(stored); ahead > 0 {
		skew, direction = ahead, "ahead of"
	}
	detail := fmt.Sprintf("this machine is %s %s the destination store", skew.Round(time.Second), direction)
	switch {
	case stored.IsZero():
		e.skip("the store gives no time for its files", check)
	case skew >= replica.PublishLease:
		e.note(check, Failed, detail, fix)
	case skew > tolerableSkew:
		e.note(check, Warning, detail, fix)
	default:
		e.note(check, OK, fmt.Sprintf("within %s of the destination store's", tolerableSkew), "")
	}
}

// checkOverlap reports whether the warehouse is clear of the source tables' folders.
func (e *exam) checkOverlap(samples []sample) bool {
	const check = "overlap"
	warehouse := e.Engine.Destination.Warehouse
	ours := uri.Parse(warehouse)
	known, neighbour := false, ""
	for _, s := range samples {
		known = known || s.location != ""
		if s.location == "" || e.Engine.Apart && ours.Scheme != uri.File {
			continue
		}
		// A folder of our own overlaps a table only if the warehouse lies in that table.
		if scope.Overlap(uri.Join(warehouse, ledger.FolderName), s.location) {
			e.note(check, Failed, fmt.Sprintf("the warehouse %s lies in the folder of %s, "+
				"whose orphan-file removal would delete the replicas", warehouse, s.Source),
				"set destination.warehouse to a folder outside "+s.location)
			return false
		}
		if theirs := uri.Parse(s.location); scope.Overlap(warehouse, s.location) ||
			ours.Scheme != uri.File && ours.Scheme == theirs.Scheme && ours.Authority == theirs.Authority {
			neighbour = s.Source.String()
		}
	}
	switch {
	case !known:
		e.note(check, Skipped, "no source table's location is known", "")
	case neighbour != "":
		e.note(check, Warning, fmt.Sprintf("the warehouse shares its bucket or folder with the source's %s, "+
			"so one disaster can take both", neighbour),
			"set destination.warehouse to a bucket in another region or cloud")
	default:
		e.note(check, OK, "the warehouse is apart from the source's tables", "")
	}
	return true
}
