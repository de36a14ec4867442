package avro

import "encoding/binary"

// bad is the position that follows a damaged value. Every function here passes it on,
// so a caller checks once after many values.
const bad = -1

func readLong(buf []byte, at int) (value int64, next int) {
	if uint(at) >= uint(len(buf)) {
		return 0, bad
	}
	if c := buf[at]; c < 0x80 {
		return int64(c>>1) ^ -int64(c&1), at + 1
	}
	value, n := binary.Varint(buf[at:])
	if n <= 0 {
		return 0, bad
	}
	return value, at + n
}

func skipLong(buf []byte, at int) int {
	for end := at + binary.MaxVarintLen64; uint(at) < uint(len(buf)) && at < end; at++ {
		if buf[at] < 0x80 {
			return at + 1
		}
	}
	return bad
}

func skipBytes(buf []byte, at int, n int64) int {
	if at == bad || n < 0 || n > int64(len(buf)-at) {
		return bad
	}
	return at + int(n)
}

// skip returns the position after the value that starts at a position.
func (t *Type) skip(buf []byte, at int) int {
	switch t.kind {
	case Long:
		return skipLong(buf, at)
	case Bytes:
		n, start := readLong(buf, at)
		return skipBytes(buf, start, n)
	case fixed:
		return skipBytes(buf, at, int64(t.size))
	case record:
		for _, part := range t.parts {
			// Column statistics are mostly longs, so they are spared the recursion.
			if part.kind == Long {
				at = skipLong(buf, at)
			} else {
				at = part.skip(buf, at)
			}
			if at == bad {
				break
			}
		}
	case union:
		branch, start := readLong(buf, at)
		if start == bad || branch < 0 || branch >= int64(len(t.parts)) {
			return bad
		}
		return t.parts[branch].skip(buf, start)
	case Array:
		return t.parts[0].skipItems(buf, at)
	case null:
	}
	return at
}

func (t *Type) skipItems(buf []byte, at int) int {
	for {
		count, size, start := readItemCount(buf, at)
		at = start
		if count == 0 {
			return at
		}
		for ; count > 0 && at != bad && !t.isEmpty(); count-- {
			at = t.skip(buf, at)
		}
		if size >= 0 && int64(at-start) != size {
			return bad
		}
	}
}

// readItemCount reads the head of one block of an array. Its size in bytes is negative if not given.
func readItemCount(buf []byte, at int) (count, size int64, next int) {
	if count, at = readLong(buf, at); count >= 0 {
		return count, -1, at
	}
	if size, at = readLong(buf, at); size < 0 || -count < 0 || at == bad {
		return 0, 0, bad
	}
	return -count, size, at
}
