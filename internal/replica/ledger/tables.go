package ledger

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/icemirror/icemirror/state"
)

const summaryKey = "summary"

var (
	filesBucket    = []byte("files")
	pointsBucket   = []byte("points")
	toDeleteBucket = []byte("doomed")
)

// tables is one replica's part of the index, inside a write transaction.
type tables struct {
	root, files, points, toDelete *bolt.Bucket
	summary                       Summary
}

// edit changes the replica's part of the index, provided that it still stands
// at the given receipt, and returns the summary that results.
func (l *shared) edit(digest string, change func(*tables) error) (summary Summary, err error) {
	err = l.index.update(func(tx *bolt.Tx) error {
		t, err := openTables(tx, l.bucket())
		if err != nil {
			return err
		}
		if t.summary.Digest != digest {
			return ErrIndexLost
		}
		if err := change(t); err != nil {
			return err
		}
		summary = t.summary
		return put(t.root, summaryKey, summary)
	})
	return summary, err
}

func openTables(tx *bolt.Tx, name []byte) (t *tables, err error) {
	t = &tables{}
	if t.root, err = tx.CreateBucketIfNotExists(name); err != nil {
		return nil, err
	}
	if t.files, err = t.root.CreateBucketIfNotExists(filesBucket); err != nil {
		return nil, err
	}
	if t.points, err = t.root.CreateBucketIfNotExists(pointsBucket); err != nil {
		return nil, err
	}
	if t.toDelete, err = t.root.CreateBucketIfNotExists(toDeleteBucket); err != nil {
		return nil, err
	}
	t.summary, _, err = get[Summary](t.root, summaryKey)
	return t, err
}

func (l *shared) clear() error {
	return l.index.update(func(tx *bolt.Tx) error {
		if err := tx.DeleteBucket(l.bucket()); !errors.Is(err, bolterrors.ErrBucketNotFound) {
			return err
		}
		return nil
	})
}

func (t *tables) apply(r *state.Receipt) (err error) {
	if err := t.summary.advance(r); err != nil {
		return err
	}
	each := t.add
	switch r.Kind {
	case state.Prepare, state.Publish:
		err = put(t.points, r.Point.Metadata, r.Point)
	case state.Replace:
		each = t.remove
	case state.Prune:
		each = t.listForDeletion
	case state.Pruned:
		if err = t.root.DeleteBucket(toDeleteBucket); err == nil {
			t.toDelete, err = t.root.CreateBucket(toDeleteBucket)
		}
	}
	// bbolt splits pages only on commit, so unsorted inserts take quadratic time.
	order := make([]int, len(r.Files))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(strings.Compare(r.Files[a].Path, r.Files[b].Path), a-b) })
	for i := 0; i < len(order) && err == nil; i++ {
		err = each(Record{r.Files[order[i]], r.Number})
	}
	return err
}

func (t *tables) add(record Record) error {
	if err := t.remove(record); err != nil {
		return err
	}
	t.summary.Files++
	t.summary.Bytes += record.Size
	return errors.Join(t.toDelete.Delete([]byte(record.Path)), put(t.files, record.Path, record))
}

func (t *tables) remove(record Record) error {
	old, found, err := get[Record](t.files, record.Path)
	if !found {
		return err
	}
	t.summary.Files--
	t.summary.Bytes -= old.Size
	return t.files.Delete([]byte(record.Path))
}

func (t *tables) listForDeletion(record Record) error {
	if record.Kind == state.Metadata {
		metadata := t.summary.Absolute(record.Path)
		t.summary.forget(metadata)
		if err := t.points.Delete([]byte(metadata)); err != nil {
			return err
		}
	}
	return errors.Join(t.remove(record), put(t.toDelete, record.Path, record))
}
