package check

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/icemirror/icemirror/internal/store/spill"
)

// Manifests name files in no order, while the index, the listing and the file set all go by path. Taken
// as they come, the entries of a large table would each need several pages from disk. So they wait, and are sorted.

// longestQueue bounds the temporary file, since many manifests may name the same files. Tests lower it.
var longestQueue = 8_000_000

// queuedEntry is what is left to do for a manifest's entry.
type queuedEntry struct {
	// path and source are as in leaf.
	path, source string
	size         int64
	// manifest is an index into those that are being read.
	manifest int
	steps    byte
}

// The steps of a queuedEntry.
const (
	pairWithSource = 1 << iota
	checkCopy
)

// trailerSize covers the size, the manifest, the length of the path, and the steps.
const trailerSize = 8 + 4 + 4 + 1

// encode returns a string that sorts as the path does.
func (e queuedEntry) encode() string {
	trailer := binary.BigEndian.AppendUint64(make([]byte, 0, trailerSize), uint64(e.size))
	trailer = binary.BigEndian.AppendUint32(trailer, uint32(e.manifest))
	trailer = binary.BigEndian.AppendUint32(trailer, uint32(len(e.path)))
	return e.path + "\x00" + e.source + string(append(trailer, e.steps))
}

func decodeEntry(encoded string) queuedEntry {
	end := len(encoded) - trailerSize
	trailer := []byte(encoded[end:])
	length := binary.BigEndian.Uint32(trailer[12:])
	return queuedEntry{
		path: encoded[:length], source: encoded[length+1 : end],
		size: int64(binary.BigEndian.Uint64(trailer)), manifest: int(binary.BigEndian.Uint32(trailer[8:])), steps: trailer[16],
	}
}

// entryQueue is safe for concurrent use until it is drained.
type entryQueue struct {
	mu     sync.Mutex
	sorter *spill.Sorter
}

func newEntryQueue() *entryQueue { return &entryQueue{sorter: spill.NewSorter(fileSetMemory)} }

func (q *entryQueue) add(entry queuedEntry) {
	encoded := entry.encode()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sorter.Add(encoded)
}

func (q *entryQueue) isFull() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.sorter.Len() >= longestQueue
}

// drain takes the steps of all the entries, and closes the queue.
func (r *run) drain(ctx context.Context, queue *entryQueue, manifests []*manifestPair) {
	defer queue.sorter.Close()
	for encoded, err := range queue.sorter.Sorted() {
		if err != nil {
			r.files.fail(err)
			r.abort(err)
		}
		if ctx.Err() != nil {
			return
		}
		entry := decodeEntry(encoded)
		parent := manifests[entry.manifest].path
		if entry.steps&pairWithSource != 0 {
			r.pair(parent, entry.source, entry.path)
		}
		if entry.steps&checkCopy != 0 {
			r.copied(ctx, leaf{parent: parent, path: entry.path, size: entry.size, source: entry.source})
		}
	}
}
