package rewrite_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/rewrite"
)

// hollow is a file of any size, with zeros between its two ends. It counts the bytes that are read.
type hollow struct {
	head, tail string
	size, read int64
}

func (h *hollow) ReadAt(into []byte, offset int64) (int, error) {
	h.read += int64(len(into))
	clear(into)
	copy(into, h.head[min(offset, int64(len(h.head))):])
	if start := h.size - int64(len(h.tail)) - offset; start < int64(len(into)) {
		copy(into[max(start, 0):], h.tail[max(-start, 0):])
	}
	return len(into), nil
}

func TestAFooterPastItsLimitIsRefusedUnread(t *testing.T) {
	length := func(bytes uint32) string { return string(binary.LittleEndian.AppendUint32(nil, bytes)) }
	for kind, file := range map[rewrite.Kind]*hollow{
		rewrite.ParquetDeletes:  {head: "PAR1", tail: length(16<<20+1) + "PAR1", size: 1 << 30},
		rewrite.DeletionVectors: {head: "PFA1", tail: length(64<<20+1) + length(0) + "PFA1", size: 1 << 30},
	} {
		_, err := rewrite.Deletes(io.Discard, file, file.size, kind, mapping)
		if wantError(t, err, "larger than the limit"); file.read > 1<<20 {
			t.Errorf("%s: %d bytes were read", file.head, file.read)
		}
	}
}

func TestADeletedRowPastItsLimitIsRefused(t *testing.T) {
	row := fmt.Sprintf(`{"file_path":%q}`, strings.Repeat("x", 16<<20))
	_, _, err := rewriteDeletes(parquetDeletes(rowSchema, deleteRow(source+"/a", 1, row)), rewrite.ParquetDeletes)
	wantError(t, err, "a deleted row is larger than the limit of 16 MiB")
}
