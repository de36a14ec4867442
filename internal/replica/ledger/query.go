package ledger

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/state"
)

const pageSize = 2000

// Relative turns a full path into the form that receipts hold.
func (s Summary) Relative(path string) string {
	if rest, ok := strings.CutPrefix(path, s.Origin.Folder); ok && strings.HasPrefix(rest, "/") && !isFull(rest[1:]) {
		return rest[1:]
	}
	return path
}

// Absolute undoes Relative.
func (s Summary) Absolute(path string) string {
	if isFull(path) {
		return path
	}
	return uri.Join(s.Origin.Folder, path)
}

func isFull(path string) bool { return uri.Parse(path).Scheme != "" }

// File looks up a file by its path as receipts hold it.
func (l *Ledger) File(path string) (Record, bool, error) {
	return lookUp[Record](l, filesBucket, path)
}

// IsBeingDeleted reports whether an unfinished prune has listed the file for deletion.
func (l *Ledger) IsBeingDeleted(path string) (bool, error) {
	_, found, err := lookUp[Record](l, toDeleteBucket, path)
	return found, err
}

// Point looks up a recovery point by the full path of its metadata file.
func (l *Ledger) Point(metadata string) (state.Point, bool, error) {
	return lookUp[state.Point](l, pointsBucket, metadata)
}

// Files yields every file of the replica, by path. It holds no transaction
// between pages, so the loop's body may use the ledger.
func (l *Ledger) Files() iter.Seq2[Record, error] {
	return scan[Record](l, filesBucket)
}

// FilesToDelete yields what unfinished prunes have listed.
func (l *Ledger) FilesToDelete() iter.Seq2[Record, error] {
	return scan[Record](l, toDeleteBucket)
}

// Points returns the recovery points that have not been pruned, oldest first.
// Those that were prepared but never confirmed have no Published time.
func (l *Ledger) Points() ([]state.Point, error) {
	var points []state.Point
	for point, err := range scan[state.Point](l, pointsBucket) {
		if err != nil {
			return nil, err
		}
		points = append(points, point)
	}
	slices.SortFunc(points, func(a, b state.Point) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), a.Prepared.Compare(b.Prepared))
	})
	return points, nil
}

// read gives work one of the replica's buckets. An index that was emptied since
// the last Refresh, or is half rebuilt, must not pass for a replica with fewer files.
func (l *Ledger) read(name []byte, work func(*bolt.Bucket) error) error {
	generation := l.Generation()
	return l.index.view(func(tx *bolt.Tx) error {
		root := tx.Bucket(l.bucket())
		switch {
		case l.partial.Load():
			return ErrIndexLost
		case root == nil && l.Summary().Head == 0:
			return nil
		case root == nil, l.Generation() != generation: // The transaction may be older than a rebuild's end.
			return ErrIndexLost
		}
		return work(root.Bucket(name))
	})
}

func lookUp[T any](l *Ledger, name []byte, key string) (value T, found bool, err error) {
	err = l.read(name, func(bucket *bolt.Bucket) error {
		value, found, err = get[T](bucket, key)
		return err
	})
	return value, found, err
}

func scan[T any](l *Ledger, name []byte) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for after, more := "", true; more; {
			var values []T
			err := l.read(name, func(bucket *bolt.Bucket) (err error) {
				values, after, err = page[T](bucket, after, pageSize)
				return err
			})
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, value := range values {
				if !yield(value, nil) {
					return
				}
			}
			more = len(values) == pageSize
		}
	}
}

// Notes is a corner of the index for what is worth remembering between runs but
// safe to lose, such as the pointers that a table had when it was last in step.
type Notes[T any] struct {
	index  *Index
	bucket []byte
}

// NotesOn returns the notes kept under a topic.
func NotesOn[T any](index *Index, topic string) Notes[T] {
	return Notes[T]{index, []byte("notes:" + topic)}
}

// Get returns a note, or the zero value.
func (n Notes[T]) Get(key string) (note T, err error) {
	err = n.index.view(func(tx *bolt.Tx) error {
		note, _, err = get[T](tx.Bucket(n.bucket), key)
		return err
	})
	return note, unlessLost(err)
}

// Put stores a note.
func (n Notes[T]) Put(key string, note T) error {
	return unlessLost(n.index.update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(n.bucket)
		if err != nil {
			return err
		}
		return put(bucket, key, note)
	}))
}

// ForgetNotes drops all notes of a topic.
func (x *Index) ForgetNotes(topic string) error {
	bucket := NotesOn[struct{}](x, topic).bucket
	return unlessLost(x.update(func(tx *bolt.Tx) error {
		if tx.Bucket(bucket) == nil {
			return nil
		}
		return tx.DeleteBucket(bucket)
	}))
}

func unlessLost(err error) error {
	if errors.Is(err, ErrIndexLost) {
		return nil
	}
	return err
}
