package posdelete

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

const (
	// sortBytes is the memory for rows that wait to be sorted.
	sortBytes = 32 << 20
	// rowBytes is the size of a row, without what it points to.
	rowBytes = 56
	// maxRuns is how many sorted stretches are merged, each through a reader of its own.
	maxRuns = 16
	// maxUnsorted bounds the passes over a file in no order, as a multiple of the memory.
	maxUnsorted = 256
	// pathCacheBytes bounds the mapped paths that are remembered.
	pathCacheBytes = 8 << 20
)

var errStop = errors.New("no more rows are wanted")

type row struct {
	path string
	pos  int64
	// index is the row's place in the source. It orders duplicates.
	index int64
	rest  []byte
}

func compare(a, b row) int {
	if a.path != b.path {
		return strings.Compare(a.path, b.path)
	}
	return cmp.Or(cmp.Compare(a.pos, b.pos), cmp.Compare(a.index, b.index))
}

// sorter orders rows by mapped path and position. It has no disk to spill to, so
// it reads the source again instead.
type sorter struct {
	rows       scan
	mapPath    MapPath
	memory     int64
	cache      map[string]string
	cacheBytes int
}

func newSorter(rows scan, mapPath MapPath, memory int64) *sorter {
	return &sorter{rows: rows, mapPath: mapPath, memory: memory, cache: map[string]string{}}
}

// each emits every row in order. A row's rest lasts for one call.
func (s *sorter) each(emit func(row) error) error {
	var (
		all    batch
		starts []int64
		last   row
		size   int64
	)
	err := s.read(0, func(r row) error {
		if (r.index == 0 || compare(last, r) > 0) && len(starts) <= maxRuns {
			starts = append(starts, r.index)
		}
		size += rowBytes + int64(len(r.rest))
		last = r
		if all.size <= s.memory {
			all.add(r)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case all.size <= s.memory:
		return all.emit(emit)
	case len(starts) <= maxRuns:
		return s.merge(append(starts, last.index+1), emit)
	case size > maxUnsorted*s.memory:
		return fmt.Errorf("the position delete file is not sorted, and is past the limit of %d bytes for such files; "+
			"compact the table's deletes", maxUnsorted*s.memory)
	}
	return s.selectInPasses(emit)
}

// read visits the mapped rows from an index on.
func (s *sorter) read(from int64, visit func(row) error) error {
	var recorded []byte
	r := row{index: -1}
	return s.rows(func(path []byte, pos int64, rest []byte) (err error) {
		r.index++
		if r.index < from {
			return nil
		}
		if r.index >= maxRows {
			return errTooManyRows
		}
		if r.index == from || !bytes.Equal(path, recorded) {
			recorded = append(recorded[:0], path...)
			if r.path, err = s.mapped(path); err != nil {
				return fmt.Errorf("row %d of the position delete file: %w", r.index+1, err)
			}
		}
		r.pos, r.rest = pos, rest
		return visit(r)
	})
}

func (s *sorter) mapped(recorded []byte) (string, error) {
	if path, ok := s.cache[string(recorded)]; ok {
		return path, nil
	}
	path, err := s.mapPath(string(recorded))
	if err != nil {
		return "", err
	}
	s.cacheBytes += len(recorded) + len(path)
	if s.cacheBytes > pathCacheBytes {
		clear(s.cache)
		s.cacheBytes = 0
	}
	s.cache[string(recorded)] = path
	return path, nil
}

// merge serves a file that was sorted before mapping, which leaves about one sorted
// run for each root. Run i goes from index limits[i] up to limits[i+1].
func (s *sorter) merge(limits []int64, emit func(row) error) error {
	type run struct {
		head row
		next func() (row, error, bool)
	}
	var runs []*run
	advance := func(r *run) (err error) {
		var more bool
		if r.head, err, more = r.next(); !more {
			runs = slices.DeleteFunc(runs, func(other *run) bool { return other == r })
		}
		return err
	}
	for i := range len(limits) - 1 {
		next, stop := iter.Pull2(s.between(limits[i], limits[i+1]))
		defer stop()
		runs = append(runs, &run{next: next})
		if err := advance(runs[len(runs)-1]); err != nil {
			return err
		}
	}
	for len(runs) > 0 {
		least := slices.MinFunc(runs, func(a, b *run) int { return compare(a.head, b.head) })
		if err := emit(least.head); err != nil {
			return err
		}
		if err := advance(least); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) between(from, to int64) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		err := s.read(from, func(r row) error {
			if !yield(r, nil) || r.index == to-1 {
				return errStop
			}
			return nil
		})
		if !errors.Is(err, errStop) {
			yield(row{}, cmp.Or(err, errors.New("the position delete file changed while it was read")))
		}
	}
}

// selectInPasses serves a file in no order. Each pass finds the least rows that are left.
func (s *sorter) selectInPasses(emit func(row) error) error {
	var least batch
	for floor := (row{index: -1}); ; {
		ceiling := row{index: -1}
		err := s.read(0, func(r row) error {
			if floor.index >= 0 && compare(r, floor) <= 0 || ceiling.index >= 0 && compare(r, ceiling) > 0 {
				return nil
			}
			least.add(r)
			if least.size > s.memory && least.shrink(s.memory/2) {
				ceiling = least.rows[len(least.rows)-1]
			}
			return nil
		})
		if err == nil {
			err = least.emit(emit)
		}
		if err != nil || ceiling.index < 0 {
			return err
		}
		floor, least = ceiling, batch{rows: least.rows[:0]}
	}
}

// batch is rows in memory, with a bound on the bytes that they hold.
type batch struct {
	rows []row
	size int64
}

func (b *batch) add(r row) {
	r.rest = bytes.Clone(r.rest)
	b.keep(r)
}

// keep shares one copy of a path among neighbours.
func (b *batch) keep(r row) {
	b.size += rowBytes + int64(len(r.rest))
	if n := len(b.rows); n > 0 && b.rows[n-1].path == r.path {
		r.path = b.rows[n-1].path
	} else {
		b.size += int64(len(r.path))
	}
	b.rows = append(b.rows, r)
}

// shrink keeps the least rows that fill a size, and reports whether it dropped any.
func (b *batch) shrink(size int64) bool {
	all := b.rows
	slices.SortFunc(all, compare)
	*b = batch{rows: all[:0]}
	for i, r := range all {
		if b.size > size {
			clear(all[i:])
			return true
		}
		b.keep(r)
	}
	return false
}

func (b *batch) emit(emit func(row) error) error {
	slices.SortFunc(b.rows, compare)
	for _, r := range b.rows {
		if err := emit(r); err != nil {
			return err
		}
	}
	return nil
}
