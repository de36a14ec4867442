package local

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/pulse"
	"github.com/icemirror/icemirror/internal/store/spill"
)

// namesInMemory is the bytes of a folder's names that are sorted at once. The rest wait in a temporary file. Tests lower it.
var namesInMemory = 8 << 20

func (d *disk) List(ctx context.Context, folder, after string, visit func(store.Object) error) error {
	return d.within(ctx, "list", folder, func(at place) error {
		return walker{at: at, folder: folder, after: after, wanted: finished, visit: func(_ string, file store.Object) error {
			return visit(file)
		}}.walk(ctx, "")
	})
}

func (d *disk) Folders(ctx context.Context, folder string) ([]string, error) {
	var names []string
	err := d.within(ctx, "list", folder, func(at place) error {
		err := readFolder(ctx, at, at.name, func(entry fs.DirEntry) {
			if entry.IsDir() {
				names = append(names, entry.Name())
			} else if info, err := at.Stat(at.name + "/" + entry.Name()); err == nil && info.IsDir() {
				names = append(names, entry.Name())
			}
		})
		return failure("list", folder, err)
	})
	slices.Sort(names)
	return names, err
}

func temporary(name string) bool { return strings.HasPrefix(name, temporaryPrefix) }

func finished(name string) bool { return !temporary(name) && name != uri.Base(store.Reserve) }

// walker visits the regular files below a place, in byte order. It does not
// follow links to folders, which could lead in circles.
type walker struct {
	at     place
	folder string
	after  string
	// wanted picks files by their own names.
	wanted func(name string) bool
	// visit is given a file's name below the place.
	visit func(name string, file store.Object) error
}

// walk takes a prefix that is empty or ends in a slash.
func (w walker) walk(ctx context.Context, prefix string) error {
	entries := spill.NewSorter(namesInMemory)
	defer entries.Close()
	err := readFolder(ctx, w.at, w.at.name+"/"+prefix, func(entry fs.DirEntry) {
		if entry.IsDir() {
			// With its slash, a folder sorts as the paths below it do.
			entries.Add(entry.Name() + "/")
		} else if w.wanted(entry.Name()) && prefix+entry.Name() > w.after {
			entries.Add(withDetails(entry))
		}
	})
	if err != nil {
		return failure("list", uri.Join(w.folder, prefix), err)
	}
	for entry, err := range entries.Sorted() {
		name, details, _ := strings.Cut(prefix+entry, "\x00")
		switch {
		case err != nil:
			err = fmt.Errorf("list %s: %w", uri.Join(w.folder, prefix), err)
		case ctx.Err() != nil:
			err = failure("list", w.folder, ctx.Err())
		case !strings.HasSuffix(name, "/"):
			err = w.visitFile(name, []byte(details))
		case name > w.after || strings.HasPrefix(w.after, name):
			err = w.walk(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withDetails returns an entry's name and, if it is a regular file, a NUL, its size and its time. That sorts as the name does.
// An os.Root has looked at the file already, and to look again would open each folder on the way to it.
func withDetails(entry fs.DirEntry) string {
	info, err := entry.Info()
	if err != nil || !info.Mode().IsRegular() {
		return entry.Name()
	}
	details := binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(info.Size()))
	details = binary.BigEndian.AppendUint64(details, uint64(info.ModTime().UnixNano()))
	return entry.Name() + "\x00" + string(details)
}

// visitFile follows the name if there are no details, as for a symbolic link.
func (w walker) visitFile(name string, details []byte) error {
	path := uri.Join(w.folder, name)
	if len(details) > 0 {
		size, modified := binary.BigEndian.Uint64(details), binary.BigEndian.Uint64(details[8:])
		return w.visit(name, describe(path, int64(size), time.Unix(0, int64(modified))))
	}
	info, err := w.at.Stat(w.at.name + "/" + name)
	if absent(err) || escapes(err) || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	if err != nil {
		return failure("list", path, err)
	}
	return w.visit(name, describe(path, info.Size(), info.ModTime()))
}

// readFolder visits a folder's entries in no order. It holds few at a time, since there may be millions.
func readFolder(ctx context.Context, t tree, name string, visit func(fs.DirEntry)) error {
	folder, err := t.OpenFile(name, readFlags, 0)
	if err == nil {
		defer folder.Close()
	}
	for err == nil {
		var entries []fs.DirEntry
		entries, err = folder.ReadDir(1024)
		for _, entry := range entries {
			visit(entry)
		}
		// A listing is sorted, so it shows no file until it has read the whole folder, which may take minutes.
		pulse.Beat(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) || absent(err) {
		return nil
	}
	return err
}
