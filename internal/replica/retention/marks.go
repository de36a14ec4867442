package retention

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/spill"
	"github.com/icemirror/icemirror/state"
)

const (
	readsAtOnce = 16
	bytesAtOnce = 32 << 20
)

// parents are the kinds of file that name others, from the top down.
var parents = []state.FileKind{state.Metadata, state.ManifestList, state.Manifest}

// marksMemory holds the marks of about 60,000 files, and as much again is for those that wait. The rest go to temporary files. Tests lower it.
var marksMemory = 8 << 20

// mostWaiting bounds a temporary file, since many manifests may name the same files.
const mostWaiting = 8_000_000

// nameOf is the same for all spellings of a file.
func nameOf(file string) string {
	u := uri.Parse(file)
	if u.Scheme == uri.File {
		u.Key = path.Clean("/" + u.Key)
	}
	return u.String()
}

// link is a file as its parent names it. Size and entries are 0 if the parent does not say.
type link struct {
	path                string
	size, entries, rows int64
}

// marks is the set of files that must stay.
type marks struct {
	ledger *ledger.Ledger
	store  store.Store
	base   ledger.Summary
	keys   *keyring.Keyring

	mu sync.Mutex
	// reached has a 1 for each marked file, by its name.
	reached *spill.Map
	// waiting are marks that are not in reached yet. Manifests name files in no order, in which each would need a page from disk.
	waiting *spill.Sorter
	// lost is why some of those never got there.
	lost error
	// opened holds the parents whose children are marked too, or will be by descend.
	opened map[string]bool
	unread map[state.FileKind][]link
}

// newMarks returns an empty set. Whoever adds to it closes it.
func newMarks(r *replica.Replica, s store.Store, keys keyring.Side, base ledger.Summary) *marks {
	return &marks{
		ledger: r.Ledger, store: s, base: base, keys: keyring.New(keys, r.Document.Table),
		reached: spill.NewMap(1, marksMemory), waiting: spill.NewSorter(marksMemory),
		opened: map[string]bool{}, unread: map[state.FileKind][]link{},
	}
}

func (m *marks) close() {
	m.reached.Close()
	m.waiting.Close()
}

// err says why the marks are lost, if they are.
func (m *marks) err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settle()
	return cmp.Or(m.lost, m.reached.Err())
}

// has is true of every file once the marks are lost.
func (m *marks) has(file string) bool {
	name := nameOf(file)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settle()
	return m.reached.Get(name)[0] == 1 || m.lost != nil || m.reached.Err() != nil
}

// settle moves the waiting marks to reached. The caller holds the lock.
func (m *marks) settle() {
	if m.waiting.Len() == 0 {
		return
	}
	for name, err := range m.waiting.Sorted() {
		if err != nil {
			m.lost = err
			break
		}
		m.reached.Update(name, func(marked []byte) { marked[0] = 1 })
	}
	m.waiting.Close()
	m.waiting = spill.NewSorter(marksMemory)
}

// add marks a file. The next descend marks what it names.
func (m *marks) add(kind state.FileKind, file link) {
	// Each version repeats most of the last one's lists, and each list most of the last one's manifests.
	if slices.Contains(parents, kind) && !m.enqueue(kind, file) {
		return
	}
	m.mark(file.path)
}

// enqueue reports whether a parent is met for the first time.
func (m *marks) enqueue(kind state.FileKind, file link) (first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.opened[file.path] {
		return false
	}
	m.opened[file.path] = true
	m.unread[kind] = append(m.unread[kind], file)
	return true
}

func (m *marks) mark(file string) {
	name := nameOf(file)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waiting.Add(name)
	if m.waiting.Len() >= mostWaiting {
		m.settle()
	}
}

// addOpened marks a metadata file that has been read already.
func (m *marks) addOpened(metadata string, table *metadata.Table) {
	m.mu.Lock()
	m.opened[metadata] = true
	m.mu.Unlock()
	m.mark(metadata)
	m.addTable(table)
}

func (m *marks) addTable(table *metadata.Table) {
	m.keys.Add(table)
	for _, snapshot := range table.Snapshots {
		if snapshot.ManifestList != "" {
			m.add(state.ManifestList, link{path: snapshot.ManifestList})
		}
		for _, manifest := range snapshot.Manifests {
			m.add(state.Manifest, link{path: manifest})
		}
	}
	for _, statistics := range slices.Concat(table.Statistics, table.PartitionStats) {
		m.add(state.Data, link{path: statistics.Path})
	}
}

// addListed marks a file that a receipt lists.
func (m *marks) addListed(file state.File) error {
	kind, full := file.Kind, m.base.Absolute(file.Path)
	if kind == state.Metadata {
		// One that never became a point is named by nothing, and vouches for nothing.
		if _, isPoint, err := m.ledger.Point(full); err != nil {
			return err
		} else if !isPoint {
			kind = state.Data
		}
	}
	m.add(kind, link{path: full, size: file.Size})
	return nil
}

// descend reads each newly marked parent, once. After an error the marks are of no use.
func (m *marks) descend(ctx context.Context) error {
	memory := semaphore.NewWeighted(bytesAtOnce)
	for _, kind := range parents {
		files := m.unread[kind]
		delete(m.unread, kind)
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(readsAtOnce)
		for _, file := range files {
			weight := min(max(file.size, 1), bytesAtOnce)
			if kind == state.Metadata {
				weight = bytesAtOnce / documentsAtOnce
			}
			group.Go(func() error {
				if err := memory.Acquire(ctx, weight); err != nil {
					return err
				}
				defer memory.Release(weight)
				return m.open(ctx, kind, file)
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return m.err()
}
