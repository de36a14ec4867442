package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/spill"
)

// namesInMemory is how many of a folder's names are sorted at once. The rest wait in a temporary file.
const namesInMemory = 100_000

func (d *disk) List(ctx context.Context, folder, after string, visit func(store.Object) error) error {
	return d.within(ctx, "list", folder, func(at place) error {
		return walker{at: at, folder: folder, after: after, wanted: finished, visit: func(name string, info fs.FileInfo) error {
			return visit(describe(uri.Join(folder, name), info))
		}}.walk(ctx, "")
	})
}

func (d *disk) Folders(ctx context.Context, folder string) ([]string, error) {
	var names []string
	err := d.within(ctx, "list", folder, func(at place) error {
		err := readFolder(at, at.name, finished, func(entry string) {
			if name, isFolder := strings.CutSuffix(entry, "/"); isFolder {
				names = append(names, name)
			} else if info, err := at.Stat(at.name + "/" + entry); err == nil && info.IsDir() {
				names = append(names, entry)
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
	// wanted picks files by their own names, before they cost memory or a system call.
	wanted func(name string) bool
	visit  func(name string, info fs.FileInfo) error
}

// walk takes a prefix that is empty or ends in a slash.
func (w walker) walk(ctx context.Context, prefix string) error {
	entries := spill.NewSorter(namesInMemory)
	defer entries.Close()
	if err := readFolder(w.at, w.at.name+"/"+prefix, w.wanted, entries.Add); err != nil {
		return failure("list", uri.Join(w.folder, prefix), err)
	}
	for entry, err := range entries.Sorted() {
		name := prefix + entry
		switch isFolder := strings.HasSuffix(name, "/"); {
		case err != nil:
			err = fmt.Errorf("list %s: %w", uri.Join(w.folder, prefix), err)
		case ctx.Err() != nil:
			err = failure("list", w.folder, ctx.Err())
		case isFolder && (name > w.after || strings.HasPrefix(w.after, name)):
			err = w.walk(ctx, name)
		case !isFolder && name > w.after:
			err = w.visitFile(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w walker) visitFile(name string) error {
	info, err := w.at.Stat(w.at.name + "/" + name)
	if absent(err) || escapes(err) || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	if err != nil {
		return failure("list", uri.Join(w.folder, name), err)
	}
	return w.visit(name, info)
}

// readFolder visits names in no order. It ends those of folders with a slash, so that they sort as the paths below them do.
func readFolder(t tree, name string, wanted func(file string) bool, visit func(name string)) error {
	folder, err := t.OpenFile(name, readFlags, 0)
	if err == nil {
		defer folder.Close()
	}
	for err == nil {
		// A folder may hold millions.
		var entries []fs.DirEntry
		entries, err = folder.ReadDir(1024)
		for _, entry := range entries {
			if entry.IsDir() {
				visit(entry.Name() + "/")
			} else if wanted(entry.Name()) {
				visit(entry.Name())
			}
		}
	}
	if errors.Is(err, io.EOF) || absent(err) {
		return nil
	}
	return err
}
