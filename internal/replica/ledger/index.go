package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/icemirror/icemirror/internal/store"
)

const indexFormat = 2

var (
	metaBucket = []byte("icemirror")
	formatKey  = []byte("format")
)

// ErrIndexLost means that the index was found damaged and has been emptied.
// Nothing is lost but time: Refresh builds a ledger's part again.
var ErrIndexLost = errors.New("the local index was damaged and is being rebuilt")

// ErrInUse is the reason for a temporary index that is no fault of the state file's.
var ErrInUse = errors.New("another icemirror has the state file")

var (
	errCorrupt = errors.New("corrupt index")
	errNewer   = errors.New("newer than this icemirror reads")
)

// Index is the bbolt cache of all replicas' receipts. It is safe for concurrent use.
type Index struct {
	// OnTemporary, if set before the first use, is told when the state file is given up later. It must not use the index.
	OnTemporary func(why error)

	// path is the state file, if one was named.
	path string

	swap sync.RWMutex // held for writing only while the file is replaced
	db   *bolt.DB
	// why is the reason that the state file is not used.
	why error
	// spares are the folders for a temporary index that have not been tried.
	spares []string

	ledgers cache
	// checkedBuckets holds the buckets that have passed CheckStore.
	checkedBuckets sync.Map
}

// OpenIndex opens or creates the bbolt file. With no path, or if the file is held by
// another process or cannot be written, it gives a temporary index that fills from receipts.
func OpenIndex(path string) (*Index, error) {
	x := &Index{path: path, spares: temporaryFolders()}
	if err := x.open(); err != nil {
		return nil, fmt.Errorf("open the state file %s: %w", path, err)
	}
	return x, nil
}

// temporaryFolders ends with Linux's folder in memory, for a machine whose one disk is full.
func temporaryFolders() []string { return []string{os.TempDir(), "/dev/shm"} }

// WhyTemporary says why the state file is not used. It is nil if it is, or if none was named.
func (x *Index) WhyTemporary() error {
	x.swap.RLock()
	defer x.swap.RUnlock()
	return x.why
}

func (x *Index) open() error {
	if x.path == "" {
		return x.openTemporary(nil)
	}
	err := x.openStateFile()
	if errors.Is(err, errCorrupt) {
		return x.startOver()
	}
	if err == nil || errors.Is(err, errNewer) {
		return err
	}
	return x.giveUp(err, nil)
}

func (x *Index) openStateFile() error {
	if err := os.MkdirAll(filepath.Dir(x.path), 0o750); err != nil {
		return err
	}
	_, absent := os.Lstat(x.path)
	err := x.openFile(x.path, true)
	if absent != nil && err != nil && !errors.Is(err, ErrInUse) {
		// The next run would take a half-written file for a damaged one, and keep it.
		_ = os.Remove(x.path)
	}
	return err
}

// giveUp leaves a file that cannot be used for a temporary one, which starts as a copy of from if that is not nil.
func (x *Index) giveUp(why error, from *bolt.DB) error {
	if err := x.openTemporary(from); err != nil {
		return errors.Join(why, err)
	}
	if x.path != "" && x.why == nil {
		x.why = why
		if x.OnTemporary != nil {
			x.OnTemporary(why)
		}
	}
	return nil
}

