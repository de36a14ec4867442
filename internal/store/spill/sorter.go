package spill

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// Sorter sorts names, which are shorter than 4,000 bytes. It is not safe for concurrent use.
type Sorter struct {
	pages
	limit   int
	pending []string
	// runs are the names that have left memory, in sorted lots.
	runs []*run
}

// run is the rest of a sorted lot of names.
type run struct {
	// names are those of the page in hand, each after two bytes that give its length.
	names string
	// next is the first of the pages that follow, and end is past the last.
	next, end int
}

const lengthSize = 2

func (r *run) first() string {
	length := binary.BigEndian.Uint16([]byte(r.names[:lengthSize]))
	return r.names[lengthSize : lengthSize+length]
}

// NewSorter returns a sorter that keeps so many names in memory. The caller closes it.
func NewSorter(limit int) *Sorter { return &Sorter{limit: limit} }

// Close removes the temporary file.
func (s *Sorter) Close() { s.close() }

// Add takes a name.
func (s *Sorter) Add(name string) {
	if len(s.pending) == s.limit {
		s.flush()
	}
	s.pending = append(s.pending, name)
}

func (s *Sorter) flush() {
	slices.Sort(s.pending)
	first, data := len(s.all), make([]byte, 0, pageSize)
	for _, name := range s.pending {
		if len(data)+lengthSize+len(name) > pageSize {
			s.add(data)
			data = data[:0]
		}
		data = append(binary.BigEndian.AppendUint16(data, uint16(len(name))), name...)
	}
	s.add(data)
	s.runs = append(s.runs, &run{next: first, end: len(s.all)})
	s.pending = s.pending[:0]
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
		if r.names == "" && r.next < r.end {
			data, _ := s.read(r.next, buffer)
			r.names, r.next = string(data), r.next+1
		}
		if r.names != "" {
			at, _ := slices.BinarySearchFunc(queue, r.first(), func(other *run, name string) int { return strings.Compare(other.first(), name) })
			queue = slices.Insert(queue, at, r)
		}
	}
	for _, r := range s.runs {
		enqueue(r)
	}
	for len(queue) > 0 && s.err == nil {
		r := queue[0]
		queue = slices.Delete(queue, 0, 1)
		name := r.first()
		// A caller that kept a part of the page would keep all of it.
		if !yield(strings.Clone(name), nil) {
			return
		}
		r.names = r.names[lengthSize+len(name):]
		enqueue(r)
	}
	if s.err != nil {
		yield("", s.err)
	}
}
