package filecopy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/ending"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

// writer is the visitor that writes.
type writer struct{ *Copier }

// listed reports whether a file's record came from a receipt.
func listed(file *state.File) bool { return file.SHA256 != "" || file.Checksum != "" }

func (c writer) leaf(ctx context.Context, file *state.File, entry rewrite.File) error {
	if file.Kind == state.Deletes {
		if intact, err := c.intact(ctx, file); intact || err != nil {
			return err
		}
		return c.rewriteDeletes(ctx, file, entry)
	}
	if c.Overwrite[c.Base.Absolute(file.Path)] {
		return c.copyData(ctx, file, entry)
	}
	if listed(file) {
		if there, err := c.stillThere(ctx, *file, entry); there || err != nil {
			return err
		}
	} else if there, err := c.twinThere(ctx, file); there || err != nil {
		return err
	}
	return c.copyData(ctx, file, entry)
}

func (c *Copier) twin(file *state.File) (state.File, bool, error) {
	if c.Twin == nil || file.Kind != state.Data {
		return state.File{}, false, nil
	}
	return c.Twin(file.Source, c.Base.Absolute(file.Path))
}

func (c writer) twinThere(ctx context.Context, file *state.File) (bool, error) {
	twin, found, err := c.twin(file)
	if found {
		found, err = c.exists(ctx, file.Path, twin.Size)
	}
	if !found {
		return false, err
	}
	file.Size, file.SHA256, file.Checksum = twin.Size, twin.SHA256, twin.Checksum
	c.count(Totals{Adopted: 1})
	c.Progress.Finished(1)
	return true, c.journal.writable(file.Path)
}

// stillThere looks at the destination for a data file that a receipt lists.
func (c writer) stillThere(ctx context.Context, file state.File, entry rewrite.File) (bool, error) {
	if file.Size != entry.Size {
		object, err := c.Source.Stat(ctx, entry.Path)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return false, sourceError(entry.Path, err)
		}
		if err == nil && object.Size != file.Size {
			return false, c.replaced(entry.Path, fmt.Sprintf("it had %d bytes, and has %d", file.Size, object.Size))
		}
	}
	object, err := c.Destination.Stat(ctx, c.Base.Absolute(file.Path))
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil || object.Size != file.Size {
		return false, err
	}
	if c.TrustUntil.IsZero() || !object.Modified.After(c.TrustUntil) {
		return true, nil
	}
	if _, found, err := c.twin(&file); found || err != nil {
		return found, err
	}
	// Without a SHA-256 on the receipt, the copy compares the file with the source's.
	return c.intact(ctx, &file)
}

func (c writer) exists(ctx context.Context, path string, size int64) (bool, error) {
	object, err := c.Destination.Stat(ctx, c.Base.Absolute(path))
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil && object.Size == size, err
}

func (c writer) copyData(ctx context.Context, file *state.File, entry rewrite.File) error {
	from, actual, err := c.Source.Locate(entry.Path)
	if err != nil {
		return err
	}
	job := transfer.Job{
		From: from, Source: actual, SizeHint: entry.Size,
		To: c.Destination, Destination: c.Base.Absolute(file.Path),
		LookFirst: c.Adopt, ServerSide: c.ServerSide && file.SHA256 == "", WantSHA256: file.SHA256,
		Progress: c.Progress.Moved,
	}
	// A file that goes back to where it came from must be what left.
	if twin, found, _ := c.twin(file); found && twin.SHA256 != "" {
		job.ServerSide, job.WantSHA256 = false, twin.SHA256
	}
	adopted, err := c.create(ctx, file, func(mode store.Mode) (transfer.Result, error) {
		job.Mode = mode
		return c.Lane.Copy(ctx, job)
	})
	switch {
	case errors.Is(err, transfer.ErrSourceMissing):
		return &MissingError{entry.Path}
	case errors.Is(err, transfer.ErrNotExpected):
		return fmt.Errorf("%w; if that file is damaged, put it back; if it is sound now, compact the table that has it, "+
			"expire the snapshots that have the file, and run this again", err)
	case err != nil:
		return err
	case file.Size == 0 && entry.Size > 0:
		return fmt.Errorf("%s is empty, and the table records %d bytes; restore it, or remove it from the table", entry.Path, entry.Size)
	}
	if err := c.checkNotCut(ctx, *file, entry); err != nil {
		return err
	}
	if adopted {
		c.count(Totals{Adopted: 1})
	} else {
		c.count(Totals{Copied: 1, BytesCopied: file.Size})
	}
	c.Progress.Finished(1)
	if file.Size != entry.Size {
		c.Warn(fmt.Sprintf("%s has %d bytes, not the %d that the table records; copied as it is", entry.Path, file.Size, entry.Size))
	}
	return nil
}

