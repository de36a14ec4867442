package spill

import (
	"bytes"
	"hash/maphash"
	"slices"
)

// Key stands for a path, as 128 bits of a hash.
type Key [16]byte

const keySize = len(Key{})

// Map holds a value of a fixed size for each key. A key that was never set has a value of zeros.
// It is not safe for concurrent use.
//
// It is an extendible hash table. The low bits of a key's hash pick its bucket, which is a
// page of keys and values. A bucket that is full is split in two by the next bit.
type Map struct {
	pages
	seed      maphash.Seed
	entrySize int
	// directory gives the bucket for each value of the low bits. Its length is a power of two.
	directory []int32
	// bits says, for each bucket, how many bits the hashes in it share.
	bits []uint8

	buffer, value []byte
}

// NewMap returns an empty map that keeps so many bytes in memory, and about 1% of the rest. The caller closes it.
func NewMap(valueSize, memory int) *Map {
	m := &Map{
		pages: pages{inMemory: max(memory/pageSize, 1)}, seed: maphash.MakeSeed(), entrySize: keySize + valueSize,
		directory: []int32{0}, bits: []uint8{0}, buffer: make([]byte, pageSize), value: make([]byte, valueSize),
	}
	m.add(nil)
	return m
}

// Close removes the temporary file.
func (m *Map) Close() { m.close() }

// Err returns the first failure. After one, Get gives zeros and Update does nothing, so ask before acting on an answer.
func (m *Map) Err() error { return m.err }

// Get returns a key's value, which is valid until the next call.
func (m *Map) Get(key Key) []byte {
	clear(m.value)
	m.Update(key, func([]byte) {})
	return m.value
}

// Update passes change a key's value, and stores it if it is changed. Change must not keep the value, or use the map.
func (m *Map) Update(key Key, change func(value []byte)) {
	for {
		slot := int(maphash.Comparable(m.seed, key) & uint64(len(m.directory)-1))
		bucket := int(m.directory[slot])
		entries, err := m.read(bucket, m.buffer)
		if err != nil {
			return
		}
		at := m.find(entries, key)
		if at == len(entries) && at+m.entrySize > pageSize {
			m.split(slot, entries)
			continue
		}
		if at == len(entries) {
			clear(m.value)
			entries = append(append(entries, key[:]...), m.value...)
		}
		stored := entries[at+keySize : at+m.entrySize]
		copy(m.value, stored)
		change(m.value)
		if !bytes.Equal(m.value, stored) {
			copy(stored, m.value)
			m.write(bucket, entries)
		}
		return
	}
}

// find returns the offset of a key's entry, or that of the end.
func (m *Map) find(entries []byte, key Key) (at int) {
	for at < len(entries) && Key(entries[at:]) != key {
		at += m.entrySize
	}
	return at
}

func (m *Map) split(slot int, entries []byte) {
	bucket := int(m.directory[slot])
	bit := 1 << m.bits[bucket]
	if bit == len(m.directory) {
		m.directory = append(m.directory, m.directory...)
	}
	staying, moving := make([]byte, 0, pageSize), make([]byte, 0, pageSize)
	for entry := range slices.Chunk(entries, m.entrySize) {
		if maphash.Comparable(m.seed, Key(entry))&uint64(bit) == 0 {
			staying = append(staying, entry...)
		} else {
			moving = append(moving, entry...)
		}
	}
	m.write(bucket, staying)
	sibling := m.add(moving)
	m.bits[bucket]++
	m.bits = append(m.bits, m.bits[bucket])
	for i := slot&(bit-1) | bit; i < len(m.directory); i += 2 * bit {
		m.directory[i] = int32(sibling)
	}
}
