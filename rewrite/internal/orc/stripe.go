package orc

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

// Kinds of stream.
const (
	streamPresent = iota
	streamData
	streamLength
	streamDictionary
)

// Bits of the four kinds of column encoding.
const (
	encodingDictionary = 1
	encodingVersion2   = 2
)

// Scan visits every row in order. The text lasts for one visit. Scans may be interleaved.
func (f *File) Scan(visit func(text []byte, number int64) error) error {
	for _, s := range f.stripes {
		if s.rows == 0 {
			continue
		}
		nextText, numbers, err := f.openStripe(s)
		if err != nil {
			return damage(err)
		}
		for range s.rows {
			text, err := nextText()
			if err != nil {
				return damage(err)
			}
			number, err := numbers.next()
			if err != nil {
				return damage(err)
			}
			if err := visit(text, number); err != nil {
				return err
			}
		}
	}
	return nil
}

// damage names what it means for a stream to end early.
func damage(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errDamaged
	}
	return err
}

func (f *File) openStripe(s stripe) (nextText func() ([]byte, error), numbers *integers, err error) {
	footer, err := f.readMessage(s.offset+s.indexLength+s.dataLength, s.footerLength)
	if err != nil {
		return nil, nil, err
	}
	_, rootErr := f.openColumn(s, footer, 0)
	text, textErr := f.openColumn(s, footer, f.text)
	number, numberErr := f.openColumn(s, footer, f.number)
	if err := cmp.Or(rootErr, textErr, numberErr); err != nil {
		return nil, nil, err
	}
	if number.encoding&encodingDictionary != 0 {
		return nil, nil, errDamaged
	}
	numbers = number.integers(streamData, true)
	if text.encoding&encodingDictionary == 0 {
		return text.directStrings(), numbers, nil
	}
	nextText, err = text.dictionaryStrings()
	return nextText, numbers, err
}

// column is one column in one stripe. A stream that is absent is empty.
type column struct {
	file                     *File
	encoding, dictionarySize int64
	streams                  [streamDictionary + 1]struct{ offset, length int64 }
}

// openColumn refuses a column with nulls.
func (f *File) openColumn(s stripe, footer message, index int64) (*column, error) {
	c := &column{file: f}
	encodings, err := footer.list(stripeEncodings)
	if err != nil || index >= int64(len(encodings)) || encodings[index].numbers(&c.encoding, &c.dictionarySize) != nil ||
		c.encoding > encodingDictionary|encodingVersion2 {
		return nil, errDamaged
	}
	offset := s.offset
	err = footer.each(stripeStreams, func(_ uint64, stream message) error {
		var kind, owner, length int64
		if stream.numbers(&kind, &owner, &length) != nil || offset+length > s.offset+s.indexLength+s.dataLength {
			return errDamaged
		}
		if owner == index && kind <= streamDictionary {
			c.streams[kind].offset, c.streams[kind].length = offset, length
		}
		offset += length
		return nil
	})
	if err == nil && c.streams[streamPresent].length > 0 {
		err = allPresent(c.stream(streamPresent), s.rows)
	}
	return c, err
}

func (c *column) stream(kind int) *bufio.Reader {
	return c.file.stream(c.streams[kind].offset, c.streams[kind].length)
}

func (c *column) integers(kind int, signed bool) *integers {
	return &integers{src: c.stream(kind), signed: signed, version2: c.encoding&encodingVersion2 != 0}
}

// allPresent checks that a run-length encoded stream of bits starts with so many ones.
func allPresent(src io.ByteReader, bits int64) error {
	for bits > 0 {
		head, err := src.ReadByte()
		if err != nil {
			return err
		}
		literals, repeats := 1, int64(head)+minRepeat
		if head >= 0x80 {
			literals, repeats = 0x100-int(head), 1
		}
		for ; literals > 0 && bits > 0; literals-- {
			value, err := src.ReadByte()
			if err != nil {
				return err
			}
			if padding := byte(0xff) >> min(bits, 8); value|padding != 0xff {
				return errNull
			}
			bits -= 8 * repeats
		}
	}
	return nil
}

// appendString reads the next string, given the stream of their lengths and that of their bytes.
func appendString(buf []byte, lengths *integers, data io.Reader) ([]byte, error) {
	length, err := lengths.next()
	if err != nil {
		return nil, err
	}
	if length < 0 || length > maxStringBytes {
		return nil, errTooLarge
	}
	start := len(buf)
	buf = slices.Grow(buf, int(length))[:start+int(length)]
	_, err = io.ReadFull(data, buf[start:])
	return buf, err
}

func (c *column) directStrings() func() ([]byte, error) {
	lengths, data := c.integers(streamLength, false), c.stream(streamData)
	var text []byte
	return func() (_ []byte, err error) {
		text, err = appendString(text[:0], lengths, data)
		return text, err
	}
}

// checkDictionary goes by the lengths alone, so that a refusal costs no memory.
func (c *column) checkDictionary() error {
	var total int64
	const startBytes = 8
	lengths := c.integers(streamLength, false)
	for i := range c.dictionarySize {
		length, err := lengths.next()
		if err != nil {
			return err
		}
		if length < 0 || length > maxStringBytes {
			return errTooLarge
		}
		total += length
		if err := limit.ORCDictionary.Check(total + i*startBytes); err != nil {
			return err
		}
	}
	return nil
}

func (c *column) dictionaryStrings() (func() ([]byte, error), error) {
	if err := c.checkDictionary(); err != nil {
		return nil, err
	}
	lengths, data := c.integers(streamLength, false), c.stream(streamDictionary)
	var all []byte
	starts := []int{0}
	for range c.dictionarySize {
		var err error
		if all, err = appendString(all, lengths, data); err != nil {
			return nil, err
		}
		starts = append(starts, len(all))
	}
	indexes := c.integers(streamData, false)
	return func() ([]byte, error) {
		i, err := indexes.next()
		if err != nil || i < 0 || i >= c.dictionarySize {
			return nil, errDamaged
		}
		return all[starts[i]:starts[i+1]], nil
	}, nil
}
