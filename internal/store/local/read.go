package local

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/icemirror/icemirror/internal/store"
)

// Without O_NONBLOCK, opening a named pipe would wait for a writer for ever.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

func (d *disk) Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	var file *os.File
	object, err := d.examine(ctx, path, func(at place) (_ fs.FileInfo, err error) {
		if file, err = at.OpenFile(at.name, readFlags, 0); err != nil {
			return nil, err
		}
		return file.Stat()
	})
	if err != nil {
		_ = file.Close()
		return nil, store.Object{}, err
	}
	if rest := max(object.Size-offset, 0); length == store.ToEnd || length > rest {
		length = rest
	}
	return section{io.NewSectionReader(file, offset, length), file}, object, nil
}

type section struct {
	io.Reader
	io.Closer
}

func (d *disk) Stat(ctx context.Context, path string) (store.Object, error) {
	return d.examine(ctx, path, func(at place) (fs.FileInfo, error) { return at.Stat(at.name) })
}

// examine describes the regular file that stat finds at a path.
func (d *disk) examine(ctx context.Context, path string, stat func(place) (fs.FileInfo, error)) (store.Object, error) {
	at, err := d.locate(ctx, path, false)
	if err != nil {
		return store.Object{}, readFailure(path, err)
	}
	defer at.Close()
	info, err := stat(at)
	switch {
	case err != nil:
	case info.IsDir():
		err = fmt.Errorf("%w: it is a folder", store.ErrNotFound)
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%w: it is not a regular file", store.ErrDenied)
	default:
		err = at.remember(info)
	}
	if err != nil {
		return store.Object{}, readFailure(path, err)
	}
	return describe(path, info.Size(), info.ModTime()), nil
}

func readFailure(path string, err error) error {
	if absent(err) {
		err = store.ErrNotFound
	}
	return failure("read", path, err)
}

func describe(path string, size int64, modified time.Time) store.Object {
	return store.Object{Path: path, Size: size, Modified: modified, Version: fmt.Sprintf("%x-%x", modified.UnixNano(), size)}
}
