package spill

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
)

const (
	// longestKey leaves room for a new entry on both sides of a split.
	longestKey    = pageSize / 16
	keyLengthSize = 2
)

// Map holds a small value of a fixed size for each key. A key that was never set has a value of zeros.
// It is not safe for concurrent use.
//
// Each page holds a range of keys, and the last one used stays in hand. Keys may come in any
// order, but only in their own is a page of the file read and written once, and not once for each key.
type Map struct {
	pages
	// ranges are in order, and the first begins with the empty key.
	ranges []keyRange

	// entries are those of the page in hand, in order. Each is a key's length, the key and the value.
	entries []byte
	inHand  int
	changed bool

	buffer, value []byte
}

// keyRange is the page for the keys from first up to the next range's.
type keyRange struct {
	first string
	page  int
}

// NewMap returns an empty map that keeps so many bytes in memory, and about 1% of the rest. The caller closes it.
func NewMap(valueSize, memory int) *Map {
	m := &Map{pages: pages{inMemory: max(memory/pageSize, 1)}, value: make([]byte, valueSize)}
	m.ranges = []keyRange{{page: m.add(nil)}}
	m.entries = m.all[0].data
	return m
}

// Close removes the temporary file.
func (m *Map) Close() { m.close() }

// Err returns the first failure. After one, Get gives zeros and Update does nothing, so ask before acting on an answer.
func (m *Map) Err() error { return m.err }

// Get returns a key's value, which is valid until the next call.
func (m *Map) Get(key string) []byte {
	clear(m.value)
	m.Update(key, func([]byte) {})
	return m.value
}

// Update passes change a key's value, and stores it if it is changed. Change must not keep the value, or use the map.
func (m *Map) Update(key string, change func(value []byte)) {
	key = shorten(key)
	stored, ok := m.seek(key)
	if !ok {
		return
	}
	clear(m.value)
	copy(m.value, stored.value)
	change(m.value)
	switch {
	case stored.value == nil && slices.Max(m.value) > 0:
		m.insert(key, stored)
	case stored.value != nil && !bytes.Equal(stored.value, m.value):
		copy(stored.value, m.value)
		m.changed = true
	}
}

// shorten ends a long key with its digest. That makes it longer than any key that is left as it is.
func shorten(key string) string {
	if len(key) < longestKey {
		return key
	}
	sum := sha256.Sum256([]byte(key))
	return key[:longestKey-len(sum)] + string(sum[:])
}

// place is where a key's entry is, or belongs.
type place struct {
	keyRange, offset int
	// value is nil if there is no entry.
	value []byte
}

// seek takes a key's page in hand.
func (m *Map) seek(key string) (at place, ok bool) {
	next, isFirst := slices.BinarySearchFunc(m.ranges, key, func(r keyRange, key string) int { return strings.Compare(r.first, key) })
	at.keyRange = next - 1
	if isFirst {
		at.keyRange = next
	}
	m.take(m.ranges[at.keyRange].page)
	if m.err != nil {
		return at, false
	}
	for at.offset < len(m.entries) {
		stored, end := m.entryAt(at.offset)
		if string(stored) == key {
			at.value = m.entries[end-len(m.value) : end]
		}
		if string(stored) >= key {
			break
		}
		at.offset = end
	}
	return at, true
}

func (m *Map) take(page int) {
	if page == m.inHand {
		return
	}
	if m.changed {
		m.write(m.inHand, m.entries)
	}
	if m.buffer == nil {
		m.buffer = make([]byte, pageSize)
	}
	m.entries, _ = m.read(page, m.buffer)
	m.inHand, m.changed = page, false
}

func (m *Map) entryAt(offset int) (key []byte, end int) {
	start := offset + keyLengthSize
	key = m.entries[start : start+int(binary.BigEndian.Uint16(m.entries[offset:]))]
	return key, start + len(key) + len(m.value)
}

func (m *Map) insert(key string, at place) {
	size := keyLengthSize + len(key) + len(m.value)
	if len(m.entries)+size > pageSize {
		m.split(at)
		var ok bool
		if at, ok = m.seek(key); !ok {
			return
		}
	}
	m.entries = append(m.entries, make([]byte, size)...)
	entry := m.entries[at.offset:]
	copy(entry[size:], entry)
	binary.BigEndian.PutUint16(entry, uint16(len(key)))
	copy(entry[keyLengthSize:], key)
	copy(entry[size-len(m.value):], m.value)
	m.changed = true
}

// split moves the end of the page in hand to a new one. Keys that come in order leave the old one nearly full.
func (m *Map) split(at place) {
	var staying []byte
	cut := 0
	for cut < min(max(at.offset, pageSize/2), pageSize*13/16) {
		staying, cut = m.entryAt(cut)
	}
	moving, _ := m.entryAt(cut)
	first := string(moving[:sharedLength(staying, moving)+1])
	m.ranges = slices.Insert(m.ranges, at.keyRange+1, keyRange{first, m.add(m.entries[cut:])})
	m.entries, m.changed = m.entries[:cut], true
}

// sharedLength is that of the longest prefix of both.
func sharedLength[Text string | []byte](a, b Text) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
