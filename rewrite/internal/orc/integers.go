package orc

import (
	"encoding/binary"
	"io"
	"slices"
)

const minRepeat = 3

// widths gives the bits that each 5-bit code of version 2 stands for.
var widths = [32]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64}

// integers decodes either version of ORC's run-length encoding.
type integers struct {
	src              io.ByteReader
	signed, version2 bool
	run              []int64
	at               int
	// err lets a run be decoded in a straight line. Once it is set, reads give zero.
	err error
}

func (d *integers) next() (int64, error) {
	if d.at == len(d.run) {
		d.run, d.at = d.run[:0], 0
		switch head := d.byte(); {
		case !d.version2:
			d.readVersion1(head)
		case head>>6 == 0:
			d.readShortRepeat(head)
		default:
			d.readLongRun(head)
		}
	}
	if d.err != nil {
		return 0, d.err
	}
	d.at++
	return d.run[d.at-1], nil
}

func (d *integers) byte() int {
	var c byte
	if d.err == nil {
		c, d.err = d.src.ReadByte()
	}
	return int(c)
}

func (d *integers) varint() uint64 {
	var value uint64
	if d.err == nil {
		value, d.err = binary.ReadUvarint(d.src)
	}
	return value
}

func (d *integers) bigEndian(bytes int) (value uint64) {
	for range bytes {
		value = value<<8 | uint64(d.byte())
	}
	return value
}

func unzigzag(value uint64) int64 { return int64(value>>1) ^ -int64(value&1) }

func (d *integers) value(stored uint64) int64 {
	if d.signed {
		return unzigzag(stored)
	}
	return int64(stored)
}

// unpack visits values of so many bits each, the highest first, and ends on a whole byte.
func (d *integers) unpack(count, width int, visit func(uint64)) {
	var current, left int
	for range count {
		var value uint64
		for need := width; need > 0; {
			if left == 0 {
				current, left = d.byte(), 8
			}
			take := min(need, left)
			need, left = need-take, left-take
			value = value<<take | uint64(current>>left&(1<<take-1))
		}
		visit(value)
	}
}

func (d *integers) appendSteps(count int, first, step int64) {
	for i := range int64(count) {
		d.run = append(d.run, first+i*step)
	}
}

func (d *integers) readVersion1(head int) {
	if head < 0x80 {
		step := int64(int8(d.byte()))
		d.appendSteps(head+minRepeat, d.value(d.varint()), step)
		return
	}
	for range 0x100 - head {
		d.run = append(d.run, d.value(d.varint()))
	}
}

func (d *integers) readShortRepeat(head int) {
	d.appendSteps(head&7+minRepeat, d.value(d.bigEndian(head>>3&7+1)), 0)
}

func (d *integers) readLongRun(head int) {
	const direct, patchedBase = 1, 2
	code, count := head>>1&0x1f, (head&1<<8|d.byte())+1
	switch head >> 6 {
	case direct:
		d.unpack(count, widths[code], func(stored uint64) { d.run = append(d.run, d.value(stored)) })
	case patchedBase:
		d.readPatchedBase(count, widths[code])
	default:
		d.readDelta(count, code)
	}
}

func (d *integers) readDelta(count, code int) {
	first := d.value(d.varint())
	step := unzigzag(d.varint())
	if code == 0 {
		d.appendSteps(count, first, step)
		return
	}
	d.appendSteps(min(count, 2), first, step)
	d.unpack(count-2, widths[code], func(size uint64) {
		delta := int64(size)
		if step < 0 {
			delta = -delta
		}
		d.run = append(d.run, d.run[len(d.run)-1]+delta)
	})
}

func (d *integers) readPatchedBase(count, width int) {
	third, fourth := d.byte(), d.byte()
	baseBytes, patchWidth, gapWidth, patches := third>>5+1, widths[third&0x1f], fourth>>5+1, fourth&0x1f
	// The base has a sign bit in place of the zigzag encoding.
	stored, sign := d.bigEndian(baseBytes), uint64(1)<<(8*baseBytes-1)
	base := int64(stored &^ sign)
	if stored&sign != 0 {
		base = -base
	}
	d.unpack(count, width, func(low uint64) { d.run = append(d.run, base+int64(low)) })
	code, _ := slices.BinarySearch(widths[:], patchWidth+gapWidth)
	if code == len(widths) {
		d.err = errDamaged
		return
	}
	var at uint64
	d.unpack(patches, widths[code], func(patch uint64) {
		at += patch >> patchWidth
		if at >= uint64(count) {
			d.err = errDamaged
			return
		}
		d.run[at] += int64(patch & (1<<patchWidth - 1) << width)
	})
}
