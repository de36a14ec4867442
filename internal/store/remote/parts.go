package remote

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/icemirror/icemirror/internal/store"
)

// Parts collects what a service said of each part of an upload, from any goroutine.
type Parts[T any] struct {
	mu      sync.Mutex
	written map[int]T
}

// Set records a part, in place of any earlier attempt.
func (p *Parts[T]) Set(index int, part T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.written == nil {
		p.written = map[int]T{}
	}
	p.written[index] = part
}

// InOrder fails if a part is missing: services would join the rest without a word.
func (p *Parts[T]) InOrder() ([]T, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	parts := make([]T, len(p.written))
	for index := range parts {
		part, ok := p.written[index]
		if !ok {
			return nil, fmt.Errorf("part %d was never written", index)
		}
		parts[index] = part
	}
	return parts, nil
}

// CRC32C is the checksum that S3 and GCS check an upload against.
func CRC32C(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// PartCRC is the CRC32C of a part, and its length.
type PartCRC struct {
	Sum    uint32
	Length int
}

// JoinCRCs returns the checksum of the parts' bytes in order. It has no Sum if a part is missing.
func JoinCRCs(parts *Parts[PartCRC]) store.Checksum {
	joined := store.Checksum{Algorithm: "crc32c"}
	inOrder, err := parts.InOrder()
	if err != nil {
		return joined
	}
	var sum uint32
	for _, part := range inOrder {
		sum = shift(sum, part.Length) ^ part.Sum
	}
	joined.Sum = binary.BigEndian.AppendUint32(nil, sum)
	return joined
}

// A CRC is a polynomial, modulo Castagnoli's, with the coefficient of x⁰ in its highest bit.
const xToThe0 uint32 = 1 << 31

// shift multiplies a CRC by x⁸ for each byte that follows what it summed.
func shift(crc uint32, bytes int) uint32 {
	for power := xToThe0 >> 8; bytes > 0; bytes /= 2 {
		if bytes%2 == 1 {
			crc = multiply(crc, power)
		}
		power = multiply(power, power)
	}
	return crc
}

func multiply(a, b uint32) (product uint32) {
	for term := xToThe0; term != 0; term >>= 1 {
		if a&term != 0 {
			product ^= b
		}
		b = b>>1 ^ (b&1)*crc32.Castagnoli
	}
	return product
}