// checkNotCut reads the copy, since the source's file may have grown meanwhile. No receipt lists a cut one, so a later pass replaces it.
func (c writer) checkNotCut(ctx context.Context, file state.File, entry rewrite.File) error {
	cut, err := ending.IsCut(ctx, c.Destination, c.Base.Absolute(file.Path), file.Size, entry.Size)
	if cut {
		return fmt.Errorf("%s is truncated: it has %d of %d bytes, and does not end as its format demands; "+
			"restore it, or remove it from the table and expire the snapshots that have it", entry.Path, file.Size, entry.Size)
	}
	return err
}

func (c writer) parent(ctx context.Context, file *state.File, entry rewrite.File, content func() ([]byte, error)) error {
	if c.keeps(file.Source) {
		return c.keep(ctx, file)
	}
	if intact, err := c.intact(ctx, file); intact || err != nil {
		return err
	}
	data, err := content()
	if err == nil {
		data, err = c.encrypt(ctx, file, entry.Path, data)
	}
	if err != nil {
		return fmt.Errorf("rewrite %s: %w", file.Source, err)
	}
	return c.writeBytes(ctx, file, data)
}

func (c writer) writeBytes(ctx context.Context, file *state.File, data []byte) error {
	return c.write(ctx, file, bytes.NewReader(data), int64(len(data)))
}

func (c writer) write(ctx context.Context, file *state.File, content io.ReaderAt, size int64) error {
	if listed(file) && file.Size != size {
		c.resized.Store(true)
	}
	_, err := c.create(ctx, file, func(mode store.Mode) (transfer.Result, error) {
		return c.Lane.Write(ctx, c.Destination, c.Base.Absolute(file.Path), content, size, mode)
	})
	if err == nil {
		c.count(Totals{Rewritten: 1, BytesRewritten: size})
		c.Progress.Finished(1)
	}
	return err
}

// create writes a file create-only, and overwrites only what no receipt lists.
func (c writer) create(ctx context.Context, file *state.File, send func(store.Mode) (transfer.Result, error)) (adopted bool, err error) {
	if err := c.journal.writable(file.Path); err != nil {
		return false, err
	}
	mode := store.CreateOnly
	if c.Overwrite[c.Base.Absolute(file.Path)] {
		mode = store.Replace
	}
	result, err := send(mode)
	if errors.Is(err, transfer.ErrDiffers) && c.KeepStrays {
		return false, fmt.Errorf("%w; it may have the only copy of a table's rows, so it is not overwritten: "+
			"if a table needs those, compact it and expire its snapshots that have the file; then move the file away and try again", err)
	} else if errors.Is(err, transfer.ErrDiffers) {
		if err = c.journal.claim(ctx, *file); err == nil {
			c.Warn("replaced a stray file with other content: " + c.Base.Absolute(file.Path))
			result, err = send(store.Replace)
		}
	}
	file.Size, file.SHA256, file.Checksum = result.Size, result.SHA256, result.Checksum
	return result.Adopted, err
}

func (c writer) finished(ctx context.Context, file state.File) error { return c.journal.add(ctx, file) }

func (writer) tolerate(err error) error { return err }
