package hive

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

// limitedSocket ends a reply that is past the limit. Thrift's own limit is for each value, and not for their sum.
type limitedSocket struct {
	io.ReadWriter
	// read counts the bytes of the present reply.
	read int64
}

func (s *limitedSocket) Read(p []byte) (int, error) {
	n, err := s.ReadWriter.Read(p)
	s.read += int64(n)
	if refusal := limit.Reply.Check(s.read); refusal != nil {
		return 0, refusal
	}
	return n, err
}

// elementBytes is the most that an element of a collection takes before it has any content: two strings.
const elementBytes = 32

// limitedProtocol refuses a collection by its stated size, for which the generated code makes room before it reads any of it.
type limitedProtocol struct{ thrift.TProtocol }

func checkElements(count int) error {
	// The generated code keeps only the text of other errors than Thrift's own.
	return thrift.NewTProtocolException(limit.Reply.Check(int64(count) * elementBytes))
}

func (p limitedProtocol) ReadListBegin(ctx context.Context) (thrift.TType, int, error) {
	element, count, err := p.TProtocol.ReadListBegin(ctx)
	return element, count, cmp.Or(err, checkElements(count))
}

func (p limitedProtocol) ReadSetBegin(ctx context.Context) (thrift.TType, int, error) {
	element, count, err := p.TProtocol.ReadSetBegin(ctx)
	return element, count, cmp.Or(err, checkElements(count))
}

func (p limitedProtocol) ReadMapBegin(ctx context.Context) (key, value thrift.TType, count int, err error) {
	key, value, count, err = p.TProtocol.ReadMapBegin(ctx)
	return key, value, count, cmp.Or(err, checkElements(count))
}

func isTooLarge(err error) bool {
	failure, ok := errors.AsType[thrift.TProtocolException](err)
	return errors.Is(err, limit.ErrExceeded) || ok && failure.TypeId() == thrift.SIZE_LIMIT
}
