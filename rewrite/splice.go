package rewrite

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/rewrite/internal/avro"
)

// Limits on one manifest or manifest list. Writers aim at 8 MiB for a manifest.
const (
	maxRecords       = 10_000_000
	maxInflatedBytes = 4 << 30
)

// container is a manifest or a manifest list in memory.
type container struct {
	*avro.File
	size int
}

func openContainer(src []byte) (container, error) {
	file, err := avro.Open(bytes.NewReader(src), int64(len(src)))
	return container{file, len(src)}, err
}

// scan reads each record in turn into record, and calls visit.
func (c container) scan(record *avro.Record, visit func() error) error {
	if err := record.Err(); err != nil {
		return err
	}
	reader := c.Records()
	for n := 1; ; n++ {
		found, err := reader.Next(record)
		switch {
		case !found && err == nil:
			return nil
		case n > maxRecords || reader.Inflated > maxInflatedBytes:
			err = errors.New("the file is past the limit of ten million entries or 4 GiB inflated")
		case err == nil:
			err = visit()
		}
		if errors.Is(err, limit.ErrExceeded) {
			return err
		} else if err != nil {
			return fmt.Errorf("entry %d: %w", n, err)
		}
	}
}

// tally bounds the paths that are kept of the records. newRecord returns a fresh record, and where its path is.
func (c container) tally(newRecord func() (*avro.Record, avro.Slot)) *limit.Tally {
	return limit.Entries.NewFileTally(c.size, func(tally *limit.Tally) error {
		record, path := newRecord()
		return c.scan(record, func() error { return tally.Add(len(record.Bytes(path))) })
	})
}

// splice returns the file with each record as edit leaves it.
func (c container) splice(record *avro.Record, edit func() error) ([]byte, error) {
	out := bytes.NewBuffer(make([]byte, 0, c.size+c.size/8))
	writer, err := c.Rewrite(out)
	if err != nil {
		return nil, err
	}
	err = c.scan(record, func() error {
		if err := edit(); err != nil {
			return err
		}
		return writer.Append(record)
	})
	if err == nil {
		err = writer.Flush()
	}
	if err != nil {
		return nil, err
	}
	return out.Bytes(), readable(limit.File, out.Bytes())
}

// readable refuses a file that its new paths have taken past a limit: nothing could read it back.
func readable(l limit.Limit, rewritten []byte) error {
	if err := l.Check(int64(len(rewritten))); err != nil {
		return fmt.Errorf("with the replica's paths, %w", err)
	}
	return nil
}
