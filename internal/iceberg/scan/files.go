package scan

import (
	"bytes"
	"cmp"
	"context"
	"sync"

	iceio "github.com/apache/iceberg-go/io"

	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/store"
)

// files is a store as iceberg-go's file system, for the length of one commit.
type files struct {
	// ctx is here because iceberg-go's file system methods take none.
	ctx   context.Context
	store store.Store

	mu sync.Mutex
	// failure is the first error of the store or the catalog. iceberg-go does not always wrap those.
	failure error
	// list is served as normalList. It is set before iceberg-go starts.
	list []byte
	// written has the size of each file that the operation made.
	written map[string]int64
	// keys has the key of each of those files, if the table is encrypted.
	encrypted bool
	keys      map[string]encryption.Key
}

func newFiles(ctx context.Context, s store.Store) *files {
	return &files{ctx: ctx, store: s, written: map[string]int64{}, keys: map[string]encryption.Key{}}
}

// note remembers a failure, and returns it.
func (f *files) note(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failure = cmp.Or(f.failure, err)
	return err
}

// failed returns why the operation cannot be trusted, whatever iceberg-go made of it.
func (f *files) failed() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return cmp.Or(f.failure, context.Cause(f.ctx))
}

func (f *files) writtenSize(path string) (size int64, ours bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	size, ours = f.written[path]
	return size, ours
}

func (f *files) Open(path string) (iceio.File, error) {
	if path == normalList {
		return inMemory(path, f.list), nil
	}
	d, err := fetch(f.ctx, f.store, unalias(path))
	if err != nil {
		return nil, f.note(err)
	}
	return d, nil
}

func (f *files) Create(path string) (iceio.FileWriter, error) {
	return &newFile{files: f, path: path}, nil
}

func (f *files) WriteFile(path string, data []byte) (err error) {
	if data, err = f.unaliasAvro(path, data); err != nil {
		return err
	}
	path = unalias(path)
	if data, err = f.encrypt(path, data); err != nil {
		return err
	}
	if err := f.store.Put(f.ctx, path, data, store.CreateOnly); err != nil {
		return f.note(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.written[path] = int64(len(data))
	return nil
}

// Remove spares all but the operation's own files: a drill's clone shares the
// rest with the replica, and table properties can ask iceberg-go to delete them.
func (f *files) Remove(path string) error {
	path = unalias(path)
	if _, ours := f.writtenSize(path); !ours {
		return nil
	}
	return f.store.Delete(f.ctx, path)
}

// newFile is held in memory until it is closed. Probes and the demo write little.
type newFile struct {
	bytes.Buffer
	files  *files
	path   string
	closed bool
}

func (n *newFile) Close() error {
	if n.closed {
		return nil
	}
	n.closed = true
	return n.files.WriteFile(n.path, n.Bytes())
}
