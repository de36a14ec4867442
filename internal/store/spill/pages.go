// Package spill has a map and a sorter for more files than fit in memory. Past a limit they go on in a temporary file.
//
// Prune and verify decide by them, so they never give a wrong answer. Memory keeps a checksum of each page
// of the file, and a page that does not come back as it was last written is an error. If the file cannot be
// made or written, as on a full disk, they give its room back and go on in memory.
package spill

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
)

const pageSize = 16 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// page holds up to pageSize bytes.
type page struct {
	// data is nil while the page is in the file.
	data []byte
	size int32
	sum  uint32
}

// pages are numbered in the order in which they were added, and the first of them stay in memory.
type pages struct {
	all []page
	// inMemory is how many do.
	inMemory int
	file     *os.File
	// unwritable says that the file has been given up, so that all of them do.
	unwritable bool
	// err is the first failure. Nothing is read after it.
	err error
}

func (p *pages) add(data []byte) (number int) {
	p.all = append(p.all, page{})
	number = len(p.all) - 1
	p.write(number, data)
	return number
}

func (p *pages) offset(number int) int64 { return int64(number-p.inMemory) * pageSize }

// write replaces a page's bytes with a copy of data.
func (p *pages) write(number int, data []byte) {
	if number >= p.inMemory && !p.unwritable && p.writeToFile(number, data) == nil {
		p.all[number] = page{size: int32(len(data)), sum: crc32.Checksum(data, castagnoli)}
		return
	}
	if p.all[number].data == nil {
		p.all[number].data = make([]byte, 0, pageSize)
	}
	p.all[number].data = append(p.all[number].data[:0], data...)
	if number >= p.inMemory && !p.unwritable {
		p.giveUpFile()
	}
}

func (p *pages) writeToFile(number int, data []byte) (err error) {
	if p.file == nil {
		if p.file, err = os.CreateTemp("", "icemirror-spill-"); err != nil {
			return err
		}
		// Unlinked while open, so that even a killed process leaves nothing behind.
		if err := os.Remove(p.file.Name()); err != nil {
			return err
		}
	}
	_, err = p.file.WriteAt(data, p.offset(number))
	return err
}

// giveUpFile frees the disk, on which a prune may need room for its receipts.
func (p *pages) giveUpFile() {
	p.unwritable = true
	buffer := make([]byte, pageSize)
	for number := range p.all {
		if p.all[number].data == nil {
			data, _ := p.read(number, buffer)
			p.all[number].data = slices.Clone(data)
		}
	}
	p.close()
}

// read returns a page's bytes, for which it may use buffer. A caller that changes them must write them.
func (p *pages) read(number int, buffer []byte) ([]byte, error) {
	stored := p.all[number]
	if p.err != nil || stored.data != nil {
		return stored.data, p.err
	}
	data := buffer[:stored.size]
	_, err := p.file.ReadAt(data, p.offset(number))
	if err == nil && crc32.Checksum(data, castagnoli) != stored.sum {
		err = errors.New("it does not hold what was written")
	}
	if err != nil {
		p.err = fmt.Errorf("read a temporary file: %w; check the disk of %s, or set TMPDIR to another folder, and run again", err, os.TempDir())
		return nil, p.err
	}
	return data, nil
}

func (p *pages) close() {
	if p.file != nil {
		_ = p.file.Close()
	}
}
