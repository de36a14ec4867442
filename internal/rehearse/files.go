package rehearse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

const smallestPart = 5 << 20

// mayRemove tries the rights that clearing up takes, so that nothing is written which would have to stay.
func mayRemove(ctx context.Context, files store.Store, folder string) error {
	if _, err := files.Folders(ctx, folder); err != nil {
		return err
	}
	return files.Delete(ctx, uri.Join(folder, "absent"))
}

func (r *rehearsal) tryDestination(ctx context.Context) (string, error) {
	at := r.link.Destination
	if err := mayRemove(ctx, at.Store, at.Records); err != nil {
		return "", err
	}
	r.touch(destination)
	if err := r.writeRecord(ctx); err != nil {
		return "", err
	}
	_, err := store.ReadAll(ctx, at.Store, r.recordOf(r.id))
	return "they can be listed, written, read and deleted", err
}

func (r *rehearsal) trySource(ctx context.Context) (string, error) {
	at := r.side(source)
	if at.Managed() {
		r.touch(source)
		placed, err := at.Place(ctx, r.table.Source, string(r.id))
		r.report.Location = placed.Folder
		return "the catalog assigned the folder " + placed.Folder, err
	}
	at.Expect(r.table.Source, r.report.Location)
	err := mayRemove(ctx, r.sourceFiles, r.report.Location)
	if err == nil {
		r.touch(source)
	}
	return "they can be listed and deleted", err
}

func (r *rehearsal) uploadToDestination(ctx context.Context) (string, error) {
	at := r.link.Destination
	if err := r.upload(ctx, destination, at.Records); err != nil {
		return "", err
	}
	// Prune only warns if this is denied.
	_, err := at.Store.AbortUploads(ctx, at.Records, time.Now())
	return "an upload in parts can be finished, discarded and looked for", r.unlessVended(destination, err)
}

func (r *rehearsal) uploadToSource(ctx context.Context) (string, error) {
	return "an upload in parts can be finished and discarded", r.upload(ctx, source, r.report.Location)
}

// upload makes the calls that only a large file needs, or one whose copy breaks off.
func (r *rehearsal) upload(ctx context.Context, s side, folder string) error {
	discard := func(upload store.Upload) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.Timeout)
		defer cancel()
		err := upload.Abort(ctx)
		// An upload that may not be discarded can still be finished, and is then deleted with the other files.
		if err != nil && upload.Commit(ctx) != nil {
			r.report.LeftBehind = append(r.report.LeftBehind, fmt.Sprintf("an unfinished upload of a few bytes at the %s: %v", s, err))
		}
		return err
	}
	begin := func(name string) (store.Upload, error) {
		upload, err := r.filesOf(s).Begin(ctx, uri.Join(folder, name), smallestPart, store.CreateOnly)
		if err != nil {
			return nil, err
		}
		if err := upload.Part(ctx, 0, []byte(r.id)); err != nil {
			return nil, errors.Join(err, discard(upload))
		}
		return upload, nil
	}
	upload, err := begin("finished-upload")
	if err != nil {
		return err
	}
	if err := upload.Commit(ctx); err != nil {
		return errors.Join(err, discard(upload))
	}
	if upload, err = begin("discarded-upload"); err != nil {
		return err
	}
	return r.unlessVended(s, discard(upload))
}

// unlessVended turns a denial into a limit if the catalog vends the credentials: those seldom cover unfinished uploads.
func (r *rehearsal) unlessVended(s side, err error) error {
	if _, vends := r.side(s).Catalog.(catalog.FolderVendor); !vends || !errors.Is(err, store.ErrDenied) {
		return err
	}
	return limit{err, r.fixFor(replicator, err) + "; with vended credentials alone, let a lifecycle rule end unfinished uploads"}
}
