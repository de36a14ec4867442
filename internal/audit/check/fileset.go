package check

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"strings"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store/spill"
)

// fileSetMemory is for each side's files, and again for the queue of entries. It holds those
// of about 50,000, and the rest go to a temporary file. Tests lower it.
var fileSetMemory = 8 << 20

// key stands for a path. It has 128 bits from seeds that are new for each check, so no two paths will share one.
type key [16]byte

var (
	noFile key
	// severalSpellings stands for the path of a file on which manifests disagree.
	severalSpellings = key{1}
)

// fileSet is what a check remembers of each file. It is safe for concurrent use.
// Its answers mean nothing once err is set, so the check must then end with that error and no finding.
type fileSet struct {
	seeds    [2]maphash.Seed
	readFrom map[string]string

	mu sync.Mutex
	// replica holds a fileState for each path by its exact spelling, which is how engines match deletes to data files.
	replica *spill.Map
	// source has the key of each paired file's path as the source's manifests spell it.
	source *spill.Map
	// respelled is a path in the source's deletes that its manifests spell otherwise.
	respelled string
	// failure is why some files never got here.
	failure error
}

// fileState is the key of the source's file, the size in the listing, and flags.
type fileState []byte

const (
	sizeAt        = len(key{})
	flagsAt       = sizeAt + 8
	fileStateSize = flagsAt + 1
)

const (
	isListed = 1 << iota
	mayBeArchived
	isClaimed
)

func (f fileState) source() key { return key(f) }

// listing is what the listing of the replica's folder showed of a file.
type listing struct {
	// size is -1 if it did not show the file.
	size          int64
	mayBeArchived bool
}

func newFileSet(readFrom map[string]string) *fileSet {
	return &fileSet{
		seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, readFrom: readFrom,
		replica: spill.NewMap(fileStateSize, fileSetMemory), source: spill.NewMap(len(key{}), fileSetMemory),
	}
}

func (s *fileSet) close() {
	s.replica.Close()
	s.source.Close()
}

func (s *fileSet) err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.failure, s.replica.Err(), s.source.Err())
}

func (s *fileSet) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
}

func (s *fileSet) key(path string) (k key) {
	binary.LittleEndian.PutUint64(k[:8], maphash.String(s.seeds[0], path))
	binary.LittleEndian.PutUint64(k[8:], maphash.String(s.seeds[1], path))
	return k
}

// sourceFile is the same for all recorded paths that lead to one file.
func (s *fileSet) sourceFile(recorded string) string {
	actual, shortest := recorded, len(recorded)+1
	for prefix, target := range s.readFrom {
		if rest, ok := uri.Cut(recorded, prefix); ok && len(rest) < shortest {
			actual, shortest = strings.TrimRight(target, "/")+rest, len(rest)
		}
	}
	return uri.Canonical(actual)
}

// update lets change read and edit the state of one of the replica's files, under the lock.
func (s *fileSet) update(path string, change func(fileState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replica.Update(path, func(state []byte) { change(state) })
}

func (s *fileSet) list(path string, listed listing) {
	s.update(path, func(state fileState) {
		binary.LittleEndian.PutUint64(state[sizeAt:], uint64(listed.size))
		state[flagsAt] |= isListed
		if listed.mayBeArchived {
			state[flagsAt] |= mayBeArchived
		}
	})
}

// claim reports whether a file is met for the first time, and what the listing showed of it.
func (s *fileSet) claim(path string) (listed listing, first bool) {
	listed.size = -1
	s.update(path, func(state fileState) {
		flags := state[flagsAt]
		if flags&isListed != 0 {
			listed = listing{int64(binary.LittleEndian.Uint64(state[sizeAt:])), flags&mayBeArchived != 0}
		}
		first = flags&isClaimed == 0
		state[flagsAt] |= isClaimed
	})
	return listed, first
}

// pair records that two paths are one file, and reports whether neither has another partner.
func (s *fileSet) pair(source, replica string) (paired bool) {
	file := s.sourceFile(source)
	from, spelled := s.key(file), s.key(source)
	s.update(replica, func(state fileState) {
		s.source.Update(file, func(spelling []byte) {
			if state.source() == noFile && key(spelling) == noFile {
				copy(state, from[:])
				copy(spelling, spelled[:])
			} else if state.source() == from && key(spelling) != spelled {
				copy(spelling, severalSpellings[:])
			}
		})
		paired = state.source() == from
	})
	return paired
}

// target identifies the data file that a path in the replica's deletes meets. It
// is noFile for one that no manifest lists any more.
func (s *fileSet) target(replica string) (source key) {
	s.update(replica, func(state fileState) { source = state.source() })
	return source
}

// sourceTarget is target for a path in the source's deletes.
func (s *fileSet) sourceTarget(source string) key {
	file := s.sourceFile(source)
	s.mu.Lock()
	defer s.mu.Unlock()
	spelled := key(s.source.Get(file))
	if spelled == noFile {
		return noFile
	}
	if spelled != severalSpellings && spelled != s.key(source) {
		s.respelled = max(s.respelled, source)
	}
	return s.key(file)
}