func (x *Index) openTemporary(from *bolt.DB) error {
	failures := []error{errors.New("there is no room for a temporary index; set TMPDIR to a folder that has some")}
	for len(x.spares) > 0 {
		err := x.openIn(x.spares[0], from)
		x.spares = x.spares[1:]
		if err == nil {
			return nil
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (x *Index) openIn(parent string, from *bolt.DB) error {
	folder, err := os.MkdirTemp(parent, "icemirror-index-")
	if err != nil {
		return err
	}
	// Unlinked while open, so that even a killed process leaves nothing behind.
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "index.db")
	if from != nil {
		if err := from.View(func(tx *bolt.Tx) error { return tx.CopyFile(path, 0o600) }); err != nil {
			return err
		}
	}
	return x.openFile(path, false)
}

func (x *Index) openFile(path string, durable bool) error {
	options := &bolt.Options{Timeout: time.Millisecond, FreelistType: bolt.FreelistMapType, NoSync: !durable, NoGrowSync: !durable}
	return guarded(func() error {
		db, err := bolt.Open(path, 0o600, options)
		switch _, system := errors.AsType[syscall.Errno](err); {
		case errors.Is(err, bolterrors.ErrTimeout):
			return ErrInUse
		case system:
			return err
		case err != nil:
			return fmt.Errorf("%w: %w", errCorrupt, err)
		}
		if err := db.Update(stampFormat); err != nil {
			_ = db.Close()
			return err
		}
		x.db = db
		return nil
	})
}

func stampFormat(tx *bolt.Tx) error {
	meta, err := tx.CreateBucketIfNotExists(metaBucket)
	if err != nil {
		return fmt.Errorf("%w: %w", errCorrupt, err)
	}
	if stamp := meta.Get(formatKey); stamp != nil {
		format, err := strconv.Atoi(string(stamp))
		if err != nil || format < indexFormat {
			return errCorrupt
		}
		if format > indexFormat {
			return fmt.Errorf("index format %d is %w (%d); upgrade it, or delete the file, which is only a cache",
				format, errNewer, indexFormat)
		}
	}
	return meta.Put(formatKey, []byte(strconv.Itoa(indexFormat)))
}

// startOver moves the file aside, not away: a mistyped setting may name some other file.
func (x *Index) startOver() error {
	x.spares = temporaryFolders()
	if x.path == "" || x.why != nil {
		return x.openTemporary(nil)
	}
	err := os.Rename(x.path, x.path+".damaged-"+strconv.FormatInt(time.Now().UnixNano(), 36))
	if err == nil {
		err = x.openStateFile()
	}
	if err != nil {
		return x.giveUp(err, nil)
	}
	return nil
}

// guarded turns bbolt's panics and memory faults on a corrupt file into errors.
func guarded(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errCorrupt, cause)
		}
	}()
	return work()
}

func (x *Index) view(work func(*bolt.Tx) error) error { return x.transact((*bolt.DB).View, work) }

// update runs work again, on a temporary copy of the index, if its changes cannot be written.
func (x *Index) update(work func(*bolt.Tx) error) error {
	for {
		// committing is set once work has succeeded, so that an error is the disk's.
		var committing *bolt.DB
		err := x.transact((*bolt.DB).Update, func(tx *bolt.Tx) error {
			err := work(tx)
			if err == nil {
				committing = tx.DB()
			}
			return err
		})
		if err == nil || committing == nil || errors.Is(err, ErrIndexLost) {
			return err
		}
		if err := x.leave(committing, err); err != nil {
			return fmt.Errorf("write the state file %s: %w", x.path, err)
		}
	}
}

// leave moves the index out of a file that cannot be written, unless another goroutine has done so.
func (x *Index) leave(db *bolt.DB, why error) error {
	x.swap.Lock()
	defer x.swap.Unlock()
	if x.db != db {
		return nil
	}
	if err := x.giveUp(why, db); err != nil {
		return err
	}
	_ = db.Close()
	return nil
}

func (x *Index) transact(run func(*bolt.DB, func(*bolt.Tx) error) error, work func(*bolt.Tx) error) error {
	x.swap.RLock()
	db := x.db
	err := guarded(func() error { return run(db, work) })
	x.swap.RUnlock()
	if !errors.Is(err, errCorrupt) && !errors.Is(err, bolterrors.ErrIncompatibleValue) {
		return err
	}
	x.swap.Lock()
	defer x.swap.Unlock()
	if x.db == db {
		// After a panic bbolt may still hold its own locks, and Close would wait for ever.
		go db.Close()
		if err := x.startOver(); err != nil {
			return fmt.Errorf("replace the damaged state file %s: %w", x.path, err)
		}
	}
	return ErrIndexLost
}

// Ledger returns the ledger whose receipts are in folder. It makes no request:
// call Refresh before trusting it.
func (x *Index) Ledger(s store.Store, folder string) *Ledger {
	return &Ledger{x.ledgers.get(x, folder), s}
}

// Close releases the file.
func (x *Index) Close() error {
	x.swap.Lock()
	defer x.swap.Unlock()
	return x.db.Close()
}
