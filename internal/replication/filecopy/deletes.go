package filecopy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

const (
	// Delete files larger than spillAt go through temporary files.
	spillAt = 512 << 10
	// Decoding needs this much beside a multiple of the file's size, up to a page or so of each column.
	minDeleteMemory = 2 << 20
	maxDeleteMemory = 64 << 20
	deleteGrowth    = 8
)

func (c writer) rewriteDeletes(ctx context.Context, file *state.File, entry rewrite.File) error {
	from, actual, err := c.Source.Locate(entry.Path)
	if err != nil {
		return err
	}
	key, err := c.keys.Key(ctx, entry.Path)
	if err != nil {
		return err
	}
	var in, out spool
	defer in.discard()
	defer out.discard()
	if _, err := c.Lane.Download(ctx, from, actual, &in); err != nil {
		return sourceError(entry.Path, err)
	}
	// The other formats end in a footer. Avro that is cut between two blocks looks
	// whole, and its new size would hide that the deleted rows are back.
	if entry.Kind == rewrite.AvroDeletes && in.size < entry.Size {
		return fmt.Errorf("the source's %s may be truncated: it has %d of the %d bytes that the table records; "+
			"restore it, or compact the table and expire the snapshots that have it",
			entry.Path, in.size, entry.Size)
	}
	err = c.Lane.Do(ctx, min(minDeleteMemory+in.size*deleteGrowth, maxDeleteMemory), func() error {
		layout, err := replica.RewriteDeletes(&out, &in, in.size, entry.Kind, notingPaths{c.Paths, c.Copier, entry.Path}, key)
		if err != nil {
			return fmt.Errorf("the source's %s cannot be read: %w", entry.Path, err)
		}
		if file.Layout, err = json.Marshal(layout); err == nil {
			file.Layout, err = c.keys.Note(file.Layout, key)
		}
		return err
	})
	if err != nil {
		return err
	}
	c.Progress.Moved(in.size)
	return c.write(ctx, file, &out, out.size)
}

// spool holds bytes in memory while they are few, and then in an unlinked temporary file.
type spool struct {
	memory []byte
	file   *os.File
	size   int64
}

func (s *spool) Write(data []byte) (_ int, err error) {
	if s.file == nil && len(s.memory)+len(data) > spillAt {
		if s.file, err = os.CreateTemp("", "icemirror-deletes-"); err != nil {
			return 0, err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return 0, err
		}
		if _, err := s.file.Write(s.memory); err != nil {
			return 0, err
		}
		s.memory = nil
	}
	s.size += int64(len(data))
	if s.file != nil {
		return s.file.Write(data)
	}
	s.memory = append(s.memory, data...)
	return len(data), nil
}

func (s *spool) ReadAt(data []byte, offset int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(data, offset)
	}
	return bytes.NewReader(s.memory).ReadAt(data, offset)
}

func (s *spool) discard() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
