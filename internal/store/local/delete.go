package local

import (
	"context"
	"time"

	"github.com/icemirror/icemirror/internal/store"
)

func (d *disk) Delete(ctx context.Context, path string) error {
	return d.within(ctx, "delete", path, func(at place) error {
		info, err := at.Lstat(at.name)
		if absent(err) || err == nil && info.IsDir() {
			return nil
		}
		if err == nil {
			at.forget()
			err = remove(at, at.name)
		}
		return failure("delete", path, err)
	})
}

// remove deletes a file and the folders that this empties. A folder that a
// writer is using holds its temporary file, so the kernel refuses to remove it.
func remove(at place, name string) error {
	if err := at.Remove(name); err != nil && !absent(err) {
		return err
	}
	for folder := parent(name); folder != "." && removeIfEmpty(at, folder); {
		folder = parent(folder)
	}
	return nil
}

func removeIfEmpty(at place, folder string) bool {
	// Remove would take a link to a folder, however full that is.
	info, err := at.Lstat(folder)
	return err == nil && info.IsDir() && at.Remove(folder) == nil
}

func (d *disk) AbortUploads(ctx context.Context, folder string, before time.Time) (int, error) {
	count := 0
	err := d.within(ctx, "list", folder, func(at place) error {
		return walker{at: at, folder: folder, wanted: temporary, visit: func(name string, file store.Object) error {
			if !file.Modified.Before(before) {
				return nil
			}
			count++
			return failure("delete", file.Path, remove(at, at.name+"/"+name))
		}}.walk(ctx, "")
	})
	return count, err
}

// within calls do with a path's place, unless even its root is absent.
func (d *disk) within(ctx context.Context, action, path string, do func(place) error) error {
	at, err := d.locate(ctx, path, false)
	if absent(err) {
		return nil
	}
	if err != nil {
		return failure(action, path, err)
	}
	defer at.Close()
	return do(at)
}
