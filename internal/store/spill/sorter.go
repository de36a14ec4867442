package spill

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

const (
	// stringSize is what a name takes in memory beside its bytes.
	stringSize = 24
	// In a run, each name is the length that it shares with the one before, the length of the rest, and the rest.
	headerSize = 8
)

// Sorter sorts names of any length. It is not safe for concurrent use.
type Sorter struct {
	pages
	count int
	// pending takes used bytes of memory, out of limit.
	pending     []string
	used, limit int
	// runs are the names that have left memory, in sorted lots.
	runs []*run
}

// run is the rest of a sorted lot of names.
type run struct {
	first string
	// unread is what follows first in the pages that have been read.
	unread []byte
	// next is the first of the other pages, and end is past the last.
	next, end int
}

// NewSorter returns a sorter that keeps so many bytes in memory. The caller closes it.
func NewSorter(memory int) *Sorter { return &Sorter{limit: memory} }

// Close removes the temporary file.
func (s *Sorter) Close() { s.close() }

// Len is how many names have been added.
func (s *Sorter) Len() int { return s.count }

// Add takes a name.
func (s *Sorter) Add(name string) {
	if s.used > s.limit {
		s.flush()
	}
	s.pending = append(s.pending, name)
	s.used += stringSize + len(name)
	s.count++
}

func (s *Sorter) flush() {
	slices.Sort(s.pending)
	first, data, last := len(s.all), make([]byte, 0, pageSize), ""
	for _, name := range s.pending {
		shared := sharedLength(last, name)
		data = binary.BigEndian.AppendUint32(data, uint32(shared))
		data = binary.BigEndian.AppendUint32(data, uint32(len(name)-shared))
		data, last = append(data, name[shared:]...), name
		for len(data) > pageSize {
			s.add(data[:pageSize])
			data = slices.Delete(data, 0, pageSize)
		}
	}
	s.add(data)
	s.runs = append(s.runs, &run{next: first, end: len(s.all)})
	clear(s.pending)
	s.pending, s.used = s.pending[:0], 0
}

// Sorted yields the names in byte order, once. It yields nothing after an error.
func (s *Sorter) Sorted() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if len(s.runs) > 0 {
			s.flush()
			s.pending = nil
			s.merge(yield)
			return
		}
		slices.Sort(s.pending)
		for _, name := range s.pending {
			if !yield(name, nil) {
				return
			}
		}
	}
}

func (s *Sorter) merge(yield func(string, error) bool) {
	// queue holds the runs that have names left, in the order of their first.
	var queue []*run
	buffer := make([]byte, pageSize)
	enqueue := func(r *run) {
		if s.advance(r, buffer) {
			at, _ := slices.BinarySearchFunc(queue, r.first, func(other *run, name string) int { return strings.Compare(other.first, name) })
			queue = slices.Insert(queue, at, r)
		}
	}
	for _, r := range s.runs {
		enqueue(r)
	}
	for len(queue) > 0 && s.err == nil {
		r := queue[0]
		queue = slices.Delete(queue, 0, 1)
		if !yield(r.first, nil) {
			return
		}
		enqueue(r)
	}
	if s.err != nil {
		yield("", s.err)
	}
}

// advance moves a run on to its next name, and reports whether it has one.
func (s *Sorter) advance(r *run, buffer []byte) bool {
	if !s.fill(r, headerSize, buffer) {
		return false
	}
	shared, end := binary.BigEndian.Uint32(r.unread), headerSize+int(binary.BigEndian.Uint32(r.unread[4:]))
	if !s.fill(r, end, buffer) {
		return false
	}
	r.first, r.unread = r.first[:shared]+string(r.unread[headerSize:end]), r.unread[end:]
	return true
}

// fill reads pages until a run has so many bytes unread, and reports whether it has.
func (s *Sorter) fill(r *run, size int, buffer []byte) bool {
	for len(r.unread) < size && r.next < r.end {
		data, _ := s.read(r.next, buffer)
		r.unread, r.next = append(r.unread, data...), r.next+1
	}
	return len(r.unread) >= size
}
