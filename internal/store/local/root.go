package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	maxWitnesses = 16
	// settleTime lets the passes that wrote below a mount point fail before the disk that now covers it is used.
	settleTime = time.Minute
)

// root is an allowed folder. It remembers which folder it was, because an unmounted
// disk leaves another at the same path, and a pass that went on there would publish half a table.
type root struct {
	names []string
	// path ends in a slash.
	path string

	mu sync.Mutex
	// folder is nil until the root has been found.
	folder fs.FileInfo
	// beganEmpty says that the first folder found may have been a bare mount point.
	beganEmpty bool
	// witnesses are the files last read or written. They identify a disk that comes back with another device number.
	witnesses []witness
	// refusedAt is when another warehouse first stood at the path.
	refusedAt time.Time
}

type witness struct {
	name string
	file fs.FileInfo
}

func (r *root) replaced() error {
	return fmt.Errorf("%s is gone, or is not the folder that it was; "+
		"mount its disk again, or restart icemirror if that is intended", r.path)
}

func (r *root) found() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.folder != nil
}

// open fails with fs.ErrNotExist only for a root that has never been found.
func (r *root) open(name string) (place, error) {
	known := r.found()
	tree, err := os.OpenRoot(r.path)
	if known && absent(err) {
		return place{}, r.replaced()
	}
	if err != nil {
		return place{}, err
	}
	folder, err := tree.Stat(".")
	if err == nil {
		err = r.accept(tree, folder)
	}
	if err != nil {
		return place{}, errors.Join(err, tree.Close())
	}
	return place{tree: tree, base: r.path, name: name, root: r, folder: folder}, nil
}

// check fails if the path no longer leads to the root.
func (r *root) check() error {
	at, err := r.open(".")
	if err != nil {
		return err
	}
	return at.Close()
}

// accept takes the folder that is now at the path for the root, or refuses it.
func (r *root) accept(t tree, folder fs.FileInfo) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	same := os.SameFile(r.folder, folder)
	// The time is compared too, since a new folder may get the inode number of one that was removed.
	if same && folder.ModTime().Equal(r.folder.ModTime()) {
		r.refusedAt = time.Time{}
		return nil
	}
	empty := isEmpty(t)
	switch {
	case r.folder == nil:
		r.beganEmpty = empty
	case same && (!empty || len(r.witnesses) == 0):
	case slices.ContainsFunc(r.witnesses, func(w witness) bool { return w.isIn(t) }):
	case len(r.witnesses) == 0 && (r.beganEmpty && !empty || isWarehouse(t)):
		// No file was read or written, so no work rests on the earlier folder.
	case r.beganEmpty && isWarehouse(t) && r.settled():
		r.witnesses = nil
	default:
		return r.replaced()
	}
	r.folder, r.refusedAt = folder, time.Time{}
	return nil
}

// settled starts the wait when it is first asked.
func (r *root) settled() bool {
	if r.refusedAt.IsZero() {
		r.refusedAt = time.Now()
	}
	return time.Since(r.refusedAt) >= settleTime
}

func isEmpty(t tree) bool {
	folder, err := t.OpenFile(".", readFlags, 0)
	if err != nil {
		return false
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(1)
	return len(names) == 0
}

// isIn allows for file systems that store coarser times than they cache.
func (w witness) isIn(t tree) bool {
	file, err := t.Stat(w.name)
	return err == nil && file.Size() == w.file.Size() && file.ModTime().Sub(w.file.ModTime()).Abs() <= 2*time.Second
}

// remember notes a file that was read or written. It fails if the root has become another folder since the place was opened.
func (at place) remember(file fs.FileInfo) error {
	r := at.root
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !os.SameFile(r.folder, at.folder) {
		return r.replaced()
	}
	r.witnesses = slices.DeleteFunc(r.witnesses, func(w witness) bool { return w.name == at.name })
	r.witnesses = append(r.witnesses[max(len(r.witnesses)+1-maxWitnesses, 0):], witness{at.name, file})
	return nil
}

// forget is called before a file is deleted.
func (at place) forget() {
	if r := at.root; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.witnesses = slices.DeleteFunc(r.witnesses, func(w witness) bool { return w.name == at.name })
	}
}
